"""A locked state: saving it, and recording an apply, in the order that the package describes."""

from __future__ import annotations

import uuid
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from enum import Enum, auto

from trueup.base.addresses import Instance, ObjectAddress
from trueup.base.diagnostics import Diagnostic, TrueupError, error, warning
from trueup.base.workdir import Workdir
from trueup.install.packages.lockfile import read_locks, state_registry
from trueup.state.backend import BackendError, Denied
from trueup.state.encryption.cipher import is_encrypted
from trueup.state.format.file import encode_state, same_content
from trueup.state.format.model import State, StoredObject
from trueup.state.history import seal
from trueup.state.journal.recorder import Recorder
from trueup.state.journal.records import Author, Calls, Commit, Record
from trueup.state.journal.unsettled import (
    Unsettled,
    after_importing,
    carrying,
    describe_new_objects,
    doubt_warning,
    doubts_of,
    object_id,
    still_unsettled,
    write_unsettled,
)
from trueup.state.locks.lease import Lease, who
from trueup.state.session.bundle import StateBundle, StateReading
from trueup.state.session.history_keeper import HistoryKeeper
from trueup.state.session.journal_keeper import JournalKeeper
from trueup.state.session.protection import Access, Protection
from trueup.state.session.rescue import keep_errored, left_in_clear, reseal_kept
from trueup.state.session.writer import StateWriter

CHECKPOINT_SECONDS = 1.5


class _Write(Enum):
    RESULT = auto()
    CHECKPOINT = auto()
    """During an apply, whose next write takes its place in the history."""
    REPLAY = auto()
    """On behalf of a run that died."""


class StateSession:
    """A locked and recovered state, and the ways to change it. `StateStore.session` makes one."""

    def __init__(
        self,
        bundle: StateBundle,
        found: StateReading,
        lease: Lease | None,
        command: str,
        warn: Callable[[Diagnostic], None],
    ) -> None:
        if bundle.journal.unreadable:
            raise error(
                "The journal can't be read",
                f"{bundle.journal.unreadable}\n\nA run that did not finish has left a journal, which may be "
                "the only record of objects that it created. Get the right to read it, or have its owner run "
                '"trueup plan". To give it up, run "trueup state recover -discard".',
            )
        self.bundle = bundle
        self.found = found
        """What is stored, kept up to date as the session writes."""
        self.state = found.merged_state()
        self.unsettled = found.unsettled(self.state)
        self._warn = warn
        self._author = Author(who(bundle.workdir), command, bundle.clock.timestamp(), bundle.run_id)
        self._protection = Protection(warn)
        self._writer = StateWriter(bundle, found, lease)
        self._history = HistoryKeeper(bundle, found.stored, self._protection, warn)
        self._journal = JournalKeeper(bundle, lease, self._author, self._protection)
        self._is_prepared = False
        self._as_locked = State() if found.stored.registry else _named_as_locked(bundle.workdir)
        if bundle.sidecar.refusal:
            self._protection.reduce(Access.UNREADABLE, bundle.sidecar.refusal)

    def save(self, state: State) -> State:
        """Store this as the next version, if it differs from the last, and return it as stored."""
        return self._save(state, Calls())

    def push(self, state: State, force: bool = False) -> State:
        """Store a state that comes with a lineage and a serial of its own."""
        current = self.state
        if not force and (current.objects or current.outputs) and not self._completes_replay(state):
            _check_successor(state, current)
        if not force and state.lineage == current.lineage:
            # An errored.tfstate has the results that its journal could not take.
            self.note_imports(state, [instance for instance, _ in _identities(state) - _identities(current)])
        self._prepare()
        is_new = not same_content(state, current) or self._to_carry(state, Calls()) != self.found.carried
        serial = state.serial + (bool(self.found.plain) and is_new)
        self._store(replace(state, lineage=state.lineage or str(uuid.uuid4()), serial=serial), Calls())
        self._retire_journal()
        return self.state

    def note_imports(self, state: State, imported: Collection[Instance]) -> None:
        """Say that `state`, which is about to be stored, has these instances by import."""
        self.unsettled = after_importing(self.unsettled, state, imported)

    def take_in_journal(self) -> None:
        """Store what a run that died has left, and the unsettled objects, so that its journal can go."""
        if self.state is self.found.stored and self._to_carry(self.state, Calls()) == self.found.carried:
            self._remember(self.unsettled)
        else:
            is_replay = self.found.replays and self.state is not self.found.stored
            self._store(
                self._successor(self.state, Calls()), Calls(), _Write.REPLAY if is_replay else _Write.RESULT
            )
        self._retire_journal()

    @asynccontextmanager
    async def journal(self, state: State) -> AsyncIterator[Recorder]:
        """Record an apply that starts from `state`, and save its result however it ends."""
        from trueup.state.journal.group_commit import JournalRecorder

        if self.found.replay:
            self.take_in_journal()
        self._journal.expect([Commit(changes)] if (changes := _changes(self.found.stored, state)) else [])
        recorder = JournalRecorder(state, self, self._checkpoint_seconds(), self.bundle.sidecar.appends)
        failures: list[Diagnostic] = []
        try:
            yield recorder
        except TrueupError as problem:
            failures += problem.diagnostics
            raise
        finally:
            await recorder.close()
            if doubts := doubts_of(recorder.calls, self._author):
                self._warn(
                    doubt_warning("This run may have made objects that the state does not know", doubts)
                )
            try:
                self._save(recorder.state, recorder.calls)
            except TrueupError as problem:
                raise TrueupError([*failures, *problem.diagnostics]) from problem

    @property
    def state_names_calls(self) -> bool:
        """Whether the state must carry the unsettled objects, since no other machine can read their list."""
        is_refused = self._protection.access is Access.REFUSED
        return self.bundle.state_file.sidecar_is_nearby or is_refused or bool(self.found.carried)

    def note(self, records: Sequence[Record]) -> None:
        self._prepare()
        self._journal.note(self.found.stored, records)

    def checkpoint(self, state: State, calls: Calls) -> None:
        successor = self._successor(state, calls)
        if successor is not self.found.stored:
            self._store(successor, calls, _Write.CHECKPOINT)
            self._journal.restart(self.found.stored, calls.records())

    def _save(self, state: State, calls: Calls) -> State:
        successor, stored = self._successor(state, calls), self.found.stored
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
            data = seal(self.bundle.cipher, encode_state(successor), successor)
            raise keep_errored(
                self.bundle.workdir, data, problem, describe_new_objects(stored, state)
            ) from None
        self._retire_journal()
        return self.state

    def _completes_replay(self, state: State) -> bool:
        """Whether the stored state came from a journal, and this one has all that the journal added.

        That is so of a run's errored.tfstate. It has the same serial, and the results that came too late.
        """
        history, current = self.bundle.history, self.state
        if (state.lineage, state.serial) != (current.lineage, current.serial):
            return False
        base = self.found.stored
        if current is base:
            versions = history.versions()
            if not (versions and versions[-1].replayed and versions[-1].serial == current.serial):
                return False
            base = history.load(versions[-2]) if versions[1:] else State()
        return _identities(current) - _identities(base) <= _identities(state)

    def _successor(self, state: State, calls: Calls) -> State:
        """`state` under the next serial, or the stored state itself if nothing would change."""
        stored = self.found.stored
        is_same = same_content(state, stored) and self._to_carry(state, calls) == self.found.carried
        if stored.lineage and is_same and not self._writer.must_write:
            return stored
        like = next((one for one in (stored, state) if one.registry), self._as_locked)
        return replace(
            state.copy(),
            lineage=self.state.lineage or self._journal.first_lineage or str(uuid.uuid4()),
            serial=self._writer.highest_serial + 1,
            registry=like.registry,
            default_registry_for=like.default_registry_for,
        )

    def _unsettled_after(self, state: State, calls: Calls) -> list[Unsettled]:
        return still_unsettled([*self.unsettled, *doubts_of(calls, self._author)], state)

    def _to_carry(self, state: State, calls: Calls) -> list[Unsettled]:
        return self._unsettled_after(state, calls) if self.state_names_calls else []

    def _store(self, state: State, calls: Calls, kind: _Write = _Write.RESULT) -> None:
        found, bundle = self.found, self.bundle
        self._prepare()
        changed = state is not found.stored
        was_clear = found.stale and found.blob and not is_encrypted(found.blob.data)
        if changed or found.stale or bundle.state_file.writes_elsewhere:
            carried = self._to_carry(state, calls)
            data = self._writer.write(state, carrying(encode_state(state), carried))
            found.carried = carried
        if changed:
            author = found.replay.author if found.replay and kind is _Write.REPLAY else self._author
            self._history.add_change(data, state, author, kind is _Write.CHECKPOINT, kind is _Write.REPLAY)
        elif self._writer.has_begun:
            # Such as when the last checkpoint turns out to be the result.
            self._history.confirm(self._writer.sealed(), state, self._author)
        self.state = state
        if was_clear and bundle.cipher.encrypts and (others := left_in_clear(bundle.workdir)):
            detail = (
                f"The state is encrypted now. Delete these once you can do without them: {', '.join(others)}"
            )
            self._warn(warning("Other states in this folder are still in clear", detail))
        # Until an apply ends, its journal tells of its own creates, most of which will yet be answered.
        self._remember(self._unsettled_after(state, Calls() if kind is _Write.CHECKPOINT else calls))
        found.stale = False

    def _prepare(self) -> None:
        """Before the first change, make sure that the history has the state that is about to be changed."""
        if self._is_prepared:
            return
        self._is_prepared = True
        state_file = self.bundle.state_file
        if state_file.sidecar is None:
            reason = f"There is nowhere beside {state_file.location} to keep trueup's own objects."
            self._protection.reduce(Access.REFUSED, reason)
        if state_file.caveat:
            self._warn(warning("A protection of the state is off", state_file.caveat))
        if self.found.plain:
            self._history.confirm(self._writer.sealed(), self.found.stored, None)
        self._history.reseal(rotating=self.found.stale)
        if self.found.stale:
            try:
                reseal_kept(self.bundle.workdir, self.bundle.cipher)
            except BackendError as problem:
                self._warn(warning("A kept state was left as it was", problem.detail))

    def _remember(self, items: list[Unsettled]) -> None:
        found, self.unsettled = self.found, items
        if items == found.remembered and not (found.stale and items):
            return
        try:
            write_unsettled(self.bundle.sidecar, self.bundle.cipher, items)
            found.remembered = items
        except Denied as problem:
            self._protection.reduce(Access.REFUSED, problem.detail)
            if any(item not in found.carried for item in items):
                self._store(self._successor(self.state, Calls()), Calls())

    def _retire_journal(self) -> None:
        self.found.replay = None
        self._journal.retire()

    def _checkpoint_seconds(self) -> float:
        if self.bundle.state_file.writes_elsewhere:
            # The next run would not read a checkpoint, so the journal must keep everything.
            return float("inf")
        text = self.bundle.workdir.env.get("TF_STATE_PERSIST_INTERVAL", "")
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


def _named_as_locked(workdir: Workdir) -> State:
    """An empty state that names providers as the lock file does, since each peer knows them by its own."""
    try:
        registry, exceptions = state_registry(read_locks(workdir))
    except TrueupError:  # No run that needs a plugin gets this far, and the others must be able to save.
        return State()
    return State(registry=registry, default_registry_for=exceptions)
