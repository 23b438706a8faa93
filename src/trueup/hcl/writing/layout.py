"""The standard layout of tokens on their lines: indentation, spaces and alignment."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, TypeAlias

from trueup.base.diagnostics import Source
from trueup.hcl.syntax.cursor import place_in
from trueup.hcl.syntax.lexer import BOM, OPERATORS, Lexer
from trueup.hcl.syntax.width import width

Cell: TypeAlias = Literal["assignment", "comment"]

_DEPTH = dict.fromkeys(("{", "[", "(", "${", "%{"), 1) | dict.fromkeys(("}", "]", ")", "endsequence"), -1)
_BEFORE_A_SIGN = OPERATORS | {"", "(", "{", "[", "=", ":", ",", "?"}
_CONTINUES_A_NUMBER = re.compile(r"(?:[eE]-?)?[0-9]")


@dataclass(slots=True)
class Word:
    """A token with the spaces before it. A comment that runs to the end of its line has the newline too."""

    kind: str
    text: str
    gap: int = 0
    start: int = -1
    """Where it stood in the source, if it did."""


@dataclass(slots=True, eq=False)
class Line:
    """Three cells, each of which lines up with the same cell of the lines around it."""

    lead: list[Word]
    assignment: list[Word] = field(default_factory=list)
    """From the `=` on, if the value ends on this line."""
    comment: list[Word] = field(default_factory=list)

    def cell(self, name: Cell) -> list[Word]:
        return self.assignment if name == "assignment" else self.comment


def read_words(source: Source) -> list[Word]:
    """The last is `eof`, whose gap is the white space at the end of the text."""
    text = source.text
    words: list[Word] = []
    last_end = int(text.startswith(BOM))
    for kind, start, end in Lexer(text, place_in(source)).tokens(comments=True):
        if kind == "newline" and words and _is_open_comment(words[-1]):
            words[-1].text += text[start:end]
        else:
            words.append(Word(kind, text[start:end], start - last_end, start))
        last_end = end
    return words


def _is_open_comment(word: Word) -> bool:
    return word.kind == "comment" and not word.text.startswith("/*") and not word.text.endswith("\n")


def ends_line(word: Word) -> bool:
    return word.kind == "newline" or (word.kind == "comment" and word.text.endswith("\n"))


def join_words(words: Iterable[Word]) -> str:
    return "".join([" " * word.gap + word.text for word in words])


def split_lines(words: list[Word]) -> list[Line]:
    """A heredoc belongs to the line that it starts on."""
    lines, first = [], 0
    for at, word in enumerate(words):
        if ends_line(word):
            lines.append(_cells(words[first : at + 1]))
            first = at + 1
        elif word.kind == "eof" and at > first:
            lines.append(_cells(words[first:at]))
    return lines


def _cells(words: list[Word]) -> Line:
    line = Line(words)
    if len(words) > 1 and words[-1].kind == "comment":
        line.comment = [words.pop()]
    equals = next((at for at, word in enumerate(words) if at and word.kind == "="), None)
    if equals and _depth_change(words[equals:]) == 0:
        line.lead, line.assignment = words[:equals], words[equals:]
    return line


def _depth_change(words: Iterable[Word]) -> int:
    return sum([_DEPTH.get(word.kind, 0) for word in words])


def lay_out(words: list[Word]) -> None:
    """Set every word's gap."""
    lines = split_lines(words)
    _indent(lines)
    for line in lines:
        _space(line.lead)
        _space(line.assignment)
    cell: Cell
    for cell in ("assignment", "comment"):
        for run in runs(lines, cell):
            for line, gap in zip(run, aligned_gaps(run, cell), strict=True):
                line.cell(cell)[0].gap = gap


def _indent(lines: list[Line]) -> None:
    """However many brackets a line leaves open, they indent what follows by one level."""
    levels: list[int] = []
    for line in lines:
        heredoc = next((at for at, word in enumerate(line.lead) if word.kind == "heredoc"), None)
        change = _depth_change(line.lead[:heredoc])
        while change < 0 and levels:
            change += levels.pop()
            if change > 0:
                levels.append(change)
                change = 0
        line.lead[0].gap = 0 if line.lead[0].kind == "newline" else 2 * len(levels)
        if change > 0:
            levels.append(change)


def _space(words: list[Word]) -> None:
    before = ""
    for at in range(1, len(words)):
        left, right = words[at - 1], words[at]
        right.gap = int(_spaced(before, left, right.kind))
        if before == "number" and left.kind == "." and _CONTINUES_A_NUMBER.match(right.text):
            left.gap = 1  # or else `a.0 .1` would read as `a` and the number 0.1
        before = left.kind


def _spaced(before: str, word: Word, right: str) -> bool:
    """Whether a space goes between a word and the next. The first rule that applies decides."""
    left = word.kind
    if right in ("newline", ".", ",", "...") or left == ".":
        return False
    if (left, right) in (("name", "("), ("name", "::"), ("::", "name")):
        return False
    if left == "," or (word.text == "in" and left == before == "name"):
        return True
    if left in ("text", "quote", "heredoc", "!") or right in ("text", "endquote", "endheredoc"):
        return False
    if right == "[" and (left in ("name", "number") or _DEPTH.get(left) == -1):
        return False
    if left == "-":
        return before not in _BEFORE_A_SIGN
    if left == "{" or right == "}":
        return (left, right) != ("{", "}")
    if (left in ("${", "%{") and right == "{") or (left, right) == ("}", "endsequence"):
        return True
    if left == "endsequence" and right in ("${", "%{"):
        return False
    return _DEPTH.get(left) != 1 and _DEPTH.get(right) != -1


def runs(lines: Iterable[Line], cell: Cell) -> Iterator[list[Line]]:
    """Each unbroken series of lines that have this cell."""
    return (list(run) for has_cell, run in groupby(lines, lambda line: bool(line.cell(cell))) if has_cell)


def aligned_gaps(run: list[Line], cell: Cell) -> list[int]:
    """For each line, the gap that starts its cell in the run's common column."""
    widths = [
        sum(
            [
                word.gap + width(word.text)
                for word in line.lead + (line.assignment if cell == "comment" else [])
            ]
        )
        for line in run
    ]
    column = max(widths) + 1
    return [column - used for used in widths]
