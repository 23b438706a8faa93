"""Putting real objects back as the code has them."""
