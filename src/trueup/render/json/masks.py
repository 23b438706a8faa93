"""Building blocks of the JSON formats: a value's known part, and masks of what is unknown or sensitive."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from trueup.values.json import to_plain
from trueup.values.value import Value


def known_part(value: Value) -> Any:
    """An unknown attribute or entry is left out, and an unknown element is null so that positions hold."""
    if value.is_wholly_known or not value.is_known:
        return to_plain(value)
    if value.type.is_keyed:
        return {key: known_part(item) for key, item in value.data.items() if item.is_known}
    return [known_part(item) for item in value.data]


def unknown_mask(value: Value) -> Any:
    return _mask(value, unknown_mask) if value.is_known else True


def sensitive_mask(value: Value) -> Any:
    return True if value.is_sensitive else _mask(value, sensitive_mask)


def _mask(value: Value, mask: Callable[[Value], Any]) -> Any:
    if value.data is None:
        return False
    if value.type.is_keyed:
        entries = value.data.items() if value.is_known else ()
        return {key: inner for key, item in entries if (inner := mask(item)) is not False}
    if value.type.is_sequence:
        return [mask(item) for item in value.data] if value.is_known else []
    return False


def without_empty(**fields: Any) -> dict[str, Any]:
    """The formats leave out most keys whose values are empty, false or zero."""
    return {key: value for key, value in fields.items() if value}
