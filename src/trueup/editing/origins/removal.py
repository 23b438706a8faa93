"""Finds what to take out of the code so that it no longer has an instance."""

from __future__ import annotations

from collections.abc import Container, Iterator

from trueup.base.addresses import Instance, Key, Mode
from trueup.config.model import Repetition
from trueup.editing.origins.edits import CodeEdit, OldBlock
from trueup.editing.origins.goals import Goal, Member, Verb, step_to
from trueup.editing.origins.likeness import text_of
from trueup.editing.origins.trace import Tracer
from trueup.editing.origins.trail import Context, EditCandidate, Hop, WalkPosition
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.subject import Subject
from trueup.hcl.syntax import tree
from trueup.values.types import Kind
from trueup.values.value import integer, string


def follow_removal(tracer: Tracer, subject: Subject, gone: Container[Instance]) -> Iterator[EditCandidate]:
    """`gone` are all the instances that are to go. A module instance with nothing else in it goes whole."""
    emptied, frame = [], subject.frame
    while frame.caller and _is_emptied(frame, gone):
        emptied.append(frame)
        frame = frame.caller
    for module in reversed(emptied):
        assert module.caller
        name, key = module.address[-1]
        call = module.caller.module.expansions[name].call
        siblings = {key: _is_emptied(child, gone) for key, child in module.caller.children[name].items()}
        yield from _follow(tracer, module.caller, call.block, call.repetition, key, siblings)
    address, block = subject.address, subject.node.block
    keys = {key: address._replace(key=key) in gone for key in subject.frame.expansions[subject.node].items}
    yield from _follow(tracer, subject.frame, block.block, block.repetition, address.key, keys)


def _is_emptied(frame: Frame, gone: Container[Instance]) -> bool:
    return all(
        node in frame.expansions
        and all(Instance(frame.address, resource, key) in gone for key in frame.expansions[node].items)
        for resource, node in frame.module.resources.items()
        if resource.mode is Mode.MANAGED
    ) and all(_is_emptied(child, gone) for call in frame.children.values() for child in call.values())


def _follow(
    tracer: Tracer, frame: Frame, block: tree.Block, repetition: Repetition, key: Key, gone: dict[Key, bool]
) -> Iterator[EditCandidate]:
    context = Context.of_module(frame)
    whole = EditCandidate((Hop(block.header, "the block"),), (CodeEdit(OldBlock(block.span, block)),))
    if repetition.for_each:
        is_set = tracer.evaluator.value(repetition.for_each, context).type.kind is Kind.SET
        goal = Goal((Member(string(str(key))) if is_set else str(key),), verb=Verb.DROP)
        yield from tracer.follow(WalkPosition(repetition.for_each, context, goal).noting("for_each"))
    elif repetition.enabled:
        yield from tracer.falsify(WalkPosition(repetition.enabled, context, Goal(())).noting("enabled"))
    elif not repetition.count or (all(gone.values()) and isinstance(repetition.count, tree.Literal)):
        yield whole
    else:
        assert isinstance(key, int)
        kept = max((index + 1 for index in range(len(gone)) if not gone[index]), default=0)
        at = WalkPosition(repetition.count, context, Goal((), integer(kept))).noting("count")
        if key < kept:
            yield EditCandidate(at.trail, reason="A lower count would renumber the instances after this one.")
        else:
            yield from _lower_count(tracer, at, key)


def _lower_count(tracer: Tracer, at: WalkPosition, index: int) -> Iterator[EditCandidate]:
    match expr := at.expr:
        case tree.Parentheses():
            yield from _lower_count(tracer, at.to(expr.inner), index)
        case tree.Call(name="length", arguments=[items]):
            listed = tracer.evaluator.value(items, at.context)
            if listed.is_present and listed.type.is_sequence:
                goal = Goal((step_to(listed, index),), verb=Verb.DROP)
                yield from tracer.follow(at.noting("length()").to(items, goal))
                return
            yield at.dead_end("length()", "The count is not the length of a list.")
        case tree.Conditional() if text_of(tracer.evaluator.value(expr.condition, at.context)) == "true":
            if not isinstance(expr.if_true, tree.Literal) or at.goal.value.data:
                yield from _lower_count(tracer, at.to(expr.if_true), index)
            if not at.goal.value.data:
                yield from tracer.falsify(at.to(expr.condition))
        case _:
            yield from tracer.follow(at)
