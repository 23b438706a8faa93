"""Running a suite's files one after another, each with states of its own that are destroyed at its end."""

from __future__ import annotations

import asyncio
import posixpath
import time
import uuid
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count

from trueup.base.diagnostics import TrueupError, has_errors, suggestion, warning
from trueup.config.loading.inputs import Inputs, VariableFlag, automatic_files
from trueup.config.loading.static import static_scope
from trueup.config.tests.runs import RunBlock, RunFile
from trueup.engine.calls.pacing import Pacing
from trueup.engine.calls.retries import Retries
from trueup.engine.calls.width import NARROW
from trueup.engine.evaluation.run import Run
from trueup.engine.validate import validate
from trueup.functions.table import FunctionContext, functions
from trueup.hcl.evaluation.scope import Scope
from trueup.run.plugins import Plugins
from trueup.run.root import Root
from trueup.state.access.disk import replace_file
from trueup.state.format.file import encode_state
from trueup.state.format.model import State
from trueup.state.history import seal
from trueup.testing.harness import missing_targets, under_test
from trueup.testing.leftovers import RealObjects, leftover_warnings
from trueup.testing.order import awaited_runs
from trueup.testing.results import Cleanup, FileResult, Reporter, RunResult, Verdict
from trueup.testing.scopes import Variables
from trueup.testing.trial import Trial
from trueup.values.value import Value


async def run_suite(
    root: Root, only: Sequence[str], reporter: Reporter, stop: asyncio.Event
) -> tuple[list[FileResult], bool]:
    """The results, and whether all went well. With `only`, just those files are run."""
    files = _chosen_files(root, only)
    Plugins(root).require(root.code.suite.requirements())
    reporter.found(files)
    for diagnostic in leftover_warnings(root):
        root.warn(diagnostic)
    pacing = Pacing(root.settings.limits, root.emit)
    results = [await _FileRun(root, file, reporter, stop, pacing).run() for file in files]
    passed = not stop.is_set() and all(result.verdict <= Verdict.PASS for result in results)
    reporter.concluded(results, passed)
    return results, passed


async def validate_suite(root: Root, stop: asyncio.Event) -> None:
    """Check each module that the test files run in place of the root."""
    suite = root.code.suite
    first_uses = {
        suite.modules[run].folder: under_test(file, run, suite.modules[run])
        for file in reversed(suite.files)
        for run in reversed(file.runs)
        if run.module
    }
    async with Plugins(root, others=suite.modules.values()) as plugins:
        plugins.require(suite.requirements())
        for config in first_uses.values():
            await validate(Run(config, root.workdir, plugins, root.emit, root.workspace, stop=stop))


def _chosen_files(root: Root, only: Sequence[str]) -> list[RunFile]:
    files = {file.name: file for file in root.code.suite.files}
    wanted = {posixpath.normpath(name) for name in only}
    for name in sorted(wanted - files.keys()):
        root.warn(warning("Unknown test file", f"There is no test file {name}.{suggestion(name, files)}"))
    return [file for name, file in files.items() if not only or name in wanted]


class _FileRun:
    def __init__(
        self, root: Root, file: RunFile, reporter: Reporter, stop: asyncio.Event, pacing: Pacing
    ) -> None:
        self._root, self._file, self._reporter, self._stop = root, file, reporter, stop
        self._pacing = pacing
        self._result = FileResult(file.name, [])
        self._outputs: dict[str, Value] = {}
        self._applied: dict[str, tuple[Trial, Cleanup]] = {}
        """By state key, the last run that applied."""
        self._real_objects = defaultdict[str, RealObjects](lambda: RealObjects(root, file.name))
        """By state key."""
        self._halted = False
        self._inputs = _inputs(root, file)

    async def run(self) -> FileResult:
        file, suite = self._file, self._root.code.suite
        self._reporter.file_started(file.name)
        configs = [suite.root, *map(suite.config, file.runs)]
        self._result.diagnostics += missing_targets(file.overrides, configs)
        watcher = asyncio.ensure_future(self._tell_when_interrupted())
        async with self._plugins() as plugins, self._plugins() as fresh:
            try:
                await self._run_blocks(plugins)
            finally:
                self._reporter.tearing_down(file.name)
                # A provider that was asked to stop may refuse all further work.
                await self._tear_down(fresh if self._stop.is_set() else plugins)
                watcher.cancel()
        self._reporter.file_finished(self._result)
        return self._result

    def _plugins(self) -> Plugins:
        plugins = Plugins(self._root, others=self._root.code.suite.modules.values())
        plugins.require(self._root.code.suite.requirements())
        return plugins

    async def _run_blocks(self, plugins: Plugins) -> None:
        tasks: dict[RunBlock, asyncio.Task[RunResult]] = {}

        async def in_turn(block: RunBlock, earlier: list[RunBlock]) -> RunResult:
            for other in earlier:
                await tasks[other]
            if self._halted or self._stop.is_set():
                return RunResult(block)
            self._reporter.run_started(self._file.name, block.name)
            started, clock = datetime.now(UTC), time.monotonic()
            # Each plan and apply ends the providers that it finds, so runs that overlap can't share them.
            async with self._plugins() if block.parallel else nullcontext(plugins) as own:
                result = await self._run_block(block, own)
            self._halted |= result.verdict is Verdict.ERROR
            return replace(result, started=started, seconds=time.monotonic() - clock)

        for block, earlier in awaited_runs(self._file).items():
            tasks[block] = asyncio.create_task(in_turn(block, earlier))
        try:
            for task in tasks.values():
                result = await task
                self._reporter.run_finished(self._file.name, result)
                self._result.runs.append(replace(result, plan=None, state=None))
        finally:
            # Even after a bug, nothing may still be creating objects while they are destroyed.
            self._halted = True
            await asyncio.gather(*tasks.values(), return_exceptions=True)

    async def _run_block(self, block: RunBlock, plugins: Plugins) -> RunResult:
        trial = await self._planned(block, plugins)
        result = trial.result
        if block.applies and result.plan and result.verdict is Verdict.PASS:
            cleanup = Cleanup(block.name, result.plan.prior_state.copy())
            self._applied[block.state_key] = trial, cleanup
            await trial.apply(cleanup, self._real_objects[block.state_key])
        if result.verdict is not Verdict.ERROR:
            self._outputs[block.name] = trial.outputs
        result.diagnostics = list(dict.fromkeys(result.diagnostics))
        return result

    async def _planned(self, block: RunBlock, plugins: Plugins) -> Trial:
        """Terraform leaves a mock's values unknown in a plan, and OpenTofu knows them at once.

        A test written for either must pass, and a plan changes nothing, so the other way gets a try too.
        """
        root, config = self._root, self._root.code.suite.config(block)
        run = Run(
            config,
            root.workdir,
            plugins,
            root.emit,
            root.workspace,
            root.request.parallelism or NARROW,
            self._stop,
        )
        run = replace(run, pacing=self._pacing, retries=Retries(root.settings.retries))
        names = static_scope(config.module, self._inputs, root.workdir, root.workspace, config.folder).names
        context = FunctionContext(root.workdir, applying=True, plan_time=datetime.now(UTC))
        base = Scope(names, functions(context))
        variables = Variables(self._file, block, config.module, self._inputs, self._outputs, base)
        state = self._applied[block.state_key][1].state if block.state_key in self._applied else State()
        is_tofu = ".tofutest." in self._file.name
        first = Trial(run, variables, known_early=is_tofu)
        await first.plan(state)
        if first.result.verdict is Verdict.PASS or not first.harness.chose_timing or self._stop.is_set():
            return first
        second = Trial(run, variables, known_early=not is_tofu)
        await second.plan(state)
        return second if second.result.verdict < first.result.verdict else first

    async def _tear_down(self, plugins: Plugins) -> None:
        position = {block: index for index, block in enumerate(self._file.runs)}
        for trial, cleanup in sorted(self._applied.values(), key=lambda pair: -position[pair[0].block]):
            if not cleanup.left:
                continue
            self._reporter.tearing_down(self._file.name, cleanup.run)
            await trial.destroy(cleanup, self._real_objects[trial.block.state_key], plugins)
            if cleanup.left or has_errors(cleanup.diagnostics):
                self._save(cleanup)
                self._result.failed_cleanups.append(cleanup)
                self._reporter.not_cleaned(self._file.name, cleanup)
        for real in self._real_objects.values():
            self._result.diagnostics += real.close()

    def _save(self, cleanup: Cleanup) -> None:
        """Keep the state of what is left, under a name that no earlier one has."""
        folder = self._root.workdir.root
        names = (f"errored_test{f'.{number}' if number > 1 else ''}.tfstate" for number in count(1))
        name = next(name for name in names if not (folder / name).exists())
        state = replace(cleanup.state, lineage=str(uuid.uuid4()), serial=1)
        data = encode_state(state)
        try:
            replace_file(folder / name, seal(self._root.encryption.state, data, state))
            cleanup.saved_as = name
        except TrueupError as problem:
            cleanup.diagnostics += problem.diagnostics

    async def _tell_when_interrupted(self) -> None:
        await self._stop.wait()
        if pending := [cleanup for _, cleanup in self._applied.values() if cleanup.left]:
            self._reporter.interrupted(self._file.name, pending)


def _inputs(root: Root, file: RunFile) -> Inputs:
    """The test directory's own variables files serve the tests in it, and flags win over them."""
    folder = posixpath.dirname(file.name)
    own = [VariableFlag("var-file", name) for name in automatic_files(root.files, folder)] if folder else []
    return Inputs.gather(root.files, [*own, *root.request.variable_flags]).with_values(root.request.values)
