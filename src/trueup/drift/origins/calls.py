"""Follows a goal through the functions that hand on a part of an argument unchanged."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING

from trueup.drift.origins.edits import Overlay, Replacement
from trueup.drift.origins.goals import Document, Gap
from trueup.drift.origins.likeness import parts, text_of
from trueup.drift.origins.trail import Cursor, Lead, then_nearer
from trueup.hcl.tree import Call, Literal, ObjectExpr
from trueup.values.value import Value, integer

if TYPE_CHECKING:
    from trueup.drift.origins.trace import Tracer

_LEADS_OF_A_KEY = 50


def follow_call(tracer: Tracer, at: Cursor, call: Call) -> Iterator[Lead]:
    name = call.name.removeprefix("core::")
    at = at.noting(f"{name}()")
    follow = _FUNCTIONS.get(name)
    if follow and call.arguments and (name == "merge" or not call.expand_last):
        leads = follow(tracer, at, call)
        if first := next(leads, None):
            return chain([first], leads)
    return iter([Lead(at.trail, reason=f"The value is computed by {name}().")])


def _conversion(tracer: Tracer, at: Cursor, call: Call) -> Iterator[Lead]:
    goal = at.goal.within(tracer.value(call, at.context))
    if goal.path and isinstance(goal.path[0], Gap) and call.name.endswith("toset"):
        goal = replace(goal, path=(Gap(),))
    return tracer.follow(at.to(call.arguments[0], goal))


def _jsonencode(tracer: Tracer, at: Cursor, call: Call) -> Iterator[Lead]:
    if at.goal.path[:1] == (Document(),):
        yield from tracer.follow(at.to(call.arguments[0], replace(at.goal.inward(), converts=False)))


def _element(tracer: Tracer, at: Cursor, call: Call) -> Iterator[Lead]:
    items, index = (tracer.value(argument, at.context) for argument in call.arguments)
    if (text := text_of(index)) and (count := len(parts(items))):
        yield from tracer.select(at, call.arguments[0], integer(int(text) % count))


def _lookup(tracer: Tracer, at: Cursor, call: Call) -> Iterator[Lead]:
    at = at.to(call, at.goal.within(tracer.value(call, at.context)))
    source, key = (tracer.value(argument, at.context) for argument in call.arguments[:2])
    yield from tracer.select(at, call.arguments[0], key)
    if source.is_known and key.is_known and text_of(key) not in parts(source):
        for default in call.arguments[2:]:
            yield from tracer.follow(at.to(default))


def _first(is_taken: Callable[[Value], bool]) -> Callable[[Tracer, Cursor, Call], Iterator[Lead]]:
    def follow(tracer: Tracer, at: Cursor, call: Call) -> Iterator[Lead]:
        """The argument that was taken. Failing that, one before it can be made to give a value."""
        values = [tracer.attempt(argument, at.context) for argument in call.arguments]
        taken = next((n for n, value in enumerate(values) if value and is_taken(value)), None)
        if taken is None or not (value := values[taken]) or not value.is_known:
            return
        goal, argument = at.goal.within(value), call.arguments[taken]
        leads = tracer.follow(at.to(argument, goal))
        earlier = (lead for each in call.arguments[:taken] for lead in tracer.follow(at.to(each, goal)))
        if isinstance(argument, Literal) and value.is_null:
            yield from chain(earlier, leads)
        else:
            yield from then_nearer(leads, earlier)

    return follow


def _merge(tracer: Tracer, at: Cursor, call: Call) -> Iterator[Lead]:
    if not at.goal.path or not isinstance(at.goal.path[0], str | int):
        return
    key, operands = str(at.goal.path[0]), list(_operands(tracer, at, call))
    holders = [n for n, (_, value) in enumerate(operands) if key in parts(value)]
    if at.goal.drops_here:
        yield from _everywhere([tracer.follow(operands[n][0]) for n in reversed(holders)])
        return
    later = operands[holders[-1] + 1 :] if holders else operands
    insertions = (lead for operand, _ in reversed(later) for lead in tracer.follow(operand))
    overlay = [at.lead("a new argument", Overlay(call.span, call))] if at.goal.sets_key_here else []
    if not holders:
        yield from chain(insertions, overlay)
        return
    holder = operands[holders[-1]][0]
    item = isinstance(holder.expr, ObjectExpr) and tracer.item(holder.expr, at.context, key)
    if item:
        own = Replacement(item[1].span, item[1], tracer.value(item[1], at.context))
        overlay = [at.lead("the key", own, at.goal.inward(), item[0].span)]
    if not (at.goal.sets_key_here and at.goal.is_map_key):
        yield from tracer.follow(holder)
        return
    leads = list(islice(tracer.follow(holder), _LEADS_OF_A_KEY))
    yield from leads
    frame = at.context.frame
    if any(lead.changes for lead in leads):
        yield from chain(insertions, overlay)
    elif frame and frame.caller and not any(lead.reads or lead.is_given for lead in leads):
        # A module that merges its caller's map over a key that it computes means that key to be overridden.
        folder = posixpath.dirname(call.span.source.name)
        for lead in insertions:
            if all(posixpath.dirname(change.place.file) != folder for change in lead.changes):
                yield lead


def _operands(tracer: Tracer, at: Cursor, call: Call) -> Iterator[tuple[Cursor, Value]]:
    for argument in call.arguments:
        value = tracer.value(argument, at.context)
        # What the result holds says nothing of any one argument, but for the key that the goal is in.
        goal = replace(at.goal, seen=(None, *at.goal.seen[1:]))
        if call.expand_last and argument is call.arguments[-1]:
            yield from ((at.to(argument, goal.under(n)), item) for n, item in parts(value).items())
        else:
            yield at.to(argument, goal), value


def _everywhere(walks: list[Iterator[Lead]]) -> Iterator[Lead]:
    """One lead that takes the best of each walk."""
    firsts = [next(walk) for walk in walks]
    if dead := [lead for lead in firsts if not lead.changes]:
        yield dead[0]
    elif firsts:
        yield Lead(firsts[0].trail, tuple(change for lead in firsts for change in lead.changes))


_FUNCTIONS: dict[str, Callable[[Tracer, Cursor, Call], Iterator[Lead]]] = {
    "coalesce": _first(lambda value: not value.is_null and value.data != ""),
    "element": _element,
    "jsonencode": _jsonencode,
    "lookup": _lookup,
    "merge": _merge,
    "tolist": _conversion,
    "tomap": _conversion,
    "toset": _conversion,
    "try": _first(lambda value: True),
}
