"""Following a value back to where the code sets it, and the edits there that would give another."""
