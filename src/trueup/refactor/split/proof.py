"""Planning both roots as they would be after a split, to show that neither plan gains or loses a change."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from trueup.base.addresses import Mode, ObjectAddress
from trueup.base.diagnostics import TrueupError, error
from trueup.config.loading.requirements import provider_requirements
from trueup.engine.changes import Action, Change, Plan, PlanOptions
from trueup.engine.trial import Memory, Terms
from trueup.install.packages.lockfile import LOCK_FILE
from trueup.install.providers.installer import install_providers
from trueup.providers.protocol import DATA_SOURCE
from trueup.refactor.split import folder
from trueup.refactor.split.code import SplitCode
from trueup.refactor.split.cut import Cut
from trueup.refactor.split.values import flags_for, value_files
from trueup.render.style import abridged
from trueup.run.code import Code
from trueup.run.initialize import install_modules
from trueup.run.plugins import Plugins, state_requirements, stored_outputs
from trueup.run.request import RunRequest
from trueup.run.root import Root
from trueup.run.session import Session
from trueup.state.backends.choice import BackendChoice
from trueup.state.format.model import State
from trueup.values.equality import same
from trueup.values.paths import unknown_as_null
from trueup.values.value import Value

_MOST_LISTED = 20


class Outputs:
    """Answers `terraform_remote_state`, and stands in for the state that is not written yet."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self.pretended: dict[str, Mapping[str, Value]] = {}
        """By the data source's address."""

    async def __call__(self, config: Value) -> Mapping[str, Value]:
        address = str(DATA_SOURCE.get(""))
        if address not in self.pretended:
            return await stored_outputs(self.root, config)
        encryption = self.root.encryption
        try:
            encryption.remote_state(address).decrypt(encryption.state.encrypt(b"{}"), address)
        except TrueupError:
            detail = (
                f"The state is encrypted, and {address} would have no key to it. Give "
                "remote_state_data_sources a default with the state's method, and run this again."
            )
            raise error("One root could not read the other's state", detail) from None
        return self.pretended[address]


@dataclass
class Proof:
    session: Session
    outputs: Outputs
    options: PlanOptions
    baseline: Plan
    cut: Cut
    code: SplitCode
    """It gains the files that the new root turns out to read, and its lock file."""

    async def run(self, old: State, new: State, destination: Path, backend: BackendChoice) -> None:
        if self.code.data_source:
            read = old if self.cut.new_reads_old else new
            self.outputs.pretended[f"data.terraform_remote_state.{self.code.data_source}"] = read.outputs
        with folder.rehearsal(destination) as stand_in, _explained("The new root"):
            plans = [await self._plan_new(new, stand_in, backend)]
        with _explained("This root"):
            plans.append(await self._plan_old(old))
        if faults := list(self._faults(plans)):
            listed = "".join(f"\n  {fault}" for fault in abridged(faults, _MOST_LISTED))
            advice = 'Run "trueup apply" first. ' if self.baseline.has_changes else ""
            raise error(
                "The split would change what is planned",
                f"Nothing was written, since plans of the two roots would have these:{listed}\n\n{advice}"
                "A value that depends on the root's folder, such as abspath(path.root), must be spelt out.",
            )

    def _request(self, variables: Collection[str], files: Collection[str]) -> RunRequest:
        """The command's own, for a root that has these variables and variables files."""
        root = self.session.root
        values = {name: given.value for name, given in root.code.answers.items()} | {**root.request.values}
        return replace(
            root.request,
            variable_flags=flags_for(root, variables, files),
            values={name: value for name, value in values.items() if name in variables},
        )

    async def _plan(self, session: Session, code: Code, state: State) -> Plan:
        terms, memory = Terms(refresh=self.options.refresh), Memory(self.baseline.timestamp)
        trial = await session.what_if(code, state, terms, memory)
        if trial.failure:
            raise trial.failure
        return trial.plan

    async def _plan_old(self, state: State) -> Plan:
        root = self.session.root
        gone = {item.name for item in self.cut.new - self.cut.old if item.kind == "var"}
        request = self._request(root.module.variables.keys() - gone, value_files(root))
        edited = replace(root.code.edited(self.code.old), request=request, ask=None)
        self.outputs.root = root.with_code(edited)
        return await self._plan(self.session, edited, state)

    async def _plan_new(self, state: State, stand_in: Path, backend: BackendChoice) -> Plan:
        code, old = self.code, self.session.root.workdir
        workdir = folder.new_workdir(old, stand_in)
        # Which root reads a file shows only in its plan, so the stand-in gets every one. It gets no
        # provider, which this process has imported already.
        lock = [LOCK_FILE] if (old.root / LOCK_FILE).exists() else []
        folder.fill(old.root, stand_in, code.new, [*code.copies - code.providers, *code.read, *lock])
        calls = {item.name for item in self.cut.new if item.kind == "module"}
        folder.share_modules(self.session.root.code.folder, workdir, calls)
        request = self._request({item.name for item in self.cut.new if item.kind == "var"}, code.new)
        workspace = self.session.root.workspace
        root = Root(
            workdir,
            replace(request, chosen_backend=backend, chosen_workspace=workspace, chosen_environment=None),
        )
        install_modules(root, False, lambda line: None)
        required = state_requirements(state) | provider_requirements(root.config)
        install_providers(workdir, required, folder.shared_providers(old), lambda line: None)
        if (stand_in / LOCK_FILE).exists():
            code.new[LOCK_FILE] = root.files.peek(LOCK_FILE).text
        outputs = Outputs(root)
        outputs.pretended = self.outputs.pretended
        with root:
            async with Plugins(root, outputs) as plugins:
                plugins.serve(state)
                plugins.require(required)
                plan = await self._plan(
                    Session(root, plugins, state, None, self.session.stop), root.code, state
                )
        code.copies |= code.read & plan.file_hashes.keys()
        return plan

    def _faults(self, plans: list[Plan]) -> Iterator[str]:
        before = _changes(self.baseline)
        for plan in plans:
            for address, change in _changes(plan).items():
                if fault := _difference(before.pop(address, None), change):
                    yield f"{address}: {fault}"
            for name, output in plan.outputs.items():
                if output.action is not Action.NOOP and not self.baseline.has_changes:
                    yield f"output.{name}: its value would change"
        yield from (f"{address}: neither root would have it" for address in before)


@contextmanager
def _explained(which: str) -> Iterator[None]:
    try:
        yield
    except TrueupError as problem:
        detail = f"{which} could not be planned as it would be after the split. Nothing was written."
        raise TrueupError(
            [*error("The split can't be proved", detail).diagnostics, *problem.diagnostics]
        ) from None


def _changes(plan: Plan) -> dict[ObjectAddress, Change]:
    return {each.object: each for each in plan.changes if each.address.resource.mode is Mode.MANAGED}


def _difference(before: Change | None, after: Change) -> str:
    """It names attributes, and never a value."""
    old, new = (unknown_as_null(change.after).data or {} for change in (before or after, after))
    names = [name for name in new if name in old and not same(old[name], new[name])]
    if before and not names and (before.action, before.moved_from) == (after.action, after.moved_from):
        return ""
    if after.replace_paths:
        names = [str(path[0]) for path in after.replace_paths if path]
    action = "replace" if after.action.replaces else after.action.value[0]
    return f"{action}, for {', '.join(dict.fromkeys(names))}" if names and after.before.is_present else action
