"""Where a watch's record lives: beside the state, so that it outlasts a CI runner, or in a named file."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import msgspec

from trueup.base.diagnostics import TrueupError, error
from trueup.drift.survey import SurveyOptions
from trueup.drift.watch.record import Watch
from trueup.run.root import Root
from trueup.state.access.clock import Clock
from trueup.state.access.disk import replace_file, using
from trueup.state.backend import BackendError
from trueup.state.encryption.cipher import is_encrypted
from trueup.state.sidecars import DRIFT_RECORD, FORMAT_VERSION, GuardedSidecar, decode_own

_ELSEWHERE = "To keep it in a file instead, give -record=FILE."


class _Document(msgspec.Struct):
    version: int
    watches: dict[str, Watch]
    """By what each looks at, since one that looks at less would take the rest to have cleared."""


class Keeper:
    """It holds on to what it could not store, so a process that stays up repeats no alert even then."""

    def __init__(self, options: SurveyOptions, file: Path | None, unsaved: Watch | None = None) -> None:
        """`unsaved` is what an earlier keeper of the same watch held on to."""
        self.watch = unsaved
        """None until it has been read once."""
        self._options = options
        self._file = file
        self.is_unsaved = unsaved is not None

    def load(self, root: Root) -> None:
        watch = _read(root, self._file).watches.get(self.scope(root), Watch())
        if not self.is_unsaved:
            self.watch = watch

    def save(self, root: Root) -> None:
        assert self.watch is not None
        self.is_unsaved = True
        document, scope = _read(root, self._file), self.scope(root)
        if document.watches.get(scope) != self.watch:
            document.watches[scope] = self.watch
            data = root.encryption.state.encrypt(msgspec.json.encode(document))
            try:
                if self._file:
                    replace_file(self._file, data)
                else:
                    _sidecar(root).put(DRIFT_RECORD, data)
            except BackendError as problem:
                detail = f"{problem.detail}\n\nUntil it is stored, a restart repeats the alerts. {_ELSEWHERE}"
                raise error("Failed to store the drift record", detail) from None
        self.is_unsaved = False

    def scope(self, root: Root) -> str:
        options = self._options
        flags = [f"-target={each}" for each in options.targets]
        flags += [f"-exclude={each}" for each in options.excludes]
        flags += [f"-unmanaged-type={glob}" for glob in options.types]
        return " ".join([root.workspace, *sorted(set(flags)), *(["-unmanaged"] if options.unmanaged else [])])


def stored_watches(root: Root) -> list[Watch]:
    """Those of this workspace that keep their records beside its state, whatever part each looks at."""
    if root.store.state_file.sidecar is None:
        return []
    watches = _read(root, None).watches
    return [watch for scope, watch in watches.items() if scope.partition(" -")[0] == root.workspace]


def _read(root: Root, file: Path | None) -> _Document:
    data, name = None, f"The drift record in {file}"
    if file:
        with using(file), suppress(FileNotFoundError):
            data = file.read_bytes()
    else:
        data, name = (
            _sidecar(root).get(DRIFT_RECORD),
            f"The drift record of {root.store.location}",
        )
    if not data:
        return _Document(FORMAT_VERSION, {})
    if is_encrypted(data):
        data = root.encryption.state.decrypt(data, name).data
    try:
        return decode_own(data, _Document, name)
    except BackendError as problem:
        raise _damaged(problem) from None


def _sidecar(root: Root) -> GuardedSidecar:
    if (sidecar := root.store.state_file.sidecar) is None:
        raise error(
            "No place for the drift record", f"This backend keeps nothing beside the state. {_ELSEWHERE}"
        )
    return GuardedSidecar(sidecar, Clock())


def _damaged(problem: BackendError) -> TrueupError:
    advice = "Delete it to start afresh, or name another with -record=FILE."
    return error("Failed to read the drift record", f"{problem.detail} {advice}")
