"""Follows a goal through the functions that join and sift lists."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from trueup.editing.origins.edits import Extension
from trueup.editing.origins.goals import Gap, Goal, Member, Step, Verb, key_of
from trueup.editing.origins.trail import EditCandidate, WalkPosition, together, with_overrides
from trueup.editing.origins.walker import Walker
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.tree import Expr
from trueup.values.paths import child, parts
from trueup.values.value import Value


def follow_concat(walker: Walker, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
    candidates = _follow_joined(walker, at, call.arguments)
    if at.goal.path == (Gap(),):
        return with_overrides(
            candidates, [at.candidate("a new argument", Extension(call.span, call, "concat"))]
        )
    return candidates


def follow_flatten(walker: Walker, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
    """Only for a written list of flat lists, which is `concat` by another name, or of single things."""
    if not isinstance(lists := call.arguments[0], tree.TupleExpr):
        return
    values = [walker.evaluator.value(item, at.context) for item in lists.items]
    if not any(value.type.is_sequence for value in values):
        yield from walker.follow(at.to(lists))
    elif not any(item.type.is_sequence for value in values for item in parts(value).values()):
        yield from _follow_joined(walker, at, lists.items)


def follow_sifted(walker: Walker, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
    """For `compact`, `distinct`, `sort` and `setunion`, where an element doesn't keep its place."""
    if not at.goal.path:
        return
    step, result = at.goal.path[0], walker.evaluator.value(call, at.context)
    if isinstance(step, Gap):
        yield from _follow_joined(walker, at.to(call, _at_step(at.goal, Gap())), call.arguments)
    elif (key := key_of(step, result)) is not None and (element := child(result, key)):
        yield from _follow_joined(walker, at.to(call, _at_step(at.goal, Member(element))), call.arguments)


def follow_setsubtract(walker: Walker, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
    """An element goes from the first set, or else joins the second. A new one does the reverse."""
    kept, omitted = call.arguments
    step, result = at.goal.path[0] if at.goal.path else None, walker.evaluator.value(call, at.context)
    if isinstance(step, Gap):
        is_omitted = key_of(Member(at.goal.value), walker.evaluator.value(omitted, at.context)) is not None
        back = at.to(omitted, Goal((Member(at.goal.value),), verb=Verb.DROP))
        yield from walker.follow(back if is_omitted else at.to(kept, _at_step(at.goal, Gap())))
    elif step is not None and (key := key_of(step, result)) is not None and (element := child(result, key)):
        yield from walker.follow(at.to(kept, _at_step(at.goal, Member(element))))
        if at.goal.drops_here:
            yield from walker.follow(at.to(omitted, Goal((Gap(),), element)))


def _follow_joined(walker: Walker, at: WalkPosition, lists: tuple[Expr, ...]) -> Iterator[EditCandidate]:
    values = [walker.evaluator.value(expr, at.context) for expr in lists]
    if not at.goal.path or not all(value.is_present and value.type.is_sequence for value in values):
        return
    step = at.goal.path[0]
    if isinstance(step, Gap):
        for expr, gap in _gaps(lists, values, step):
            yield from walker.follow(at.to(expr, _at_step(at.goal, gap)))
    elif isinstance(step, Member):
        holders = [expr for expr, value in zip(lists, values, strict=True) if key_of(step, value) is not None]
        yield from together([walker.follow(at.to(expr, _at_step(at.goal, step))) for expr in holders])
    elif isinstance(step, str | int) and str(step).isdecimal():
        position = int(step)
        for expr, value in zip(lists, values, strict=True):
            if position < len(value.data):
                yield from walker.follow(at.to(expr, _at_step(at.goal, position).within(value)))
                return
            position -= len(value.data)


def _gaps(lists: tuple[Expr, ...], values: list[Value], gap: Gap) -> list[tuple[Expr, Gap]]:
    """The lists that could take a new element, with its place in each. Those written out here come first."""
    gaps, start = [], 0
    for expr, value in zip(lists, values, strict=True):
        end = start + len(value.data)
        if gap.before is None or start <= gap.before <= end:
            gaps.append((expr, Gap(None if gap.before in (None, end) else (gap.before or 0) - start)))
        start = end
    # Only the last keeps an element at the end. The others serve a set, which the trial shows.
    gaps.reverse()
    return sorted(gaps, key=lambda entry: not isinstance(entry[0], tree.TupleExpr))


def _at_step(goal: Goal, step: Step) -> Goal:
    return replace(goal, path=(step, *goal.path[1:]), seen=(None, *goal.seen[1:]))
