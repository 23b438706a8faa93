"""Recognises secrets by their text, for where a value has lost its mark or never had one."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from trueup.values.numbers import number_text
from trueup.values.paths import children
from trueup.values.quoting import quoted
from trueup.values.types import NUMBER, STRING
from trueup.values.value import Value

MASK = "(sensitive value)"
_SHORTEST = 4
"""A shorter secret is in too many texts by chance, so it counts only as a whole value or a whole word."""
_SHORTEST_PIECE = 6
"""Of the lines and JSON strings in a secret, which are secrets too."""
_SHORTEST_FRAGMENT = 8


class Redactor:
    """It knows each secret in any case, quoted, and by its lines and the strings of its JSON."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.texts: set[str] = set()
        """As they were given to `add`."""
        self._short: set[str] = set()
        self._long: list[tuple[str, str]] = []
        """Each spelling after its case-folded form, shortest first."""
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        new = set(filter(None, secrets)) - self.texts
        self.texts |= new
        spellings = {each for secret in new for each in _spellings(secret)}
        self._short.update(each for each in spellings if len(each) < _SHORTEST)
        self._long += ((each.casefold(), each) for each in spellings if len(each) >= _SHORTEST)
        self._long.sort(key=_length)

    def is_in(self, text: str) -> bool:
        """Whether a value is a secret, or holds one."""
        return text in self._short or any(self._long_in(text))

    def has_fragment(self, text: str) -> bool:
        """Whether a value is a telling part of a secret."""
        return len(text) >= _SHORTEST_FRAGMENT and any(text in each for _, each in self._long)

    def hide(self, text: str, short_words: bool = False) -> str:
        """With `short_words`, a short secret is hidden too where it stands as a word."""
        patterns = list(map(re.escape, self._long_in(text)))
        if short_words:
            patterns += (rf"(?<!\w){re.escape(each)}(?!\w)" for each in self._short if each.strip())
        # Every match is found in the original text, so that secrets that overlap leave nothing showing.
        spans = (found.span(1) for each in patterns for found in re.finditer(f"(?=({each}))", text, re.I))
        pieces, shown_from = [], 0
        for start, end in sorted(spans):
            if start >= shown_from:
                pieces += [text[shown_from:start], MASK]
            shown_from = max(shown_from, end)
        return "".join([*pieces, text[shown_from:]])

    def _long_in(self, text: str) -> Iterator[str]:
        folded = text.casefold()
        fitting = self._long[: bisect_right(self._long, len(folded), key=_length)]
        return (spelling for key, spelling in fitting if key in folded)


def marked_texts(value: Value, marked: bool = False) -> Iterator[str]:
    """The strings and numbers in a value that are marked, or that lie in something marked."""
    marked = marked or bool(value.marks)
    if marked and (text := plain_text(value)):
        yield text
    elif marked or value.deep_marks:
        for _, item in children(value):
            yield from marked_texts(item, marked)


def plain_text(value: Value) -> str:
    """Empty for all but a known string or number."""
    if not value.is_present or value.type not in (STRING, NUMBER):
        return ""
    return number_text(value.data) if value.type is NUMBER else str(value.data)


def json_texts(data: Any) -> Iterator[str]:
    """The strings and numbers in plain data, without its keys."""
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from json_texts(item)
    elif data is not None and not isinstance(data, bool):
        yield str(data)


def _spellings(secret: str) -> Iterator[str]:
    pieces = [line.strip() for line in secret.splitlines()]
    if secret.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            pieces += json_texts(json.loads(secret))
    for each in (secret, *(piece for piece in pieces if len(piece) >= _SHORTEST_PIECE)):
        in_json = json.dumps(each, ensure_ascii=False)[1:-1]
        in_go = re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", in_json)
        yield from (each, quoted(each)[1:-1], in_json, json.dumps(each)[1:-1], in_go)


def _length(entry: tuple[str, str]) -> int:
    return len(entry[0])
