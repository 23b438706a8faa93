"""Changing the code to answer drift: choosing among the possible edits, and proving them with a plan."""
