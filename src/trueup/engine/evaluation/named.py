"""The values of variables, outputs and module calls."""

from collections.abc import Mapping

from trueup.base.diagnostics import Span, error
from trueup.config.loading.inputs import Input, prepare_variable
from trueup.config.model import Output, Variable
from trueup.engine.evaluation.frame import Frame
from trueup.engine.graph.nodes import ModuleNode
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.tree import Attribute
from trueup.values.convert import ConversionError
from trueup.values.value import ANY_EPHEMERAL, ANY_SENSITIVE, ANYTHING, EPHEMERAL, SENSITIVE, Value, object_of


def root_variable(variable: Variable, given: Input | None) -> Value:
    if given is None:
        return prepare_variable(variable, None, variable.block.header)
    return prepare_variable(variable, given.value, given.span or variable.block.header)


def module_variable(variable: Variable, frame: Frame) -> Value:
    argument = _argument(variable, frame)
    if argument is None:
        return prepare_variable(variable, None, variable.block.header)
    value = evaluate(argument.expr, frame.call_scope)
    if value.flags & ANY_EPHEMERAL and not variable.ephemeral:
        detail = (
            f'The variable "{variable.name}" can\'t take an ephemeral value unless it says ephemeral = true.'
        )
        raise error("Ephemeral value not allowed", detail, argument.expr.span)
    return prepare_variable(variable, value, argument.expr.span)


def argument_span(variable: Variable, frame: Frame, inputs: Mapping[str, Input]) -> Span:
    """Where a variable was given its value, unless showing that line would show a secret."""
    if variable.sensitive or variable.ephemeral:
        return variable.block.header
    if argument := _argument(variable, frame):
        return argument.expr.span
    given = None if frame.caller else inputs.get(variable.name)
    return (given and given.span) or variable.block.header


def output_value(output: Output, frame: Frame) -> Value:
    value = evaluate(output.expr, frame)
    if output.constraint:
        try:
            value = output.constraint.apply(value)
        except ConversionError as problem:
            detail = f'The value of output "{output.name}" doesn\'t fit its type: {problem}.'
            raise error("Invalid output value", detail, output.expr.span) from None
    if output.ephemeral and not frame.caller:
        detail = "A root module's outputs are stored, so they can't be ephemeral."
        raise error("Ephemeral output not allowed", detail, output.block.header)
    if value.flags & ANY_EPHEMERAL and not output.ephemeral:
        detail = (
            "This output's value is ephemeral. Say ephemeral = true in a child module, "
            "or use ephemeralasnull()."
        )
        raise error("Ephemeral value not allowed", detail, output.expr.span)
    if not frame.caller:
        if value.flags & ANY_SENSITIVE and not output.sensitive:
            detail = (
                "This output holds a sensitive value. If exporting it is meant, add:\n    sensitive = true"
            )
            raise error("Output refers to sensitive values", detail, output.block.header)
        value = value.deeply_unmarked()
    return value.marked(SENSITIVE * output.sensitive | EPHEMERAL * output.ephemeral)


def module_value(node: ModuleNode, frame: Frame) -> Value:
    instances = {
        key: object_of({each.output.name: child.values.get(each, ANYTHING) for each in node.outputs})
        for key, child in frame.children[node.expansion.call.name].items()
    }
    return frame.expansions[node.expansion].assemble(instances)


def _argument(variable: Variable, frame: Frame) -> Attribute | None:
    call = frame.module.config.call
    return call.arguments.get(variable.name) if call and frame.caller else None
