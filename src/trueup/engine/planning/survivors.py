"""Objects that their block no longer declares, but which a partial or refresh-only run leaves in place."""

from trueup.base.addresses import AbsResource, Key, Mode, ObjectAddress
from trueup.engine.changes import Plan, PlanMode
from trueup.engine.evaluation.frame import Frame
from trueup.engine.graph.nodes import ResourceNode
from trueup.engine.objects import decode_object
from trueup.engine.planning.targeting import Selection
from trueup.values.value import Value


class Survivors:
    """They still exist after the run, so a reference to their block includes them."""

    def __init__(self, plan: Plan, selection: Selection) -> None:
        self._state = plan.prior_state
        self._spared: dict[AbsResource, list[ObjectAddress]] = {}
        if plan.options.may_leave_uncreated and not plan.options.own_targets:
            spares_all = plan.options.mode is PlanMode.REFRESH_ONLY
            for address in self._state.objects:
                is_current = address.deposed is None and address.instance.resource.mode is Mode.MANAGED
                if is_current and (spares_all or not selection.includes(address.instance)):
                    self._spared.setdefault(address.instance.owner, []).append(address)

    def of(self, frame: Frame, node: ResourceNode) -> dict[Key, Value]:
        """Those of one block, as the refresh found them."""
        declared, objects = frame.expansions[node].items, self._state.objects
        return {
            address.instance.key: decode_object(objects[address], node.schema)
            for address in self._spared.get(AbsResource(frame.address, node.block.address), ())
            if address.instance.key not in declared and address in objects
        }
