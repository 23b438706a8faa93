"""What the reports say of blind spots."""

from trueup.drift.reports.coverage import coverage_notes, coverage_paragraphs
from trueup.render.style import PLAIN


def spots(**types):
    listed = [{"type": type, "what": what, "error": None} for type, whats in types.items() for what in whats]
    return {"blind_spots": listed}


def test_a_blind_spot_is_said_once_for_all_the_types_and_roots_that_have_it():
    reports = [spots(b=["labels", "pods, if running", "pauses"]), spots(a=["labels"], b=["labels"])]
    heading = "Blind spots, which no provider call shows:"
    assert coverage_paragraphs(reports, PLAIN) == [
        f"{heading}\n  - a, b: labels.\n  - b: pods, if running; pauses."
    ]
    assert coverage_notes(reports) == [f"{heading} a, b: labels. b: pods, if running; pauses."]
    assert coverage_paragraphs([spots()], PLAIN) == coverage_notes([spots()]) == []
