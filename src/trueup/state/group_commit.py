"""A recorder that makes each record durable. Those that arrive during one write share the next."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Protocol

from trueup.addresses import ObjectAddress
from trueup.diagnostics import TrueupError, error
from trueup.state.backend import BackendError
from trueup.state.journal import Begin, Calls, Commit, Record
from trueup.state.model import State, StoredObject
from trueup.state.recorder import Operation, Recorder
from trueup.state.unsettled import object_id

# However large the state, writing it whole takes no more than this share of an apply.
_CHECKPOINT_SHARE = 0.05

# A disk that is this quick holds the loop up for less than handing the write to a thread would.
_QUICK_SECONDS = 0.002


class Log(Protocol):
    """Where the records go. Both methods block, and are never called at the same time."""

    def note(self, records: Sequence[Record]) -> None: ...

    def checkpoint(self, state: State, calls: Calls) -> None:
        """Write the whole state, and start a journal over it with the calls that are still open."""


class JournalRecorder(Recorder):
    def __init__(self, state: State, log: Log, interval: float, on_disk: bool = False) -> None:
        super().__init__(state)
        self.calls = Calls()
        self._log = log
        self._interval = interval
        self._on_disk = on_disk
        self._is_quick = False
        self._loop = asyncio.get_running_loop()
        # The loop's own threads may all be busy with slow resources.
        self._thread = ThreadPoolExecutor(1, "journal")
        self._queue: list[Record] = []
        self._waiters: list[asyncio.Future[None]] = []
        self._wake = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._checkpoint_due = False
        self._closing = False
        self.failure: Exception | None = None
        """Why the journal could not be written. From then on, no call starts."""
        self._pump = self._loop.create_task(self._run())

    def begin(self, address: ObjectAddress, operation: Operation) -> asyncio.Future[None]:
        if self.failure:
            refused = self._loop.create_future()
            refused.set_exception(self.failure)
            return refused
        existing = object_id(self.state.objects.get(address)) if operation == "create" else None
        return self._durably(Begin(address, operation, existing))

    def abandon(self, address: ObjectAddress) -> None:
        if address in self.calls.open:
            # Nothing waits for this: if it is lost, the next run only warns of a create that never was.
            self._durably(Commit({}, address)).cancel()

    def commit(
        self, changes: Mapping[ObjectAddress, StoredObject | None], ends: ObjectAddress | None = None
    ) -> asyncio.Future[None]:
        self._take(changes)
        if self._timer is None:
            self._timer = self._loop.call_later(self._interval, self._ask_for_checkpoint)
        return self._durably(Commit(dict(changes), ends))

    async def close(self) -> None:
        """Finish the writes that are under way, even if the apply is being cancelled."""
        self._closing = True
        self._wake.set()
        while not self._pump.done():
            with suppress(asyncio.CancelledError):
                await asyncio.shield(self._pump)
        if self._timer:
            self._timer.cancel()
        self._thread.shutdown()

    def _durably(self, record: Record) -> asyncio.Future[None]:
        self.calls.follow(record)
        self._queue.append(record)
        self._waiters.append(self._loop.create_future())
        self._wake.set()
        return self._waiters[-1]

    def _ask_for_checkpoint(self) -> None:
        self._checkpoint_due = True
        self._wake.set()

    async def _run(self) -> None:
        while self._waiters or not self._closing:
            await self._wake.wait()
            if not self._closing:
                self._wake.clear()
            if self._waiters or self._checkpoint_due:
                await self._flush()

    async def _flush(self) -> None:
        records, self._queue = self._queue, []
        waiters, self._waiters = self._waiters, []
        # Taken now, the snapshot holds exactly the records that are written before it.
        snapshot = None
        if self._checkpoint_due and not self.failure and not self._closing:
            snapshot = self.state.copy(), Calls(dict(self.calls.open), set(self.calls.created))
            self._timer = None
        self._checkpoint_due = False
        failure = await self._attempt(lambda: self._note(records), self._is_quick) if records else None
        if failure:
            # A result gets another chance with the next one. A call that was refused never starts.
            self._queue[:0] = [record for record in records if isinstance(record, Commit)]
        for waiter in waiters:
            if not waiter.done():
                waiter.set_exception(failure) if failure else waiter.set_result(None)
        if snapshot and not failure:
            started = self._loop.time()
            await self._attempt(lambda: self._log.checkpoint(*snapshot))
            self._interval = max(self._interval, (self._loop.time() - started) / _CHECKPOINT_SHARE)

    def _note(self, records: Sequence[Record]) -> None:
        started, self._is_quick = self._loop.time(), False
        self._log.note(records)
        self._is_quick = self._on_disk and self._loop.time() - started < _QUICK_SECONDS

    async def _attempt(self, write: Callable[[], None], here: bool = False) -> Exception | None:
        try:
            if here:
                write()
            else:
                await self._loop.run_in_executor(self._thread, write)
        except BackendError as problem:
            self.failure = self.failure or _stopped(problem)
        except Exception as problem:
            self.failure = problem
        else:
            return None
        return self.failure


def _stopped(problem: BackendError) -> TrueupError:
    return error(
        "Failed to record the apply's progress",
        f"{problem.detail}\n\nNo further change was started, since it could have been forgotten. "
        "Put this right, and apply again.",
    )
