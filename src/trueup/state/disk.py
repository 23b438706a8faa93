"""The state's files on this machine's disk, whose failures are reported as those of a backend."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trueup import atomic
from trueup.atomic import PRIVATE, sync_folder, write_all
from trueup.atomic import staged as staged
from trueup.state.backend import BackendError, Blob, Denied, Shelf

__all__ = ["sync_folder", "write_all"]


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


class FolderShelf(Shelf):
    """A shelf in `parent/.trueup/name`, which git is told to ignore."""

    appends = True

    def __init__(self, parent: Path, name: str) -> None:
        self.folder = parent / ".trueup" / name

    def get(self, name: str) -> Blob | None:
        with using(self.folder / name), suppress(FileNotFoundError):
            return Blob((self.folder / name).read_bytes())
        return None

    def put(self, name: str, data: bytes) -> None:
        path = self.folder / name
        with using(path):
            if path.exists():
                # Another user's, which can't be read, must not be replaced unread.
                path.open("rb").close()
            if not self.folder.is_dir():
                self.folder.mkdir(parents=True, exist_ok=True)
                (self.folder.parent / ".gitignore").write_bytes(b"*\n")
                sync_folder(self.folder.parent.parent)
        replace_file(path, data)

    def delete(self, name: str) -> None:
        with using(self.folder / name):
            (self.folder / name).unlink(missing_ok=True)

    def append(self, name: str, data: bytes) -> None:
        path = self.folder / name
        with using(path):
            descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
            try:
                write_all(descriptor, data)
            finally:
                os.close(descriptor)
