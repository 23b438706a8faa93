"""Follows a reference to where its name is given a value."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from trueup.addresses import Instance, Key
from trueup.drift.origins.edits import Argument, JsonValue, Replacement
from trueup.drift.origins.goals import Document, Goal, Step, steps_of
from trueup.drift.origins.trail import Binding, Context, Cursor, Lead, filling, then_nearer
from trueup.engine.evaluation.frame import Frame
from trueup.engine.static.nodes import LocalNode, ModuleNode, ResourceNode, VariableNode
from trueup.hcl import tree
from trueup.values.value import ANYTHING

if TYPE_CHECKING:
    from trueup.drift.origins.trace import Tracer


def fixed_steps(steps: Iterable[tree.Step]) -> tuple[Step, ...]:
    return steps_of(tuple(step.key for step in steps))


def follow_reference(tracer: Tracer, at: Cursor, reference: tree.Reference) -> Iterator[Lead]:
    frame, steps = at.context.frame, fixed_steps(reference.steps)
    label = ".".join([reference.root, *(s.key for s in reference.steps if isinstance(s.key, str))])
    here = at.noting(label)
    if binding := at.context.bound.get(reference.root):
        return _element(tracer, here, binding, at.goal.under(*steps))
    found = frame and frame.module.find(reference)
    if not frame or not found:
        return iter([Lead(here.trail, reason=f"The value comes from {label}.")])
    node, value = found.node, frame.values.get(found.node, ANYTHING)
    goal = at.goal.under(*steps[found.steps :]).within(value)
    match node:
        case LocalNode():
            return tracer.follow(here.to(node.local.expr, goal, Context.of_module(frame)))
        case VariableNode() if node.variable.is_secret:
            return iter([Lead(here.trail, reason=f"{node.name} is sensitive.")])
        case VariableNode():
            given = _argument if frame.caller else _input
            return given(tracer, here.to(reference, goal), frame, node)
        case ModuleNode():
            return _output(tracer, here.to(reference, goal), frame, node)
    assert isinstance(node, ResourceNode)
    key, goal = _instance_key(goal, frame.expansions[node].items if node in frame.expansions else [None])
    instance = Instance(frame.address, node.block.address, key)
    reads = (instance, goal.path[0]) if goal.path else None
    return iter([Lead(here.trail, reason=f"The value comes from {instance}.", reads=reads)])


def _instance_key(goal: Goal, keys: Iterable[Key]) -> tuple[Key, Goal]:
    if None in keys or not goal.path or not isinstance(key := goal.path[0], str | int):
        return None, goal
    return key, goal.inward()


def _element(tracer: Tracer, at: Cursor, binding: Binding, goal: Goal) -> Iterator[Lead]:
    is_value = not binding.is_pair or goal.path[:1] == ("value",)
    if binding.step is None or not is_value:
        return iter([Lead(at.trail, reason="The value comes from the key of a loop.")])
    goal = (goal.inward() if binding.is_pair else goal).under(binding.step)
    return tracer.follow(at.to(binding.collection, goal, binding.context))


def _argument(tracer: Tracer, at: Cursor, frame: Frame, node: VariableNode) -> Iterator[Lead]:
    call, name = frame.module.config.call, node.variable.name
    assert call
    if argument := call.arguments.get(name):
        at = at.to(argument.expr, context=Context.of_call(frame))
        whole = Replacement(argument.expr.span, argument.expr, tracer.value(argument.expr, at.context))
        overrides = [] if at.goal.path else [at.lead(f"the argument {name}", whole)]
        yield from then_nearer(tracer.follow_or_overlay(at), overrides)
    elif isinstance(body := call.block.body, tree.NativeBody):
        default = node.variable.default_expr or node.variable.block
        place = Argument(call.block.span, body, name, at.goal.current)
        yield filling(at.goal, at.lead(f"the default of {node.name}", place, span=default.span))
    else:
        yield Lead(at.trail, reason=f"{call.block.span.source.name} is in the JSON syntax.")


def _input(tracer: Tracer, at: Cursor, frame: Frame, node: VariableNode) -> Iterator[Lead]:
    given = tracer.inputs.get(node.variable.name)
    expr = given.expr if given else node.variable.default_expr
    if expr is None:
        origin = given.origin if given and given.origin else "by the program that runs trueup"
        beside = ", beside a sensitive value" if origin.startswith("on ") else ""
        yield Lead(at.trail, reason=f"{node.name} was given {origin}{beside}.", is_given=True)
        return
    leads = tracer.follow(at.to(expr, context=Context()))
    text = expr.span.source.text
    if given and text.lstrip("\ufeff \t\r\n").startswith("{") and Document() not in at.goal.path[1:]:
        # JSON has no expressions, so the whole value can be patched and written back.
        whole = at.lead("", JsonValue(expr.span, given.value)).changes
        leads = (lead._replace(changes=whole) if lead.changes else lead for lead in leads)
    yield from leads


def _output(tracer: Tracer, at: Cursor, frame: Frame, node: ModuleNode) -> Iterator[Lead]:
    instances = frame.children.get(node.expansion.call.name, {})
    key, goal = _instance_key(at.goal, instances)
    child = instances.get(key)
    output = child and goal.path and not goal.drops_here and child.module.outputs.get(str(goal.path[0]))
    if not child or not output:
        return iter([Lead(at.trail, reason="The value is a module as a whole.")])
    at = replace(at, goal=goal.inward()).noting(output.name, output.output.block.header)
    return tracer.follow(at.to(output.output.expr, context=Context.of_module(child)))
