"""Which actions a change sets off, and planning each of them.

An action for a create or an update is evaluated again during the apply. One for a destroy is run with the
arguments that were planned, since a destroy evaluates nothing, and what they read may be gone by then.
"""

from collections.abc import Iterator, Sequence

from trueup.base.addresses import Mode, Target, module_text
from trueup.base.diagnostics import TrueupError, error
from trueup.config.model import ActionTrigger
from trueup.engine.changes import Action, Change, Invocation
from trueup.engine.evaluation.expansion import key_names
from trueup.engine.evaluation.reaching import frame_for
from trueup.engine.evaluation.subject import Subject
from trueup.engine.evaluation.walk import Walk
from trueup.engine.planning.triggers import named_by
from trueup.engine.shapes import mark_sensitive, without_write_only
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.tree import Expr
from trueup.values.convert import ConversionError, convert
from trueup.values.types import BOOL
from trueup.values.value import Value


async def plan_put_actions(walk: Walk, subject: Subject, change: Change) -> list[Invocation]:
    """Those that a create or an update sets off."""
    step = "create" if change.action.creates else "update" if change.action is Action.UPDATE else ""
    return await _plan_triggered(walk, subject, step, change.after)


async def plan_destroy_actions(walk: Walk, change: Change) -> list[Invocation]:
    """Those that a delete sets off, while the object's block is still there to name them."""
    node = walk.graph.resources.get(change.address.block)
    if node is None or change.deposed or not change.action.deletes:
        return []
    triggers = [trigger for trigger in node.block.action_triggers if _events(trigger, "destroy")]
    if not triggers:
        return []
    exprs = [expr for trigger in triggers for expr in (trigger.condition, *trigger.actions)]
    frame, key = await frame_for(walk, change.address, exprs), change.address.key
    if frame is None:
        detail = (
            f"Destroying {change.address} sets off actions, but {module_text(change.address.module)} is no "
            "longer declared, so they have no arguments. Put it back, and destroy it with -target first."
        )
        raise error("Actions can't be planned", detail, triggers[0].span)
    expansion = frame.expansions.get(node)
    names = expansion.names(key) if expansion and key in expansion.items else key_names(key)
    subject = Subject(change.address, node, frame, frame.child(names))
    return await _plan_triggered(walk, subject, "destroy", change.before)


async def plan_invoked_for(
    walk: Walk, subject: Subject, caller: Value, invoked: Sequence[Target]
) -> list[Invocation]:
    """`-invoke` runs an action that reads `caller` once for each instance whose triggers name it."""
    named = [
        _action(walk, subject, expr, caller) for t in subject.node.block.action_triggers for expr in t.actions
    ]
    planned = []
    for address, action in {action.address: action for action in named}.items():
        if action.node.reads_caller and any(target.contains(address) for target in invoked):
            planned.append(await plan_action(walk, action))
            planned[-1].trigger = subject.address
    return planned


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


async def _plan_triggered(walk: Walk, subject: Subject, step: str, caller: Value) -> list[Invocation]:
    invocations = []
    for action, event, trigger_index, action_index in _triggered(walk, subject, step, caller):
        planned = await plan_action(walk, action)
        if step == "destroy":
            _require_whole(action, planned)
        planned.trigger, planned.event = subject.address, event
        planned.trigger_index, planned.action_index = trigger_index, action_index
        invocations.append(planned)
    return invocations


def _triggered(
    walk: Walk, subject: Subject, step: str, caller: Value
) -> Iterator[tuple[Subject, str, int, int]]:
    """Each action that one step sets off, with its event and its place among the triggers."""
    for trigger_index, trigger in enumerate(subject.node.block.action_triggers):
        events = _events(trigger, step)
        if not events or (trigger.condition and not _holds(subject, trigger.condition, caller)):
            continue
        for action_index, expr in enumerate(trigger.actions):
            for event in events:
                yield _action(walk, subject, expr, caller), event, trigger_index, action_index


def _events(trigger: ActionTrigger, step: str) -> list[str]:
    return [event for event in trigger.events if event.partition("_")[2] == step]


def _action(walk: Walk, subject: Subject, expr: Expr, caller: Value) -> Subject:
    node, key, _ = named_by(expr, subject)
    expansion, index = subject.frame.expansions.get(node), key.data if key else None
    if node.block.address.mode is not Mode.ACTION or not expansion or index not in expansion.items:
        detail = "Name one instance of an action block."
        raise error("Reference to non-existent action instance", detail, expr.span)
    return walk.subject(subject.frame, node, index, caller)


def _require_whole(action: Subject, planned: Invocation) -> None:
    config = action.config.deeply_unmarked()
    if not config.is_wholly_known or config != planned.config.deeply_unmarked():
        detail = (
            f"{action.address} runs at a destroy, with the arguments that the plan holds. They must all be "
            "known when planning, and none may be write-only."
        )
        raise error("Invalid action for a destroy", detail, action.node.block.block.header)


def _holds(subject: Subject, condition: Expr, caller: Value) -> bool:
    try:
        result = convert(evaluate(condition, subject.scope.child({"caller": caller})), BOOL)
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
