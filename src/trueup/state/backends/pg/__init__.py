"""The `pg` backend."""
