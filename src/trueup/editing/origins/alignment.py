"""Shares a changed text out among the pieces of the template that made it.

A template's result is its fixed text and its variable parts, run together. Given the result as it should be,
this works out what each piece must become. It gives no answer where the change could be read in two ways, or
where a variable part would have to go.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_SEPARATOR = re.compile(r"""[\s,;"']""")


class Piece(NamedTuple):
    text: str
    is_fixed: bool


class Ambiguous(Exception):
    """More than one variable part could account for the change."""


def realigned(pieces: Sequence[Piece], wanted: str) -> list[str] | None:
    """The new text of each piece, or None if there is no telling."""
    return _one_change(pieces, wanted) or _line_by_line(pieces, wanted)


def _one_change(pieces: Sequence[Piece], wanted: str) -> list[str] | None:
    texts = [piece.text for piece in pieces]
    old, starts = "".join(texts), [0, *accumulate(map(len, texts))]
    if old == wanted:
        return texts
    head, tail = _shared_length(old, wanted), _shared_length(old[::-1], wanted[::-1])
    fitting = {
        at: wanted[starts[at] : len(wanted) - after]
        for at in range(len(pieces))
        if starts[at] <= head and (after := len(old) - starts[at + 1]) <= min(tail, len(wanted) - starts[at])
    }
    fixed = [at for at in fitting if pieces[at].is_fixed]
    variable = [
        at for at, text in fitting.items() if at not in fixed and _is_value(texts[at], text, bool(fixed))
    ]
    if len(variable) > 1:
        raise Ambiguous
    # A stanza that was added repeats its neighbour's start, and so could also be read as going into it.
    fixed.sort(key=lambda at: (at != len(pieces) - 1, at != 0))
    for at in (*variable, *fixed):
        return [*texts[:at], fitting[at], *texts[at + 1 :]]
    return None


def _is_value(old: str, new: str, could_be_fixed: bool) -> bool:
    """Whether a text is a variable's new value, rather than its value with more words or lines beside it."""
    gained = set(_SEPARATOR.findall(new)) - set(_SEPARATOR.findall(old))
    return "\n" not in gained and not (gained and could_be_fixed)


def _shared_length(first: str, second: str) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(first), len(second)))


def _line_by_line(pieces: Sequence[Piece], wanted: str) -> list[str] | None:
    lines: list[list[tuple[int, str]]] = [[]]
    """The stretch of each piece that is on each line."""
    for at, piece in enumerate(pieces):
        for stretch in _LINE.findall(piece.text) or [""]:
            lines[-1].append((at, stretch))
            lines += [[]] if stretch.endswith("\n") else []
    old, new = ["".join(text for _, text in line) for line in lines], _LINE.findall(wanted)
    new += [] if old[-1] else [""]
    results: list[list[str]] = [[] for _ in pieces]
    for start, end, text in _hunks(old, new):
        stretches = [stretch for line in lines[start:end] for stretch in line]
        if start == end:
            # New lines go to the piece that has the line break before them.
            stretches = [((lines[start - 1] or lines[start - 2])[-1][0] if start else 0, "")]
        hunk = [Piece(stretch, pieces[at].is_fixed) for at, stretch in stretches]
        if start == end or len({at for at, _ in stretches}) == 1:
            texts: list[str] | None = [text, *[""] * len(hunk)]
        else:
            texts = _one_change(hunk, text) or _around(hunk, text, False) or _around(hunk, text, True)
        if texts is None and (stretches or text):
            return None
        for (at, _), stretch in zip(stretches, texts or (), strict=False):
            results[at].append(stretch)
    return ["".join(result) for result in results]


def _hunks(old: list[str], new: list[str]) -> Iterator[tuple[int, int, str]]:
    """Runs of old lines with the text that they become: one line at a time wherever they pair up."""
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if end - start == new_end - new_start:
            yield from ((at, at + 1, new[new_start + at - start]) for at in range(start, end))
        else:
            yield start, end, "".join(new[new_start:new_end])


def _around(pieces: list[Piece], wanted: str, keeps_fixed: bool) -> list[str] | None:
    """All pieces of one kind stay, if they can be found in just one way, and the others take the rest."""
    texts, start, waiting = [""] * len(pieces), 0, None
    kept = [at for at, piece in enumerate(pieces) if piece.is_fixed is keeps_fixed and piece.text]
    places = _places([pieces[at].text for at in kept], wanted, whole_words=not keeps_fixed)
    if places is None:
        return None
    place_of = dict(zip(kept, places, strict=True))
    for at, piece in [*enumerate(pieces), (len(pieces), Piece("", keeps_fixed))]:
        if at in place_of or at == len(pieces):
            place = place_of.get(at, len(wanted))
            if waiting is not None:
                texts[waiting] = wanted[start:place]
            elif place > start:
                return None
            texts[at : at + 1], start, waiting = [piece.text], place + len(piece.text), None
        elif piece.is_fixed is not keeps_fixed:
            if waiting is not None and keeps_fixed:
                return None
            waiting = at
    is_sound = all(
        piece.is_fixed or _is_value(piece.text, text, False)
        for piece, text in zip(pieces, texts, strict=False)
    )
    return texts[: len(pieces)] if is_sound else None


def _places(texts: list[str], within: str, whole_words: bool) -> list[int] | None:
    """Where texts stand in order, if a search from either end finds the same places."""

    def search(needles: list[str], haystack: str) -> list[int] | None:
        places, start = [], 0
        for needle in needles:
            edge = r"(?<![\w.-]){}(?![\w.-])" if whole_words else "{}"
            found = re.compile(edge.format(re.escape(needle))).search(haystack, start)
            if not found:
                return None
            places.append(found.start())
            start = found.end()
        return places

    forwards, backwards = search(texts, within), search([text[::-1] for text in texts[::-1]], within[::-1])
    if forwards is None or backwards is None:
        return None
    ends = [len(within) - place for place in reversed(backwards)]
    is_unique = all(start + len(text) == end for start, text, end in zip(forwards, texts, ends, strict=True))
    return forwards if is_unique else None
