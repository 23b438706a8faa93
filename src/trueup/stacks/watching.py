"""One round of a watch over every environment. Each keeps its own record, alerts and branch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from trueup.base.diagnostics import Diagnostic
from trueup.drift.reports.listing import failure_json, time_text
from trueup.drift.watch.metrics import samples_of
from trueup.drift.watch.record import Watch
from trueup.drift.watch.watcher import Check, Watcher, WatchOptions
from trueup.repository.environments import Environment
from trueup.run.failures import explain
from trueup.stacks.jobs import Site, Step
from trueup.stacks.neighbours import seen_from_top, survey_options
from trueup.stacks.schedule import Status
from trueup.stacks.stack import Results, Stack


@dataclass(frozen=True)
class _CheckOnce:
    options: WatchOptions
    unsaved: Watch | None

    async def run(self, site: Site) -> None:
        options = replace(self.options, survey=survey_options(site), name=_root_name(site.job.unit))
        explaining = partial(explain, env=site.checkout.env)
        watcher = Watcher(lambda: site.root, options, site.stop, explaining, self.unsaved)
        check = await watcher.check(seen_from_top(site))
        # These two are shown, so they go where every job's secrets are hidden.
        site.outcome.diagnostics += check.problems
        site.outcome.report = check.document
        site.outcome.product = replace(check, problems=[], document=None), watcher.unsaved


class StackWatcher:
    """Give it a stack that is opened anew for each round, so that new environments are watched too."""

    def __init__(self, options: WatchOptions) -> None:
        self._options = options
        self._unsaved: dict[str, Watch | None] = {}

    async def check(self, stack: Stack) -> dict[str, Check]:
        """An environment whose code doesn't load is tried as well, so that its webhook hears of that."""
        checks = {}
        for name, result in (await self._results(stack)).items():
            outcome, environment = result.outcome, stack.units[name]
            if outcome.product:
                check, self._unsaved[name] = outcome.product
                checks[name] = replace(check, problems=outcome.diagnostics, document=outcome.report)
            elif result.status is Status.FAILED:
                checks[name] = failed_check(
                    _root_name(environment), environment.workspace, outcome.diagnostics
                )
            else:
                checks[name] = Check(time_text(datetime.now(UTC)))
        return checks

    async def _results(self, stack: Stack) -> Results:
        taken: dict[bytes, bool] = {}

        def errand(name: str) -> _CheckOnce:
            return _CheckOnce(replace(self._options, taken=dict(taken)), self._unsaved.get(name))

        if not stack.request.unmanaged:
            return await stack.send_to_all(errand, stack.order.names(), Step.WATCH)
        # Roots that share an account see the same unmanaged objects, so each hears of those before it.
        results: Results = {}
        for name in stack.order.names():
            results[name] = await stack.send(name, errand(name), Step.WATCH)
            if product := results[name].outcome.product:
                taken |= {key: rule or taken.get(key, False) for key, rule in product[0].unmanaged.items()}
        return results


def failed_check(root: str, workspace: str, problems: Sequence[Diagnostic]) -> Check:
    """Of a watch that did not get as far as its record."""
    check = Check(
        time_text(datetime.now(UTC)), workspace, problems=[*problems], document=failure_json(problems)
    )
    check.samples += samples_of(root, workspace, None, check.time, succeeded=False)
    return check


def _root_name(environment: Environment) -> str:
    """Alerts and metrics give the workspace apart."""
    return environment.name.removesuffix(f"@{environment.workspace}")
