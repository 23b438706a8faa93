"""Which findings a command means, when its selectors are given to every environment."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from trueup.base.diagnostics import error
from trueup.drift.findings import Finding
from trueup.drift.selectors import Selector, select
from trueup.drift.survey import Survey
from trueup.stacks.schedule import Status
from trueup.stacks.stack import Results


def chosen(survey: Survey, selectors: Sequence[Selector]) -> tuple[list[Finding], frozenset[Selector]]:
    """The findings, and the selectors that picked any. One need not pick something in every environment."""
    matching = [selector for selector in selectors if any(map(selector.matches, survey.drift))]
    return select(survey.findings, matching) if matching or not selectors else [], frozenset(matching)


def refuse_unmatched(selectors: Sequence[Selector], matched: Collection[Selector], results: Results) -> None:
    """An environment that could not be checked may have the drift, and is reported for itself."""
    is_complete = all(result.status is Status.DONE for result in results.values())
    for selector in selectors:
        if is_complete and selector not in matched:
            detail = f'Nothing at {selector} has drifted in any root. "trueup stack drift" lists what has.'
            raise error("No drift matches the selector", detail)
