"""The other copies of a state that are stored in clear: in its history, and in files beside it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress

from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.state.format.file import decode_state
from trueup.state.format.model import State
from trueup.state.history import Version
from trueup.state.session.store import StateStore


def clear_versions(store: StateStore) -> Iterator[tuple[Version, State]]:
    """Oldest first, without those that can no longer be read."""
    history = store.history
    for version in history.versions():
        with suppress(TrueupError):
            yield from [] if version.encrypted else [(version, history.load(version))]


def clear_files(store: StateStore, workdir: Workdir, lineage: str) -> Iterator[tuple[str, State]]:
    """By name: the backups, what a failed write left, and a history that a migration left behind."""
    root = workdir.root
    own = root / store.location
    in_history = {version.digest for version in store.history.versions()}
    beside = own.parent.glob(f"{own.name}.*") if own.is_file() else ()
    for path in sorted({*beside, *root.glob("*.tfstate*"), *root.glob(".trueup/*/history-*")} - {own}):
        with suppress(OSError, TrueupError):
            data = path.read_bytes()
            if path.name.startswith("history-") and hashlib.sha256(data).hexdigest() in in_history:
                continue
            state = decode_state(data, path.name)
            # Any other file may be the live state of another workspace, or of another use of -state.
            if state.lineage == lineage or (state.lineage and path.suffix == ".backup"):
                yield os.path.relpath(path, root), state
