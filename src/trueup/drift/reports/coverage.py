"""The sentences in which every format says what a check searched, and what it could not see."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from trueup.render.style import Style, counted, one_line

if TYPE_CHECKING:
    from trueup.drift.survey import Survey

_LONGEST_REASON = 300
_LIMITS_HEADING = "Blind spots, which no provider call shows:"


def coverage_json(survey: Survey) -> dict[str, Any]:
    coverage = survey.coverage
    counts = {"managed": len(coverage.managed), "unmanaged": coverage.unmanaged}
    return {
        "listed_types": survey.listed_types,
        "listed_objects": counts if survey.listed_types else None,
        "blind_spots": coverage.blind_spots_json(),
    }


def coverage_notes(reports: Collection[Mapping[str, Any]]) -> list[str]:
    """Sentences of one line each, for the documents of one root or several."""
    limits = _limits(reports)
    return _search_notes(reports) + ([f"{_LIMITS_HEADING} {' '.join(limits)}"] if limits else [])


def coverage_paragraphs(reports: Collection[Mapping[str, Any]], style: Style) -> list[str]:
    """The same for a terminal, where the blind spots are a list."""
    paragraphs = [style.wrap(one_line(note)) for note in _search_notes(reports)]
    items = [style.wrap(one_line(limit), margin=4).replace("\n", "\n    ") for limit in _limits(reports)]
    return paragraphs + (["\n  - ".join([_LIMITS_HEADING, *items])] if items else [])


def _limits(reports: Collection[Mapping[str, Any]]) -> list[str]:
    """What no call shows. Each thing is said once, after all the types that it holds for."""
    types: dict[str, set[str]] = {}
    for spot in (spot for report in reports for spot in report.get("blind_spots", ())):
        if not spot["error"]:
            types.setdefault(spot["what"], set()).add(spot["type"])
    phrases: dict[str, list[str]] = {}
    for phrase, names in types.items():
        phrases.setdefault(", ".join(sorted(names)), []).append(phrase)
    return [f"{names}: {'; '.join(unseen)}." for names, unseen in sorted(phrases.items())]


def _search_notes(reports: Collection[Mapping[str, Any]]) -> list[str]:
    notes = []
    if types := sorted({type for report in reports for type in report.get("listed_types", ())}):
        notes.append(f"Searched for unmanaged objects of: {', '.join(types)}.")
    # Roots that share an account count the same objects, so their numbers can't be added.
    counts = {tuple(objects.values()) for report in reports if (objects := report.get("listed_objects"))}
    if len(counts) == 1:
        notes.append(_share(*counts.pop()))
    failed: dict[str, dict[str, None]] = {}
    for spot in (spot for report in reports for spot in report.get("blind_spots", ())):
        if spot["error"]:
            failed.setdefault(_shortened(spot["error"]), {})[spot["type"]] = None
    notes += [
        f"Blind spot: could not look for added {', '.join(names)}. {why}" for why, names in failed.items()
    ]
    return notes


def _share(managed: int, unmanaged: int) -> str:
    if not (total := managed + unmanaged):
        return "The search found no object, managed or not."
    return f"Managed: {managed} of the {counted(total, 'object')} found ({100 * managed // total}%)."


def _shortened(reason: str) -> str:
    """A plugin puts the cause last, so the middle goes."""
    half = _LONGEST_REASON // 2
    return reason if len(reason) <= _LONGEST_REASON else f"{reason[:half]} ... {reason[-half:]}"
