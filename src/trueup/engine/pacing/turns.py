"""A call's turn: after the limits in `trueup.hcl`, after its cloud's pace, and only then in a slot."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
    nullcontext,
)
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from trueup.engine.events import Listener, Notice
from trueup.engine.pacing.pace import Pace
from trueup.providers.protocol import Watched

if TYPE_CHECKING:
    from trueup.addresses import Instance, ProviderConfig
    from trueup.config.settings import Limit
    from trueup.engine.evaluation.connections import Connection
    from trueup.engine.evaluation.tasks import Slots
    from trueup.engine.pacing.timings import Timings


class _Lane(NamedTuple):
    """What holds for one resource type of one configured provider."""

    pace: Pace
    limits: list[asyncio.Semaphore]
    counts_itself: bool
    """The provider reports each request. If it doesn't, a call counts as one."""


class _PacedSlot:
    """A call waits for the pace outside its slot, so that a throttled provider holds up no other."""

    __slots__ = ("_lane", "_slots")

    def __init__(self, slots: Slots, lane: _Lane) -> None:
        self._slots = slots
        self._lane = lane

    async def __aenter__(self) -> None:
        slots, pace = self._slots, self._lane.pace
        # The throttling may have begun while this call stood in the queue for a slot.
        await slots.__aenter__()
        if pace.rate:
            await slots.__aexit__()
            await pace.admit(slots.stop)
            await slots.__aenter__()
        if not self._lane.counts_itself:
            pace.request()

    async def __aexit__(self, *_: object) -> None:
        await self._slots.__aexit__()


class Pacing:
    """One for a whole command, so that an apply starts at the pace that its plan learnt."""

    def __init__(self, limits: Sequence[Limit] = (), emit: Listener = lambda event: None) -> None:
        self.paces: dict[ProviderConfig, Pace] = {}
        self.timings: Timings | None = None
        self._emit = emit
        self._announced = False
        self._lanes: dict[tuple[Connection, str], _Lane] = {}
        # Types go first, so that a call which waits for its type keeps no other type from the provider.
        ordered = sorted(limits, key=lambda limit: limit.type is None)
        self._limits = [(limit, asyncio.Semaphore(limit.concurrency)) for limit in ordered]

    def turn(
        self,
        slots: Slots,
        connection: Connection,
        address: Instance,
        step: str,
        needs: Callable[[], Sequence[str]],
    ) -> AbstractAsyncContextManager[None]:
        """Hold this for one step's calls. A `plan` step seldom reaches the cloud, so it is not paced.

        `needs` gives the blocks that the object depends on, for the timings.
        """
        lane = self._lane(connection, address.resource.type)
        turn = slots if step == "plan" else _PacedSlot(slots, lane)
        return self._within_limits(turn, lane, address, step, needs) if lane.limits or self.timings else turn

    def phase(self, name: str) -> AbstractContextManager[None]:
        return self.timings.phase(name) if self.timings else nullcontext()

    def pace(self, provider: ProviderConfig) -> Pace:
        if provider not in self.paces:
            self.paces[provider] = Pace(partial(self._announce, provider))
        return self.paces[provider]

    @asynccontextmanager
    async def _within_limits(
        self,
        slot: AbstractAsyncContextManager[None],
        lane: _Lane,
        address: Instance,
        step: str,
        needs: Callable[[], Sequence[str]],
    ) -> AsyncIterator[None]:
        now = asyncio.get_running_loop().time
        ready = now()
        async with AsyncExitStack() as held:
            for turn in (*lane.limits, slot):
                await held.enter_async_context(turn)
            started = now()
            try:
                yield
            finally:
                if self.timings:
                    self.timings.add(address, step, needs(), ready, started, now())

    def _lane(self, connection: Connection, type: str) -> _Lane:
        lane = self._lanes.get((connection, type))
        if lane is None:
            pace, provider = self.pace(connection.address), connection.provider
            limits = [held for limit, held in self._limits if _covers(limit, connection.address, type)]
            watched = isinstance(provider, Watched) and provider.watch(pace)
            lane = self._lanes[connection, type] = _Lane(pace, limits, watched)
        return lane

    def _announce(self, provider: ProviderConfig, cause: str) -> None:
        if not self._announced:
            self._announced = True
            self._emit(Notice(f"Provider {provider_name(provider)} is throttled by {cause}. Slowing down."))


def provider_name(provider: ProviderConfig) -> str:
    return provider.source.type + (f".{provider.alias}" if provider.alias else "")


def _covers(limit: Limit, provider: ProviderConfig, type: str) -> bool:
    if limit.type is not None:
        return fnmatchcase(type, limit.type)
    source = provider.source
    return limit.provider in (source.type, source.short, str(source), provider_name(provider))
