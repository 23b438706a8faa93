"""Reads the objects again after a revert, since a provider may report a change that it has not made."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from trueup.base.addresses import Target
from trueup.base.diagnostics import TrueupError
from trueup.drift.detect.detect import detect
from trueup.drift.findings import Finding, Kind, Refusal
from trueup.drift.survey import Survey, SurveyFailed
from trueup.engine.calls.connections import connect
from trueup.engine.changes import Plan
from trueup.knowledge.table import knowledge_of
from trueup.providers.protocol import Remote
from trueup.values.paths import overlaps

if TYPE_CHECKING:
    from trueup.run.session import Session

STILL_THERE = "the provider took the change, but the drift is still there"
# Some services give the old value for a moment after a write.
_SECONDS_TO_SETTLE = 2


async def unconfirmed(session: Session, survey: Survey, plan: Plan, done: Sequence[Finding]) -> list[Refusal]:
    """Those of the findings that a fresh read does not show to be gone."""
    refusals = await read_back(session, survey, plan, done)
    if refusals and not session.stop.is_set():
        await asyncio.sleep(_SECONDS_TO_SETTLE)
        refusals = await read_back(session, survey, plan, [refusal.finding for refusal in refusals])
    return refusals


async def read_back(session: Session, survey: Survey, plan: Plan, done: Sequence[Finding]) -> list[Refusal]:
    """Like `unconfirmed`, with no second look."""
    managed = [finding for finding in done if finding.kind is not Kind.UNMANAGED]
    refusals = await _surveyed_again(session, survey, managed) if managed else []
    for finding in done:
        try:
            if finding.kind is Kind.UNMANAGED and await _exists(survey, plan, finding):
                refusals.append(Refusal(finding, STILL_THERE))
        except TrueupError as problem:
            refusals.append(_unread(finding, problem))
    return refusals


async def _surveyed_again(session: Session, survey: Survey, done: Sequence[Finding]) -> list[Refusal]:
    targets = tuple(dict.fromkeys(Target(*finding.address) for finding in done))
    options = replace(survey.options, targets=targets, excludes=(), unmanaged=False, own_targets=True)
    try:
        fresh, unread = await detect(session, options), []
    except SurveyFailed as problem:
        fresh = problem.survey
        # A part's absence shows nothing if any call failed, since that may have been its list call.
        unread = [
            _unread(finding, problem)
            for finding in done
            if finding.importable or finding.address not in fresh.observations
        ]
    except TrueupError as problem:
        return [_unread(finding, problem) for finding in done]
    left, doubted = fresh.drift, {refusal.finding for refusal in unread}
    return unread + [
        Refusal(finding, STILL_THERE)
        for finding in done
        if finding not in doubted and any(_is_same(finding, other) for other in left)
    ]


def _unread(finding: Finding, problem: TrueupError) -> Refusal:
    summary = problem.diagnostics[0].summary
    return Refusal(finding, f"the change was made, but reading it back failed: {summary}")


def _is_same(old: Finding, new: Finding) -> bool:
    if old.address != new.address:
        return False
    if old.importable or new.importable:
        return bool(old.importable and new.importable and old.importable.id == new.importable.id)
    return new.path is None or (old.path is not None and overlaps(old.path, [new.path]))


async def _exists(survey: Survey, plan: Plan, finding: Finding) -> bool:
    change = next(change for change in plan.changes if change.address == finding.address)
    prior = Remote(change.before.deeply_unmarked(), change.private, change.before_identity)
    assert survey.planning
    # The apply has ended the survey's connections.
    settings = survey.connections[change.provider].config
    connection = await connect(survey.planning.run.providers, change.provider, settings, lambda _: None)
    async with survey.gate.turn(connection, change.address, "refresh") as turn:
        read = await turn.read(prior)
    return not knowledge_of(change.provider.source).is_gone(change.address.resource.type, read.value)
