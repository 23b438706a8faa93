"""The printed plan. Its headings name Terraform, since review tools find their way by them.

`tests/cli/test_wrappers.py` lists the phrases that other programs match.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from trueup.base.addresses import Instance
from trueup.engine.changes import Action, Change, Plan, PlanMode
from trueup.render.change import ChangePrinter
from trueup.render.diff.layout import sign
from trueup.render.diff.pair import routes
from trueup.render.style import Ink, Style, abridged, one_line
from trueup.render.tally import Tally, visible_changes
from trueup.values.paths import Path

UNDOES = "This plan undoes changes made by hand"

_MOST_UNDONE = 50
_ONLY_OUTPUTS = (
    "\nYou can apply this plan to store these outputs in the state,\n"
    "without changing any real infrastructure.\n"
)
"""Terratest looks for both ends of it, so it is never wrapped."""
_LEGEND = {
    Action.CREATE: "create",
    Action.UPDATE: "update in-place",
    Action.DELETE: "destroy",
    Action.DELETE_THEN_CREATE: "destroy and then create replacement",
    Action.CREATE_THEN_DELETE: "create replacement and then destroy",
    Action.FORGET_THEN_CREATE: "forget and then create replacement",
    Action.READ: "read (data resources)",
}
_NO_CHANGES = {
    PlanMode.NORMAL: (
        "Your infrastructure matches the configuration.",
        "trueup compared the real objects with the configuration, and has nothing to do.",
    ),
    PlanMode.REFRESH_ONLY: (
        "Your infrastructure still matches the configuration.",
        "trueup read the real objects again, and they are as the state records them.",
    ),
    PlanMode.DESTROY: (
        "No objects need to be destroyed.",
        "Nothing has been created yet, or it has all been deleted already.",
    ),
}


def plan_text(plan: Plan, style: Style) -> str:
    text = "".join(_sections(plan, style))
    return text + _paragraph(unread_note(len(plan.unread)), style) if plan.unread else text


def unread_note(objects: int) -> str:
    count = "1 object" if objects == 1 else f"{objects:,} objects"
    return f"-minimal-refresh left {count} unread, so this plan shows no drift there."


def drift_entries(plan: Plan, printer: ChangePrinter) -> list[str]:
    """All drift in a refresh-only plan. In any other, only that which the planned changes refer to."""
    if plan.options.mode is PlanMode.REFRESH_ONLY:
        return [printer.drifted(change, printer.compare(change)) for change in plan.drift]
    relevant: defaultdict[Instance, list[Path]] = defaultdict(list)
    for address, path in plan.relevant:
        relevant[address].append(path)
    diffs = [
        (change, printer.compare(change, routes(relevant[change.address])))
        for change in plan.drift
        if change.address in relevant
    ]
    return [printer.drifted(change, diff) for change, diff in diffs if diff.action is not Action.NOOP]


def _sections(plan: Plan, style: Style) -> Iterator[str]:
    printer = ChangePrinter(plan, style)
    changes, outputs = visible_changes(plan), printer.outputs()
    refresh_only = plan.options.mode is PlanMode.REFRESH_ONLY
    busy = bool(changes or outputs or plan.invocations)
    drift = drift_entries(plan, printer) if busy or refresh_only else []
    if drift:
        yield from _drift(drift, refresh_only, style)
        if not busy and not plan.errored:
            return
        yield style.rule()
    if not busy:
        yield _nothing_planned(plan, style)
        return
    if changes or plan.invocations:
        yield from _actions(plan, changes, printer, style)
    if outputs:
        yield f"\nChanges to Outputs:\n{outputs}"
        if (
            not plan.errored
            and not plan.invocations
            and all(change.action is Action.NOOP for change in changes)
        ):
            yield _ONLY_OUTPUTS
    if plan.undoes:
        yield f'\n{UNDOES}. To see them, run "trueup drift".\n'
        yield from (f"  {one_line(name)}\n" for name in abridged(plan.undoes, _MOST_UNDONE))


def _drift(entries: list[str], refresh_only: bool, style: Style) -> Iterator[str]:
    yield _headline("Note:", Ink.CYAN, "Objects have changed outside of Terraform", style)
    yield _paragraph(
        "These objects are no longer as the last apply left them, which may affect this plan:", style
    )
    yield from (f"\n{entry}" for entry in entries)
    yield "\n" + _paragraph(
        "This is a refresh-only plan, so it undoes none of this. Apply it to record these values in the "
        "state. No real object will change."
        if refresh_only
        else "Unless you have made equivalent changes to your configuration, or listed these attributes in "
        "ignore_changes, the plan below may undo these changes or act on them.",
        style,
    )


def _nothing_planned(plan: Plan, style: Style) -> str:
    if plan.errored:
        return (
            _headline("Planning failed.", Ink.RED, "trueup met an error while making this plan.", style)
            + "\n"
        )
    headline, detail = _NO_CHANGES[plan.options.mode]
    if plan.unread:
        detail = "trueup compared the state with the configuration, and has nothing to do."
    return _headline("No changes.", Ink.GREEN, headline, style) + _paragraph(detail, style)


def _actions(plan: Plan, changes: list[Change], printer: ChangePrinter, style: Style) -> Iterator[str]:
    used = {change.action for change in changes}
    if used - {Action.NOOP}:
        yield _paragraph(
            "Terraform used the selected providers to generate the following execution plan. "
            "Resource actions are indicated with the following symbols:",
            style,
        )
        yield from (
            f"{sign(action, style)} {meaning}\n" for action, meaning in _LEGEND.items() if action in used
        )
    if plan.errored:
        yield "\nTerraform planned the following actions, but then encountered a problem:\n"
    else:
        yield "\nTerraform will perform the following actions:\n"
    yield from (f"\n{printer.planned(change)}" for change in changes)
    yield f"\n{style.paint('Plan:', Ink.BOLD)} {Tally.of(plan).planned()}\n"
    if direct := [invocation for invocation in plan.invocations if invocation.event is None]:
        yield "\nTerraform will invoke the following action(s):\n\n"
        yield from map(printer.invoked, direct)


def _headline(first: str, ink: Ink, rest: str, style: Style) -> str:
    return f"\n{style.paint(first, Ink.BOLD, ink)}{style.paint(f' {rest}', Ink.BOLD)}\n"


def _paragraph(text: str, style: Style) -> str:
    return f"\n{style.wrap(text)}\n"
