"""Evaluates the unary and binary operators."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from trueup.hcl.evaluation.failure import Compile, Failure, Faults, Run, attempt, checked, fault_in
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.tree import Binary, Expr, Unary
from trueup.values import numbers
from trueup.values.convert import ConversionError, convert
from trueup.values.equality import equals
from trueup.values.numbers import Number
from trueup.values.types import BOOL, DYNAMIC, NUMBER, Type
from trueup.values.value import NOT_NULL, Value, boolean, unknown

_Operation: TypeAlias = Callable[[Value, Value], Value]
"""It gets operands of the right type, which are not null unless any type will do."""


def _arithmetic(calculate: Callable[[Number, Number], Number], a: Value, b: Value) -> Value:
    if a.is_known and b.is_known:
        return Value(NUMBER, calculate(a.data, b.data), a.flags | b.flags)
    return unknown(NUMBER, NOT_NULL).marked(a.marks | b.marks)


def _truth(verdict: bool | None, marks: int) -> Value:
    return (unknown(BOOL, NOT_NULL) if verdict is None else boolean(verdict)).marked(marks)


def _not(value: Value) -> Value:
    return _truth(not value.data if value.is_known else None, value.marks)


def bounds(value: Value) -> tuple[tuple[Number, bool] | None, tuple[Number, bool] | None]:
    """A number's least and greatest value, if it has any, each with whether it may be that value."""
    if not value.is_known:
        return value.data.lower, value.data.upper
    bound = None if value.is_null else (value.data, True)
    return bound, bound


def _less(a: Value, b: Value) -> Value:
    marks = a.marks | b.marks
    if a.is_known and b.is_known:
        return _truth(a.data < b.data, marks)
    (a_least, a_most), (b_least, b_most) = bounds(a), bounds(b)
    if a_most and b_least and a_most[0] < b_least[0]:
        return _truth(True, marks)
    return _truth(False if a_least and b_most and a_least[0] > b_most[0] else None, marks)


def _at_most(a: Value, b: Value) -> Value:
    less, equal = _less(a, b), equals(a, b)
    if less.is_known and equal.is_known:
        return _truth(less.data or equal.data, less.marks)
    return _truth(True if less.data is True or equal.data is True else None, less.marks)


def _negate(value: Value) -> Value:
    if value.is_known:
        return Value(NUMBER, numbers.negate(value.data), value.flags)
    return unknown(NUMBER, NOT_NULL).marked(value.marks)


_OPERATIONS: dict[str, tuple[Type, Type, _Operation]] = {
    "+": (NUMBER, NUMBER, partial(_arithmetic, numbers.add)),
    "-": (NUMBER, NUMBER, partial(_arithmetic, numbers.subtract)),
    "*": (NUMBER, NUMBER, partial(_arithmetic, numbers.multiply)),
    "/": (NUMBER, NUMBER, partial(_arithmetic, numbers.divide)),
    "%": (NUMBER, NUMBER, partial(_arithmetic, numbers.modulo)),
    "<": (NUMBER, BOOL, _less),
    "<=": (NUMBER, BOOL, _at_most),
    ">": (NUMBER, BOOL, lambda a, b: _less(b, a)),
    ">=": (NUMBER, BOOL, lambda a, b: _at_most(b, a)),
    "==": (DYNAMIC, BOOL, equals),
    "!=": (DYNAMIC, BOOL, lambda a, b: _not(equals(a, b))),
}
"""The operands' type, the result's type and the operation, for all but `&&` and `||`."""


def _operand(value: Value, wanted: Type, expr: Expr, scope: Scope, faults: Faults) -> Value:
    try:
        return convert(value, wanted)
    except ConversionError as problem:
        advice = " To join text, use a template; to join lists, concat." if wanted is NUMBER else ""
        faults.append(
            fault_in(expr, scope, "Invalid operand", f"Unsuitable value: {problem.message}.{advice}")
        )
        return unknown(wanted)


def _null_operand(node: Binary | Unary, scope: Scope, result: Type) -> Failure:
    detail = (
        f"The operator {node.operator} can't take null. Test for it first, or give a default with coalesce."
    )
    return Failure([fault_in(node, scope, "Operation failed", detail)], unknown(result))


def compile_unary(node: Unary, compile: Compile) -> Run:
    operand = compile(node.operand)
    wanted, operation = (BOOL, _not) if node.operator == "!" else (NUMBER, _negate)

    def run(scope: Scope) -> Value:
        faults: Faults = []
        value = _operand(attempt(operand, scope, faults), wanted, node.operand, scope, faults)
        if faults:
            raise Failure(faults, unknown(wanted))
        if value.is_null:
            raise _null_operand(node, scope, wanted)
        return operation(value)

    return run


def compile_binary(node: Binary, compile: Compile) -> Run:
    """A chain such as `a + b + c` is a loop, so that its length doesn't deepen the stack."""
    links = []
    first: Expr = node
    while isinstance(first, Binary):
        links.append((first, _calculate if first.operator in _OPERATIONS else _decide, compile(first.right)))
        first = first.left
    links.reverse()
    start = compile(first)

    def run(scope: Scope) -> Value:
        faults: Faults = []
        value = attempt(start, scope, faults)
        for link, apply, right in links:
            try:
                value, faults = apply(link, value, faults, right, scope), []
            except Failure as failure:
                value, faults = failure.stand_in, failure.faults
        return checked(value, faults)

    return run


def _calculate(node: Binary, a: Value, faults: Faults, right: Run, scope: Scope) -> Value:
    wanted, result, operation = _OPERATIONS[node.operator]
    b = attempt(right, scope, faults)
    if wanted is NUMBER:
        a, b = _operand(a, wanted, node.left, scope, faults), _operand(b, wanted, node.right, scope, faults)
    if faults:
        raise Failure(faults, unknown(result).marked(a.marks | b.marks))
    if wanted is NUMBER and (a.is_null or b.is_null):
        raise _null_operand(node, scope, result)
    try:
        return operation(a, b)
    except ArithmeticError as problem:
        fault = fault_in(node, scope, "Operation failed", f"This has no result: {problem}.")
        raise Failure([fault], unknown(result)) from None


def _decide(node: Binary, a: Value, a_faults: Faults, right: Run, scope: Scope) -> Value:
    """`&&` and `||`. An operand that settles the result, or that still might, excuses the other's errors."""
    b_faults: Faults = []
    unsuitable: Faults = []
    a = _operand(a, BOOL, node.left, scope, unsuitable)
    b = _operand(attempt(right, scope, b_faults), BOOL, node.right, scope, unsuitable)
    marks = a.marks | b.marks
    if unsuitable:
        raise Failure(unsuitable + a_faults + b_faults, unknown(BOOL))
    settling = node.operator == "||"
    for operand, faults in ((a, a_faults), (b, b_faults)):
        if operand.is_known and bool(operand.data) is settling:
            return checked(_truth(settling, marks), faults)
    if not a.is_known and not b.is_known and a_faults:
        a_faults += b_faults
    if not a.is_known or not b.is_known:
        return checked(_truth(None, marks), b_faults if a.is_known else a_faults)
    if a.is_null or b.is_null:
        raise _null_operand(node, scope, BOOL)
    return checked(_truth(not settling, marks), a_faults + b_faults)
