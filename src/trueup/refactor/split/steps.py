"""Writing a proved split, in an order that is safe to stop at any point.

1. The progress record, and the old root's fence.
2. The outputs that the new root reads, into the old state.
3. The new state. Before this, another run takes the split back and starts again. After it, it carries on.
4. The new root's fence, records and files, then the old root's files.
5. The old state, without what has moved.
6. The new root's `init`. Then the fences go, and last the record.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from trueup.base.addresses import Instance, ObjectAddress
from trueup.base.atomic import sync_folder, write_file
from trueup.base.diagnostics import TrueupError, disk_errors, error, warning
from trueup.base.workdir import Workdir
from trueup.refactor.split import folder
from trueup.refactor.split.division import digest
from trueup.refactor.split.progress import (
    FENCE,
    Progress,
    clear_progress,
    content,
    fingerprint,
    write_progress,
)
from trueup.refactor.split.values import flags_for
from trueup.run.baseline.record import hand_over_baselines, unkept_warning
from trueup.run.initialize import InitOptions, initialize
from trueup.run.request import RunRequest
from trueup.run.root import Root
from trueup.run.variable_record import hand_over_variables
from trueup.state.access.disk import replace_file
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.state.backends.choice import BackendChoice
from trueup.state.format.model import State
from trueup.state.provider_versions import read_provider_versions, record_provider_versions
from trueup.state.session.session import StateSession
from trueup.state.session.store import StateStore
from trueup.state.setup.storage import OpenBackend
from trueup.state.setup.workspaces import select_workspace
from trueup.values.value import Value

COMMAND = "state split"

_FAILED = "Failed to write the split"


@contextmanager
def new_store(root: Root, workdir: Workdir, backend: BackendChoice) -> Iterator[StateStore]:
    """The new root has the old one's encryption and history settings."""
    with OpenBackend(workdir, backend, root.encryption, root.settings.history.keep) as storage:
        yield storage.store(root.workspace)


def refuse_occupied(state: State, location: str) -> None:
    if state.objects or state.outputs:
        raise error(
            "The new state exists already",
            f"{location} is in use, and a split never overwrites a state. Nothing was changed. Name another "
            "folder with -into, or another place with -backend-config.",
        )


@dataclass
class Steps:
    root: Root
    old: StateSession
    """The old state, which is locked."""
    progress: Progress

    @property
    def _workdir(self) -> Workdir:
        return folder.new_workdir(self.root.workdir, (self._here / self.progress.into).resolve())

    @property
    def _here(self) -> Path:
        return self.root.workdir.root

    def start(self, state: State, outputs: Mapping[str, Value]) -> None:
        """`state` is the new root's, and `outputs` are the old root's new ones."""
        progress = self.progress
        with self._new_state() as new:
            refuse_occupied(new.state, new.bundle.location)
            self._refuse_edited_files()
            folder.check_absent(self._workdir.root, [*progress.new_files, *progress.copies], progress.into)
            write_progress(self._here, progress)
            with self._resumable():
                replace_file(self._here / FENCE, progress.fence, 0o666)
                if outputs:
                    self.old.save(replace(self.old.state, outputs={**self.old.state.outputs, **outputs}))
                new.save(state)
                self._carry_on(new)
        self._conclude()

    def resume(self) -> bool:
        """False if it had not got as far as the new state, and so has been taken back."""
        with self._new_state() as new:
            has_begun = self._has_begun(new.state)
            if has_begun:
                with self._resumable():
                    self._catch_up(new)
                    self._carry_on(new)
        if has_begun:
            self._conclude()
        else:
            self._take_back()
        return has_begun

    @contextmanager
    def _new_state(self) -> Iterator[StateSession]:
        if self.progress.new_backend.type == "local":
            # A path such as "../states/network" leads nowhere from a folder that doesn't exist.
            with disk_errors(_FAILED):
                self._workdir.root.mkdir(parents=True, exist_ok=True)
        with (
            new_store(self.root, self._workdir, self.progress.new_backend) as store,
            store.session(COMMAND, self.root.warn, self.root.locking) as session,
        ):
            yield session

    @contextmanager
    def _resumable(self) -> Iterator[None]:
        try:
            with disk_errors(_FAILED):
                yield
        except TrueupError as problem:
            detail = f"No object is lost. Put that right, and run this again:\n    {self.progress.command}"
            raise TrueupError(
                [*problem.diagnostics, *error("The split is unfinished", detail).diagnostics]
            ) from None

    def _has_begun(self, new: State) -> bool:
        division, old = self.progress.division, self.old.state
        if digest(new.objects) == self.progress.digest or (self._workdir.root / FENCE).exists():
            return True
        return bool(new.objects) and (new.objects == division.new_objects(old) or not division.leaving(old))

    def _catch_up(self, new: StateSession) -> None:
        """Another copy of the old code may have been applied since, and then the old state knows best."""
        division = self.progress.division
        if not division.leaving(self.old.state):
            return
        objects = division.new_objects(self.old.state)
        if objects == new.state.objects:
            return
        if new.state.objects and digest(new.state.objects) != self.progress.digest:
            raise error(
                "The new state has changed",
                f"{new.bundle.location} no longer holds what the split wrote, so the old state keeps "
                'its objects. Bring it back with "trueup state rollback" in the new root.',
            )
        is_alike = digest(objects) == digest(new.state.objects)
        # A missing output stops the other root's plan, where a stale one would mislead it.
        new.save(replace(new.state, objects=objects, outputs=new.state.outputs if is_alike else {}))
        if not is_alike:
            detail = 'The new root has them as they are now. Run "trueup apply" there to store its outputs.'
            self.root.warn(warning("Objects changed while the split was unfinished", detail))

    def _carry_on(self, new: StateSession) -> None:
        progress, there = self.progress, self._workdir.root
        self._refuse_edited_files()
        replace_file(there / FENCE, progress.fence, 0o666)
        self._hand_over_records(new)
        folder.fill(self._here, there, progress.new_files, progress.copies)
        for name, file in progress.old_files.items():
            path = self._here / name
            if not file.after:
                path.unlink(missing_ok=True)
            elif fingerprint(content(path)) == file.before:
                with disk_errors(_FAILED):
                    write_file(path, file.after.encode())
        sync_folder(self._here)
        self.old.save(progress.division.remainder(self.old.state))

    def _hand_over_records(self, new: StateSession) -> None:
        division = self.progress.division

        def takes(instance: Instance) -> bool:
            return division.holder(ObjectAddress(instance)) in division.taken

        record_provider_versions(
            new.bundle.sidecar, read_provider_versions(self.old.bundle.sidecar), whole=True
        )
        try:
            hand_over_variables(self.old, new, takes)
            hand_over_baselines(self.old, new, takes)
        except TrueupError as problem:
            self.root.warn(unkept_warning(problem))

    def _refuse_edited_files(self) -> None:
        for name, file in self.progress.old_files.items():
            now = content(self._here / name)
            if fingerprint(now) != file.before and now != file.after.encode():
                detail = (
                    f"{name} is no longer as the split read it, so it was not overwritten. Undo that edit."
                )
                raise error("File changed meanwhile", detail)

    def _conclude(self) -> None:
        self._initialize()
        with self._resumable():
            for each in (self._workdir.root, self._here):
                (each / FENCE).unlink(missing_ok=True)
                sync_folder(each)
            clear_progress(self._here)

    def _initialize(self) -> None:
        root, workdir, taken = self.root, self._workdir, self.progress.division.taken
        variables, calls = (
            {each.removeprefix(kind) for each in taken if each.startswith(kind)}
            for kind in ("var.", "module.")
        )
        flags = flags_for(root, variables, self.progress.new_files)
        new = Root(workdir, RunRequest(flags, root.request.values))
        try:
            if root.workspace != DEFAULT_WORKSPACE:
                select_workspace(workdir, root.workspace)
            folder.share_modules(root.code.folder, workdir, calls)
            initialize(new, InitOptions(install=folder.shared_providers(root.workdir)))
        except TrueupError as problem:
            detail = f'{problem.diagnostics[0].summary}. Run "trueup init" in {self.progress.into}.'
            root.warn(warning("The new root is not initialized", detail))

    def _take_back(self) -> None:
        state = self.old.state.copy()
        for name in self.progress.added_outputs:
            state.outputs.pop(name, None)
        self.old.save(state)
        with disk_errors(_FAILED):
            (self._here / FENCE).unlink(missing_ok=True)
        clear_progress(self._here)
