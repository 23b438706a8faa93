"""A finding's value as text, on one line or several."""

from contextlib import suppress

from trueup.hcl.writing.write import is_identifier
from trueup.render.values import value_text
from trueup.values import json
from trueup.values.likeness import is_zero
from trueup.values.quoting import quoted
from trueup.values.types import STRING
from trueup.values.types import Kind as TypeKind
from trueup.values.value import Value


def inline(value: Value) -> str:
    """A value on one line, without the attributes that are empty."""
    if value.marks or not value.is_known:
        return value_text(value)
    if value.is_null:
        return "(not set)"
    if value.type.is_primitive:
        return quoted(value.data) if value.type is STRING else value_text(value)
    if not value.type.is_keyed:
        return f"[{', '.join(map(inline, value.data))}]"
    pairs = [
        f"{key if is_identifier(key) else quoted(key)} = {inline(item)}"
        for key, item in value.data.items()
        if value.type.kind is TypeKind.MAP or not is_zero(item)
    ]
    return f"{{ {', '.join(pairs)} }}" if pairs else "{}"


def value_lines(value: Value) -> list[str]:
    """A value over several lines: a collection by element, JSON laid out, and text as it is."""
    if not value.is_present or is_zero(value):
        return [] if value.is_known else [inline(value)]
    if value.type.is_sequence:
        return list(map(inline, value.data))
    if value.type is not STRING:
        return [inline(value)]
    text = value.data
    if text.startswith(("{", "[")) and "\n" not in text:
        with suppress(ValueError):
            text = json.dumps(json.to_plain(json.from_plain(json.loads(text))), indent=True).decode()
    return str(text).removesuffix("\n").split("\n")
