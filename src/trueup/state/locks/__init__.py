"""The lock on a state, and judging whether its holder is alive."""
