"""A plan, or the plans of several roots, as a comment for a pull request."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from trueup.engine.changes import Action, Change, Plan
from trueup.render.change import ChangePrinter, reasons
from trueup.render.comment import GITHUB_LIMIT, Comment, in_root, size
from trueup.render.diff.layout import Signs
from trueup.render.markdown_escape import code_block, code_span, html_code
from trueup.render.plan import UNDOES, drift_entries, unread_note
from trueup.render.style import PLAIN, counted
from trueup.render.tally import Tally, visible_changes
from trueup.values.paths import path_text

MARKER = "<!-- trueup-plan -->"
"""The comment's first line, by which a pipeline finds the comment to update."""

# One huge policy or script shouldn't crowd out all other changes.
_MAX_ENTRY = 8_000
_MAX_NOTE = 300


class Review(NamedTuple):
    """All that a comment can show of one plan, as plain data that needs no schema."""

    tally: Tally
    has_changes: bool
    errored: bool
    losses: list[tuple[str, str]]
    """Each object that is destroyed: the verb, and the rest of its line."""
    entries: list[str]
    """The first of the differences, enough to fill a comment."""
    entry_count: int
    unsettled: list[str]
    undoes: list[str]
    unread: int

    @classmethod
    def of(cls, plan: Plan, limit: int = GITHUB_LIMIT) -> Review:
        printer = ChangePrinter(plan, PLAIN, Signs.MARGIN)
        changes = visible_changes(plan)
        losses = [_loss(change) for change in changes if change.action.deletes]
        changes.sort(key=lambda c: (not c.action.deletes, c.action is Action.CREATE))
        others, entries = list(_other_entries(plan, printer)), []
        for entry in map(_shortened, chain(map(printer.planned, changes), others)):
            limit -= size(entry)
            if limit < 0:
                break
            entries.append(entry)
        count = len(changes) + len(others)
        tally = Tally.of(plan)
        notes = plan.unsettled, plan.undoes, len(plan.unread)
        return cls(tally, plan.has_changes, plan.errored, losses, entries, count, *notes)


def plan_markdown(
    plans: Plan | Mapping[str, Plan | Review],
    unplanned: Mapping[str, str] | None = None,
    limit: int = GITHUB_LIMIT,
) -> str:
    """At most `limit` bytes of UTF-8. What is destroyed comes first, so it is the last to be cut.

    `unplanned` names the roots that have no plan, each with the reason.
    """
    given = {"": plans} if isinstance(plans, Plan) else plans
    roots = {root: Review.of(plan, limit) if isinstance(plan, Plan) else plan for root, plan in given.items()}
    comment = Comment(limit)
    comment.add(f"{MARKER}\n### {_title(roots, unplanned or {})}\n")
    if losses := [
        f"- **{verb}** {in_root(root)}{rest}\n" for root, plan in roots.items() for verb, rest in plan.losses
    ]:
        comment.add(f"\n> [!CAUTION]\n> **{counted(len(losses), 'object')} will be destroyed.**\n\n")
        comment.add_rows(losses, share=0.7)
    failures = {root: "planning failed" for root, plan in roots.items() if plan.errored} | dict(
        unplanned or {}
    )
    if failures:
        comment.add("\n> [!WARNING]\n> **This plan is incomplete, and may do more than is shown.**\n\n")
        rows = [f"- {in_root(root)}{code_span(why[:_MAX_NOTE])}\n" for root, why in failures.items()]
        comment.add_rows(rows, share=0.4)
    if unsettled := [
        f"- {in_root(root)}{code_span(address)}\n"
        for root, plan in roots.items()
        for address in plan.unsettled
    ]:
        comment.add(
            "\n> [!WARNING]\n> **An earlier run may have created objects that the state does not know.** "
            "`trueup plan` says what to do about each.\n\n"
        )
        comment.add_rows(unsettled, share=0.3)
    if undone := [
        f"- {in_root(root)}{code_span(name[:_MAX_NOTE])}\n"
        for root, plan in roots.items()
        for name in plan.undoes
    ]:
        comment.add(f"\n> [!WARNING]\n> **{UNDOES}.**\n\n")
        comment.add_rows(undone, share=0.3)
    if unread := sum(plan.unread for plan in roots.values()):
        comment.add(f"\n> [!NOTE]\n> {unread_note(unread)}\n")
    if len(roots) > 1:
        comment.add("\n| Root | Destroy | Change | Add | Import |\n| --- | --: | --: | --: | --: |\n")
        busy_first = sorted(roots.items(), key=lambda item: not item[1].has_changes)
        comment.add_rows([_table_row(*item) for item in busy_first], share=0.5)
    left_out = sum(_add_details(comment, root, plan) for root, plan in sorted(roots.items(), key=_by_loss))
    if left_out:
        comment.add(
            f"\n_Too long for one comment: {counted(left_out, 'change')} not shown. See the full plan._\n"
        )
    return "".join(comment.parts)


def _title(roots: Mapping[str, Review], unplanned: Mapping[str, str]) -> str:
    tally = sum((plan.tally for plan in roots.values()), Tally())
    if unplanned or any(plan.errored for plan in roots.values()):
        return f"Incomplete plan: {tally.planned()}"
    if any(plan.has_changes for plan in roots.values()):
        return f"Plan: {tally.planned()}"
    return "No changes."


def _by_loss(item: tuple[str, Review]) -> bool:
    return not item[1].losses


def _loss(change: Change) -> tuple[str, str]:
    why = list(reasons(change))
    if change.replace_paths:
        names = dict.fromkeys(path_text(path[:1]).removeprefix(".") for path in change.replace_paths)
        why.append(f"forced by {', '.join(names)}")
    elif change.action.replaces and change.reason:
        why.append(change.reason.removeprefix("replace_").replace("_", " "))
    verb = "replace" if change.action.replaces else "destroy"
    note = f" ({code_span('; '.join(why)[:_MAX_NOTE])})" if why else ""
    return verb, f"{code_span(str(change.object))}{note}"


def _table_row(root: str, plan: Review) -> str:
    tally = plan.tally
    destroyed = f"**{tally.destroyed}**" if tally.destroyed else "0"
    return f"| {html_code(root)} | {destroyed} | {tally.changed} | {tally.added} | {tally.imported} |\n"


def _add_details(comment: Comment, root: str, plan: Review) -> int:
    """Fold one root's differences into the comment, and return how many of them didn't fit."""
    title = f"{html_code(root)}: {plan.tally.planned()}" if root else "Show the plan"

    def folded(entries: Iterable[str]) -> str:
        block = code_block("\n".join(entries), "diff")
        return f"\n<details><summary>{title}</summary>\n\n{block}\n</details>\n"

    shown: list[str] = []
    room = comment.room - size(folded([]))
    for entry in plan.entries:
        room -= size(entry) + 1
        if room < 0:
            break
        shown.append(entry)
    # A long run of backticks in an entry makes the fence longer than was allowed for.
    while shown and size(folded(shown)) > comment.room:
        shown.pop()
    if shown:
        comment.add(folded(shown))
    return plan.entry_count - len(shown)


def _other_entries(plan: Plan, printer: ChangePrinter) -> Iterator[str]:
    yield from (printer.invoked(invocation) for invocation in plan.invocations if invocation.event is None)
    if outputs := printer.outputs():
        yield f"Changes to Outputs:\n{outputs}"
    if plan.has_changes:
        yield from (f"Changed outside of trueup:\n{entry}" for entry in drift_entries(plan, printer))


def _shortened(entry: str) -> str:
    if len(entry) <= _MAX_ENTRY:
        return entry
    kept = entry[: entry.rfind("\n", 0, _MAX_ENTRY) + 1]
    return f"{kept}  # ({counted(entry.count(chr(10), len(kept)), 'more line')} in the full plan)\n"
