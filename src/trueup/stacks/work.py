"""Carrying out one job, in a worker's process."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import replace

from trueup.base.diagnostics import Diagnostic, Source, Span, TrueupError, error, warning
from trueup.engine.changes import Action, Plan, PlanMode, PlanOptions
from trueup.engine.events import Event, Warned
from trueup.engine.plan import PlanFailed
from trueup.render.activity import only_reads
from trueup.render.markdown import Review
from trueup.render.plan import plan_text
from trueup.render.progress import Progress
from trueup.render.tally import Tally, visible_changes
from trueup.repository.environments import from_top
from trueup.repository.opening import ensure_providers, environment_root, with_backend, with_modules
from trueup.repository.project import Checkout
from trueup.repository.recall import recalling
from trueup.repository.unit_opening import open_unit
from trueup.run.failures import explain
from trueup.run.planfile import SavedPlan, decode_saved_plan, encode_saved_plan, write_plan
from trueup.run.root import Root
from trueup.run.session import Session, open_session
from trueup.run.terragrunt.files import is_unit
from trueup.secrets.known import current, own_secrets
from trueup.secrets.marking import hidden_diagnostic
from trueup.stacks.approval import refuse_departures
from trueup.stacks.jobs import Job, Outcome, Site, Step
from trueup.stacks.neighbours import seen_from_top, survey_options, workspace_states
from trueup.stacks.reads import is_remote_state, states_read
from trueup.stacks.resuming import refuse_blind_repeat
from trueup.stacks.upstream import Upstream, planned_outputs
from trueup.state.format.file import encode_state
from trueup.state.locks.liveness import LEASE_SECONDS


async def perform(job: Job, checkout: Checkout, say: Callable[[str], None], stop: asyncio.Event) -> Outcome:
    """It never raises: a failure is among the outcome's diagnostics."""
    with own_secrets() as secrets, recalling(job.command):
        work = _Work(job, checkout, lambda text: say(secrets.hide(text)), stop)
        try:
            await work.run()
        except Exception as problem:
            work.outcome.diagnostics += explain(problem, checkout.env)
        return _fit_to_send(work.outcome, job.unit.folder, work.shown_name)


def _fit_to_send(outcome: Outcome, folder: str, shown_name: Callable[[str], str]) -> Outcome:
    """Without secrets in what is to be shown, since the process that shows it doesn't know them."""
    hide = current().hide_data
    return replace(
        outcome,
        diagnostics=from_top(
            map(_with_source_hidden, map(hidden_diagnostic, outcome.diagnostics)), folder, shown_name
        ),
        text=hide(outcome.text),
        review=outcome.review and outcome.review._replace(entries=hide(outcome.review.entries)),
        report=hide(outcome.report),
        unmanaged={key: (digest, hide(text)) for key, (digest, text) in outcome.unmanaged.items()},
    )


def _with_source_hidden(diagnostic: Diagnostic) -> Diagnostic:
    """A diagnostic takes its file's text along, to quote from."""
    if not (span := diagnostic.span) or not current():
        return diagnostic
    text = span.source.text
    parts = text[: span.start], span.text, text[span.end :]
    before, fault, after = ("\n".join(map(current().hide, part.split("\n"))) for part in parts)
    if (shown := before + fault + after) == text:
        return diagnostic
    return replace(diagnostic, span=Span(Source(span.source.name, shown), len(before), len(before + fault)))


class _Work:
    def __init__(self, job: Job, checkout: Checkout, say: Callable[[str], None], stop: asyncio.Event) -> None:
        self.job, self.request, self.checkout, self.stop = job, job.request, checkout, stop
        self.outcome = Outcome()
        self._progress = Progress(say, job.request.style, live=False)
        self._progress.applying = True
        self._plan_file: str | None = None
        self.shown_name: Callable[[str], str] = str
        """Names a file from the unit's folder. A Terragrunt unit runs in a copy, which lies elsewhere."""

    async def run(self) -> None:
        async with AsyncExitStack() as stack:
            ticking = asyncio.ensure_future(self._tick())
            stack.callback(ticking.cancel)
            self.outcome.is_terragrunt = is_unit(self.checkout.top / self.job.unit.folder)
            if not self.outcome.is_terragrunt:
                root = environment_root(self.job.unit, self.checkout, self.request.for_roots, self._listen)
            elif self.job.step is Step.INSPECT and not self.request.unmanaged:
                # Terragrunt has given the order, and to open a unit would run its hooks.
                self.outcome.reads = set()
                return
            else:
                root = await self._open_unit(stack)
            if self.job.resumed:
                # The lost worker's lock is taken over once its heartbeat has been silent for a whole lease.
                root = root.with_request(lock_timeout=max(root.request.lock_timeout, 1.5 * LEASE_SECONDS))
            root = stack.enter_context(with_backend(root, self.request.backend_config))
            self._locate(root)
            try:
                root = stack.enter_context(with_modules(root))
                if self.job.step is Step.INSPECT:
                    self._inspect(root)
                    return
                if self.job.step is not Step.COMPARE:
                    ensure_providers(root)
            except TrueupError as problem:
                if self.job.step is not Step.WATCH:
                    raise
                self.outcome.diagnostics += problem.diagnostics
            steps = {Step.PLAN: self._plan, Step.APPLY: self._apply, Step.DRIFT: self._drift}
            await (self.job.errand.run(self._site(root)) if self.job.errand else steps[self.job.step](root))

    async def _open_unit(self, stack: AsyncExitStack) -> Root:
        """Whatever only looks is a plan to Terragrunt, so that it has the variables of one."""
        job, request = self.job, self.request
        if job.step is Step.APPLY:
            words = ["destroy" if request.destroy else "apply"]
        else:
            words = ["plan", "-destroy"] if request.destroy else ["plan"]
        if job.awaited:
            detail = (
                f"The outputs of {', '.join(job.awaited)} will change. Terragrunt has given this unit the "
                "stored ones, or its mock_outputs. An apply plans it once they have changed."
            )
            self.outcome.diagnostics.append(warning("Another root's outputs are not in this plan", detail))
        opening = open_unit(job.unit, self.checkout, words, request.for_roots, self._listen, self.stop)
        root, self._plan_file = await stack.enter_async_context(opening)
        self.shown_name = root.code.folder.shown_name
        return root

    def _site(self, root: Root) -> Site:
        return Site(root, self.job, self.checkout, self.stop, self.outcome)

    def _listen(self, event: Event) -> None:
        if isinstance(event, Warned):
            self.outcome.diagnostics.append(event.diagnostic)
        elif not only_reads(event):
            self._progress(event)

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(1)
            self._progress.tick()

    def _locate(self, root: Root) -> None:
        state_file = root.storage.store(root.workspace).state_file
        self.outcome.identity, self.outcome.location = state_file.identity(), state_file.location
        self.outcome.backend = root.backend.type
        if root.backend.type == "local" and not self.checkout.is_shared:
            raise error(
                "Local state on a cluster",
                "This root keeps its state in a file, and each worker would have a file of its own. "
                "Move the state to a backend that they share, or give them all one checkout.",
            )
        if self.job.identity not in (None, self.outcome.identity):
            raise error(
                "The state is somewhere else now",
                f"This worker finds the root's state at {state_file.location}, which is not the state that "
                "the run began with. Give every worker the same backend settings.",
            )

    def _inspect(self, root: Root) -> None:
        outcome, unit = self.outcome, self.job.unit
        outcome.variables = frozenset(root.module.variables)
        outcome.modules = tuple({unit.place(each.folder) for each in root.config.walk() if each.path})
        found, unplaced = states_read(root)
        outcome.reads = set().union(*found.values())
        for block in unplaced:
            detail = (
                f"Only a plan can tell which state {block} reads. If it is that of a root in this stack, "
                'name the root in stack { after = ["..."] } in trueup.hcl, so that every command knows.'
            )
            config = root.config.descendant(block.module)
            span = config.module.resources[block.resource].block.header if config else None
            root.warn(warning("The order of this root is not certain", detail, span))
        if self.request.unmanaged:
            outcome.states = {key: encode_state(state) for key, state in workspace_states(root).items()}

    async def _plan(self, root: Root) -> None:
        outcome, request = self.outcome, self.request
        if request.will_apply:
            root.refuse_unnamed_workspace()
        upstream = Upstream(root, self.job.upstream)
        outcome.reads = upstream.identities
        mode = PlanMode.DESTROY if request.destroy else PlanMode.NORMAL
        options = PlanOptions(mode, request.refresh, minimal_refresh=request.minimal_refresh)
        async with open_session(root, "plan", self.stop, read_remote_state=upstream.read) as session:
            try:
                plan = await session.plan(options, hooks=upstream)
            except PlanFailed as problem:
                self._show(problem.plan)
                raise
            self._show(plan)
            await self._judge(session, plan)
            outcome.outputs, outcome.file_hashes = planned_outputs(plan), plan.file_hashes
            outcome.changes_outputs = any(each.action is not Action.NOOP for each in plan.outputs.values())
            if self._plan_file:
                write_plan(root, self._plan_file, SavedPlan.of(plan, session))
            if request.saves:
                outcome.saved = encode_saved_plan(root, SavedPlan.of(plan, session))

    async def _judge(self, session: Session, plan: Plan) -> None:
        for change in plan.changes:
            if change.action is Action.READ and is_remote_state(change.address.resource):
                detail = (
                    f"{change.address} can't be read until the apply, so this plan lacks its outputs. If it "
                    'reads a root of this stack, make sure that "trueup stack list" puts that root first.'
                )
                session.root.warn(warning("Another root's outputs are not in this plan", detail))
        if plan.unread:
            from trueup.drift.watch.unread import unread_drift

            self.outcome.diagnostics += unread_drift(session.root, plan)
        if self.request.will_apply:
            await session.check(plan)
        elif plan.has_changes:
            await session.forewarn(plan)

    def _show(self, plan: Plan) -> None:
        outcome = self.outcome
        outcome.tally, outcome.has_changes = Tally.of(plan), plan.has_changes
        outcome.unread = len(plan.unread)
        outcome.changes = [
            {"address": str(each.address), "deposed": each.deposed, "actions": list(each.action.value)}
            for each in visible_changes(plan)
        ]
        outcome.text = plan_text(plan, self.request.style) if plan.has_changes else ""
        outcome.review = Review.of(plan) if self.request.markdown else None

    async def _apply(self, current: Root) -> None:
        saved = decode_saved_plan(current, "the approved plan", self.job.approved)
        options, tally = saved.plan.options, Tally()
        self.outcome.tally = tally

        def listen(event: Event) -> None:
            tally.count(event)
            self._listen(event)

        if self.outcome.is_terragrunt:
            # The plan may rest on mock outputs. It is made again with the real ones, and must not differ.
            given = {name: each.value for name, each in current.variables.items() if each.is_from_environment}
            saved = replace(saved, plan=replace(saved.plan, variables={**saved.plan.variables, **given}))
        command = "destroy" if options.mode is PlanMode.DESTROY else "apply"
        with saved.root(current, listen) as root:
            root.refuse_unnamed_workspace()
            upstream = Upstream(root, {}, saved.plan.timestamp)
            async with open_session(root, command, self.stop, read_remote_state=upstream.read) as session:
                # This checks the providers and the variables. A state that has moved on is judged below.
                now = replace(saved, lineage=session.state.lineage, serial=session.state.serial)
                approved = await now.to_apply(session, current)
                plan = await session.plan(options, hooks=upstream)
                if self.job.resumed:
                    refuse_blind_repeat(session, approved, plan)
                elif plan.has_changes:
                    await saved.to_apply(session, current)
                refuse_departures(approved, plan, self.job.resumed)
                await session.apply(plan)

    async def _drift(self, root: Root) -> None:
        from trueup.drift.advising import check_drift
        from trueup.drift.coverage import Coverage
        from trueup.drift.findings import Kind
        from trueup.drift.reports.listing import shown, survey_json
        from trueup.drift.reports.text import finding_text, survey_text
        from trueup.drift.survey import SurveyFailed

        outcome, request = self.outcome, self.request
        options = survey_options(self._site(root))
        upstream, failure = Upstream(root, {}), list[Diagnostic]()
        from_there = seen_from_top(self._site(root))
        async with open_session(
            root, "drift", self.stop, read_only=True, read_remote_state=upstream.read
        ) as session:
            try:
                survey = await check_drift(session, options, from_there)
            except SurveyFailed as problem:
                survey, failure = problem.survey, list(problem.diagnostics)
        outcome.diagnostics += failure
        errors = from_top(failure, self.job.unit.folder, self.shown_name)
        outcome.report = survey_json(survey, request.everything, from_there, errors)
        outcome.drifted = len(survey.drift)
        # Roots that share an account find the same unmanaged objects, so those are kept apart.
        for finding in survey.findings:
            if finding.kind is Kind.UNMANAGED:
                text = finding_text(finding, request.style, outcome.report["rerun"])
                outcome.unmanaged[finding.key] = finding.object_digest, text
        own = replace(survey, findings=[each for each in survey.findings if each.kind is not Kind.UNMANAGED])
        if shown(own, request.everything):
            # What was searched and what was not seen is said once, for all the roots.
            own.listed_types, own.coverage = [], Coverage()
            outcome.text = survey_text(own, request.style, request.everything, from_there)
