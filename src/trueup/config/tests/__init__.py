"""The test files that `trueup test` runs."""
