"""Which actions a change sets off, and planning each of them."""

from collections.abc import Iterator

from trueup.base.addresses import Mode
from trueup.base.diagnostics import TrueupError, error
from trueup.engine.changes import Action, Invocation
from trueup.engine.evaluation.subject import Subject
from trueup.engine.evaluation.walk import Walk
from trueup.engine.planning.triggers import named_by
from trueup.engine.shapes import mark_sensitive, without_write_only
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.tree import Expr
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
