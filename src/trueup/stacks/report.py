"""How each unit of a stack fared: as a summary, as JSON, and as a comment for a pull request."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from trueup.base.diagnostics import TrueupError, error
from trueup.render.diagnostics import diagnostic_json
from trueup.render.style import Ink, Style, counted, one_line
from trueup.repository.environments import LeftOut
from trueup.stacks.jobs import Outcome
from trueup.stacks.schedule import Result, Status
from trueup.stacks.stack import Stack

FORMAT_VERSION = "1.0"

_INKS = {Status.DONE: Ink.GREEN, Status.FAILED: Ink.RED, Status.SKIPPED: Ink.YELLOW}


def summary_text(results: Mapping[str, Result], describe: Callable[[Outcome], str], style: Style) -> str:
    width = max((len(one_line(name)) for name in results), default=0)
    lines = [
        f"  {one_line(name):<{width}}  {style.paint(f'{result.status:<7}', _INKS[result.status])}  "
        f"{one_line(result.reason or describe(result.outcome))}\n"
        for name, result in results.items()
    ]
    counts = Counter(result.status for result in results.values())
    total = ", ".join(f"{counts[status]} {status}" for status in Status if counts[status])
    heading = style.paint(f"{counted(len(results), 'root')}: {total}.", Ink.BOLD)
    return f"\n{heading}\n{''.join(lines)}"


def planned(outcome: Outcome) -> str:
    text = outcome.tally.planned() if outcome.tally and outcome.has_changes else "No changes."
    return f"{text} {counted(outcome.unread, 'object')} left unread." if outcome.unread else text


def applied(outcome: Outcome) -> str:
    return outcome.tally.applied(destroy=False).partition("Resources: ")[2] if outcome.tally else ""


def checked(outcome: Outcome) -> str:
    return f"Drift: {counted(outcome.drifted, 'finding')}." if outcome.drifted else "No drift."


def coverage(results: Mapping[str, Result], style: Style) -> list[str]:
    """What the roots' checks searched, and what they could not see."""
    from trueup.drift.reports.coverage import coverage_paragraphs

    reports = [result.outcome.report for result in results.values() if result.outcome.report]
    return coverage_paragraphs(reports, style)


def require_search(results: Mapping[str, Result], globs: Sequence[str]) -> None:
    """Raise unless some root searched for unmanaged objects, and for each glob of types that was given."""
    reports = filter(None, (result.outcome.report for result in results.values()))
    types = {type for report in reports for type in report["listed_types"]}
    for glob in globs or ["*"]:
        if not any(fnmatchcase(type, glob) for type in types):
            what = f'"{glob}"' if globs else "its objects"
            raise error("Nothing was searched for unmanaged objects", f"No root's provider listed {what}.")


def list_text(stack: Stack, results: Mapping[str, Result]) -> str:
    width = max((len(one_line(name)) for name in results), default=0)
    lines = []
    for name, result in results.items():
        notes = [f"after {', '.join(stack.order.after[name])}"] if stack.order.after[name] else []
        notes += [f"(failed: {result.reason})"] if result.reason else []
        lines.append(f"{one_line(name):<{width}}  {one_line(' '.join(notes))}".rstrip() + "\n")
    return "".join(lines)


def left_out_text(left_out: Sequence[LeftOut]) -> str:
    """Why each folder is no root. Modules that are called are only counted, since nobody misses them."""
    named = [folder for folder in left_out if folder.advice]
    modules = len(left_out) - len(named)
    lines = [f"  {one_line(folder.folder)}: {one_line(folder.reason)}" for folder in named]
    lines += [f"  {counted(modules, 'module')} that other folders call"] if modules else []
    advice = 'To include a folder, write "stack { skip = false }" in a trueup.hcl of its own.'
    return "\n".join(["", "Left out:", *lines, advice, ""]) if named else ""


def left_out_json(left_out: Sequence[LeftOut]) -> dict[str, Any]:
    return {"left_out": [folder._asdict() | {"advice": folder.advice} for folder in left_out]}


def stack_json(
    stack: Stack, results: Mapping[str, Result], more: Callable[[Result], dict[str, Any]]
) -> dict[str, Any]:
    roots = [
        {
            "name": name,
            "folder": stack.units[name].folder,
            "workspace": stack.units[name].workspace,
            "after": list(stack.order.after[name]),
            "status": result.status.value,
            "reason": result.reason,
            "diagnostics": list(map(diagnostic_json, result.outcome.diagnostics)),
            **more(result),
        }
        for name, result in results.items()
    ]
    return {"format_version": FORMAT_VERSION, "roots": roots}


def place_json(result: Result) -> dict[str, Any]:
    return {"backend": result.outcome.backend or None, "state": result.outcome.location or None}


def plan_json(result: Result) -> dict[str, Any]:
    outcome = result.outcome
    return {
        "has_changes": outcome.has_changes,
        "counts": _counts(outcome),
        "changes": outcome.changes,
        "unread": outcome.unread,
    }


def apply_json(result: Result) -> dict[str, Any]:
    # A root whose plan failed has only counts of what it might have done.
    return {"counts": _counts(result.outcome) if not result.outcome.changes else None}


def drift_json(result: Result) -> dict[str, Any]:
    from trueup.drift.reports.listing import failure_json

    why = result.outcome.errors or error(f"Not checked, since {result.reason}").diagnostics
    return {"report": result.outcome.report or failure_json(why)}


def plan_comment(results: Mapping[str, Result]) -> str:
    from trueup.render.markdown import plan_markdown

    reviews = {name: result.outcome.review for name, result in results.items() if result.outcome.review}
    unplanned = {
        name: f"{result.status}: {result.reason}" for name, result in results.items() if result.reason
    }
    return plan_markdown(reviews, unplanned)


def failure_comment(problem: TrueupError) -> str:
    from trueup.render.markdown import plan_markdown

    return plan_markdown({}, {"": "; ".join(each.summary for each in problem.diagnostics)})


def _counts(outcome: Outcome) -> dict[str, int] | None:
    if (tally := outcome.tally) is None:
        return None
    return {"add": tally.added, "change": tally.changed, "destroy": tally.destroyed, "import": tally.imported}
