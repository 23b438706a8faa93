"""Replaces spans of a file with new text. All other characters stay as they are."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from trueup.base.diagnostics import Source, Span
from trueup.hcl.writing.layout import Cell, Line, Word, aligned_gaps, read_words, runs, split_lines

_MAY_END_IN_COMMENT = re.compile(r"/\*|^[ \t]*(?!#|//)[^ \t\n].*(#|//)", re.M)


class Edit(NamedTuple):
    span: Span
    text: str


def _in_order(edits: Iterable[Edit]) -> list[Edit]:
    return sorted(edits, key=lambda edit: (edit.span.start, edit.span.end))


def apply_edits(source: Source, edits: Iterable[Edit]) -> str:
    """Insertions at one place keep their order. Raises ValueError if edits overlap."""
    pieces, at = [], 0
    for span, text in _in_order(edits):
        if span.source is not source and span.source.text != source.text:
            raise ValueError(f"the edit at {span} is for another text than {source.name}")
        if span.start < at:
            raise ValueError(f"the edit at {span} overlaps another")
        pieces += [source.text[at : span.start], text]
        at = span.end
    return "".join([*pieces, source.text[at:]])


def apply_and_align(source: Source, edits: Iterable[Edit]) -> str:
    """Apply edits, then line up the `=` signs beside those that add or remove lines.

    Comments at the ends of lines move only in a file where they were all lined up before.
    """
    edits = _in_order(edits)
    result = Source(source.name, apply_edits(source, edits))
    keeps_lines = not any("\n" in text or "\n" in span.text for span, text in edits)
    if keeps_lines and not _MAY_END_IN_COMMENT.search(result.text):
        return result.text
    lines = split_lines(read_words(result))
    starts = [0, *(result.text.rfind("\n", 0, line.lead[0].start) + 1 for line in lines[1:])]
    reshaped: set[Line] = set()
    touched: set[Line] = set()
    leavers: dict[int, Word] = {}
    shift = 0
    for span, text in edits:
        start = span.start + shift
        shift += len(text) - len(span.text)
        first, last = (bisect_right(starts, at) - 1 for at in (start, start + max(len(text) - 1, 0)))
        beside = lines[max(first - 1, 0) : last + (2 if text else 1)]
        touched.update(beside)
        if "\n" in text or "\n" in span.text:
            reshaped.update(beside)
        if last > first:
            # A value that now has several lines leaves its run.
            signs = [word for word in lines[first].lead if word.kind == "=" and word.start < start]
            leavers |= {word.start: word for word in signs[:1]}
    touched.update(line for run in _runs_with(lines, "assignment", reshaped) for line in run)
    gaps = [_set_gap(result, word, 1) for word in leavers.values()]
    gaps += _align(result, lines, "assignment", reshaped)
    if any(line.comment for line in touched) and _comments_line_up(source):
        gaps += _align(result, lines, "comment", touched)
    return apply_edits(result, gaps)


def _runs_with(lines: list[Line], cell: Cell, chosen: set[Line]) -> Iterator[list[Line]]:
    return (run for run in runs(lines, cell) if not chosen.isdisjoint(run))


def _align(source: Source, lines: list[Line], cell: Cell, chosen: set[Line]) -> Iterator[Edit]:
    for run in _runs_with(lines, cell, chosen):
        for line, gap in zip(run, aligned_gaps(run, cell), strict=True):
            yield _set_gap(source, line.cell(cell)[0], gap)


def _set_gap(source: Source, word: Word, gap: int) -> Edit:
    span = Span(source, word.start - word.gap, word.start)
    word.gap = gap
    return Edit(span, " " * gap)


def _comments_line_up(source: Source) -> bool:
    commented = runs(split_lines(read_words(source)), "comment")
    return all([line.comment[0].gap for line in run] == aligned_gaps(run, "comment") for run in commented)
