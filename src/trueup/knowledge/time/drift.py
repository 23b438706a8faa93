"""Drift in the time provider's objects."""

from trueup.knowledge.model import Knowledge

TIME = Knowledge(expiring={"time_rotating"})
