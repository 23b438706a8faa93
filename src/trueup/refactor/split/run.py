"""One `state split`: worked out, proved, approved and written, or else finished if it was left half done."""

from __future__ import annotations

import asyncio
import os
import posixpath
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from trueup.base.addresses import Target
from trueup.base.diagnostics import error
from trueup.config.files import Files
from trueup.config.loading.folder import module_file_names
from trueup.config.loading.load import load_module
from trueup.config.model import Module
from trueup.editing.copies import throwaway_reason
from trueup.engine.changes import PlanOptions
from trueup.engine.console import open_console
from trueup.engine.graph.loading import load_graph
from trueup.refactor.split import folder, location
from trueup.refactor.split.code import SplitCode, Writer
from trueup.refactor.split.cut import Cut, make_cut, named_items
from trueup.refactor.split.division import Division, digest, holders
from trueup.refactor.split.hazards import (
    refuse_missing_credentials,
    refuse_other_environments,
    refuse_other_states,
    refuse_unsettled,
    warn_of_loose_ends,
)
from trueup.refactor.split.items import REFACTORING_KINDS, Inventory, Item
from trueup.refactor.split.outline import Outline
from trueup.refactor.split.progress import FENCE, OldFile, Progress, content, fingerprint, read_progress
from trueup.refactor.split.proof import Outputs, Proof
from trueup.refactor.split.settings import refuse_overridden_backend
from trueup.refactor.split.steps import COMMAND, Steps, new_store, refuse_occupied
from trueup.run.root import Root
from trueup.run.session import Session, open_session
from trueup.state.backends.choice import BackendChoice
from trueup.state.format.model import State
from trueup.state.sidecars import FORMAT_VERSION


@dataclass(frozen=True)
class Request:
    into: str
    """Relative to the root."""
    targets: Sequence[Target]
    backend_config: Sequence[str] = ()
    refresh: bool = True
    dry_run: bool = False
    allow_shared: bool = False
    """Whether to go on though other environments may use the code."""


Approve = Callable[[Outline], Awaitable[bool]]


async def split(
    root: Root,
    request: Request,
    approve: Approve,
    stop: asyncio.Event | None = None,
    waiting: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> Outline:
    """`approve` is asked while the old state is locked, and nothing is written unless it says yes.

    `waiting` is entered while variables are asked for.
    """
    if root.code.folder.unit:
        # The new root and its state would be made in the copy as well, and be lost with it.
        reason = throwaway_reason(root.workdir, min(root.module.files, default="."))
        raise error(
            "Can't split a Terragrunt unit",
            f'{reason}. Write the new unit by hand, and move its objects with "state mv".',
        )
    named = named_items(request.targets)
    there = (root.workdir.root / request.into).resolve()
    request = replace(request, into=os.path.relpath(there, root.workdir.root))
    if not request.dry_run:
        root.refuse_unnamed_workspace()
    if progress := read_progress(root.workdir.root):
        if outline := await _resume(root, request, named, progress, approve):
            return outline
        # Taking the earlier run back has changed the folder.
        with root.reread() as restored:
            return await split(restored, request, approve, stop, waiting)
    if _is_done(root, there, named):
        return Outline(request.into, "done")
    folder.check_free(root.workdir, folder.new_workdir(root.workdir, there), request.into)
    with waiting():
        _ = root.variables  # Nobody should hold the lock while they type.
    outputs = Outputs(root)
    async with open_session(root, COMMAND, stop, read_remote_state=outputs) as session:
        return await _Split(session, request, there).run(named, outputs, approve)


async def _resume(
    root: Root, request: Request, named: set[Item], progress: Progress, approve: Approve
) -> Outline | None:
    """None if the earlier run was taken back."""
    asked = request.into, sorted(map(str, named)), root.workspace
    if asked != (progress.into, progress.addresses, progress.workspace):
        detail = f'Finish it first, in the workspace "{progress.workspace}":\n    {progress.command}'
        raise error("Another split is unfinished", detail)
    outline = Outline(progress.into, "unfinished", progress.new_backend.type)
    outline.new_files, outline.old_files = (
        sorted([*progress.new_files, *progress.copies]),
        [*progress.old_files],
    )
    # Half-edited code may not load, and the backend is the same in the finished code.
    finished = root.with_code(
        root.code.edited({name: file.after for name, file in progress.old_files.items()})
    )
    with finished, finished.locked(COMMAND, edits=False) as old:
        if old.state.lineage != progress.lineage:
            detail = f"It is of another state than {old.bundle.location}. Go back to that one."
            raise error("Another split is unfinished", detail)
        if not await approve(outline):
            return outline
        return replace(outline, status="done") if Steps(finished, old, progress).resume() else None


def _is_done(root: Root, there: Path, named: set[Item]) -> bool:
    """A run may have been killed after its last step."""
    files = Files(folder.new_workdir(root.workdir, there))
    if named & _blocks(root.module) or not there.is_dir() or not module_file_names(files, "."):
        return False
    stored = {Item.holding(address.instance) for address in root.store.read().objects}
    return named.isdisjoint(stored) and named <= _blocks(load_module(files, ".", lambda warning: None))


def _blocks(module: Module) -> set[Item]:
    return {*map(Item.of_resource, module.resources), *(Item("module", name) for name in module.calls)}


class _Split:
    def __init__(self, session: Session, request: Request, there: Path) -> None:
        self._session, self._root, self._request = session, session.root, request
        self._workdir = folder.new_workdir(self._root.workdir, there)

    async def run(self, named: set[Item], outputs: Outputs, approve: Approve) -> Outline:
        session, root, stored = self._session, self._root, self._session.state
        assert session.locked
        inventory = Inventory(await load_graph(session.run(), stored, quiet=True), root.files)
        cut, division = self._divide(inventory, named)
        refuse_overridden_backend(inventory)
        if self._request.backend_config and not root.module.backend:
            raise error(
                "Missing backend configuration", "This root has no backend block for -backend-config."
            )
        refuse_other_states(root)
        refuse_unsettled(session.locked, division)
        old_backend = location.public(root.backend, root.workdir)
        backend = location.new_backend(
            old_backend, root.workdir, self._workdir.root, self._request.backend_config
        )
        refuse_missing_credentials(root, old_backend, stored.lineage)
        place = self._probe(backend)

        options = PlanOptions(refresh=self._request.refresh)
        baseline = await session.plan(options)
        scope = await open_console(session.run(), baseline.prior_state, root.variables)
        objects = division.new_objects(stored)
        writer = Writer(root, inventory, cut, self._workdir)
        code = writer.write(scope, objects, baseline.file_hashes, old_backend, backend)
        refuse_other_environments(root, code, division, self._request.allow_shared)
        fingerprints = {name: self._as_read(name) for name in code.old}
        proved = self._on_disk(code.copies | code.read)
        exported = {each.name: each.stored for each in code.exports if not each.value.is_null}
        added = {
            name: value
            for name, value in exported.items()
            if cut.new_reads_old and name not in stored.outputs
        }
        taken = {name: value for name, value in stored.outputs.items() if Item("output", name) in cut.new}
        new = replace(stored, objects=objects, outputs=(exported if cut.old_reads_new else {}) | taken)
        new = replace(new, lineage="", serial=0, check_results=None)
        old = division.remainder(replace(stored, outputs=stored.outputs | added))
        await Proof(session, outputs, options, baseline, cut, code).run(old, new, self._workdir.root, backend)
        folder.check_absent(self._workdir.root, [*code.new, *code.copies, FENCE], self._request.into)
        folder.check_absent(root.workdir.root, [FENCE], "This root")
        warn_of_loose_ends(root, cut, code, old_backend)

        outline = self._outline(cut, code, new)
        outline.backend, outline.location, outline.has_changes = backend.type, place, baseline.has_changes
        if not await approve(outline):
            return outline
        for name, now in self._on_disk(code.copies).items():
            if now != proved[name]:
                detail = (
                    f"{name} is no longer as the split read it. Nothing was changed. Run the command again."
                )
                raise error("File changed meanwhile", detail)
        progress = Progress(
            FORMAT_VERSION,
            self._request.into,
            sorted(map(str, named)),
            root.workspace,
            stored.lineage,
            backend.to_json(),
            division,
            digest(objects),
            sorted(added),
            code.new,
            sorted(code.copies),
            {name: OldFile(fingerprints[name], text) for name, text in code.old.items()},
        )
        Steps(root, session.locked, progress).start(new, added)
        return replace(outline, status="done")

    def _as_read(self, name: str) -> str:
        """The fingerprint of a file of the old root, as the code was read from it."""
        files, (place, base) = self._root.files, posixpath.split(name)
        return fingerprint(files.peek(name).text.encode() if base in files.names(place) else b"")

    def _on_disk(self, names: Iterable[str]) -> dict[str, str]:
        return {name: fingerprint(content(self._root.workdir.root / name)) for name in sorted(names)}

    def _divide(self, inventory: Inventory, named: set[Item]) -> tuple[Cut, Division]:
        objects = self._session.state.objects
        homes = holders(inventory.config, self._session.state)
        managed = self._session.state.managed_addresses()
        # An object whose block is gone still needs its provider, to be deleted.
        providers = {(homes[each.instance], inventory.provider(objects[each].provider)) for each in managed}
        cut = make_cut(inventory, named, sorted((home, block) for home, block in providers if block))
        if named.isdisjoint(homes[address.instance] for address in managed):
            detail = "The state has no object at these addresses. Apply them first, or move the code by hand."
            raise error("Nothing to split", detail)
        renamed = {str(each): str(home) for each, home in homes.items() if home != Item.holding(each)}
        return cut, Division({*map(str, cut.new)}, {*map(str, cut.new - cut.old)}, renamed)

    def _probe(self, backend: BackendChoice) -> str:
        """Where the new state goes, once it is known to be free."""
        if backend.type == "pg":
            # Connecting makes the schema, which a dry run must not. The same is checked under the lock.
            return f"schema {backend.settings['schema_name']}"
        with new_store(self._root, self._workdir, backend) as store:
            state, place = store.read(), store.location
        if backend.type == "local":
            place = os.path.relpath(self._workdir.root / place, self._root.workdir.root)
        refuse_occupied(state, place)
        return place

    def _outline(self, cut: Cut, code: SplitCode, new: State) -> Outline:
        def names(items: set[Item]) -> list[str]:
            return sorted(str(item) for item in items if item.kind not in ("terraform", *REFACTORING_KINDS))

        return Outline(
            self._request.into,
            objects=[str(address) for address in new.managed_addresses()],
            moved=names(cut.new - cut.old),
            shared=names(cut.new & cut.old),
            reader="new" if cut.new_reads_old else "old" if cut.old_reads_new else "",
            outputs=sorted(each.name for each in code.exports),
            new_files=sorted({*code.new, *code.copies}),
            old_files=sorted(code.old),
        )
