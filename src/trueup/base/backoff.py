"""Trying again after pauses that grow."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def pauses(first: float, longest: float, *, growth: float = 2, jitter: bool = False) -> Iterator[float]:
    """Seconds to wait, without end. With `jitter`, calls that failed together don't come back together."""
    import random

    pause = first
    while True:
        pause = max(min(pause, longest), 0)
        yield random.uniform(pause / 2, pause) if jitter else pause
        pause *= growth


def retry(
    call: Callable[[], T],
    waits: Iterable[float],
    is_passing: Callable[[Exception], bool],
    sleep: Callable[[float], None] | None = None,
) -> T:
    """Call again after each wait, for as long as the call fails in a way that may pass."""
    for wait in waits:
        try:
            return call()
        except Exception as problem:
            if not is_passing(problem):
                raise
        (sleep or time.sleep)(wait)
    return call()
