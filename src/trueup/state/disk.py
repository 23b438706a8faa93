"""Files that are whole and on the disk before anything relies on them."""

from __future__ import annotations

import errno
import fcntl
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trueup.state.backend import BackendError, Blob, Denied, Shelf

PRIVATE = 0o600


if sys.platform == "darwin":

    def _sync_data(descriptor: int) -> None:
        """`fsync` stops at the drive's cache here. Network file systems offer nothing stronger."""
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as problem:
            if problem.errno != errno.ENOTSUP:
                raise
            os.fsync(descriptor)

else:
    _sync_data = os.fdatasync


@contextmanager
def using(path: Path) -> Iterator[None]:
    """Report what the system says of a file as a `BackendError`."""
    try:
        yield
    except OSError as problem:
        kind = Denied if isinstance(problem, PermissionError) else BackendError
        raise kind(f"{path} can't be used: {problem.strerror}.") from None


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]
    _sync_data(descriptor)


def sync_folder(folder: Path) -> None:
    # Some network file systems can't sync a folder, and make a rename durable by themselves.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def staged(path: Path, data: bytes, mode: int) -> Iterator[tuple[Path, int]]:
    """A durable file beside `path`, and its descriptor. It goes at the end, unless it has been renamed."""
    _clear_dead_drafts(path)
    draft = path.with_name(f".{path.name}.{os.getpid()}-{os.urandom(4).hex()}.new")
    descriptor = os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)
    try:
        write_all(descriptor, data)
        yield draft, descriptor
    finally:
        os.close(descriptor)
        draft.unlink(missing_ok=True)


def _clear_dead_drafts(path: Path) -> None:
    """What a killed write left may hold secrets. Another writer's draft stays while that writer lives."""
    is_draft = re.compile(rf"\.{re.escape(path.name)}\.(\d{{1,7}})-[0-9a-f]{{8}}\.new").fullmatch
    with suppress(OSError):
        for draft in filter(None, map(is_draft, os.listdir(path.parent))):
            try:
                os.kill(int(draft[1]), 0)
            except ProcessLookupError:
                path.with_name(draft[0]).unlink(missing_ok=True)


def replace_file(path: Path, data: bytes, mode: int = PRIVATE) -> None:
    with using(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with staged(path, data, mode) as (draft, _):
            draft.replace(path)
        sync_folder(path.parent)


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
