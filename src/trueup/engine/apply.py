"""Carrying out a plan. The configuration is evaluated again, as each unknown value becomes known."""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Mapping, Sequence
from functools import partial

from trueup.base.addresses import Instance, Key, Mode, ObjectAddress, ProviderConfig
from trueup.base.diagnostics import Diagnostic, TrueupError, error, warning
from trueup.config.loading.inputs import Input
from trueup.engine.applying.invoking import Invoker
from trueup.engine.applying.namesakes import Namesakes
from trueup.engine.applying.order import Group, Phase
from trueup.engine.applying.schedule import Schedule
from trueup.engine.applying.steps import Steps
from trueup.engine.calls.connections import disconnect
from trueup.engine.calls.tasks import Skipped, each
from trueup.engine.changes import Action, Change, Plan, PlanMode, Status
from trueup.engine.evaluation.conditions import as_warnings, stored_results
from trueup.engine.evaluation.expansion import key_names
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.reading import open_ephemeral, read_data
from trueup.engine.evaluation.run import Run
from trueup.engine.evaluation.subject import Subject, announced, placed
from trueup.engine.evaluation.walk import Walk
from trueup.engine.events import Activity
from trueup.engine.graph.declare import provisioner_calls
from trueup.engine.graph.loading import Graph, load_graph
from trueup.engine.graph.nodes import (
    CheckNode,
    ModuleNode,
    Node,
    OutputNode,
    ResourceNode,
    TriggerNode,
    ValidationNode,
)
from trueup.engine.objects import decode_object, encode_object
from trueup.engine.planning.outputs import store_output
from trueup.engine.planning.removals import Removals
from trueup.engine.planning.survivors import Survivors
from trueup.engine.planning.targeting import Selection
from trueup.engine.shapes import mark_sensitive
from trueup.functions.table import FunctionContext
from trueup.providers.protocol import Remote
from trueup.state.journal.recorder import Recorder
from trueup.values.paths import unknown_as_null
from trueup.values.value import ANYTHING, SENSITIVE, Value, object_of, string


async def apply(run: Run, plan: Plan, recorder: Recorder) -> None:
    """`recorder.state` starts as a copy of `plan.prior_state`, and ends as the state to save, even on
    failure."""
    if plan.errored:
        raise error("Cannot apply incomplete plan", "This plan ended with errors. Mend them, and plan again.")
    if plan.generated:
        raise error(
            "Cannot apply generated configuration",
            "Review the generated blocks, add them to the code, and plan again.",
        )
    await disconnect(run.providers, _provider_users(plan))
    walk = _Applier(run, await load_graph(run, plan.prior_state, quiet=True), plan, recorder)
    try:
        async with walk.running():
            await walk.carry_out()
    except TrueupError:
        walk.checks.forget_earlier()
        raise
    finally:
        recorder.state.check_results = stored_results(
            plan.checks if plan.options.mode is PlanMode.DESTROY else walk.checks.results()
        )
        if not run.harness:  # A test's assertions may yet call a provider's functions.
            await disconnect(run.providers)


def _provider_users(plan: Plan) -> dict[ProviderConfig, ObjectAddress]:
    """Each provider that has work in a plan, with one of the objects that it works on."""
    idle = Action.NOOP, Action.FORGET
    return {c.provider: c.object for c in plan.changes if c.action not in idle and not c.drops_data}


class _Applier(Walk):
    instances_for_each_slot = 4  # While one calls, the others wait for the journal.

    def __init__(self, run: Run, graph: Graph, plan: Plan, recorder: Recorder) -> None:
        context = FunctionContext(
            run.workdir, applying=True, plan_time=plan.timestamp, file_hashes=dict(plan.file_hashes)
        )
        variables = {name: Input(value) for name, value in plan.variables.items()}
        super().__init__(run, graph, variables, context, plan.checks)
        self.plan = plan
        self.recorder = recorder
        self.conditions_stop = plan.options.mode is PlanMode.NORMAL and not plan.options.invoke
        self.tolerates_unknown = plan.options.mode is PlanMode.DESTROY
        self.output_conditions_stop = self.skips_unknown = plan.options.mode is PlanMode.REFRESH_ONLY
        self.omits_absent = plan.options.may_leave_uncreated
        self._selection = Selection(graph, plan.options, plan.previous_state.objects)
        graph.spread_create_before_destroy(self._selection.sets_order)
        self._schedule = Schedule(graph, plan)
        self._survivors = Survivors(plan, self._selection)
        self._steps = Steps(self, recorder)
        self._namesakes = Namesakes(self, plan, recorder.state)
        self._removals = Removals(run.config)
        self._changes = {change.address: change for change in plan.changes if change.deposed is None}
        self._unstarted = {
            c for group, changes in self._schedule.groups.items() if group.phase is Phase.PUT for c in changes
        }
        self._invoker = Invoker(self, plan, self._steps, recorder.state)
        self._callers: dict[Instance, Value] = {}
        """The values of the instances whose actions are still to run."""

    async def carry_out(self) -> None:
        for imported in self.plan.changes:
            if (by := imported.importing) is not None:
                named = string(by) if isinstance(by, str) else by
                with announced(self.run.emit, Activity.IMPORT, imported.object, named) as outcome:
                    outcome.value = named
        # These go first, so that a run which fails leaves no output that names a deleted object.
        for name, change in self.plan.outputs.items():
            if change.action is Action.DELETE:
                self.recorder.state.outputs.pop(name, None)
        self.providers.start(_provider_users(self.plan))
        groups = [self.spawn(self._run_group(group)) for group in self._schedule.groups]
        if self.plan.options.mode is not PlanMode.DESTROY:
            wanted = filter(self._has_work, self.all_nodes())
            await self.everywhere(self._selection.roots(wanted))
        if not all([await asyncio.shield(group) for group in groups]):
            if not self.problems.diagnostics and not self.run.stop.is_set():
                raise error("Plan was not carried out", "Some of its changes were never reached. Plan again.")
            return
        if self.plan.options.is_partial and not self.plan.options.own_targets:
            detail = (
                'The plan covered only a part of the configuration. Run "trueup plan" to see what is left.'
            )
            self.report([warning("Applied changes may be incomplete", detail)])

    def _has_work(self, node: Node) -> bool:
        if self.run.harness:
            return True  # A test's assertions may read anything.
        if isinstance(node, ResourceNode):
            is_invoked = node.address.resource.mode is Mode.ACTION and bool(self.plan.options.invoke)
            return is_invoked or bool(node.block.preconditions or node.block.postconditions)
        return isinstance(node, CheckNode | TriggerNode | ValidationNode | OutputNode)

    async def _run_group(self, group: Group) -> bool:
        changes, succeeded = self._schedule.groups[group], False
        try:
            if group.phase is not Phase.PUT:
                succeeded = await each(changes, partial(self._delete, group), self.run.parallelism)
            elif await self.everywhere([self.graph.resources[changes[0].address.block]]):
                for change in self._unstarted.intersection(changes):
                    detail = (
                        f"The plan has {change.address}, but count or for_each now gives "
                        "other keys. Plan again."
                    )
                    self.problems.add(error("Instances changed since the plan", detail))
                succeeded = self._unstarted.isdisjoint(changes)
        finally:
            self._schedule.finish_group(group, succeeded)
        return succeeded

    async def _delete(self, group: Group, change: Change) -> bool:
        node = self.graph.resources.get(change.address.block)
        removed = self._removals.find(change.address)

        async def work() -> None:
            await self._schedule.turn(group, change)
            calls = (
                node.provisioners if node else provisioner_calls(removed[1].provisioners) if removed else []
            )
            config = node.config if node else removed[0] if removed else self.run.config
            scope = self.module_scope(config.path).child(key_names(change.address.key))
            delete = partial(self._steps.delete, change, [c for c in calls if c.block.on_destroy], scope)
            if not change.deposed:
                await self._invoker.run_planned(change.address, "before_destroy")
            if group.phase is Phase.EARLY_DELETE:
                await delete()
            elif not await self._namesakes.guard(change, delete):
                await self._steps.commit({self._steps.old_object(change): None})
                return
            if not change.deposed:
                await self._invoker.run_planned(change.address, "after_destroy")

        def place(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
            return placed(diagnostics, None, str(change.object), change.before)

        succeeded = await self.attempt(work(), place)
        self._schedule.finish_step(group, change, succeeded)
        return succeeded

    async def evaluate(self, frame: Frame, node: Node) -> None:
        if isinstance(node, ModuleNode) and not frame.children[node.expansion.call.name]:
            # A call with no instances evaluates no argument, yet what uses it depends on what they name.
            groups, upstream = self._schedule.groups, self.graph.upstream(node)
            if not await self.everywhere(n for n in upstream if Group(Phase.PUT, str(n.address)) in groups):
                raise Skipped
        await super().evaluate(frame, node)

    def rounds(self, frame: Frame, node: ResourceNode) -> Sequence[Collection[Key]]:
        """An instance that its siblings' provisioners read goes before them."""
        keys = frame.expansions[node].items
        first = dict.fromkeys(filter(node.provisioners_read, keys)) if node.own_keys else {}
        return [first, [key for key in keys if key not in first]] if first else [keys]

    async def settle_surplus(self, frame: Frame, node: ResourceNode) -> Mapping[Key, Value]:
        return self._survivors.of(frame, node)

    async def instance(self, subject: Subject) -> Value:
        mode, change = subject.address.resource.mode, self._changes.get(subject.address)
        if mode is Mode.EPHEMERAL:
            return await open_ephemeral(self, subject)
        if mode is Mode.ACTION:
            await self._invoker.run(subject.frame, subject.address, "invoke")
            return ANYTHING
        if change in self._unstarted and change is not None:
            self._unstarted.remove(change)
            value = await self._put(subject, change)
        elif change and change.action is Action.NOOP:
            self.check_before(subject)
            value = change.after
        else:
            stored = self.plan.prior_state.objects.get(ObjectAddress(subject.address))
            value = decode_object(stored, subject.node.schema) if stored else ANYTHING
            if not (stored and self._selection.includes(subject.address)):
                self.checks.record(subject.node, str(subject.address), Status.UNKNOWN)
                return value
            self.check_before(subject)
        self.check_after(subject, value)
        if subject.node.block.action_triggers:
            self._callers[subject.address] = value
        return value

    async def _put(self, subject: Subject, change: Change) -> Value:
        group, succeeded = Group(Phase.PUT, str(change.address.block)), False
        try:
            await self._schedule.turn(group, change)
            self.check_before(subject)
            if self._invoker.has(subject.address, "before"):
                await self._invoker.run(
                    subject.frame, subject.address, "before", _as_known_now(subject, change)
                )
            subject.pins = self.plan.pins.get(subject.address, ())
            if not subject.configure().is_wholly_known:
                detail = (
                    "It depends on something that this plan leaves out. Apply that first, or widen -target."
                )
                raise error("Configuration contains unknown value", detail)
            value = await (
                self._read(subject) if change.action is Action.READ else self._steps.put(subject, change)
            )
            self._namesakes.note(change, value)
            succeeded = True
            return value
        except TrueupError as problem:
            if not subject.node.block.check:
                raise
            self.report(as_warnings(subject.place(problem.diagnostics)))
            unread = encode_object(
                Remote(unknown_as_null(change.after)), subject.node.schema, change.provider
            )
            await self._steps.commit({change.object: unread})
            return ANYTHING
        finally:
            if not succeeded:
                self.checks.record(subject.node, str(subject.address), Status.UNKNOWN)
            self._schedule.finish_step(group, change, succeeded)

    async def _read(self, subject: Subject) -> Value:
        connection = await self.providers.for_subject(subject)
        value = await read_data(self, subject, connection)
        stored = encode_object(Remote(value), subject.node.schema, connection.address)
        await self._steps.commit({ObjectAddress(subject.address): stored})
        return value

    def output_value(self, frame: Frame, node: OutputNode) -> Value:
        """An output that the plan knew keeps that value, since what was approved may rest on it."""
        if frame is not self.root:
            kept = self.plan.module_outputs.get(frame.qualify(node.name))
            return super().output_value(frame, node) if kept is None else kept
        change = self.plan.outputs.get(node.output.name)
        if change and change.after.is_wholly_known:
            value = change.after.deeply_unmarked().marked(SENSITIVE * node.output.sensitive)
        else:
            value = super().output_value(frame, node)
        store_output(self.recorder.state, node.output.name, value)
        return value

    async def trigger(self, frame: Frame, node: TriggerNode) -> None:
        for key in frame.expansions[node.subject].items:
            address = Instance(frame.address, node.subject.block.address, key)
            caller = self._callers.pop(address, ANYTHING)
            await self._invoker.run(frame, address, "invoke" if self.plan.options.invoke else "after", caller)


def _as_known_now(subject: Subject, change: Change) -> Value:
    """The planned object, with the arguments that have become known since."""
    config = subject.configure().data
    settled = {
        name: config[name]
        for name, planned in change.after.data.items()
        if not planned.is_wholly_known and config[name].is_present
    }
    return mark_sensitive(subject.node.schema.block, object_of(change.after.data | settled))
