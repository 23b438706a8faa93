"""Compares values that conversions and defaults have come between."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from trueup.values import json
from trueup.values.convert import convert
from trueup.values.equality import same
from trueup.values.types import STRING, Kind
from trueup.values.value import ANY_EPHEMERAL, NULL, Value

Keys: TypeAlias = tuple[str | int, ...]


def parts(value: Value) -> dict[str | int, Value]:
    """By key or position. Nulls, unknowns and primitives have none."""
    if not value.is_present or value.type.is_primitive:
        return {}
    return dict(value.data if value.type.is_keyed else enumerate(value.data))


def part_at(value: Value, keys: Keys) -> Value:
    """Null if there is none, and unknown if what would hold it is."""
    for key in keys:
        if value.is_known:
            value = parts(value).get(key, NULL)
    return value


def is_empty(value: Value) -> bool:
    return value.is_null or (value.is_known and value.data in ("", (), {}))


def is_zero(value: Value) -> bool:
    """What the old SDK stores for an argument that is not set."""
    return is_empty(value) or value.data == 0


def text_of(value: Value) -> str | None:
    return convert(value, STRING).data if value.is_present and value.type.is_primitive else None


def fits(written: Value, actual: Value) -> bool:
    """Whether `actual` could be `written`, converted and with what it leaves unset filled in."""
    if written.is_null or (is_empty(written) and is_empty(actual)):
        return True
    if not written.is_known or not actual.is_present:
        return False
    if written.type.is_primitive or actual.type.is_primitive:
        return text_of(written) == text_of(actual)
    ours, theirs = parts(written), parts(actual)
    if actual.type.kind is Kind.OBJECT:
        # Conversion to an object type drops the attributes that it doesn't name.
        return all(fits(item, theirs[key]) for key, item in ours.items() if key in theirs)
    if Kind.SET in (written.type.kind, actual.type.kind):
        return len(ours) >= len(theirs) and all(
            any(fits(item, other) for other in theirs.values()) for item in ours.values()
        )
    return ours.keys() == theirs.keys() and all(fits(item, theirs[key]) for key, item in ours.items())


def position_of(member: Value, written: Sequence[Value]) -> int | None:
    """The element that became a member. Of several that could have, the one that says most."""
    found = [at for at, item in enumerate(written) if item.is_present and fits(item, member)]
    return max(
        found, key=lambda at: sum(not part.is_null for part in parts(written[at]).values()), default=None
    )


def differing(first: Value, second: Value, keys: Keys = ()) -> Iterator[Keys]:
    """The deepest places, outside sets, where two values differ. Null is like empty, and unknowns alike."""
    if first == second or same(first, second) or not (first.is_known or second.is_known):
        return
    if is_empty(first) and is_empty(second):
        return
    if not all(each.is_null or _has_parts(each) for each in (first, second)):
        yield keys
        return
    ours, theirs = parts(first), parts(second)
    for key in ours | theirs:
        if (key in ours) != (key in theirs) and (ours.get(key) or theirs[key]).data == "":
            is_map = Kind.MAP in (first.type.kind, second.type.kind)
            yield from [(*keys, key)] if is_map else []
        else:
            yield from differing(ours.get(key, NULL), theirs.get(key, NULL), (*keys, key))


def altered_places(before: Value, after: Value) -> tuple[Keys, ...]:
    """Where two plans' configurations differ, but for what was unknown or is new in every run."""
    found = ((keys, part_at(before, keys)) for keys in differing(before, after))
    return tuple(keys for keys, old in found if old.is_wholly_known and not old.flags & ANY_EPHEMERAL)


def _has_parts(value: Value) -> bool:
    return value.is_known and not value.type.is_primitive and value.type.kind is not Kind.SET


def document(value: Value) -> Value | None:
    """The object or array that a string holds as JSON, if it does."""
    if value.type is not STRING or not value.is_present or not value.data.lstrip().startswith(("{", "[")):
        return None
    try:
        return json.from_plain(json.loads(value.data))
    except ValueError:
        return None
