"""The sentences in which every format says what a check searched, and what it could not see."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from trueup.render.style import counted

if TYPE_CHECKING:
    from trueup.drift.survey import Survey

_LONGEST_REASON = 300


def coverage_json(survey: Survey) -> dict[str, Any]:
    coverage = survey.coverage
    counts = {"managed": len(coverage.managed), "unmanaged": coverage.unmanaged}
    return {
        "listed_types": survey.listed_types,
        "listed_objects": counts if survey.listed_types else None,
        "blind_spots": coverage.blind_spots_json(),
    }


def coverage_notes(reports: Collection[Mapping[str, Any]]) -> list[str]:
    """For the documents of one root or several."""
    notes = []
    if types := sorted({type for report in reports for type in report.get("listed_types", ())}):
        notes.append(f"Searched for unmanaged objects of: {', '.join(types)}.")
    # Roots that share an account count the same objects, so their numbers can't be added.
    counts = {tuple(objects.values()) for report in reports if (objects := report.get("listed_objects"))}
    if len(counts) == 1:
        notes.append(_share(*counts.pop()))
    failed: dict[str, dict[str, None]] = {}
    limits: dict[str, dict[str, None]] = {}
    for spot in (spot for report in reports for spot in report.get("blind_spots", ())):
        if spot["error"]:
            failed.setdefault(_shortened(spot["error"]), {})[spot["type"]] = None
        else:
            limits.setdefault(spot["type"], {})[spot["what"]] = None
    notes += [
        f"Blind spot: could not look for added {', '.join(names)}. {why}" for why, names in failed.items()
    ]
    if limits:
        spots = "; ".join(f"{type}: {', '.join(phrases)}" for type, phrases in sorted(limits.items()))
        notes.append(f"Blind spots, which no provider call shows: {spots}.")
    return notes


def _share(managed: int, unmanaged: int) -> str:
    if not (total := managed + unmanaged):
        return "The search found no object, managed or not."
    return f"Managed: {managed} of the {counted(total, 'object')} found ({100 * managed // total}%)."


def _shortened(reason: str) -> str:
    """A plugin puts the cause last, so the middle goes."""
    half = _LONGEST_REASON // 2
    return reason if len(reason) <= _LONGEST_REASON else f"{reason[:half]} ... {reason[-half:]}"
