"""One workspace's state: read freely, and changed only in a session."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from trueup.base.counting import counted
from trueup.base.diagnostics import Diagnostic, error, warning
from trueup.base.workdir import Workdir
from trueup.state.access.clock import Clock
from trueup.state.backend import BackendError, Denied, LockInfo, Locking, StateFile
from trueup.state.encryption.cipher import NO_CIPHER, Cipher, is_encrypted
from trueup.state.format.model import State
from trueup.state.history import DEFAULT_KEEP, History, with_serial
from trueup.state.journal.records import Author
from trueup.state.journal.unsettled import unsettled_warnings
from trueup.state.locks.lease import Lease, LockOptions, lock_text
from trueup.state.locks.liveness import HolderWatch, Liveness
from trueup.state.session.bundle import StateBundle
from trueup.state.session.rivals import Unlocked, wait_for_author
from trueup.state.session.session import StateSession

_LOCKED = LockOptions()


class StateStore:
    """Reads one workspace's state and its history, and takes the lock for a `StateSession`."""

    def __init__(
        self,
        state_file: StateFile,
        workdir: Workdir,
        cipher: Cipher = NO_CIPHER,
        keep: int | None = None,
        clock: Clock | None = None,
    ) -> None:
        self.state_file = state_file
        self.location = state_file.location
        self._workdir = workdir
        self._cipher = cipher
        self._keep = DEFAULT_KEEP if keep is None else keep
        self._clock = clock or Clock()

    @property
    def history(self) -> History:
        return self.bundle().history

    def version(self, serial: int, number: int | None = None) -> State:
        """The newest state that had this serial, which may be the current one, or the one with `number`."""
        bundle = self.bundle()
        versions = [version for version in bundle.history.versions() if number in (None, version.number)]
        if version := with_serial(versions, serial):
            return bundle.history.load(version)
        if number is None and (found := bundle.find_stored()).plain and found.stored.serial == serial:
            return found.stored
        name = f"serial {serial}" if number is None else f"version {serial}@{number}"
        raise error(
            "No such version of the state",
            f'{self.location} has no {name}. "trueup state history" lists those that it has.',
        )

    def check_runs_locally(self) -> None:
        self._clock.retry(self.state_file.check_runs_locally)

    def is_encrypted(self) -> bool:
        blob = self._clock.retry(self.state_file.read)
        return blob is not None and is_encrypted(blob.data)

    def read(self, warn: Callable[[Diagnostic], None] | None = None, with_unsettled: bool = True) -> State:
        """The state with its journal, without the lock. It has no lineage if there is none.

        Given `warn`, this also stops on a state that has vanished, and names the creates that are in doubt.
        A look at another root's objects can do without the list of those, and so saves a request.
        """
        bundle = self.bundle()
        found = bundle.find(with_unsettled)
        bundle.refuse_damage(found)
        state = found.merged_state()
        if warn:
            for diagnostic in bundle.review(found, state):
                warn(diagnostic)
        return state

    def has_unsettled(self) -> bool:
        """Whether objects may exist that the state lacks."""
        found = self.bundle().find()
        return bool(found.unsettled(found.merged_state()))

    @contextmanager
    def session(
        self,
        command: str,
        warn: Callable[[Diagnostic], None],
        locking: LockOptions = _LOCKED,
        fresh: bool = False,
    ) -> Iterator[StateSession]:
        """Lock the state and recover it. `fresh` says that it is meant to be missing or empty, if it is."""
        with self.locked(command, warn, locking) as (bundle, lease):
            found = bundle.find()
            if lease and found.replay:
                # It may have been begun since the lock was taken.
                wait_for_author(bundle, LockOptions(), has_lock=True)
            bundle.refuse_damage(found)
            session = StateSession(bundle, found, lease, command, warn)
            if fresh and not found.replays and (not found.plain or bundle.lost_version(found)):
                # Objects that no version holds are named until they are dealt with, even after a new start.
                diagnostics = unsettled_warnings(session.unsettled)
            else:
                diagnostics = bundle.review(found, session.state)
                if lease or not found.replay:
                    # Through a bundle of its own, so that a plan without the lock starts no heartbeat.
                    self.bundle().add_to_history(found)
            for diagnostic in diagnostics:
                warn(diagnostic)
            if found.replay and (found.replays or session.state is not found.stored):
                if session.state is not found.stored and not bundle.rival:
                    warn(_replayed(found.replay.author, found.stored, session.state))
                # Without the lock, a run that only plans writes nothing.
                if lease:
                    # Credentials that may lock but not write are enough for a plan.
                    with suppress(Denied):
                        session.take_in_journal()
            yield session

    @contextmanager
    def locked(
        self, command: str, warn: Callable[[Diagnostic], None], locking: LockOptions = _LOCKED
    ) -> Iterator[tuple[StateBundle, Lease | None]]:
        """Lock the state without reading it, for work on one that may be damaged."""
        bundle = self.bundle()
        if not locking.enabled or self.state_file.locking is Locking.NONE:
            with closing(Unlocked(bundle, locking)) as unlocked:
                bundle.sidecar.fence, bundle.rival = unlocked.check, unlocked.rival()
                if bundle.rival:
                    warn(_still_going(bundle.rival))
                yield bundle, None
            return
        lease = Lease(self.state_file, self._workdir, bundle.run_id, command, warn, self._clock)
        lease.acquire(locking)
        try:
            bundle.sidecar.fence, bundle.sidecar.witness = lease.check, lease.heartbeat
            wait_for_author(bundle, locking, has_lock=True)
            yield bundle, lease
        finally:
            lease.release()

    def lock_status(self) -> tuple[LockInfo, Liveness] | None:
        holder = (
            None if self.state_file.locking is Locking.NONE else self._clock.retry(self.state_file.holder)
        )
        return (
            None
            if holder is None
            else (holder, HolderWatch(self.state_file, self._workdir, self._clock).look(holder))
        )

    def force_unlock(self, lock_id: str) -> None:
        location = self.location
        if self.state_file.locking is Locking.NONE:
            raise error("Failed to unlock state", f"The backend's settings give {location} no lock.")
        holder = self._clock.retry(self.state_file.holder)
        if holder is None:
            raise error("Failed to unlock state", f"{location} is not locked.")
        if self.state_file.locking is Locking.SESSION:
            raise error(
                "Failed to unlock state",
                f"The lock on {location} ends with the process that holds it, and that is still running. "
                f"Stop it instead.\n\n{lock_text(holder)}",
            )
        if not (holder.id or holder.handle):
            # The server doesn't say whose the lock is, so the user's word is taken.
            holder = holder._replace(handle=lock_id)
        if lock_id not in (holder.id, holder.handle or holder.id):
            raise error(
                "Failed to unlock state",
                f'The lock on {location} does not have the ID "{lock_id}".\n\n{lock_text(holder)}',
            )
        try:
            self._clock.retry(lambda: self.state_file.unlock(holder))
            HolderWatch(self.state_file, self._workdir, self._clock).forget(holder.id)
        except BackendError as problem:
            raise error("Failed to unlock state", problem.detail) from None

    def bundle(self) -> StateBundle:
        """The state file and the records beside it, to read without the lock."""
        return StateBundle(self.state_file, self._workdir, self._cipher, self._keep, self._clock)


def _still_going(author: Author) -> Diagnostic:
    return warning(
        "Another run may be changing the state",
        f"This run sees what {author} has done so far, and changes nothing until that has ended.",
    )


def _replayed(author: Author, stored: State, recovered: State) -> Diagnostic:
    addresses = stored.objects.keys() | recovered.objects.keys()
    changes = sum(stored.objects.get(address) != recovered.objects.get(address) for address in addresses)
    return warning(
        "Recovered the work of a run that did not finish",
        f"The journal of {author} held {counted(changes, 'change')}, which the state now has.",
    )
