"""A file as an editor sees it: where its lines start and end, and how new text fits in."""

from __future__ import annotations

import re
from itertools import pairwise

from trueup.base.diagnostics import Source, Span
from trueup.hcl.syntax.lexer import BOM
from trueup.hcl.writing.layout import ends_line, read_words
from trueup.hcl.writing.splice import Edit

_SPACES = re.compile(r"[ \t]*")
_BLOCK_COMMENT = r"(?>/\*(?s:.*?)\*/)"
_LINE_COMMENT = r"(?:#|//)[^\n]*+"
_REST_OF_LINE = re.compile(rf"(?:[ \t]|{_BLOCK_COMMENT})*+(?:{_LINE_COMMENT})?(?:\r?\n|\Z)")
_COMMA = re.compile(rf"(?:\s|{_BLOCK_COMMENT}|{_LINE_COMMENT})*+,")


class Page:
    """Offsets given to these methods lie between tokens, outside any string or comment."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.first = int(self.text.startswith(BOM))
        self.newline = "\r\n" if self.text.partition("\n")[0].endswith("\r") else "\n"

    def edit(self, start: int, end: int, text: str = "") -> Edit:
        return Edit(Span(self.source, start, end), text)

    def insert(self, at: int, text: str) -> Edit:
        return self.edit(at, at, text)

    def line_start(self, at: int) -> int:
        return max(self.text.rfind("\n", 0, at) + 1, self.first)

    def margin(self, at: int) -> str:
        """The indentation of the line that an offset is on."""
        start = self.line_start(at)
        return self.text[start : self.after_spaces(start)]

    def before_spaces(self, at: int) -> int:
        while at > 0 and self.text[at - 1] in " \t":
            at -= 1
        return at

    def after_spaces(self, at: int) -> int:
        found = _SPACES.match(self.text, at)
        return found.end() if found else at

    def starts_line(self, at: int) -> bool:
        return self.before_spaces(at) == self.line_start(at)

    def next_line(self, at: int) -> int | None:
        """Where the next line starts, if only comments are left on this one."""
        found = _REST_OF_LINE.match(self.text, at)
        return found.end() if found else None

    def after_comma(self, at: int) -> int:
        """The offset past the comma that comes next, or the same offset if none does."""
        found = _COMMA.match(self.text, at)
        return found.end() if found else at

    def inner_margin(self, opening: int, first_entry: int | None) -> str:
        """The indentation for a new line between brackets."""
        if first_entry is not None and self.starts_line(first_entry):
            return self.margin(first_entry)
        outer = self.margin(opening)
        return outer + ("\t" if "\t" in outer else "  ")

    def fit(self, code: str, margin: str, *, last_on_line: bool = True) -> str:
        """Code with this file's line endings and its later lines indented. A heredoc's text is left alone."""
        words = read_words(Source("", code + "\n"))
        pieces, at = [], 0
        for word, following in pairwise(words[:-1]):
            if ends_line(word):
                end = word.start + len(word.text)
                indent = "" if following.kind == "newline" else margin
                pieces += [code[at : end - 1].removesuffix("\r"), self.newline, indent]
                at = end
        fitted = "".join([*pieces, code[at:]])
        needs_line_end = len(words) > 2 and words[-3].kind == "endheredoc"
        return f"({fitted}{self.newline}{margin})" if needs_line_end and not last_on_line else fitted

    def line(self, code: str, margin: str, comma: str = "") -> str:
        return margin + self.fit(code, margin, last_on_line=not comma) + comma + self.newline
