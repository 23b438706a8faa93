"""Evaluates function calls, and places a function's refusal in the source."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from trueup.base.diagnostics import TrueupError, suggestion
from trueup.hcl.evaluation.failure import Compile, Failure, Fault, Faults, Run, attempt_all, fault_in
from trueup.hcl.evaluation.scope import NO_FUNCTIONS, FunctionError, LazyFunction, Scope
from trueup.hcl.syntax.tree import Call, Expr
from trueup.values.convert import convert
from trueup.values.paths import children
from trueup.values.quoting import quoted
from trueup.values.types import DYNAMIC, STRING
from trueup.values.value import ANYTHING, Value


def compile_call(node: Call, compile: Compile) -> Run:
    compiled = list(map(compile, node.arguments))

    def run(scope: Scope) -> Value:
        function = scope.functions.get(node.name)
        if function is None:
            raise Failure([_unknown_function(node, scope)])
        if isinstance(function, LazyFunction):
            try:
                return function.call(node, scope)
            except FunctionError as problem:
                raise Failure([_refusal(node, scope, problem, ())]) from None
        faults: Faults = []
        arguments = attempt_all(compiled, scope, faults)
        if faults:
            raise Failure(faults)
        if node.expand_last:
            rest = _expand(node, scope, arguments.pop())
            if rest is None:
                return ANYTHING
            arguments += rest
        try:
            return function(arguments)
        except FunctionError as problem:
            raise Failure([_refusal(node, scope, problem, arguments)]) from None
        except TrueupError as problem:
            raise Failure([_refusal(node, scope, FunctionError(str(problem)), arguments)]) from None

    return run


def _expand(node: Call, scope: Scope, last: Value) -> list[Value] | None:
    """The elements of the argument before `...`, or None if they aren't known yet."""
    if last.is_null or not (last.type.is_sequence or last.type is DYNAMIC):
        detail = (
            f"Only a list, set or tuple can stand before ..., not {'null' if last.is_null else last.type}."
        )
        raise Failure([fault_in(node.arguments[-1], scope, "Invalid expanding argument value", detail)])
    return [item.marked(last.marks) for item in last.data] if last.is_known else None


def _unknown_function(node: Call, scope: Scope) -> Fault:
    if scope.functions is NO_FUNCTIONS:
        return Fault("Function calls not allowed", "Only a fixed value may stand here.", node.span)
    detail = f'There is no function named "{node.name}".'
    return Fault(
        "Call to unknown function",
        detail,
        node.name_span,
        revealing=lambda: detail + suggestion(node.name, scope.functions),
    )


def _refusal(node: Call, scope: Scope, problem: FunctionError, arguments: Sequence[Value]) -> Fault:
    summary, about = "Error in function call", f'Call to function "{node.name}" failed'
    blamed: Expr = node
    span = node.span
    if problem.argument is not None and (problem.argument < len(node.arguments) or node.expand_last):
        blamed = node.arguments[min(problem.argument, len(node.arguments) - 1)]
        summary, span = "Invalid function argument", blamed.span
        about = f'Invalid value for "{problem.parameter}" parameter' if problem.parameter else about
    elif problem.argument is not None:  # one that is missing
        span = span._replace(start=span.end - 1)

    def with_reason() -> str:
        # Built-in functions take care not to quote a marked value, but a provider's can't know of marks.
        if any(_mentions(problem.message, text) for value in arguments for text in _secrets(value, False)):
            return f"{about}. The reason is not shown, since it could reveal a sensitive value."
        return f"{about}: {problem.message.removesuffix('.')}."

    return Fault(problem.summary or summary, f"{about}.", span, blamed, scope, with_reason)


def _secrets(value: Value, marked: bool) -> Iterator[str]:
    """The strings, numbers and keys that a mark covers."""
    marked = marked or bool(value.marks)
    if not value.is_present or not (marked or value.deep_marks):
        return
    if value.type.is_primitive:
        yield convert(value, STRING).data
    elif marked and value.type.is_keyed:
        yield from value.data
    for _, item in children(value):
        yield from _secrets(item, marked)


def _mentions(message: str, text: str) -> bool:
    spellings = filter(None, (text.strip(), quoted(text)[1:-1]))
    return any(
        re.search(rf"(?<!\w){re.escape(found)}(?!\w)", message) for found in spellings if found in message
    )
