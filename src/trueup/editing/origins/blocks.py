"""Follows a goal through a resource's body and its nested blocks, to an expression or an insertion."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from trueup.base.diagnostics import Span, TrueupError
from trueup.editing.origins import writing
from trueup.editing.origins.edits import Argument, CodeEdit, NewBlock, OldBlock, Place
from trueup.editing.origins.evaluator import elements
from trueup.editing.origins.goals import Gap, Goal, Member, Step, Verb, key_of, patched
from trueup.editing.origins.likeness import position_of, text_of
from trueup.editing.origins.loops import invert
from trueup.editing.origins.trail import Binding, Context, EditCandidate, Hop, WalkPosition
from trueup.editing.origins.walker import Walker
from trueup.engine.evaluation.subject import Subject
from trueup.engine.graph.decoder import Child, Decoder
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.tree import Block, Body
from trueup.hcl.writing.write import quote
from trueup.schema import Nested, Nesting
from trueup.values.likeness import is_empty, is_zero
from trueup.values.paths import parts
from trueup.values.value import ANYTHING, NULL, Value, object_of, tuple_of


def follow_instance(
    tracer: Walker, subject: Subject, goal: Goal, live: Value = NULL
) -> Iterator[EditCandidate]:
    """`live` is the whole object, from which a new block takes the arguments that it must have."""
    node = subject.node
    return BodyWalk(tracer, node.block.block, node.decoder, Context.of_instance(subject), live).follow(goal)


class _WrittenBlock(NamedTuple):
    """One nested block, as written or as a `dynamic` block made it from the element at `step`."""

    child: Child
    context: Context
    step: Step | None = None

    @property
    def block(self) -> Block:
        block = self.child.block
        return block.body.content({"content": 0}).blocks[0] if self.child.for_each else block

    def value(self) -> Value:
        try:
            return self.child.decoder.decode(self.context.scope) if self.context.scope else ANYTHING
        except TrueupError:
            return ANYTHING


@dataclass
class BodyWalk:
    tracer: Walker
    block: Block
    decoder: Decoder
    context: Context
    live: Value = NULL

    def follow(self, goal: Goal) -> Iterator[EditCandidate]:
        name, inner = str(goal.path[0]), goal.inward()
        declared = self.decoder.shape.attributes.get(name)
        if attribute := self.decoder.attributes.get(name):
            yield from self._written(attribute, inner)
        elif declared and not (declared.optional or declared.required):
            yield self._dead_end(name, f"Code can't set {name}, since the provider computes it.")
        elif nested := writing.nested_shape(self.decoder.shape, name):
            yield from self._nested(name, nested, inner)
        elif declared and inner.verb is Verb.PUT:
            yield from self._insertion(
                f"{name}, not set", lambda body: Argument(self.block.span, body, name), inner
            )
        else:
            yield self._dead_end(name, f"The code doesn't set {name}.")

    def _written(self, attribute: tree.Attribute, goal: Goal) -> Iterator[EditCandidate]:
        at = WalkPosition(attribute.expr, self.context, goal).noting(attribute.name, attribute.name_span)
        body, candidates = self.block.body, self.tracer.follow_or_overlay(at)
        is_literal = isinstance(attribute.expr, tree.Literal | tree.ObjectExpr | tree.TupleExpr)
        is_unset = is_literal and not goal.path and is_empty(goal.value)
        if is_unset and self._is_own(attribute.span):
            yield EditCandidate(at.trail, (CodeEdit(Argument(self.block.span, body, attribute.name)),))
        yield from candidates

    def _insertion(self, label: str, place: Callable[[Body], Place], goal: Goal) -> Iterator[EditCandidate]:
        yield EditCandidate((Hop(self.block.header, label),), (CodeEdit(place(self.block.body), goal),))

    def _is_own(self, span: Span) -> bool:
        """Whether something is written in this very block, and not merged in from an override file."""
        body = self.block.body.span
        return span.source is body.source and body.start <= span.start < body.end

    def _dead_end(self, label: str, reason: str) -> EditCandidate:
        return EditCandidate((Hop(self.block.header, label),), reason=reason)

    def _nested(self, name: str, nested: Nested, goal: Goal) -> Iterator[EditCandidate]:
        made = list(self._made(name))
        live = parts(self.live).get(name, NULL)
        if nested.nesting in (Nesting.SINGLE, Nesting.GROUP):
            live = tuple_of([live] if live.is_present else [])
            is_gone = not goal.path and goal.value.is_null
            goal = Goal((0,), verb=Verb.DROP) if is_gone else goal.under(0)
        if not goal.path:
            first = made[0].child.block if made else self.block
            yield EditCandidate(
                (Hop(first.header, name),), reason=f"The {name} blocks can't be replaced as a whole."
            )
            return
        step = goal.path[0]
        chosen, part = self._choose(made, step), parts(live).get(key_of(step, live) or 0, NULL)
        if chosen and goal.drops_here:
            yield from self._removal(name, chosen, is_last=len(made) == 1 and is_empty(live))
        elif chosen and len(goal.path) > 1:
            inner = BodyWalk(self.tracer, chosen.block, chosen.child.decoder, chosen.context, part)
            yield from inner.follow(goal.inward())
        elif chosen or goal.verb is Verb.DROP or isinstance(step, Member):
            yield self._dead_end(name, f"No {name} block can be told to be the one that changed.")
        else:
            yield from self._addition(name, nested, goal, part, made)

    def _made(self, name: str) -> Iterator[_WrittenBlock]:
        for child in self._children(name):
            if child.for_each is None:
                yield _WrittenBlock(child, self.context)
                continue
            for step, key, item in elements(self.tracer.evaluator.value(child.for_each, self.context)):
                names = {child.iterator: object_of({"key": key, "value": item})}
                bound = {child.iterator: Binding(child.for_each, self.context, step, is_pair=True)}
                yield _WrittenBlock(child, self.context.inner(names, bound), step)

    def _children(self, name: str) -> list[Child]:
        return self.decoder.blocks[name][1] if name in self.decoder.blocks else []

    def _choose(self, made: list[_WrittenBlock], step: Step) -> _WrittenBlock | None:
        if isinstance(step, str):
            return next((block for block in made if self._label(block) == step), None)
        position = (
            position_of(step.value, [block.value() for block in made]) if isinstance(step, Member) else step
        )
        return made[position] if isinstance(position, int) and position < len(made) else None

    def _label(self, made: _WrittenBlock) -> str | None:
        label = made.child.label
        return (
            text_of(self.tracer.evaluator.value(label, made.context)) if label else made.child.block.labels[0]
        )

    def _removal(self, name: str, made: _WrittenBlock, is_last: bool) -> Iterator[EditCandidate]:
        child, body = made.child, self.block.body
        if child.for_each and made.step is not None:
            at = WalkPosition(child.for_each, self.context, Goal((made.step,), verb=Verb.DROP))
            yield from self.tracer.follow(at.noting(f'dynamic "{name}"'))
        elif self._is_own(child.block.span):
            edits = [CodeEdit(OldBlock(child.block.span, child.block, body))]
            declared = self.decoder.shape.attributes.get(name)
            if is_last and declared and declared.computed and len(self._children(name)) == 1:
                # With no block left, the provider would stop looking after these at all.
                edits.append(CodeEdit(Argument(self.block.span, body, name), Goal((), tuple_of([]))))
            yield EditCandidate((Hop(child.block.header, name),), tuple(edits))
        else:
            yield self._dead_end(name, f"The {name} block is in an override file.")

    def _addition(
        self, name: str, nested: Nested, goal: Goal, live: Value, made: list[_WrittenBlock]
    ) -> Iterator[EditCandidate]:
        step, shape = goal.path[0], nested.block
        following = made[step.before :] if isinstance(step, Gap) and step.before is not None else []
        before = following[0].child.block if following else None
        if not before and made and isinstance(body := self.block.body, tree.NativeBody):
            # It goes with the others of its kind.
            before = next((b for b in body.blocks if b.span.start >= made[-1].child.block.span.end), None)
        if before and before.span.source is not self.block.span.source:
            before = None
        header = f"{name} {quote(step)}" if isinstance(step, str) else name
        if len(goal.path) > 1:
            contents = [writing.essentials(shape, live, lambda value: False)]
        else:
            for child in self._children(name):
                position = following[0].step if following and following[0].child is child else None
                gap = Gap(position if isinstance(position, int) else None)
                yield from self._new_element(name, child, goal.value, gap)
            terse = writing.is_set if name in self.decoder.shape.blocks else writing.is_telling
            # An empty text is written last of all, for an argument whose default is another.
            keeps = terse, lambda value: not is_empty(value), writing.is_set_or_text
            forms = [writing.essentials(shape, goal.value, keep) for keep in keeps]
            contents = list(dict.fromkeys([writing.without_blank_blocks(shape, forms[0]), *forms]))
        for content in contents:
            place = partial(
                NewBlock, self.block.span, header=header, content=content, shape=shape, before=before
            )
            yield from self._insertion(
                f"a new {name} block", place, goal.inward() if len(goal.path) > 1 else Goal(())
            )

    def _new_element(self, name: str, child: Child, wanted: Value, gap: Gap) -> Iterator[EditCandidate]:
        """A `dynamic` block makes one more if its collection gains the right element."""
        if child.for_each is None or any(written for _, written in child.decoder.blocks.values()):
            return
        pieces: list[Goal] = []
        for key, item in parts(wanted).items():
            attribute = child.decoder.attributes.get(str(key))
            if attribute is None and is_zero(item):
                continue
            inverted = (
                invert(self.tracer.evaluator, attribute.expr, self.context, child.iterator, item)
                if attribute
                else None
            )
            if inverted is None:
                return
            pieces += inverted
        if not pieces or any(not isinstance(step, str) for piece in pieces for step in piece.path):
            return
        pair = parts(patched(NULL, pieces))
        if "value" in pair:
            label = text_of(pair.get("key", NULL))
            is_keyed = self.tracer.evaluator.value(child.for_each, self.context).type.is_keyed
            goal = Goal(
                (label if is_keyed and label is not None else gap,), pair["value"], is_map_key=is_keyed
            )
            at = WalkPosition(child.for_each, self.context, goal).noting(f'dynamic "{name}"')
            yield from (candidate for candidate in self.tracer.follow_or_overlay(at) if candidate.edits)
