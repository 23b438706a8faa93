"""A check whose advice works: each advised answer is first put to the code that would refuse it.

`detect` says which answer suits a finding. Here an edit is tried in memory, and the provider is asked to plan
a revert. Where adopt would be refused, revert is advised in its place if that destroys nothing. Where revert
would be refused, adopt is not, since what widens access must not slip into the code on trueup's advice.
"""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from trueup.base.addresses import Instance
from trueup.drift.detect.detect import detect
from trueup.drift.findings import Advice, Finding, Kind
from trueup.drift.reports.listing import apply_command
from trueup.drift.revert.planner import Attempt, ObjectReverter
from trueup.drift.revert.safeguard import Safeguard
from trueup.drift.settle import by_address
from trueup.drift.survey import Survey, SurveyFailed, SurveyOptions
from trueup.repository.recall import recalling_meanwhile

if TYPE_CHECKING:
    from trueup.run.root import Root
    from trueup.run.session import Session

# Each takes several calls to describe, and an account may have thousands.
_MOST_UNMANAGED_TRIED = 20
_DESTROYS = "Edit the code to match it. A revert would destroy the object and replace it."
_STEPS = {
    Kind.CHANGED: "Change it back by hand, or edit the code to match it.",
    Kind.CONFLICT: 'Choose the value, put it in the code, and run "{apply}".',
    Kind.DELETED: 'Run "{apply}" to create it again, or take it out of the code.',
    Kind.UNMANAGED: "Write a resource block and an import block for it, or delete it by hand.",
}


async def check_drift(
    session: Session, options: SurveyOptions | None = None, seen_from: Root | None = None
) -> Survey:
    """Like `detect`, for a survey whose advice will be shown.

    `seen_from` is the root as the report has it, if the user is in another folder than the session.
    """
    root = seen_from or session.root
    with recalling_meanwhile():
        try:
            survey = await detect(session, options, _load_editing)
        except SurveyFailed as problem:
            if not session.stop.is_set():
                await _vet(session, problem.survey, root)
            raise
        await _vet(session, survey, root)
    return survey


@cache
def _load_editing() -> None:
    """Import the code that tries edits while the check waits for its providers."""
    threading.Thread(target=import_module, args=["trueup.drift.adopt.answers"]).start()


async def _vet(session: Session, survey: Survey, root: Root) -> None:
    if not survey.drift:
        return
    adviser = _Adviser(session, survey, apply_command(root))
    reverts = [finding for finding in survey.drift if finding.advice is Advice.REVERT]
    # The providers plan the reverts while the edits are tried.
    refused, reverted = await asyncio.gather(
        _refused_edits(session, survey), asyncio.gather(*map(adviser.revert, reverts))
    )
    settled = dict(zip(reverts, reverted, strict=True))

    async def vetted(finding: Finding) -> Finding:
        if finding in refused:
            return await adviser.in_place_of_edit(finding, refused[finding])
        return settled.get(finding, finding)

    survey.findings = list(await asyncio.gather(*map(vetted, survey.findings)))


async def _refused_edits(session: Session, survey: Survey) -> dict[Finding, str]:
    unmanaged = [finding for finding in survey.drift if finding.kind is Kind.UNMANAGED]
    skipped = set(unmanaged[_MOST_UNMANAGED_TRIED:])
    edits = [
        finding
        for finding in survey.drift
        if finding.advice in (Advice.ADOPT, Advice.IGNORE) and finding not in skipped
    ]
    if not edits:
        return {}
    from trueup.drift.adopt.answers import foresee_refusals

    return await foresee_refusals(session, survey, edits)


class _Adviser:
    def __init__(self, session: Session, survey: Survey, apply_command: str) -> None:
        self._survey = survey
        self._protected = session.root.guards.types
        self._apply_command = apply_command
        safeguard = Safeguard(survey, session.variable_record(survey.plan), self._apply_command)
        self._reverter = ObjectReverter(survey, safeguard)
        self._own = by_address(finding for finding in survey.drift if finding.importable is None)

    async def in_place_of_edit(self, finding: Finding, reason: str) -> Finding:
        """With other advice than its adopt or ignore. `reason` is empty if that is only unproved."""
        answer = finding.advice
        assert answer
        finding = replace(finding, obstacles={answer: reason} if reason else {})
        if answer is Advice.IGNORE:
            return self._by_hand(finding, 'Add a drift rule with action = "ignore" for it to trueup.hcl.')
        if finding.kind is Kind.UNMANAGED:
            return self._by_hand(finding)
        return await self.revert(finding, may_replace=False)

    async def revert(self, finding: Finding, may_replace: bool = True) -> Finding:
        """With the advice to revert it, or with the reason why not."""
        if reason := self._reverter.obstacle(finding):
            return self._unrevertible(finding, reason)
        others: list[Finding] = []
        doomed: Instance | None
        if finding.importable:
            doomed = None if finding.importable.restore else finding.importable.address
        else:
            attempt = await self._attempt([finding])
            if attempt.refusals and (others := self._neighbours(finding)):
                attempt = await self._attempt([finding, *others])
            reasons = dict(attempt.refusals)
            if finding in reasons or attempt.change is None:
                return self._unrevertible(finding, reasons[finding])
            if attempt.change.action.replaces and not may_replace:
                return self._by_hand(finding, _DESTROYS)
            others = [other for other in others if other not in reasons]
            others += self._deleted_upstream(finding) if finding.kind is Kind.DELETED else []
            doomed = finding.address if attempt.change.action.deletes else None
        if doomed and doomed.resource.type in self._protected:
            step = f"If it may be destroyed, revert it with -allow-destroy={doomed}."
            return self._unrevertible(finding, "that destroys an object whose type trueup.hcl protects", step)
        return replace(finding, advice=Advice.REVERT, together=tuple(other.selector for other in others))

    async def _attempt(self, findings: Sequence[Finding]) -> Attempt:
        subject = self._survey.observations[findings[0].address].subject
        assert self._survey.planning and subject
        return await self._reverter.attempt(self._survey.planning, subject, findings)

    def _neighbours(self, finding: Finding) -> list[Finding]:
        """The object's other drift, which the provider may undo only as a whole."""
        return [
            other
            for other in self._own[finding.address]
            if other.key != finding.key and not self._reverter.obstacle(other)
        ]

    def _deleted_upstream(self, finding: Finding) -> list[Finding]:
        """What an object depends on must be there before it can be created again."""
        subject = self._survey.observations[finding.address].subject
        assert self._survey.planning and subject
        blocks = {node.address for node in self._survey.planning.graph.upstream(subject.node)}
        return [
            other
            for address, findings in self._own.items()
            if address.block in blocks
            for other in findings
            if other.kind is Kind.DELETED and not self._reverter.obstacle(other)
        ]

    def _unrevertible(self, finding: Finding, reason: str, step: str = "") -> Finding:
        return self._by_hand(replace(finding, obstacles={**finding.obstacles, Advice.REVERT: reason}), step)

    def _by_hand(self, finding: Finding, step: str = "") -> Finding:
        step = step or _STEPS[finding.kind].format(apply=self._apply_command)
        return replace(finding, advice=None, by_hand=step)
