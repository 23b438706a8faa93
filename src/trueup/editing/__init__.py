"""Changing users' code: finding where a value comes from, and writing edits all or nothing."""
