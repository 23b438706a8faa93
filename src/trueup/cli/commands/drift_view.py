"""What the drift commands share: their flags, their session, and the lines that each may print."""

from __future__ import annotations

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TYPE_CHECKING

from trueup.cli.approval import refuse_unapprovable
from trueup.cli.flags import Arguments, repeated, switch
from trueup.cli.options import (
    AUTO_APPROVE,
    DRY_RUN,
    INPUT,
    LOCKING,
    PARALLELISM,
    STATE,
    TARGETING,
    open_root,
    plan_options,
)
from trueup.cli.terminal import Terminal
from trueup.cli.view import View
from trueup.engine.events import Event
from trueup.render.activity import only_reads
from trueup.run.root import Root
from trueup.run.session import Session

if TYPE_CHECKING:
    from trueup.drift.elsewhere import Elsewhere
    from trueup.drift.findings import Finding, Refusal
    from trueup.drift.reports.listing import Notes
    from trueup.drift.survey import Survey, SurveyOptions

SURVEYING = (
    switch("unmanaged", "Also look for objects that no state has."),
    repeated("unmanaged-type", "TYPE", "Like -unmanaged, but only for this type, in which * is any text."),
    *TARGETING,
    *STATE,
    INPUT,
    PARALLELISM,
)
ANSWERING = (AUTO_APPROVE, DRY_RUN, *SURVEYING, *LOCKING)

WHO = switch("who", "Look up who made each change, in AWS CloudTrail.")


def survey_options(terminal: Terminal, args: Arguments) -> SurveyOptions:
    from trueup.drift.survey import SurveyOptions

    options, types = plan_options(terminal, args), tuple(args["unmanaged-type"])
    return SurveyOptions(
        options.targets,
        options.excludes,
        bool(args["unmanaged"] or types),
        read_elsewhere=_roots_elsewhere,
        types=types,
    )


def _roots_elsewhere(root: Root) -> Elsewhere:
    from trueup.stacks.neighbours import roots_elsewhere

    return roots_elsewhere(root)


@asynccontextmanager
async def drift_session(
    terminal: Terminal, args: Arguments, command: str, read_only: bool = False, reviewed: Root | None = None
) -> AsyncIterator[tuple[Session, View]]:
    """A session that shows the progress of changes, but not of reads. With `-json` it shows neither.

    It has the code of the root that was `reviewed`, if there is one, and otherwise reads the folder.
    """
    view = View(terminal, args, streams=False)

    def listen(event: Event) -> None:
        if not only_reads(event):
            (terminal.listen if read_only or args.get("json") else view)(event)

    root = reviewed.with_code(reviewed.code, listen) if reviewed else open_root(terminal, args, listen)
    async with view.session(root, command, read_only) as session:
        yield session, view


def answering(
    terminal: Terminal, args: Arguments, answer: str, reviewed: Root | None
) -> AbstractAsyncContextManager[tuple[Session, View]]:
    if not args["dry-run"]:
        refuse_unapprovable(args, "-dry-run")
    return drift_session(terminal, args, f"drift {answer}", args["dry-run"], reviewed)


def say_refusals(terminal: Terminal, refusals: Sequence[Refusal]) -> None:
    from trueup.render.style import harmless, one_line

    for finding, reason in refusals:
        terminal.say(f"{terminal.paint('Refused', 'red')} {one_line(finding.key)}: {harmless(reason)}")


async def who_notes(args: Arguments, session: Session, survey: Survey, findings: Sequence[Finding]) -> Notes:
    if not args["who"]:
        return {}
    from trueup.drift.who import who_changed

    return await who_changed(session, survey, findings)


def say_nothing_to(terminal: Terminal, args: Arguments, answer: str) -> None:
    if args["json"]:
        from trueup.drift.answer_json import answer_json

        terminal.say_json(answer_json(answer, done=False))
    else:
        terminal.say(f"No drift to {answer}.")
