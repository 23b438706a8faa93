"""Calling providers, always through `gate.py`: slots, limits, the pace, retries, and where the time went."""
