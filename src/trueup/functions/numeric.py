"""Functions on numbers."""

from __future__ import annotations

from functools import reduce
from string import ascii_lowercase, ascii_uppercase, digits

from trueup.functions import floats
from trueup.functions.declare import Family, Refusal, whole_argument
from trueup.hcl.evaluation.scope import FunctionError
from trueup.values.convert import ConversionError, convert
from trueup.values.numbers import MAX_EXPONENT, Number, add, is_infinite, negate, truncate
from trueup.values.quoting import quoted
from trueup.values.types import DYNAMIC, NUMBER, STRING, list_type
from trueup.values.value import Value, integer, unknown

family = Family()

MAX_RANGE = 1024
"""The peers' limit."""


@family.plain(NUMBER, num=NUMBER)
def abs_(n: Number) -> Number:
    return negate(n) if n < 0 else n or 0


@family.plain(NUMBER, num=NUMBER)
def ceil(n: Number) -> Number:
    return n if is_infinite(n) else truncate(n) + (n > truncate(n))


@family.plain(NUMBER, num=NUMBER)
def floor(n: Number) -> Number:
    return n if is_infinite(n) else truncate(n) - (n < truncate(n))


@family.plain(NUMBER, num=NUMBER)
def signum(n: Number) -> int:
    exact = whole_argument(n, 0)
    return (exact > 0) - (exact < 0)


def _at_least_one(numbers: tuple[Number, ...]) -> tuple[Number, ...]:
    if not numbers:
        raise FunctionError("must pass at least one number")
    return numbers


@family.plain(NUMBER, numbers=NUMBER)
def max_(*numbers: Number) -> Number:
    return max(_at_least_one(numbers))


@family.plain(NUMBER, numbers=NUMBER)
def min_(*numbers: Number) -> Number:
    return min(_at_least_one(numbers))


@family.plain(NUMBER, num=NUMBER, base=NUMBER)
def log(n: Number, base: Number) -> float:
    return floats.logarithm(floats.narrow(n), floats.narrow(base))


@family.plain(NUMBER, num=NUMBER, power=NUMBER)
def pow_(n: Number, power: Number) -> float:
    return floats.power(floats.narrow(n), floats.narrow(power))


@family.function(NUMBER, number=DYNAMIC, base=NUMBER)
def parseint(text: Value, radix: Value) -> Value:
    if text.type is not STRING:
        raise FunctionError(f"first argument must be a string, not {text.type}", 0)
    base = whole_argument(radix.data, 1)
    if not 2 <= base <= 62:
        raise FunctionError("base must be a whole number between 2 and 62 inclusive", 1)
    alphabet = (digits + ascii_lowercase + ascii_uppercase)[:base]
    body = text.data[1:] if text.data.startswith(("+", "-")) else text.data
    places = [alphabet.find(digit) for digit in (body.lower() if base <= 36 and body.isascii() else body)]
    if not places or -1 in places:
        raise Refusal("cannot parse the string as an integer in this base", 0, quoted(text.data))
    total = 0
    for place in places:
        total = total * base + place
        if total.bit_length() > MAX_EXPONENT:
            raise FunctionError("the number is too large", 0)
    return integer(-total if text.data.startswith("-") else total)


@family.plain(list_type(NUMBER), params=NUMBER)
def range_(*limits: Number) -> list[Number]:
    if not 1 <= len(limits) <= 3:
        raise FunctionError("must have one, two, or three arguments")
    at, end = (0, limits[0]) if len(limits) == 1 else limits[:2]
    step = limits[2] if len(limits) == 3 else -1 if end < at else 1
    if end > at if step < 0 else end < at:
        raise FunctionError("the step leads away from the end", 1)
    numbers: list[Number] = []
    while at > end if step < 0 else at < end:
        if len(numbers) == MAX_RANGE:
            raise FunctionError(
                f"more than {MAX_RANGE} values were generated; use a shorter range or a larger step"
            )
        numbers.append(at)
        at = add(at, step)
    return numbers


@family.function(NUMBER, list=DYNAMIC)
def sum_(items: Value) -> Value:
    if not items.type.is_sequence:
        raise FunctionError(f"argument must be list, set, or tuple, not {items.type}", 0)
    if not items.data:
        raise FunctionError("cannot sum an empty list", 0)
    if not items.is_wholly_known:
        return unknown(NUMBER)
    try:
        numbers = [convert(item, NUMBER).data for item in items.data]
    except ConversionError:
        raise FunctionError("every element must be a number", 0) from None
    if any(n is None for n in numbers):
        raise FunctionError("no element may be null", 0)
    return Value(NUMBER, reduce(add, numbers))
