"""A backend in use: its workspaces, and the store of each."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Self

from trueup.base.counting import counted
from trueup.base.diagnostics import Diagnostic, error, warning
from trueup.base.workdir import Workdir
from trueup.state.access.clock import Clock
from trueup.state.backend import DEFAULT_WORKSPACE, Backend, Denied
from trueup.state.backends import local
from trueup.state.backends.choice import BackendChoice, backend_module
from trueup.state.backends.local import LocalPaths
from trueup.state.encryption.cipher import NO_CIPHER, Encryption
from trueup.state.format.model import State
from trueup.state.history import abandoned, last_accepted
from trueup.state.locks.lease import LockOptions
from trueup.state.session.session import StateSession
from trueup.state.session.store import StateStore
from trueup.state.setup.workspaces import check_workspace_name


class OpenBackend:
    def __init__(
        self,
        workdir: Workdir,
        choice: BackendChoice,
        encryption: Encryption | None = None,
        keep: int | None = None,
        paths: LocalPaths | None = None,
        clock: Clock | None = None,
    ) -> None:
        """`keep` is how many versions the history holds. Only local state heeds `paths`."""
        self.choice = choice
        self._workdir = workdir
        self._cipher = encryption.state if encryption else NO_CIPHER
        self._keep = keep
        self._clock = clock or Clock()
        self.backend: Backend
        if choice.type == "local":
            self.backend = local.connect(choice.settings, workdir, paths)
        else:
            self.backend = backend_module(choice.type).connect(choice.settings, workdir)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *problem: object) -> None:
        self.close()

    def close(self) -> None:
        self.backend.close()

    def store(self, workspace: str) -> StateStore:
        check_workspace_name(workspace)
        if workspace != DEFAULT_WORKSPACE and not self.backend.has_workspaces:
            raise error(
                "Workspaces not supported",
                f'This {self.choice.type} backend holds one state, so there is no "{workspace}". '
                "Use the default workspace.",
            )
        state_file = self._clock.retry(lambda: self.backend.state_file(workspace))
        return StateStore(state_file, self._workdir, self._cipher, self._keep, self._clock)

    def workspaces(self) -> list[str]:
        """The default one first, and the others by name."""
        names = set(self._clock.retry(self.backend.workspaces))
        return sorted(names, key=lambda name: (name != DEFAULT_WORKSPACE, name))

    def knows(self, workspace: str) -> bool:
        """Whether it exists, or has lost its state and can be recovered."""
        return workspace in self.workspaces() or bool(self.store(workspace).history.versions())

    def create_workspace(
        self,
        name: str,
        locking: LockOptions,
        warn: Callable[[Diagnostic], None],
        state: State | None = None,
        fresh: bool = False,
    ) -> None:
        """`fresh` is needed if a workspace of this name held resources, and something else deleted it."""
        check_workspace_name(name)
        exists = error(
            f'Workspace "{name}" already exists', f'Switch to it with "trueup workspace select {name}".'
        )
        if name in self.workspaces():
            raise exists
        with self.store(name).session("workspace new", warn, locking, fresh) as session:
            if session.state.objects or session.state.outputs:
                raise exists
            if state is not None:
                session.push(state, force=True)
            elif self.choice.type != "local" or name not in self.workspaces():
                # A local workspace is its folder, which taking the lock has made.
                session.save(session.state)

    def delete_workspace(
        self, name: str, locking: LockOptions, warn: Callable[[Diagnostic], None], force: bool = False
    ) -> None:
        if name == DEFAULT_WORKSPACE:
            raise error("Cannot delete the default workspace", "Every backend keeps that one.")
        # What a peer's delete leaves behind can be removed too, but never by accident.
        if not (self.knows(name) if force else name in self.workspaces()):
            raise error(f'Workspace "{name}" doesn\'t exist', '"trueup workspace list" shows those that do.')
        with self.store(name).session("workspace delete", warn, locking, fresh=True) as session:
            _check_empty(name, session.state, force, warn)
            if not force:
                _check_no_last_record(name, session)
            with suppress(Denied):
                session.bundle.erase()
        # Some backends can't remove a state while it is locked.
        if name in self.workspaces():
            self._clock.retry(lambda: self.backend.delete_workspace(name))


def _check_empty(name: str, state: State, force: bool, warn: Callable[[Diagnostic], None]) -> None:
    managed = state.managed_addresses()
    if not managed:
        return
    listed = "\n".join(f"  - {address}" for address in managed)
    if not force:
        raise error(
            "Workspace is not empty",
            f'Workspace "{name}" still tracks these:\n{listed}\n\nDestroy them first, or pass -force to '
            "delete the workspace and leave them unmanaged.",
        )
    warn(warning("The deleted workspace was not empty", f"Nothing manages these any more:\n{listed}"))


def _check_no_last_record(name: str, session: StateSession) -> None:
    """Refuse if the state is empty, but what would be deleted with it knows of objects that may exist."""
    bundle, found = session.bundle, session.found
    versions = bundle.history.versions()
    unfollowed = [*abandoned(versions), bundle.lost_version(found), bundle.newer_version(found)]
    if (last := last_accepted(versions)) and last.lineage != session.state.lineage:
        unfollowed.append(last)
    records = [
        f"version {version.full_name} of its history, with {counted(version.objects, 'object')}"
        for version in versions
        if version.objects and version in unfollowed
    ]
    if not found.plain:
        backups = bundle.backups().items()
        records += [
            f"{file}, with {counted(state.managed_count, 'object')}"
            for file, state in backups
            if state.managed_count
        ]
    records += [f"{item.address}, which {item.author} may have created" for item in session.unsettled]
    if records:
        listed = "\n".join(f"  - {record}" for record in records)
        raise error(
            "Workspace holds the last record of objects",
            f'The state of workspace "{name}" lacks objects that were never destroyed. Deleting it would '
            f'erase all that is known of them:\n{listed}\n\n"trueup state recover -workspace={name}" or '
            '"trueup state rollback" brings them back. To delete it anyway, pass -force.',
        )
