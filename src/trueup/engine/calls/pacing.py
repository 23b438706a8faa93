"""What a turn waits for: the limits in `trueup.hcl`, its cloud's pace, and only then a slot."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from trueup.engine.calls.pace import Pace
from trueup.engine.events import Listener, Notice
from trueup.providers.protocol import Provider, Watched

if TYPE_CHECKING:
    from trueup.base.addresses import ProviderConfig
    from trueup.config.settings.file import Limit
    from trueup.engine.calls.tasks import Slots
    from trueup.engine.calls.timings import Timings


class Lane(NamedTuple):
    """What holds for one resource type of one configured provider."""

    pace: Pace
    limits: list[asyncio.Semaphore]
    counts_itself: bool
    """The provider reports each request. If it doesn't, a call counts as one."""

    async def enter(self, slots: Slots, paced: bool) -> None:
        """Take a place in each limit and a slot, or else nothing."""
        taken = 0
        try:
            for limit in self.limits:
                await limit.acquire()
                taken += 1
            # The pace is looked at last, since the throttling may have begun during the wait for a slot.
            await slots.__aenter__()
            if paced and self.pace.rate:
                # It is waited for outside the slot, so that a throttled provider holds up no other.
                slots.release()
                await self.pace.admit(slots.stop)
                await slots.__aenter__()
        except BaseException:
            for limit in self.limits[:taken]:
                limit.release()
            raise
        if paced and not self.counts_itself:
            self.pace.request()

    def leave(self, slots: Slots) -> None:
        slots.release()
        for limit in reversed(self.limits):
            limit.release()


class Pacing:
    """One for a whole command, so that an apply starts at the pace that its plan learnt."""

    def __init__(self, limits: Sequence[Limit] = (), emit: Listener = lambda event: None) -> None:
        self.paces: dict[ProviderConfig, Pace] = {}
        self.timings: Timings | None = None
        self._emit = emit
        self._announced = False
        # Types go first, so that a call which waits for its type keeps no other type from the provider.
        ordered = sorted(limits, key=lambda limit: limit.type is None)
        self._limits = [(limit, asyncio.Semaphore(limit.concurrency)) for limit in ordered]

    def lane(self, address: ProviderConfig, type: str, provider: Provider) -> Lane:
        pace = self.pace(address)
        limits = [held for limit, held in self._limits if _covers(limit, address, type)]
        return Lane(pace, limits, isinstance(provider, Watched) and provider.watch(pace))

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
