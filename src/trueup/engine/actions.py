"""`action` blocks: planning the runs that changes or `-invoke` call for, and carrying them out."""

from collections.abc import Iterable, Iterator

from trueup.addresses import Mode
from trueup.diagnostics import TrueupError, error
from trueup.engine.changes import Action, Invocation
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.subject import Subject
from trueup.engine.evaluation.walk import Walk
from trueup.engine.events import ActionFinished, ActionProgress, ActionStarted
from trueup.engine.planning.triggers import named_by
from trueup.engine.shapes import mark_sensitive, without_write_only
from trueup.hcl.evaluate import evaluate
from trueup.hcl.tree import Expr
from trueup.secrets.known import current
from trueup.secrets.reach import Reach
from trueup.values.convert import ConversionError, convert
from trueup.values.types import BOOL


def triggered(walk: Walk, subject: Subject, action: Action) -> Iterator[tuple[Subject, str, int, int]]:
    """Each action that a resource's change sets off, with its event and its place among the triggers."""
    change = "create" if action.creates else "update" if action is Action.UPDATE else None
    for trigger_index, trigger in enumerate(subject.node.block.action_triggers):
        events = [event for event in trigger.events if event.partition("_")[2] == change]
        if not events or (trigger.condition and not _holds(subject, trigger.condition)):
            continue
        for action_index, expr in enumerate(trigger.actions):
            node, key, _ = named_by(expr, subject)
            expansion, index = subject.frame.expansions.get(node), key.data if key else None
            if node.block.address.mode is not Mode.ACTION or not expansion or index not in expansion.items:
                raise error(
                    "Reference to non-existent action instance",
                    "Name one instance of an action block.",
                    expr.span,
                )
            for event in events:
                yield walk.subject(subject.frame, node, index), event, trigger_index, action_index


async def plan_action(walk: Walk, subject: Subject) -> Invocation:
    shape = subject.node.schema.block
    config = subject.configure().deeply_unmarked()
    connection = await walk.providers.for_subject(subject)
    try:
        async with walk.turn(connection, subject.address, "plan") as turn:
            walk.report(subject.place(await turn.validate(Mode.ACTION, config)))
            walk.report(subject.place(await turn.plan_action(config)))
    except TrueupError as problem:
        raise TrueupError(subject.place(problem.diagnostics)) from None
    return Invocation(
        subject.address, connection.address, mark_sensitive(shape, without_write_only(shape, subject.config))
    )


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


def _holds(subject: Subject, condition: Expr) -> bool:
    try:
        result = convert(evaluate(condition, subject.scope), BOOL)
    except ConversionError as problem:
        raise error(
            "Invalid condition result", f"The condition is unsuitable: {problem}.", condition.span
        ) from None
    if not result.is_present:
        raise error(
            "Condition must be known",
            "An action's condition must be true or false when planning.",
            condition.span,
        )
    return bool(result.data)
