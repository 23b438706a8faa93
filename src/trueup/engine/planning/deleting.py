"""The change that deletes or forgets one stored object."""

from trueup.base.addresses import Mode, ObjectAddress, module_text
from trueup.base.diagnostics import error
from trueup.config.model import ResourceBlock
from trueup.engine.changes import Action, Change, Reason
from trueup.engine.contract import enforce
from trueup.engine.evaluation.reaching import frame_for
from trueup.engine.evaluation.walk import Walk
from trueup.engine.planning.refresh import Refresher
from trueup.engine.planning.removals import Removals
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.state.format.model import StoredObject
from trueup.values.convert import ConversionError, convert
from trueup.values.types import BOOL
from trueup.values.value import null


async def plan_delete(
    walk: Walk,
    refresher: Refresher,
    removals: Removals,
    address: ObjectAddress,
    reason: Reason | None = None,
) -> Change | None:
    """None if the object has gone already."""
    instance, provider = address.instance, refresher.provider_of(address)
    current = await refresher.get(address, provider)
    if current.value.is_null:
        return None
    connection = await walk.providers.get(provider, address)
    nothing = null(connection.schema.types[Mode.MANAGED][instance.resource.type].block.type)
    # A removed block is the latest word on an object.
    kept = (
        None
        if removals.find(instance)
        else _reason_to_forget(walk, address, refresher.previous.objects[address], reason)
    )
    action = Action.FORGET if kept or removals.forgets(instance) else Action.DELETE
    change = Change(
        instance,
        provider,
        action,
        current.value,
        nothing,
        address.deposed,
        refresher.origins.get(instance),
        kept or reason,
    )
    change.before_identity = current.identity
    if action is Action.DELETE:
        unmarked = current._replace(value=current.value.deeply_unmarked())
        async with walk.turn(connection, instance, "plan") as turn:
            planned = await turn.plan(unmarked, nothing, nothing, connection.no_meta)
        walk.report(refresher.place(address, planned.warnings))
        enforce(
            "Provider produced invalid plan",
            provider,
            [] if planned.value.is_null else ["a delete was planned to leave an object"],
        )
        change.private = planned.private
    return change


def _reason_to_forget(
    walk: Walk, address: ObjectAddress, stored: StoredObject, reason: Reason | None
) -> Reason | None:
    """`destroy = false`, in the block or as state remembers it. `reason` is why the object is going."""
    node = walk.graph.resources.get(address.instance.block)
    if node and not node.block.destroy:
        return Reason.KEPT_BY_CODE
    # Only a destroy deletes an instance that is still declared, and then its block has the last word.
    is_declared = node is not None and reason is None and address.deposed is None
    return Reason.KEPT_BY_STATE if stored.skip_destroy and not is_declared else None


async def refuse_if_protected(walk: Walk, change: Change) -> None:
    """The change is in the plan by now, so that the failed plan shows what called for it."""
    node = walk.graph.resources.get(change.address.block)
    if node is None or not change.action.deletes or change.deposed is not None:
        return
    protected = node.block.prevent_destroy
    if expr := node.block.protected_if:
        frame = await frame_for(walk, change.address, [expr])
        if frame is None:
            detail = (
                f"{module_text(change.address.module)} is no longer declared, so there is no telling whether "
                f"{change.address} may be destroyed. Put it back, and destroy it with -target first."
            )
            raise error("Invalid value for prevent_destroy", detail, expr.span)
        protected = is_protected(node.block, frame)
    if protected:
        raise error(
            "Instance cannot be destroyed",
            f"Resource {change.address} has lifecycle.prevent_destroy set, but the plan would destroy it. "
            "Undo the change that calls for this, leave it out with -target or -exclude, "
            "or remove prevent_destroy.",
            node.block.block.header,
        )


def is_protected(block: ResourceBlock, scope: Scope) -> bool:
    """What `prevent_destroy` says. Doubt is an error, and never leave to destroy."""
    if block.protected_if is None:
        return block.prevent_destroy
    try:
        verdict = convert(evaluate(block.protected_if, scope), BOOL)
    except ConversionError:
        verdict = null(BOOL)
    if not verdict.is_present or verdict.marks:
        detail = "It must be true or false, known when planning, and neither sensitive nor ephemeral."
        raise error("Invalid value for prevent_destroy", detail, block.protected_if.span)
    return bool(verdict.data)
