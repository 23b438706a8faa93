"""`templatefile` and `templatestring`."""

from __future__ import annotations

from functools import lru_cache

from trueup.base.diagnostics import Source, TrueupError
from trueup.functions.context import FunctionContext
from trueup.functions.declare import Family, Refusal, accept
from trueup.functions.files import file
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import FunctionError, Scope
from trueup.hcl.syntax.parser import parse_template
from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.tree import Expr
from trueup.hcl.writing.write import is_identifier
from trueup.values.convert import convert
from trueup.values.quoting import quoted
from trueup.values.types import DYNAMIC, STRING
from trueup.values.value import ANYTHING, Value

family = Family(contextual=True)

MAX_DEPTH = 64

_TEXT = accept(STRING, allow_unknown=True, allow_marked=True)
_VARIABLES = accept(DYNAMIC, allow_unknown=True, allow_dynamic=True, allow_marked=True)


class _TooDeep(Exception):
    """Passes through every `try` in the templates, which could otherwise retry without end."""


@family.function(DYNAMIC, nullable=True, path=_TEXT, vars=_VARIABLES)
def templatefile(context: FunctionContext, path: Value, variables: Value) -> Value:
    if not (path.is_known and variables.is_known):
        return ANYTHING.marked(path.marks | variables.marks)
    result = _render(context, path.data, file(context, path.data), path.marks, variables)
    return result.deeply_unmarked().marked(result.deep_marks | variables.deep_marks)


@family.function(DYNAMIC, nullable=True, template=_TEXT, vars=_VARIABLES)
def templatestring(context: FunctionContext, template: Value, variables: Value) -> Value:
    if not (template.is_known and variables.is_known):
        return ANYTHING.marked(template.marks | variables.marks)
    result = _render(context, "<template>", template.data, template.marks, variables)
    return convert(result, STRING) if result.type.is_primitive else result


@lru_cache(maxsize=256)
def _parse(name: str, text: str) -> Expr:
    return parse_template(Source(name, text))


def _render(context: FunctionContext, name: str, text: str, marks: int, variables: Value) -> Value:
    names = _names(variables)
    try:
        template = _parse(name, text)
        for reference in references(template):
            if reference.root not in names:
                detail = f"{quoted(reference.root)}, used at {reference.span}"
                raise _failure("vars map does not contain a key that the template needs", 1, detail, marks)
        result = _evaluate(context, template, Scope(names, context.template_functions or {}))
    except TrueupError as problem:
        raise _failure("the template has an error", None, str(problem).rstrip("."), marks) from None
    return result.marked(marks | variables.marks)


def _failure(message: str, argument: int | None, detail: str, marks: int) -> FunctionError:
    """The detail names and quotes the template, so it is left out if that is marked."""
    return FunctionError(message if marks else f"{message}: {detail}", argument)


def _names(variables: Value) -> dict[str, Value]:
    if not variables.type.is_keyed:
        raise FunctionError("the variables must be a map or an object", 1)
    for name in variables.data:
        if not is_identifier(name):
            raise Refusal("a template variable's name must be an identifier", 1, quoted(name))
    return {name: item.marked(variables.marks) for name, item in variables.data.items()}


def _evaluate(context: FunctionContext, template: Expr, scope: Scope) -> Value:
    if context.template_depth == MAX_DEPTH:
        raise _TooDeep
    context.template_depth += 1
    try:
        return evaluate(template, scope)
    except (_TooDeep, RecursionError):
        if context.template_depth > 1:
            raise _TooDeep from None
        raise FunctionError(
            f"templates call each other too deeply; the limit is {MAX_DEPTH} levels"
        ) from None
    finally:
        context.template_depth -= 1
