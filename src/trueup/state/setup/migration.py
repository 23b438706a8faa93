"""Copying the states of one backend to another."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from trueup.base.counting import counted
from trueup.base.diagnostics import Diagnostic, TrueupError, error, warning
from trueup.base.workdir import Workdir
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.state.backends.local import LocalStateFile
from trueup.state.encryption.cipher import is_encrypted
from trueup.state.format.file import same_content
from trueup.state.format.model import State
from trueup.state.locks.lease import LockOptions
from trueup.state.session.bundle import StateBundle, with_advice
from trueup.state.session.store import StateStore
from trueup.state.setup.storage import OpenBackend
from trueup.state.setup.workspaces import select_workspace, selected_workspace
from trueup.state.sidecars import BASELINE, DRIFT_RECORD, PROVIDER_VERSIONS, VARIABLES

_SOURCE_ADVICE = (
    "This is the state to copy from, and nothing has been copied. Put the earlier backend back in the "
    'configuration to repair it, or run "trueup init -reconfigure" to do without it.'
)


class Dialog(NamedTuple):
    say: Callable[[str], None]
    warn: Callable[[Diagnostic], None]
    ask: Callable[[str], str] | None = None
    """None if nobody is there to answer."""


class _Copy(NamedTuple):
    workspace: str
    source: StateStore
    target: StateStore
    overwrites: bool


@dataclass
class Migration:
    source: OpenBackend
    target: OpenBackend
    dialog: Dialog
    locking: LockOptions
    force: bool
    first: bool
    """The source is the default local state. Once copied it is removed, so it may well be missing."""

    def run(self, workdir: Workdir) -> None:
        names = self.source.workspaces()
        selected = selected_workspace(workdir)
        if self.target.backend.has_workspaces:
            pairs, left_behind = [(name, name) for name in names], []
        else:
            chosen = selected if selected in names else DEFAULT_WORKSPACE
            pairs, left_behind = [(chosen, DEFAULT_WORKSPACE)], [name for name in names if name != chosen]
        copies = [copy for pair in pairs if (copy := self._needed(*pair))]
        if not copies or not self._approved(copies, left_behind):
            return
        for copy in copies:
            self._copy(copy)
        if not self.target.backend.has_workspaces and selected != DEFAULT_WORKSPACE:
            select_workspace(workdir, DEFAULT_WORKSPACE)

    def _needed(self, name: str, new_name: str) -> _Copy | None:
        source = self.source.store(name)
        try:
            state = source.read(None if self.first else self.dialog.warn)
        except TrueupError as problem:
            raise with_advice(problem, _SOURCE_ADVICE) from None
        if _is_empty(state) and not source.has_unsettled():
            if self.first and not state.lineage:
                self._warn_if_lost(source, new_name)
            return None
        target = self.target.store(new_name)
        present = target.read()
        if _is_empty(state) and present.lineage:
            return None
        if state.lineage and present.lineage == state.lineage and same_content(present, state):
            return None
        return _Copy(name, source, target, not _is_empty(present))

    def _warn_if_lost(self, source: StateStore, new_name: str) -> None:
        """The local state is missing after an earlier migration too, but then the target has one."""
        versions = source.history.versions()
        if not (versions and versions[-1].objects):
            return
        if new_name not in self.target.workspaces() or not self.target.store(new_name).read().lineage:
            detail = (
                f"{source.location} is missing or empty, so nothing is copied. But serial "
                f"{versions[-1].serial} in its history held {counted(versions[-1].objects, 'object')}, and "
                "the new backend has no state either. Unless you mean to start over, take the "
                'backend out, run "trueup init -reconfigure" and "trueup state recover", and put it back.'
            )
            self.dialog.warn(warning("The state is missing", detail))

    def _approved(self, copies: list[_Copy], left_behind: list[str]) -> bool:
        if self.force:
            return True
        if self.dialog.ask is None:
            raise error(
                "Can't ask approval for state migration when interactive input is disabled",
                "Run init in a terminal, or pass -force-copy to copy the state without being asked.",
            )
        lines = ["Do you want to copy existing state to the new backend?"]
        for copy in copies:
            effect = ", OVERWRITING the state that is there" if copy.overwrites else ""
            lines.append(f"  {copy.workspace}: from {copy.source.location} to {copy.target.location}{effect}")
        if left_behind:
            lines.append(f"  The new backend holds one state, so these stay behind: {', '.join(left_behind)}")
        lines.append('  Enter "yes" to copy, or "no" to use the new backend as it is.')
        answer = self.dialog.ask("\n".join(lines)).strip().lower()
        if answer not in ("yes", "no"):
            raise error("Migration cancelled", 'The answer was neither "yes" nor "no". Nothing has changed.')
        return answer == "yes"

    def _copy(self, copy: _Copy) -> None:
        command, warn = "init -migrate-state", self.dialog.warn
        with (
            copy.source.session(command, warn, self.locking) as source,
            copy.target.session(command, warn, self.locking, fresh=True) as target,
        ):
            if not copy.overwrites and not _is_empty(target.state):
                raise error(
                    "The new backend has a state now",
                    f"{copy.target.location} was empty when the copy was approved. Run init again.",
                )
            target.unsettled += source.unsettled
            # They go first, since a second run does nothing once the state is there.
            self._copy_records(source.bundle, target.bundle)
            target.push(source.state, force=True)
            state_file = copy.source.state_file
            if self.first and isinstance(state_file, LocalStateFile) and source.found.blob:
                state_file.back_up(source.found.blob.data)
                state_file.remove()

    def _copy_records(self, source: StateBundle, target: StateBundle) -> None:
        """Replace what the target knows of its objects with what the source knows."""
        for name in BASELINE, VARIABLES, DRIFT_RECORD, PROVIDER_VERSIONS:
            try:
                if data := source.sidecar.get(name):
                    if name != PROVIDER_VERSIONS:
                        if is_encrypted(data):
                            data = source.cipher.decrypt(data, f'The record "{name}"').data
                        data = target.cipher.encrypt(data)
                    target.sidecar.put(name, data)
                elif target.sidecar.get(name):
                    target.sidecar.delete(name)
            except TrueupError as problem:
                detail = (
                    f'{problem.diagnostics[0].detail}\n\nThe state is copied without its record "{name}".'
                )
                self.dialog.warn(warning("A record beside the state was not copied", detail))


def _is_empty(state: State) -> bool:
    return not state.objects and not state.outputs
