"""Paths to the parts of a value, and the marks that are kept by path while a value is on the wire."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from trueup.values.numbers import number_text
from trueup.values.quoting import quoted
from trueup.values.sets import set_of
from trueup.values.types import NUMBER, STRING, Kind
from trueup.values.value import (
    INSIDE,
    SENSITIVE,
    Value,
    inside_flags,
    integer,
    list_of,
    map_of,
    object_of,
    string,
    tuple_of,
)

Path: TypeAlias = tuple[str | Value, ...]
"""A `str` is an object's attribute. A `Value` is a map's key, a list's index or a set's element."""


def children(value: Value) -> Iterator[tuple[str | Value, Value]]:
    """Each part of a value with the step that leads to it. Nulls, unknowns and primitives have none."""
    if not value.is_present:
        return
    kind = value.type.kind
    if kind is Kind.OBJECT:
        yield from value.data.items()
    elif kind is Kind.MAP:
        yield from ((string(key), item) for key, item in value.data.items())
    elif kind is Kind.SET:
        yield from ((item, item) for item in value.data)
    elif value.type.is_sequence:
        yield from ((integer(index), item) for index, item in enumerate(value.data))


def step_key(step: str | Value) -> object:
    """A step as a plain name or number, since users write `a.b` and `a["b"]` for each other."""
    return step if isinstance(step, str) else step.data if step.type.is_primitive else step


def child(value: Value, step: str | Value) -> Value | None:
    """The part that one step leads to, without its parent's marks, or None if there is no such part."""
    if not value.is_present:
        return None
    key = step_key(step)
    found: Value | None = None
    if value.type.is_keyed:
        found = value.data.get(key if isinstance(key, str) else str(key))
    elif value.type.kind is Kind.SET:
        found = step if isinstance(step, Value) and step in value.data else None
    elif value.type.is_sequence and type(key) is int and 0 <= key < len(value.data):
        found = value.data[key]
    return found


def find(value: Value, path: Path) -> Value | None:
    """The part at a path, with the marks of all that holds it, or None if there is no such part."""
    for step in path:
        found = child(value, step)
        if found is None:
            return None
        value = found.marked(value.marks)
    return value


def marked_paths(value: Value, mark: int = SENSITIVE) -> list[Path]:
    paths: list[Path] = [()] if value.flags & mark else []
    if value.flags & mark << 3:
        for step, item in children(value):
            if item.flags & (mark | mark << 3):
                paths.extend((step, *rest) for rest in marked_paths(item, mark))
    return paths


def mark_paths(value: Value, paths: Iterable[Path], mark: int = SENSITIVE) -> Value:
    """Mark the parts that exist at these paths. A set takes the marks of its elements."""
    below: dict[object, list[Path]] = {}
    for path in paths:
        if not path or (value.type.kind is Kind.SET and value.is_present):
            value = value.marked(mark)
        else:
            below.setdefault(step_key(path[0]), []).append(path[1:])
    if not below:
        return value
    return remark(value, lambda key, item: mark_paths(item, below[key], mark) if key in below else item)


def remark(value: Value, change: Callable[[str | int, Value], Value]) -> Value:
    """Change the marks, and only the marks, of a list's, tuple's, map's or object's parts."""
    if not value.is_present or value.type.is_primitive:
        return value
    own = value.flags & ~INSIDE
    if value.type.is_keyed:
        keyed = {key: change(key, item) for key, item in value.data.items()}
        return Value(value.type, keyed, own | inside_flags(keyed.values()))
    items = tuple([change(index, item) for index, item in enumerate(value.data)])
    return Value(value.type, items, own | inside_flags(items))


def transform(value: Value, change: Callable[[Value], Value]) -> Value:
    """Rebuild a value from the leaves up. `change` must leave a collection's elements of one type."""
    if not value.is_present or value.type.is_primitive or not value.data:
        return change(value)
    items = value.data.values() if value.type.is_keyed else value.data
    return change(_with_parts(value, [transform(item, change) for item in items]))


def _with_parts(value: Value, parts: list[Value]) -> Value:
    kind = value.type.kind
    if value.type.is_keyed:
        keyed = dict(zip(value.data, parts, strict=True))
        rebuilt = object_of(keyed) if kind is Kind.OBJECT else map_of(parts[0].type, keyed)
    elif kind is Kind.TUPLE:
        rebuilt = tuple_of(parts)
    else:
        rebuilt = (list_of if kind is Kind.LIST else set_of)(parts[0].type, parts)
    return rebuilt.marked(value.marks)


def unknown_as_null(value: Value) -> Value:
    if value.is_wholly_known:
        return value
    if not value.is_known:
        return Value(value.type, None, value.marks)
    items = value.data.values() if value.type.is_keyed else value.data
    return _with_parts(value, [unknown_as_null(item) for item in items])


def path_text(path: Path) -> str:
    """Such as `.tags["a"][0]`."""
    return "".join(map(_step_text, path))


def _step_text(step: str | Value) -> str:
    if isinstance(step, str):
        return f".{step}"
    if step.flags or step.is_null or step.type not in (STRING, NUMBER):
        return "[...]"
    return f"[{quoted(step.data) if step.type is STRING else number_text(step.data)}]"
