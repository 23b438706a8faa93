"""The pieces of Markdown that the pages are made of."""

import re
from collections.abc import Iterable, Sequence


class Undescribed(Exception):
    """Something that users can write or read has no description in the code."""


def prose(text: str) -> str:
    """Text on one line, in which only backticks are markup."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.split()))
    return "".join(part if part[:1] == "`" else re.sub(r"[*<\\]", r"\\\g<0>", part) for part in parts)


def codes(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
