"""Reverting the drift of every environment: approved once, and planned again under each lock."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from trueup.base.diagnostics import error
from trueup.drift.answer_json import revert_json
from trueup.drift.detect.detect import detect
from trueup.drift.findings import Kind, Refusal
from trueup.drift.revert.revert import Revert, apply_revert, plan_revert
from trueup.drift.selectors import Selector
from trueup.render.plan import plan_text
from trueup.run.root import Root
from trueup.run.session import open_session
from trueup.stacks.answers.choosing import chosen, refuse_unmatched
from trueup.stacks.jobs import Site, Step
from trueup.stacks.neighbours import survey_options
from trueup.stacks.schedule import Result, Status, take_turns
from trueup.stacks.stack import Results, Stack
from trueup.values import msgpack
from trueup.values.likeness import differing
from trueup.values.value import Value

_UNNAMED = "across a stack, an unmanaged object is deleted only if a selector names it"


class _Approval(NamedTuple):
    keys: frozenset[str]
    facts: frozenset[bytes]
    """A digest of each thing that the plan rests on or does."""
    named: bool


class _Planned(NamedTuple):
    approval: _Approval
    matched: frozenset[Selector]
    deleted: frozenset[bytes]
    """The digests of the unmanaged objects that it deletes."""


@dataclass(frozen=True)
class _PlanRevert:
    selectors: tuple[Selector, ...]
    left_to_others: frozenset[bytes] = frozenset()
    """The digests of the unmanaged objects that other roots delete."""

    async def run(self, site: Site) -> None:
        root, request, named = site.root, site.job.request, bool(self.selectors)
        async with open_session(root, "drift", site.stop, read_only=True) as session:
            survey = await detect(session, survey_options(site))
            findings, matched = chosen(survey, self.selectors)
            unmanaged = {one: one.object_digest for one in findings if one.kind is Kind.UNMANAGED}
            unnamed = [] if named else list(unmanaged)
            spared = {*unnamed, *(one for one, digest in unmanaged.items() if digest in self.left_to_others)}
            wanted = [finding for finding in findings if finding not in spared]
            revert = await plan_revert(session, survey, wanted, named=named)
            revert.refusals += [Refusal(finding, _UNNAMED) for finding in unnamed]
            _report(site, revert)
            if revert.findings:
                site.outcome.text = plan_text(revert.plan, request.style)
            if revert.findings and request.will_apply:
                root.refuse_unnamed_workspace()
                await session.check(revert.plan)
        keys = frozenset(finding.key for finding in revert.findings)
        deleted = frozenset(unmanaged[finding] for finding in revert.findings if finding in unmanaged)
        site.outcome.product = _Planned(
            _Approval(keys, frozenset(_facts(root, revert)), named), matched, deleted
        )


@dataclass(frozen=True)
class _Revert:
    approval: _Approval

    async def run(self, site: Site) -> None:
        root, (keys, facts, named) = site.root, self.approval
        if site.job.resumed:
            raise error("The revert was cut short", "Its worker was lost. Run it again, to see what is left.")
        async with open_session(root, "drift revert", site.stop) as session:
            survey = await detect(session, survey_options(site))
            findings = [finding for finding in survey.drift if finding.key in keys]
            revert = await plan_revert(session, survey, findings, named=named)
            if not facts.issuperset(_facts(root, revert)):
                raise error(
                    "The revert has changed since it was approved",
                    "The code or an object is no longer as it was, so nothing was changed in this root. "
                    "Run the command again, and review the new plan.",
                )
            try:
                if revert.findings:
                    await apply_revert(session, revert)
            finally:
                _report(site, revert)


async def plan_reverts(stack: Stack, selectors: Sequence[Selector]) -> Results:
    """Each report has the findings, refusals, changes and notes of `trueup drift revert -json`."""
    plans = await stack.send_to_all(lambda name: _PlanRevert(tuple(selectors)))
    done = (plan.outcome for plan in plans.values() if plan.status is Status.DONE)
    refuse_unmatched(selectors, {selector for outcome in done for selector in outcome.product.matched}, plans)
    # Roots that share an account see the same unmanaged objects. The first that can delete one does.
    deleted = frozenset[bytes]()
    for name in plans:
        if has_work(plans[name]) and deleted & plans[name].outcome.product.deleted:
            plans[name] = await stack.send(name, _PlanRevert(tuple(selectors), deleted))
        if has_work(plans[name]):
            deleted |= plans[name].outcome.product.deleted
    return plans


def has_work(plan: Result) -> bool:
    return plan.status is Status.DONE and bool(plan.outcome.product.approval.keys)


async def apply_reverts(stack: Stack, plans: Results) -> Results:
    """In the stack's order. A revert goes ahead even if one before it has failed, since it needs none."""
    idle = {name: Result(Status.DONE) for name, plan in plans.items() if not has_work(plan)}
    results = dict(plans)

    async def turn(name: str) -> Result:
        result = results[name] = await stack.send(
            name, _Revert(plans[name].outcome.product.approval), Step.APPLY
        )
        stack.audience.finished(name, result.outcome)
        if result.outcome.report and (planned := plans[name].outcome.report):
            result.outcome.report["refusals"][:0] = planned["refusals"]
        return Result(Status.DONE)

    turns = await take_turns(stack.order, turn, stack.workers.capacity, stack.stop, idle)
    skipped = {name: result for name, result in turns.items() if result.status is Status.SKIPPED}
    return results | {name: result for name, result in skipped.items() if name not in idle}


def _report(site: Site, revert: Revert) -> None:
    document = revert_json(revert, False)
    site.outcome.report = {part: document[part] for part in ("findings", "refusals", "changes", "notes")}


def _facts(root: Root, revert: Revert) -> Iterator[bytes]:
    """A second plan may have fewer. Of an updated object, only the arguments that change count."""
    for name, source in root.files.sources.items():
        yield _digest(name, source.text)
    for name, value in revert.plan.variables.items():
        yield _digest(name, value)
    for finding in revert.findings:
        yield _digest(finding.key, finding.kind, finding.live)
    for change in revert.plan.changes:
        if not change.is_noop:
            yield _digest(str(change.object), change.action)
            is_update = not (change.before.is_null or change.after.is_null)
            for name in (
                {str(keys[0]) for keys in differing(change.before, change.after)} if is_update else ()
            ):
                yield _digest(str(change.object), name, change.after.deeply_unmarked().data[name])
            if change.before.is_null:
                yield _digest(str(change.object), change.after)


def _digest(*parts: object) -> bytes:
    plain = [
        msgpack.encode(part.deeply_unmarked(), part.type) if isinstance(part, Value) else part
        for part in parts
    ]
    return sha256(ascii(plain).encode()).digest()
