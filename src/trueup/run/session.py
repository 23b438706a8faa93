"""The one path of every run: load, lock, recover, run, save."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from trueup.base.addresses import Instance, ModuleInstance
from trueup.base.diagnostics import Diagnostic, Severity, TrueupError, error
from trueup.config.loading.folder import module_file_names
from trueup.config.loading.requirements import provider_requirements
from trueup.config.settings.terragrunt import UNIT_FILE
from trueup.engine.calls.pacing import Pacing
from trueup.engine.calls.retries import Retries
from trueup.engine.calls.widening import SparePlaces
from trueup.engine.calls.width import NARROW
from trueup.engine.changes import Action, Plan, PlanMode, PlanOptions
from trueup.engine.evaluation.run import Run
from trueup.guards.rules import Guards
from trueup.guards.workspaces import misspelt_workspaces
from trueup.hcl.evaluation.scope import Scope
from trueup.providers.protocol import ReadRemoteState
from trueup.run.code import Code
from trueup.run.plugins import Plugins, state_requirements
from trueup.run.root import Root
from trueup.state.format.model import State
from trueup.state.journal.unsettled import refuse_second_create
from trueup.state.recent import RecentWrites
from trueup.state.session.session import StateSession

if TYPE_CHECKING:
    from trueup.engine.planning.hooks import Hooks
    from trueup.engine.trial import Memory, Terms, Trial
    from trueup.run.baseline.record import BaselineRecord
    from trueup.run.variable_record import VariableRecord
    from trueup.state.session.bundle import StateBundle
    from trueup.values.value import Value


@asynccontextmanager
async def open_session(
    root: Root,
    command: str,
    stop: asyncio.Event | None = None,
    *,
    read_only: bool = False,
    read_remote_state: ReadRemoteState | None = None,
) -> AsyncIterator[Session]:
    """Start the providers and take the lock, until the block ends. `read_only` neither locks nor saves."""
    requirements = provider_requirements(root.config)
    store = root.store
    # The peers run these two here whatever the workspace's execution mode.
    if command not in ("console", "import"):
        store.check_runs_locally()
    async with AsyncExitStack() as stack:
        plugins = await stack.enter_async_context(Plugins(root, read_remote_state))
        plugins.require(requirements)
        # The plugins start up while the state is read and the engine imported.
        plugins.prestart()
        locked = None if read_only else stack.enter_context(root.locked(command, edits=False))
        state = locked.state if locked else store.read(None if root.request.fresh_state else root.warn)
        plugins.serve(state)
        plugins.require(state_requirements(state))
        if command not in ("console", "import"):
            plugins.prestart(stored.provider for stored in state.objects.values())
        yield Session(root, plugins, state, locked, stop or asyncio.Event())


async def validate(root: Root, stop: asyncio.Event | None = None) -> None:
    """Check the configuration, without its backend or its variables' values."""
    async with Plugins(root) as plugins:
        plugins.require(provider_requirements(root.config))
        plugins.prestart()
        from trueup.engine import validate

        await validate.validate(Session(root, plugins, State(), None, stop or asyncio.Event()).run())


@dataclass
class Session:
    """One root's code, one pool of providers and one state, for any number of plans and applies."""

    root: Root
    plugins: Plugins
    state: State
    """As last read or saved. Treat it as read-only."""
    locked: StateSession | None
    stop: asyncio.Event
    _verdict: tuple[Plan, Guards, list[Diagnostic]] | None = field(default=None, init=False)
    """The last that policy gave, so that a check before the prompt is not repeated after it."""

    @cached_property
    def pacing(self) -> Pacing:
        request = self.root.request
        spare = SparePlaces(request.roots_at_once) if request.may_widen and not request.parallelism else None
        return Pacing(self.root.settings.limits, self.root.emit, spare)

    def run(self) -> Run:
        """What the engine's operations take."""
        root = self.root
        return Run(
            root.config,
            root.workdir,
            self.plugins,
            root.emit,
            root.workspace,
            root.request.parallelism or NARROW,
            self.stop,
            pacing=self.pacing,
            retries=Retries(
                root.settings.retries, RecentWrites(lambda: self.root.store, self.state).includes
            ),
        )

    async def plan(
        self,
        options: PlanOptions,
        state: State | None = None,
        hooks: Hooks | None = None,
        names_undone: bool = True,
    ) -> Plan:
        """A plan that nobody will see need not name the hand changes that it would undo."""
        from trueup.engine.plan import PlanFailed, plan
        from trueup.run.sensitivity import learn_plan

        if options.mode is not PlanMode.DESTROY:
            _refuse_no_files(self.root.code)
        try:
            with self.pacing.phase("plan"):
                made = await plan(self.run(), state or self.state, self.root.variables, options, hooks)
        except PlanFailed as problem:
            await learn_plan(self.root, problem.plan)
            self._name_undone(problem.plan)
            raise
        await learn_plan(self.root, made)
        if names_undone:
            self._name_undone(made)
        if self.locked:
            made.unsettled = list(dict.fromkeys(str(item.address) for item in self.locked.unsettled))
        return made

    def _name_undone(self, plan: Plan) -> None:
        options = plan.options
        if options.mode is PlanMode.NORMAL and not options.own_targets and plan.config and plan.has_changes:
            from trueup.run.baseline.undoing import undone_by

            try:
                baselines = self.baselines(plan)
            except TrueupError:  # The apply warns of a record that can't be read, and no plan needs it.
                baselines = {}
            plan.undoes = undone_by(plan, baselines)

    async def what_if(self, code: Code, state: State, terms: Terms, memory: Memory) -> Trial:
        """Plan any code, such as from `Code.edited`, against any state. It emits no events."""
        from trueup.engine.trial import try_plan
        from trueup.run.sensitivity import learn_plan

        _refuse_no_files(code)
        self.plugins.require(provider_requirements(code.config))
        run = replace(self.run(), config=code.config, emit=lambda event: None, edited_files=code.edited_files)
        with self.pacing.phase("plan"):
            trial = await try_plan(run, state, code.variables, terms, memory)
        await learn_plan(self.root, trial.plan)
        return trial

    async def _objections(self, plan: Plan, with_policy: bool = True) -> list[Diagnostic]:
        """The errors for which the guards would stop this plan's apply. Their warnings are emitted."""
        root = self.root
        guards = root.guards
        found = list(misspelt_workspaces(root.workspace, guards.workspaces, self.root.storage.knows))
        if guards.types:
            from trueup.guards.types import judge_types

            found += judge_types(plan, guards.types, root.request.allow_destroy)
        if with_policy and (guards.policies or guards.checkers):
            from trueup.guards.policy import judge_policy

            if self._verdict is None or self._verdict[:2] != (plan, guards):
                self._verdict = plan, guards, await judge_policy(plan, guards, self.run())
            found += self._verdict[2]
        for each in found:
            if each.severity is Severity.WARNING:
                root.warn(each)
        return [each for each in found if each.severity is Severity.ERROR]

    async def forewarn(self, plan: Plan) -> None:
        """Warn of whatever would stop this plan's apply. Policy isn't asked about a plan with no changes."""
        for each in await self._objections(plan, with_policy=plan.has_changes):
            summary = f"The apply will be stopped. {each.summary}"
            self.root.warn(replace(each, severity=Severity.WARNING, summary=summary))

    async def check(self, plan: Plan) -> None:
        """Raise what `apply` would before it changes anything, so that nobody is asked in vain."""
        if self.locked and self.locked.unsettled:
            creating = {change.object for change in plan.changes if change.action is Action.CREATE}
            refuse_second_create(self.locked.unsettled, creating)
        if found := await self._objections(plan):
            raise TrueupError(found)

    async def apply(self, plan: Plan) -> State:
        """Carry out a plan of this state, with its own code. What finished is saved, even if this raises."""
        from trueup.engine.apply import apply
        from trueup.engine.graph.loading import load_graph
        from trueup.run.baseline.applying import BaselineKeeper
        from trueup.run.variable_record import may_need_record

        assert plan.config, "a saved plan gets its code from `to_apply`"
        locked = self._writable()
        self.root.refuse_unnamed_workspace()
        await self.check(plan)
        run, finished = replace(self.run(), config=plan.config), False
        graph = await load_graph(run, plan.prior_state, quiet=True) if may_need_record(plan.config) else None
        imported = [change.address for change in plan.changes if change.importing is not None]
        locked.note_imports(plan.prior_state, imported)
        baselines = BaselineKeeper(self.baseline_record(), plan, self.root.warn)
        baselines.begin()
        before = locked.state
        try:
            async with locked.journal(plan.prior_state.copy()) as recorder:
                with self.pacing.phase("apply"):
                    await apply(run, plan, recorder)
            finished = True
        finally:
            self.state = locked.state
            # If the state could not be stored, what the record says of the old one must stand.
            if finished or self.state is not before:
                baselines.end(self.state, finished)
            if graph:
                self.variable_record(plan).note_apply(graph, self.state, finished)
        self._record_versions(plan.options)
        return self.state

    def baseline_record(self) -> BaselineRecord:
        """The record of hand changes, as it is stored now."""
        from trueup.run.baseline.record import BaselineRecord

        return BaselineRecord(self._bundle(), self.state.lineage)

    def baselines(self, plan: Plan) -> dict[Instance, Value]:
        """The objects as the code last accounted for them, where a plan's previous state differs."""
        from trueup.run.baseline.applying import baselines_in

        return baselines_in(self.baseline_record(), plan)

    def variable_record(self, plan: Plan) -> VariableRecord:
        from trueup.run.variable_record import VariableRecord

        return VariableRecord(self._bundle(), self.state.lineage, plan)

    async def import_object(self, address: Instance, id: str) -> None:
        from trueup.engine.importing import import_object

        self.root.refuse_unnamed_workspace()
        state = await import_object(self.run(), self.state, self.root.variables, address, id)
        self._writable().note_imports(state, [address])
        self.save(state)

    async def console(self, planned: bool = False, module: ModuleInstance = ()) -> Scope:
        from trueup.engine.console import open_console

        return await open_console(self.run(), self.state, self.root.variables, planned, module)

    def save(self, state: State) -> None:
        self.state = self._writable().save(state)

    def _record_versions(self, options: PlanOptions) -> None:
        from trueup.state.provider_versions import record_provider_versions

        partial = options.targets or options.excludes or options.invoke
        versions = {source: self.plugins.versions[source] for source in state_requirements(self.state)}
        whole = options.mode is PlanMode.NORMAL and not partial
        record_provider_versions(self._writable().bundle.sidecar, versions, whole)

    def _bundle(self) -> StateBundle:
        return self.locked.bundle if self.locked else self.root.store.bundle()

    def _writable(self) -> StateSession:
        assert self.locked, "a read-only session can't write"
        return self.locked


def _refuse_no_files(code: Code) -> None:
    if not module_file_names(code.files, "."):
        if (code.workdir.root / UNIT_FILE).is_file() and not code.folder.unit:
            raise error(
                "No configuration files",
                'This folder is a Terragrunt unit, so Terragrunt must start trueup. Put "terragrunt run '
                '--tf-path=trueup --" in place of "trueup", or use "trueup stack".',
            )
        raise error(
            "No configuration files",
            "This folder has no .tf file, so a plan would delete everything. Change to the right folder, "
            "or use -destroy if that is what you mean.",
        )
