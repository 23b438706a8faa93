"""Whether a plan made at a root's turn stays within the one that was approved."""

from __future__ import annotations

from collections.abc import Iterator

from trueup.base.addresses import ObjectAddress
from trueup.base.diagnostics import error
from trueup.engine.changes import Action, Change, Invocation, Plan
from trueup.engine.contract import departures, without_stand_ins
from trueup.render.style import abridged
from trueup.values.equality import same
from trueup.values.value import NULL, Value

_MOST_LISTED = 20
_WORDS = {
    Action.NOOP: "left alone",
    Action.CREATE: "created",
    Action.UPDATE: "updated",
    Action.DELETE: "destroyed",
    Action.DELETE_THEN_CREATE: "replaced",
    Action.CREATE_THEN_DELETE: "replaced, the new one first",
    Action.FORGET: "forgotten",
    Action.FORGET_THEN_CREATE: "replaced, the old one forgotten",
}


def refuse_departures(approved: Plan, plan: Plan, resumed: bool = False) -> None:
    """A plan may do less than was approved, and know more. `resumed` allows for work that is half done."""
    if found := list(plan_departures(approved, plan, resumed)):
        lines = "".join(f"  - {line}\n" for line in abridged(found, _MOST_LISTED))
        done = "Nothing more was" if resumed else "Nothing was"
        raise error(
            "The plan has changed since it was approved",
            f"Planned again at its turn, this root would do something else:\n{lines}\n"
            f"{done} changed in it. Plan again, and review the new plan.",
        )


def plan_departures(approved: Plan, plan: Plan, resumed: bool = False) -> Iterator[str]:
    """They name places and never values, which may be secrets."""
    agreed = {change.object: change for change in approved.changes}
    for change in plan.changes:
        if change.is_noop or change.drops_data or change.action is Action.READ:
            continue
        known = agreed.get(change.object)
        if known is None and resumed and change.deposed:
            known = agreed.get(ObjectAddress(change.address))
        yield from (f"{change.object} {each}" for each in _change_departures(known, change, resumed))
    for name, output in plan.outputs.items():
        known_output = approved.outputs.get(name)
        if output.action is not Action.NOOP and (
            not known_output or _differs(known_output.after, output.after)
        ):
            yield f'the output "{name}" would have another value'
    for invocation in plan.invocations:
        if not any(_covers(each, invocation) for each in approved.invocations):
            yield f"{invocation.address} would be invoked in a way that was not planned"
    for name, digest in plan.file_hashes.items():
        if approved.file_hashes.get(name, digest) != digest:
            yield f"the file {name} has changed"


def _change_departures(known: Change | None, change: Change, resumed: bool) -> Iterator[str]:
    was, action = known.action if known else Action.NOOP, change.action
    # An unknown value can force a replacement that its real value does not.
    milder = was.replaces and action is Action.UPDATE
    other_half = resumed and was.replaces and action in (Action.CREATE, Action.DELETE)
    settled = action is Action.NOOP and was is not Action.DELETE
    if action is not was and not settled and not milder and not other_half:
        yield f"would be {_WORDS[action]}, and was to be {_WORDS.get(was, 'read')}"
    elif known is None or change.moved_from not in (None, known.moved_from):
        yield "would be moved or imported, which was not planned"
    elif change.importing is not None and change.importing != known.importing:
        yield "would be imported from another object"
    elif not change.before.is_null and not same(_id(known.before), _id(change.before)):
        yield "is another object than the one that was planned for"
    elif not change.after.is_null:
        expected, after = without_stand_ins(known.after.deeply_unmarked()), change.after.deeply_unmarked()
        differing = [name for name, value in after.data.items() if _differs(expected.data[name], value)]
        yield from (f"would have another {name}" for name in differing)
        if was is action is Action.UPDATE:
            grown = sorted(_changing(change) - _changing(known) - set(differing))
            yield from (f"has had its {name} changed, which the apply would undo" for name in grown)


def _differs(planned: Value, actual: Value) -> bool:
    return any(departures(planned.deeply_unmarked(), actual.deeply_unmarked()))


def _id(value: Value) -> Value:
    return NULL if value.is_null else value.deeply_unmarked().data.get("id", NULL)


def _changing(change: Change) -> set[str]:
    before, after = change.before.deeply_unmarked(), change.after.deeply_unmarked()
    return {name for name, value in after.data.items() if not same(before.data[name], value)}


def _covers(known: Invocation, found: Invocation) -> bool:
    alike = (known.address, known.trigger, known.event) == (found.address, found.trigger, found.event)
    return alike and not _differs(known.config, found.config)
