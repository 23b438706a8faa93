"""From an expression and a scope to a value."""
