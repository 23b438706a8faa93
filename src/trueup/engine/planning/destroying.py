"""The plan of a destroy, in which resources have the values of the objects that exist.

A delete needs no resource's arguments, so most broken code can still be destroyed. But an object that can't
be reached reads as gone, and would be forgotten. So whatever may prepare the way to it is evaluated first.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from trueup.base.addresses import Mode, ObjectAddress
from trueup.base.diagnostics import TrueupError
from trueup.config.loading.inputs import Input
from trueup.engine.calls.gate import Connection
from trueup.engine.calls.tasks import each
from trueup.engine.changes import Action, Change, PlanMode, PlanOptions
from trueup.engine.evaluation.conditions import as_warnings
from trueup.engine.evaluation.reading import open_ephemeral
from trueup.engine.evaluation.run import Run
from trueup.engine.evaluation.stored import StoredWalk
from trueup.engine.evaluation.subject import Subject
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import Node, ValidationNode
from trueup.engine.objects import decode_object
from trueup.engine.planning.actions import plan_destroy_actions
from trueup.engine.planning.data import Deferral
from trueup.engine.planning.deleting import plan_delete, refuse_if_protected
from trueup.engine.planning.draft import Draft
from trueup.engine.planning.hooks import Hooks
from trueup.engine.planning.leftovers import check_moves, declared_parts
from trueup.engine.planning.moves import parts_of
from trueup.engine.planning.outputs import output_change
from trueup.engine.planning.planner import Planner
from trueup.engine.planning.refresh import may_prepare_others
from trueup.functions.table import FunctionContext
from trueup.state.format.model import State, StoredObject
from trueup.values.value import NULL, Value


class Destroyer(StoredWalk):
    def __init__(
        self, run: Run, graph: Graph, variables: Mapping[str, Input], state: State, options: PlanOptions
    ) -> None:
        context = FunctionContext(run.workdir, plan_time=datetime.now(UTC).replace(microsecond=0))
        live = options.refresh and bool(state.objects or state.outputs)
        super().__init__(run, graph, variables, context, state, live)
        self.instances_at_once = run.most_refreshes
        self.draft = Draft(self, state, options, context)
        self._plan, self._refresher = self.draft.plan, self.draft.refresher
        self.state = self._plan.prior_state
        self._deferral = Deferral(graph, ())
        self._providers_needs = graph.ancestors(graph.providers.values())

    async def plan_all(self) -> None:
        root = self.graph.modules[()]
        rules = [node for node in root.nodes if isinstance(node, ValidationNode)]
        async with self.running():
            if await self.everywhere([*root.variables.values(), *rules]):
                await self._plan_deletes()
        if self.live:
            await self._update_outputs()
        if self.draft.selection.nodes is None:
            outputs = self.state.outputs.items()
            self._plan.outputs = {name: output_change(name, value, None) for name, value in outputs}

    async def instance(self, subject: Subject) -> Value:
        address, mode = ObjectAddress(subject.address), subject.address.resource.mode
        if mode is Mode.EPHEMERAL:
            return await open_ephemeral(self, subject, partial(self._deferral.reason, subject))
        if mode is Mode.MANAGED:
            if address in self.state.objects and self.draft.selection.includes(subject.address):
                await self._refresher.get(address, self._refresher.provider_of(address))
            if address not in self.state.objects:
                self._deferral.note_change(subject.address.block, subject.address.module)
        return await super().instance(subject)

    def can_read(self, subject: Subject) -> bool:
        """A data source that depends on an object which is gone would look for it in vain."""
        is_wanted = self.draft.selection.includes(subject.address) or subject.node in self._providers_needs
        return is_wanted and super().can_read(subject) and not self._deferral.reason(subject)

    async def _plan_deletes(self) -> None:
        doomed = self._doomed(self.state.objects)
        needed, helpful = self._preparations(doomed)
        if not await self.everywhere(needed):
            return
        await self.everywhere(helpful)
        is_partial = self.draft.selection.nodes is not None
        if self.live:
            # This also expands the blocks, which the check of the moves needs.
            if is_partial or self._refresher.origins:
                await self._refresh_selected()
            self._drop_undeclared_data()
            if is_partial:
                # What the refresh found decides who the dependents are. A target that is gone has none.
                await self._renew_dependencies()
                doomed = self._doomed(self.state.objects)
        mistakes, self.problems.diagnostics = self.problems.diagnostics, []
        if self.live:
            # A wrong move could take an object away from its prevent_destroy, or into a target.
            check_moves(self, self.draft.statements)
            if self.problems.diagnostics:
                return

        async def delete(address: ObjectAddress) -> None:
            if change := await plan_delete(self, self._refresher, self.draft.removals, address):
                if self.live:  # Terraform and OpenTofu make the moves ahead of such a plan, with the refresh.
                    change.moved_from = None
                self._plan.changes.append(change)
                await refuse_if_protected(self, change)
                self._plan.invocations.extend(await plan_destroy_actions(self, change))

        is_whole = await each(
            doomed,
            lambda a: self.attempt(delete(a), partial(self._refresher.place, a)),
            self.instances_at_once,
        )
        self.report(as_warnings(mistakes) if is_whole else mistakes)
        # Data sources that were read just now go too.
        for address in self.draft.selection.to_destroy(self.state.objects):
            if address.instance.resource.mode is Mode.DATA:
                stored = self.state.objects[address]
                self._plan.changes.append(
                    Change(address.instance, stored.provider, Action.DELETE, NULL, NULL)
                )

    def _doomed(self, objects: Mapping[ObjectAddress, StoredObject]) -> list[ObjectAddress]:
        """The managed objects that the destroy would take from such a state."""
        addresses = self.draft.selection.to_destroy(objects)
        return [address for address in addresses if address.instance.resource.mode is Mode.MANAGED]

    async def _refresh_selected(self) -> None:
        """What a target depends on is refreshed too, though it stays, even if it is no longer declared."""
        selection, refresher = self.draft.selection, self._refresher
        blocks = (
            node for node in self.graph.resources.values() if node.address.resource.mode is Mode.MANAGED
        )
        if await self.everywhere(selection.roots(blocks)):
            stored = [a for a in self.state.objects if a.instance.resource.mode is Mode.MANAGED]
            await each(
                list(filter(selection.includes_object, stored)),
                lambda a: self.attempt(
                    refresher.get(a, refresher.provider_of(a)), partial(refresher.place, a)
                ),
                self.instances_at_once,
            )

    def _drop_undeclared_data(self) -> None:
        """Take the selected data sources that the code no longer has out of the state."""
        declared = set(declared_parts(self.root))
        for address in list(filter(self.draft.selection.includes_object, self.state.objects)):
            if address.instance.resource.mode is Mode.DATA and parts_of(address.instance) not in declared:
                del self.state.objects[address]

    async def _renew_dependencies(self) -> None:
        """Give the refreshed objects the dependencies that the code has now, as an ordinary plan would.

        One with a change pending keeps its old ones too, since it may still use them.
        """
        graph, objects = self.graph, self.state.objects
        outdated = {
            address: node
            for address, stored in objects.items()
            if (node := graph.resources.get(address.instance.block))
            and (address.instance.resource.mode, address.deposed) == (Mode.MANAGED, None)
            and self.draft.selection.includes(address.instance)
            and stored.dependencies != graph.dependencies(node)
        }
        if not outdated:
            return

        def renewed(address: ObjectAddress, kept: Iterable[str]) -> StoredObject:
            needs = {*kept, *graph.dependencies(outdated[address])}
            return objects[address]._replace(dependencies=tuple(sorted(needs)))

        planner = self._quiet_planner()
        failure = await _plan_what_can_be(planner, dict.fromkeys(outdated.values()))
        changes = {change.object: change for change in planner.plan.changes}
        for address in outdated.keys() & changes.keys():
            if not changes[address].after.is_null:
                objects[address] = renewed(address, planner.plan.prior_state.objects[address].dependencies)
        if failure:
            # Broken code may be destroyed, but not if what it would have planned decides what is to go.
            unplanned = outdated.keys() - changes.keys()
            if_unchanged = {address: renewed(address, ()) for address in unplanned}
            if_changed = {address: renewed(address, objects[address].dependencies) for address in unplanned}
            if self._doomed(objects | if_unchanged) != self._doomed(objects | if_changed):
                raise failure
            objects.update(if_changed)

    def _preparations(self, doomed: list[ObjectAddress]) -> tuple[list[Node], list[Node]]:
        """What to evaluate before these objects are read: nodes that must succeed, and nodes that may fail.

        The first are their providers, and all upstream that may prepare the way to them. The second are the
        other data sources, which the deletes may rely on without saying so.
        """
        addresses = {self._refresher.provider_of(address)._replace(key=None) for address in doomed}
        needed: list[Node] = [node for address, node in self.graph.providers.items() if address in addresses]
        if not self.live:
            return needed, []
        read = [address for address in doomed if self.draft.selection.includes(address.instance)]
        upstream = self.graph.ancestors(self._direct_needs(read))
        helpful: list[Node] = []
        selected = set(self.draft.selection.roots(self.graph.resources.values()))
        for node in self.graph.resources.values():
            if node in upstream and may_prepare_others(node):
                needed.append(node)
            elif node.address.resource.mode is Mode.DATA and node in selected and not node.block.check:
                helpful.append(node)
        return needed, helpful

    def _direct_needs(self, doomed: list[ObjectAddress]) -> Iterable[Node]:
        """What these objects depend on in state, in their blocks, and in the module calls above them."""
        yield from self._refresher.former_dependencies(doomed)
        for block in {address.instance.block for address in doomed}:
            if node := self.graph.resources.get(block):
                yield from node.needs
            for depth, name in enumerate(block.module):
                if (*block.module[:depth], name) in self.graph.modules:
                    yield self.graph.modules[block.module[:depth]].expansions[name]

    async def _update_outputs(self) -> None:
        """Give the outputs that rest on the selection the values that a plan would.

        One that can't be planned keeps its value.
        """
        outputs = self.draft.selection.roots(self.graph.modules[()].outputs.values())
        if outputs:
            planner = self._quiet_planner()
            planner.plan.prior_state.outputs = self.state.outputs
            await _plan_what_can_be(planner, outputs)

    def _quiet_planner(self) -> Planner:
        """For an ordinary plan from the refreshed state."""
        options = replace(self._plan.options, mode=PlanMode.NORMAL, refresh=False, minimal_refresh=False)
        quiet = replace(self.run, emit=lambda event: None)
        return Planner(quiet, self.graph, self.variables, self.state, options, _FromRefreshed(self.state))


async def _plan_what_can_be(planner: Planner, nodes: Iterable[Node]) -> TrueupError | None:
    """Plan these nodes, and give what kept any of them from being planned."""
    try:
        async with planner.running():
            await planner.everywhere(nodes)
    except TrueupError as failure:
        return failure
    return None


class _FromRefreshed(Hooks):
    """The plan that gives a destroy its outputs and dependencies. It reads no data source a second time."""

    protects = conditions_stop = plans_imports = plans_actions = False

    def __init__(self, refreshed: State) -> None:
        self._refreshed = refreshed

    async def read_data(
        self, subject: Subject, connection: Connection, usual: Callable[[], Awaitable[Value]]
    ) -> Value:
        stored = self._refreshed.objects.get(ObjectAddress(subject.address))
        return decode_object(stored, subject.node.schema) if stored else await usual()
