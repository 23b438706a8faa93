"""Undoing selected drift, and nothing else: other drift and unapplied code stay as they are."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from trueup.base.addresses import Instance, ObjectAddress, Target
from trueup.base.diagnostics import TrueupError
from trueup.drift.detect.importable import read_importable
from trueup.drift.findings import Finding, Refusal
from trueup.drift.reports.listing import apply_command
from trueup.drift.revert.confirming import STILL_THERE, read_back, unconfirmed
from trueup.drift.revert.planner import Attempt, ObjectReverter, Reverter
from trueup.drift.revert.restoring import Restoration, plan_restoration, restore
from trueup.drift.revert.safeguard import Safeguard
from trueup.drift.settle import by_address, settled_object
from trueup.drift.survey import Survey
from trueup.engine.changes import Action, Change, Plan, PlanOptions
from trueup.engine.compare import alike_at
from trueup.engine.objects import decode_object, encode_object
from trueup.knowledge.reverting import DELETED_ONLY_IF_NAMED, OVERRIDES
from trueup.providers.protocol import Remote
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
    restorations: list[Restoration] = field(default_factory=list, kw_only=True)
    """The changes of the plan that are to objects with no block, which an apply can't make."""
    attempts: Mapping[Instance, Attempt] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        """What the plan does that an apply of the code would not."""
        return [
            f"{address}: this revert alone sets {override.block} {{ {override.switch} = true }}, which "
            f"{override.effect}. An apply does that only if the code says so."
            for address, attempt in self.attempts.items()
            if attempt.overrides
            for override in [OVERRIDES[address.resource.type]]
        ]


async def plan_revert(
    session: Session,
    survey: Survey,
    findings: Sequence[Finding],
    destructive: bool = True,
    named: bool = False,
) -> Revert:
    """Plan to undo these findings, and say why not for those that can't be.

    Unless `destructive`, whatever would need a delete or a replacement is refused. `named` says that a person
    chose the findings.
    """
    safeguard = Safeguard(survey, session.variable_record(survey.plan), apply_command(session.root), named)
    objects = ObjectReverter(survey, safeguard, destructive)
    refusals = []
    for finding in findings:
        if reason := objects.obstacle(finding) or (None if named else _need_of_naming(finding)):
            refusals.append(Refusal(finding, reason))
    refused = {each.finding for each in refusals}
    possible = [each for each in findings if each not in refused]
    own = by_address(each for each in possible if each.importable is None)
    reverter = Reverter(objects, own)
    if own:
        options = PlanOptions(
            refresh=False, targets=tuple(Target(*address) for address in own), own_targets=True
        )
        plan = await session.plan(options, survey.stored, reverter)
        refusals += [refusal for attempt in reverter.attempts.values() for refusal in attempt.refusals]
    else:
        plan = _empty_plan(survey, possible)
    for change in plan.changes:
        if change.action is Action.CREATE:
            plan.prior_state.objects.pop(change.object, None)
        elif change.address in own and survey.observations[change.address].is_back:
            plan.prior_state.objects[change.object] = survey.refreshed.objects[change.object]
    if not any(change.action.creates for change in plan.changes):
        plan.outputs.clear()
    restorations = []
    for finding in possible:
        if finding.importable:
            try:
                if finding.importable.restore:
                    restorations.append(await plan_restoration(survey, finding.importable))
                    plan.changes.append(restorations[-1].change)
                else:
                    await _plan_removal(survey, plan, finding)
            except TrueupError as problem:
                refusals.append(Refusal(finding, f"it could not be read: {problem.diagnostics[0].summary}"))
    refused = {each.finding for each in refusals}
    return Revert(
        survey,
        plan,
        [each for each in findings if each not in refused],
        refusals,
        reverter.attempts,
        restorations=restorations,
    )


async def apply_revert(session: Session, revert: Revert) -> None:
    """Whether or not this raises, the state takes only what was undone.

    The objects are then read again, and a finding that is still there moves to the revert's refusals.
    """
    restored = {restoration.change.address for restoration in revert.restorations}
    changes = [change for change in revert.plan.changes if change.address not in restored]
    revert.plan = replace(revert.plan, changes=changes)
    before, standing = session.state, list[Finding]()
    try:
        try:
            await session.apply(revert.plan)
        finally:
            if session.state is not before:
                standing = list(_standing(revert, session.state))
                session.save(_narrowed(revert, session.state, standing))
        for restoration in revert.restorations:
            await restore(revert.survey, restoration)
    except TrueupError:
        left = await read_back(session, revert.survey, revert.plan, revert.findings)
        _refuse(revert, [Refusal(finding, "the revert failed before this was undone") for finding, _ in left])
        raise
    _refuse(revert, [Refusal(finding, STILL_THERE) for finding in standing])
    _refuse(revert, await unconfirmed(session, revert.survey, revert.plan, revert.findings))


def _need_of_naming(finding: Finding) -> str | None:
    part = finding.importable if finding.path else None
    if part and part.address.resource.type in DELETED_ONLY_IF_NAMED:
        return "another system may own it, and deleting it can't be undone. To delete it, name it"
    return None


def _refuse(revert: Revert, refusals: Sequence[Refusal]) -> None:
    refused = {refusal.finding for refusal in refusals}
    revert.findings = [finding for finding in revert.findings if finding not in refused]
    revert.refusals += refusals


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
        if change.action is Action.CREATE and (stored is None or revert.attempts[change.address].completes):
            # Either it is still an object that was deleted by hand, or what was created is only a part of it.
            if earlier := survey.stored.objects.get(change.object):
                state.objects[change.object] = earlier
            elif stored:
                seen = survey.observations[change.address]
                whole = encode_object(Remote(seen.state), seen.schema, stored.provider)
                state.objects[change.object] = stored._replace(attributes=whole.attributes)
        elif change.action is Action.UPDATE and stored:
            seen = survey.observations[change.address]
            value = decode_object(stored, seen.schema)
            undone = [each.path for each in own[change.address] if each.path and each not in standing]
            state.objects[change.object] = settled_object(seen, stored, value, undone)
    return state
