"""How many columns a text takes when lines are aligned."""

from trueup.values.graphemes import graphemes


def width(text: str) -> int:
    """The peers count the characters that a reader sees, whatever their width on a terminal."""
    return len(text) - text.count("\r\n") if text.isascii() else len(graphemes(text))
