"""The documents of several roots as one list of findings, with those that widen access first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeAlias

from trueup.drift.findings import Advice, Kind
from trueup.drift.reports.commands import answer_command, answers, omitted_note, selector_of
from trueup.drift.reports.coverage import coverage_notes
from trueup.drift.reports.remarks import remarks
from trueup.knowledge.model import Risk
from trueup.render.style import counted

Reports: TypeAlias = Mapping[str, Mapping[str, Any]]
"""`trueup.drift.reports.listing.survey_json` of each root, by its relative name, or by "" for a single root.

A root that failed needs only `complete`, `errors` and `findings`. Its name is the `-chdir` of its commands,
unless its document's `rerun` has one.
"""


class Entry(NamedTuple):
    root: str
    finding: Mapping[str, Any]
    rerun: Mapping[str, Any]
    checked_at: str | None = None

    @property
    def kind(self) -> Kind:
        return Kind(self.finding["kind"])

    @property
    def risk(self) -> Risk:
        return Risk[self.finding["risk"].upper()]

    @property
    def selector(self) -> str:
        return selector_of(self.finding)

    @property
    def facts(self) -> list[tuple[str, str]]:
        """Where it is set, where it would be imported, and its history."""
        source, imported = self.finding["source"], self.finding["import"]
        found = [("source", f"{source['file']}:{source['line']}")] if source else []
        if imported and self.finding["path"]:
            found.append(("import", f"as {imported['to']}"))
        found += remarks(self.finding)
        if self.checked_at and (first_seen := self.finding.get("first_seen")):
            found.append(("age", _age(first_seen, self.checked_at)))
        return found

    @property
    def commands(self) -> dict[Advice, str]:
        return {answer: answer_command(self.finding, answer, self.rerun) for answer in answers(self.finding)}


class Overview:
    def __init__(self, reports: Reports) -> None:
        self.reports = reports
        entries = [
            Entry(root, finding, rerun | {"chdir": rerun.get("chdir") or root}, report.get("checked_at"))
            for root, report in reports.items()
            for rerun in [dict(report.get("rerun", {}))]
            for finding in report["findings"]
        ]
        entries.sort(key=lambda entry: -entry.risk)
        self.drift = [entry for entry in entries if entry.kind.is_drift]
        self.others = [entry for entry in entries if not entry.kind.is_drift]
        self.widening = [entry for entry in self.drift if entry.risk is Risk.HIGH]
        self.errors = [
            (root, text)
            for root, report in reports.items()
            if report.get("errors") or not report.get("complete")
            for text in report.get("errors") or ["Some objects could not be read."]
        ] or ([] if reports else [("", "No root was checked.")])

    @property
    def headline(self) -> str:
        kinds = Counter(entry.kind for entry in self.drift)
        found = ", ".join(f"{kinds[kind]} {kind}" for kind in Kind if kinds[kind])
        if self.errors:
            return f"Incomplete drift check: {found} so far" if found else "Incomplete drift check"
        return f"Drift: {found}" if found else "No drift"

    @property
    def extent(self) -> str:
        """How much was looked at, and when. It holds nobody's text."""
        reports = self.reports.values()
        text = f"{counted(sum(report.get('checked', 0) for report in reports), 'object')} checked"
        if len(reports) > 1:
            text += f" in {len(reports)} roots"
        if times := [report["checked_at"] for report in reports if "checked_at" in report]:
            text += f" at {min(times).replace('T', ' ')[:16]} UTC"
        if ignored := sum(report.get("counts", {}).get(Kind.IGNORED, 0) for report in reports):
            text += f", {counted(ignored, 'change')} ignored"
        return f"{text}."

    @property
    def footnotes(self) -> list[str]:
        notes = [omitted_note(entry.rerun) for entry in self.drift]
        notes += coverage_notes(self.reports.values())
        return [note for note in dict.fromkeys(notes) if note]


def _age(since: str, now: str) -> str:
    """In the largest unit of which it has two."""
    minutes = max(0, (datetime.fromisoformat(now) - datetime.fromisoformat(since)) // timedelta(minutes=1))
    unit, length = next(
        (pair for pair in (("day", 1440), ("hour", 60)) if minutes >= 2 * pair[1]), ("minute", 1)
    )
    return counted(minutes // length, unit) if minutes else "new"


def widening_text(count: int) -> str:
    return f"{counted(count, 'change')} {'widens' if count == 1 else 'widen'} access"
