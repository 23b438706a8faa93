"""Alerts as a message for Slack and its kin, in which nobody's text can mention, link or format."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from trueup.drift.reports.commands import selector_of
from trueup.drift.reports.lines import inline
from trueup.drift.reports.remarks import remarks
from trueup.drift.watch.record import Event
from trueup.knowledge.model import Risk
from trueup.render.style import one_line
from trueup.values.json import from_plain

# Discord's limit, which is the lowest.
_LIMIT = 2_000
_LONGEST_SPAN = 160
# Slack reads the first three as markup even in code. Others find mentions by the "@" alone, so a space of no
# width follows it. A backtick can't be escaped at all.
_INERT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@\u200b", "`": "\u02cb"})


def chat_text(place: str, events: Sequence[Event]) -> str:
    lines = [f"Drift in {_span(place)}"]
    room = _LIMIT - len(lines[0]) - 30
    for index, event in enumerate(sorted(events, key=_urgency)):
        line = _line(event)
        room -= len(line) + 1
        if room < 0:
            return "\n".join([*lines, f"…and {len(events) - index} more."])
        lines.append(line)
    return "\n".join(lines)


def _urgency(event: Event) -> int:
    """The same for all of one finding's events as long as its risk is, so they stay in order."""
    finding = event.plain_finding()
    return -Risk[finding["risk"].upper()] if finding else -len(Risk)


def _line(event: Event) -> str:
    finding = event.plain_finding()
    if finding is None:
        if event.type == "failed":
            return f"• The check failed, so drift may go unnoticed: {_span(event.detail)}"
        return "• The check works again."
    line = f"• {event.type.capitalize()}: {_span(selector_of(finding))}"
    if event.type in ("appeared", "updated"):
        return f"{line} {_description(finding)}"
    if event.type == "adopted":
        return f"{line} on the branch {_span(event.detail)}, which is yet to be merged"
    return f"{line}: {_span(event.detail)}" if event.detail else line


def _description(finding: Mapping[str, Any]) -> str:
    text = str(finding["kind"])
    if finding["path"] and not finding["sensitive"] and not finding.get("values_omitted"):
        state, live = (_span(inline(from_plain(finding[side]))) for side in ("state", "live"))
        text = f"gained {live}" if finding["import"] else f"{text} from {state} to {live}"
    parts = [text, finding["reason"], finding["risk"] != "normal" and f"{finding['risk']} risk"]
    parts += [f"{label}: {_span(said)}" for label, said in remarks(finding) if label == "who"]
    return f"{', '.join(filter(None, parts))}. Advice: {finding['advice']}."


def _span(text: str) -> str:
    """It is cut by its escaped length, and between escapes."""
    whole = one_line(text)
    pieces = [character.translate(_INERT) for character in whole[:_LONGEST_SPAN]]
    kept = sum(length <= _LONGEST_SPAN for length in accumulate(map(len, pieces)))
    return f"`{''.join(pieces[:kept])}{'…' if kept < len(whole) else ''}`"
