"""Findings as text for a terminal. Every value is someone else's text, and is made harmless."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from trueup.drift.findings import Finding, Kind
from trueup.drift.reports.commands import answer_command, omitted_note
from trueup.drift.reports.coverage import coverage_json, coverage_paragraphs
from trueup.drift.reports.lines import inline, value_lines
from trueup.drift.reports.listing import Notes, finding_json, rerun_json, shown
from trueup.drift.reports.remarks import remarks
from trueup.drift.survey import Survey
from trueup.editing.diffs import hunks
from trueup.knowledge.model import Risk
from trueup.render.style import Ink, Style, counted, one_line
from trueup.values.likeness import alike, is_zero, missing
from trueup.values.quoting import quoted
from trueup.values.types import STRING
from trueup.values.types import Kind as TypeKind
from trueup.values.value import Value

if TYPE_CHECKING:
    from trueup.run.root import Root

_INKS = {Risk.HIGH: Ink.RED, Risk.ELEVATED: Ink.YELLOW, Risk.NORMAL: Ink.CYAN}
_HEADINGS = {
    Kind.UNAPPLIED: "Changed in the code and not yet applied, which is not drift:",
    Kind.SETTLED: "Changed the same way in the code and by hand:",
    Kind.IGNORED: "Ignored:",
}
_LONGEST_INLINE = 100


def survey_text(
    survey: Survey,
    style: Style,
    everything: bool = False,
    root: Root | None = None,
    notes: Notes | None = None,
) -> str:
    """With `root`, each command repeats the flags that chose it."""
    rerun = rerun_json(root)
    parts = [finding_text(finding, style, rerun, notes) for finding in survey.drift]
    if parts and (omitted := omitted_note(rerun)):
        parts.append(f"{one_line(omitted)}\n")
    listed = shown(survey, everything)
    for kind, heading in _HEADINGS.items():
        if alike_in_kind := [finding for finding in listed if finding.kind is kind]:
            parts.append(f"{style.paint(heading, Ink.BOLD)}\n{''.join(map(_brief, alike_in_kind))}")
    parts += [f"{paragraph}\n" for paragraph in coverage_paragraphs([coverage_json(survey)], style)]
    return "\n".join([*parts, _summary(survey, style, everything)])


def finding_text(finding: Finding, style: Style, rerun: Mapping[str, Any], notes: Notes | None = None) -> str:
    """Whole lines: what happened, the three values, the place in the code and the advice."""
    risk = f", {finding.risk.name.lower()} risk" if finding.risk else ""
    what = style.paint(f"{finding.kind}{risk}", Ink.BOLD, _INKS[finding.risk])
    reason = f": {finding.reason}" if finding.reason else ""
    rows = list(_sides(finding))
    if finding.importable:
        id = finding.importable.id
        by = (
            ""
            if finding.sensitive and finding.path
            else f", by {quoted(id) if isinstance(id, str) else inline(id)}"
        )
        rows.append(("import", f"as {finding.importable.address}{by}"))
    if finding.source:
        rows.append(("source", f"{finding.source.source.name}:{finding.source.line}"))
    plain = finding_json(finding, notes)
    rows += remarks(plain)
    if finding.advice:
        rows.append(("advice", answer_command(plain, finding.advice, rerun)))
    lines = [f"    {style.paint(f'{label:<6}', Ink.GRAY)}  {one_line(text)}\n" for label, text in rows]
    return f"{style.paint(one_line(finding.selector), Ink.BOLD)}\n    {what}{reason}\n{''.join(lines)}"


def _sides(finding: Finding) -> Iterator[tuple[str, str]]:
    if finding.path is None:
        if finding.kind is Kind.DELETED:
            id = finding.state.data.get("id")
            yield from [("state", f"id = {inline(id)}")] if id else []
            yield "live", "(gone)"
        return
    if finding.is_hidden:
        yield from ((label, "(sensitive value)") for label in ("code", "state", "live"))
        return
    code, state, live = finding.code, finding.state, finding.live
    if not _has_lines(state, live) and all(
        len(inline(side)) <= _LONGEST_INLINE for side in (code, state, live)
    ):
        yield from (("code", inline(code)), ("state", inline(state)), ("live", inline(live)))
        return
    if code.is_wholly_known and code.is_present and alike(code, state):
        yield "code", "(as in the state)"
    else:
        yield from _labelled("code", [inline(code)] if is_zero(code) else _against(state, code))
    yield from _labelled("state", value_lines(state) or [inline(state)])
    yield from _labelled("live", _against(state, live))


def _has_lines(*values: Value) -> bool:
    return any(value.type is STRING and value.is_present and "\n" in value.data for value in values)


def _labelled(label: str, lines: list[str]) -> Iterator[tuple[str, str]]:
    return ((label if index == 0 else "", line) for index, line in enumerate(lines))


def _against(state: Value, other: Value) -> list[str]:
    """What was taken from the state's value and added to it."""
    if is_zero(state) or is_zero(other):
        return value_lines(other) or [inline(other)]
    if state.type.kind is other.type.kind is TypeKind.SET and other.is_wholly_known:
        lines = [f"- {inline(each)}" for each in missing(state.data, other.data)]
        lines += [f"+ {inline(each)}" for each in missing(other.data, state.data)]
    else:
        changes = list(hunks(value_lines(state), value_lines(other), context=1))[1:]
        lines = ["  ..." if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in changes]
    return lines or [inline(other)]


def _brief(finding: Finding) -> str:
    if finding.path is None:
        detail = finding.reason
    elif finding.is_hidden:
        detail = "(sensitive value)"
    else:
        now = finding.code if finding.kind is Kind.UNAPPLIED else finding.live
        detail = f"{inline(finding.state)} -> {inline(now)}"
    return f"  {one_line(finding.selector)}  {one_line(detail)}\n"


def _summary(survey: Survey, style: Style, everything: bool) -> str:
    counts = Counter(finding.kind for finding in survey.findings)
    drift = ", ".join(f"{counts[kind]} {kind}" for kind in Kind if kind.is_drift and counts[kind])
    checked = f"{counted(survey.checked, 'object')} checked"
    if not survey.complete:
        headline = style.paint("The check is incomplete:", Ink.BOLD, Ink.RED)
        text = f"{headline} {drift + ' so far, ' if drift else ''}{checked}."
    elif drift:
        text = f"{style.paint('Drift:', Ink.BOLD, Ink.YELLOW)} {drift}. {checked}."
    else:
        text = f"{style.paint('No drift.', Ink.BOLD, Ink.GREEN)} {checked}."
    if counts[Kind.IGNORED] and not everything:
        text += f" {counts[Kind.IGNORED]} ignored, listed with -all."
    return f"{text}\n"
