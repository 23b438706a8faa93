"""Whether an ordinary plan is about to undo a change that was made by hand."""

from trueup.engine.changes import Action, Plan, PlanMode
from trueup.engine.compare import alike_at, differences
from trueup.knowledge.table import knowledge_of


def undoes_drift(plan: Plan) -> bool:
    if plan.options.mode is not PlanMode.NORMAL:
        return False
    planned = {c.address: c for c in plan.changes if c.deposed is None and not c.after.is_null}
    for drifted in plan.drift:
        change = planned.get(drifted.address)
        if change is None or change.action is Action.NOOP:
            continue
        if drifted.after.is_null:
            if drifted.address.resource.type not in knowledge_of(drifted.provider.source).expiring:
                return True
            continue
        shape = plan.schema(change.provider, change.address).block
        paths = differences(shape, drifted.before, drifted.after)
        if not all(alike_at(shape, change.after, drifted.after, path) for path in paths):
            return True
    return False
