"""Values as `output` and `console` print them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from trueup.render.style import harmless
from trueup.secrets.marking import traced
from trueup.values.json import to_plain, type_to_json
from trueup.values.numbers import number_text
from trueup.values.quoting import quoted
from trueup.values.types import BOOL, DYNAMIC, NUMBER, STRING, Type
from trueup.values.value import EPHEMERAL, Value


def value_text(value: Value) -> str:
    """An expression that also shows the value's type, with no newline after it."""
    return _text(value, "")


def outputs_text(outputs: Mapping[str, Value]) -> str:
    """A line for each output."""
    return "".join(
        f"{harmless(name)} = {'<sensitive>' if value.is_sensitive else value_text(value)}\n"
        for name, value in sorted(zip(outputs, map(traced, outputs.values()), strict=True))
    )


def outputs_json(outputs: Mapping[str, Value]) -> dict[str, Any]:
    """With sensitive values in the clear, as in the peers, since this is how scripts ask for them."""
    return {name: output_json(value) for name, value in sorted(outputs.items())}


def output_json(value: Value) -> dict[str, Any]:
    if not value.is_wholly_known:
        return {"sensitive": value.is_sensitive}
    return {"sensitive": value.is_sensitive, "type": type_to_json(value.type), "value": to_plain(value)}


def _text(value: Value, indent: str) -> str:
    kind = value.type
    if not value.is_known:
        return "(known after apply)"
    if value.marks:
        return "(ephemeral value)" if value.marks == EPHEMERAL else "(sensitive value)"
    if value.is_null:
        return _null(kind)
    if kind is STRING:
        return _heredoc(value.data, indent) if "\n" in value.data else quoted(value.data)
    if kind is NUMBER:
        return number_text(value.data)
    if kind is BOOL:
        return "true" if value.data else "false"
    inner = indent + "  "
    if kind.is_keyed:
        brackets, lines = "{}", [f"{quoted(key)} = {_text(item, inner)}" for key, item in value.data.items()]
    else:
        brackets, lines = "[]", [f"{_text(item, inner)}," for item in value.data]
    body = "".join([f"\n{inner}{line}" for line in lines]) + (f"\n{indent}" if lines else "")
    text = brackets[0] + body + brackets[1]
    return f"to{kind.kind.value}({text})" if kind.is_collection else text


def _null(kind: Type) -> str:
    if kind is DYNAMIC:
        return "null"
    if kind.is_collection:
        return f"to{kind.kind.value}(null) /* of {kind.element} */"
    return f"to{kind}(null)" if kind.is_primitive else f"null /* {kind} */"


def _heredoc(text: str, indent: str) -> str:
    lines = harmless(text).split("\n")
    taken = {line.strip() for line in lines}
    delimiter = "EOT"
    while delimiter in taken:
        delimiter += "_"
    return f"<<{'-' if indent else ''}{delimiter}" + "".join(
        [f"\n{indent}{line}" for line in [*lines, delimiter]]
    )
