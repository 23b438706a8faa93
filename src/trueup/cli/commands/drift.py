"""`trueup drift`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from trueup.base.diagnostics import Diagnostic, TrueupError
from trueup.cli.command import Command
from trueup.cli.commands.drift_reports import ALL, HTML, write_reports
from trueup.cli.commands.drift_view import SURVEYING, WHO, drift_session, survey_options, who_notes
from trueup.cli.flags import Arguments
from trueup.cli.options import (
    JSON,
    MARKDOWN,
)
from trueup.cli.terminal import Terminal

if TYPE_CHECKING:
    from trueup.drift.reports.listing import Notes
    from trueup.drift.survey import Survey
    from trueup.run.root import Root


async def _drift(terminal: Terminal, args: Arguments) -> int:
    args.refuse_together("json", "markdown")
    options, failure = survey_options(terminal, args), None
    try:
        async with drift_session(terminal, args, "drift", read_only=True) as (session, _):
            from trueup.drift.advising import check_drift
            from trueup.drift.survey import SurveyFailed

            try:
                survey = await check_drift(session, options)
            except SurveyFailed as problem:
                survey, failure = problem.survey, problem
            notes = await who_notes(args, session, survey, survey.drift)
    except TrueupError as problem:
        from trueup.drift.reports.listing import failure_json

        # A page or a comment from an earlier check must not be left to say that all is well.
        terminal.report(problem.diagnostics)
        _show_document(terminal, args, failure_json(problem.diagnostics))
        return 1
    _show(terminal, args, survey, session.root, failure.diagnostics if failure else (), notes)
    if failure:
        raise failure
    return 2 if survey.drift else 0


def _show(
    terminal: Terminal,
    args: Arguments,
    survey: Survey,
    root: Root,
    diagnostics: Sequence[Diagnostic],
    notes: Notes,
) -> None:
    from trueup.drift.reports.listing import survey_json

    if not (args["json"] or args["markdown"]):
        from trueup.drift.reports.text import survey_text

        terminal.write(survey_text(survey, terminal.style, args["all"], root, notes))
    if args["json"] or args["markdown"] or args["html"]:
        _show_document(terminal, args, survey_json(survey, args["all"], root, diagnostics, notes))


def _show_document(terminal: Terminal, args: Arguments, document: dict[str, Any]) -> None:
    if args["json"]:
        terminal.say_json(document)
    write_reports(terminal, args, {"": document})


DRIFT = Command(
    _drift,
    about="""It compares the code, the state and the real objects, takes no lock and writes no state. It exits
    0 if there is no drift, 2 if there is, and 1 if anything could not be read.""",
    example="trueup drift -unmanaged -html=drift.html",
    flags=[
        ALL,
        JSON,
        MARKDOWN,
        HTML,
        WHO,
        *SURVEYING,
    ],
)
