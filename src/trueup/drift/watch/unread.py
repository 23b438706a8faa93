"""The drift that a watch has seen in objects that a plan with `-minimal-refresh` did not read."""

from __future__ import annotations

from datetime import datetime

from trueup.base.diagnostics import Diagnostic, TrueupError, warning
from trueup.drift.watch.keeping import stored_watches
from trueup.engine.changes import Action, Plan
from trueup.render.style import abridged, one_line
from trueup.run.root import Root
from trueup.values.json import loads

_MOST_NAMED = 20
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def unread_drift(root: Root, plan: Plan) -> list[Diagnostic]:
    """A warning that names them, each with the age of the last check that saw it, if there are any."""
    try:
        watches = stored_watches(root)
    except TrueupError as problem:
        detail = f"So it is not known whether a watch has seen drift in the unread objects. {problem}"
        return [warning("The drift record could not be read", detail)]
    unread = set(plan.unread)
    # A watch knows an object that this plan moves by its old address.
    addresses = {
        str(address): str(change.address)
        for change in plan.changes
        if change.address in unread and change.action is Action.NOOP
        for address in filter(None, (change.address, change.moved_from))
    }
    last_seen: dict[str, str] = {}
    for watch in watches:
        for known in watch.known.values():
            if address := addresses.get(loads(known.finding)["address"]):
                # A check that failed part way may have seen it first.
                last_seen[address] = max(last_seen.get(address, ""), watch.last_success, known.first_seen)
    if not last_seen:
        return []
    lines = [
        f"{one_line(address)}, checked {_age(datetime.fromisoformat(time), plan.timestamp)} ago"
        for address, time in sorted(last_seen.items())
    ]
    listed = "".join(f"\n  - {line}" for line in abridged(lines, _MOST_NAMED))
    detail = (
        f"This plan did not read these objects, and takes them to be as the state has them:{listed}\n\n"
        'To see the drift, run "trueup drift". To plan against it, leave out -minimal-refresh.'
    )
    return [warning("A watch has seen drift in unread objects", detail)]


def _age(then: datetime, now: datetime) -> str:
    for unit, seconds in _UNITS:
        if (count := int((now - then).total_seconds() // seconds)) > 0:
            return f"{count} {unit}{'s' if count > 1 else ''}"
    return "less than a minute"
