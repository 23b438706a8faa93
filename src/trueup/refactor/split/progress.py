"""The record from which a split that was killed is finished, and the files that stop plans until then."""

from __future__ import annotations

import hashlib
import shlex
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from trueup.hcl.writing.write import quote
from trueup.refactor.split.division import Division
from trueup.state.access.disk import FolderSidecar
from trueup.state.backends.choice import BackendChoice
from trueup.state.sidecars import decode_own

FENCE = "trueup-split.tf"

_NAME = "progress"


class OldFile(Struct):
    before: str
    """As `fingerprint` gives it."""
    after: str
    """Empty if the file is to be deleted."""


class Progress(Struct):
    """All that a split writes, but for the objects. How far it got is told from the files and the states."""

    version: int
    into: str
    """Relative to the old root."""
    addresses: list[str]
    workspace: str
    lineage: str
    """Of the old state."""
    backend: dict[str, Any]
    division: Division
    digest: str
    """Of the objects in the new state."""
    added_outputs: list[str]
    """To the old state."""
    new_files: dict[str, str]
    copies: list[str]
    old_files: dict[str, OldFile]

    @property
    def new_backend(self) -> BackendChoice:
        return BackendChoice.from_json(self.backend)

    @property
    def command(self) -> str:
        return shlex.join(["trueup", "state", "split", f"-into={self.into}", *self.addresses])

    @property
    def fence(self) -> bytes:
        """A file that makes a plan fail in any of the tools, since half-moved code could destroy objects.

        A variable's validation would read better, but the peers skip that under `-target`.
        """
        return (
            "# The error below stops plans that could destroy or duplicate objects. To finish the split,\n"
            "# which removes this file, run the command in the root that is being split.\n"
            "locals {\n"
            f"  unfinished_split = tobool({quote(f'A split is unfinished. Run: {self.command}')})\n"
            "}\n"
        ).encode()


def content(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def fingerprint(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_progress(root: Path) -> Progress | None:
    sidecar = _sidecar(root)
    found = sidecar.get(_NAME)
    return decode_own(found.data, Progress, str(sidecar.folder / _NAME)) if found else None


def write_progress(root: Path, progress: Progress) -> None:
    _sidecar(root).put(_NAME, msgspec.json.format(msgspec.json.encode(progress, order="sorted")) + b"\n")


def clear_progress(root: Path) -> None:
    _sidecar(root).delete(_NAME)


def _sidecar(root: Path) -> FolderSidecar:
    return FolderSidecar(root, "split")
