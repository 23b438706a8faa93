"""Digests of the files that decide a unit's plan, by which two checkouts are compared."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.config.files import Files
from trueup.config.loading.inputs import automatic_files
from trueup.config.settings.file import FILE_NAME
from trueup.install.packages.hashes import file_digest
from trueup.install.packages.lockfile import LOCK_FILE, read_locks
from trueup.repository.environments import Environment
from trueup.repository.folders import Folders

Fingerprint = Mapping[str, str]
"""By each file's name from the top of the stack."""


def fingerprint(top: Path, units: Iterable[Environment], var_files: Iterable[str]) -> Fingerprint:
    files, found = {top / name for name in var_files}, {}
    for unit in units:
        root = Workdir(top / unit.folder, {}, top)
        files.update(_files(top, unit, root))
        # `init` adds each platform's checksums, so only the versions are compared.
        with suppress(TrueupError):
            if locks := read_locks(root):
                versions = sorted(f"{source.short} {entry.version}" for source, entry in locks.items())
                found[unit.place(LOCK_FILE)] = ", ".join(versions)
    for file in files:
        with suppress(OSError):
            text = file.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").rstrip(b"\n")
            found[os.path.relpath(file, top)] = hashlib.sha256(text).hexdigest()
    return found


def differing(wanted: Fingerprint, found: Fingerprint) -> list[str]:
    """A lock file that was never committed is one that `init` wrote, and is no difference."""
    names = {*wanted, *(name for name in found if not name.endswith(LOCK_FILE))}
    return sorted(name for name in names if wanted.get(name) != found.get(name))


def differing_reads(top: Path, unit: Environment, hashes: Mapping[str, str]) -> Iterator[str]:
    """The files that a plan's functions read elsewhere, and that this checkout has with other content."""
    for name, digest in hashes.items():
        place = unit.place(name)
        is_here = not os.path.isabs(name) and not name.startswith("~") and (top / place).is_file()
        if is_here and file_digest(top / place) != digest:
            yield place


def _files(top: Path, unit: Environment, root: Workdir) -> Iterator[Path]:
    folders = Folders({})
    for name in unit.folders:
        yield from folders.code_files(top / name)
    with suppress(TrueupError):
        yield from (root.root / name for name in automatic_files(Files(root), "."))
    yield from (top / folder / FILE_NAME for folder in (Path(unit.folder), *Path(unit.folder).parents))
    for name in (*unit.var_files, *unit.files):
        yield top / name
        yield from (file for file in (top / name).rglob("*") if "__pycache__" not in file.parts)
