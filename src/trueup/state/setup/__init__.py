"""Which backend and workspace a folder uses, and moving states when that changes."""
