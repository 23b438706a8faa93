"""The state's files on this machine's disk, whose failures are reported as those of a backend."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trueup.base import atomic
from trueup.base.atomic import PRIVATE, sync_folder, write_all
from trueup.state.backend import BackendError, Blob, Denied, Sidecar

_HOME = "home"


@contextmanager
def using(path: Path) -> Iterator[None]:
    """Report what the system says of a file as a `BackendError`."""
    try:
        yield
    except OSError as problem:
        kind = Denied if isinstance(problem, PermissionError) else BackendError
        raise kind(f"{path} can't be used: {problem.strerror}.") from None


def replace_file(path: Path, data: bytes, mode: int = PRIVATE) -> None:
    with using(path):
        atomic.replace_file(path, data, mode)


class FolderSidecar(Sidecar):
    """A sidecar in `parent/.trueup/name`, which git is told to ignore.

    It notes its own path in the file `home`. Under another path it is a copy for as long as the original is
    still in its place. Otherwise it has been moved, or restored from an archive, and is the original.
    """

    appends = True

    def __init__(self, parent: Path, name: str) -> None:
        self.folder = parent / ".trueup" / name
        self._is_disowned = False
        self.copied_from = self._find_original()

    def adopt(self) -> None:
        with suppress(OSError, BackendError):
            if not self._is_disowned and self._recorded_home() not in (None, self.folder.resolve()):
                self._record_home()
                self.copied_from = None

    def disown(self) -> None:
        """Treat this sidecar as empty, and put its content aside before the first write."""
        self._is_disowned = True

    def make(self) -> None:
        if not self.folder.is_dir():
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder.parent / ".gitignore").write_bytes(b"*\n")
            sync_folder(self.folder.parent.parent)

    def get(self, name: str) -> Blob | None:
        with using(self.folder / name), suppress(FileNotFoundError):
            return None if self._is_disowned else Blob((self.folder / name).read_bytes())
        return None

    def holds(self, name: str) -> bool:
        try:
            (self.folder / name).stat()
        except OSError as problem:
            # A folder that this user may not look into was made by a run of another's.
            return isinstance(problem, PermissionError)
        return True

    def put(self, name: str, data: bytes) -> None:
        path = self.folder / name
        with using(path):
            if self._is_disowned:
                self.folder.rename(self.folder.with_name(f"{self.folder.name}-copied-{os.urandom(4).hex()}"))
                self._is_disowned, self.copied_from = False, None
            if path.exists():
                # Another user's, which can't be read, must not be replaced unread.
                path.open("rb").close()
            self.make()
            if not (self.folder / _HOME).exists():
                self._record_home()
        replace_file(path, data)

    def delete(self, name: str) -> None:
        with using(self.folder / name):
            if not self._is_disowned:
                (self.folder / name).unlink(missing_ok=True)

    def append(self, name: str, data: bytes) -> None:
        path = self.folder / name
        with using(path):
            descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
            try:
                write_all(descriptor, data)
            finally:
                os.close(descriptor)

    def _find_original(self) -> str | None:
        with suppress(OSError):
            home = self._recorded_home()
            is_elsewhere = home and not home.samefile(self.folder)
            if home and is_elsewhere and (home / _HOME).read_bytes() == (self.folder / _HOME).read_bytes():
                return str(home.parent.parent)
        return None

    def _recorded_home(self) -> Path | None:
        with suppress(ValueError, KeyError, TypeError):
            return Path(json.loads((self.folder / _HOME).read_bytes())["path"])
        return None

    def _record_home(self) -> None:
        # The token tells the original from another sidecar that has taken its path since.
        home = {"version": 1, "path": str(self.folder.resolve()), "token": os.urandom(8).hex()}
        replace_file(self.folder / _HOME, json.dumps(home).encode())
