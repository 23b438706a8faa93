"""One run block at work: its plan, its apply, and later the destroying of what it made."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from trueup.base.addresses import Instance
from trueup.base.diagnostics import Diagnostic, TrueupError, has_errors, warning
from trueup.config.tests.runs import RunBlock
from trueup.engine.apply import apply
from trueup.engine.calls.connections import disconnect
from trueup.engine.changes import PlanMode, PlanOptions
from trueup.engine.evaluation.run import Run
from trueup.engine.events import Event, ProvisionerFinished, ProvisionerOutput, Warned
from trueup.engine.plan import PlanFailed, plan
from trueup.providers.protocol import Providers
from trueup.state.format.model import State
from trueup.testing.harness import RunHarness, missing_targets, under_test, unprotected
from trueup.testing.judging import against_expectations, before_apply, check_assertions
from trueup.testing.leftovers import RealObjectRecorder, RealObjects
from trueup.testing.results import Cleanup, RunResult, Verdict
from trueup.testing.scopes import AssertionScope, Variables, root_outputs
from trueup.values.value import Value


class Trial:
    def __init__(self, run: Run, variables: Variables, known_early: bool) -> None:
        """`run` has the module under test as it was written."""
        file, self.block = variables.file, variables.run
        self.harness = RunHarness(file, self.block, run.config, variables.scope, known_early)
        self._run = replace(run, config=under_test(file, self.block, run.config), harness=self.harness)
        self._variables = variables
        self.result = RunResult(self.block, Verdict.ERROR, config=self._run.config)
        self.result.diagnostics += missing_targets(self.block.overrides, [run.config])

    @property
    def outputs(self) -> Value:
        return root_outputs(self.harness.frame)

    async def plan(self, state: State) -> None:
        """For a run that applies, a pass means only that there is a plan to apply."""

        async def work(run: Run) -> None:
            await disconnect(run.providers)
            try:
                self.result.plan = await plan(run, state, self._variables.for_module(), _options(self.block))
            except PlanFailed as problem:
                self.result.plan = problem.plan
                raise

        found = await _diagnosed(self._run, work)
        if self.result.plan is None:
            self.result.diagnostics += found
        elif self.block.applies:
            self.result.diagnostics += before_apply(self.block, found)
            self.result.verdict = Verdict.ERROR if has_errors(found) else Verdict.PASS
        else:
            self._judge(found)

    async def apply(self, cleanup: Cleanup, real: RealObjects) -> None:
        """`cleanup.state` follows each change as it is made."""
        planned = self.result.plan
        assert planned
        recorder = RealObjectRecorder(cleanup.state, real, self.harness.mocked)
        self.result.state = cleanup.state
        self._judge(await _diagnosed(self._run, lambda run: apply(run, planned, recorder)))

    async def destroy(self, cleanup: Cleanup, real: RealObjects, providers: Providers) -> None:
        async def work(run: Run) -> None:
            await disconnect(run.providers)
            options = PlanOptions(PlanMode.DESTROY)
            planned = await plan(run, cleanup.state, self._variables.for_module(), options)
            cleanup.state = planned.prior_state.copy()
            await apply(run, planned, RealObjectRecorder(cleanup.state, real, self.harness.mocked))

        # It has a stop of its own, since an interrupt must not keep it from its work.
        run = replace(
            self._run, config=unprotected(self._run.config), providers=providers, stop=asyncio.Event()
        )
        cleanup.diagnostics = await _diagnosed(run, work)

    def _judge(self, found: list[Diagnostic]) -> None:
        result = self.result
        result.diagnostics += against_expectations(self.block, found)
        if has_errors(result.diagnostics):
            result.verdict = Verdict.ERROR
            return
        scope = AssertionScope(self.harness.frame, self._variables.scope)
        result.verdict, failures = check_assertions(self.block.assertions, scope)
        result.diagnostics += [*self._unused_variables(), *failures]

    def _unused_variables(self) -> list[Diagnostic]:
        return [
            warning(
                "Value for undeclared variable",
                f'The module under test has no variable "{name}", and nothing in this run refers to it.',
                attribute.name_span,
            )
            for name, attribute in self.block.variables.items()
            if name not in self._run.config.module.variables and not self._variables.was_used(attribute)
        ]


def _options(block: RunBlock) -> PlanOptions:
    mode = PlanMode.REFRESH_ONLY if block.refresh_only else PlanMode.NORMAL
    return PlanOptions(mode, block.refresh, block.targets, replace=block.replace)


async def _diagnosed(run: Run, work: Callable[[Run], Awaitable[None]]) -> list[Diagnostic]:
    """The warnings and errors of some work. Of its progress, only a failed provisioner's output is kept."""
    found = []
    printed: dict[Instance, list[str]] = {}

    def listen(event: Event) -> None:
        match event:
            case Warned(diagnostic):
                found.append(diagnostic)
            case ProvisionerOutput(address, _, line):
                printed.setdefault(address, []).append(f"  {line}")
            case ProvisionerFinished(address, _, failed):
                lines = printed.pop(address, [])
                if failed and lines:
                    found.append(warning(f"A provisioner of {address} failed", "\n".join(lines)))

    try:
        await work(replace(run, emit=listen))
    except TrueupError as problem:
        found += problem.diagnostics
    return found
