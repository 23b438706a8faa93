"""Writing the state itself, during one session."""

from __future__ import annotations

import zlib

from trueup.state.backend import Blob, Conflict, Corrupt
from trueup.state.format.model import State
from trueup.state.history import seal
from trueup.state.locks.lease import Lease
from trueup.state.session.bundle import StateBundle, StateReading


class StateWriter:
    """Replaces the stored state, never over someone else's write, and keeps `current` up to date."""

    def __init__(self, bundle: StateBundle, current: StateReading, lease: Lease | None) -> None:
        self._bundle = bundle
        self._current = current
        self._lease = lease
        self._unacknowledged: set[int] = set()
        """Checksums of the writes that were sent, any of which may have landed."""
        self.highest_serial = current.stored.serial
        """Some servers take each serial only once, so none that was sent is used again."""
        self.has_begun = False
        """Whether a write has been tried. The backup is made before the first."""

    @property
    def must_write(self) -> bool:
        """Whether even an unchanged state needs a new serial: for a new key, or after a write that failed."""
        return bool(self._unacknowledged) or self._current.stale

    def sealed(self) -> bytes:
        """The stored state, under the key that is in use now."""
        current = self._current
        if current.blob and not current.stale:
            return current.blob.data
        return seal(self._bundle.cipher, current.plain, current.stored)

    def write(self, state: State, plain: bytes) -> bytes:
        """Store `plain`, which is the file of `state`, and return it as stored."""
        current = self._current
        data = seal(self._bundle.cipher, plain, state)
        if self._lease:
            self._lease.confirm()
        if not self.has_begun:
            self._bundle.state_file.back_up(self.sealed() if current.plain else b"")
            self.has_begun = True
        self.highest_serial = state.serial
        current.blob = Blob(data, self._send(data))
        current.stored, current.plain, current.damage = state, plain, None
        return data

    def _send(self, data: bytes) -> str:
        state_file, retry = self._bundle.state_file, self._bundle.clock.retry
        known = self._current.blob
        expected = known.version if known else None
        self._unacknowledged.add(zlib.crc32(data))

        def attempt() -> str:
            self._bundle.sidecar.fence()
            return state_file.write(data, expected)

        try:
            version = retry(attempt)
        except Conflict:
            try:
                now = retry(state_file.read)
            except Corrupt as problem:
                now = problem.found
            # It may be only the state's removal, an earlier try of ours whose reply was lost, or a new
            # version of the same bytes, as when someone takes an Azure blob's lock.
            is_same = now and known and now.data == known.data
            if now and not is_same and zlib.crc32(now.data) not in self._unacknowledged:
                raise
            expected = now.version if now else None
            version = retry(attempt)
        self._unacknowledged.clear()
        return version
