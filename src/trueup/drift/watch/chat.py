"""Alerts as a chat message, in which nobody's text can mention, link or format.

A message is worded once, as lines in which other people's text is set apart. Each service then gets those
lines in its own markup and within its own limit.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any, TypeAlias

from trueup.drift.reports.commands import selector_of
from trueup.drift.reports.lines import inline
from trueup.drift.reports.remarks import remarks
from trueup.drift.watch.record import Event
from trueup.knowledge.model import Risk
from trueup.render.style import one_line
from trueup.secrets.known import current
from trueup.values.json import dumps, from_plain

# In characters. It is Discord's limit, the lowest of those that take Slack's body.
_SLACK_LIMIT = 2_000
# In bytes. Google Chat takes 32,000 and Teams 28 KB, and Teams counts its own wrapping too.
_GOOGLE_CHAT_LIMIT = _TEAMS_LIMIT = 20_000
_LONGEST_QUOTE = 160

# Some services find mentions by the "@" alone, so a space of no width follows it. A backtick has no escape.
_IN_CODE = {"@": "@\u200b", "`": "\u02cb"}
# Slack reads these three as markup even in code.
_FOR_SLACK = str.maketrans(_IN_CODE | {"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# Google Chat documents no escape for the bracket that opens a mention or a link, so a lookalike stands in.
_FOR_GOOGLE_CHAT = str.maketrans(_IN_CODE | {"<": "\u2039", ">": "\u203a"})
# A text run takes no Markdown, but a card still expands {{DATE(…)}}, and Teams reads <at> as a mention.
_FOR_TEAMS = str.maketrans({"{": "{\u200b", "<": "<\u200b"})


class _Quote(str):
    """Text that trueup did not word."""


_Line: TypeAlias = list[str]


def slack_text(place: str, events: Sequence[Event]) -> str:
    def written(line: _Line) -> str:
        return _marked_up(line, _FOR_SLACK)

    return "\n".join(map(written, _lines(place, events, _SLACK_LIMIT, lambda line: len(written(line)) + 1)))


def google_chat_message(place: str, events: Sequence[Event]) -> dict[str, Any]:
    """It has no other key, since Google Chat refuses a body with one that it doesn't know."""

    def written(line: _Line) -> str:
        return _marked_up(line, _FOR_GOOGLE_CHAT)

    lines = _lines(place, events, _GOOGLE_CHAT_LIMIT, lambda line: len(dumps(written(line))))
    return {"text": "\n".join(map(written, lines))}


def teams_message(place: str, events: Sequence[Event]) -> dict[str, Any]:
    """An Adaptive Card, which both a workflow and the older connectors take."""
    lines = _lines(place, events, _TEAMS_LIMIT, lambda line: len(dumps(_card_paragraph(line))) + 1)
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": list(map(_card_paragraph, lines)),
    }
    attachment = {
        "contentType": "application/vnd.microsoft.card.adaptive",
        "contentUrl": None,
        "content": card,
    }
    return {"type": "message", "attachments": [attachment]}


def _card_paragraph(line: _Line) -> dict[str, Any]:
    runs = [
        {"type": "TextRun", "text": _escaped(part, _FOR_TEAMS), "fontType": "Monospace"}
        if isinstance(part, _Quote)
        else {"type": "TextRun", "text": part}
        for part in line
        if part
    ]
    return {"type": "RichTextBlock", "inlines": runs}


def _marked_up(line: _Line, escapes: Mapping[int, str]) -> str:
    return "".join(f"`{_escaped(part, escapes)}`" if isinstance(part, _Quote) else part for part in line)


def _escaped(text: str, escapes: Mapping[int, str]) -> str:
    """It is cut by its escaped length, and between escapes. A secret is hidden first, while it is whole."""
    whole = one_line(current().hide(str(text)))
    pieces = [character.translate(escapes) for character in whole[:_LONGEST_QUOTE]]
    kept = sum(length <= _LONGEST_QUOTE for length in accumulate(map(len, pieces)))
    return f"{''.join(pieces[:kept])}{'…' if kept < len(whole) else ''}"


def _lines(place: str, events: Sequence[Event], limit: int, size: Callable[[_Line], int]) -> Iterable[_Line]:
    """The heading, and the most urgent events that fit."""
    heading = ["Drift in ", _Quote(place)]
    yield heading
    room = limit - size(heading) - size([f"…and {len(events)} more."])
    for index, event in enumerate(sorted(events, key=_urgency)):
        line = _line(event)
        room -= size(line)
        if room < 0:
            yield [f"…and {len(events) - index} more."]
            return
        yield line


def _urgency(event: Event) -> int:
    """The same for all of one finding's events as long as its risk is, so they stay in order."""
    finding = event.plain_finding()
    return -Risk[finding["risk"].upper()] if finding else -len(Risk)


def _line(event: Event) -> _Line:
    finding = event.plain_finding()
    if finding is None:
        if event.type == "failed":
            return ["• The check failed, so drift may go unnoticed: ", _Quote(event.detail)]
        return ["• The check works again."]
    line = [f"• {event.type.capitalize()}: ", _Quote(selector_of(finding))]
    if event.type in ("appeared", "updated"):
        return [*line, *_description(finding)]
    if event.type == "adopted":
        return [*line, " on the branch ", _Quote(event.detail), ", which is yet to be merged"]
    return [*line, ": ", _Quote(event.detail)] if event.detail else line


def _description(finding: Mapping[str, Any]) -> _Line:
    line = [f" {finding['kind']}"]
    if finding["path"] and not finding["sensitive"] and not finding.get("values_omitted"):
        state, live = (_Quote(inline(from_plain(finding[side]))) for side in ("state", "live"))
        line = [" gained ", live] if finding["import"] else [f" {finding['kind']} from ", state, " to ", live]
    if finding["reason"]:
        line.append(f", {finding['reason']}")
    if finding["risk"] != "normal":
        line.append(f", {finding['risk']} risk")
    if who := dict(remarks(finding)).get("who"):
        line += [", who: ", _Quote(who)]
    return [*line, f". Advice: {finding['advice'] or 'answer it by hand'}."]
