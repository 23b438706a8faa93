"""Invoking the actions that a plan holds."""

from collections.abc import Iterable

from trueup.base.diagnostics import TrueupError, error
from trueup.engine.changes import Invocation
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.subject import Subject
from trueup.engine.evaluation.walk import Walk
from trueup.engine.events import ActionFinished, ActionProgress, ActionStarted
from trueup.secrets.known import current
from trueup.secrets.reach import Reach


async def invoke(walk: Walk, frame: Frame, invocations: Iterable[Invocation]) -> None:
    for each in invocations:
        subject = walk.subject(frame, frame.module.resources[each.address.resource], each.address.key)
        try:
            await _invoke(walk, subject, each)
        except TrueupError as problem:
            walk.run.emit(ActionFinished(each, failed=True))
            raise TrueupError(subject.place(problem.diagnostics)) from None
        walk.run.emit(ActionFinished(each))


async def _invoke(walk: Walk, subject: Subject, invocation: Invocation) -> None:
    config = subject.configure()
    if not config.is_wholly_known:
        raise error(
            "Partially applied configuration", "The action needs values that aren't known yet. Apply first."
        )
    connection = await walk.providers.for_subject(subject)

    def progress(message: str) -> None:
        message = current().hide(message, Reach.WORDS)
        walk.run.emit(
            ActionProgress(
                invocation,
                "(output hidden: the action has sensitive values)" if config.deep_marks else message,
            )
        )

    async with walk.turn(connection, subject.address, "invoke") as turn:
        walk.run.emit(ActionStarted(invocation))
        warnings = await turn.invoke_action(config.deeply_unmarked(), progress)
    walk.report(subject.place(warnings))
