"""Functions on sets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product
from math import prod

from trueup.functions.declare import Family, accept
from trueup.functions.limits import check_element_count
from trueup.hcl.evaluation.scope import FunctionError
from trueup.values.convert import convert
from trueup.values.refinements import length_bounds, refined
from trueup.values.sets import identity, set_of
from trueup.values.types import DYNAMIC, Kind, Type, list_type, set_type, tuple_type
from trueup.values.unify import unify
from trueup.values.value import NOT_NULL, Refinement, Value, list_of, own_marks, tuple_of, unknown

family = Family()

_SET = set_type(DYNAMIC)
_MAX_PRODUCT_BOUND = 2048
"""The peers say nothing about the length of an unknown product that could be longer."""


def _common_type(*sets: Value) -> Type:
    elements = [given.type.element for given in sets if given.type is not _SET or given.data != ()]
    element = unify(elements) if elements else DYNAMIC
    if element is None:
        raise FunctionError("given sets must all have compatible element types")
    return set_type(element)


@family.function(_common_type, first_set=_SET, other_sets=_SET)
def setunion(first: Value, *others: Value) -> Value:
    common = _common_type(first, *others)
    items = [item for given in (first, *others) for item in convert(given, common).data]
    return convert(tuple_of(items), common) if common.has_dynamic else set_of(common.element, items)


def _filtered(first: Value, others: Sequence[Value], keep: Callable[[list[bool]], bool]) -> Value:
    """The first set's elements for which `keep` accepts whether each other set has them."""
    common = _common_type(first, *others)
    if not all(given.is_wholly_known for given in (first, *others)):
        return unknown(common)
    members = [set(map(identity, convert(other, common).data)) for other in others]
    source = convert(first, common)
    kept = [item for item in source.data if keep([identity(item) in found for found in members])]
    return Value(source.type, tuple(kept))


@family.function(_common_type, first_set=_SET, other_sets=_SET)
def setintersection(first: Value, *others: Value) -> Value:
    return _filtered(first, others, all)


@family.function(_common_type, a=_SET, b=_SET)
def setsubtract(first: Value, second: Value) -> Value:
    return _filtered(first, [second], lambda found: not any(found))


def _factor_type(factor: Value, position: int) -> Type:
    if not factor.type.is_sequence:
        raise FunctionError("a set or a list is required", position)
    element = factor.type.element if factor.type.is_collection else unify(factor.type.elements or [DYNAMIC])
    if element is None:
        raise FunctionError("all elements must be of the same type", position)
    return element


def _product_limits(factors: Sequence[Value]) -> Refinement:
    bounds = list(map(length_bounds, factors))
    longest = [most for _, most in bounds if most is not None]
    if len(longest) < len(factors) or prod(longest) > _MAX_PRODUCT_BOUND:
        return NOT_NULL
    if any(factor.is_known and least != most for factor, (least, most) in zip(factors, bounds, strict=True)):
        return NOT_NULL  # The peers take a set with unknown elements to be of any length.
    has_rows = all(least for least, _ in bounds)
    return Refinement(not_null=True, min_length=int(has_rows), max_length=prod(longest))


@family.function(DYNAMIC, sets=accept(DYNAMIC, allow_unknown=True, allow_marked=True))
def setproduct(*factors: Value) -> Value:
    if len(factors) < 2:
        raise FunctionError("at least two arguments are required")
    row = tuple_type(_factor_type(factor, position) for position, factor in enumerate(factors))
    ordered = all(factor.type.kind is not Kind.SET for factor in factors)
    result = list_type(row) if ordered else set_type(row)
    marks = own_marks(factors)
    if any(not factor.is_known or length_bounds(factor)[0] != len(factor.data) for factor in factors):
        return refined(result, _product_limits(factors)).marked(marks)
    check_element_count(prod(len(factor.data) for factor in factors))
    columns = [
        [convert(item, part) for item in factor.data]
        for factor, part in zip(factors, row.elements, strict=True)
    ]
    rows = map(tuple_of, product(*columns))
    if row.has_dynamic:
        return convert(tuple_of(rows), result).marked(marks)
    return (list_of if ordered else set_of)(row, rows).marked(marks)
