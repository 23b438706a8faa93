"""Putting and deleting one object. Whatever a provider reports is recorded before anything else is done."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Iterable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager

from trueup.base.addresses import Instance, Mode, ObjectAddress
from trueup.base.diagnostics import TrueupError, has_errors
from trueup.engine.applying.provisioning import provision
from trueup.engine.calls.gate import Connection, Turn
from trueup.engine.calls.retries import keeps_objects_in_state_only, makes_local_files, was_refused
from trueup.engine.calls.tasks import Skipped
from trueup.engine.changes import Action, Change
from trueup.engine.contract import departures, enforce, without_stand_ins, write_only_breaches
from trueup.engine.evaluation.reading import with_marks
from trueup.engine.evaluation.subject import Subject, announced
from trueup.engine.evaluation.walk import Walk
from trueup.engine.events import Activity
from trueup.engine.graph.nodes import ProvisionerCall
from trueup.engine.objects import encode_object
from trueup.engine.planning.diff import Diff, diff
from trueup.engine.shapes import mark_sensitive, normalize_blocks, without_write_only
from trueup.hcl.evaluation.scope import Scope
from trueup.providers.protocol import Applied, Planned, Remote
from trueup.schema import Block
from trueup.state.format.model import StoredObject
from trueup.state.journal.recorder import Operation, Recorder
from trueup.values.equality import same
from trueup.values.paths import mark_paths, unknown_as_null
from trueup.values.value import Value, null

# A provider that is asked to stop drops the request that it is making, and with it a new object's ID. Once it
# has the ID and only waits for the object, a stop loses nothing, and must come before a CI system's kill.
_SECONDS_TO_GET_AN_ID = 4.0


class Steps:
    def __init__(self, walk: Walk, recorder: Recorder) -> None:
        self._walk = walk
        self._recorder = recorder
        self._deposed: dict[Instance, str] = {}

    async def put(self, subject: Subject, change: Change) -> Value:
        walk, address = self._walk, change.object
        connection = await walk.providers.for_subject(subject)
        stored = None if change.action.creates else self._recorder.state.objects[address]
        nothing = null(subject.node.schema.block.type)
        prior = Remote(change.before, stored.private, change.before_identity) if stored else Remote(nothing)
        operation: Operation = "update" if stored else "create"
        with ExitStack() as announcing:
            async with walk.turn(connection, change.address, operation) as turn:
                async with self._beginning(address, operation, change):
                    final = await diff(walk, subject, turn, prior)
                    _check_final_plan(change, final)
                if stored and same(prior.value, final.after):
                    # Only the marks changed, or an unknown turned out to be the old value.
                    remarked = self._encode(subject, connection, prior._replace(value=final.after))
                    if final.action is Action.UPDATE:
                        update = announced(walk.run.emit, Activity.UPDATE, address, prior.value)
                        announcing.enter_context(update).value = final.after
                    await self.commit({address: remarked}, ends=address)
                    return final.after
                activity = Activity.UPDATE if stored else Activity.CREATE
                outcome = announcing.enter_context(announced(walk.run.emit, activity, address, prior.value))
                value, recorded = await self._apply(subject, change, turn, prior.value, final.planned)
            # The next call may have the slot by now. Dependents and the word "complete" wait for the disk.
            await self._durable(recorded)
            outcome.value = value
        return value

    def old_object(self, change: Change) -> ObjectAddress:
        """Where state now holds the object that a change deletes."""
        if change.action is Action.CREATE_THEN_DELETE:
            return ObjectAddress(change.address, self._deposed[change.address])
        return change.object

    async def delete(self, change: Change, calls: Sequence[ProvisionerCall], scope: Scope) -> None:
        walk, address = self._walk, self.old_object(change)
        stored = self._recorder.state.objects.get(address)
        if stored is None or change.address.resource.mode is Mode.DATA:
            await self.commit({address: None})
            return
        if change.action is Action.FORGET:
            async with walk.gate.slots:
                with announced(walk.run.emit, Activity.FORGET, address, change.before):
                    await self.commit({address: None})
            return
        connection = await walk.providers.get(change.provider, address)
        type = change.address.resource.type
        schema = connection.schema.types[Mode.MANAGED][type]
        nothing = null(schema.block.type)
        private = stored.private if change.action.replaces else change.private
        async with walk.turn(connection, change.address, "delete", stored.dependencies) as turn:
            with announced(walk.run.emit, Activity.DELETE, address, change.before):
                if not stored.tainted and not address.deposed:
                    await provision(walk, change.address, calls, scope.child({"self": change.before}))
                await self._begin(address, "delete", change)
                planned = Planned(nothing, (), private, change.before_identity)
                result = await turn.apply(
                    change.before.deeply_unmarked(), planned, nothing, connection.no_meta
                )
                failed = has_errors(result.diagnostics)
                left: StoredObject | None = stored if failed else None
                if not result.value.is_null:
                    value = mark_sensitive(
                        schema.block, mark_paths(_storable(schema.block, result), stored.sensitive_paths)
                    )
                    remote = Remote(value, result.private, result.identity or change.before_identity)
                    left = encode_object(
                        remote,
                        schema,
                        stored.provider,
                        stored.dependencies,
                        stored.create_before_destroy,
                        stored.tainted,
                        stored.skip_destroy,
                    )
                await self.commit({address: left}, ends=address)
                if failed:
                    raise TrueupError(result.diagnostics)
                walk.report(result.diagnostics)
                enforce(
                    "Provider returned invalid result object after delete",
                    change.provider,
                    ["the object is still there"] if left else [],
                )

    async def commit(
        self, changes: Mapping[ObjectAddress, StoredObject | None], ends: ObjectAddress | None = None
    ) -> None:
        await self._durable(self._recorder.commit(changes, ends))

    async def _durable(self, recorded: Awaitable[None]) -> None:
        try:
            await recorded
        except TrueupError:
            self._walk.gate.slots.closed = True
            raise

    @asynccontextmanager
    async def _beginning(
        self, address: ObjectAddress, operation: Operation, change: Change
    ) -> AsyncIterator[None]:
        """Record a call while its preparation runs. Once this has been left, the call may start."""
        begun = self._recorder.begin(address, operation, keeps_objects_in_state_only(change.provider.source))
        try:
            try:
                yield
            finally:
                await self._durable(begun)
            if self._walk.gate.slots.closed:
                raise Skipped
        except BaseException:
            self._recorder.abandon(address)
            raise

    async def _begin(self, address: ObjectAddress, operation: Operation, change: Change) -> None:
        async with self._beginning(address, operation, change):
            pass

    async def _apply(
        self, subject: Subject, change: Change, turn: Turn, prior: Value, planned: Planned
    ) -> tuple[Value, Awaitable[None]]:
        """Make the call that was begun. Gives the object, and its last record, to wait for."""
        walk, address, shape = self._walk, change.object, subject.node.schema.block
        creating, old = change.action.creates, self._recorder.state.objects.get(address)
        connection, type = turn.connection, turn.type
        meta, config = walk.providers.meta(subject, connection), subject.config.deeply_unmarked()

        async def prepare(reply: Applied | None) -> None:
            if reply is not None:
                refused = was_refused(type, reply.diagnostics, repeated=True)
                self._recorder.abandon(address) if refused else self._recorder.doubt(address)
                # Each attempt is recorded, so none starts once the journal or the lock is lost.
                await self._begin(address, "create", change)
            if not keeps_objects_in_state_only(change.provider.source):
                walk.undisturbed_until = asyncio.get_running_loop().time() + _SECONDS_TO_GET_AN_ID

        if creating:
            result = await turn.create(prior.deeply_unmarked(), planned, config, meta, prepare)
        else:
            result = await turn.apply(prior.deeply_unmarked(), planned, config, meta)
        problems = list(result.diagnostics)
        if not has_errors(problems):
            try:
                enforce(
                    "Provider produced inconsistent result after apply",
                    connection.address,
                    _result_breaches(subject, planned, result),
                )
            except TrueupError as problem:
                problems += problem.diagnostics
        failed = has_errors(problems)
        calls = [call for call in subject.node.provisioners if creating and not call.block.on_destroy]
        value = with_marks(subject, _storable(shape, result), prior)
        changes: dict[ObjectAddress, StoredObject] = {}
        if not value.is_null:
            if failed and old and not creating:
                value = mark_paths(value, old.sensitive_paths)  # the old secret may still be in there
            new = self._encode(subject, connection, Remote(value, result.private, result.identity))
            # Tainted until its provisioners finish, so that a crash among them leads to a replacement.
            changes[address] = new._replace(tainted=creating and (failed or bool(calls)))
            if failed and old and not creating:
                changes[address] = new._replace(dependencies=old.dependencies)
            # An old object that is to be forgotten stays in state until a sound one takes its place.
            if old and creating and (failed or not change.action.forgets):
                self._deposed[change.address] = secrets.token_hex(4)
                changes[ObjectAddress(change.address, self._deposed[change.address])] = old
        if creating and failed and self._may_have_made_object(change, result, value):
            self._recorder.doubt(address)
        recorded = self._recorder.commit(changes, address)
        if failed or calls:
            await self._durable(recorded)
        if failed:
            raise TrueupError(problems)
        walk.report(subject.place(problems))
        if calls:
            await provision(walk, change.address, calls, subject.with_self(value))
            recorded = self._recorder.commit({address: new})
        return value, recorded

    def _may_have_made_object(self, change: Change, reply: Applied, value: Value) -> bool:
        """Whether a create that failed may have left an object that its reply does not name."""
        if not (value.is_null or ("id" in value.data and value.data["id"].is_null)):
            return False
        if makes_local_files(change.provider.source):
            return False
        # A provider that is asked to stop drops a request that has landed, whatever it then reports.
        was_stopped, type = self._walk.run.stop.is_set(), change.address.resource.type
        return was_stopped or reply.identity is not None or not was_refused(type, reply.diagnostics)

    def _encode(self, subject: Subject, connection: Connection, remote: Remote) -> StoredObject:
        node = subject.node
        return encode_object(
            remote,
            node.schema,
            connection.address,
            self._walk.graph.dependencies(node),
            node.create_before_destroy,
            skip_destroy=not node.block.destroy,
        )


def _check_final_plan(change: Change, final: Diff) -> None:
    """Now that its values are known, the provider's plan must still be the one that was approved."""
    breaches = list(departures(without_stand_ins(change.after.deeply_unmarked()), final.planned.value))
    if final.action.replaces:
        breaches.append("an update was planned, but it now asks for a replacement")
    enforce("Provider produced inconsistent final plan", change.provider, breaches)


def _result_breaches(subject: Subject, planned: Planned, result: Applied) -> Iterable[str]:
    if result.value.is_null:
        return ["it reported success, but gave no object"]
    unknown = [] if result.value.is_wholly_known else ["some values are still unknown"]
    changed = [] if result.legacy or unknown else departures(planned.value, result.value)
    return [*unknown, *changed, *write_only_breaches(subject.node.schema.block, result.value)]


def _storable(shape: Block, result: Applied) -> Value:
    return without_write_only(shape, normalize_blocks(shape, unknown_as_null(result.value)))
