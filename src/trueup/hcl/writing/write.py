"""Writes text and values as native syntax."""

from __future__ import annotations

from itertools import groupby

from trueup.base.quoting import quote
from trueup.hcl.syntax.lexer import is_identifier
from trueup.hcl.syntax.width import width
from trueup.values.numbers import number_text
from trueup.values.types import BOOL, NUMBER, STRING
from trueup.values.value import Value

__all__ = ["is_identifier", "key_source", "quote", "value_source"]

_INFINITIES = {"+Inf": "(1 / 0)", "-Inf": "(-1 / 0)"}


def key_source(key: str, *, quoted: bool = False) -> str:
    """An object's key, bare where it can be. A bare `for` would start a loop."""
    return key if is_identifier(key) and key != "for" and not quoted else quote(key)


def value_source(value: Value, indent: int = 0) -> str:
    """An expression for a wholly known value, formatted for a line that is indented by `indent` spaces.

    Lists and sets are written as tuples, and maps as objects. Sensitive parts are written like any other.
    """
    if not value.is_known:
        raise ValueError("an unknown value has no source")
    if value.is_null:
        return "null"
    if value.type is STRING:
        return quote(value.data)
    if value.type is BOOL:
        return "true" if value.data else "false"
    if value.type is NUMBER:
        digits = number_text(value.data)
        return _INFINITIES.get(digits, digits)
    if value.type.is_keyed:
        items = [(key_source(key), value_source(item, indent + 2)) for key, item in value.data.items()]
        return _enclose("{", _aligned(items), "}", indent) if items else "{}"
    elements = [value_source(item, indent + 2) for item in value.data]
    if any("\n" in element for element in elements):
        return _enclose("[", [f"{element}," for element in elements], "]", indent)
    return f"[{', '.join(elements)}]"


def _aligned(items: list[tuple[str, str]]) -> list[str]:
    lines = []
    for several_lines, group in groupby(items, lambda item: "\n" in item[1]):
        run = list(group)
        column = 0 if several_lines else max(width(key) for key, _ in run)
        lines += [f"{key}{' ' * (column - width(key))} = {source}" for key, source in run]
    return lines


def _enclose(opener: str, lines: list[str], closer: str, indent: int) -> str:
    margin = " " * indent
    return "\n".join([opener, *(f"{margin}  {line}" for line in lines), margin + closer])
