"""The walk that plans: each instance's value is what it will be once the plan is applied."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Iterable, Mapping
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import final

from trueup.base.addresses import AbsResource, ConfigResource, Instance, Key, Mode, ObjectAddress
from trueup.base.diagnostics import TrueupError, error
from trueup.config.loading.inputs import Input
from trueup.engine.calls.gate import Connection
from trueup.engine.calls.tasks import Skipped, each
from trueup.engine.changes import Action, Change, PlanMode, PlanOptions, Reason, Status
from trueup.engine.evaluation.conditions import as_warnings
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.reading import open_ephemeral, read_data, with_marks
from trueup.engine.evaluation.run import Run
from trueup.engine.evaluation.subject import Subject
from trueup.engine.evaluation.walk import Walk
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import ImportNode, Node, OutputNode, ProviderNode, ResourceNode, TriggerNode
from trueup.engine.objects import decode_object, encode_object
from trueup.engine.planning.actions import (
    plan_action,
    plan_destroy_actions,
    plan_invoked_for,
    plan_put_actions,
)
from trueup.engine.planning.data import Deferral
from trueup.engine.planning.deleting import plan_delete, refuse_if_protected
from trueup.engine.planning.diff import Diff, diff
from trueup.engine.planning.draft import Draft
from trueup.engine.planning.hooks import Hooks
from trueup.engine.planning.imports import ImportRequest, fetch_import, import_id, import_requests
from trueup.engine.planning.outputs import output_change, store_output
from trueup.engine.planning.proposal import propose
from trueup.engine.planning.removals import reason_for_key
from trueup.engine.planning.survivors import Survivors
from trueup.engine.planning.triggers import is_triggered
from trueup.functions.table import FunctionContext
from trueup.providers.protocol import Remote
from trueup.state.format.model import State
from trueup.values.paths import unknown_as_null
from trueup.values.value import ANYTHING, Value, null, unknown


@final
class Planner(Walk):
    """A caller that wants another kind of plan gives it `Hooks`."""

    def __init__(
        self,
        run: Run,
        graph: Graph,
        variables: Mapping[str, Input],
        state: State,
        options: PlanOptions,
        hooks: Hooks | None = None,
    ) -> None:
        self.hooks = hooks = hooks or Hooks()
        context = FunctionContext(
            run.workdir,
            plan_time=hooks.time or datetime.now(UTC).replace(microsecond=0),
            edited_files=run.edited_files,
        )
        super().__init__(run, graph, variables, context)
        self.draft = Draft(self, state, options, context)
        self.plan, self.refresher, self.selection = (
            self.draft.plan,
            self.draft.refresher,
            self.draft.selection,
        )
        self.only_refreshes = options.mode is PlanMode.REFRESH_ONLY or bool(options.invoke)
        self.instances_at_once = run.most_refreshes
        self.protects = hooks.protects
        self.conditions_stop = hooks.conditions_stop and not self.only_refreshes
        self.broken_conditions_stop = self.only_refreshes
        self.omits_absent = options.may_leave_uncreated
        self.skips_unknown = hooks.skips_unknown
        self.imports: dict[Instance, ImportRequest] = {}
        """Those that no block has yet claimed."""
        self.stored: dict[AbsResource, list[ObjectAddress]] = {}
        """The selected objects in state whose block has not yet had its turn."""
        for address in self.plan.previous_state.objects:
            if self.selection.includes_object(address):
                self.stored.setdefault(address.instance.owner, []).append(address)
            else:
                self._follow_provider(address)
        self._survivors = Survivors(self.plan, self.selection)
        self._replace = set(options.replace)
        self._changes: dict[AbsResource, dict[Key, Change]] = {}
        self._deferral = Deferral(graph, self.plan.previous_state.objects)
        self._settling: dict[ConfigResource, asyncio.Future[bool]] = {}
        self._waits: dict[ResourceNode, asyncio.Future[bool]] = {}
        hooks.start(self)

    def _follow_provider(self, address: ObjectAddress) -> None:
        """State has one provider for a block, so instances that are left out change it with the others."""
        if self.graph.resources.get(address.instance.block) in (self.selection.nodes or ()):
            objects = self.plan.prior_state.objects
            objects[address] = objects[address]._replace(provider=self.refresher.provider_of(address))

    def add(self, change: Change) -> None:
        self.plan.changes.append(change)
        if not self.hooks.note_change(change):
            return
        if change.deposed is None:
            self._changes.setdefault(change.address.owner, {})[change.address.key] = change
        if change.action is not Action.NOOP:
            self._deferral.note_change(change.address.block, change.address.module)

    async def resource(self, frame: Frame, node: ResourceNode) -> None:
        if node.address.resource.mode is Mode.DATA:
            if node not in self._waits:
                self._waits[node] = self.spawn(self._wait_for_other_modules(node))
            if not await asyncio.shield(self._waits[node]):
                raise Skipped
        if node.address.resource.mode in (Mode.DATA, Mode.EPHEMERAL):
            # One that it needs only through a module with no instances may not have had its turn yet.
            for need in self._deferral.nearby(node):
                if not await asyncio.shield(self.cell(frame.ancestor(len(need.config.path)), need)):
                    raise Skipped
        await super().resource(frame, node)
        if node.own_keys:
            self._refuse_provisioner_cycle(frame, node)

    def _refuse_provisioner_cycle(self, frame: Frame, node: ResourceNode) -> None:
        """Each instance waits for the siblings that its provisioners read, so they may read only one."""
        changes = self._changes.get(AbsResource(frame.address, node.block.address), {})
        actions = {key: changes[key].action for key in frame.expansions[node].items if key in changes}
        awaited = [changes[key].address for key in actions if node.provisioners_read(key)]
        if len(awaited) > 1 and set(actions.values()) != {Action.NOOP}:
            names = ", ".join(map(str, sorted(awaited, key=Instance.sort_key)))
            detail = (
                "Their provisioners read one another, so none can go first. Use self for an instance's own "
                "values, or move the provisioner to a terraform_data resource that depends on them all."
            )
            span = next(reference.span for used, reference in node.uses if used is node)
            raise error(f"Cycle: {names}", detail, span)

    async def settle_surplus(self, frame: Frame, node: ResourceNode) -> Mapping[Key, Value]:
        stored = self.stored.pop(AbsResource(frame.address, node.block.address), [])
        expansion = frame.expansions[node]
        surplus = {
            address: None if address.deposed else reason_for_key(address.instance, expansion)
            for address in stored
            if address.deposed or address.instance.key not in expansion.items
        }
        if not await self.drop(surplus):
            raise Skipped
        return self._survivors.of(frame, node)

    async def _wait_for_other_modules(self, node: ResourceNode) -> bool:
        blocks = self._deferral.in_other_modules(node)
        for block in blocks:
            if block not in self._settling:
                self._settling[block] = self.spawn(self._settle(block))
        return all([await asyncio.shield(self._settling[block]) for block in blocks])

    async def _settle(self, block: ConfigResource) -> bool:
        """Plan all that will become of a block's objects."""
        node = self.graph.resources.get(block)
        if node and not await self.everywhere([node]):
            return False
        owners = [owner for owner in self._owners.get(block, ()) if owner in self.stored]
        owners = [owner for owner in owners if not any(map(self._must_wait, self.stored[owner]))]
        former = self.refresher.former_dependencies(a for owner in owners for a in self.stored[owner])
        awaited = [need for need in self.selection.roots(former) if not self._may_be_waiting(need)]
        return await self.everywhere(awaited) and await self.drop_unclaimed(owners)

    def _must_wait(self, address: ObjectAddress) -> bool:
        """Whether its provider is configured from a data source that could be waiting for this object."""
        provider = self.graph.providers.get(self.refresher.provider_of(address)._replace(key=None))
        return provider is not None and self._may_be_waiting(provider)

    def _may_be_waiting(self, node: Node) -> bool:
        """Whether a node is, or needs, a data source that waits for the objects of another module."""
        own = [node] if isinstance(node, ResourceNode) else []
        return any(map(self._deferral.in_other_modules, [*own, *self.graph.upstream(node)]))

    @cached_property
    def _owners(self) -> dict[ConfigResource, list[AbsResource]]:
        found: dict[ConfigResource, list[AbsResource]] = {}
        for owner, addresses in self.stored.items():
            found.setdefault(addresses[0].instance.block, []).append(owner)
        return found

    async def drop_unclaimed(self, owners: Iterable[AbsResource]) -> bool:
        """For objects whose block, or whose instance of a module, is gone."""

        def reason(address: ObjectAddress) -> Reason | None:
            if address.deposed:
                return None
            if address.instance.block in self.graph.resources:
                return Reason.NO_MODULE
            return Reason.NO_MOVE_TARGET if address.instance in self.refresher.origins else Reason.NO_BLOCK

        return await self.drop({a: reason(a) for owner in owners for a in self.stored.pop(owner)})

    async def drop(self, objects: Mapping[ObjectAddress, Reason | None]) -> bool:
        """Plan the end of objects that the configuration doesn't have."""

        async def plan_end(address: ObjectAddress) -> None:
            if address.instance.resource.mode is not Mode.MANAGED:
                del self.plan.prior_state.objects[address]
            elif self.only_refreshes:
                await self.refresher.get(address, self.refresher.provider_of(address))
            elif change := await plan_delete(
                self, self.refresher, self.draft.removals, address, objects[address]
            ):
                self.add(change)
                if self.protects:
                    await refuse_if_protected(self, change)
                if self.hooks.plans_actions:
                    self.plan.invocations.extend(await plan_destroy_actions(self, change))

        def one(address: ObjectAddress) -> Awaitable[bool]:
            work = self.hooks.surplus(address, partial(plan_end, address))
            return self.attempt(work, partial(self.refresher.place, address))

        return await each(objects, one, self.instances_at_once)

    async def instance(self, subject: Subject) -> Value:
        if not self.selection.includes(subject.address):
            self.checks.record(subject.node, str(subject.address), Status.UNKNOWN)
            stored = self.plan.prior_state.objects.get(ObjectAddress(subject.address))
            return decode_object(stored, subject.node.schema) if stored else ANYTHING
        return await self.hooks.instance(subject, partial(self._selected_instance, subject))

    async def _selected_instance(self, subject: Subject) -> Value:
        match subject.address.resource.mode:
            case Mode.MANAGED:
                return await self.managed(subject)
            case Mode.DATA:
                return await (self._scoped_data(subject) if subject.node.block.check else self._data(subject))
            case Mode.EPHEMERAL:
                return await open_ephemeral(self, subject, partial(self._deferral.reason, subject))
            case Mode.ACTION if any(target.contains(subject.address) for target in self.plan.options.invoke):
                if not subject.node.reads_caller:
                    self.plan.invocations.append(await plan_action(self, subject))
        return ANYTHING

    async def managed(self, subject: Subject, imported: tuple[Remote, str | Value] | None = None) -> Value:
        node, address, objects = subject.node, ObjectAddress(subject.address), self.plan.prior_state.objects
        connection = await self.providers.for_subject(subject)
        request = self.imports.pop(subject.address, None)
        if request and not imported:
            imported = self.hooks.known_import(subject.address)
        if (
            request
            and not imported
            and address not in self.plan.previous_state.objects
            and not self.only_refreshes
            and not self.hooks.was_stored(subject.address)
        ):
            id = import_id(request, node.schema)
            imported = await fetch_import(self, self.refresher, address, connection, node.schema, id), id
        if imported:
            prior = imported[0]
            objects[address] = encode_object(prior, node.schema, connection.address)
        else:
            prior = await self.refresher.get(
                address, connection.address, self.providers.meta(subject, connection)
            )
        self.check_before(subject)
        settled = None
        if not self.only_refreshes:
            subject.configure()
            if address in self.refresher.unread:
                settled = await self._unchanged(subject, connection, prior)
                if settled is None:
                    meta = self.providers.meta(subject, connection)
                    prior = await self.refresher.catch_up(address, connection.address, meta)
        stored = objects.get(address)
        if self.only_refreshes:
            action, value = None, prior.value if stored else ANYTHING
        else:
            found = settled or await self._difference(subject, connection, prior)
            action, value = found.action, found.after
            before = prior.value if stored else null(node.schema.block.type)
            change = Change(
                subject.address,
                connection.address,
                action,
                before,
                value,
                None,
                self.refresher.origins.get(subject.address),
                found.reason,
                found.replace_paths,
                found.planned.private,
                prior.identity if stored else None,
                found.planned.identity,
                imported[1] if imported else None,
                self.plan.generated.get(subject.address),
            )
            self.add(change)
            if self.protects and action.deletes:
                await refuse_if_protected(self, change)
        if stored:
            # Until it is applied, a change may have to be undone in the order that the old dependencies give.
            needs = self.graph.dependencies(node)
            if lost := self._deferral.undeclared_behind(node):
                needs = tuple(sorted({*needs, *map(str, lost)}))
            if action is not Action.NOOP and stored.dependencies != needs:
                added = needs if self.plan.options.refresh and not imported else ()
                needs = tuple(sorted({*added, *stored.dependencies}))
            objects[address] = stored._replace(
                dependencies=needs,
                create_before_destroy=node.create_before_destroy,
                skip_destroy=not node.block.destroy,
            )
        self.check_after(subject, value)
        return value

    async def _difference(self, subject: Subject, connection: Connection, prior: Remote) -> Diff:
        stored = self.plan.prior_state.objects.get(ObjectAddress(subject.address))
        tainted = stored is not None and stored.tainted
        force = self._reason_to_replace(subject, tainted)
        async with self.turn(connection, subject.address, "plan") as turn:
            ask = partial(diff, self, subject, turn, prior, force, tainted)
            return await self.hooks.difference(subject, connection, prior, force, ask)

    async def _unchanged(self, subject: Subject, connection: Connection, stored: Remote) -> Diff | None:
        """The plan of an unread object, if that is to leave it alone."""
        try:
            found = await self._difference(subject, connection, stored)
        except TrueupError:  # The provider may object only to what is out of date.
            return None
        return found if found.action is Action.NOOP else None

    async def diff_from(self, subject: Subject, prior: Remote) -> Diff:
        """Ask what a configured subject would do to any object. The plan gains nothing by it."""
        connection = await self.providers.for_subject(subject)
        async with self.turn(connection, subject.address, "plan") as turn:
            return await diff(self, subject, turn, prior)

    def _reason_to_replace(self, subject: Subject, tainted: bool) -> Reason | None:
        if is_triggered(self, subject, self._changes):
            return Reason.TRIGGERED
        if tainted:
            return Reason.TAINTED
        return Reason.REQUESTED if subject.address in self._replace else None

    async def _data(self, subject: Subject) -> Value:
        address, schema = ObjectAddress(subject.address), subject.node.schema
        self.check_before(subject)
        config = self.leniently(subject.configure) if self.only_refreshes else subject.configure()
        if config is ANYTHING:
            return config
        config = config.deeply_unmarked()
        connection = await self.providers.for_subject(subject)
        reason = self._deferral.reason(subject)
        if reason:
            self.plan.prior_state.objects.pop(address, None)
            if self.only_refreshes:
                return ANYTHING
            async with self.turn(connection, subject.address, "plan") as turn:
                self.report(subject.place(await turn.validate(Mode.DATA, config)))
            value = _unread(subject)
        else:
            value = await self.hooks.read_data(
                subject, connection, partial(read_data, self, subject, connection)
            )
            # Only another root's planned outputs can be unknown here, and such a plan is made again to apply.
            known = Remote(unknown_as_null(value))
            self.plan.prior_state.objects[address] = encode_object(known, schema, connection.address)
            reason = Reason.CHECK_NESTED if subject.node.block.check and not self.only_refreshes else None
        if reason:
            self._read_later(subject, value, reason)
        self.check_after(subject, value)
        return value

    async def _scoped_data(self, subject: Subject) -> Value:
        """A check block never stops a run, not even when its data source fails."""
        try:
            return await self._data(subject)
        except TrueupError as problem:
            self.report(as_warnings(subject.place(problem.diagnostics)))
        check = next(n for n in subject.frame.module.nodes if n.name == f"check.{subject.node.block.check}")
        self.checks.record(check, subject.frame.qualify(check.name), Status.FAIL)
        if self.only_refreshes or subject.config.is_null:
            return ANYTHING
        return self._read_later(subject, _unread(subject), Reason.CHECK_NESTED)

    def _read_later(self, subject: Subject, value: Value, reason: Reason) -> Value:
        provider, nothing = self.providers.address_for(subject), null(subject.node.schema.block.type)
        origin = self.refresher.origins.get(subject.address)
        self.add(Change(subject.address, provider, Action.READ, nothing, value, None, origin, reason))
        return value

    def output(self, frame: Frame, node: OutputNode) -> Value:
        value = super().output(frame, node)
        if frame is self.root:
            name = node.output.name
            self.plan.outputs[name] = output_change(name, self.plan.previous_state.outputs.get(name), value)
            if value.is_wholly_known:
                store_output(self.plan.prior_state, name, value)
        elif value.is_wholly_known and not node.output.ephemeral:
            self.plan.module_outputs[frame.qualify(node.name)] = value
        return value

    async def provider(self, frame: Frame, node: ProviderNode) -> None:
        self.hooks.check_provider(frame, node)

    def import_block(self, frame: Frame, node: ImportNode) -> None:
        if not self.hooks.plans_imports:
            return
        for instance, request in import_requests(node.block, frame):
            if other := self.imports.get(instance):
                detail = (
                    f"The block at {other.block.block.header} imports to {instance} too. "
                    "Remove one of the two."
                )
                raise error(
                    f'Duplicate import configuration for "{instance}"', detail, node.block.block.header
                )
            self.imports[instance] = request

    async def trigger(self, frame: Frame, node: TriggerNode) -> None:
        if not self.hooks.plans_actions:
            return
        changes = self._changes.get(AbsResource(frame.address, node.subject.block.address), {})
        plan = self.plan
        for key in frame.expansions[node.subject].items:
            subject = self.subject(frame, node.subject, key)
            if change := changes.get(key):
                plan.invocations.extend(await plan_destroy_actions(self, change))
                plan.invocations.extend(await plan_put_actions(self, subject, change))
            elif plan.options.invoke and self.selection.includes(subject.address):
                stored = plan.prior_state.objects.get(ObjectAddress(subject.address))
                if stored:
                    caller = decode_object(stored, subject.node.schema)
                    invoked = await plan_invoked_for(self, subject, caller, plan.options.invoke)
                    plan.invocations.extend(invoked)


def _unread(subject: Subject) -> Value:
    """A data source's value before it is read: its configuration, with all that is computed unknown."""
    shape = subject.node.schema.block
    return with_marks(subject, propose(shape, unknown(shape.type), subject.config.deeply_unmarked()))
