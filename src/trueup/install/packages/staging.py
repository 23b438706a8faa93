"""Puts files and folders in place whole, so that nobody sees one that is half made or unchecked."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trueup.base import atomic
from trueup.base.diagnostics import disk_errors


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """An unused, unguessable name in `parent`. Whatever has that name at the end is removed."""
    parent.mkdir(parents=True, exist_ok=True)
    path = parent / f".partial-{os.urandom(8).hex()}"
    try:
        yield path
    finally:
        remove(path)


def remove(path: Path) -> None:
    """Remove a file, a folder or a link, but never what a link points to."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_file(path: Path, text: str, mode: int = 0o666) -> None:
    """As with the peers, a file that this user can't write is replaced, if its folder allows."""
    write = atomic.write_file if os.access(path, os.W_OK) else atomic.replace_file
    with disk_errors(f"Failed to write {path.name}"):
        write(path, text.encode(), mode)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keep other runs of trueup from changing what is in the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def move_into_place(staged: Path, destination: Path) -> None:
    with scratch(destination.parent) as old:
        if os.path.lexists(destination):
            destination.rename(old)
        staged.rename(destination)


def link_into_place(target: Path, destination: Path) -> None:
    target = target.resolve()
    if destination.resolve() != target:
        with scratch(destination.parent) as link:
            link.symlink_to(target, target_is_directory=True)
            move_into_place(link, destination)
