"""A plan's changes as steps, and the gates that hold each one back until its turn."""

from __future__ import annotations

import asyncio

from trueup.base.addresses import Instance, Mode, ObjectAddress, ProviderConfig
from trueup.engine.applying.order import Group, Phase, Step, late_blocks, order
from trueup.engine.calls.tasks import Skipped
from trueup.engine.changes import Action, Change, Plan
from trueup.engine.graph.loading import Graph
from trueup.engine.planning.data import Deferral

_FORGETTING = Step(Phase.EARLY_DELETE, "forgotten objects")
"""An object that is forgotten stays as it is, so that waits for nothing and holds nothing back."""


class Schedule:
    def __init__(self, graph: Graph, plan: Plan) -> None:
        self._graph = graph
        self._plan = plan
        self._deferral = Deferral(graph, plan.previous_state.objects)
        self._invokes: dict[Instance | None, list[ProviderConfig]] = {}
        """The providers of the actions that each instance's delete sets off."""
        for invocation in plan.invocations:
            if (invocation.event or "").endswith("_destroy"):
                self._invokes.setdefault(invocation.trigger, []).append(invocation.provider)
        puts = [c for c in plan.changes if c.action.creates or c.action in (Action.UPDATE, Action.READ)]
        deletes = {c: self._step(c, self._delete_phase(c)) for c in plan.changes if c.action.deletes}
        late = late_blocks(
            {step for step in deletes.values() if step.phase is Phase.LATE_DELETE}, set(deletes.values())
        )
        for change, step in deletes.items():
            # A replacement keeps the order that was approved.
            if step.block in late and not change.action.replaces:
                deletes[change] = step._replace(phase=Phase.LATE_DELETE)
        steps = [*((change, self._step(change, Phase.PUT)) for change in puts), *deletes.items()]
        steps += [(change, _FORGETTING) for change in plan.changes if change.action is Action.FORGET]
        self.groups: dict[Group, list[Change]] = {}
        for change, step in steps:
            self.groups.setdefault(Group(step.phase, step.block), []).append(change)
        self._waits = order(step for _, step in steps)
        new_gate = asyncio.get_running_loop().create_future
        self._gates: dict[Group, asyncio.Future[bool]] = {group: new_gate() for group in self.groups}
        self._halves: dict[ObjectAddress, asyncio.Future[bool]] = {
            c.object: new_gate() for c in puts if _has_halves(c)
        }

    def waits(self, group: Group) -> list[Group]:
        """The groups that must still finish before this one starts."""
        return self._waits[group]

    async def turn(self, group: Group, change: Change) -> None:
        """Wait until a step may start. Raises `Skipped` if something that it follows was not done."""
        gates = [self._gates[earlier] for earlier in self._waits[group]]
        if _has_halves(change) and not _is_first_half(group.phase, change):
            gates.append(self._halves[change.object])
        if change.deposed and (put := self._gates.get(Group(Phase.PUT, group.block))):
            # It may turn out to be the same object as the one that is yet to be made.
            await asyncio.shield(put)
        for gate in gates:
            if not (gate.result() if gate.done() else await asyncio.shield(gate)):
                raise Skipped
        self._waits[group] = []

    def finish_step(self, group: Group, change: Change, succeeded: bool) -> None:
        if (
            _has_halves(change)
            and _is_first_half(group.phase, change)
            and not self._halves[change.object].done()
        ):
            self._halves[change.object].set_result(succeeded)

    def finish_group(self, group: Group, succeeded: bool) -> None:
        """Steps that never ran count as failed."""
        for change in self.groups[group]:
            self.finish_step(group, change, False)
        self._gates[group].set_result(succeeded)

    def _delete_phase(self, change: Change) -> Phase:
        if change.action.replaces:
            is_late = change.action is Action.CREATE_THEN_DELETE
        else:
            # What the code asks for now has no bearing on an object that it no longer declares.
            stored = self._plan.prior_state.objects.get(change.object)
            is_late = bool(change.deposed or (stored and stored.create_before_destroy))
        return Phase.LATE_DELETE if is_late else Phase.EARLY_DELETE

    def _providers_needs(self, change: Change) -> tuple[str, ...]:
        """What must be put before a delete's provider, and those of its actions, can be configured."""
        addresses = [change.provider, *self._invokes.get(change.address, ())]
        nodes = filter(None, (self._graph.providers.get(each._replace(key=None)) for each in addresses))
        return tuple(block for node in nodes for block in self._graph.dependencies(node))

    def _step(self, change: Change, phase: Phase) -> Step:
        node = self._graph.resources.get(change.address.block)
        stored = self._plan.previous_state.objects.get(change.object)
        needs = self._graph.dependencies(node) if node else ()
        depended_on = (
            stored.dependencies if stored and change.address.resource.mode is Mode.MANAGED else needs
        )
        if change.importing is not None and phase is not Phase.PUT:
            depended_on = ()  # It was not made from this code, so it can't make another delete late.
        lost = self._deferral.undeclared_behind(node) if node else ()
        depends_on = (*needs, *map(str, lost)) if lost else needs
        return Step(
            phase,
            str(change.address.block),
            str(change.provider.source),
            needs if phase is Phase.PUT else self._providers_needs(change),
            depended_on,
            depends_on,
            change.deposed is not None,
        )


def _has_halves(change: Change) -> bool:
    """A replacement that forgets the old object is only a put."""
    return change.action.replaces and change.action.deletes


def _is_first_half(phase: Phase, change: Change) -> bool:
    return (phase is Phase.PUT) == (change.action is Action.CREATE_THEN_DELETE)
