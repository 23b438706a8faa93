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
from trueup.drift.survey import Survey
from trueup.engine.calls.connections import connect
from trueup.engine.changes import Plan
from trueup.providers.protocol import Remote
from trueup.values.paths import overlaps

if TYPE_CHECKING:
    from trueup.run.session import Session

STILL_THERE = "the provider took the change, but the drift is still there"
# Some services give the old value for a moment after a write.
_SECONDS_TO_SETTLE = 2


async def unconfirmed(session: Session, survey: Survey, plan: Plan, done: Sequence[Finding]) -> list[Refusal]:
    """Those of the findings that a fresh read does not show to be gone."""
    try:
        if standing := await _standing(session, survey, plan, done):
            await asyncio.sleep(_SECONDS_TO_SETTLE)
            standing = await _standing(session, survey, plan, standing)
    except TrueupError as problem:
        reason = f"the change was made, but reading it back failed: {problem.diagnostics[0].summary}"
        return [Refusal(finding, reason) for finding in done]
    return [Refusal(finding, STILL_THERE) for finding in standing]


async def _standing(session: Session, survey: Survey, plan: Plan, done: Sequence[Finding]) -> list[Finding]:
    managed = dict.fromkeys(
        Target(*finding.address) for finding in done if finding.kind is not Kind.UNMANAGED
    )
    options = replace(survey.options, targets=tuple(managed), excludes=(), unmanaged=False, own_targets=True)
    left = (await detect(session, options)).drift if managed else []
    return [
        finding
        for finding in done
        if (
            await _exists(survey, plan, finding)
            if finding.kind is Kind.UNMANAGED
            else any(_is_same(finding, other) for other in left)
        )
    ]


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
        return not (await turn.read(prior)).value.is_null
