"""Functions that build lists and tuples from others."""

from __future__ import annotations

from collections.abc import Iterable

from trueup.functions.declare import ANY_VALUE, Family, accept, whole_argument
from trueup.functions.limits import check_element_count
from trueup.hcl.evaluation.scope import FunctionError
from trueup.values.convert import convert, one_type
from trueup.values.refinements import length_bounds, refined
from trueup.values.sets import identity
from trueup.values.types import DYNAMIC, NUMBER, STRING, Kind, Type, list_type, tuple_type
from trueup.values.unify import unify
from trueup.values.value import ANYTHING, Refinement, Value, list_of, own_marks, tuple_of, unknown

family = Family()

_LIST = list_type(DYNAMIC)
_STRINGS = list_type(STRING)
_MARKED = accept(DYNAMIC, allow_marked=True)


def _require_ordered(value: Value, position: int) -> None:
    if value.type.kind not in (Kind.LIST, Kind.TUPLE):
        advice = "; a set has no order, so convert it with tolist" if value.type.kind is Kind.SET else ""
        raise FunctionError(f"a list or tuple is required, not {value.type}{advice}", position)


def _like(source: Value, items: Iterable[Value]) -> Value:
    """A tuple if the source is one, and otherwise a list, with the source's marks."""
    rebuilt = list_of(source.type.element, items) if source.type.is_collection else tuple_of(items)
    return rebuilt.marked(source.marks)


@family.function(
    lambda items, size: list_type(items.type),
    list=accept(_LIST, allow_marked=True),
    size=accept(NUMBER, allow_marked=True),
)
def chunklist(items: Value, size: Value) -> Value:
    step = whole_argument(size.data, 1)
    if step < 0:
        raise FunctionError("the size must not be negative", 1)
    count = len(items.data)
    step = step or count or 1
    chunks = [list_of(items.type.element, items.data[at : at + step]) for at in range(0, count, step)]
    return list_of(items.type, chunks).marked(items.marks | size.marks)


@family.function(DYNAMIC, vals=ANY_VALUE._replace(allow_marked=False))
def coalescelist(*lists: Value) -> Value:
    for position, items in enumerate(lists):
        if not items.is_known:
            break
        _require_ordered(items, position)
    for items in lists:
        if not items.is_known:
            return ANYTHING
        if items.data:
            return items
    raise FunctionError("no non-null arguments")


@family.function(_STRINGS, list=_STRINGS)
def compact(items: Value) -> Value:
    if not items.is_wholly_known:
        return unknown(_STRINGS)
    return list_of(STRING, [item for item in items.data if item.data])


def _common_list_type(sequences: tuple[Value, ...]) -> Type | None:
    if not sequences:
        raise FunctionError("at least one argument is required")
    for position, items in enumerate(sequences):
        _require_ordered(items, position)
        if items.type.kind is Kind.LIST and not items.is_known:
            break  # The peers check no further until it is known.
    all_lists = all(items.type.kind is Kind.LIST for items in sequences)
    return unify(items.type for items in sequences) if all_lists else None


def _concat_type(*sequences: Value) -> Type:
    if common := _common_list_type(sequences):
        return common
    parts: list[Type] = []
    for items in sequences:
        if items.type.kind is Kind.LIST and not items.is_known:
            return DYNAMIC
        parts.extend([item.type for item in items.data] if items.is_known else items.type.elements)
    return tuple_type(parts)


@family.function(_concat_type, seqs=_MARKED)
def concat(*sequences: Value) -> Value:
    common = _common_list_type(sequences)
    check_element_count(sum(len(items.data) for items in sequences))
    if common is None:
        joined = tuple_of([item for items in sequences for item in items.data])
    else:
        parts = [item for items in sequences for item in convert(items, common).data]
        is_open = common.has_dynamic and parts
        joined = list_of(*one_type(parts, Kind.LIST)) if is_open else list_of(common.element, parts)
    return joined.marked(own_marks(sequences))


@family.function(lambda items: items.type, list=_LIST)
def distinct(items: Value) -> Value:
    if not items.is_wholly_known:
        return unknown(items.type)
    return _like(items, {identity(item): item for item in items.data}.values())


def _wrapped_index(index: Value, count: int) -> int:
    if not count:
        raise FunctionError("cannot use element function with an empty list")
    return whole_argument(index.data, 1) % count


def _element_type(items: Value, index: Value) -> Type:
    _require_ordered(items, 0)
    if items.type.kind is Kind.LIST:
        return items.type.element
    return items.type.elements[_wrapped_index(index, len(items.type.elements))] if index.is_known else DYNAMIC


@family.function(_element_type, nullable=True, list=_MARKED, index=NUMBER)
def element(items: Value, index: Value) -> Value:
    _require_ordered(items, 0)
    found: Value = items.data[_wrapped_index(index, len(items.data))]
    return found.marked(items.marks)


@family.function(DYNAMIC, list=_MARKED)
def flatten(items: Value) -> Value:
    if not items.type.is_sequence:
        raise FunctionError("can only flatten lists, sets and tuples", 0)
    leaves: list[Value] = []
    waiting, marks, settled = [items], 0, True
    while waiting:
        item = waiting.pop()
        if item.is_null or not (item.type.is_sequence or item.type is DYNAMIC):
            leaves.append(item)
            continue
        marks |= item.marks
        if item.is_known and length_bounds(item)[0] == len(item.data):
            waiting.extend(reversed(item.data))
            check_element_count(len(leaves))
        else:
            settled = False
    return (tuple_of(leaves) if settled else ANYTHING).marked(marks)


@family.function(lambda values, keys, wanted: values.type, values=_LIST, keys=_LIST, searchset=_LIST)
def matchkeys(values: Value, keys: Value, wanted: Value) -> Value:
    common = unify([keys.type, wanted.type])
    if common is None:
        raise FunctionError("keys and searchset must be of the same type")
    if len(values.data) != len(keys.data):
        raise FunctionError("length of keys and values should be equal")
    if not wanted.data:
        return _like(values, ())
    if not all(argument.is_wholly_known for argument in (values, keys, wanted)):
        return unknown(values.type)
    found = set(map(identity, convert(wanted, common).data))
    pairs = zip(values.data, convert(keys, common).data, strict=True)
    return _like(values, [value for value, key in pairs if identity(key) in found])


def _reversed_type(items: Value) -> Type:
    if not items.type.is_sequence:
        raise FunctionError(f"can only reverse list or tuple values, not {items.type}", 0)
    return (
        list_type(items.type.element) if items.type.is_collection else tuple_type(items.type.elements[::-1])
    )


@family.function(_reversed_type, list=_MARKED)
def reverse(items: Value) -> Value:
    _reversed_type(items)
    return _like(items, items.data[::-1])


def _slice_bounds(start: Value, end: Value, count: int) -> slice:
    first, last = whole_argument(start.data, 1), whole_argument(end.data, 2)
    for position, bound in ((1, first), (2, last)):
        if not 0 <= bound <= count:
            raise FunctionError("the index must be between zero and the length of the list", position)
    if first > last:
        raise FunctionError("start index must not be greater than end index", 1)
    return slice(first, last)


def _slice_type(items: Value, start: Value, end: Value) -> Type:
    _require_ordered(items, 0)
    if items.type.kind is Kind.LIST:
        return items.type
    if not (start.is_known and end.is_known):
        return DYNAMIC
    return tuple_type(items.type.elements[_slice_bounds(start, end, len(items.type.elements))])


@family.function(_slice_type, list=_MARKED, start_index=NUMBER, end_index=NUMBER)
def slice_(items: Value, start: Value, end: Value) -> Value:
    _require_ordered(items, 0)
    return _like(items, items.data[_slice_bounds(start, end, len(items.data))])


@family.function(_STRINGS, list=accept(_STRINGS, allow_unknown=True))
def sort(items: Value) -> Value:
    if not items.is_wholly_known:
        least, most = length_bounds(items)
        return refined(_STRINGS, Refinement(not_null=True, min_length=least, max_length=most))
    if any(item.is_null for item in items.data):
        raise FunctionError("a null string cannot be sorted", 0)
    return list_of(STRING, sorted(items.data, key=lambda item: item.data))
