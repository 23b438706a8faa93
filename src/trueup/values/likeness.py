"""The loose comparison: where two values differ, leaving out the differences that mean nothing.

Drift is detected, edits are proved and renames are paired by these rules, so that they agree:

- Marks don't count, and an unknown is like another unknown.
- Null, "" and an empty collection are all empty, and alike. An attribute that is missing is null.
- An element of a list, a block and a map's key are there or not, however empty. Only a key whose value is
  null is as good as absent.

`Loose` names what else a caller may overlook. For exact equality, see `equality`.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator
from enum import Flag, auto

from trueup.values import json
from trueup.values.equality import same
from trueup.values.numbers import number_text
from trueup.values.paths import Keys, parts
from trueup.values.types import NUMBER, STRING, Kind
from trueup.values.value import NULL, Value


class Loose(Flag):
    """What a comparison overlooks, beyond what every one does."""

    NOTHING = 0
    """For proving an edit. Code that says `false` doesn't mean what code that says nothing does."""
    ZEROS = auto()
    """0 and false are empty too, since providers store them for an argument that is not set."""
    UNKNOWNS = auto()
    """An unknown is like anything."""
    JSON_LAYOUT = auto()
    """Strings that hold the same JSON object or array are alike."""
    PROVIDER_NOISE = ZEROS | UNKNOWNS | JSON_LAYOUT
    """For detecting drift, in values that a provider has planned or read."""


def is_empty(value: Value) -> bool:
    """Whether it is null, "" or a collection with nothing in it."""
    return value.is_null or (value.is_known and value.data in ("", (), {}))


def is_zero(value: Value | None) -> bool:
    """Whether it is missing, empty, 0 or false: what a provider may store for an argument that is not set."""
    return value is None or (value.is_known and not value.data)


def is_blank(value: Value) -> bool:
    """Whether it is zero, or made only of what is."""
    items = parts(value).values()
    return all(map(is_blank, items)) if items else is_zero(value)


def alike(first: Value, second: Value, loose: Loose = Loose.PROVIDER_NOISE) -> bool:
    return next(differing(first, second, loose), None) is None


def differing(first: Value, second: Value, loose: Loose = Loose.NOTHING, keys: Keys = ()) -> Iterator[Keys]:
    """The deepest places, outside sets, where two values differ."""
    if first is second or same(first, second):
        return
    if not first.is_known or not second.is_known:
        if (first.is_known or second.is_known) and Loose.UNKNOWNS not in loose:
            yield keys
        return
    empties = list(map(is_zero if Loose.ZEROS in loose else is_empty, (first, second)))
    if all(empties):
        return
    types = [value.type for value in (first, second) if not value.is_null]
    if all(type.is_keyed for type in types) or all(type.kind in (Kind.LIST, Kind.TUPLE) for type in types):
        yield from _differing_parts(first, second, loose, keys)
    elif any(empties) or not _alike_as_wholes(first, second, loose):
        yield keys


def _differing_parts(first: Value, second: Value, loose: Loose, keys: Keys) -> Iterator[Keys]:
    ours, theirs = parts(first), parts(second)
    is_map = Kind.MAP in (first.type.kind, second.type.kind)
    places = 0
    for key in ours | theirs:
        one, other, earlier = ours.get(key, NULL), theirs.get(key, NULL), places
        for place in differing(one, other, loose, (*keys, key)):
            places += 1
            yield place
        came_or_went = (key in ours) != (key in theirs)
        if is_map and one.is_known and other.is_known:
            came_or_went = one.is_null != other.is_null
        if came_or_went and places == earlier and (is_map or isinstance(key, int)):
            places += 1
            yield (*keys, key)
    # An object that sets nothing, such as an empty block, is still not the same as no object.
    if not places and not is_map and bool(ours) != bool(theirs):
        yield keys


def _alike_as_wholes(first: Value, second: Value, loose: Loose) -> bool:
    if first.type.is_sequence and second.type.is_sequence:
        return not missing(first.data, second.data, loose) and not missing(second.data, first.data, loose)
    if Loose.JSON_LAYOUT in loose and (ours := document(first)) and (theirs := document(second)):
        return same(ours, theirs)
    return False


def missing(
    items: Iterable[Value], among: Iterable[Value], loose: Loose = Loose.PROVIDER_NOISE
) -> list[Value]:
    """The items that are like none of the others. One that has its exact match stands for no other."""
    mine, others = dict.fromkeys(items), set(among)
    spare = others - mine.keys()
    unmatched = (item for item in mine if item not in others)
    return [item for item in unmatched if not any(alike(item, other, loose) for other in spare)]


def fingerprint(value: Value, leave_out: Collection[Keys] = (), keys: Keys = ()) -> Hashable:
    """A key for grouping values without comparing each pair. It is None for what is zero or unknown.

    Known values that are alike but for `Loose.ZEROS`, outside the places left out, have the same one.
    """
    if not value.is_known or is_zero(value) or keys in leave_out:
        return None
    if value.type.is_primitive:
        plain: Hashable = number_text(value.data) if value.type is NUMBER else value.data
        return plain
    if value.type.kind is Kind.SET:
        return frozenset(map(fingerprint, value.data))
    prints = ((key, fingerprint(item, leave_out, (*keys, key))) for key, item in parts(value).items())
    return tuple(entry for entry in prints if entry[1] is not None) or None


def document(value: Value) -> Value | None:
    """The object or array that a string holds as JSON, if it does."""
    if value.type is not STRING or not value.is_present or not value.data.lstrip().startswith(("{", "[")):
        return None
    try:
        return json.from_plain(json.loads(value.data))
    except ValueError:
        return None
