"""State in a file, under the peers' `fcntl` lock, and never half written."""

from __future__ import annotations

import glob
import os
import re
import shutil
import stat
import uuid
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from trueup.base import atomic
from trueup.base.atomic import is_stream, staged, sync_folder, write_all
from trueup.base.workdir import Workdir
from trueup.schema import Attribute, Block
from trueup.state.access.disk import FolderSidecar, replace_file, using
from trueup.state.access.filelock import is_locked, try_lock
from trueup.state.backend import (
    DEFAULT_WORKSPACE,
    Backend,
    BackendError,
    Blob,
    Conflict,
    Locked,
    LockInfo,
    Locking,
    StateFile,
)
from trueup.state.format.file import MAX_STATE_BYTES
from trueup.values.types import STRING
from trueup.version import TERRAFORM_VERSION

SCHEMA = Block({"path": Attribute(STRING, optional=True), "workspace_dir": Attribute(STRING, optional=True)})
TERRAFORM_ONLY = OPENTOFU_ONLY = frozenset[str]()

STATE_NAME = "terraform.tfstate"

# The lock needs a file. Where there is none, it gets one that every tool can read if the run is killed.
_PLACEHOLDER = '{"version":4,"terraform_version":"%s","serial":0,"lineage":"%s","resources":[]}\n'
_IS_PLACEHOLDER = re.compile((re.escape(_PLACEHOLDER) % ("[0-9.]+", "[0-9a-f-]+")).encode()).fullmatch


class LocalPaths(NamedTuple):
    """`-state`, `-state-out` and `-backup`. A backup of `-` means none."""

    state: str | None = None
    state_out: str | None = None
    backup: str | None = None


def connect(settings: Mapping[str, Any], workdir: Workdir, paths: LocalPaths | None = None) -> LocalBackend:
    return LocalBackend(
        workdir.root, settings.get("path"), settings.get("workspace_dir"), paths or LocalPaths()
    )


class LocalBackend(Backend):
    def __init__(self, root: Path, path: str | None, workspace_dir: str | None, paths: LocalPaths) -> None:
        self._root = root
        self._path = path
        self._workspace_dir = Path(workspace_dir or "terraform.tfstate.d")
        self._paths = paths
        self._piped: dict[str, StreamStateFile] = {}

    def workspaces(self) -> list[str]:
        folder = self._root / self._workspace_dir
        with using(folder):
            found = [entry.name for entry in folder.iterdir() if entry.is_dir()] if folder.is_dir() else []
        return [DEFAULT_WORKSPACE, *found]

    def state_file(self, workspace: str) -> LocalStateFile:
        if workspace == DEFAULT_WORKSPACE:
            usual = self._path or STATE_NAME
        else:
            usual = str(self._workspace_dir / workspace / STATE_NAME)
        source = self._paths.state or usual
        target = self._paths.state_out or source
        if is_stream(self._root / source) or is_stream(self._root / target):
            if source not in self._piped:
                self._piped[source] = StreamStateFile(self._root, source, target, self._paths.backup)
            return self._piped[source]
        backup = self._paths.backup or f"{target}.backup"
        state_file = LocalStateFile(
            source, self._root / source, self._root / target, None if backup == "-" else self._root / backup
        )
        state_file.may_be_removed = self._path is None
        return state_file

    def close(self) -> None:
        while self._piped:
            self._piped.popitem()[1].deliver()

    def delete_workspace(self, workspace: str) -> None:
        folder = self._root / self._workspace_dir / workspace
        with using(folder):
            shutil.rmtree(folder)


class LocalStateFile(StateFile):
    locking = Locking.SESSION

    def __init__(self, location: str, source: Path, target: Path, backup: Path | None) -> None:
        self.location = location
        self._source = Path(os.path.realpath(source))
        self._target = Path(os.path.realpath(target))
        self._backup = backup
        self._record = target.with_name(f".{target.name.removeprefix('.')}.lock.info")
        self._held: LockInfo | None = None
        self._descriptor: int | None = None
        self.writes_elsewhere = self._source != self._target
        # Scripts gather states with `find -name '*.tfstate*'`, which must not find the sidecar.
        name = self._target.name
        sidecar_name = name.removesuffix(".tfstate") if self._target.suffix == ".tfstate" else f"{name}-file"
        self.sidecar = sidecar = FolderSidecar(self._target.parent, sidecar_name)
        self._was_copied_whole = bool(sidecar.copied_from) and os.path.exists(self._source)
        if sidecar.copied_from and not self._was_copied_whole:
            # The folder was copied without its state, to start afresh.
            sidecar.disown()

    def identity(self) -> str:
        return str(self._source)

    def read(self) -> Blob | None:
        return _read(self._source)

    def write(self, data: bytes, expected: str | None) -> str:
        with using(self._target):
            self._target.parent.mkdir(parents=True, exist_ok=True)
            if (
                self._descriptor is not None
                and not self._is_current(self._descriptor)
                and not self._acquire()
            ):
                raise Conflict(f"{self.location} was replaced, and another run has locked the new file.")
            found = None if self.writes_elsewhere else self.read()
            if found and found.data and found.version != expected:
                raise Conflict(f"{self.location} has been changed by something else during this run.")
            self._replace(data)
        return _version(data)

    def back_up(self, data: bytes) -> None:
        if self.writes_elsewhere:
            replaced = _read(self._target)
            data = replaced.data if replaced else b""
        if self._backup and data:
            replace_file(self._backup, data, self._mode())

    def backups(self) -> dict[str, bytes]:
        backups = {}
        # The peers' state commands put the time in the name.
        for path in self._target.parent.glob(f"{glob.escape(self._target.name)}.*backup"):
            with suppress(OSError):
                if path.is_file():
                    backups[path.name] = path.read_bytes()
        return backups

    def remove(self) -> None:
        with using(self._target):
            self._target.unlink(missing_ok=True)

    def lock(self, info: LockInfo) -> None:
        if self._held and self._held.id == info.id:
            return
        with using(self._target):
            self._target.parent.mkdir(parents=True, exist_ok=True)
            if not self._acquire():
                raise Locked(self._recorded_holder())
        self._held = info
        with using(self._record):
            self._record.write_bytes(info.encode())

    def holder(self) -> LockInfo | None:
        if self._held:
            return self._held
        with using(self._target), suppress(FileNotFoundError), self._target.open("rb") as file:
            if is_locked(file.fileno()):
                return self._recorded_holder()
        return None

    def unlock(self, info: LockInfo) -> None:
        if self._held is None or self._held.id != info.id or self._descriptor is None:
            return
        try:
            with using(self._target):
                if self._is_current(self._descriptor):
                    self._record.unlink(missing_ok=True)
                    # Without its placeholder, a whole copy would next be taken for a fresh start.
                    if _IS_PLACEHOLDER(os.pread(self._descriptor, 256, 0)) and not self._was_copied_whole:
                        self._target.unlink()
                elif not self._target.exists():
                    self._record.unlink(missing_ok=True)
        finally:
            self._hold(None)
            self._held = None

    def _acquire(self) -> bool:
        while True:
            try:
                descriptor, created = os.open(self._target, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666), True
            except FileExistsError:
                try:
                    descriptor, created = os.open(self._target, os.O_RDWR), False
                except FileNotFoundError:
                    continue
            try:
                if not try_lock(descriptor):
                    return False
                if self._is_current(descriptor):
                    if created:
                        self._fill_placeholder(descriptor)
                    self._hold(os.dup(descriptor))
                    return True
            finally:
                os.close(descriptor)

    def _fill_placeholder(self, descriptor: int) -> None:
        try:
            if not os.fstat(descriptor).st_size:
                os.write(descriptor, (_PLACEHOLDER % (TERRAFORM_VERSION, uuid.uuid4())).encode())
        except OSError:
            self._target.unlink()
            raise

    def _replace(self, data: bytes) -> None:
        """Swap in a complete file that is already locked, and then bring the first one back.

        A peer that waits for the lock keeps the file open that it first found, and reads and writes that
        one. So the first file is rewritten while it is out of sight, and takes its name again.
        """
        aside = self._target.with_name(f".{self._target.name}.old")
        aside.unlink(missing_ok=True)
        with staged(self._target, data, self._mode()) as (draft, descriptor):
            if self._descriptor is None:
                draft.replace(self._target)
                sync_folder(self._target.parent)
                return
            try_lock(descriptor)
            with suppress(OSError):
                os.link(self._target, aside)
            draft.replace(self._target)
            sync_folder(self._target.parent)
            try:
                os.ftruncate(self._descriptor, 0)
                os.lseek(self._descriptor, 0, os.SEEK_SET)
                write_all(self._descriptor, data)
                aside.replace(self._target)
            except OSError:
                # There are no hard links here, or no room. The new file is whole, and keeps the name.
                self._hold(os.dup(descriptor))
                aside.unlink(missing_ok=True)

    def _hold(self, descriptor: int | None) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = descriptor

    def _is_current(self, descriptor: int) -> bool:
        with suppress(FileNotFoundError):
            return os.path.samestat(os.fstat(descriptor), self._target.stat())
        return False

    def _mode(self) -> int:
        with suppress(OSError):
            return stat.S_IMODE(self._target.stat().st_mode)
        return 0o666

    def _recorded_holder(self) -> LockInfo:
        with suppress(OSError):
            return LockInfo.decode(self._record.read_bytes())
        return LockInfo()


class StreamStateFile(LocalStateFile):
    """A state that comes from, or goes to, a device or a pipe, which can be used only once.

    A run stores the state many times and keeps its journal beside it. So it works on a file of its own, which
    outlasts a kill, and `deliver` sends the last state on.
    """

    def __init__(self, root: Path, source: str, target: str, backup: str | None) -> None:
        self._stream = root / target if is_stream(root / target) else None
        self._own_folder = FolderSidecar(root, "undelivered")
        file = self._own_folder.folder / STATE_NAME if self._stream else root / target
        backup = backup or ("-" if self._stream else f"{target}.backup")
        super().__init__(source, root / source, file, None if backup == "-" else root / backup)
        self._is_written = False
        self._given: Blob | None = None
        if is_stream(root / source):
            with using(root / source), (root / source).open("rb") as stream:
                data = stream.read(MAX_STATE_BYTES + 1)
            self._given = Blob(data, _version(data))

    def read(self) -> Blob | None:
        return self._given or super().read()

    def lock(self, info: LockInfo) -> None:
        self._prepare()
        super().lock(info)

    def write(self, data: bytes, expected: str | None) -> str:
        self._prepare()
        version = super().write(data, expected)
        self._is_written = True
        return version

    def deliver(self) -> None:
        if self._stream and self._is_written:
            try:
                atomic.replace_file(self._stream, self._target.read_bytes())
            except OSError as problem:
                detail = (
                    f"{self._stream} can't be written: {problem.strerror}. The state is in {self._target}."
                )
                raise BackendError(detail) from None
            with using(self._target):
                shutil.rmtree(self._own_folder.folder)

    def _prepare(self) -> None:
        if self._stream and not self._is_written:
            if _read(self._target):
                raise BackendError(
                    "Another run's state has not reached its pipe or device. If that run has ended, "
                    f"take the state from {self._target}, and delete that folder."
                )
            with using(self._target):
                self._own_folder.make()


def _read(path: Path) -> Blob | None:
    def stamp(status: os.stat_result) -> tuple[int, int, int]:
        return status.st_ino, status.st_size, status.st_mtime_ns

    with using(path), suppress(FileNotFoundError):
        # A reader without the lock may have opened a file that is then rewritten out of sight.
        for _ in range(10):
            with path.open("rb") as file:
                before = os.fstat(file.fileno())
                data = file.read(min(before.st_size, MAX_STATE_BYTES) + 1)
            if stamp(before) == stamp(path.stat()):
                break
        return None if _IS_PLACEHOLDER(data) else Blob(data, _version(data))
    return None


def _version(data: bytes) -> str:
    return f"{len(data)}-{zlib.crc32(data):08x}"
