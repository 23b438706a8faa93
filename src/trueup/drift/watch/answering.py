"""Carrying out the revert and adopt rules of `trueup.hcl`, with nobody there to approve."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Sequence

from trueup.drift.adopt.answers import plan_adopt
from trueup.drift.detect.detect import detect
from trueup.drift.findings import Advice, Finding, Kind, Refusal
from trueup.drift.revert.revert import apply_revert, plan_revert
from trueup.drift.rules import rule_for
from trueup.drift.survey import Survey
from trueup.drift.watch.branch import commit_to_branch
from trueup.drift.watch.record import Memory
from trueup.run.root import Root
from trueup.run.session import Session, open_session

_CONFLICT = "the code has changed too, so a person must choose"


def ruled(root: Root, findings: Iterable[Finding], answer: Advice) -> list[Finding]:
    """Those for which a rule asks for this answer. trueup's own advice is never acted on."""
    rules = root.settings.drift.rules
    return [each for each in findings if (rule := rule_for(rules, each)) and rule.action == answer]


async def adopt_on_branch(
    session: Session, survey: Survey, findings: Sequence[Finding], memory: Memory
) -> None:
    """The state stays as it is. Once the branch is merged, the code and the objects agree."""
    waiting = [each for each in findings if not memory.watch.known[each.key].branch]
    if not (waiting := _without_conflicts(waiting, memory)):
        return
    amendment = await plan_adopt(session, survey, waiting)
    _note(amendment.refusals, memory)
    if amendment.findings:
        # Only the blocks are named, since a tag's key could mention people or close a ticket.
        blocks = "".join(dict.fromkeys(f"- {each.address.block}\n" for each in amendment.findings))
        message = f"Adopt changes that were made by hand\n\nA drift rule asks for this in:\n\n{blocks}"
        changes = amendment.rewrite.changes()
        branch = await asyncio.to_thread(commit_to_branch, session.root.workdir, changes, message)
        for finding in amendment.findings:
            memory.adopted(finding.key, branch)


async def revert_safely(
    session: Session, survey: Survey, findings: Sequence[Finding], memory: Memory
) -> None:
    """`session` is read-only. The lock is taken only if something can be done, and all is then read anew."""
    if not (findings := _without_conflicts(findings, memory)):
        return
    trial = await plan_revert(session, survey, findings, destructive=False)
    _note(trial.refusals, memory)
    if not (keys := {each.key for each in trial.findings}):
        return
    async with open_session(session.root, "drift watch", session.stop) as locked:
        fresh = await detect(locked, survey.options)
        still = _without_conflicts([each for each in fresh.drift if each.key in keys], memory)
        revert = await plan_revert(locked, fresh, still, destructive=False)
        assert not any(change.action.deletes for change in revert.plan.changes)
        try:
            if revert.findings:
                await apply_revert(locked, revert)
        finally:
            # The apply adds those that the provider left as they were.
            _note(revert.refusals, memory)
        for finding in revert.findings:
            memory.ended(finding.key, "reverted")


def _without_conflicts(findings: Sequence[Finding], memory: Memory) -> list[Finding]:
    _note([Refusal(each, _CONFLICT) for each in findings if each.kind is Kind.CONFLICT], memory)
    return [each for each in findings if each.kind is not Kind.CONFLICT]


def _note(refusals: Iterable[Refusal], memory: Memory) -> None:
    for finding, reason in refusals:
        memory.refused(finding.key, reason)
