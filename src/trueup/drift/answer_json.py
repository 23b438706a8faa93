"""What a revert, an adopt or an ignore did or would do, as JSON."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from trueup.drift.findings import Finding, Refusal
from trueup.drift.reports.listing import finding_json
from trueup.engine.changes import Action, Change

if TYPE_CHECKING:
    from trueup.drift.adopt.answers import Amendment
    from trueup.drift.revert.revert import Revert

FORMAT_VERSION = "1.0"


def answer_json(
    answer: str, done: bool, findings: Sequence[Finding] = (), refusals: Sequence[Refusal] = ()
) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "answer": answer,
        "done": done and bool(findings),
        "findings": list(map(finding_json, findings)),
        "refusals": [{"finding": finding_json(finding), "reason": reason} for finding, reason in refusals],
        "changes": [],
        "files": [],
        "diff": "",
        "notes": [],
    }


def amendment_json(answer: str, amendment: Amendment, done: bool) -> dict[str, Any]:
    return answer_json(answer, done, amendment.findings, amendment.refusals) | {
        "changes": _changes(amendment.updates),
        "files": amendment.rewrite.shown_names(),
        "diff": amendment.diff,
        "notes": amendment.notes,
    }


def revert_json(revert: Revert, done: bool) -> dict[str, Any]:
    document = answer_json("revert", done, revert.findings, revert.refusals)
    return document | {"changes": _changes(revert.plan.changes), "notes": revert.notes}


def _changes(changes: Iterable[Change]) -> list[dict[str, Any]]:
    acting = sorted((c for c in changes if c.action is not Action.NOOP), key=lambda c: c.address.sort_key())
    return [{"address": str(change.address), "actions": list(change.action.value)} for change in acting]
