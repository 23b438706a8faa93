"""A recorder that makes each record durable. Those that arrive during one write share the next."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Protocol

from trueup.base.addresses import ObjectAddress
from trueup.base.diagnostics import TrueupError, error
from trueup.state.backend import BackendError
from trueup.state.format.model import State, StoredObject
from trueup.state.journal.recorder import Operation, Recorder
from trueup.state.journal.records import Begin, Calls, Commit, Record
from trueup.state.journal.unsettled import object_id

# However large the state, writing it whole holds an apply up for no more than this share of its time.
_CHECKPOINT_SHARE = 0.05

# An apply that has recorded nothing for this many times a checkpoint's length is taken to be in a long call.
_IDLE_FACTOR = 4

# A disk that is this quick gives an urgent record its write sooner than a thread would. The other records
# go to the thread, where they share fewer writes and never hold the loop up.
_QUICK_SECONDS = 0.002


class Log(Protocol):
    """Where the records go. Both methods block, and are never called at the same time."""

    @property
    def state_names_calls(self) -> bool:
        """Whether a create in flight is itself a reason for a checkpoint."""

    def note(self, records: Sequence[Record]) -> None: ...

    def checkpoint(self, state: State, calls: Calls) -> None:
        """Write the whole state, and start a journal over it with the calls that are still open."""


class CheckpointPace:
    """Decides when the whole state is next written: soon after a change, unless that costs too much."""

    def __init__(self, interval: float, now: float) -> None:
        self._interval = interval
        self._unsaved_since: float | None = None
        self._last_record = now
        self._affordable_from = now
        self._duration = 0.0

    def recorded(self, now: float, needs_saving: bool) -> None:
        self._last_record = now
        if needs_saving and self._unsaved_since is None:
            self._unsaved_since = now

    def due(self) -> float | None:
        """None while the stored state lacks nothing."""
        if self._unsaved_since is None:
            return None
        # A write that no call waits for costs nothing.
        idle_from = self._last_record + max(self._interval, self._duration * _IDLE_FACTOR)
        return max(self._unsaved_since + self._interval, min(self._affordable_from, idle_from))

    def snapshot_taken(self) -> None:
        self._unsaved_since = None

    def written(self, started: float, ended: float, cost: float) -> None:
        """`cost` is for how long the write held the apply up."""
        self._duration = ended - started
        self._affordable_from = max(self._affordable_from, started) + cost / _CHECKPOINT_SHARE


class JournalRecorder(Recorder):
    def __init__(self, state: State, log: Log, interval: float, on_disk: bool = False) -> None:
        super().__init__(state)
        self.calls = Calls()
        self._log = log
        self._on_disk = on_disk
        self._is_quick = False
        self._is_urgent = False
        """Whether a queued record is about an object that exists outside the state."""
        self._loop = asyncio.get_running_loop()
        # The loop's own threads may all be busy with slow resources.
        self._thread = ThreadPoolExecutor(1, "journal")
        self._queue: list[Record] = []
        self._waiters: list[asyncio.Future[None]] = []
        self._wake = asyncio.Event()
        self._queued_since = 0.0
        self._pace = CheckpointPace(interval, self._loop.time())
        self._closing = False
        self.failure: Exception | None = None
        """Why the journal could not be written. From then on, no call starts."""
        self._pump = self._loop.create_task(self._run())

    def begin(
        self, address: ObjectAddress, operation: Operation, in_state_only: bool = False
    ) -> asyncio.Future[None]:
        if self.failure:
            refused = self._loop.create_future()
            refused.set_exception(self.failure)
            return refused
        existing = None if operation == "update" else object_id(self.state.objects.get(address))
        attempt = os.urandom(8).hex() if operation == "create" and not in_state_only else ""
        begun = Begin(address, operation, existing, attempt, in_state_only)
        written = self._durably(begun, begun.may_make_object and self._log.state_names_calls)
        if in_state_only:
            # Such a call changes nothing but the state, so a crash before its record leaves nothing behind.
            written.set_result(None)
        return written

    def abandon(self, address: ObjectAddress) -> None:
        self._end(Commit({}, address))

    def doubt(self, address: ObjectAddress) -> None:
        self._end(Commit({}, address, in_doubt=True))

    def commit(
        self, changes: Mapping[ObjectAddress, StoredObject | None], ends: ObjectAddress | None = None
    ) -> asyncio.Future[None]:
        provisioned = ends is None and any(
            stored and (old := self.state.objects.get(address)) and old.tainted and not stored.tainted
            for address, stored in changes.items()
        )
        self.state.update(changes)
        return self._durably(Commit(dict(changes), ends, provisioned=provisioned), needs_saving=True)

    async def close(self) -> None:
        """Finish the writes that are under way, even if the apply is being cancelled."""
        self._closing = True
        self._wake.set()
        while not self._pump.done():
            with suppress(asyncio.CancelledError):
                await asyncio.shield(self._pump)
        self._thread.shutdown()

    def _end(self, record: Commit) -> None:
        if record.ends in self.calls.open:
            # Nothing waits for this: if it is lost, the call stays open, and the next run warns of it.
            self._durably(record, needs_saving=False).cancel()

    def _durably(self, record: Record, needs_saving: bool) -> asyncio.Future[None]:
        now = self._loop.time()
        self._pace.recorded(now, needs_saving)
        if not self._waiters:
            self._queued_since = now
        call = record if isinstance(record, Begin) else record.ends and self.calls.open.get(record.ends)
        self._is_urgent |= not (call and call.in_state_only)
        self.calls.follow(record)
        self._queue.append(record)
        self._waiters.append(self._loop.create_future())
        self._wake.set()
        return self._waiters[-1]

    def _checkpoint_due(self) -> float | None:
        return None if self.failure or self._closing else self._pace.due()

    async def _run(self) -> None:
        while self._waiters or not self._closing:
            due = self._checkpoint_due()
            alarm = None if due is None else self._loop.call_at(due, self._wake.set)
            await self._wake.wait()
            if alarm:
                alarm.cancel()
            if not self._closing:
                self._wake.clear()
            await self._flush()

    async def _flush(self) -> None:
        records, self._queue = self._queue, []
        waiters, self._waiters = self._waiters, []
        # Taken now, the snapshot holds exactly the records that are written before it.
        snapshot = None
        if (due := self._checkpoint_due()) is not None and due <= self._loop.time():
            snapshot = self.state.copy(), self.calls.unfinished()
            self._pace.snapshot_taken()
        here, self._is_urgent = self._is_quick and self._is_urgent, False
        failure = await self._attempt(lambda: self._note(records), here) if records else None
        if failure:
            # A result gets another chance with the next one. A call that was refused never starts.
            self._queue[:0] = [record for record in records if isinstance(record, Commit)]
        for waiter in waiters:
            if not waiter.done():
                waiter.set_exception(failure) if failure else waiter.set_result(None)
        if snapshot and not failure:
            await self._checkpoint(*snapshot)

    async def _checkpoint(self, state: State, calls: Calls) -> None:
        started, computing = self._loop.time(), 0.0

        def write() -> None:
            nonlocal computing
            before = time.thread_time()
            self._log.checkpoint(state, calls)
            computing = time.thread_time() - before

        await self._attempt(write)
        ended = self._loop.time()
        waited = ended - max(started, self._queued_since) if self._waiters else 0.0
        self._pace.written(started, ended, max(waited, computing))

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
