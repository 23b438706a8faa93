"""Finding any of many secrets in a text, in any case and in the spellings that escapes and encodings give."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from collections.abc import Collection, Iterator
from functools import cache
from html import escape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, quote_plus

from trueup.secrets.reach import SHORTEST_IN_TEXT, Reach
from trueup.values.quoting import quoted

_PREFIX = 3
"""Secrets are indexed by this many first characters."""
_SHORTEST_ENCODED = 6
_KEYWORDS = {"true", "false", "null", "none"}
_ORDINARY = re.compile(r"[A-Za-z][a-z]{0,10}(_[a-z]{1,11})*|[A-Z]{1,11}|[0-9.]{1,7}")
_ALSO_ESCAPED_IN_JSON = re.compile("[<>&]"), re.compile("[<>&=']"), re.compile("[<>&+'`]")
"""By Go, by Java's Gson and by .NET."""
_KEPT_IN_URLS = "", "/", "!*'()"
"""By a strict encoder, in a path, and by JavaScript's `encodeURIComponent`."""
WORD = re.compile(r"[^\W_]+")


class Match(NamedTuple):
    start: int
    text: str
    """In lower case."""


class Matcher:
    def __init__(self, singled_out: Collection[str]) -> None:
        self._singled_out = singled_out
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
        is_short = len(secret) < SHORTEST_IN_TEXT
        for spelling in [secret] if is_short else _spellings(secret):
            folded, is_word = _fold(spelling), spelling == secret and _ORDINARY.fullmatch(secret)
            self._reaches[folded] = Reach.SHORT if is_short else Reach.WORDS if is_word else Reach.DISTINCTIVE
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
            if (spelling := folded[at : at + length]) in self._reaches
            and self._counts(Match(at, spelling), folded, reach)
        }
        if reach is Reach.SHORT:
            words = (Match(word.start(), word[0]) for word in WORD.finditer(folded))
            matches.update(word for word in words if self._reaches.get(word.text) is Reach.SHORT)
        return sorted(matches)

    def _counts(self, match: Match, text: str, reach: Reach) -> bool:
        (start, word), end = match, match.start + len(match.text)
        if (needed := self._reaches[word]) is Reach.DISTINCTIVE:
            return True
        # An escaped line break, as in JSON, ends in a letter.
        before = "" if text.endswith(("\\n", "\\t"), 0, start) else text[start - 1 : start]
        after = text[end : end + 1]
        if before.isalnum() or after.isalnum():
            return False
        if needed <= reach or word not in self._singled_out:
            return needed <= reach
        if needed is Reach.SHORT:
            return reach is Reach.WORDS
        # trueup's own text has attributes' names and its own sentences, which a mask would garble.
        return "_" not in (before, after) and word not in _own_words()


@cache
def _own_words() -> set[str]:
    """Every word that trueup could say of its own accord, and so every word of its files."""
    files = Path(__file__).parents[1].rglob("*.*")
    texts = (file.read_text("utf-8") for file in files if file.suffix in (".py", ".js", ".css", ".html"))
    return {word for text in texts for word in re.findall(r"[a-z_]+|[0-9.]+", text.lower())}


def _fold(text: str) -> str:
    """Lower case with the same offsets. Only the dotted capital I would become two characters."""
    return text.replace("İ", "i").lower()


def _spellings(secret: str) -> set[str]:
    data = secret.encode(errors="replace")
    spellings = {secret, b64encode(data).decode(), *_inside_base64(data)}
    if not (secret.isascii() and secret.isalnum()):
        in_json = json.dumps(secret, ensure_ascii=False)[1:-1]
        in_ascii = json.dumps(secret)[1:-1]
        escaped = {
            quoted(secret)[1:-1],
            in_json,
            in_ascii,
            in_ascii.replace("/", "\\/"),
        }  # The last is PHP's.
        escaped |= {also.sub(_unicode_escape, in_json) for also in _ALSO_ESCAPED_IN_JSON}
        spellings |= escaped | {quoted(text)[1:-1] for text in escaped}
        spellings |= {text.replace("${", "$${").replace("%{", "%%{") for text in (secret, in_json)}
        spellings |= {repr(secret)[1:-1], escape(secret), escape(secret, quote=False)}
        spellings |= {quote(data, safe=kept) for kept in _KEPT_IN_URLS} | {quote_plus(data)}
    return spellings


def _unicode_escape(character: re.Match[str]) -> str:
    return f"\\u{ord(character[0]):04x}"


def _inside_base64(data: bytes) -> Iterator[str]:
    """What longer data that holds these bytes has in its base64, for each of the three alignments."""
    for lead in range(3) if len(data) >= _SHORTEST_ENCODED else ():
        encoded = b64encode(bytes(lead) + data).decode()
        yield encoded[(lead * 8 + 5) // 6 : (lead + len(data)) * 8 // 6]
