"""One command's use of a state, from taking the lock to letting it go."""

from __future__ import annotations

import uuid
import zlib
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from trueup.addresses import Instance, ObjectAddress
from trueup.diagnostics import Diagnostic, TrueupError, error, warning
from trueup.state.backend import BackendError, Blob, Conflict, Corrupt, Denied
from trueup.state.encryption.cipher import is_encrypted
from trueup.state.file import encode_state, same_content
from trueup.state.history import Counts, Version, seal
from trueup.state.journal import Author, Calls, Commit, Record
from trueup.state.lease import Lease, who
from trueup.state.ledger import Found, Ledger
from trueup.state.model import State, StoredObject
from trueup.state.recorder import Recorder
from trueup.state.rescue import keep_errored, left_in_clear, reseal_kept
from trueup.state.unsettled import object_id, still_unsettled, unanswered, write_unsettled

CHECKPOINT_SECONDS = 20.0

_UNPROTECTED = (
    "The journal, the history and the takeover of an abandoned lock are off. If this run is killed, "
    "it forgets what it did since it last saved the state. Nor can it see another run's journal, or "
    "tell that the state has vanished."
)


class Session:
    """`Store.session` makes these."""

    def __init__(
        self,
        ledger: Ledger,
        found: Found,
        lease: Lease | None,
        command: str,
        warn: Callable[[Diagnostic], None],
    ) -> None:
        self.ledger = ledger
        self.found = found
        """What is stored, kept up to date as the session writes."""
        self.state = found.state()
        self.unsettled = found.unsettled(self.state)
        self._lease = lease
        self._warn = warn
        self._author = Author(who(ledger.workdir), command, ledger.clock.timestamp(), ledger.run_id)
        self._first = found.stored
        """What the next version's counts are taken against."""
        self._prepared = False
        self._backed_up = False
        self._unprotected = False
        self._warned = False
        self._replaying = False
        self._journaling = False
        self._attempts: set[int] = set()
        """Checksums of the writes that were sent, any of which may have landed unacknowledged."""
        self._highest_serial = found.stored.serial
        self._opening: list[Record] | None = None
        """What the journal must start with, until it has been started."""

    def save(self, state: State) -> State:
        """Store this as the next version, if it differs from the last, and return it as stored."""
        return self._save(state, Calls())

    def push(self, state: State, force: bool = False) -> State:
        """Store a state that comes with a lineage and a serial of its own."""
        current = self.state
        if not force and (current.objects or current.outputs) and not self._completes_replay(state):
            _check_successor(state, current)
        serial = state.serial + (bool(self.found.plain) and not same_content(state, current))
        self._store(replace(state, lineage=state.lineage or str(uuid.uuid4()), serial=serial), Calls())
        self._retire()
        return self.state

    def take_in_journal(self) -> None:
        """Store what a run that died has left, so that its journal can go."""
        author = self._author
        if self.found.replay and self.found.replays:
            self._author, self._replaying = self.found.replay.author, True
        try:
            if self.state is self.found.stored:
                self._remember(Calls())
            else:
                self._store(self._successor(self.state), Calls())
        finally:
            self._author, self._replaying = author, False
        self._retire()

    def warn_unprotected(self, reason: str) -> None:
        if not self._warned:
            self._warned = True
            self._warn(warning("The state's protections are off", f"{reason}\n\n{_UNPROTECTED}"))

    @asynccontextmanager
    async def journal(self, state: State) -> AsyncIterator[Recorder]:
        """Record an apply that starts from `state`, and save its result however it ends."""
        from trueup.state.group_commit import JournalRecorder

        if self.found.replay:
            self.take_in_journal()
        self._opening = [Commit(changes)] if (changes := _changes(self.found.stored, state)) else []
        recorder = JournalRecorder(state, self, self._checkpoint_seconds(), self.ledger.shelf.appends)
        failures: list[Diagnostic] = []
        try:
            yield recorder
        except TrueupError as problem:
            failures += problem.diagnostics
            raise
        finally:
            await recorder.close()
            try:
                self._save(recorder.state, recorder.calls)
            except TrueupError as problem:
                raise TrueupError([*failures, *problem.diagnostics]) from problem

    def note(self, records: Sequence[Record]) -> None:
        if self._opening is not None:
            self._prepare()
            if self._lease and not self._journaling:
                # Two runs can both believe that they took over a lock, if the server ignores a condition.
                self._lease.confirm()
            try:
                self.ledger.journal.start(self.found.stored, self._author, [*self._opening, *records])
                self._journaling = True
            except Denied as problem:
                # To never allow a journal is a choice. To stop allowing it is a fault.
                if self._journaling:
                    raise
                self._go_unprotected(problem.detail)
            self._opening = None
        elif self._journaling:
            self.ledger.journal.add(records)
        # Whoever takes the lock after this check will find these records.
        self.ledger.shelf.fence()

    def checkpoint(self, state: State, calls: Calls) -> None:
        self._store(self._successor(state), Calls(created=calls.created), interim=True)
        self._opening = list(calls.open.values())
        self.note([])

    def _save(self, state: State, calls: Calls) -> State:
        successor = self._successor(state)
        try:
            self._store(successor, calls)
        except Exception as failure:
            # Whatever went wrong, even in trueup or a library, this state may be the only record of a run.
            problem = (
                failure if isinstance(failure, BackendError) else BackendError(str(failure) or repr(failure))
            )
            if successor is self.found.stored:
                detail = f"{problem.detail}\n\nThe state itself is stored. Put this right, and try again."
                raise error("Failed to update the state's records", detail) from None
            data = seal(self.ledger.cipher, encode_state(successor), successor)
            raise keep_errored(self.ledger.workdir, data, problem) from None
        self._retire()
        return self.state

    def _completes_replay(self, state: State) -> bool:
        """Whether the stored state came from a journal, and this one has all that the journal added.

        That is so of a run's errored.tfstate. It has the same serial, and the results that came too late.
        """
        history, current = self.ledger.history, self.state
        if (state.lineage, state.serial) != (current.lineage, current.serial):
            return False
        base = self.found.stored
        if current is base:
            versions = history.versions()
            if not (versions and versions[-1].replayed and versions[-1].serial == current.serial):
                return False
            base = history.load(versions[-2]) if versions[1:] else State()
        return _identities(current) - _identities(base) <= _identities(state)

    def _successor(self, state: State) -> State:
        stored = self.found.stored
        # A new key needs a new serial, since some servers take each serial only once.
        if stored.lineage and not (self._attempts or self.found.stale) and same_content(state, stored):
            return stored
        first_lineage = self.ledger.journal.first_lineage if self._journaling else str(uuid.uuid4())
        like = stored if stored.objects else state
        return replace(
            state.copy(),
            lineage=self.state.lineage or first_lineage,
            serial=self._highest_serial + 1,
            registry=like.registry,
            default_registry_for=like.default_registry_for,
        )

    def _store(self, state: State, calls: Calls, interim: bool = False) -> None:
        found, ledger = self.found, self.ledger
        self._prepare()
        changed = state is not found.stored
        was_clear = found.stale and found.blob and not is_encrypted(found.blob.data)
        if changed or found.stale or ledger.slot.writes_elsewhere:
            plain = encode_state(state)
            data = seal(ledger.cipher, plain, state)
            if self._lease:
                self._lease.confirm()
            self._back_up()
            self._highest_serial = state.serial
            found.blob = Blob(data, self._write(data))
            found.stored, found.plain, found.damage = state, plain, None
            self._record(data, self._author, Counts.between(self._first, state) if changed else None, interim)
        elif self._backed_up:
            # The last checkpoint turns out to be the result.
            self._record(self._sealed(), self._author)
        self.state = state
        if was_clear and ledger.cipher.encrypts and (others := left_in_clear(ledger.workdir)):
            detail = (
                f"The state is encrypted now. Delete these once you can do without them: {', '.join(others)}"
            )
            self._warn(warning("Other states in this folder are still in clear", detail))
        if not interim:
            self._first = state
        self._remember(calls)
        found.stale = False

    def _prepare(self) -> None:
        """Before the first change, make sure that the history has the state that is about to be changed."""
        if self._prepared:
            return
        self._prepared = True
        slot = self.ledger.slot
        if slot.shelf is None:
            self._go_unprotected(f"There is nowhere beside {slot.location} to keep trueup's own objects.")
        if slot.caveat:
            self._warn(warning("A protection of the state is off", slot.caveat))
        if self.found.plain:
            self._record(self._sealed(), None)
        self._tend_history(lambda: self.ledger.history.reseal(rotating=self.found.stale))
        if self.found.stale:
            try:
                reseal_kept(self.ledger.workdir, self.ledger.cipher)
            except BackendError as problem:
                self._warn(warning("A kept state was left as it was", problem.detail))

    def _back_up(self) -> None:
        if not self._backed_up:
            self.ledger.slot.back_up(self._sealed() if self.found.plain else b"")
            self._backed_up = True

    def _sealed(self) -> bytes:
        """The stored state, under the key that is in use now."""
        found = self.found
        return (
            found.blob.data
            if found.blob and not found.stale
            else seal(self.ledger.cipher, found.plain, found.stored)
        )

    def _write(self, data: bytes) -> str:
        slot, retry = self.ledger.slot, self.ledger.clock.retry
        known = self.found.blob
        expected = known.version if known else None
        self._attempts.add(zlib.crc32(data))

        def attempt() -> str:
            self.ledger.shelf.fence()
            return slot.write(data, expected)

        try:
            version = retry(attempt)
        except Conflict:
            try:
                current = retry(slot.read)
            except Corrupt as problem:
                current = problem.found
            # It may be only the state's removal, an earlier try of ours whose reply was lost, or a new
            # version of the same bytes, as when someone takes an Azure blob's lock.
            is_same = current and known and current.data == known.data
            if current and not is_same and zlib.crc32(current.data) not in self._attempts:
                raise
            expected = current.version if current else None
            version = retry(attempt)
        self._attempts.clear()
        return version

    def _record(
        self, data: bytes, author: Author | None, counts: Counts | None = None, interim: bool = False
    ) -> None:
        version = Version.of(data, self.found.stored, self.ledger.clock.timestamp(), author, counts, interim)
        version.replayed = self._replaying and counts is not None
        self._tend_history(lambda: self.ledger.history.add(data, version))

    def _tend_history(self, change: Callable[[], None]) -> None:
        try:
            if not self._unprotected:
                change()
        except Denied as problem:
            self._go_unprotected(problem.detail)
        except Conflict:
            raise
        except BackendError as problem:
            self._warn(warning("The history of the state was not updated", problem.detail))

    def _remember(self, calls: Calls) -> None:
        earlier = still_unsettled(self.unsettled, self.state, calls.created)
        self.unsettled = still_unsettled(earlier + unanswered(calls, self._author), self.state)
        changed = self.unsettled != self.found.remembered or (self.found.stale and self.unsettled)
        if changed and (self._journaling or self.found.replay or not self._unprotected):
            write_unsettled(self.ledger.shelf, self.ledger.cipher, self.unsettled)
            self.found.remembered = self.unsettled

    def _retire(self) -> None:
        self.found.replay, self._journaling = None, False
        # The state has all that it held, so the next run finds nothing in it and clears it away.
        with suppress(BackendError):
            self.ledger.journal.retire()

    def _go_unprotected(self, reason: str) -> None:
        self._unprotected = True
        self.warn_unprotected(reason)

    def _checkpoint_seconds(self) -> float:
        text = self.ledger.workdir.env.get("TF_STATE_PERSIST_INTERVAL", "")
        return max(float(text), CHECKPOINT_SECONDS) if text.isdecimal() else CHECKPOINT_SECONDS


def _changes(before: State, after: State) -> dict[ObjectAddress, StoredObject | None]:
    changes: dict[ObjectAddress, StoredObject | None] = dict.fromkeys(
        before.objects.keys() - after.objects.keys()
    )
    changes.update(item for item in after.objects.items() if before.objects.get(item[0]) != item[1])
    return changes


def _identities(state: State) -> set[tuple[Instance, str | None]]:
    return {(address.instance, object_id(stored)) for address, stored in state.objects.items()}


def _check_successor(state: State, current: State) -> None:
    if state.lineage and current.lineage and state.lineage != current.lineage:
        reason = f'has the lineage "{state.lineage}", and so is unrelated to the stored "{current.lineage}"'
    elif state.serial < current.serial:
        reason = f"has serial {state.serial}, and so is older than the stored {current.serial}"
    elif state.serial == current.serial and not same_content(state, current):
        reason = f"differs from the stored one, yet has the same serial, {state.serial}"
    else:
        return
    raise error(
        "Failed to write state", f"This state {reason}. To replace the stored one anyway, pass -force."
    )
