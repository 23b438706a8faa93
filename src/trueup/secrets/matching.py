"""Finding any of many secrets in a text, in any case and in the spellings that escapes and encodings give."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from collections.abc import Iterator
from html import escape
from typing import NamedTuple
from urllib.parse import quote, quote_plus

from trueup.secrets.reach import SHORTEST_IN_TEXT, Reach
from trueup.values.quoting import quoted

_PREFIX = SHORTEST_IN_TEXT
"""Secrets are indexed by this many first characters."""
_SHORTEST_ENCODED = 6
_KEYWORDS = {"true", "false", "null", "none"}
_ORDINARY = re.compile(r"[A-Za-z][a-z]{0,10}(_[a-z]{1,11})*|[A-Z]{1,11}|[0-9.]{1,7}")
WORD = re.compile(r"[^\W_]+")


class Match(NamedTuple):
    start: int
    text: str
    """In lower case."""


class Matcher:
    def __init__(self) -> None:
        self._exact: set[str] = set()
        self._reaches: dict[str, Reach] = {}
        """For each spelling in lower case, the least reach at which it counts."""
        self._lengths: dict[str, set[int]] = {}
        """Those of the spellings that begin with each prefix."""

    def add(self, secret: str) -> None:
        self._exact.add(secret)
        if secret.lower() in _KEYWORDS:
            return
        if len(secret) < _PREFIX:
            self._reaches[_fold(secret)] = Reach.SHORT
            return
        for spelling in _spellings(secret):
            folded, is_word = _fold(spelling), spelling == secret and _ORDINARY.fullmatch(secret)
            self._reaches[folded] = Reach.WORDS if is_word else Reach.DISTINCTIVE
            self._lengths.setdefault(folded[:_PREFIX], set()).add(len(folded))

    def whole(self, text: str) -> Match | None:
        return Match(0, _fold(text)) if text in self._exact else None

    def search(self, text: str, reach: Reach) -> list[Match]:
        """In the order of their starts. It takes one look-up a character, however many secrets there are."""
        folded, lengths = _fold(text), self._lengths
        starts = [at for at in range(len(folded) - _PREFIX + 1) if folded[at : at + _PREFIX] in lengths]
        matches = {
            Match(at, spelling)
            for at in starts
            for length in lengths[folded[at : at + _PREFIX]]
            if (needed := self._reaches.get(spelling := folded[at : at + length])) is not None
            and needed <= reach
            and (needed is Reach.DISTINCTIVE or _stands_alone(folded, at, at + len(spelling)))
        }
        if reach is Reach.SHORT:
            words = (Match(word.start(), word[0]) for word in WORD.finditer(folded))
            matches.update(word for word in words if self._reaches.get(word.text) is Reach.SHORT)
        return sorted(matches)


def _fold(text: str) -> str:
    """Lower case with the same offsets. Only the dotted capital I would become two characters."""
    return text.replace("İ", "i").lower()


def _stands_alone(text: str, start: int, end: int) -> bool:
    # An escaped line break, as in JSON, ends in a letter.
    is_first = not text[start - 1 : start].isalnum() or text[max(start - 2, 0) : start] in ("\\n", "\\t")
    return is_first and not text[end : end + 1].isalnum()


def _spellings(secret: str) -> set[str]:
    data = secret.encode(errors="replace")
    spellings = {secret, b64encode(data).decode(), *_inside_base64(data)}
    if not (secret.isascii() and secret.isalnum()):
        in_json = json.dumps(secret, ensure_ascii=False)[1:-1]
        in_go = re.sub("[<>&]", lambda character: f"\\u{ord(character[0]):04x}", in_json)
        escaped = {quoted(secret)[1:-1], in_json, in_go, json.dumps(secret)[1:-1]}
        spellings |= escaped | {quoted(text)[1:-1] for text in escaped}
        spellings |= {text.replace("${", "$${").replace("%{", "%%{") for text in (secret, in_json)}
        spellings |= {repr(secret)[1:-1], escape(secret), escape(secret, quote=False)}
        spellings |= {quote(data, safe=""), quote_plus(data)}
    return spellings


def _inside_base64(data: bytes) -> Iterator[str]:
    """What longer data that holds these bytes has in its base64, for each of the three alignments."""
    for lead in range(3) if len(data) >= _SHORTEST_ENCODED else ():
        encoded = b64encode(bytes(lead) + data).decode()
        yield encoded[(lead * 8 + 5) // 6 : (lead + len(data)) * 8 // 6]
