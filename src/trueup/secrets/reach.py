"""How readily a secret is recognised inside a longer text."""

from enum import IntEnum

SHORTEST_IN_TEXT = 4
"""A shorter secret is in many texts by chance, so it never counts inside a word."""
SHORTEST_NUMBER = 3
"""Smaller numbers are counts and sizes everywhere, so one that equals a secret is no sign of a copy."""


class Reach(IntEnum):
    """Which secrets count inside a longer text. Each reach includes those before it."""

    DISTINCTIVE = 0
    """Those that no text has by chance, and words declared secret alone that trueup itself never says."""
    WORDS = 1
    """Also all other words and short numbers that stand alone, and three characters declared secret alone."""
    SHORT = 2
    """Also all of under four characters, where they stand alone."""
