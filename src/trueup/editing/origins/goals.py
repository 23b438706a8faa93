"""A goal: the smallest change wanted in a value, at a path that leads into it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import TypeAlias

from trueup.editing.origins.likeness import position_of
from trueup.hcl.syntax import tree
from trueup.values.paths import Keys, child, parts, path_keys
from trueup.values.types import Kind
from trueup.values.value import NULL, Value, object_of, tuple_of


@dataclass(frozen=True)
class Member:
    """The element that has this value."""

    value: Value


@dataclass(frozen=True)
class Gap:
    """Where a new element goes: before a position, or else at the end. It ends a path."""

    before: int | None = None


@dataclass(frozen=True)
class Document:
    """Into a string, as the JSON or YAML that it holds."""

    is_yaml: bool = field(default=False, compare=False)


Step: TypeAlias = str | int | Member | Gap | Document


class Verb(Enum):
    PUT = auto()
    DROP = auto()
    """Remove the key or element that the last step names."""


@dataclass(frozen=True)
class Goal:
    path: tuple[Step, ...]
    value: Value = NULL
    verb: Verb = Verb.PUT
    is_map_key: bool = field(default=False, compare=False)
    """Whether the last step is a key of a map that the resource itself takes, such as a tag."""
    converts: bool = field(default=True, compare=False)
    """Whether the value will be converted, so that 1 serves as well as "1". In JSON it will not."""
    seen: tuple[Value | None, ...] = field(default=(), compare=False)
    """What is known to stand after no step, one step and so on, once defaults have been filled in."""
    references: tuple[tuple[str, str], ...] = ()
    """Texts in what is written, each with the code to write in its place."""

    @property
    def drops_here(self) -> bool:
        return self.verb is Verb.DROP and len(self.path) == 1

    @property
    def sets_key_here(self) -> bool:
        return self.verb is Verb.PUT and len(self.path) == 1 and isinstance(self.path[0], str)

    @property
    def current(self) -> Value:
        return (self.seen[0] if self.seen else None) or NULL

    def inward(self) -> Goal:
        return replace(self, path=self.path[1:], seen=self.seen[1:])

    def under(self, *steps: Step) -> Goal:
        """The same goal, for a value that holds this one at these steps."""
        return replace(self, path=(*steps, *self.path), seen=(*[None] * len(steps), *self.seen))

    def within(self, value: Value) -> Goal:
        """The goal for an expression that has this value. A set has no positions, so they become members."""
        path, seen, part = list(self.path), [*self.seen, *[None] * (len(self.path) + 1)], value
        for depth, step in enumerate([*self.path, Gap()]):
            if part.is_null:
                break
            seen[depth] = part
            if (key := key_of(step, part)) is None or (item := child(part, key)) is None:
                break
            if part.type.kind is Kind.SET:
                path[depth] = Member(item)
            part = item
        return replace(self, path=tuple(path), seen=tuple(seen[: len(path) + 1]))


def fixed_steps(steps: Iterable[tree.Step]) -> Keys:
    """The keys that a traversal such as `.a[0]` spells out."""
    return path_keys(tuple(step.key for step in steps))


def key_of(step: Step, holder: Value) -> str | int | None:
    """The key or position that a step names. The language takes "0" for 0, and 0 for "0"."""
    if isinstance(step, Member):
        return position_of(step.value, holder.data) if holder.type.is_sequence and holder.is_present else None
    if not isinstance(step, str | int):
        return None
    if holder.type.is_keyed:
        return str(step)
    return int(step) if isinstance(step, str) and step.isdecimal() else step


def step_to(holder: Value, key: str | int) -> Step:
    return Member(holder.data[key]) if holder.type.kind is Kind.SET else key


def patched(base: Value, goals: Sequence[Goal]) -> Value:
    """A value with the goals met. What is missing on the way to one is made."""
    if whole := [goal for goal in goals if not goal.path]:
        return whole[-1].value
    if not goals:
        return base
    items, added = parts(base), list[tuple[int | None, Value]]()
    inner: dict[str | int | None, list[Goal]] = {}
    for goal in goals:
        if isinstance(step := goal.path[0], Gap):
            added.append((step.before, goal.value))
        else:
            inner.setdefault(key_of(step, base), []).append(goal)
    is_keyed = base.type.is_keyed if base.is_present else isinstance(goals[0].path[0], str)
    for key, group in inner.items():
        if key is None or not (is_keyed or key in items):
            raise ValueError("the value has no such element")
        if any(goal.drops_here for goal in group):
            items.pop(key, None)
        else:
            items[key] = patched(items.get(key, NULL), [goal.inward() for goal in group])
    if is_keyed:
        return object_of({str(key): item for key, item in items.items()})
    end = len(parts(base))
    ranked = [(end if at is None else at, item) for at, item in added]
    ranked += [(int(at), item) for at, item in items.items()]
    return tuple_of([item for _, item in sorted(ranked, key=lambda entry: entry[0])])
