"""Evaluates expressions. Each is compiled once, to a closure that is then run for every instance."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from trueup.hcl.evaluation import constructors, loops, operators
from trueup.hcl.evaluation.access import index, traverse
from trueup.hcl.evaluation.calling import compile_call
from trueup.hcl.evaluation.conditional import compile_conditional
from trueup.hcl.evaluation.failure import Compile, Failure, Fault, Faults, Run, attempt, checked
from trueup.hcl.evaluation.invariants import reusing
from trueup.hcl.evaluation.scope import NO_FUNCTIONS, Scope
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.json_strings import string_template
from trueup.hcl.syntax.limits import too_deep
from trueup.hcl.syntax.tree import Expr, Reference
from trueup.values.types import TooDeep
from trueup.values.value import Value, string


class _NoNames(Scope):
    def resolve(self, reference: Reference) -> tuple[Value, int]:
        detail = "Only a fixed value may stand here. If this is meant as text, put it in quotes."
        raise Failure([Fault("Variables not allowed", detail, reference.span)])


_NO_NAMES = _NoNames({}, NO_FUNCTIONS)


def evaluate(expr: Expr, scope: Scope | None) -> Value:
    """With no scope there are no names or functions, and a JSON string is plain text."""
    try:
        return _compile(expr)(_NO_NAMES if scope is None else scope)
    except RecursionError:
        raise too_deep(expr.span) from None
    except TooDeep as problem:
        raise problem.at(expr.span) from None


def _compile(expr: Expr) -> Run:
    run: Run | None = expr.compiled
    if run is None:
        run = expr.compiled = _COMPILERS[type(expr)](expr, _compile)
    return run


def _literal(node: tree.Literal, compile: Compile) -> Run:
    value = node.value
    return lambda scope: value


def _reference(node: Reference, compile: Compile) -> Run:
    steps = node.steps

    def run(scope: Scope) -> Value:
        value, used = scope.resolve(node)
        if used == len(steps):
            return value
        try:
            return traverse(value, steps[used:])
        except Failure as failure:
            raise failure.within(node, scope) from None

    return run


def _accessed(
    node: Expr, scope: Scope, faults: Faults, access: Callable[..., Value], *arguments: Any
) -> Value:
    try:
        value = access(*arguments)
    except Failure as failure:
        raise Failure(faults + failure.within(node, scope).faults) from None
    return checked(value, faults)


def _traversal(node: tree.Traversal, compile: Compile) -> Run:
    source = compile(node.source)

    def run(scope: Scope) -> Value:
        faults: Faults = []
        return _accessed(node, scope, faults, traverse, attempt(source, scope, faults), node.steps)

    return run


def _index(node: tree.Index, compile: Compile) -> Run:
    source, key = compile(node.source), compile(node.key)

    def run(scope: Scope) -> Value:
        faults: Faults = []
        value = attempt(source, scope, faults)
        return _accessed(node, scope, faults, index, value, attempt(key, scope, faults), node.brackets)

    return run


def _json_string(node: tree.JsonString, compile: Compile) -> Run:
    def run(scope: Scope) -> Value:
        if scope is _NO_NAMES:
            return string(node.text)
        return compile(string_template(node))(scope)

    return run


_COMPILERS: dict[type[Expr], Callable[[Any, Compile], Run]] = {
    tree.Literal: _literal,
    tree.Reference: _reference,
    tree.Traversal: _traversal,
    tree.Index: _index,
    tree.SplatItem: loops.compile_splat_item,
    tree.Splat: reusing(loops.compile_splat),
    tree.For: reusing(loops.compile_for),
    tree.Call: reusing(compile_call),
    tree.Unary: operators.compile_unary,
    tree.Binary: operators.compile_binary,
    tree.Conditional: reusing(compile_conditional),
    tree.Parentheses: lambda node, compile: compile(node.inner),
    tree.Interpolation: lambda node, compile: compile(node.inner),
    tree.TupleExpr: constructors.compile_tuple,
    tree.ObjectExpr: constructors.compile_object,
    tree.Template: constructors.compile_template,
    tree.TemplateJoin: constructors.compile_join,
    tree.JsonString: _json_string,
}
