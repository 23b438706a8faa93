"""The `assume...` functions: promises about a value that is not known yet, checked once it is."""

from __future__ import annotations

from trueup.functions.declare import ANY_VALUE, Family, whole_argument
from trueup.hcl.evaluation.scope import FunctionError
from trueup.values.convert import ConversionError, convert
from trueup.values.equality import equals
from trueup.values.refinements import refined, rules_out, safe_prefix
from trueup.values.types import DYNAMIC, NUMBER, STRING, Type, list_type, map_type, set_type
from trueup.values.value import NOT_NULL, Refinement, Value, unknown

family = Family()

_SUBJECT = ANY_VALUE._replace(allow_marked=False)


def _broken() -> FunctionError:
    return FunctionError("assumption was not upheld", 0)


def _assume(value: Value, promise: Refinement) -> Value:
    """A known value that keeps the promise, or an unknown one that now carries it."""
    if value.is_known:
        if rules_out(unknown(value.type, promise), value):
            raise _broken()
        return value
    earlier: Refinement = value.data
    shorter, longer = sorted([earlier.prefix, promise.prefix], key=len)
    least = max(earlier.min_length, promise.min_length)
    most = min((n for n in (earlier.max_length, promise.max_length) if n is not None), default=None)
    if not longer.startswith(shorter) or (most is not None and most < least):
        raise _broken()
    both = earlier._replace(
        not_null=earlier.not_null or promise.not_null, prefix=longer, min_length=least, max_length=most
    )
    return refined(value.type, both)


@family.function(DYNAMIC, nullable=True, actual_value=ANY_VALUE, expected_value=ANY_VALUE)
def assumeequal(actual: Value, expected: Value) -> Value:
    """The result has only the marks of the expected value, which the caller had all along."""
    try:
        actual = convert(actual, expected.type)
    except ConversionError:
        raise FunctionError(f"{actual.type} does not match the assumed type, {expected.type}", 0) from None
    if equals(actual, expected).data is False:
        raise FunctionError("the actual value does not match the assumed value", 0)
    return expected


@family.function(DYNAMIC, nullable=True, value=_SUBJECT)
def assumenotnull(value: Value) -> Value:
    if value.type is DYNAMIC:
        raise FunctionError("the value must have a known type, which convert can give it", 0)
    return _assume(value, NOT_NULL)


@family.function(STRING, nullable=True, value=_SUBJECT._replace(type=STRING), prefix=STRING)
def assumestringprefix(value: Value, prefix: Value) -> Value:
    return _assume(value, Refinement(prefix=prefix.data if value.is_known else safe_prefix(prefix.data)))


def _length(bound: Value, position: int) -> int:
    length = whole_argument(bound.data, position)
    if length < 0:
        raise FunctionError("a length can't be negative", position)
    return length


def _declare_lengths(collection: Type) -> None:
    name, subject = f"assume{collection.kind.value}length", _SUBJECT._replace(type=collection)

    @family.function(
        collection, named=name, nullable=True, value=subject, min_length=NUMBER, max_length=NUMBER
    )
    def between(value: Value, least: Value, most: Value) -> Value:
        return _assume(value, Refinement(min_length=_length(least, 1), max_length=_length(most, 2)))

    @family.function(collection, named=f"{name}min", nullable=True, value=subject, min_length=NUMBER)
    def at_least(value: Value, least: Value) -> Value:
        return _assume(value, Refinement(min_length=_length(least, 1)))

    @family.function(collection, named=f"{name}max", nullable=True, value=subject, max_length=NUMBER)
    def at_most(value: Value, most: Value) -> Value:
        return _assume(value, Refinement(max_length=_length(most, 1)))


for _collection in (list_type, set_type, map_type):
    _declare_lengths(_collection(DYNAMIC))
