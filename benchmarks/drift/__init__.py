"""The drift benchmark: a team's repository, changed by hand on real servers, and what trueup makes of it."""
