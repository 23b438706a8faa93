"""A parser's position among the tokens."""

from __future__ import annotations

from unicodedata import normalize

from trueup.base.diagnostics import Source, Span, TrueupError, error
from trueup.hcl.syntax.lexer import Lexer, Place
from trueup.hcl.syntax.limits import MAX_NESTING, too_deep


def place_in(source: Source) -> Place:
    new = tuple.__new__  # twice as fast as Span(...), and there is a span for nearly every token
    return lambda start, end: new(Span, (source, start, end))


class Cursor:
    """`kind`, `start` and `end` are those of the next token to be read."""

    __slots__ = ("_next", "depth", "end", "kind", "last_end", "place", "sees_newlines", "start", "text")

    def __init__(self, text: str, place: Place, *, sees_newlines: bool, template: bool = False) -> None:
        self.text = text
        self.place = place
        self.sees_newlines = sees_newlines
        self._next = Lexer(text, place).tokens(template=template).__next__
        self.kind = ""
        self.start = self.end = self.last_end = self.depth = 0

    def advance(self) -> None:
        self.last_end = self.end
        self.kind, self.start, self.end = self._next()
        while self.kind == "newline" and not self.sees_newlines:
            self.kind, self.start, self.end = self._next()

    def skip(self, kind: str) -> bool:
        """Read the next token if it is of this kind."""
        if self.kind != kind:
            return False
        self.advance()
        return True

    def at_keyword(self, keyword: str) -> bool:
        return self.kind == "name" and self.text[self.start : self.end] == keyword

    def take_name(self) -> str:
        name = self.text[self.start : self.end]
        self.advance()
        return name if name.isascii() else normalize("NFC", name)

    def open(self) -> bool:
        """Read an opening bracket, inside which newlines mean nothing. Pass the result to `close`."""
        outside = self.sees_newlines
        self.sees_newlines = False
        self.advance()
        return outside

    def close(self, outside: bool) -> None:
        self.sees_newlines = outside
        self.advance()

    def descend(self) -> None:
        """Count one more level of nesting. The caller puts `depth` back."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise too_deep(self.here)

    @property
    def here(self) -> Span:
        return self.place(self.start, self.end)

    def since(self, start: int) -> Span:
        """From an offset to the end of the last token read."""
        return self.place(start, self.last_end)

    def error(self, summary: str, detail: str) -> TrueupError:
        return error(summary, detail, self.here)
