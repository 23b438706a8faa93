"""The passing of time on this machine, and requests that are tried again as it passes."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import islice
from typing import TypeVar

from trueup.base.backoff import pauses, retry
from trueup.state.backend import Unavailable

T = TypeVar("T")

_RETRIES = 4


class Clock:
    def now(self) -> float:
        """Seconds that never run backwards, and that go on while the machine sleeps."""
        return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))

    def timestamp(self) -> str:
        """The time of day, for people to read. No decision rests on it."""
        return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def every(self, seconds: float, action: Callable[[], None]) -> Callable[[], None]:
        """Run an action in the background until the function that this returns is called."""
        stopped = threading.Event()

        def repeat() -> None:
            while not stopped.wait(seconds):
                action()

        def stop() -> None:
            stopped.set()
            thread.join()

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        return stop

    def retry(self, request: Callable[[], T]) -> T:
        waits = islice(pauses(0.25, 10, growth=4, jitter=True), _RETRIES)
        return retry(request, waits, lambda problem: isinstance(problem, Unavailable), self.sleep)
