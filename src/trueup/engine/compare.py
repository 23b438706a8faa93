"""Compares two values of an object by its schema: only in what code can set, and never inside a secret."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping

from trueup.engine.shapes import configurable, each_object
from trueup.knowledge.model import Knowledge, Telltale
from trueup.schema import Block, Nested, Nesting
from trueup.values.equality import same
from trueup.values.json import to_plain
from trueup.values.likeness import alike
from trueup.values.paths import Keys, Path, child, part_at, unknown_as_null
from trueup.values.types import Kind
from trueup.values.value import NULL, Value, integer, string

_Identities = Mapping[str, Collection[str]]


def known_differences(
    shape: Block, knowledge: Knowledge, type: str, old: Value, new: Value, also: Iterable[str] = ()
) -> list[Path]:
    """The narrowest paths at which two objects differ, in what code can set and in the attributes `also`.

    An unknown part of `new` differs. `knowledge` gives the type's telltales, and its lists' identities.
    """
    paths = list(_in_block(shape, old, new, (), knowledge.identities, frozenset(also)))
    telltale = knowledge.telltales.get(type)
    if telltale and telltale.applies(to_plain(unknown_as_null(old).deeply_unmarked())):
        paths += _telltale_changes(telltale, old, new, is_alone=not paths)
    return paths


def _telltale_changes(telltale: Telltale, old: Value, new: Value, is_alone: bool) -> list[Path]:
    def changed(places: Iterable[Keys]) -> list[Path]:
        pairs = ((keys, part_at(old, keys), part_at(new, keys)) for keys in places if keys)
        # What was never read, or is yet to be planned, says nothing.
        return [
            _path_to(old, keys)
            for keys, before, after in pairs
            if before.is_present and after.is_present and not alike(before, after)
        ]

    return changed(telltale.shown) or changed([telltale.counter] if is_alone else [])


def _path_to(value: Value, keys: Keys) -> Path:
    steps: list[str | Value] = []
    for depth, key in enumerate(keys):
        is_map = part_at(value, keys[:depth]).type.kind is Kind.MAP
        steps.append(integer(key) if isinstance(key, int) else string(key) if is_map else key)
    return tuple(steps)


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
    shape: Block,
    old: Value,
    new: Value,
    path: Path,
    identities: _Identities,
    also: frozenset[str] = frozenset(),
) -> Iterator[Path]:
    for name, before in old.data.items():
        attribute = shape.attributes.get(name)
        if attribute is None or attribute.optional or attribute.required or name in also:
            yield from _in_value(shape.children.get(name), before, new.data[name], (*path, name), identities)


def _in_value(
    nested: Nested | None, old: Value, new: Value, path: Path, identities: _Identities
) -> Iterator[Path]:
    if same(old, new):
        return
    identity = identities.get(path[-1], ()) if isinstance(path[-1], str) else ()
    # The keys of a sensitive map are secret too, so the path stops at it.
    steps = None if old.marks or new.marks or not new.is_known else _steps(old, new, identity)
    if steps is None:
        if not new.is_wholly_known or not alike(settable(nested, old), settable(nested, new)):
            yield path
    elif nested and nested.nesting in (Nesting.SINGLE, Nesting.GROUP):
        yield from _in_block(nested.block, old, new, path, identities)
    else:
        inner = nested and Nested(Nesting.SINGLE, nested.block)
        for step in steps:
            before, after = child(old, step) or NULL, child(new, step) or NULL
            if before.is_null != after.is_null and not isinstance(step, str):
                yield (*path, step)
            else:
                yield from _in_value(inner, before, after, (*path, step), identities)


def _steps(old: Value, new: Value, identity: Collection[str]) -> list[str | Value] | None:
    """The parts to compare one by one, or None to compare the whole.

    Elements are paired by position, unless their `identity` fields show that others have taken their places.
    """
    if old.type.kind is new.type.kind is Kind.MAP:
        return [string(key) for key in sorted({*(old.data or ()), *(new.data or ())})]
    if not old.data or not new.data:
        return None
    if old.type.kind is new.type.kind is Kind.OBJECT:
        return sorted({*old.data, *new.data})
    is_list = old.type.kind is new.type.kind and old.type.kind in (Kind.LIST, Kind.TUPLE)
    if is_list and len(old.data) == len(new.data) and all(item.type.is_keyed for item in old.data):
        pairs = zip(old.data, new.data, strict=True)
        if all(
            alike(part_at(one, (name,)), part_at(other, (name,))) for one, other in pairs for name in identity
        ):
            return [integer(index) for index in range(len(old.data))]
    return None
