"""Compares two values of an object by its schema: only in what code can set, and never inside a secret."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from trueup.engine.shapes import configurable, each_object
from trueup.schema import Block, Nested, Nesting
from trueup.values.equality import same
from trueup.values.likeness import alike
from trueup.values.paths import Path, child
from trueup.values.types import Kind
from trueup.values.value import NULL, Value, integer, string


def differences(shape: Block, old: Value, new: Value, also: Iterable[str] = ()) -> list[Path]:
    """The narrowest paths at which two objects differ, in what code can set and in the attributes `also`.

    An unknown part of `new` differs.
    """
    return list(_in_block(shape, old, new, (), frozenset(also)))


def alike_at(shape: Block, first: Value, second: Value, path: Path) -> bool:
    """Like `alike`, for one part of two objects. A map's key is there or not, even if its value is empty."""
    nested: Nested | None = None
    inside: Block | None = shape
    for position, step in enumerate(path, 1):
        if not first.is_known or not second.is_known:
            return True
        parts = child(first, step), child(second, step)
        is_key = Kind.MAP in (first.type.kind, second.type.kind)
        first, second = (part or NULL for part in parts)
        if is_key and position == len(path) and first.is_null != second.is_null:
            return not first.is_known or not second.is_known
        if isinstance(step, str):
            nested = inside.children.get(step) if inside else None
            inside = nested.block if nested else None
        elif nested:
            nested = Nested(Nesting.SINGLE, nested.block)
    return alike(settable(nested, first), settable(nested, second))


def settable(nested: Nested | None, value: Value) -> Value:
    """Nested objects without what only the provider may set. Other values are left as they are."""
    if nested is None:
        return value
    return each_object(nested, value, lambda _, item: configurable(nested.block, item))


def _in_block(
    shape: Block, old: Value, new: Value, path: Path, also: frozenset[str] = frozenset()
) -> Iterator[Path]:
    for name, before in old.data.items():
        attribute = shape.attributes.get(name)
        if attribute is None or attribute.optional or attribute.required or name in also:
            yield from _in_value(shape.children.get(name), before, new.data[name], (*path, name))


def _in_value(nested: Nested | None, old: Value, new: Value, path: Path) -> Iterator[Path]:
    if same(old, new):
        return
    # The keys of a sensitive map are secret too, so the path stops at it.
    steps = None if old.marks or new.marks or not new.is_known else _steps(old, new)
    if steps is None:
        if not new.is_wholly_known or not alike(settable(nested, old), settable(nested, new)):
            yield path
    elif nested and nested.nesting in (Nesting.SINGLE, Nesting.GROUP):
        yield from _in_block(nested.block, old, new, path)
    else:
        inner = nested and Nested(Nesting.SINGLE, nested.block)
        for step in steps:
            before, after = child(old, step) or NULL, child(new, step) or NULL
            if before.is_null != after.is_null and not isinstance(step, str):
                yield (*path, step)
            else:
                yield from _in_value(inner, before, after, (*path, step))


def _steps(old: Value, new: Value) -> list[str | Value] | None:
    """The parts to compare one by one, or None to compare the whole."""
    if old.type.kind is new.type.kind is Kind.MAP:
        return [string(key) for key in sorted({*(old.data or ()), *(new.data or ())})]
    if not old.data or not new.data:
        return None
    if old.type.kind is new.type.kind is Kind.OBJECT:
        return sorted({*old.data, *new.data})
    is_list = old.type.kind is new.type.kind and old.type.kind in (Kind.LIST, Kind.TUPLE)
    if is_list and len(old.data) == len(new.data) and all(item.type.is_keyed for item in old.data):
        return [integer(index) for index in range(len(old.data))]
    return None
