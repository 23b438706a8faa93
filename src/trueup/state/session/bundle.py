"""Everything that is stored for one workspace, and what it adds up to."""

from __future__ import annotations

import uuid
from contextlib import suppress
from dataclasses import dataclass, field, replace

from trueup.base.counting import counted
from trueup.base.diagnostics import Diagnostic, TrueupError, error, warning
from trueup.base.workdir import Workdir
from trueup.state.access.clock import Clock
from trueup.state.backend import Blob, Corrupt, Sidecar, StateFile
from trueup.state.backends.nearby import nearby_sidecar
from trueup.state.encryption.cipher import Cipher, is_encrypted
from trueup.state.format.file import DamagedState, decode_state, same_content
from trueup.state.format.model import State
from trueup.state.history import History, Version, last_accepted, seal, short_name
from trueup.state.journal.records import Author, Journal, Replay
from trueup.state.journal.unsettled import (
    Unsettled,
    carried_by,
    doubts_of,
    finished_in,
    merge,
    object_id,
    read_unsettled,
    still_unsettled,
    unsettled_warnings,
)
from trueup.state.sidecars import RECORDS, GuardedSidecar


@dataclass
class StateReading:
    """What one look at a state file and its sidecar found."""

    blob: Blob | None = None
    stored: State = field(default_factory=State)
    """What the blob holds. Empty, with no lineage, if it is missing, empty or can't be decoded."""
    plain: bytes = b""
    """The blob decrypted, if `stored` came from it."""
    stale: bool = False
    """It was decrypted by a fallback."""
    damage: TrueupError | None = None
    replay: Replay | None = None
    remembered: list[Unsettled] = field(default_factory=list)
    """As the sidecar lists them, before the journal is taken into account."""
    carried: list[Unsettled] = field(default_factory=list)
    """As the state file lists them."""

    @property
    def replays(self) -> bool:
        return self.replay is not None and self.replay.extends(self.stored)

    def state(self) -> State:
        """The stored state with its journal, under the serial that it will be saved with."""
        if self.replay is None or not self.replays:
            return self.stored
        state = self.replay.onto(self.stored)
        if same_content(state, self.stored):
            return self.stored
        # Until a first state is stored, the journal stands in for it, and readers must see that one exists.
        return replace(state, serial=state.serial + 1, lineage=state.lineage or self.replay.first_lineage)

    def merged_state(self) -> State:
        """Like `state`. If another tool has written since, it has what the journal's run had created."""
        if self.replay is None or self.replays or not self.replay.is_related_to(self.stored):
            return self.state()
        state = replace(self.stored.copy(), serial=self.stored.serial + 1)
        merge(finished_in(self.replay), state, cautious=True)
        # A checkpoint may have caught an object while its provisioners ran. Left tainted, it is made again.
        for address in self.replay.calls.provisioned & state.objects.keys():
            if object_id(state.objects[address]) == object_id(self.replay.changes[address]):
                state.objects[address] = state.objects[address]._replace(tainted=False)
        return self.stored if state.objects == self.stored.objects else state

    def unsettled(self, state: State) -> list[Unsettled]:
        items = self.carried + self.remembered
        if replay := self.replay:
            # A checkpoint names the creates that were in flight, and the journal may know how they ended.
            items = [item for item in items if item.attempt not in replay.calls.concluded]
            items += doubts_of(replay.calls, replay.author) + ([] if self.replays else finished_in(replay))
        return still_unsettled(items, state)


class _NoSidecar(Sidecar):
    """Stands in where the backend has none, by keeping nothing."""

    appends = True

    def get(self, name: str) -> None:
        return None

    def put(self, name: str, data: bytes) -> None:
        pass

    def append(self, name: str, data: bytes) -> None:
        pass

    def delete(self, name: str) -> None:
        pass


class StateBundle:
    """A state file with the journal, the history and the other records in its sidecar."""

    def __init__(
        self, state_file: StateFile, workdir: Workdir, cipher: Cipher, keep: int, clock: Clock
    ) -> None:
        self.state_file = state_file
        self.location = state_file.location
        self.run_id = str(uuid.uuid4())
        """Names this run's lock and heartbeat."""
        self.rival: Author | None = None
        """The run that is still writing the journal, which only a run without the lock can meet."""
        self.workdir = workdir
        self.cipher = cipher
        self.clock = clock
        self.sidecar = GuardedSidecar(state_file.sidecar or _NoSidecar(), clock)
        spare = GuardedSidecar(nearby_sidecar(workdir, f"spare {state_file.location}"), clock)
        spare.fence = lambda: self.sidecar.fence()
        self.journal = Journal(self.sidecar, cipher, state_file.location, spare)
        self.history = History(self.sidecar, cipher, state_file.location, keep)

    def find_stored(self) -> StateReading:
        try:
            found = StateReading(self.clock.retry(self.state_file.read))
        except Corrupt as problem:
            found = StateReading(problem.found, damage=problem)
        if found.blob is None or not found.blob.data or found.blob.data.isspace():
            return found
        try:
            plain, found.stale = self.cipher.decrypt(found.blob.data, self.location)
        except TrueupError as problem:
            if is_encrypted(found.blob.data) or self._is_state(found.blob.data):
                raise
            return StateReading(found.blob, damage=problem)
        try:
            found.stored, found.plain = decode_state(plain, self.location), plain
        except DamagedState as problem:
            found.damage = problem
        return found

    def find(self, with_unsettled: bool = True) -> StateReading:
        # In this order, a reader without the lock can miss the newest changes, but never undo any.
        found = self.find_stored()
        try:
            found.replay = self.journal.read()
            if with_unsettled:
                found.remembered = read_unsettled(self.sidecar, self.cipher, self.location)
                found.carried = carried_by(found.plain, self.location)
        except TrueupError as problem:
            advice = 'If it can\'t be made readable, "trueup state recover -discard" gives it up.'
            raise with_advice(problem, advice) from None
        return found

    def backups(self) -> dict[str, State]:
        """The backend's own backups that can be read, by their names."""
        states = {}
        for name, data in self.state_file.backups().items():
            with suppress(TrueupError):
                states[name] = decode_state(self.cipher.decrypt(data, name).data, name)
        return states

    def add_to_history(self, found: StateReading) -> None:
        """Keep the stored state if another tool wrote it, so that no recovery goes back past it."""
        if not (found.blob and found.plain) or self.state_file.writes_elsewhere:
            return
        data = found.blob.data
        if not is_encrypted(data):
            data = seal(self.cipher, found.plain, found.stored)
        # A plan needs no right to write. A run that changes the state tries again, and reports a failure.
        with suppress(TrueupError):
            self.history.add_found(
                data, Version.of(data, found.stored, self.clock.timestamp(), None, None, False)
            )

    def erase(self) -> None:
        """Remove all that trueup keeps beside the state. The journal must have been read."""
        self.journal.retire()
        self.history.erase()
        self.sidecar.delete_all(RECORDS)

    def refuse_damage(self, found: StateReading) -> None:
        if not found.damage:
            return
        if found.plain and not self.newer_version(found):
            advice = (
                'Its history has nothing newer. "trueup state recover" stores it again, with a new checksum.'
            )
        elif versions := self.history.versions():
            advice = (
                f'Run "trueup state recover" to rebuild it from serial {versions[-1].serial} in its history.'
            )
        else:
            advice = "It has no history to rebuild it from. Restore it from a backup."
        raise with_advice(found.damage, advice)

    def lost_version(self, found: StateReading) -> Version | None:
        """The newest version, if it held resources and the state has since been removed or emptied."""
        stored = found.stored
        last = None if stored.objects or found.replays else next(reversed(self._versions(found)), None)
        if last is None or not last.objects:
            return None
        # A destroy raises the serial. Peers that find no state store a blank one, with serial 0 or 1.
        return last if stored.serial <= (last.serial if stored.lineage == last.lineage else 1) else None

    def newer_version(self, found: StateReading) -> Version | None:
        """The newest version, if the state has been put back to a time before it."""
        last, stored = last_accepted(self._versions(found)), found.stored
        return last if last and last.lineage == stored.lineage and last.serial > stored.serial else None

    def review(self, found: StateReading, state: State) -> list[Diagnostic]:
        """Stop if the state has vanished, and otherwise say what anyone who relies on it should know."""
        warnings = self._vanished(found) or self.replacement_warnings(found)
        if found.replay and found.replay.damaged:
            warnings.append(
                warning(
                    "Part of the journal is damaged",
                    f"{found.replay.damaged} of the batches written by {found.replay.author} can't be read, "
                    "and the rest were used. Objects that they recorded may be missing from the state.",
                )
            )
        if found.replay and found.replay.copied_from:
            detail = (
                f"It was copied here from {found.replay.copied_from}, and is not replayed. Run trueup there "
                f"to recover the work of {found.replay.author}."
            )
            warnings.append(warning("The journal belongs to another folder", detail))
        return warnings + unsettled_warnings(found.unsettled(state))

    def _versions(self, found: StateReading) -> list[Version]:
        if not found.plain:
            return self.history.versions()
        # A state that can be read stays usable whatever has become of its history.
        with suppress(TrueupError):
            if not self.state_file.writes_elsewhere:
                return self.history.versions()
        return []

    def replacement_warnings(self, found: StateReading) -> list[Diagnostic]:
        """Warn if an older copy, or an unrelated state, is in the place of the one that trueup last used."""
        versions, stored = self._versions(found) if found.plain else [], found.stored
        if (last := last_accepted(versions)) is None:
            return []
        if last.lineage != stored.lineage and (last.objects or stored.managed_count):
            summary = "The state has been replaced by an unrelated one"
            facts = (
                f'{self.location} has the lineage "{stored.lineage}", but serial {last.serial} in its '
                f'history, of {last.time}, has "{last.lineage}" and '
                f"{counted(last.objects, 'object')}. If this is another root's state, an apply destroys that "
                "root's objects, and creates this one's again."
            )
        elif last.lineage == stored.lineage and last.serial > stored.serial:
            summary = "The state is older than its history"
            facts = (
                f"{self.location} has serial {stored.serial}, but its history has {last.serial}, "
                f"of {last.time}. It lacks whatever was created in between."
            )
        else:
            return []
        advice = f'If nobody meant to put it there, run "trueup state rollback {short_name(versions, last)}".'
        return [warning(summary, f"{facts}\n\n{advice}")]

    def _vanished(self, found: StateReading) -> list[Diagnostic]:
        if last := self.lost_version(found):
            evidence = f"serial {last.serial}, of {last.time}, held {counted(last.objects, 'object')}"
        elif found.replay and not found.replays and not found.plain:
            evidence = f"{found.replay.author} was adding to serial {found.replay.serial}"
        else:
            return []
        fate = "missing" if found.blob is None else "empty"
        facts = f"{self.location} is {fate}, but {evidence}. Without it, everything is created again."
        recover = 'Run "trueup state recover" to bring it back'
        if found.blob is None and self.state_file.may_be_removed:
            return [warning("The state is missing", f"{facts}\n\n{recover}, unless you mean to start over.")]
        raise error(f"The state is {fate}", f"{facts}\n\n{recover}, or pass -fresh-state to start over.")

    def _is_state(self, data: bytes) -> bool:
        try:
            decode_state(data, self.location)
        except DamagedState:
            return False
        return True


def with_advice(problem: TrueupError, advice: str) -> TrueupError:
    return TrueupError(replace(found, detail=f"{found.detail}\n\n{advice}") for found in problem.diagnostics)
