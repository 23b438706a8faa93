"""Running many small jobs at once, within the limit on provider calls."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Collection
from functools import cached_property
from typing import TypeVar

T = TypeVar("T")

_PATIENCE_SECONDS = 0.1


class Skipped(Exception):
    """Work that is left undone for a reason that was already reported, such as a failed dependency."""


class Slots:
    """The `-parallelism` limit. Hold a slot for provider calls, and never while waiting for other work.

    A task that gives one up may take it straight back, unless another has waited long. Handing it over
    every time would leave it idle for a turn of the loop, which is as long as a small plugin's call.
    """

    def __init__(self, count: int, stop: asyncio.Event, refusal: Callable[[], Exception] = Skipped) -> None:
        self._count = self._free = count
        self._refusal = refusal
        self.stop = stop
        self._waiting: deque[tuple[float, asyncio.Future[None]]] = deque()
        self._will_hand_over = False
        self.closed = False
        """Once set, nothing more starts."""

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        return asyncio.get_running_loop()

    async def __aenter__(self) -> None:
        if self._free > 0:
            self._free -= 1
        else:
            granted = self._loop.create_future()
            self._waiting.append((self._loop.time(), granted))
            try:
                await granted
            except asyncio.CancelledError:
                if not granted.cancelled():
                    self.release()
                raise
        if self.closed or self.stop.is_set():
            self.release()
            raise self._refusal()

    async def __aexit__(self, *_: object) -> None:
        self.release()

    @property
    def has_queue(self) -> bool:
        return bool(self._waiting)

    def refuse_if_closed(self) -> None:
        """For work that needs no slot, but must stop with the rest."""
        if self.closed or self.stop.is_set():
            raise self._refusal()

    def resize(self, count: int) -> None:
        """Those who hold a slot keep it, even if there are now fewer."""
        if count != self._count:
            self._free += count - self._count
            self._count = count
            self._hand_over()

    def release(self) -> None:
        self._free += 1
        if not self._waiting:
            return
        if self._loop.time() - self._waiting[0][0] >= _PATIENCE_SECONDS:
            self._hand_over()
        elif not self._will_hand_over:
            self._will_hand_over = True
            self._loop.call_soon(self._hand_over)

    def _hand_over(self) -> None:
        self._will_hand_over = False
        while self._free > 0 and self._waiting:
            _, granted = self._waiting.popleft()
            if not granted.cancelled():
                self._free -= 1
                granted.set_result(None)


async def each(items: Collection[T], job: Callable[[T], Awaitable[bool]], width: int) -> bool:
    """Run a job for every item, `width` at a time so that memory stays flat. True if all succeeded."""
    pending = iter(items)

    async def work() -> bool:
        return all([await job(item) for item in pending])

    if len(items) <= 1:
        return await work()
    return all(await asyncio.gather(*(work() for _ in range(min(width, len(items))))))
