"""Reads the CLI configuration's syntax, which is the first HCL or JSON, and not that of `.tf` files.

Names may be quoted, line ends mean nothing, and `${...}` is plain text.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import TypeAlias

from trueup.base.diagnostics import Source, Span, TrueupError, error

MAX_DEPTH = 32

_SPACE = re.compile(r"(?:[\s\ufeff]+|(?:#|//)[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"|[\w.-]+|[{}\[\]=:,]|\Z')
_KEYWORDS = {"true": True, "false": False, "null": None}

Data: TypeAlias = "str | int | bool | list[Data] | tuple[Setting, ...] | None"


@dataclass(frozen=True)
class Setting:
    """An argument or a block. `a "b" { ... }` is read as `a { b { ... } }`."""

    name: str
    data: Data
    span: Span

    def invalid(self, detail: str) -> TrueupError:
        return invalid(detail, self.span)

    def text(self) -> str:
        if not isinstance(self.data, str):
            raise self.invalid(f'"{self.name}" must be a string.')
        return self.data

    def texts(self) -> list[str]:
        if not isinstance(self.data, list):
            raise self.invalid(f'"{self.name}" must be a list of strings.')
        return [Setting(self.name, item, self.span).text() for item in self.data]

    def flag(self) -> bool:
        if self.data not in (True, False, "true", "false"):
            raise self.invalid(f'"{self.name}" must be true or false.')
        return self.data in (True, "true")

    def count(self) -> int:
        if type(self.data) is not int:
            raise self.invalid(f'"{self.name}" must be a whole number.')
        return self.data

    def children(self) -> tuple[Setting, ...]:
        """What a block holds. JSON may write that as a list of objects."""
        if isinstance(self.data, list):
            return tuple(c for item in self.data for c in Setting(self.name, item, self.span).children())
        if not isinstance(self.data, tuple):
            raise self.invalid(f'"{self.name}" must be a block.')
        return self.data

    def get(self, name: str) -> Setting | None:
        return next((child for child in self.children() if child.name == name), None)

    def require(self, name: str) -> Setting:
        if child := self.get(name):
            return child
        raise self.invalid(f'"{self.name}" needs the argument "{name}".')

    def plain(self) -> object:
        return {c.name: c.plain() for c in self.data} if isinstance(self.data, tuple) else self.data


def invalid(detail: str, span: Span) -> TrueupError:
    # The place goes in the text, since a snippet of this file could show a token.
    return error("Invalid CLI configuration", f"{span.source.name}, line {span.line}: {detail}")


def read_settings(source: Source) -> tuple[Setting, ...]:
    reader = _Reader(source)
    if not reader.accept("{"):
        return reader.settings("", 0)
    settings = reader.settings("}", 0)
    if reader.token:
        raise invalid("Nothing may follow the closing brace.", reader.span)
    return settings


class _Reader:
    def __init__(self, source: Source) -> None:
        self.span = Span(source, 0, 0)
        self.token = ""
        self.advance()

    def advance(self) -> None:
        source, _, end = self.span
        space = _SPACE.match(source.text, end)
        start = space.end() if space else end
        token = _TOKEN.match(source.text, start)
        if not token:
            raise invalid("A quote is unclosed, or a character is out of place.", Span(source, start, start))
        self.span, self.token = Span(source, *token.span()), token[0]

    def accept(self, token: str) -> bool:
        found = self.token == token
        if found:
            self.advance()
        return found

    def settings(self, closer: str, depth: int) -> tuple[Setting, ...]:
        found = []
        while not self.accept(closer):
            found.append(self.setting(depth))
            self.accept(",")
        return tuple(found)

    def setting(self, depth: int) -> Setting:
        self.check_depth(depth)
        span, name = self.span, self.word()
        if self.accept("=") or self.accept(":") or self.token == "{":
            return Setting(name, self.data(depth + 1), span)
        return Setting(name, (self.setting(depth + 1),), span)

    def data(self, depth: int) -> Data:
        self.check_depth(depth)
        if self.accept("{"):
            return self.settings("}", depth)
        if self.accept("["):
            items = []
            while not self.accept("]"):
                items.append(self.data(depth + 1))
                self.accept(",")
            return items
        span, word = self.span, self.word()
        if span.text.startswith('"'):
            return word
        if word in _KEYWORDS:
            return _KEYWORDS[word]
        if re.fullmatch("[0-9]{1,9}", word):
            return int(word)
        raise invalid("A string must be in quotes.", span)

    def word(self) -> str:
        if self.token in "{}[]=:,":
            raise invalid("A name, a value or a closing bracket is missing.", self.span)
        try:
            word: str = json.loads(self.token, strict=False) if self.token[0] == '"' else self.token
        except ValueError:
            raise invalid("A backslash in a string must be doubled.", self.span) from None
        self.advance()
        return word

    def check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise invalid(f"Settings are nested more than {MAX_DEPTH} deep.", self.span)
