"""The state as a value and as a file."""
