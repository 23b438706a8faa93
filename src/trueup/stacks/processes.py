"""Workers on this machine: long-lived processes, so that no root pays for starting Python."""

from __future__ import annotations

import asyncio
import os
import signal
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import Connection, Pipe
from typing import Self

from trueup.base.diagnostics import TrueupError, error
from trueup.repository.project import Checkout
from trueup.stacks.jobs import Job, Outcome

ATTEMPTS = 3
INTERRUPTS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


class Processes:
    """It may be used from several threads, each with its own loop.

    `multiprocessing` won't do: a Dask worker may not use it, and its children outlive a killed parent.
    """

    def __init__(self, checkout: Checkout, capacity: int | None = None) -> None:
        self.checkout = checkout
        self.capacity: int | None = capacity or max(4, os.cpu_count() or 1)
        self._idle = deque[Connection]()
        self._door, theirs = socket.socketpair()
        with theirs, _interrupts_held():
            self._forker = subprocess.Popen(
                [sys.executable, "-P", "-m", "trueup.stacks.worker", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=2,
                pass_fds=[theirs.fileno()],
                env=checkout.env,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._idle:
            self._idle.pop().close()
        self._door.close()
        self._forker.kill()
        self._forker.wait()

    async def run(
        self, job: Job, say: Callable[[str], None], stop: asyncio.Event, checkout: Checkout | None = None
    ) -> Outcome:
        for _ in range(ATTEMPTS):
            with suppress(EOFError, OSError):
                return await self._attempt(job, checkout or self.checkout, say, stop)
            if stop.is_set():
                break
            say(LOST)
            job = replace(job, resumed=True)
        return Outcome.of(lost_workers())

    async def _attempt(
        self, job: Job, checkout: Checkout, say: Callable[[str], None], stop: asyncio.Event
    ) -> Outcome:
        # Python imports a module only once, and two roots may each have a provider of the same name.
        is_private = job.unit.has_python
        worker = self._start() if is_private else self._take()
        try:
            outcome = await _converse(worker, (job, checkout), say, stop)
        except BaseException:
            worker.close()
            raise
        if is_private:
            worker.close()
        else:
            self._idle.append(worker)
        return outcome

    def _take(self) -> Connection:
        with suppress(IndexError):
            # An idle worker says nothing, unless it has died.
            while (worker := self._idle.pop()).poll():
                worker.close()
            return worker
        return self._start()

    def _start(self) -> Connection:
        ours, theirs = Pipe()
        with theirs:
            socket.send_fds(self._door, [b"w"], [theirs.fileno()])
        return ours


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Workers share our process group, and so our terminal. They start deaf to what interrupts the group."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, INTERRUPTS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


async def _converse(
    worker: Connection, message: object, say: Callable[[str], None], stop: asyncio.Event
) -> Outcome:
    async def relay_stop() -> None:
        await stop.wait()
        with suppress(OSError):
            worker.send(None)

    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    worker.send(message)
    relaying = asyncio.ensure_future(relay_stop())
    loop.add_reader(worker.fileno(), readable.set)
    try:
        while True:
            await readable.wait()
            readable.clear()
            if worker.poll():
                if isinstance(reply := worker.recv(), Outcome):
                    return reply
                say(reply)
    finally:
        loop.remove_reader(worker.fileno())
        relaying.cancel()


LOST = "Its worker was lost. Another takes over.\n"


def lost_workers() -> TrueupError:
    return error(
        "The worker was lost",
        "Each process that ran this root ended without an answer, as when memory runs out. Whatever an apply "
        "had finished is in the state's journal. Run again, with fewer -jobs if need be.",
    )
