"""`format` and `formatlist`, whose verbs follow Go's."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Context, Decimal
from typing import NamedTuple

from trueup.functions.declare import ANY_VALUE, Family, Refusal
from trueup.functions.limits import check_text_size
from trueup.hcl.evaluation.scope import FunctionError
from trueup.values import json
from trueup.values.convert import ConversionError, convert
from trueup.values.graphemes import graphemes
from trueup.values.numbers import MAX_EXPONENT, Number, is_infinite, number_text, whole
from trueup.values.refinements import length_bounds, safe_prefix
from trueup.values.types import BOOL, DYNAMIC, NUMBER, STRING, list_type
from trueup.values.value import Refinement, Value, list_of, string, unknown

family = Family()

MAX_WIDTH = 1_000_000

_ARGUMENT = ANY_VALUE._replace(allow_marked=False)
_VERB = re.compile(r"%(?:%|([-+ #0]*+)([0-9]*)(?:\.([0-9]*))?(?:\[([1-9][0-9]*)\])?([a-zA-Z]))?")
_RADIX_PREFIXES = {"d": "", "b": "0b", "o": "0", "x": "0x", "X": "0X"}
_EXACT = Context(prec=2 * MAX_EXPONENT)


class _Verb(NamedTuple):
    flags: str
    width: int
    precision: int | None
    letter: str


@family.function(STRING, format=STRING, args=_ARGUMENT)
def format_(template: Value, *arguments: Value) -> Value:
    if all(argument.is_wholly_known for argument in arguments):
        return string(_render(template.data, arguments))
    fixed, percent, _ = template.data.partition("%")
    return unknown(STRING, Refinement(prefix=safe_prefix(fixed) if percent else ""))


@family.function(list_type(STRING), format=STRING, args=_ARGUMENT)
def formatlist(template: Value, *arguments: Value) -> Value:
    repeated = [argument.type.is_sequence and not argument.is_null for argument in arguments]
    count, pending = None, False
    for position, argument in enumerate(arguments):
        if not repeated[position]:
            pending |= argument.type is DYNAMIC and not argument.is_known
        elif not argument.is_known or length_bounds(argument)[0] != len(argument.data):
            pending = True
        elif count is None:
            count = len(argument.data)
        elif count != len(argument.data):
            raise FunctionError(
                f"its length is {len(argument.data)}, but an earlier list's is {count}", position + 1
            )
    if pending:
        return unknown(list_type(STRING))
    rows = (
        [given.data[row] if is_list else given for given, is_list in zip(arguments, repeated, strict=True)]
        for row in range(1 if count is None else count)
    )
    return list_of(STRING, [_render_row(template.data, row) for row in rows])


def _render_row(template: str, arguments: Sequence[Value]) -> Value:
    if all(argument.is_wholly_known for argument in arguments):
        return string(_render(template, arguments))
    return unknown(STRING, Refinement(not_null=True))


def _render(template: str, arguments: Sequence[Value]) -> str:
    position = used = size = 0

    def fill(match: re.Match[str]) -> str:
        nonlocal position, used, size
        flags, width, precision, index, letter = match.groups()
        if match[0] == "%%":
            return "%"
        if not letter:
            raise Refusal("invalid format string", 0, f"no verb follows the % at offset {match.start()}")
        position = _bounded(index) if index else position + 1
        used = max(used, position)
        if position > len(arguments):
            raise Refusal("not enough arguments", None, f"{match[0]} needs argument {position}")
        verb = _Verb(flags, _bounded(width), None if precision is None else _bounded(precision), letter)
        try:
            text = _render_value(verb, arguments[position - 1])
        except (ConversionError, ValueError) as problem:
            raise Refusal("unsupported value for a verb", None, f"{match[0]}: {problem}") from None
        size += len(text)
        check_text_size(size)
        return text

    result = _VERB.sub(fill, template)
    if used < len(arguments):
        raise FunctionError("too many arguments; the format string has no verb for this one", used + 1)
    return result


def _bounded(digits: str) -> int:
    if len(digits) > 20 or int(digits or 0) > MAX_WIDTH:
        raise FunctionError(f"a width, precision or index must not be more than {MAX_WIDTH:,}", 0)
    return int(digits or 0)


def _render_value(verb: _Verb, value: Value) -> str:
    if verb.letter == "v":
        return _pad(verb, _natural_text(verb, value))
    if value.is_null:
        raise ValueError("null value cannot be formatted")
    if verb.letter in "sq":
        text: str = convert(value, STRING).data
        if verb.precision:
            text = "".join(graphemes(text)[: verb.precision])
        return _pad(verb, text if verb.letter == "s" else json.dumps(text).decode())
    if verb.letter == "t":
        return "true" if convert(value, BOOL).data else "false"
    if verb.letter in _RADIX_PREFIXES:
        return _integer_text(verb, convert(value, NUMBER).data)
    if verb.letter in "eEfgG":
        return _float_text(verb, convert(value, NUMBER).data)
    raise ValueError("there is no such verb")


def _natural_text(verb: _Verb, value: Value) -> str:
    if "#" not in verb.flags and not value.is_null:
        if value.type is STRING:
            return str(value.data)
        if value.type is NUMBER:
            return _float_text(_Verb("", 0, None, "g"), value.data)
    return json.dumps(json.to_plain(value)).decode()


def _pad(verb: _Verb, text: str) -> str:
    if not verb.width:
        return text
    padding = ("0" if "0" in verb.flags else " ") * (verb.width - len(graphemes(text)))
    return text + padding if "-" in verb.flags else padding + text


def _sign(verb: _Verb, negative: bool) -> str:
    return "-" if negative else "+" if "+" in verb.flags else " " if " " in verb.flags else ""


def _pad_number(verb: _Verb, lead: str, digits: str, zeros: bool) -> str:
    if zeros and "0" in verb.flags:
        return lead + digits.rjust(verb.width - len(lead), "0")
    return (lead + digits).ljust(verb.width) if "-" in verb.flags else (lead + digits).rjust(verb.width)


def _integer_text(verb: _Verb, n: Number) -> str:
    exact = whole(n)
    if exact is None:
        raise ValueError("an integer is required")
    if exact == 0 and verb.precision == 0:
        return ""
    lead = _sign(verb, exact < 0) + (_RADIX_PREFIXES[verb.letter] if "#" in verb.flags else "")
    digits = format(abs(exact), verb.letter).zfill(verb.precision or 0)
    return _pad_number(verb, lead, digits, zeros=verb.precision is None and "-" not in verb.flags)


def _float_text(verb: _Verb, n: Number) -> str:
    if is_infinite(n):
        return _pad_number(verb, _sign(verb, n < 0) or "+", "Inf", zeros=False)
    shortest = Decimal(number_text(n))
    exact = _EXACT.divide(*(Decimal(int(part)) for part in n.as_integer_ratio())).copy_abs()
    places = 6 if verb.precision is None else verb.precision
    if verb.letter == "f":
        digits = f"{exact:.{places}f}"
    elif verb.letter in "eE":
        digits = _scientific(exact, places)
    else:
        digits = _compact(shortest.copy_abs() if verb.precision is None else exact, verb.precision)
    digits = digits.upper() if verb.letter.isupper() else digits
    return _pad_number(verb, _sign(verb, shortest.is_signed()), digits, zeros=True)


def _scientific(n: Decimal, places: int) -> str:
    mantissa, exponent = f"{n:.{places}e}".split("e")
    return f"{mantissa}e{int(exponent) if n else 0:+03d}"


def _compact(n: Decimal, precision: int | None) -> str:
    """`%g`: no trailing zeros, and an exponent only for the very large and the very small."""
    significant = None if precision is None else max(precision, 1)
    rounded = n.normalize(Context(prec=significant) if significant else _EXACT)
    if -4 <= rounded.adjusted() < (significant or 6):
        return f"{rounded:f}"
    return _scientific(rounded, len(rounded.as_tuple().digits) - 1)
