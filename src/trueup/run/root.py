"""A root module, opened for one command: the request, the code, and the handle on the backend."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from trueup.base.diagnostics import Diagnostic, DiagnosticCode, TrueupError, error
from trueup.base.workdir import Workdir
from trueup.config.files import Files
from trueup.config.loading.inputs import Input
from trueup.config.model import Config, Module
from trueup.config.settings.file import Settings
from trueup.engine.events import Listener, Notice, Warned
from trueup.guards.rules import Guards
from trueup.guards.workspaces import unnamed_workspace
from trueup.run.code import Ask, Code, RootFolder
from trueup.run.request import RunRequest
from trueup.state.access.settings import complete, plain_settings, read_body
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.state.backends.choice import BackendChoice, backend_module
from trueup.state.encryption.cipher import Encryption, is_encrypted
from trueup.state.format.file import decode_state
from trueup.state.format.model import State
from trueup.state.locks.lease import LockOptions
from trueup.state.session.store import StateStore
from trueup.state.setup.storage import OpenBackend

if TYPE_CHECKING:
    from trueup.state.session.session import StateSession


class Root:
    """Making one is the only way to read a folder afresh: see `trueup.run.code`.

    As a context manager, it lets go of the backend's connections at the end.
    """

    def __init__(
        self,
        workdir: Workdir,
        request: RunRequest | None = None,
        emit: Listener = lambda event: None,
        ask: Ask | None = None,
    ) -> None:
        self.workdir = workdir
        self.request = request or RunRequest()
        self.emit = emit
        self.code = Code(RootFolder(workdir, self.warn), self.request, self.warn, ask)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "storage" in vars(self):
            self.storage.close()

    def with_code(self, code: Code, emit: Listener | None = None) -> Root:
        """The root with a copy of its code, and with connections of its own."""
        root = Root(self.workdir, code.request, emit or self.emit)
        root.code = code
        return root

    def with_request(self, **changes: Any) -> Root:
        """The root as it was read, under a request with other values in these fields."""
        return self.with_code(replace(self.code, request=replace(self.request, **changes)))

    def with_any_backend(self) -> Root:
        """The root with the backend that its block says, if the folder was never initialized."""
        declared = self.module.backend
        if declared is None or self.code.folder.saved_backend:
            return self
        shape = backend_module(declared.type, declared.block.header).SCHEMA
        settings = plain_settings(complete(read_body(declared.body, shape, self.code.scope), shape), shape)
        return self.with_request(chosen_backend=BackendChoice(declared.type, settings))

    def reread(self) -> Root:
        """The root as its folder is now, for a caller that has just installed something there."""
        return Root(self.workdir, self.request, self.emit, self.code.ask)

    # The parts of the code that most commands want.

    @property
    def files(self) -> Files:
        return self.code.files

    @property
    def module(self) -> Module:
        return self.code.module

    @property
    def config(self) -> Config:
        return self.code.config

    @property
    def variables(self) -> dict[str, Input]:
        return self.code.variables

    @property
    def settings(self) -> Settings:
        return self.code.folder.settings

    @property
    def guards(self) -> Guards:
        return self.code.guards

    @property
    def workspace(self) -> str:
        return self.code.workspace

    @property
    def encryption(self) -> Encryption:
        return self.code.encryption

    @property
    def backend(self) -> BackendChoice:
        return self.code.backend

    def confirm_workspace(self) -> None:
        """Note that the user has typed the workspace's name."""
        self.request = replace(self.request, confirmed_workspace=self.workspace)

    @property
    def needs_naming(self) -> bool:
        """Whether the workspace is protected, and the user has not named it."""
        return self.workspace in self.guards.workspaces and self.request.confirmed_workspace != self.workspace

    def refuse_unnamed_workspace(self) -> None:
        if self.needs_naming:
            raise unnamed_workspace(self.workspace)

    def warn(self, diagnostic: Diagnostic) -> None:
        self.emit(Warned(diagnostic))

    def refuse_changed_sources(self) -> None:
        """As the peers do. It often means other variables than `init` had, and those can choose the state
        too."""
        try:
            _ = self.module.calls and self.code.edited({}).config
        except TrueupError as problem:
            code = DiagnosticCode.MODULE_SOURCE_CHANGED
            if changed := [diagnostic for diagnostic in problem.diagnostics if diagnostic.code is code]:
                raise TrueupError(changed) from None

    def read_file(self, name: str) -> bytes:
        """A file that the user named, such as a saved plan."""
        try:
            return (self.workdir.root / name).read_bytes()
        except OSError as problem:
            raise error(f'Failed to read "{name}"', f"{problem.strerror}.") from None

    def decode_state(self, data: bytes, name: str) -> State:
        """A state file from elsewhere. It is decrypted if need be, but may be in the clear."""
        return decode_state(
            self.encryption.state.decrypt(data, name).data if is_encrypted(data) else data, name
        )

    @cached_property
    def storage(self) -> OpenBackend:
        keep, paths = self.settings.history.keep, self.request.local_paths
        return OpenBackend(self.workdir, self.backend, self.encryption, keep, paths)

    @cached_property
    def store(self) -> StateStore:
        named = self.request.chosen_workspace not in (None, DEFAULT_WORKSPACE)
        # A mistyped name would otherwise start a new state, and plan to create everything again.
        if named and not self.request.may_create_workspace and not self.storage.knows(self.workspace):
            raise no_such_workspace(self.workspace)
        return self.storage.store(self.workspace)

    @property
    def locking(self) -> LockOptions:
        request = self.request
        return LockOptions(request.lock, request.lock_timeout, lambda message: self.emit(Notice(message)))

    @contextmanager
    def locked(self, command: str, edits: bool = True) -> Iterator[StateSession]:
        """Lock the state and recover it. `command` goes in the lock and the history.

        A caller that `edits` the state needs a protected workspace to have been named.
        """
        if edits:
            self.refuse_unnamed_workspace()
        with self.store.session(command, self.warn, self.locking, self.request.fresh_state) as session:
            yield session

    @contextmanager
    def editing(self, command: str, dry_run: bool = False) -> Iterator[State]:
        """A copy of the locked state, which is saved if the block changes it and ends without an error."""
        with self.locked(command, edits=not dry_run) as session:
            state = session.state.copy()
            yield state
            if not dry_run and state != session.state:
                session.save(state)


def no_such_workspace(name: str) -> TrueupError:
    return error(f'Workspace "{name}" doesn\'t exist', f'Create it with "trueup workspace new {name}".')
