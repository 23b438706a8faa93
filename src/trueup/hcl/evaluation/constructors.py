"""Evaluates the expressions that put a value together from parts: tuples, objects and templates."""

from __future__ import annotations

from trueup.hcl.evaluation.failure import Compile, Faults, Run, attempt, attempt_all, checked, fault_in
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.limits import bounded, joined
from trueup.hcl.syntax.tree import Expr
from trueup.values.convert import ConversionError, convert
from trueup.values.refinements import safe_prefix
from trueup.values.types import STRING, Type
from trueup.values.value import ANYTHING, MARKS, Refinement, Value, object_of, string, tuple_of, unknown

_MAX_PREFIX_BYTES = 128


def required(value: Value, wanted: Type, expr: Expr, scope: Scope, summary: str, faults: Faults) -> Value:
    """The value as a primitive that isn't null. If it can't be one, an unknown, and a fault."""
    if value.is_null:
        detail = f"This is null, but a {wanted} is required. Test for null first, or give a default."
    else:
        try:
            return convert(value, wanted)
        except ConversionError as problem:
            detail = f"Unsuitable value: {problem.message}."
    faults.append(fault_in(expr, scope, summary, detail))
    # A sensitive null in the branch that a conditional doesn't take leaves the other one unmarked.
    return unknown(wanted).marked(0 if value.is_null else value.marks)


def compile_tuple(node: tree.TupleExpr, compile: Compile) -> Run:
    items = list(map(compile, node.items))

    def run(scope: Scope) -> Value:
        faults: Faults = []
        return checked(bounded(tuple_of(attempt_all(items, scope, faults)), node.span), faults)

    return run


def compile_object(node: tree.ObjectExpr, compile: Compile) -> Run:
    items = [(key, compile(key), compile(value)) for key, value in node.items]

    def run(scope: Scope) -> Value:
        faults: Faults = []
        attributes: dict[str, Value] = {}
        marks, known = 0, True
        for expr, compiled_key, compiled_value in items:
            key = _key(expr, compiled_key, scope, faults)
            value = attempt(compiled_value, scope, faults)
            marks |= key.flags & MARKS
            if not key.is_known:
                known = False
                continue
            if isinstance(expr, tree.JsonString) and key.data in attributes:
                faults.append(fault_in(expr, scope, "Duplicate object attribute", "Remove one of the two."))
            attributes[key.data] = value
        return checked(bounded(object_of(attributes), node.span).marked(marks) if known else ANYTHING, faults)

    return run


def _key(expr: Expr, compiled: Run, scope: Scope, faults: Faults) -> Value:
    if isinstance(expr, tree.Literal) and expr.value.type is STRING:
        return expr.value
    if isinstance(expr, tree.Reference):
        detail = (
            "To use the value of this reference as the key, put it in parentheses. For this text, in quotes."
        )
        faults.append(fault_in(expr, scope, "Ambiguous attribute key", detail))
        return ANYTHING
    key = attempt(compiled, scope, faults)
    return required(
        key, STRING, expr, scope, "Null value as key" if key.is_null else "Incorrect key type", faults
    )


def compile_template(node: tree.Template, compile: Compile) -> Run:
    parts = list(zip(node.parts, map(compile, node.parts), strict=True))

    def run(scope: Scope) -> Value:
        faults: Faults = []
        texts = []
        marks, known = 0, True
        for expr, part in parts:
            value = attempt(part, scope, faults)
            if value.flags or value.type is not STRING or value.data is None:
                if value.is_known:
                    value = required(
                        value, STRING, expr, scope, "Invalid template interpolation value", faults
                    )
                marks |= value.marks
                known = known and value.is_known
            if known:
                texts.append(value.data)
        result = string(joined(texts, node.span))
        if not known:
            start = result.data.encode()[:_MAX_PREFIX_BYTES].decode(errors="ignore")
            result = unknown(STRING, Refinement(not_null=True, prefix=safe_prefix(start)))
        return checked(result.marked(marks), faults)

    return run


def compile_join(node: tree.TemplateJoin, compile: Compile) -> Run:
    items = compile(node.items)

    def run(scope: Scope) -> Value:
        faults: Faults = []
        texts = attempt(items, scope, faults)
        known = texts.is_wholly_known
        result = string(joined([text.data for text in texts.data], node.span)) if known else unknown(STRING)
        return checked(result.marked(texts.deep_marks), faults)

    return run
