"""Functions that ask one thing of a collection, or pick one of several values."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from trueup.functions.declare import ANY_VALUE, Family, accept
from trueup.hcl.evaluation.scope import FunctionError
from trueup.values import refinements
from trueup.values.convert import convert
from trueup.values.equality import equals
from trueup.values.graphemes import graphemes
from trueup.values.types import BOOL, DYNAMIC, NUMBER, STRING, Kind, Type, list_type
from trueup.values.unify import unify
from trueup.values.value import FALSE, TRUE, Refinement, Value, integer, null, unknown

family = Family()

_SHORT = 16


@family.function(BOOL, list=list_type(BOOL))
def alltrue(items: Value) -> Value:
    for item in items.data:
        if item.data is not True:
            return FALSE if item.is_known else unknown(BOOL)
    return TRUE


@family.function(BOOL, list=list_type(BOOL))
def anytrue(items: Value) -> Value:
    if any(item.data is True for item in items.data):
        return TRUE
    return FALSE if items.is_wholly_known else unknown(BOOL)


@family.function(DYNAMIC, vals=ANY_VALUE._replace(allow_marked=False))
def coalesce(*values: Value) -> Value:
    common = unify(value.type for value in values)
    if common is None:
        raise FunctionError("all arguments must have the same type")
    for given in values:
        value = convert(given, common)
        if not value.is_known:
            return unknown(common)
        if value.data is not None and value.data != "":
            return value
    raise FunctionError("no non-null, non-empty-string arguments")


@dataclass(eq=False, slots=True)
class _Same:
    """A cache's key for some very elements, which costs nothing to hash."""

    items: tuple[Value, ...]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and self.items is other.items

    def __hash__(self) -> int:
        return id(self.items)


def _can_look_up(items: Value, wanted: Value) -> bool:
    """Whether `_positions` gives what a search would, and is worth having."""
    return len(items.data) > _SHORT and not items.flags and type(wanted.data) in (str, int)


@lru_cache(maxsize=16)
def _positions(same: _Same) -> dict[tuple[Type, str | int], int]:
    """Where each string and whole number first is. A loop may search one long list for each element."""
    numbered = reversed(list(enumerate(same.items)))
    return {(item.type, item.data): at for at, item in numbered if type(item.data) in (str, int)}


@family.function(BOOL, list=DYNAMIC, value=accept(DYNAMIC, allow_null=True))
def contains(items: Value, wanted: Value) -> Value:
    if not items.type.is_sequence:
        raise FunctionError("argument must be list, tuple, or set")
    if _can_look_up(items, wanted):
        return TRUE if (wanted.type, wanted.data) in _positions(_Same(items.data)) else FALSE
    answer = FALSE
    for item in items.data:
        verdict = equals(item, wanted)
        if verdict.data is True:
            return TRUE
        if not verdict.is_known:
            answer = verdict
    return answer


@family.function(NUMBER, list=DYNAMIC, value=DYNAMIC)
def index(items: Value, wanted: Value) -> Value:
    if items.type.kind not in (Kind.LIST, Kind.TUPLE):
        raise FunctionError("argument must be a list or tuple")
    if _can_look_up(items, wanted) and (wanted.type, wanted.data) in (known := _positions(_Same(items.data))):
        return integer(known[wanted.type, wanted.data])
    for position, item in enumerate(items.data):
        verdict = equals(item, wanted)
        if verdict.data is not False:
            return integer(position) if verdict.is_known else unknown(NUMBER)
    raise FunctionError("item not found")


@family.function(NUMBER, value=accept(DYNAMIC, allow_unknown=True, allow_dynamic=True, allow_marked=True))
def length(value: Value) -> Value:
    if value.type is DYNAMIC:
        count = unknown(NUMBER)
    elif value.type is STRING and value.is_known:
        count = integer(len(graphemes(value.data)))
    elif value.type is STRING:
        count = unknown(NUMBER, Refinement(lower=(len(graphemes(value.data.prefix)), True)))
    elif value.type.is_primitive:
        raise FunctionError("argument must be a string, a collection type, or a structural type")
    else:
        count = refinements.length(value)
    return count.marked(value.marks)


_NOT_ONE = "must be a list, set, or tuple value with either zero or one elements"


def _only_type(items: Value) -> Type:
    if not items.type.is_sequence or len(items.type.elements) > 1:
        raise FunctionError(_NOT_ONE, 0)
    return items.type.element if items.type.is_collection else next(iter(items.type.elements), DYNAMIC)


@family.function(_only_type, nullable=True, list=DYNAMIC)
def one(items: Value) -> Value:
    element = _only_type(items)
    least, most = refinements.length_bounds(items)
    if least != most:
        return unknown(element)
    if least > 1:
        raise FunctionError(_NOT_ONE, 0)
    return items.data[0] if items.data else null(element)
