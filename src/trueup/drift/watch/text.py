"""A check as lines for a log."""

from trueup.drift.reports.overview import Overview
from trueup.drift.watch.watcher import Check
from trueup.render.style import one_line


def check_text(check: Check, name: str = "") -> str:
    """`name` is that of the environment, where the log is of several."""
    lines = []
    for event in check.events:
        if finding := event.plain_finding():
            what = ", ".join(filter(None, [finding["kind"], finding["reason"]]))
            detail = what if event.type in ("appeared", "updated") else event.detail
            # A refusal goes on with the places that were followed, one on each line.
            first, *places = (detail or "").split("\n")
            lines += [f"{event.type:<8}  {finding['key']}{f': {first}' if first else ''}"]
            lines += [f"{'':<8}  {place}" for place in places]
    if check.document:
        lines.append(f"{Overview({'': check.document}).headline}.")
    prefix = f"[{name}] " if name else ""
    return "".join(f"{check.time}  {one_line(prefix + line)}\n" for line in lines)
