"""Fetching the modules that a configuration calls."""
