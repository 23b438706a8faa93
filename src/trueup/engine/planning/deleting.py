"""The change that deletes or forgets one stored object."""

from trueup.base.addresses import Mode, ObjectAddress
from trueup.base.diagnostics import error
from trueup.engine.changes import Action, Change, Reason
from trueup.engine.contract import enforce
from trueup.engine.evaluation.walk import Walk
from trueup.engine.graph.nodes import ResourceNode
from trueup.engine.planning.refresh import Refresher
from trueup.engine.planning.removals import Removals
from trueup.values.value import null


async def plan_delete(
    walk: Walk,
    refresher: Refresher,
    removals: Removals,
    address: ObjectAddress,
    reason: Reason | None = None,
    protects: bool = True,
) -> Change | None:
    """None if the object has gone already."""
    instance, provider = address.instance, refresher.provider_of(address)
    current = await refresher.get(address, provider)
    if current.value.is_null:
        return None
    connection = await walk.providers.get(provider, address)
    nothing = null(connection.schema.types[Mode.MANAGED][instance.resource.type].block.type)
    action = Action.FORGET if removals.forgets(instance) else Action.DELETE
    change = Change(
        instance,
        provider,
        action,
        current.value,
        nothing,
        address.deposed,
        refresher.origins.get(instance),
        reason,
    )
    change.before_identity = current.identity
    if action is Action.DELETE:
        if protects and address.deposed is None:
            refuse_if_protected(walk.graph.resources.get(instance.block), change)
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


def refuse_if_protected(node: ResourceNode | None, change: Change) -> None:
    if node and node.block.prevent_destroy and change.action.deletes:
        raise error(
            "Instance cannot be destroyed",
            f"Resource {change.address} has lifecycle.prevent_destroy set, but the plan would destroy it. "
            "Undo the change that calls for this, leave it out with -target or -exclude, "
            "or remove prevent_destroy.",
            node.block.block.header,
        )
