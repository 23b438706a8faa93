"""Functions that change a value's type, and those that catch errors."""

from __future__ import annotations

from collections.abc import Sequence

from trueup.functions.declare import ANY_VALUE, Family, check_count
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.failure import Failure
from trueup.hcl.evaluation.scope import FunctionError, Scope
from trueup.hcl.syntax.tree import Call, Expr, Literal
from trueup.values import convert
from trueup.values.types import BOOL, DYNAMIC, NUMBER, STRING, Type, list_type, map_type, set_type
from trueup.values.value import ANYTHING, FALSE, TRUE, Value, unknown

family = Family()


def _declare_conversion(target: Type) -> None:
    @family.function(target, named=f"to{target.kind.value}", nullable=True, v=ANY_VALUE)
    def to_target(value: Value) -> Value:
        try:
            converted = convert.convert(value, target)
        except convert.ConversionError as problem:
            raise FunctionError(f"cannot convert {value.type} to {target.kind.value}: {problem}", 0) from None
        return converted if value.is_known else unknown(target).marked(value.marks)


for _target in (STRING, NUMBER, BOOL, list_type(DYNAMIC), set_type(DYNAMIC), map_type(DYNAMIC)):
    _declare_conversion(_target)


@family.lazy
def convert_(call: Call, scope: Scope) -> Value:
    from trueup.hcl.evaluation.constraints import read_constraint

    check_count(["value", "type"], len(call.arguments))
    constraint = read_constraint(call.arguments[1])
    value = evaluate(call.arguments[0], scope)
    try:
        converted = constraint.apply(value)
    except convert.ConversionError as problem:
        raise FunctionError(str(problem), 0, "value") from None
    return (converted.deeply_unmarked() if value.is_known else unknown(converted.type)).marked(
        value.deep_marks
    )


def _expanded(call: Call, scope: Scope) -> Sequence[Expr] | None:
    """The arguments, with a final `list...` spread out, or None if that list isn't known yet."""
    if not call.expand_last:
        return call.arguments
    *fixed, last = call.arguments
    value = evaluate(last, scope)
    if not value.is_known:
        return None
    if value.is_null or not value.type.is_sequence:
        raise FunctionError("only a list, set or tuple can be expanded into arguments")
    return [*fixed, *(Literal(last.span, item.marked(value.marks)) for item in value.data)]


@family.lazy
def try_(call: Call, scope: Scope) -> Value:
    arguments = _expanded(call, scope)
    if arguments is None:
        return ANYTHING
    if not arguments:
        raise FunctionError("at least one argument is required")
    problems = []
    for expr in arguments:
        try:
            value = evaluate(expr, scope)
        except Failure as problem:
            problems.append(problem)
        else:
            # What is unknown may still fail once it is known, and then a later argument is the result.
            return value if value.is_wholly_known else ANYTHING
    reasons = "".join(f"- {d.summary} (at {d.span})\n  {d.detail}\n" for p in problems for d in p.diagnostics)
    raise FunctionError(f"no expression succeeded:\n{reasons}\nEnd the arguments with one that cannot fail")


@family.lazy
def can(call: Call, scope: Scope) -> Value:
    arguments = _expanded(call, scope)
    if arguments is None:
        return ANYTHING
    check_count(["expression"], len(arguments))
    try:
        value = evaluate(arguments[0], scope)
    except Failure:
        return FALSE
    return TRUE if value.is_wholly_known else unknown(BOOL)
