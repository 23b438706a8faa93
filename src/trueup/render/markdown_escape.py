"""Puts anyone's text into Markdown so that it stays text: no markup, HTML, links or mentions."""

from __future__ import annotations

import re

from trueup.render.style import harmless, one_line

_BACKTICKS = re.compile("`+")
_MEANINGFUL = re.compile(r"[][!\"#$&'*:<>@\\_`|~]")


def code_span(text: str) -> str:
    """Inline code. Forges make no links or mentions inside it, which no escape can promise for prose."""
    text = one_line(text)
    fence = _fence(text, 1)
    padding = " " if text[:1] in "` " or text[-1:] in "` " else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def html_code(text: str) -> str:
    """Inline code for a `<summary>`, where backticks mean nothing, or a table's cell, which `|` ends."""
    return f"<code>{_MEANINGFUL.sub(lambda found: f'&#{ord(found[0])};', one_line(text))}</code>"


def code_block(text: str, language: str = "") -> str:
    """Whole lines, fenced by more backticks than the text has in a row."""
    fence = _fence(text, 3)
    return f"{fence}{language}\n{harmless(text).rstrip()}\n{fence}\n"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
