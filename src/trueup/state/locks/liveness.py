"""Whether another run is still at work, judged without trusting clocks to agree.

A run gives two signs of life, both named by its ID, which is also that of its lock. On its own machine it
keeps a file locked, which settles the matter either way, even while the run is suspended. For other machines
it renews a heartbeat beside the state, and counts as dead once that has stood still for a whole lease.
"""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from trueup.base.workdir import Workdir
from trueup.state.access.clock import Clock
from trueup.state.access.filelock import is_locked, try_lock
from trueup.state.backend import BackendError, Denied, LockInfo, Locking, Sidecar, StateFile

BEAT_SECONDS = 10.0
LEASE_SECONDS = 60.0

# A lock's ID comes from whoever wrote the record, and becomes part of a name.
_is_uuid = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").fullmatch


class Liveness(StrEnum):
    ALIVE = "alive"
    DEAD = "dead"
    UNSURE = "unsure"
    """Its heartbeat has to be watched for longer."""
    NO_HEARTBEAT = "no_heartbeat"
    """Terraform, OpenTofu, or a trueup that may not write one."""


def heartbeat_name(run_id: str) -> str:
    return f"heartbeat-{run_id}"


class Presence:
    """A file that a run keeps locked for as long as its process exists.

    A process ID would not do: it is used again, and containers and cloned machines share them.
    """

    def __init__(self, folder: Path, run_id: str) -> None:
        self._path = folder / f"trueup-lock-{run_id}"
        self._descriptor: int | None = None

    def announce(self) -> None:
        # Without the file, the heartbeat alone decides.
        try:
            self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
            try_lock(self._descriptor)
            # It is empty, and other users' runs must be able to look.
            os.fchmod(self._descriptor, 0o644)
        except OSError:
            self.erase()

    def leave(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def erase(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def look(self) -> Liveness:
        """`UNSURE` if the run was not on this machine."""
        with suppress(OSError, ValueError), open(self._path, "rb", opener=_without_waiting) as file:
            if is_locked(file.fileno()):
                return Liveness.ALIVE
            # Anyone could have put an unlocked file there.
            if os.fstat(file.fileno()).st_uid == os.getuid():
                return Liveness.DEAD
        return Liveness.UNSURE


class Pulse:
    """This run's own signs of life."""

    def __init__(self, sidecar: Sidecar | None, workdir: Workdir, run_id: str, clock: Clock) -> None:
        self.sidecar = sidecar
        """Where the heartbeat goes. None if there is no such place, or this run may not write there."""
        self._folder = _presence_folder(workdir)
        self.presence = Presence(self._folder, run_id)
        self._name = heartbeat_name(run_id)
        self._clock = clock
        self._beats = 0

    def beat(self) -> None:
        if self.sidecar:
            self._beats += 1
            beat = {"version": 1, "beat": self._beats, "folder": str(self._folder)}
            self.sidecar.put(self._name, json.dumps(beat).encode())

    def erase(self) -> None:
        # If the heartbeat stays, so does the file, which tells a run on this machine that it has stopped.
        with suppress(BackendError):
            if sidecar := self.sidecar:
                self._clock.retry(lambda: sidecar.delete(self._name))
            self.presence.erase()


class HolderWatch:
    """Looks at another run's signs of life, and remembers for how long it has seen the same heartbeat."""

    def __init__(self, state_file: StateFile, workdir: Workdir, clock: Clock) -> None:
        self.is_here = False
        """Whether the run that was last looked at has a process on this machine."""
        self._state_file = state_file
        self._folder = _presence_folder(workdir)
        self._clock = clock
        self._seen: tuple[str, bytes] | None = None
        self._since = 0.0

    def look(self, holder: LockInfo) -> Liveness:
        return Liveness.ALIVE if self._state_file.locking is Locking.SESSION else self.look_at_run(holder.id)

    def look_at_run(self, run_id: str) -> Liveness:
        self.is_here = False
        if not _is_uuid(run_id):
            return Liveness.NO_HEARTBEAT
        if (nearby := Presence(self._folder, run_id).look()) is not Liveness.UNSURE:
            self.is_here = nearby is Liveness.ALIVE
            return nearby
        sidecar, beat, asked = self._state_file.sidecar, None, self._clock.now()
        if sidecar:
            with suppress(Denied):
                beat = self._clock.retry(lambda: sidecar.get(heartbeat_name(run_id)))
        if beat is None:
            return Liveness.NO_HEARTBEAT
        # Two shells of one machine may have different temporary folders.
        with suppress(ValueError, KeyError, TypeError):
            if Presence(Path(json.loads(beat.data)["folder"]), run_id).look() is Liveness.ALIVE:
                self.is_here = True
                return Liveness.ALIVE
        earlier, self._seen = self._seen, (run_id, beat.data)
        if earlier != self._seen:
            self._since = self._clock.now()
        silence = max(asked - self._since, beat.age or 0)
        if silence >= LEASE_SECONDS:
            return Liveness.DEAD
        moved = earlier is not None and earlier != self._seen
        recent = beat.age is not None and silence < 2 * BEAT_SECONDS
        return Liveness.ALIVE if moved or recent else Liveness.UNSURE

    def forget(self, run_id: str) -> None:
        """Clear away what a run left, once it has died or its lock is gone."""
        if not _is_uuid(run_id):
            return
        Presence(self._folder, run_id).erase()
        if sidecar := self._state_file.sidecar:
            with suppress(Denied):
                self._clock.retry(lambda: sidecar.delete(heartbeat_name(run_id)))


def _presence_folder(workdir: Workdir) -> Path:
    return Path(workdir.env.get("TMPDIR") or "/tmp").absolute()


def _without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK)
