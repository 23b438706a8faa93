"""Choosing, fetching and keeping provider plugins."""
