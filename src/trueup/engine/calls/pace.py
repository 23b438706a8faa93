"""The rate of requests that one provider configuration's cloud will bear, learnt from its refusals."""

from __future__ import annotations

import asyncio
import threading
from collections import deque
from collections.abc import Callable

_FIRST_CUT = 0.8
"""What the first refusal leaves of the rate that was served. That rate includes a cloud's burst allowance."""
_CUT = 0.85
"""What a later refusal leaves of the rate that was allowed, at most."""
_GROWTH = 0.04
"""Each request adds this to the rate for every second since the last cut: slow at first, then bolder."""
_SLOWEST = 2.0
"""Below this, too few requests are seen to measure by, and the plugin's own back-off does the rest."""
_WINDOW_SECONDS = 2.0
"""How far back the rate that was served is measured."""
_SETTLING_SECONDS = 1.0
"""Refusals this soon after a cut answer requests that were sent before it."""
_CALM_SECONDS = 30.0
"""After this long with no refusal, the rate is free again."""
_SLACK_SECONDS = 0.2
"""How much unused time may be made up for."""


class Pace:
    """Implements `Traffic`, so a plugin's log thread may call `request` and `refuse`."""

    def __init__(self, on_throttled: Callable[[str], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_throttled = on_throttled
        self.rate: float | None = None
        """Requests a second. None while nothing is refused, and then nothing waits."""
        self.refusals = 0
        self._served: deque[float] = deque(maxlen=4000)
        """When the latest requests were sent, less one for each refusal."""
        self._due = self._next_start = self._last_cut = 0.0
        self._counting = threading.Lock()
        self._queue = asyncio.Lock()

    def request(self) -> float:
        now = self._loop.time()
        with self._counting:
            self._served.append(now)
            if (rate := self._rate_at(now)) is None:
                return 0.0
            self._due = max(self._due, now - _SLACK_SECONDS) + 1 / rate
            self.rate = rate + _GROWTH * (now - self._last_cut)
            return max(self._due - now, 0.0)

    def refuse(self, cause: str) -> float:
        now = self._loop.time()
        with self._counting:
            self.refusals += 1
            if self.refusals == 1:
                self._loop.call_soon_threadsafe(self._on_throttled, cause)
            if self._served:
                self._served.pop()
            rate = self._rate_at(now)
            if rate is None:
                rate = _FIRST_CUT * self._served_rate(now, 1.0)
            elif now - self._last_cut >= _SETTLING_SECONDS:
                # The rate that was allowed may be far above the rate that was used.
                rate = min(_CUT * rate, self._served_rate(now, _WINDOW_SECONDS))
            else:
                return max(self._due - now, 0.0)
            self.rate, self._last_cut = max(rate, _SLOWEST), now
            self._due = max(self._due, now + 1 / self.rate)
            return self._due - now

    async def admit(self, stop: asyncio.Event) -> None:
        """Wait until the calls in flight leave room for another. So as many run at once as the rate feeds."""
        async with self._queue:
            while not stop.is_set():
                now = self._loop.time()
                with self._counting:
                    rate, wait = self._rate_at(now), max(self._due, self._next_start) - now
                if rate is None:
                    return
                if wait <= 0:
                    self._next_start = now + 1 / rate
                    return
                await asyncio.sleep(wait)

    def _rate_at(self, now: float) -> float | None:
        if now - self._last_cut > _CALM_SECONDS:
            self.rate = None
        return self.rate

    def _served_rate(self, now: float, seconds: float) -> float:
        return sum(now - sent < seconds for sent in self._served) / seconds
