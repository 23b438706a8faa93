"""A stack's commands: each turns into jobs for the workers, in the order of its units."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol
from uuid import uuid4

from trueup.base.diagnostics import TrueupError, error, suggestion
from trueup.render.tally import Tally
from trueup.repository.environments import Environment
from trueup.stacks.jobs import Errand, Job, Outcome, Request, Step, Workers
from trueup.stacks.order import Order, state_owners
from trueup.stacks.schedule import Result, Status, take_turns

Results = dict[str, Result]


class Audience(Protocol):
    def progress(self, name: str, lines: str) -> None: ...

    def finished(self, name: str, outcome: Outcome) -> None: ...


@dataclass
class Stack:
    request: Request
    workers: Workers
    audience: Audience
    stop: asyncio.Event
    units: dict[str, Environment] = field(default_factory=dict)
    order: Order = field(default_factory=lambda: Order({}))
    """Of the units that were selected."""
    inspected: Results = field(default_factory=dict)
    _id: str = field(default_factory=lambda: uuid4().hex, init=False)

    async def load(self, units: Sequence[Environment]) -> None:
        """Initialize what needs it, and work out the order."""
        self.units = {unit.name: unit for unit in units}

        async def turn(name: str) -> Result:
            return Result.of(await self._run(Job(Step.INSPECT, self.units[name], self.request)))

        found = await take_turns(Order(dict.fromkeys(self.units, ())), turn, self.workers.capacity, self.stop)
        if self.stop.is_set():
            raise error("Interrupted")
        # A module whose source is made from variables shows only now.
        called = {folder for result in found.values() for folder in result.outcome.modules}
        for unit in units:
            if unit.folder in called:
                del self.units[unit.name]
            else:
                self.inspected[unit.name] = found[unit.name]
                folders = sorted({*unit.folders, *filter(_is_own, found[unit.name].outcome.modules)})
                self.units[unit.name] = replace(unit, folders=tuple(folders))
        self.order = Order.of(list(self.units.values()), self._outcomes())
        self._refuse_undeclared()

    def select(self, names: Collection[str]) -> None:
        """Leave out all but these and their dependents."""
        self.order = self.order.only(self.order.downstream(names))

    def listed(self) -> Results:
        results = {name: self.inspected[name] for name in self.order.names()}
        for name, result in results.items():
            self.audience.finished(name, result.outcome)
        return results

    async def plan(self, names: Collection[str] | None = None) -> Results:
        """Each unit is planned on the planned outputs of those before it."""
        broken = self._broken() if names is None else {}
        order = self.order.only(self.order.after if names is None else names)
        owners, planned = state_owners(self._outcomes()), dict[str, Outcome]()
        if self.request.destroy:
            order = order.reversed()
            # A root that can't say what it reads may depend on any other.
            for name in (name for name, result in broken.items() if result.outcome.reads is None):
                for other in order.after.keys() - broken.keys() - order.upstream([name]):
                    order.after[other][name] = "may be read by"

        async def turn(name: str) -> Result | None:
            upstream = {
                identity: outputs
                for other in (() if self.request.destroy else order.after[name])
                if (identity := planned[other].identity) and (outputs := planned[other].outputs)
            }
            takes_outputs = self.inspected[name].outcome.is_terragrunt and not self.request.destroy
            awaited = tuple(
                other for other in order.after[name] if takes_outputs and planned[other].changes_outputs
            )
            if awaited and self.request.will_apply:
                return Result(Status.SKIPPED, awaited=awaited)
            outcome = await self._run(replace(self._job(Step.PLAN, name), upstream=upstream, awaited=awaited))
            read = {owners[each] for each in outcome.reads or () if each in owners}
            # Some states are only placed by a plan. Those roots go first, and this plan is then made again.
            if not self.request.destroy and (
                missed := read & order.after.keys() - {name, *order.after[name]}
            ):
                try:
                    self.order.add(name, sorted(missed))
                    order.add(name, sorted(missed))
                    return None
                except TrueupError as problem:
                    outcome = Outcome.of(problem)
            planned[name] = outcome
            return self._finished(name, outcome)

        return await take_turns(order, turn, self.workers.capacity, self.stop, broken)

    async def apply(self, plans: Results) -> Results:
        """Carry out the plans that were made. A unit that has none keeps the result that it has."""
        order = self.order.only(plans)
        order = order.reversed() if self.request.destroy else order
        busy = order.downstream(name for name, result in plans.items() if result.outcome.has_changes)
        settled = {name: result for name, result in plans.items() if result.status is not Status.DONE}
        idle = Result(Status.DONE, Outcome(tally=Tally()))
        settled |= dict.fromkeys(plans.keys() - busy - settled.keys(), idle)

        async def turn(name: str) -> Result:
            job = replace(self._job(Step.APPLY, name), approved=plans[name].outcome.saved)
            return self._finished(name, await self._run(job))

        return await take_turns(order, turn, self.workers.capacity, self.stop, settled)

    async def converge(self, approve: Callable[[Results], Awaitable[bool]]) -> Results | None:
        """Plan, ask, and apply. None if the first answer is no.

        A root may be impossible to plan until those before it exist. It then gets a round of its own.
        """
        results: Results = {}
        names: set[str] | None = None
        while True:
            plans = await self.plan(names)
            if self.stop.is_set() or not await approve(plans):
                return {name: results[name] for name in self._names()} if results else None
            applied = await self.apply(plans)
            results |= applied
            names = set() if self.request.destroy or self.stop.is_set() else self._waiting(plans, results)
            if not names:
                return {name: results[name] for name in self._names()}

    async def drift(self) -> Results:
        """A check writes nothing, so none waits for another."""
        broken = self._broken()
        states = {key: data for each in self._outcomes().values() for key, data in each.states.items()}

        async def turn(name: str) -> Result:
            own = self.inspected[name].outcome.identity
            others = tuple(data for identity, data in states.items() if identity != own)
            return Result.of(await self._run(replace(self._job(Step.DRIFT, name), elsewhere=others)))

        order = Order(dict.fromkeys(self.order.names(), ()))
        results = await take_turns(order, turn, self.workers.capacity, self.stop, broken)
        seen: set[bytes] = set()
        for name, result in results.items():
            if name not in broken:
                _add_unmanaged(result.outcome, seen)
                self.audience.finished(name, result.outcome)
        return results

    async def send(self, name: str, errand: Errand, step: Step = Step.ERRAND) -> Result:
        if self.stop.is_set():
            return Result(Status.SKIPPED)
        return Result.of(await self._run(replace(self._job(step, name), errand=errand)))

    async def send_to_all(
        self, errand: Callable[[str], Errand], names: Collection[str] | None = None, step: Step = Step.ERRAND
    ) -> Results:
        """Run an errand in these units side by side. By default it is all, and one that didn't load fails."""
        order = Order(dict.fromkeys(self.order.names() if names is None else names, ()))

        async def turn(name: str) -> Result:
            return await self.send(name, errand(name), step)

        settled = self.unloaded() if names is None else {}
        return await take_turns(order, turn, self.workers.capacity, self.stop, settled)

    def unloaded(self) -> Results:
        """The selected units whose code or backend could not be read."""
        return {
            name: self.inspected[name] for name in self.order.after if self.inspected[name].outcome.errors
        }

    def _waiting(self, plans: Results, results: Results) -> set[str]:
        """The units whose plan failed and may work now that others are applied, with their dependents."""
        changed = (
            n for n, plan in plans.items() if plan.outcome.has_changes and results[n].status is Status.DONE
        )
        affected = self.order.downstream(changed)
        retried = {
            name
            for name, plan in plans.items()
            if (plan.status is Status.FAILED or plan.awaited)
            and name in affected
            and self.inspected[name].status is Status.DONE
            and all(results[other].status is Status.DONE for other in self.order.after[name])
        }
        failed = {name for name, result in results.items() if result.status is Status.FAILED}
        return self.order.downstream(retried) - self.order.downstream(failed - retried)

    def _names(self) -> list[str]:
        return (self.order.reversed() if self.request.destroy else self.order).names()

    def _outcomes(self) -> Mapping[str, Outcome]:
        return {name: result.outcome for name, result in self.inspected.items()}

    def _broken(self) -> Results:
        broken = self.unloaded()
        for name, result in broken.items():
            self.audience.finished(name, result.outcome)
        return broken

    def _job(self, step: Step, name: str) -> Job:
        known = self.inspected.get(name)
        roots = min(len(self.order.after), self.workers.capacity or len(self.order.after))
        # A write can't be made again, so none may fail because another root's refreshes were wide.
        may_widen = step is not Step.APPLY or roots <= 1
        for_roots = replace(self.request.for_roots, roots_at_once=max(roots, 1), may_widen=may_widen)
        request = replace(self.request, for_roots=for_roots)
        # An apply may write files, so what was read before it need not hold.
        command = None if step is Step.APPLY else self._id
        return Job(
            step, self.units[name], request, known.outcome.identity if known else None, command=command
        )

    async def _run(self, job: Job) -> Outcome:
        return await self.workers.run(
            job, lambda lines: self.audience.progress(job.unit.name, lines), self.stop
        )

    def _finished(self, name: str, outcome: Outcome) -> Result:
        self.audience.finished(name, outcome)
        return Result.of(outcome)

    def _refuse_undeclared(self) -> None:
        outcomes = self._outcomes().values()
        if any(outcome.is_terragrunt for outcome in outcomes):
            return  # A unit's variables are known only once Terragrunt has fetched its code.
        declared = {name for outcome in outcomes for name in outcome.variables}
        for kind, text in self.request.for_roots.variable_flags:
            name = text.partition("=")[0]
            if kind == "var" and name not in declared and not any(outcome.errors for outcome in outcomes):
                detail = f'A value for "{name}" was given with -var, but no root has such a variable.'
                raise error("Value for undeclared variable", detail + suggestion(name, declared))


def _add_unmanaged(outcome: Outcome, seen: set[bytes]) -> None:
    """Each unmanaged object is reported by the first root that sees it."""
    repeated = {key for key, (digest, _) in outcome.unmanaged.items() if digest in seen}
    seen.update(digest for digest, _ in outcome.unmanaged.values())
    texts = [text for key, (_, text) in outcome.unmanaged.items() if key not in repeated]
    outcome.text = "\n".join(filter(None, [outcome.text, *texts]))
    if report := outcome.report:
        report["findings"] = [each for each in report["findings"] if each["key"] not in repeated]
        report["counts"]["unmanaged"] -= len(repeated)
        outcome.drifted -= len(repeated)


def _is_own(folder: str) -> bool:
    """Whether a module's folder is in the checkout, and was not installed."""
    return not any(part.startswith(".") and part not in (".", "..") for part in folder.split(os.sep))
