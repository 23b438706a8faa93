"""Evaluates `condition ? a : b`, whose type comes from both branches."""

from __future__ import annotations

from trueup.hcl.evaluation.failure import Compile, Failure, Fault, Faults, Run, attempt, checked, fault_in
from trueup.hcl.evaluation.operators import bounds
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.tree import Conditional
from trueup.values.convert import ConversionError, convert
from trueup.values.refinements import length_bounds, refined
from trueup.values.types import BOOL, DYNAMIC, NUMBER, Type
from trueup.values.unify import unify
from trueup.values.value import NULL, Refinement, Value, null, unknown

_INCONSISTENT = "Inconsistent conditional result types"


def compile_conditional(node: Conditional, compile: Compile) -> Run:
    condition, if_true, if_false = compile(node.condition), compile(node.if_true), compile(node.if_false)

    def run(scope: Scope) -> Value:
        true_faults: Faults = []
        false_faults: Faults = []
        yes, no = attempt(if_true, scope, true_faults), attempt(if_false, scope, false_faults)
        result = yes.type if yes.type is no.type else _result_type(yes, no)
        if result is None:
            raise _inconsistent(node, scope, yes, no)
        faults: Faults = []
        choice = _choice(attempt(condition, scope, faults), node, scope, faults)
        marks = choice.marks | yes.marks | no.marks
        if not choice.is_known:
            return checked(_either(yes, no, result).marked(marks), faults)
        if faults:
            raise Failure(faults, unknown(result))
        value, faults = (yes, true_faults) if choice.data else (no, false_faults)
        try:
            value = convert(value, result)
        except ConversionError as problem:
            branch = node.if_true if choice.data else node.if_false
            detail = "This result can't be converted to the type that both results must share"
            reason = f"{detail}: {problem}."
            fault = Fault(_INCONSISTENT, f"{detail}.", branch.span, branch, scope, lambda: reason)
            faults.append(
                fault.concealed() if marks | value.deep_marks | no.deep_marks | yes.deep_marks else fault
            )
            value = unknown(result)
        return checked(value.marked(marks), faults)

    return run


def _result_type(yes: Value, no: Value) -> Type | None:
    if yes.type is not DYNAMIC and no.type is not DYNAMIC:
        return unify((yes.type, no.type))
    return no.type if yes == NULL else yes.type if no == NULL else DYNAMIC


def _choice(value: Value, node: Conditional, scope: Scope, faults: Faults) -> Value:
    if value.is_null:
        faults.append(
            fault_in(node.condition, scope, "Null condition", "The condition must be true or false.")
        )
    elif value.is_known:
        try:
            return convert(value, BOOL)
        except ConversionError:
            detail = f"The condition must be true or false, but is a {value.type}. Compare it with something."
            faults.append(fault_in(node.condition, scope, "Incorrect condition type", detail))
    return value


def _either(yes: Value, no: Value, result: Type) -> Value:
    """What is certain of the result, whichever branch is taken."""
    if yes.is_null and no.is_null:
        return null(result)
    certain = Refinement(all(v.is_present or (not v.is_known and v.data.not_null) for v in (yes, no)))
    if yes.type is no.type is NUMBER:
        (yes_least, yes_most), (no_least, no_most) = bounds(yes), bounds(no)
        lower = (
            yes_least and no_least and min(yes_least, no_least, key=lambda bound: (bound[0], not bound[1]))
        )
        certain = certain._replace(lower=lower, upper=yes_most and no_most and max(yes_most, no_most))
    elif yes.type is no.type and result.is_collection and not (yes.is_null or no.is_null):
        (yes_min, yes_max), (no_min, no_max) = length_bounds(yes), length_bounds(no)
        most = None if yes_max is None or no_max is None else max(yes_max, no_max)
        certain = certain._replace(min_length=min(yes_min, no_min), max_length=most)
    return refined(result, certain)


def _inconsistent(node: Conditional, scope: Scope, yes: Value, no: Value) -> Failure:
    detail = "Both results must convert to one type."
    span = node.if_true.span.to(node.if_false.span)
    fault = Fault(_INCONSISTENT, detail, span, node, scope)
    if not yes.deep_marks | no.deep_marks:  # an object's type has its keys in it
        fault = fault._replace(revealing=lambda: f"{detail} {_difference(yes.type, no.type, '')}.")
    return Failure([fault])


def _difference(yes: Type, no: Type, path: str) -> str:
    """The first place at which two types have nothing in common."""
    at = f" at {path}" if path else ""
    pairs: dict[str, tuple[Type, Type]] = {}
    if yes.kind is no.kind:
        if only := sorted(yes.attributes.keys() ^ no.attributes.keys()):
            return (
                f'Only the {str(only[0] in yes.attributes).lower()} result has the attribute "{only[0]}"{at}'
            )
        if len(yes.elements) != len(no.elements):
            return (
                f"The true result has {len(yes.elements)} elements{at}, and the false one {len(no.elements)}"
            )
        pairs |= {f".{name}": (part, no.attributes[name]) for name, part in yes.attributes.items()}
        pairs |= {f"[{n}]": pair for n, pair in enumerate(zip(yes.elements, no.elements, strict=True))}
        pairs |= {"[*]": (yes.element, no.element)} if yes.is_collection else {}
    for step, pair in pairs.items():
        if unify(pair) is None:
            return _difference(*pair, path + step)
    return f"The true result is a {yes}{at}, and the false one a {no}"
