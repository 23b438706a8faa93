"""What a turn waits for: the limits in `trueup.hcl`, its provider's width, a slot and its cloud's pace."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from trueup.engine.calls.pace import Pace
from trueup.engine.calls.tasks import Slots
from trueup.engine.calls.widening import Refreshes, SparePlaces
from trueup.engine.calls.width import NARROW, WIDEST, Width
from trueup.engine.events import Listener, Notice
from trueup.providers.protocol import Provider, Watched

if TYPE_CHECKING:
    from trueup.base.addresses import ProviderConfig
    from trueup.config.settings.file import Limit
    from trueup.engine.calls.timings import Timings


class Lane(NamedTuple):
    """What holds for one resource type of one configured provider."""

    pace: Pace
    limits: list[asyncio.Semaphore]
    counts_itself: bool
    """The provider reports each request. If it doesn't, a call counts as one."""
    refreshes: Refreshes | None
    """None if the user has fixed the width, or there is no API to learn it from."""
    own_slots: Slots | None
    """For a plan's calls to a plugin with no API behind it. It does more for its CPU with many in hand."""


class Place:
    """All that one turn holds: a place in each limit, and a slot or else a spare place."""

    __slots__ = ("_has_slot", "_is_spare", "_lane", "_limits_taken", "_own_slots", "_refreshes", "_slots")

    def __init__(self, lane: Lane, slots: Slots) -> None:
        self._lane = lane
        self._slots = slots
        self._limits_taken = 0
        self._refreshes: Refreshes | None = None
        self._own_slots: Slots | None = None
        self._has_slot = self._is_spare = False

    async def take(self, step: str) -> None:
        """Take all of it, or else nothing."""
        lane, slots, paced = self._lane, self._slots, step != "plan"
        try:
            for limit in lane.limits:
                await limit.acquire()
                self._limits_taken += 1
            if lane.own_slots and step in ("plan", "refresh"):
                await lane.own_slots.__aenter__()
                self._own_slots = lane.own_slots
                slots.refuse_if_closed()
                return
            if step == "refresh" and lane.refreshes:
                self._is_spare = await lane.refreshes.enter()
                self._refreshes = lane.refreshes
            if self._is_spare:
                slots.refuse_if_closed()
            else:
                # The pace is looked at last, since the throttling may have begun during the wait for a slot.
                await slots.__aenter__()
                if paced and lane.pace.rate:
                    # It is waited for outside the slot, so that a throttled provider holds up no other.
                    slots.release()
                    await lane.pace.admit(slots.stop)
                    await slots.__aenter__()
                self._has_slot = True
        except BaseException:
            self.leave()
            raise
        if paced and not lane.counts_itself:
            lane.pace.request()

    def give_up_spare(self) -> None:
        if self._is_spare and self._refreshes:
            self._is_spare = False
            self._refreshes.give_up_spare()

    async def ensure_slot(self) -> None:
        """Like any turn, this is refused once the run has stopped."""
        self._slots.refuse_if_closed()
        if not self._has_slot:
            await self._slots.__aenter__()
            self._has_slot = True

    def leave(self) -> None:
        if self._has_slot:
            self._slots.release()
        if self._own_slots:
            self._own_slots.release()
        if self._refreshes:
            self._refreshes.leave(self._is_spare)
        if self._limits_taken:
            for limit in reversed(self._lane.limits[: self._limits_taken]):
                limit.release()
        self._limits_taken, self._refreshes, self._own_slots = 0, None, None
        self._has_slot = self._is_spare = False


class Pacing:
    """One for a whole command, so that an apply starts at the pace that its plan learnt."""

    def __init__(
        self,
        limits: Sequence[Limit] = (),
        emit: Listener = lambda event: None,
        spare: SparePlaces | None = None,
    ) -> None:
        """With no `spare` places, refreshes never widen."""
        self.paces: dict[ProviderConfig, Pace] = {}
        self.timings: Timings | None = None
        self.spare = spare
        self._refreshes: dict[ProviderConfig, Refreshes] = {}
        self._own_slots = Slots(WIDEST, asyncio.Event())
        self._emit = emit
        self._announced = False
        # Types go first, so that a call which waits for its type keeps no other type from the provider.
        ordered = sorted(limits, key=lambda limit: limit.type is None)
        self._limits = [(limit, asyncio.Semaphore(limit.concurrency)) for limit in ordered]

    def lane(self, address: ProviderConfig, type: str, provider: Provider, has_api: bool) -> Lane:
        pace = self.pace(address)
        limits = [held for limit, held in self._limits if _covers(limit, address, type)]
        counts_itself = isinstance(provider, Watched) and provider.watch(pace)
        if self.spare is None:
            return Lane(pace, limits, counts_itself, None, None)
        if not has_api:
            # Only plugins are `Watched`. A provider in this process gains nothing by more calls at once.
            return Lane(
                pace, limits, counts_itself, None, self._own_slots if isinstance(provider, Watched) else None
            )
        if address not in self._refreshes:
            self._refreshes[address] = Refreshes(self.spare, pace)
        return Lane(pace, limits, counts_itself, self._refreshes[address], None)

    def narrowed(self) -> AbstractAsyncContextManager[None]:
        """Keeps the run narrow, for a call whose failure must not be the fault of a wide one."""
        return self.spare.settled() if self.spare else nullcontext()

    def widths(self) -> list[tuple[Width, int]]:
        """Those that are now wide, each with its number of places."""
        widths = (refreshes.width for refreshes in self._refreshes.values())
        return [(width, width.places) for width in widths if width.places > NARROW]

    def phase(self, name: str) -> AbstractContextManager[None]:
        return self.timings.phase(name) if self.timings else nullcontext()

    def pace(self, provider: ProviderConfig) -> Pace:
        if provider not in self.paces:
            self.paces[provider] = Pace(partial(self._announce, provider))
        return self.paces[provider]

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
