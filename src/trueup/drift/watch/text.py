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
            lines.append(f"{event.type:<8}  {finding['key']}{f': {detail}' if detail else ''}")
    if check.document:
        lines.append(f"{Overview({'': check.document}).headline}.")
    prefix = f"[{name}] " if name else ""
    return "".join(f"{check.time}  {one_line(prefix + line)}\n" for line in lines)
