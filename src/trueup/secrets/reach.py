"""How readily a secret is recognised inside a longer text."""

from enum import IntEnum

SHORTEST_IN_TEXT = 4
"""A shorter secret is in too many texts by chance, so it counts only as a whole value."""
SHORTEST_NUMBER = 3
"""Smaller numbers are counts and sizes everywhere, so one that equals a secret is no sign of a copy."""


class Reach(IntEnum):
    """Which secrets count inside a longer text. Each reach includes those before it."""

    DISTINCTIVE = 0
    """Those that no text has by chance. This is safe for any output."""
    WORDS = 1
    """Also those that are ordinary words or short numbers, where they stand as words."""
    SHORT = 2
    """Also those of under four characters."""
