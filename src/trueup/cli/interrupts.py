"""Which signals count as an interrupt, and what the first and any later one do."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SAME_INSTANT_SECONDS = 0.5
"""`timeout` signals its command and then the group, and wrappers pass on what the terminal sent to all."""


def _raise() -> None:
    raise KeyboardInterrupt


_react: Callable[[], None] = _raise
_last_interrupt: float | None = None


def catch_interrupts() -> None:
    """From now on Ctrl-C, SIGTERM and a hang-up raise `KeyboardInterrupt`. `nohup` keeps its meaning."""
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _on_signal)


@contextmanager
def on_interrupt(react: Callable[[], None]) -> Iterator[None]:
    """Within this, each interrupt calls `react` instead, even while an event loop is busy."""
    global _react
    previous, _react = _react, react
    try:
        yield
    finally:
        _react = previous


def _on_signal(number: int, frame: object) -> None:
    global _last_interrupt
    now = time.monotonic()
    # A terminal that closes sends several hang-ups, and none of them is a wish to stop waiting.
    if _last_interrupt is None or (number != signal.SIGHUP and now - _last_interrupt > SAME_INSTANT_SECONDS):
        _last_interrupt = now
        _react()
