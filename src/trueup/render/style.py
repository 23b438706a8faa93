"""Colour, line width and masking, and the escapes that keep other people's text from driving a terminal."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from trueup.base.counting import counted as counted
from trueup.values.quoting import quoted
from trueup.values.value import SENSITIVE, Value


class Ink(StrEnum):
    """Each value is a terminal's code for it."""

    BOLD = "1"
    UNDERLINE = "4"
    RED = "31"
    GREEN = "32"
    YELLOW = "33"
    CYAN = "36"
    GRAY = "90"


@dataclass(frozen=True)
class Style:
    color: bool = False
    width: int = 78
    """The terminal's columns. The default is what the peers assume in a pipe."""
    shows_sensitive: bool = False
    """Whether the user has asked to see sensitive values in plans and state."""

    def paint(self, text: str, *inks: Ink) -> str:
        if not self.color or not text:
            return text
        return "".join([f"\x1b[{ink}m" for ink in inks]) + text + "\x1b[0m"

    def shown(self, value: Value) -> Value:
        """The value, with only the marks that should still hide it."""
        return value.deeply_unmarked(SENSITIVE) if self.shows_sensitive else value

    def wrap(self, text: str, margin: int = 0) -> str:
        """Break prose between words. An indented line is code, and stays whole."""
        from textwrap import fill

        width = self.width - 1 - margin
        return "\n".join(
            fill(line, width, break_long_words=False, break_on_hyphens=False)
            if 0 < width < len(line) and not line.startswith(" ")
            else line
            for line in text.split("\n")
        )

    def rule(self) -> str:
        """A line across the terminal, with an empty one above it."""
        return "\n" + self.paint("─" * (self.width - 1), Ink.GRAY) + "\n"


PLAIN = Style()

# Controls, line separators, direction overrides and lone surrogates. Tabs and both line endings do no harm.
_UNSAFE = re.compile(
    r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n|\Z)"
)


def harmless(text: str) -> str:
    """Text of any number of lines, with whatever a terminal would obey spelt out."""
    return text if text.isprintable() else _UNSAFE.sub(lambda found: quoted(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """Like `harmless`, for text that must not start a line of its own."""
    return harmless(text).replace("\n", "\\n").replace("\r", "\\r")


def abridged(items: Sequence[str], most: int, note: str = "") -> list[str]:
    """The first few, and then a count of the rest."""
    return [*items[:most], f"and {len(items) - most} more{note}"] if len(items) > most else [*items]
