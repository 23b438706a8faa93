"""Refreshes beyond the ten slots, and the way back to ten when that may have done harm.

Ten of a provider configuration's refreshes take slots, as every call does. Those beyond, up to its `Width`,
take *spare* places, which the whole command shares. While no spare place is in use a run is *narrow*, and
puts no more load on any API than Terraform or OpenTofu would. So a failure, or an object that reads as gone,
is believed only on a narrow run whose server has had time to settle.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import cached_property
from math import inf
from typing import TypeVar

from trueup.engine.calls.pace import Pace
from trueup.engine.calls.tasks import Slots
from trueup.engine.calls.width import NARROW, WIDEST, Width

T = TypeVar("T")

SETTLING_SECONDS = 1.0
"""How long a server may take to notice that connections have closed."""
_NEIGHBOUR_SECONDS = 3.0
"""How long another root may take to see failures of its own, and to narrow."""


class SparePlaces:
    """One command's places for refreshes beyond its slots."""

    def __init__(self, roots: int = 1) -> None:
        """`roots` run side by side, perhaps against one account, so each gets a share of the places."""
        self.count = (WIDEST - NARROW) // roots
        self.was_used = False
        self._trusts_neighbours = roots > 1
        self._taken = self._holds = 0
        self._settled_at = -inf
        self._all_free = asyncio.Event()
        self._all_free.set()

    def now(self) -> float:
        return self._loop.time()

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        return asyncio.get_running_loop()

    def take(self) -> bool:
        if self._holds or self._taken >= self.count:
            return False
        self._taken += 1
        self.was_used = True
        self._all_free.clear()
        return True

    def release(self) -> None:
        self._taken -= 1
        if not self._taken:
            self._settled_at = max(self._settled_at, self.now() + SETTLING_SECONDS)
            self._all_free.set()

    @property
    def settled_at(self) -> float:
        """The time from which a call can't suffer from a wide run."""
        return inf if self._taken else self._settled_at

    def suspect_neighbours(self) -> None:
        """A read has failed, and whether another root was wide can't be seen from here.

        All failures share the one wait, so that a thousand real ones don't each have their own.
        """
        if self._trusts_neighbours:
            self._trusts_neighbours = False
            self._settled_at = max(self._settled_at, self.now() + _NEIGHBOUR_SECONDS)

    @asynccontextmanager
    async def withheld(self) -> AsyncIterator[None]:
        """Wait until the run is narrow, and keep it so. The caller must hold no spare place."""
        self._holds += 1
        try:
            await self._all_free.wait()
            yield
        finally:
            self._holds -= 1

    @asynccontextmanager
    async def settled(self) -> AsyncIterator[None]:
        """Like `withheld`, but for a call that gets one try: it also waits for the server to settle."""
        async with self.withheld():
            if (seconds := self._settled_at - self.now()) > 0:
                await asyncio.sleep(seconds)
            yield


class Refreshes:
    """Admits the refreshes of one provider configuration, and times them for its width."""

    def __init__(self, spare: SparePlaces, pace: Pace) -> None:
        self.width = Width(NARROW + spare.count)
        self._spare = spare
        self._pace = pace
        self._places = Slots(NARROW, asyncio.Event())
        self._in_slots = 0
        self._now = asyncio.get_running_loop().time

    async def enter(self) -> bool:
        """Wait for a place, and say whether it is a spare one. If not, the refresh needs a slot too."""
        await self._places.__aenter__()
        if self._in_slots >= NARROW and not self._pace.rate and self._spare.take():
            return True
        self._in_slots += 1
        return False

    def leave(self, is_spare: bool) -> None:
        if is_spare:
            self._spare.release()
        else:
            self._in_slots -= 1
        self._places.release()

    def give_up_spare(self) -> None:
        """Turn a spare place into one that needs a slot."""
        self._spare.release()
        self._in_slots += 1

    async def timed(self, type: str, call: Callable[[], Awaitable[T]], is_gone: Callable[[T], bool]) -> T:
        width, succeeded, was_gone = self.width, False, False
        read = width.sent(self._now(), type)
        try:
            reply = await call()
            succeeded, was_gone = True, is_gone(reply)
            return reply
        finally:
            width.ended(self._now(), read, succeeded, self._places.has_queue)
            if was_gone:
                width.found_nothing()
            if self._pace.rate:
                width.narrow()
            self._places.resize(width.places)
