"""Splits the native syntax into tokens.

A token's kind is its own text for punctuation, `${` and `%{` included, and otherwise one of:

| Kind                     | Text                                                      |
| ------------------------ | --------------------------------------------------------- |
| `name`, `number`         | an identifier or keyword; digits                          |
| `string`                 | a whole quoted string that needs no decoding              |
| `quote`, `endquote`      | the quotes around any other string                        |
| `heredoc`, `endheredoc`  | `<<END` with its newline; the closing line without its own |
| `text`                   | a template's fixed text, at most one line of it           |
| `endsequence`            | the `}` or `~}` that ends a `${` or `%{`                  |
| `comment`                | without the newline that ends it                          |
| `newline`, `eof`         |                                                           |
"""

from __future__ import annotations

import re
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import TypeAlias

from trueup.base.diagnostics import Span, TrueupError, error

Token: TypeAlias = tuple[str, int, int]
"""A kind, a start and an end."""
Place: TypeAlias = Callable[[int, int], Span]
"""Finds two offsets of the text in its file. They differ from the file's own inside a JSON string."""
_Template: TypeAlias = Callable[[int], Generator[Token, None, tuple[int, bool]]]
"""Reads fixed text from an offset. It returns where it stopped, and whether a sequence opened there."""

BOM = "\ufeff"
OPERATORS = frozenset(("+", "-", "*", "/", "%", "==", "!=", "<", "<=", ">", ">=", "&&", "||", "!"))

# Anything beyond ASCII may match here; `is_identifier` then has the last word.
_NAME = r"[^\x00-@\[-^`{-\x7f][^\x00-,./:-@\[-^`{-\x7f]*"
_CODE = re.compile(
    rf"""[ \t]*+(?:
      (?P<name>{_NAME})
    | (?P<newline>\r?\n)
    | (?P<comment>(?:\#|//)(?:[^\r\n]++|\r(?!\n))*+|/\*.*?\*/)
    | (?P<heredoc><<-?{_NAME}\r?\n)
    | (?P<symbol>[=!<>]=|=>|&&|\|\||::|\.\.\.|/(?!\*)|[-+*%=<>!?:.,()\[\]{{}}])
    | (?P<string>"[^"\\$%\r\n]*+")
    | (?P<number>[0-9](?:\.*+(?:[eE][+-]?)?[0-9])*+)
    | (?P<quote>")
    | (?P<endsequence>~\}})
    | (?P<eof>\Z)
    | (?P<invalid>.)
    )""",
    re.VERBOSE | re.DOTALL,
)
_NOT_A_SEQUENCE = r"\$\$\{|%%\{|[$%](?!\{)"
_QUOTED_TEXT = re.compile(rf'(?:[^"\\$%\r\n]++|\\[^\r\n]?|{_NOT_A_SEQUENCE})++')
_LINE_TEXT = re.compile(rf"(?:[^$%\n]++|{_NOT_A_SEQUENCE})++\n?|\n")
_SEQUENCE = re.compile(r"[$%]\{~?")

_STRAY = {
    "'": "Strings take double quotes.",
    "`": "Strings take double quotes, or a heredoc such as <<EOT for several lines.",
    ";": "Put each argument on a line of its own, and commas between the items of a collection.",
    "&": 'For "and", write &&.',
    "|": 'For "or", write ||.',
    "$": "${ has a meaning only inside a string. Outside one, write the expression alone.",
    "\r": "Save the file with LF or CRLF line endings.",
    BOM: "A byte order mark may stand only at the very start of a file. Remove this one.",
} | dict.fromkeys("“”‘’", 'Replace the typographic quote with a straight one (").')


def is_identifier(text: str) -> bool:
    return not text.startswith("-") and text.replace("-", "_").isidentifier()


class Lexer:
    """Tokens come on demand, so that a bad file is refused without reading the rest of it."""

    def __init__(self, text: str, place: Place) -> None:
        self._text = text
        self._place = place

    def tokens(self, *, template: bool = False, comments: bool = False) -> Iterator[Token]:
        """The tokens of code, or of a bare template. The last is `eof`."""
        text, match = self._text, _CODE.match
        ascii_only = text.isascii()
        at = int(text.startswith(BOM))
        # One entry for each open brace: the template that it interrupts, if it opened a sequence.
        braces: list[_Template | None] = []
        reading: _Template | None = self._bare if template else None
        while True:
            if reading:
                at, interrupted = yield from reading(at)
                if interrupted:
                    braces.append(reading)
                reading = None
            found = match(text, at)
            assert found and found.lastgroup
            kind = found.lastgroup
            start, at = found.span(kind)
            if kind == "name":
                if not ascii_only:
                    self._check_name(start, at)
            elif kind == "symbol":
                kind = text[start:at]
                if kind == "{":
                    braces.append(None)
                elif kind == "}" and braces and (reading := braces.pop()):
                    kind = "endsequence"
            elif kind == "newline" or kind == "string":
                pass
            elif kind == "quote":
                reading = self._quoted
            elif kind == "heredoc":
                reading = partial(self._heredoc, text[start + 2 : at].lstrip("-").rstrip(), start)
            elif kind == "endsequence":
                reading = braces.pop() if braces else None
            elif kind == "comment" and not comments:
                continue
            elif kind == "invalid":
                raise self._stray(start)
            yield kind, start, at
            if kind == "eof":
                return

    def _quoted(self, at: int) -> Generator[Token, None, tuple[int, bool]]:
        if found := _QUOTED_TEXT.match(self._text, at):
            yield "text", at, found.end()
            at = found.end()
        if self._text.startswith('"', at):
            yield "endquote", at, at + 1
            return at + 1, False
        if at == len(self._text):
            raise error("Unterminated template string", 'End this string with a ".', self._place(at, at))
        if self._text[at] in "\r\n":
            raise error(
                "Invalid multi-line string",
                "A quoted string must end on the line where it starts. "
                "Add the closing quote, write \\n for a line break, or use a heredoc.",
                self._place(at, at + 1),
            )
        return (yield from self._sequence(at))

    def _heredoc(self, marker: str, opening: int, at: int) -> Generator[Token, None, tuple[int, bool]]:
        text = self._text
        while found := _LINE_TEXT.match(text, at):
            line = found[0]
            if text[at - 1] == line[-1] == "\n" and line.strip() == marker:
                end = found.end() - (2 if line.endswith("\r\n") else 1)
                yield "endheredoc", at, end
                return end, False
            yield "text", at, found.end()
            at = found.end()
        if at == len(text):
            raise error(
                "Unterminated template string",
                f"The heredoc that starts on line {self._place(opening, opening).line} must end with "
                f"{marker} on a line of its own, and a newline must follow that line.",
                self._place(at, at),
            )
        return (yield from self._sequence(at))

    def _bare(self, at: int) -> Generator[Token, None, tuple[int, bool]]:
        while found := _LINE_TEXT.match(self._text, at):
            yield "text", at, found.end()
            at = found.end()
        return (yield from self._sequence(at))

    def _sequence(self, at: int) -> Generator[Token, None, tuple[int, bool]]:
        found = _SEQUENCE.match(self._text, at)
        if not found:
            return at, False
        yield found[0][:2], at, found.end()
        return found.end(), True

    def _check_name(self, start: int, end: int) -> None:
        if not is_identifier(self._text[start:end]):
            inside = (at for at in range(start, end) if not is_identifier("_" + self._text[at]))
            raise self._stray(next(inside, start))

    def _stray(self, at: int) -> TrueupError:
        character = self._text[at]
        if character == "/":
            return error("Unterminated comment", "End this comment with */.", self._place(at, at + 2))
        advice = _STRAY.get(character, "Remove it, or put it inside a quoted string.")
        shown = character if character.isprintable() else f"U+{ord(character):04X}"
        return error(
            "Invalid character",
            f"The character {shown} is not allowed here. {advice}",
            self._place(at, at + 1),
        )
