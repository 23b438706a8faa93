"""Writing files so that a reader, a crash or another writer never leaves one half made.

The data goes to a draft beside the file, reaches the disk, and then takes the file's name. A rename makes
another file, though, so each function here says what becomes of the old one's links, owner and mode:

- `replace_file` is for trueup's own records, which must be whole above all.
- `write_file` is for a user's file or a path that a flag names, which must stay the file that it is.

Both follow symbolic links, and write through a device or a pipe. Failures are raised as `OSError`.
"""

from __future__ import annotations

import errno
import fcntl
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PRIVATE = 0o600
SHARED = 0o666

_MOST_LINKS = 40


def replace_file(path: Path, data: bytes, mode: int = SHARED) -> None:
    """Swap in a new file in one step. Its folder is made if need be. For `mode`, see `staged`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _replace(path, data, mode)


def write_file(path: Path, data: bytes, mode: int = SHARED) -> None:
    """Swap in a new file, or write in place where a new one would lose the old one's hard links or owner."""
    old = None if is_stream(path) or not path.exists() else path.stat()
    # Whoever has the old file open must not see what is now to be private.
    if old is None or _kept_mode(old, mode) != stat.S_IMODE(old.st_mode):
        _replace(path, data, mode)
        return
    path = Path(os.path.realpath(path))
    if not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    if not (old.st_nlink == 1 and _swapped(path, data, mode, old)):
        _overwrite(path, data)


def is_stream(path: Path) -> bool:
    """Whether a path is a device, a pipe, or a name such as /dev/stdout for one of our descriptors."""
    return _own_descriptor(path) is not None or (path.exists() and not path.is_file() and not path.is_dir())


@contextmanager
def staged(path: Path, data: bytes, mode: int) -> Iterator[tuple[Path, int]]:
    """A durable draft beside `path`, and its descriptor. It goes at the end, unless it has been renamed.

    A new file gets `mode`, less the umask. Otherwise the draft has the old file's owner, as far as this user
    may give it, and the old file's mode, less whatever reading and writing `mode` denies to others.
    """
    clear_dead_drafts(path)
    draft = path.with_name(f".{_stem(path)}.{os.getpid()}-{os.urandom(4).hex()}.new")
    old = path.stat() if path.exists() else None
    try:
        descriptor = os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, PRIVATE if old else mode)
    except OSError as problem:
        raise OSError(problem.errno, problem.strerror, str(path)) from None
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if old:
            _inherit(descriptor, path, old, mode)
        write_all(descriptor, data)
        yield draft, descriptor
    finally:
        os.close(descriptor)
        draft.unlink(missing_ok=True)


def clear_dead_drafts(path: Path) -> None:
    """Remove what killed writers of a file left, which may hold secrets. A live writer's draft stays."""
    is_draft = re.compile(rf"\.{re.escape(_stem(path))}\.(\d{{1,7}})-[0-9a-f]{{8}}\.new").fullmatch
    with suppress(OSError):
        for draft in filter(None, map(is_draft, os.listdir(path.parent))):
            try:
                os.kill(int(draft[1]), 0)
            except ProcessLookupError:
                # A writer in another container has no process here, but it holds the draft's lock.
                with suppress(OSError), path.with_name(draft[0]).open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    os.unlink(file.name)


def write_all(descriptor: int, data: bytes) -> None:
    """Write to an open file, and wait until the disk has it."""
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]
    if sys.platform == "darwin":
        # `fsync` stops at the drive's cache here. Network file systems offer nothing stronger.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as problem:
            if problem.errno != errno.ENOTSUP:
                raise
            os.fsync(descriptor)
    else:
        os.fdatasync(descriptor)


def sync_folder(folder: Path) -> None:
    # Some network file systems can't sync a folder, and make a rename durable by themselves.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _replace(path: Path, data: bytes, mode: int) -> None:
    if is_stream(path):
        _write_through(path, data)
        return
    path = Path(os.path.realpath(path))
    with staged(path, data, mode) as (draft, _):
        draft.replace(path)
    sync_folder(path.parent)


def _stem(path: Path) -> str:
    """As much of a file's name as leaves room for the rest of its draft's."""
    return path.name if len(os.fsencode(path.name)) < 200 else path.name[:50]


def _kept_mode(old: os.stat_result, mode: int) -> int:
    return stat.S_IMODE(old.st_mode) & (mode | ~0o066)


def _inherit(descriptor: int, path: Path, old: os.stat_result, mode: int) -> None:
    # Only the superuser may give a file away, but anyone may pass it to a group of their own.
    for owner in -1, old.st_uid:
        with suppress(OSError):
            os.fchown(descriptor, owner, old.st_gid)
    if sys.platform == "linux":  # Access control lists are among these.
        with suppress(OSError):
            for name in os.listxattr(path):
                os.setxattr(descriptor, name, os.getxattr(path, name))
    with suppress(OSError):  # Some file systems have no modes.
        os.fchmod(descriptor, _kept_mode(old, mode))


def _swapped(path: Path, data: bytes, mode: int, old: os.stat_result) -> bool:
    """Replace a file, unless its owner would change, its folder is closed to us or it is a mount point."""
    try:
        with staged(path, data, mode) as (draft, descriptor):
            new = os.fstat(descriptor)
            if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
                return False
            draft.replace(path)
    except OSError as problem:
        if problem.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY):
            return False
        raise
    sync_folder(path.parent)
    return True


def _overwrite(path: Path, data: bytes) -> None:
    with path.open("r+b", buffering=0) as file:
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)
        size = file.seek(0, os.SEEK_END)
        try:
            # The file grows first, so that a full disk is met while the old text is still whole.
            write_all(file.fileno(), data[size:])
        except OSError:
            file.truncate(size)
            raise
        file.seek(0)
        file.truncate(len(data))
        write_all(file.fileno(), data[:size])


def _write_through(path: Path, data: bytes) -> None:
    # Opened again by its name, a file that standard output goes to would lose what was printed before.
    descriptor = _own_descriptor(path)
    with open(path if descriptor is None else descriptor, "wb", closefd=descriptor is None) as stream:
        stream.write(data)


def _own_descriptor(path: Path) -> int | None:
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
