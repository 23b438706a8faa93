"""Drift as one self-contained page. It reads without its script, which only filters and copies."""

from collections import Counter
from collections.abc import Iterable
from html import escape

from trueup.drift.findings import Kind
from trueup.drift.reports.overview import Entry, Overview, Reports, widening_text
from trueup.drift.reports.sides import Line, sides
from trueup.knowledge.model import Risk
from trueup.render.standalone import standalone_page
from trueup.render.style import harmless, one_line

_MOST_LINES = 200
_MOST_COLUMNS = 4000
_RISKS = {Risk.HIGH: "widens access", Risk.ELEVATED: "elevated risk", Risk.NORMAL: "normal risk"}


def drift_page(reports: Reports) -> str:
    overview = Overview(reports)
    entries = [*overview.drift, *overview.others]
    alarm = f"<strong>{widening_text(len(overview.widening))}</strong>" if overview.widening else ""
    return standalone_page(
        __name__,
        overview.headline,
        verdict="high" if overview.widening or overview.errors else "elevated" if overview.drift else "clean",
        headline=overview.headline,
        alarm=alarm,
        extent=_text(overview.extent),
        errors=_errors(overview),
        filters=_filters(entries) if entries else "",
        drift="".join(map(_card, overview.drift)),
        others=f"<h2>Not drift</h2>{''.join(map(_card, overview.others))}" if overview.others else "",
        footnotes="".join(f"<p>{_text(note)}</p>" for note in overview.footnotes),
    )


def _text(text: str) -> str:
    return escape(one_line(text))


def _errors(overview: Overview) -> str:
    items = "".join(
        f"<li>{f'<b>{_text(root)}</b> ' if root else ''}{escape(harmless(text))}</li>"
        for root, text in overview.errors
    )
    heading = "<h2>Not everything could be read, so there may be more drift</h2>"
    return f'<section id="errors">{heading}<ul>{items}</ul></section>' if items else ""


def _facets(entry: Entry) -> dict[str, str]:
    return {"risk": _RISKS[entry.risk] if entry.kind.is_drift else "", "kind": entry.kind, "root": entry.root}


def _filters(entries: list[Entry]) -> str:
    facets = list(map(_facets, entries))
    groups = "".join(_chips(name, (each[name] for each in facets)) for name in facets[0])
    search = '<input id="search" type="search" placeholder="Search ( / )" aria-label="Search the findings">'
    return f'<nav aria-label="Filters" hidden>{search}{groups}<span id="count" role="status"></span></nav>'


def _chips(facet: str, values: Iterable[str]) -> str:
    counts = Counter(values)
    chips = "".join(
        f'<button aria-pressed="false" value="{_text(value)}">{_text(value)} <b>{count}</b></button>'
        for value, count in counts.items()
        if value
    )
    return f'<div role="group" aria-label="{facet}">{chips}</div>' if len(counts) > 1 else ""


def _card(entry: Entry) -> str:
    facets = " ".join(f'data-{name}="{_text(value)}"' for name, value in _facets(entry).items())
    badges = f'<span class="badge risk">{_RISKS[entry.risk]}</span>' if entry.risk else ""
    badges += f'<span class="badge">{entry.kind}</span>'
    root = f'<span class="root">{_text(entry.root)}</span> ' if entry.root else ""
    reason = (
        f'<span class="reason">{_text(entry.finding["reason"])}</span>' if entry.finding["reason"] else ""
    )
    facts = "".join(f"<span><i>{label}</i> {_text(text)}</span>" for label, text in entry.facts)
    values = "".join(
        f'<div class="{side}"><dt>{side}</dt><dd>{"".join(map(_line, lines))}</dd></div>'
        for side, lines in sides(entry.finding, _MOST_LINES, _MOST_COLUMNS).items()
    )
    return (
        f'<article class="{entry.risk.name.lower() if entry.kind.is_drift else "quiet"}" {facets}>'
        f"<header><h3>{root}{_text(entry.selector)}</h3>{badges}{reason}"
        f'<span class="facts">{facts}</span></header><dl>{values}</dl>{_commands(entry)}</article>\n'
    )


def _line(line: Line) -> str:
    kinds = " ".join(
        name for name, applies in (("differs", line.differs), ("remark", line.is_remark)) if applies
    )
    return f'<div class="{kinds}">{escape(line.text)}</div>'


def _commands(entry: Entry) -> str:
    rows = []
    for answer, command in entry.commands.items():
        advised = answer == entry.finding["advice"]
        notes = ["advised"] if advised else []
        if answer == "revert" and entry.kind is Kind.UNMANAGED:
            notes.append("deletes it")
        rows.append(
            f'<li class="{"advised" if advised else ""}"><button title="Copy the command">{answer}</button>'
            f"<code>{_text(command)}</code><small>{', '.join(notes)}</small></li>"
        )
    return f'<ul class="answers">{"".join(rows)}</ul>' if rows else ""
