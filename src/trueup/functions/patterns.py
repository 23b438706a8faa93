"""Regular expressions, run by RE2 in linear time, with Go's rules for repeated matches and replacements."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from trueup.functions.declare import Family, Refusal
from trueup.functions.limits import check_text_size
from trueup.functions.unicode_classes import respell
from trueup.hcl.evaluation.scope import FunctionError
from trueup.values.types import DYNAMIC, STRING, Kind, Type, list_type, object_type, tuple_type
from trueup.values.value import Value, list_of, null, object_of, string, tuple_of

family = Family()

_MAX_PROGRAM_BYTES = 64 * 2**20
_TOKEN = re.compile(
    r"""\\Q.*?(?:\\E|\Z) | \\[pP]\{[^}]*\} | \\. | \[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*+\]
    | \(\?P?<(?P<name>[^>]*)> | (?P<unnamed>\((?!\?))""",
    re.DOTALL | re.VERBOSE,
)
_REFERENCE = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)\})")


class Pattern:
    def __init__(self, source: str, position: int) -> None:
        import re2

        options = re2.Options()
        options.log_errors = False
        options.max_mem = _MAX_PROGRAM_BYTES
        try:
            self._compiled = re2.compile(
                _TOKEN.sub(lambda token: respell(token[0]), source).encode(), options
            )
        except re2.error as problem:
            raise Refusal(
                "invalid regular expression", position, problem.args[0].decode(errors="replace")
            ) from None
        tokens = list(_TOKEN.finditer(source))
        if any(token[0] == r"\C" for token in tokens):
            raise Refusal("invalid regular expression", position, r"invalid escape sequence: \C")
        if not all(token["name"].isascii() for token in tokens if token["name"]):
            raise FunctionError("the name of a capture group must be ASCII", position)
        # RE2 reports only the first of the groups that share a name.
        self.names: list[str | None] = [token["name"] for token in tokens if token.lastgroup]

    def matches(self, text: bytes) -> Iterator[Any]:
        """Each match, but for an empty one that directly follows another."""
        at, last_end = 0, -1
        while at <= len(text) and (match := self._compiled.search(text, at)):
            start, end = match.span()
            inside_character = start < len(text) and text[start] & 0xC0 == 0x80
            if end != last_end and not inside_character:
                yield match
            at, last_end = end + (start == end), end

    def result_type(self) -> Type:
        names = [name for name in self.names if name]
        if not names:
            return tuple_type([STRING] * len(self.names)) if self.names else STRING
        if len(names) < len(self.names):
            raise FunctionError("a pattern cannot have both named and unnamed capture groups", 0)
        return object_type(dict.fromkeys(names, STRING))

    def result(self, match: Any, shape: Type) -> Value:
        if shape is STRING:
            return string(match[0].decode())
        groups = [null(STRING) if group is None else string(group.decode()) for group in match.groups()]
        if shape.kind is Kind.TUPLE:
            return tuple_of(groups)
        return object_of(dict(zip(map(str, self.names), groups, strict=True)))

    def substitute(self, text: bytes, template: str) -> bytes:
        result, at = bytearray(), 0
        for match in self.matches(text):
            result += text[at : match.start()] + self._expand(template, match).encode()
            at = match.end()
            check_text_size(len(result))
        return bytes(result + text[at:])

    def _expand(self, template: str, match: Any) -> str:
        return _REFERENCE.sub(lambda found: found[1] or self._group(match, found[2] or found[3]), template)

    def _group(self, match: Any, name: str) -> str:
        if re.fullmatch("0|[1-9][0-9]{0,7}", name):
            numbers = [int(name)] if int(name) <= len(self.names) else []
        else:
            numbers = [number for number, known in enumerate(self.names, 1) if known == name]
        return next((match[number] for number in numbers if match[number] is not None), b"").decode()


compiled = lru_cache(maxsize=512)(Pattern)


def _match_type(pattern: Value, text: Value) -> Type:
    return compiled(pattern.data, 0).result_type() if pattern.is_known else DYNAMIC


@family.function(_match_type, pattern=STRING, string=STRING)
def regex(source: Value, text: Value) -> Value:
    pattern, shape = compiled(source.data, 0), _match_type(source, text)
    for match in pattern.matches(text.data.encode()):
        return pattern.result(match, shape)
    raise FunctionError("pattern did not match any part of the given string")


@family.function(lambda pattern, text: list_type(_match_type(pattern, text)), pattern=STRING, string=STRING)
def regexall(source: Value, text: Value) -> Value:
    pattern, shape = compiled(source.data, 0), _match_type(source, text)
    return list_of(shape, [pattern.result(match, shape) for match in pattern.matches(text.data.encode())])


@family.plain(STRING, str=STRING, substr=STRING, replace=STRING)
def replace(text: str, old: str, new: str) -> str:
    if len(old) > 1 and old[0] == old[-1] == "/":
        return compiled(old[1:-1], 1).substitute(text.encode(), new).decode()
    check_text_size(text.count(old) * len(new))
    return text.replace(old, new)
