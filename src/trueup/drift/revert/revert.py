"""Undoing selected drift, and nothing else: other drift and unapplied code stay as they are."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from trueup.base.addresses import ObjectAddress, Target
from trueup.base.diagnostics import TrueupError
from trueup.drift.detect.importable import read_importable
from trueup.drift.findings import Finding, Kind, Refusal
from trueup.drift.revert.planner import NOT_DESTRUCTIVE, Reverter
from trueup.drift.revert.safeguard import Safeguard
from trueup.drift.settle import by_address, settled_object
from trueup.drift.survey import Survey
from trueup.engine.changes import Action, Change, Plan, PlanOptions
from trueup.engine.compare import alike_at
from trueup.engine.objects import decode_object, encode_object
from trueup.state.format.model import State
from trueup.values.value import null

if TYPE_CHECKING:
    from trueup.run.session import Session


@dataclass(eq=False)
class Revert:
    survey: Survey
    plan: Plan
    """It can be shown and applied, but not saved."""
    findings: list[Finding] = field(default_factory=list)
    """Those that the plan undoes."""
    refusals: list[Refusal] = field(default_factory=list)


async def plan_revert(
    session: Session, survey: Survey, findings: Sequence[Finding], destructive: bool = True
) -> Revert:
    """Unless `destructive`, whatever would need a delete or a replacement is refused."""
    safeguard = Safeguard(survey, session.variable_record(survey.plan))
    refusals = [
        Refusal(finding, reason)
        for finding in findings
        if (reason := _obstacle(survey, finding, destructive) or _provider_doubt(safeguard, survey, finding))
    ]
    refused = {each.finding for each in refusals}
    possible = [each for each in findings if each not in refused]
    own = by_address(each for each in possible if each.importable is None)
    if own:
        options = PlanOptions(
            refresh=False, targets=tuple(Target(*address) for address in own), own_targets=True
        )
        reverter = Reverter(survey, safeguard, own, destructive, refusals)
        plan = await session.plan(options, survey.stored, reverter)
    else:
        plan = _empty_plan(survey, possible)
    for change in plan.changes:
        if change.action is Action.CREATE:
            del plan.prior_state.objects[change.object]
    if not any(change.action.creates for change in plan.changes):
        plan.outputs.clear()
    for finding in possible:
        if finding.importable:
            try:
                await _plan_removal(survey, plan, finding)
            except TrueupError as problem:
                refusals.append(Refusal(finding, f"it could not be read: {problem.diagnostics[0].summary}"))
    refused = {each.finding for each in refusals}
    return Revert(survey, plan, [each for each in findings if each not in refused], refusals)


async def apply_revert(session: Session, revert: Revert) -> None:
    """Whether or not this raises, the state takes only what was undone.

    A finding that the provider left as it was, with no error, moves to the revert's refusals.
    """
    before, standing = session.state, list[Finding]()
    try:
        await session.apply(revert.plan)
    finally:
        if session.state is not before:
            standing = list(_standing(revert, session.state))
            session.save(_narrowed(revert, session.state, standing))
    revert.findings = [each for each in revert.findings if each not in standing]
    revert.refusals += [
        Refusal(each, "the provider took the change, but the value is as it was") for each in standing
    ]


def _obstacle(survey: Survey, finding: Finding, destructive: bool) -> str | None:
    if finding.importable:
        return None if destructive else NOT_DESTRUCTIVE
    if survey.observations[finding.address].subject is None:
        return "the code no longer has this object, so there is nothing to go back to"
    if finding.path and not finding.code.is_wholly_known:
        return "the code's value depends on changes that are not yet applied"
    return None


def _provider_doubt(safeguard: Safeguard, survey: Survey, finding: Finding) -> str | None:
    """An unmanaged object was made by no apply, and is deleted through the provider that found it."""
    if finding.kind is Kind.UNMANAGED:
        return None
    return safeguard.provider_doubt(survey.observations[finding.address])


def _empty_plan(survey: Survey, findings: Iterable[Finding]) -> Plan:
    # Its targets name no block, so an apply evaluates nothing but the providers.
    targets = tuple(Target(*each.importable.address) for each in findings if each.importable)
    found = survey.plan
    options = PlanOptions(refresh=False, targets=targets, own_targets=True)
    states = survey.stored.copy(), survey.stored.copy()
    return Plan(options, found.timestamp, found.variables, *states, found.schemas, config=found.config)


async def _plan_removal(survey: Survey, plan: Plan, finding: Finding) -> None:
    """It is put in the state to be deleted from there, so the journal covers it like any other delete."""
    importable = finding.importable
    assert importable
    address, schema = ObjectAddress(importable.address), plan.schema(importable.provider, importable.address)
    if address in plan.prior_state.objects:
        return
    remote = await read_importable(survey, importable)
    plan.prior_state.objects[address] = encode_object(remote, schema, importable.provider)
    plan.changes.append(
        Change(
            importable.address,
            importable.provider,
            Action.DELETE,
            remote.value.marked(finding.live.deep_marks if finding.path else 0),
            null(schema.block.type),
            private=remote.private,
            before_identity=remote.identity,
        )
    )


def _standing(revert: Revert, applied: State) -> Iterator[Finding]:
    own = by_address(each for each in revert.findings if each.importable is None)
    for change in revert.plan.changes:
        if change.action is Action.UPDATE and (stored := applied.objects.get(change.object)):
            seen = revert.survey.observations[change.address]
            value = decode_object(stored, seen.schema)
            for finding in own[change.address]:
                if finding.path and alike_at(seen.schema.block, value, seen.live, finding.path):
                    yield finding


def _narrowed(revert: Revert, applied: State, standing: Container[Finding]) -> State:
    survey, state = revert.survey, applied.copy()
    state.check_results = survey.stored.check_results
    if not revert.plan.outputs:
        state.outputs = dict(survey.stored.outputs)
    own = by_address(each for each in revert.findings if each.importable is None)
    for finding in revert.findings:
        if finding.importable:
            state.objects.pop(ObjectAddress(finding.importable.address), None)
    for change in revert.plan.changes:
        stored = state.objects.get(change.object)
        if change.action is Action.CREATE and stored is None:
            # It could not be created, so it is still an object that was deleted by hand.
            state.objects[change.object] = survey.stored.objects[change.object]
        elif change.action is Action.UPDATE and stored:
            seen = survey.observations[change.address]
            value = decode_object(stored, seen.schema)
            undone = [each.path for each in own[change.address] if each.path and each not in standing]
            state.objects[change.object] = settled_object(seen, stored, value, undone)
    return state
