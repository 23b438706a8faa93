"""`variable` and `output` blocks."""

from __future__ import annotations

from trueup.base.diagnostics import Source, Span, error
from trueup.config.blocks.body import Parts, Shape, missing_argument
from trueup.config.blocks.meta import (
    Warn,
    check_name,
    first_step,
    quoted_text,
    read_condition,
    read_depends_on,
    refuse_overriding,
)
from trueup.config.blocks.secrecy import withheld
from trueup.config.model import Condition, Output, Variable
from trueup.hcl.evaluation.constraints import Constraint, read_constraint
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.parser import parse_expression
from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.static import as_keyword
from trueup.hcl.syntax.tree import Block, Expr
from trueup.values.convert import ConversionError

_SHARED = ("type", "description", "sensitive", "ephemeral", "deprecated")
_VARIABLE = Shape((*_SHARED, "default", "nullable", "const"), blocks={"validation": 0})
_OUTPUT = Shape((*_SHARED, "value", "depends_on"), blocks={"precondition": 0, "postcondition": 0})
_RESERVED = frozenset(
    [
        "source",
        "version",
        "providers",
        "count",
        "for_each",
        "depends_on",
        "lifecycle",
        "locals",
        "provider",
        "_",
    ]
)


def read_variable(block: Block) -> Variable:
    (name,) = block.labels
    check_name(name, "variable name", block.label_spans[0])
    if name in _RESERVED:
        detail = f'"{name}" has a meaning of its own in module blocks. Give the variable another name.'
        raise error("Invalid variable name", detail, block.label_spans[0])
    variable = Variable(name, block)
    parts = _VARIABLE.read(block.body)
    _fill_variable(variable, parts, block.header)
    variable.validations = [_read_validation(name, rule) for rule in parts.blocks]
    return variable


def override_variable(variable: Variable, block: Block) -> None:
    parts = _VARIABLE.read(block.body)
    refuse_overriding(parts, "validation")
    _fill_variable(variable, parts, block.header)


def read_output(block: Block, warn: Warn) -> Output:
    check_name(block.labels[0], "output name", block.label_spans[0])
    parts = _OUTPUT.read(block.body)
    if "value" not in parts:
        raise missing_argument("value", block.body)
    for postcondition in parts.all("postcondition"):
        detail = "An output can only have preconditions. Make this a precondition block."
        raise error("Postconditions are not allowed", detail, postcondition.header)
    output = Output(block.labels[0], block, parts["value"].expr)
    _fill_shared(output, parts)
    output.depends_on = read_depends_on(parts, warn)
    output.preconditions = [read_condition(rule) for rule in parts.blocks]
    return output


def override_output(output: Output, block: Block) -> None:
    parts = _OUTPUT.read(block.body)
    refuse_overriding(parts, "precondition", "postcondition")
    output.expr = parts.expr("value") or output.expr
    _fill_shared(output, parts)


def _fill_shared(named: Variable | Output, parts: Parts) -> None:
    named.description = parts.text("description", named.description)
    named.sensitive = parts.flag("sensitive", named.sensitive)
    named.ephemeral = parts.flag("ephemeral", named.ephemeral)
    if "type" in parts:
        named.constraint = _read_type(parts["type"].expr)
    if "deprecated" in parts:
        named.deprecated = parts.text("deprecated")


def _fill_variable(variable: Variable, parts: Parts, header: Span) -> None:
    _fill_shared(variable, parts)
    variable.nullable = parts.flag("nullable", variable.nullable)
    variable.const = parts.flag("const", variable.const)
    if variable.const and variable.is_secret:
        mark = "sensitive" if variable.sensitive else "ephemeral"
        detail = (
            f"A const variable's value shows in module sources, so it can't be {mark}. Remove one of them."
        )
        raise error(f"Const variable cannot be {mark}", detail, header)
    if default := parts.expr("default"):
        variable.default_expr = default
        variable.default = evaluate(default, None)
    # Where the type and the default stand in different blocks, neither alone is at fault.
    together = "type" in parts or header is variable.block.header
    _convert_default(variable, default.span if default and together else header)


def _convert_default(variable: Variable, span: Span) -> None:
    summary = "Invalid default value for variable"
    if variable.default is None:
        return
    if variable.default.is_null and not variable.nullable:
        raise error(summary, "With nullable = false the default can't be null. Remove one of them.", span)
    if variable.constraint is None:
        return
    try:
        variable.default = variable.constraint.apply(variable.default)
    except ConversionError as problem:
        detail = f"The default of var.{variable.name} doesn't fit its type"
        if variable.is_secret:
            raise withheld(error(summary, "", span), f"{detail}.") from None
        raise error(summary, f"{detail}: {problem}.", span) from None


def _read_type(expr: Expr) -> Constraint:
    if (text := quoted_text(expr)) is not None:
        modern = f"{text}(string)" if text in ("list", "map") else text
        raise error("Invalid quoted type constraints", f"Write the type without quotes: {modern}", expr.span)
    if (keyword := as_keyword(expr)) in ("list", "map"):
        expr = parse_expression(Source(expr.span.source.name, f"{keyword}(any)"))
    return read_constraint(expr)


def _read_validation(name: str, block: Block) -> Condition:
    rule = read_condition(block)
    if not any(found.root == "var" and first_step(found) == name for found in references(rule.condition)):
        detail = f"The condition must refer to var.{name}, the value that it is there to test."
        raise error("Invalid variable validation condition", detail, rule.condition.span)
    return rule
