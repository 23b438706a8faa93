"""Paths to the parts of a value: getting, putting and walking, and the marks that are kept by path.

A `Path` tells an attribute from a map's key, as the plugin protocol and the state do. Users write `a.b` and
`a["b"]` for each other, so paths are compared by their `Keys`, which drop that distinction.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from trueup.values.numbers import number_text
from trueup.values.quoting import quoted
from trueup.values.sets import set_of
from trueup.values.types import NUMBER, STRING, Kind
from trueup.values.value import (
    INSIDE,
    NULL,
    SENSITIVE,
    Value,
    inside_flags,
    integer,
    list_of,
    map_of,
    null,
    object_of,
    string,
    tuple_of,
    unknown,
)

Path: TypeAlias = tuple[str | Value, ...]
"""A `str` is an object's attribute. A `Value` is a map's key, a list's index or a set's element."""

Keys: TypeAlias = tuple[str | int, ...]
"""A path in plain names and positions, as `path_keys` gives it."""

_KEY_TYPES = {Kind.MAP: STRING, Kind.LIST: NUMBER, Kind.TUPLE: NUMBER}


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


def step_key(step: str | int | Value) -> object:
    """A step as a plain name or number, since users write `a.b` and `a["b"]` for each other."""
    return step.data if isinstance(step, Value) and step.type.is_primitive else step


def path_keys(path: Path) -> Keys:
    return tuple(key if isinstance(key, int) else str(key) for key in map(step_key, path))


def within(path: Path | Keys, outer: Path | Keys) -> bool:
    """Whether a path leads to the same part as `outer`, or into that part."""
    return list(map(step_key, path[: len(outer)])) == list(map(step_key, outer))


def overlaps(path: Path, others: Iterable[Path]) -> bool:
    return any(within(path, other) or within(other, path) for other in others)


def parts(value: Value) -> dict[str | int, Value]:
    """A value's parts by key or position, in a new dict. Nulls, unknowns and primitives have none."""
    if not value.is_present or value.type.is_primitive:
        return {}
    return dict(value.data if value.type.is_keyed else enumerate(value.data))


def child(value: Value, step: str | int | Value) -> Value | None:
    """The part that one step leads to, without its parent's marks, or None if there is no such part."""
    if not value.is_present:
        return None
    key = step_key(step)
    part: Value | None = None
    if value.type.is_keyed:
        part = value.data.get(key if isinstance(key, str) else str(key))
    elif value.type.kind is Kind.SET and isinstance(step, Value):
        part = step if step in value.data else None
    elif value.type.is_sequence and type(key) is int and 0 <= key < len(value.data):
        part = value.data[key]
    return part


def find(value: Value, path: Path | Keys) -> Value | None:
    """The part at a path, with the marks of all that holds it, or None if there is no such part."""
    for step in path:
        part = child(value, step)
        if part is None:
            return None
        value = part.marked(value.marks)
    return value


def part_at(value: Value, path: Path | Keys) -> Value:
    """The part at a path with only its own marks: null if there is none, and unknown if its holder is."""
    for step in path:
        if value.is_known:
            value = child(value, step) or NULL
    return value


def reach(value: Value, path: Path) -> Value | None:
    """The part that a path in a `lifecycle` block leads to, or None if there is no such part.

    As in the peers, nothing is converted here as it is in an expression: `.name` reaches only into an
    object, `["key"]` only into a map, and `[0]` only into a list or a tuple.
    """
    for step in path:
        type = value.type
        if not (
            type.kind is Kind.OBJECT if isinstance(step, str) else step.type is _KEY_TYPES.get(type.kind)
        ):
            return None
        if value.is_known:
            part = child(value, step)
        elif isinstance(step, str):
            part = unknown(type.attributes[step]) if step in type.attributes else None
        else:
            part = unknown(type.element) if type.is_collection else unknown()
        if part is None:
            return None
        value = part
    return value


def put(value: Value, path: Path | Keys, part: Value) -> Value:
    """The value with the part at a path replaced. That part must exist, and not be in a set.

    An unknown stays as it is. A list or map that the new part doesn't fit becomes a tuple or an object.
    """
    if not path:
        return part
    if not value.is_known:
        return value
    key = step_key(path[0])
    if value.type.is_keyed:
        return with_items(value, value.data | {str(key): put(value.data[str(key)], path[1:], part)})
    items = [put(item, path[1:], part) if index == key else item for index, item in enumerate(value.data)]
    fits = value.type.kind is Kind.LIST and all(item.type is value.type.element for item in items)
    return (list_of(value.type.element, items) if fits else tuple_of(items)).marked(value.marks)


Pin: TypeAlias = tuple[Path, Value | None]
"""A path, and the part that `put_or_drop` is to put there."""


def put_or_drop(value: Value, path: Path, part: Value | None) -> Value:
    """With `part` at a path, or for None, nothing. A path through what is missing changes nothing."""
    if not path:
        return null(value.type) if part is None or part.is_null else part
    key, inner = step_key(path[0]), child(value, path[0])
    if value.type.kind is Kind.MAP and value.is_known and (inner or len(path) == 1):
        items = {name: item for name, item in (value.data or {}).items() if name != key}
        if inner and len(path) > 1:
            items[str(key)] = put_or_drop(inner, path[1:], part)
        elif part is not None:
            items[str(key)] = part
        return map_of(value.type.element, items).marked(value.marks)
    if inner is None:
        return value
    changed = put_or_drop(inner, path[1:], part)
    if value.type.is_keyed:
        return object_of(value.data | {key: changed}).marked(value.marks)
    parts = [changed if index == key else item for index, item in enumerate(value.data)]
    rebuilt = list_of(value.type.element, parts) if value.type.kind is Kind.LIST else tuple_of(parts)
    return rebuilt.marked(value.marks)


def with_items(value: Value, items: dict[str, Value]) -> Value:
    """A map of the value's type if these items fit it, or else an object. It has the value's marks."""
    fits = value.type.kind is Kind.MAP and all(item.type is value.type.element for item in items.values())
    return (map_of(value.type.element, items) if fits else object_of(items)).marked(value.marks)


def walk(value: Value, enters: Callable[[Value], object], path: Path = ()) -> Iterator[tuple[Path, Value]]:
    """The value and its parts with their paths, holders first. It looks only into those that it `enters`."""
    yield path, value
    if enters(value):
        for step, item in children(value):
            yield from walk(item, enters, (*path, step))


def marked_paths(value: Value, mark: int = SENSITIVE) -> list[Path]:
    if not value.flags & (mark | mark << 3):
        return []
    return [path for path, part in walk(value, lambda holder: holder.flags & mark << 3) if part.flags & mark]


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


def _with_parts(value: Value, items: list[Value]) -> Value:
    kind = value.type.kind
    if value.type.is_keyed:
        keyed = dict(zip(value.data, items, strict=True))
        rebuilt = object_of(keyed) if kind is Kind.OBJECT else map_of(items[0].type, keyed)
    elif kind is Kind.TUPLE:
        rebuilt = tuple_of(items)
    else:
        rebuilt = (list_of if kind is Kind.LIST else set_of)(items[0].type, items)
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
