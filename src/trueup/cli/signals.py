"""Running a command that is a coroutine. The first interrupt asks it to drain, and the second ends it."""

import asyncio
import os
from collections.abc import Coroutine
from typing import Any, TypeVar

from trueup.cli.interrupts import on_interrupt
from trueup.cli.terminal import Terminal

T = TypeVar("T")

_DRAINING = (
    "\nInterrupt received.\nNothing new will start, and trueup is waiting for the calls in flight. "
    "Interrupt again to exit at once."
)
_ABANDONED = b"\nTwo interrupts received. Exiting now; the next run will recover what had finished.\n"


def run_interruptibly(work: Coroutine[Any, Any, T], terminal: Terminal) -> T:
    """Run a coroutine, setting `terminal.stop` on the first interrupt."""
    interrupted = False

    def drain() -> None:
        terminal.stop.set()
        terminal.notice(_DRAINING)

    def interrupt() -> None:
        nonlocal interrupted
        if interrupted:
            try:
                os.write(2, _ABANDONED)
            finally:
                os._exit(1)
        if terminal.is_waiting and not terminal.asks_in_thread:
            raise KeyboardInterrupt
        interrupted = True
        loop.call_soon_threadsafe(drain)

    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        with on_interrupt(interrupt):
            return runner.run(work)
