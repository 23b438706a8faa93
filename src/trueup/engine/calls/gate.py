"""The one way to call a configured provider.

A `Connection` keeps its provider to this file, so a caller has to take a `Turn` from a `Gate`. A turn begins
after the limits in `trueup.hcl`, the cloud's pace and a free slot allow it, and repeats the calls that are
safe to repeat. Only a refresh may begin without a slot, as `widening.py` explains.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol, TypeAlias, TypeVar

from trueup.base.addresses import Instance, Mode, ObjectAddress, ProviderConfig, ProviderSource
from trueup.base.diagnostics import Diagnostic, TrueupError, error
from trueup.engine.calls.pacing import Lane, Place
from trueup.engine.calls.retries import (
    RetriedRun,
    Retries,
    keeps_objects_in_state_only,
    makes_local_files,
    pause,
)
from trueup.engine.calls.tasks import Slots
from trueup.engine.calls.widening import SETTLING_SECONDS, SparePlaces
from trueup.providers.protocol import Applied, Lease, Listed, Planned, Provider, RawObject, Remote
from trueup.schema import FunctionSchema, ProviderSchema
from trueup.values.value import NULL, Value, null

T = TypeVar("T")

Verdicts: TypeAlias = dict[tuple[Mode, str, Value], Sequence[Diagnostic]]
"""The warnings for each configuration of a type that a provider has found valid."""

_LEISURE_SECONDS = 5.0


@dataclass(eq=False)
class Connection:
    """A configured provider."""

    address: ProviderConfig
    schema: ProviderSchema
    _provider: Provider
    config: Value = field(default=NULL, repr=False)
    """Without its marks, though it may hold credentials."""
    verdicts: Verdicts = field(default_factory=dict, repr=False)

    @property
    def no_meta(self) -> Value | None:
        return null(self.schema.provider_meta.type) if self.schema.provider_meta else None


class _Run(RetriedRun, Protocol):
    @property
    def parallelism(self) -> int: ...

    @property
    def retries(self) -> Retries: ...


def cancelled() -> TrueupError:
    return error("Operation cancelled", "Whatever had finished is kept. Run again to carry on.")


class Gate:
    """Gives turns. Each walk has one, and so does work that follows a walk. All share the run's limits."""

    def __init__(self, run: _Run, refusal: Callable[[], Exception] = cancelled) -> None:
        """`refusal` is raised in place of a turn once the run is stopped or the slots are closed."""
        self.slots = Slots(run.parallelism, run.stop, refusal)
        """Work that calls no configured provider may hold one directly."""
        self._run = run
        self._lanes: dict[tuple[Connection, str], Lane] = {}

    def turn(
        self,
        connection: Connection,
        about: Instance | str,
        step: str,
        needs: Callable[[], Sequence[str]] = tuple,
    ) -> Turn:
        """A turn to hold for one step's calls about an instance, or about a type where there is no instance.

        A `plan` step seldom reaches the cloud, so it is not paced. Only a `refresh` step widens. `needs`
        gives the blocks that the instance depends on, for the timings. Never wait for one turn while holding
        another.
        """
        type = about if isinstance(about, str) else about.resource.type
        lane = self._lanes.get((connection, type))
        if lane is None:
            has_api = not keeps_objects_in_state_only(connection.address.source)
            lane = self._run.pacing.lane(connection.address, type, connection._provider, has_api)
            self._lanes[connection, type] = lane
        return Turn(self._run, Place(lane, self.slots), lane, connection, type, about, step, needs)

    # These take no turn: a lease would lapse in the queue, evaluation can't wait for one, and the others come
    # once the slots are closed.

    def renew_ephemeral(self, connection: Connection, type: str, lease: Lease) -> Awaitable[Lease]:
        return connection._provider.renew_ephemeral(type, lease.private)

    def close_ephemeral(
        self, connection: Connection, type: str, lease: Lease
    ) -> Awaitable[Sequence[Diagnostic]]:
        return connection._provider.close_ephemeral(type, lease.private)

    def functions(self, connection: Connection) -> Awaitable[Mapping[str, FunctionSchema]]:
        return connection._provider.functions()

    def call_function(self, connection: Connection, name: str, arguments: Sequence[Value]) -> Value:
        return connection._provider.call_function(name, arguments)

    def stop(self, connection: Connection) -> Awaitable[None]:
        return connection._provider.stop()


@dataclass(eq=False, slots=True)
class Turn:
    """The calls of `Provider` for one resource type, which work only inside `async with`."""

    _run: _Run
    _place: Place
    _lane: Lane
    connection: Connection
    type: str
    _about: Instance | str
    _step: str
    _needs: Callable[[], Sequence[str]]
    _is_held: bool = False
    _ready: float = 0.0
    _started: float = 0.0

    async def __aenter__(self) -> Turn:
        if timed := self._run.pacing.timings:
            self._ready = asyncio.get_running_loop().time()
        await self._place.take(self._step)
        if timed:
            self._started = asyncio.get_running_loop().time()
        self._is_held = True
        return self

    async def __aexit__(self, *_: object) -> None:
        self._is_held = False
        self._place.leave()
        if (timings := self._run.pacing.timings) and not isinstance(self._about, str):
            now = asyncio.get_running_loop().time()
            timings.add(self._about, self._step, self._needs(), self._ready, self._started, now)

    @property
    def _provider(self) -> Provider:
        if not self._is_held:
            raise RuntimeError("A provider was called outside its turn.")
        return self.connection._provider

    async def validate(self, mode: Mode, config: Value) -> Sequence[Diagnostic]:
        """Validation depends on its arguments alone, so no configuration is sent twice."""
        key, known = (mode, self.type, config), self.connection.verdicts
        warnings = known.get(key)
        if warnings is None:
            warnings = known[key] = await self._provider.validate(mode, self.type, config)
        return warnings

    def upgrade(self, stored: RawObject) -> Awaitable[Remote]:
        return self._fairly(partial(self._provider.upgrade, self.type, stored))

    def move(self, source: ProviderSource, source_type: str, stored: RawObject) -> Awaitable[Remote]:
        return self._fairly(partial(self._provider.move, source, source_type, stored, self.type))

    def plan(self, prior: Remote, proposed: Value, config: Value, meta: Value | None) -> Awaitable[Planned]:
        return self._fairly(partial(self._provider.plan, self.type, prior, proposed, config, meta))

    def generate_config(self, value: Value) -> Awaitable[Remote]:
        return self._provider.generate_config(self.type, value)

    def plan_action(self, config: Value) -> Awaitable[Sequence[Diagnostic]]:
        return self._fairly(partial(self._provider.plan_action, self.type, config))

    def read(self, current: Remote) -> Awaitable[Remote]:
        call = self._reading(current, self.connection.no_meta)
        return self._run.retries.read(self._run, self.connection.address, self.type, self._about, call)

    def refresh(self, address: ObjectAddress, current: Remote, meta: Value | None) -> Awaitable[Remote]:
        """Read an object of the state. If it is new and reads as missing, it is given a moment to appear."""
        call = self._reading(current, meta or self.connection.no_meta)
        return self._run.retries.refresh(self._run, self.connection.address, address, call)

    def read_data(self, config: Value, meta: Value | None) -> Awaitable[Remote]:
        return self._retried(partial(self._provider.read_data, self.type, config, meta))

    def import_object(self, id: str | Value) -> Awaitable[Sequence[Remote]]:
        return self._retried(partial(self._provider.import_object, self.type, id))

    def list_objects(
        self, config: Value, with_values: bool, limit: int, patience: float | None = None
    ) -> Awaitable[list[Listed]]:
        """With `patience`, it fails once that many seconds pass without an object or the list's end."""

        async def whole_list() -> list[Listed]:
            objects, now = [], asyncio.get_running_loop().time
            try:
                async with asyncio.timeout(patience) as silence:
                    async for listed in self._provider.list_objects(self.type, config, with_values, limit):
                        objects.append(listed)
                        silence.reschedule(patience and now() + patience)
            except TimeoutError:
                raise error(f"The provider gave no answer for {patience:g} seconds.") from None
            return objects

        return self._retried(whole_list)

    def apply(self, prior: Value, planned: Planned, config: Value, meta: Value | None) -> Awaitable[Applied]:
        """Make one attempt, which is all that an update or a delete gets."""
        return self._provider.apply(self.type, prior, planned, config, meta)

    def create(
        self,
        prior: Value,
        planned: Planned,
        config: Value,
        meta: Value | None,
        prepare: Callable[[Applied | None], Awaitable[None]],
    ) -> Awaitable[Applied]:
        """Apply, and again while that is safe. `prepare` runs before each attempt, given the last reply."""
        reply: Applied | None = None

        async def attempt() -> Applied:
            nonlocal reply
            await prepare(reply)
            reply = await self.apply(prior, planned, config, meta)
            return reply

        return self._run.retries.create(self._run, self.type, self._about, attempt)

    async def open_ephemeral(self, config: Value) -> Lease:
        """Open it once only, since a failed attempt may have left a lease."""
        async with self._run.pacing.narrowed():
            return await self._provider.open_ephemeral(self.type, config)

    def invoke_action(
        self, config: Value, progress: Callable[[str], None]
    ) -> Awaitable[Sequence[Diagnostic]]:
        return self._provider.invoke_action(self.type, config, progress)

    def _retried(self, call: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        fair = partial(self._fairly, call)
        return self._run.retries.read(self._run, self.connection.address, self.type, self._about, fair)

    def _reading(self, current: Remote, meta: Value | None) -> Callable[[], Awaitable[Remote]]:
        call: Callable[[], Awaitable[Remote]] = partial(self._provider.read, self.type, current, meta)
        if self._step == "refresh" and self._lane.refreshes:
            call = partial(self._lane.refreshes.timed, self.type, call, _is_gone)
        # Some providers take any failure for an object that is gone, but only a server can be overloaded.
        source = self.connection.address.source
        is_local = keeps_objects_in_state_only(source) or makes_local_files(source)
        return partial(self._fairly, call, None if is_local else _is_gone)

    def _fairly(
        self, call: Callable[[], Awaitable[T]], is_doubtful: Callable[[T], bool] | None = None
    ) -> Awaitable[T]:
        """Make a call that changes nothing. If it fails while the run may be wide, make it again narrow."""
        spare = self._run.pacing.spare
        if spare is None or (self._lane.own_slots and self._step in ("plan", "refresh")):
            return call()
        return self._doubting(spare, call, is_doubtful)

    async def _doubting(
        self, spare: SparePlaces, call: Callable[[], Awaitable[T]], is_doubtful: Callable[[T], bool] | None
    ) -> T:
        """Repeat a call that went badly on a narrow run. If it then passes, the widths were to blame."""
        start, has_failed = spare.now(), False
        try:
            reply = await call()
            if not (is_doubtful and is_doubtful(reply)):
                return reply
        except TrueupError:
            if self._step != "plan":
                spare.suspect_neighbours()
            if start >= spare.settled_at:
                raise
            has_failed = True
        else:
            spare.suspect_neighbours()
            if start >= spare.settled_at:
                return reply
        widths = self._run.pacing.widths()
        if has_failed:
            reply = await self._after_failure(spare, call, is_doubtful)
        else:
            reply = await self._at_leisure(spare, call)
        if not (is_doubtful and is_doubtful(reply)):
            for width, places in widths:
                width.overloaded(places)
        return reply

    async def _after_failure(
        self, spare: SparePlaces, call: Callable[[], Awaitable[T]], is_doubtful: Callable[[T], bool] | None
    ) -> T:
        """Narrow the run at once and call again, and once more if the server may not have settled."""
        if self._step == "refresh" and self._lane.refreshes:
            self._lane.refreshes.width.narrow()
        self._place.give_up_spare()
        async with spare.withheld():
            await self._place.ensure_slot()
            if spare.now() < spare.settled_at:
                with suppress(TrueupError):
                    reply = await call()
                    if not (is_doubtful and is_doubtful(reply)):
                        return reply
                await pause(spare.settled_at - spare.now(), self._run.stop)
                await self._place.ensure_slot()
            return await call()

    async def _at_leisure(self, spare: SparePlaces, call: Callable[[], Awaitable[T]]) -> T:
        """Call again once the server has settled. Most likely nothing is amiss, so others go first."""
        self._place.leave()
        # If the wide run ends soon by itself, all the reads in doubt can share that one narrow spell.
        latest = spare.now() + _LEISURE_SECONDS
        while (left := min(spare.settled_at, latest) - spare.now()) > 0:
            if not await pause(min(left, SETTLING_SECONDS), self._run.stop):
                break
        async with spare.withheld():
            await pause(spare.settled_at - spare.now(), self._run.stop)
            await self._place.take("read")
            return await call()


def _is_gone(reply: Remote) -> bool:
    return reply.value.is_null
