"""Finds changes that a plan hides: `"${unknown}-${var.size}"` is unknown whatever the size."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trueup.base.diagnostics import TrueupError
from trueup.editing.origins.trail import Context
from trueup.engine.evaluation.subject import Subject
from trueup.engine.graph.decoder import Decoder
from trueup.engine.graph.nodes import LocalNode, ModuleNode, VariableNode
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.references import children
from trueup.hcl.syntax.tree import Expr, Reference
from trueup.values.value import ANY_EPHEMERAL, ANYTHING, Value


class _Use(NamedTuple):
    expr: Expr
    context: Context

    def value(self) -> Value:
        try:
            return evaluate(self.expr, self.context.scope)
        except TrueupError:
            return ANYTHING  # As where it needs the name of a loop around it.

    def sources(self) -> list[_Use]:
        """What it is made from."""
        frame = self.context.frame
        if not isinstance(self.expr, Reference):
            return [_Use(part, self.context) for part in children(self.expr)]
        if binding := self.context.bound.get(self.expr.root):
            return [_Use(binding.collection, binding.context)]
        named = frame and frame.module.find(self.expr)
        match frame and named and named.node:
            case LocalNode() as node if frame:
                return [_Use(node.local.expr, Context.of_module(frame))]
            case VariableNode() as node if frame and (call := frame.module.config.call):
                argument = call.arguments.get(node.variable.name)
                return [_Use(argument.expr, Context.of_call(frame))] if argument else []
            case ModuleNode() as node if frame:
                names = {step.key for step in self.expr.steps if isinstance(step.key, str)}
                return [
                    _Use(output.output.expr, Context.of_module(child))
                    for child in frame.children.get(node.expansion.call.name, {}).values()
                    for name, output in child.module.outputs.items()
                    if name in names
                ]
        return []


def hidden_changes(old: Subject, new: Subject) -> Iterator[str]:
    """The arguments that are not wholly known in either plan, and are made from values that differ."""
    for name, value in old.config.data.items():
        if not value.is_wholly_known and not new.config.data[name].is_wholly_known:
            sides = (
                [
                    _Use(expr, Context.of_instance(subject))
                    for expr in _expressions(subject.node.decoder, name)
                ]
                for subject in (old, new)
            )
            if _differ(*sides):
                yield name


def _expressions(decoder: Decoder, name: str) -> Iterator[Expr]:
    if attribute := decoder.attributes.get(name):
        yield attribute.expr
    for child in decoder.blocks[name][1] if name in decoder.blocks else ():
        yield from [child.for_each] if child.for_each else []
        for inner in sorted({*child.decoder.attributes, *child.decoder.blocks}):
            yield from _expressions(child.decoder, inner)


def _differ(old: list[_Use], new: list[_Use]) -> bool:
    pending, visited = [(old, new)], set[object]()
    while pending:
        ours, theirs = pending.pop()
        if len(ours) != len(theirs):
            return True
        for first, second in zip(ours, theirs, strict=True):
            if (key := (first.expr, first.context.scope)) in visited:
                continue
            visited.add(key)
            before, after = first.value(), second.value()
            if not (before.is_wholly_known and after.is_wholly_known):
                pending.append((first.sources(), second.sources()))
            elif before != after and not before.flags & ANY_EPHEMERAL:
                return True
    return False
