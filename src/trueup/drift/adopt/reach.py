"""Proves that each variable still reaches what it reached before an edit.

A plan compares values, so it can't see that `image = "shop:${var.tag}"` has become `image = "shop:1.0"`, or
has moved to another container. The next release would. So the code of each edited resource is read before
and after, for the references that lead to each of its places. A place names blocks and elements by
identity, never by position.

A reference may go only with what it gave, as when an element was taken out of a list by hand. An edit is
also refused if it leaves a conditional with both branches alike, since the switch would then reach nothing.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from trueup.base.diagnostics import TrueupError
from trueup.editing.origins.choices import is_fallback
from trueup.editing.origins.evaluator import Evaluator, elements
from trueup.editing.origins.goals import Step, fixed_steps, key_of
from trueup.editing.origins.likeness import is_same, text_of
from trueup.editing.origins.pairing import identity_of
from trueup.editing.origins.trail import Binding, Context
from trueup.engine.evaluation.subject import Subject
from trueup.engine.graph.decoder import Child, Decoder
from trueup.engine.graph.nodes import LocalNode, VariableNode
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.references import children, references
from trueup.hcl.syntax.tree import Expr
from trueup.knowledge.table import knowledge_of
from trueup.values.paths import parts
from trueup.values.value import ANYTHING, Value, object_of

_PASSED_THROUGH = frozenset(
    ("jsonencode", "yamlencode", "tolist", "tomap", "toset", "merge", "concat", "setsubtract", "try")
)
"""Functions whose result has its arguments' parts, at the same keys."""
_MAX_DEPTH = 120


class _Place(NamedTuple):
    names: tuple[Hashable, ...] = ()
    is_single: bool = True
    """False among elements that have no identity, and so share one place."""

    def inner(self, name: Hashable) -> _Place:
        return _Place(self.names, False) if name is None else _Place((*self.names, name), self.is_single)


@dataclass
class _Reach:
    """What one resource's code refers to."""

    subject: Subject
    evaluator: Evaluator
    uses: dict[tuple[_Place, str], list[Value]] = field(default_factory=dict)
    """By a place and a name that leads to it, the values of what is written there with that name."""
    written: dict[tuple[Hashable, ...], set[Value]] = field(default_factory=dict)
    """The values at each place."""
    idle_switches: int = 0
    _visited: set[Hashable] = field(default_factory=set)

    def body(self, decoder: Decoder, context: Context, place: _Place) -> _Reach:
        for name, attribute in decoder.attributes.items():
            self._expression(attribute.expr, context, place.inner(name), (), None, 0)
        for name, (_, written) in decoder.blocks.items():
            for child in written:
                for inner in self._contexts(child, context):
                    identity = self._identity(name, _decoded(child.decoder, inner))
                    is_only = len(written) == 1 and not child.for_each
                    self.body(
                        child.decoder, inner, place.inner(name).inner(identity or (name if is_only else None))
                    )
        return self

    def _contexts(self, child: Child, context: Context) -> Iterator[Context]:
        if child.for_each is None:
            yield context
            return
        for step, key, item in elements(self.evaluator.value(child.for_each, context)):
            bound = {child.iterator: Binding(child.for_each, context, step, is_pair=True)}
            yield context.inner({child.iterator: object_of({"key": key, "value": item})}, bound)

    def _identity(self, name: Hashable, element: Value) -> Hashable:
        identities = knowledge_of(self.subject.node.provider.node.address.source).identities
        return identity_of(element, identities.get(str(name), ()))

    def _expression(
        self,
        expr: Expr,
        context: Context,
        place: _Place,
        steps: tuple[Step, ...],
        gives: Value | None,
        depth: int,
    ) -> None:
        """`steps` lead to the part of the value that is used. `gives` is the whole value at the place."""
        # A name that is used twice on each step of a chain would double the work each time.
        visit = expr, context.frame, place, steps, gives
        if depth > _MAX_DEPTH or (
            isinstance(expr, tree.Reference) and expr.root == "local" and visit in self._visited
        ):
            return
        if isinstance(expr, tree.Reference):
            self._visited.add(visit)
        if gives is None:
            gives = self.evaluator.value(expr, context)
            self.written.setdefault(place.names, set()).update(
                [gives, *parts(gives).values()] if gives.type.is_sequence else [gives]
            )

        def follow(inner: Expr, path: tuple[Step, ...] = steps, within: Context = context) -> None:
            self._expression(inner, within, place, path, gives, depth + 1)

        match expr:
            case tree.ObjectExpr() if steps:
                if item := self.evaluator.item(expr, context, str(steps[0])):
                    follow(item[1], steps[1:])
            case tree.ObjectExpr():
                for key, item_expr in expr.items:
                    inner = place.inner(text_of(self.evaluator.value(key, context)))
                    self._expression(item_expr, context, inner, (), None, depth + 1)
            case tree.TupleExpr() if steps:
                position = key_of(steps[0], self.evaluator.value(expr, context))
                if isinstance(position, int) and position < len(expr.items):
                    follow(expr.items[position], steps[1:])
            case tree.TupleExpr():
                for element in expr.items:
                    identity = self._identity(place.names[-1], self.evaluator.value(element, context))
                    self._expression(element, context, place.inner(identity), (), None, depth + 1)
            case tree.Reference():
                self.uses.setdefault((place, _name(expr, context)), []).append(gives)
                if source := _source(expr, context, (*fixed_steps(expr.steps), *steps)):
                    follow(*source)
            case tree.Traversal():
                follow(expr.source, (*fixed_steps(expr.steps), *steps))
            case tree.Index():
                follow(expr.source, (str(text_of(self.evaluator.value(expr.key, context))), *steps))
                follow(expr.key, ())
            case tree.Conditional():
                sides = [self.evaluator.value(side, context) for side in (expr.if_true, expr.if_false)]
                self.idle_switches += sides[0].is_wholly_known and is_same(*sides) and not is_fallback(expr)
                follow(expr.condition, ())
                follow(expr.if_true)
                follow(expr.if_false)
            case tree.Call() if expr.name not in _PASSED_THROUGH:
                self._mentions(expr, context, place, gives)
            case tree.For(value=tree.Reference(root=name, steps=[])) if name == expr.value_name:
                self._mentions(expr, context, place, gives)
                follow(expr.collection)  # It only sifts its collection.
            case tree.For() | tree.Splat():
                self._mentions(expr, context, place, gives)
            case _:
                for part in children(expr):
                    follow(part)

    def _mentions(self, expr: Expr, context: Context, place: _Place, gives: Value) -> None:
        """For an expression in which the way of each part can't be told."""
        for reference in references(expr):
            self.uses.setdefault((place, _name(reference, context)), []).append(gives)


def lost_reach(old: Subject, new: Subject, evaluator: Evaluator) -> Iterator[str]:
    """Sentences on what an edit would cut off in one resource."""
    before, after = (
        _Reach(subject, evaluator).body(subject.node.decoder, Context.of_instance(subject), _Place())
        for subject in (old, new)
    )
    if after.idle_switches > before.idle_switches:
        yield f"It would make both branches of a condition alike in {new.address}."
    kept = {(place.names, name) for place, name in after.uses}
    for (place, name), values in before.uses.items():
        if (place.names, name) in kept or not (now := after.written.get(place.names)):
            continue
        is_pinned = any(value in now for value in values)
        if is_pinned or (place.is_single and name.rpartition(" ")[2].startswith("var.")):
            where = ".".join(part for part in dict.fromkeys(place.names) if isinstance(part, str))
            yield f"After the edit {name.rpartition(' ')[2]} would no longer reach {where} of {new.address}."


def _decoded(decoder: Decoder, context: Context) -> Value:
    try:
        return decoder.decode(context.scope) if context.scope else ANYTHING
    except TrueupError:
        return ANYTHING


def _name(reference: tree.Reference, context: Context) -> str:
    """A module's path and the named value, such as `var.tag`, without the steps into it."""
    names = [reference.root, *(step.key for step in reference.steps[:1] if isinstance(step.key, str))]
    module = context.frame.qualify("") if context.frame else ""
    return f"{module} {'.'.join(names)}"


def _source(
    reference: tree.Reference, context: Context, steps: tuple[Step, ...]
) -> tuple[Expr, tuple[Step, ...], Context] | None:
    """The expression that gives a name its value, with the steps into that and its context."""
    if binding := context.bound.get(reference.root):
        if binding.step is None or (binding.is_pair and steps[:1] != ("value",)):
            return None
        return binding.collection, (binding.step, *steps[binding.is_pair :]), binding.context
    frame = context.frame
    if not frame or not (named := frame.module.find(reference)):
        return None
    if isinstance(named.node, LocalNode):
        return named.node.local.expr, steps[named.steps :], Context.of_module(frame)
    call = frame.module.config.call
    if (
        isinstance(named.node, VariableNode)
        and call
        and (argument := call.arguments.get(named.node.variable.name))
    ):
        return argument.expr, steps[named.steps :], Context.of_call(frame)
    return None
