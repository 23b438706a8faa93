"""The program behind local workers. It imports trueup once, and forks a worker for each socket it is sent."""

from __future__ import annotations

import asyncio
import gc
import os
import signal
import socket
import sys
import threading
import traceback
from importlib import import_module
from multiprocessing.connection import Connection
from queue import SimpleQueue

from trueup.base.standard_streams import open_standard_streams
from trueup.repository.project import Checkout
from trueup.stacks.jobs import Job
from trueup.stacks.processes import INTERRUPTS
from trueup.stacks.work import perform

# What nearly every job needs, and would otherwise import once in each worker.
_PRELOADED = (
    "providers.plugin.client",
    "providers.plugin.family",
    "providers.python",
    "providers.sdk.adapter",
)


def main() -> None:
    gc.set_threshold(200_000, 20, 100)
    sys.setrecursionlimit(10_000)
    # Only the process that hands out the jobs decides when they stop.
    for number in INTERRUPTS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, INTERRUPTS)
    open_standard_streams()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for name in _PRELOADED:
        import_module(f"trueup.{name}")
    gc.freeze()
    door = socket.socket(fileno=int(sys.argv[1]))
    while descriptors := socket.recv_fds(door, 1, 1)[1]:
        if not os.fork():
            door.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.set_inheritable(descriptors[0], False)
            try:
                _Worker(Connection(descriptors[0])).serve()
            except Exception:
                traceback.print_exc()
            os._exit(1)
        os.close(descriptors[0])
    os._exit(0)


class _Worker:
    """It is sent a job with its checkout, or None to stop that job. It sends lines, and then an outcome."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._jobs = SimpleQueue[tuple[Job, Checkout, asyncio.Event]]()
        self._loop = asyncio.new_event_loop()
        self._sending = threading.Lock()

    def serve(self) -> None:
        threading.Thread(target=self._receive, daemon=True).start()
        while True:
            job, checkout, stop = self._jobs.get()
            self._send(self._loop.run_until_complete(perform(job, checkout, self._send, stop)))

    def _send(self, message: object) -> None:
        with self._sending:
            try:
                self._connection.send(message)
            except OSError:
                os._exit(1)

    def _receive(self) -> None:
        stop = asyncio.Event()
        try:
            while True:
                if (message := self._connection.recv()) is None:
                    self._loop.call_soon_threadsafe(stop.set)
                else:
                    stop = asyncio.Event()
                    job, checkout = message
                    self._jobs.put((job, checkout, stop))
        finally:
            # Whoever started this has gone, as by a second Ctrl-C. The journal has what was done.
            os._exit(0)


if __name__ == "__main__":
    main()
