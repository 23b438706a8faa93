"""Where a backward walk stands, how it got there, and what it ends in."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import NamedTuple

from trueup.base.addresses import Instance, Key
from trueup.base.diagnostics import Span
from trueup.editing.origins.edits import CodeEdit, Place
from trueup.editing.origins.goals import Goal, Step, Verb
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.subject import Subject
from trueup.engine.graph.nodes import ExpansionNode, ResourceNode
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.tree import Expr, Template
from trueup.values.paths import parts
from trueup.values.value import Value

_LARGEST_DEFAULT = 100
"""In plain values. A copy of a module's table would stop following the module."""


class Hop(NamedTuple):
    span: Span
    label: str
    """Names only, since code may hold a secret."""

    def __str__(self) -> str:
        return self.text(str)

    def text(self, shown_name: Callable[[str], str]) -> str:
        return f"{shown_name(self.span.source.name)}:{self.span.line}  {self.label}"


class EditCandidate(NamedTuple):
    """Edits that would meet a goal, and how they were reached. With no edits, it is a dead end."""

    trail: tuple[Hop, ...]
    edits: tuple[CodeEdit, ...] = ()
    reason: str = ""
    """For a dead end, a sentence on why it is one."""
    reads: tuple[Instance, Step] | None = None
    """The attribute of another resource that it ends in."""
    is_given: bool = False
    """Whether it ends in a value that comes from outside the files."""
    is_name: bool = False
    """Whether it ends in what names something: another object's ID or name, or the key of a loop."""
    root_references: tuple[tuple[str, str], ...] = ()
    """The IDs in the live value of objects that only the root can refer to, each with the code that does."""
    passed: tuple[WalkPosition, ...] = ()
    """The references, templates and comparisons that the value came through, from the resource backwards."""

    @property
    def ends_in_template(self) -> bool:
        return bool(self.passed) and isinstance(self.passed[-1].expr, Template)


class Binding(NamedTuple):
    """What a loop's name stands for: an element of a collection, or if `step` is None, its key."""

    collection: Expr
    context: Context
    step: Step | None
    is_pair: bool = False
    """Whether the name has `key` and `value`, as `each` does."""


@dataclass(frozen=True, eq=False)
class Context:
    """The names that an expression sees. A constant sees none."""

    scope: Scope | None = None
    frame: Frame | None = None
    bound: Mapping[str, Binding] = field(default_factory=dict)

    @classmethod
    def of_module(cls, frame: Frame) -> Context:
        return cls(frame, frame)

    @classmethod
    def of_instance(cls, subject: Subject) -> Context:
        return cls._repeated(subject.frame, subject.node, subject.address.key, subject.scope)

    @classmethod
    def of_block(cls, frame: Frame, node: ResourceNode, key: Key) -> Context:
        """That of an instance which is known only by its key."""
        return cls._repeated(frame, node, key, frame.child(frame.expansions[node].names(key)))

    @classmethod
    def of_call(cls, callee: Frame) -> Context:
        """That of the arguments at the call that made a module instance."""
        assert callee.caller
        name, key = callee.address[-1]
        return cls._repeated(callee.caller, callee.caller.module.expansions[name], key, callee.call_scope)

    @classmethod
    def _repeated(
        cls, frame: Frame, node: ResourceNode | ExpansionNode, key: Step | None, scope: Scope | None
    ) -> Context:
        for_each = (node.block if isinstance(node, ResourceNode) else node.call).repetition.for_each
        bound = {"each": Binding(for_each, cls.of_module(frame), key, is_pair=True)} if for_each else {}
        return cls(scope, frame, bound)

    def inner(self, names: Mapping[str, Value], bound: Mapping[str, Binding]) -> Context:
        scope = self.scope or Scope({}, {})
        return Context(scope.child(names), self.frame, {**self.bound, **bound})


@dataclass(frozen=True)
class WalkPosition:
    """Where a backward walk stands: an expression, and the goal for its value."""

    expr: Expr
    context: Context
    goal: Goal
    trail: tuple[Hop, ...] = ()
    depth: int = 0

    def to(self, expr: Expr, goal: Goal | None = None, context: Context | None = None) -> WalkPosition:
        return WalkPosition(expr, context or self.context, goal or self.goal, self.trail, self.depth)

    def noting(self, label: str, span: Span | None = None) -> WalkPosition:
        return replace(self, trail=(*self.trail, Hop(span or self.expr.span, label)))

    def candidate(
        self, label: str, place: Place, goal: Goal | None = None, span: Span | None = None
    ) -> EditCandidate:
        return EditCandidate(self.noting(label, span).trail, (CodeEdit(place, goal or self.goal),))

    def dead_end(self, label: str, reason: str) -> EditCandidate:
        return EditCandidate(self.noting(label).trail, reason=reason)


def with_references(candidate: EditCandidate, references: tuple[tuple[str, str], ...]) -> EditCandidate:
    """The same, with code in place of each of some texts in what it writes."""
    edits = (CodeEdit(place, replace(goal, references=references)) for place, goal in candidate.edits)
    return candidate._replace(edits=tuple(edits))


def with_overrides(
    candidates: Iterable[EditCandidate], overrides: Iterable[EditCandidate], of_names: bool = False
) -> Iterator[EditCandidate]:
    """An override stands in for a place that is shared or may not be edited, never for a dead end.

    One that the code itself provides for may be one `of_names` and of templates too.
    """
    has_edits = False
    for candidate in candidates:
        has_edits |= bool(candidate.edits) or (of_names and (candidate.is_name or candidate.ends_in_template))
        yield candidate
    if has_edits:
        yield from overrides


def together(walks: Sequence[Iterator[EditCandidate]]) -> Iterator[EditCandidate]:
    """Candidates that take one from each walk: the best of each, then the next best, and so on."""
    if len(walks) < 2:
        yield from walks[0] if walks else ()
        return
    chosen, usable = [], []
    for walk in walks:
        first = next(walk)
        usable.append(filter(attrgetter("edits"), walk))
        chosen.append(first if first.edits else next(usable[-1], first))
    if dead := [candidate for candidate in chosen if not candidate.edits]:
        yield dead[0]
        return
    while True:
        yield EditCandidate(chosen[0].trail, tuple(edit for candidate in chosen for edit in candidate.edits))
        following = [next(walk, None) for walk in usable]
        if not any(following):
            return
        chosen = [new or old for new, old in zip(following, chosen, strict=True)]


def writing_default(goal: Goal, candidate: EditCandidate) -> EditCandidate:
    """A candidate that writes out a default with the goal met in it, if that default may be written."""
    default = goal.current
    is_plain = default.is_wholly_known and not default.deep_marks
    if goal.path and _size(default) > _LARGEST_DEFAULT:
        return EditCandidate(
            candidate.trail, reason="The default that gives this value is too large to write out."
        )
    if not goal.path or (is_plain and (goal.verb is Verb.PUT or default.is_present)):
        return candidate
    return EditCandidate(candidate.trail, reason="The default that gives this value can't be written out.")


def _size(value: Value) -> int:
    return sum(map(_size, parts(value).values())) or int(not value.is_null)
