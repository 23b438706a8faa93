"""Matches what code says with what it became, once conversions and defaults have come between."""

from __future__ import annotations

from collections.abc import Sequence

from trueup.values.convert import convert
from trueup.values.likeness import differing, is_empty
from trueup.values.paths import Keys, part_at, parts
from trueup.values.types import STRING, Kind
from trueup.values.value import ANY_EPHEMERAL, Value

_LEADING = ("apiVersion", "kind", "name", "sid", "Sid", "effect", "Effect", "test", "variable")


def text_of(value: Value) -> str | None:
    return convert(value, STRING).data if value.is_present and value.type.is_primitive else None


def in_reading_order(value: Value) -> dict[str | int, Value]:
    """A value's parts, with those first that say which thing it is and what kind, as people write them."""
    items = parts(value)
    return {key: items[key] for key in _LEADING if key in items} | items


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


def is_same(first: Value, second: Value) -> bool:
    """Whether two values have the same parts, once converted. A null attribute is as good as none."""
    ours, theirs = (
        {key: item for key, item in parts(side).items() if not item.is_null} for side in (first, second)
    )
    if Kind.SET in (first.type.kind, second.type.kind) or not (ours or theirs):
        return fits(first, second) and fits(second, first)
    return ours.keys() == theirs.keys() and all(is_same(item, theirs[key]) for key, item in ours.items())


def position_of(member: Value, written: Sequence[Value]) -> int | None:
    """The element that became a member. Of several that could have, the one that says most."""
    positions = [at for at, item in enumerate(written) if item.is_present and fits(item, member)]
    return max(
        positions, key=lambda at: sum(not part.is_null for part in parts(written[at]).values()), default=None
    )


def altered_places(before: Value, after: Value) -> tuple[Keys, ...]:
    """Where two plans' configurations differ, but for what was unknown or is new in every run."""
    places = ((keys, part_at(before, keys)) for keys in differing(before, after))
    return tuple(keys for keys, old in places if old.is_wholly_known and not old.flags & ANY_EPHEMERAL)
