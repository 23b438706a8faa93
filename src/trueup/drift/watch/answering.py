"""Carrying out the revert and adopt rules of `trueup.hcl`, with nobody there to approve."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from trueup.base.atomic import write_file
from trueup.base.diagnostics import TrueupError, disk_errors
from trueup.drift.adopt.answers import plan_adopt
from trueup.drift.detect.detect import detect
from trueup.drift.findings import Advice, Finding, Kind, Refusal
from trueup.drift.revert.revert import apply_revert, plan_revert
from trueup.drift.rules import rule_for
from trueup.drift.survey import Survey
from trueup.drift.watch.branch import Branch
from trueup.drift.watch.description import commit_message, description
from trueup.drift.watch.record import Memory
from trueup.run.root import Root
from trueup.run.session import Session, open_session
from trueup.values.json import loads

_CONFLICT = "the code has changed too, so a person must choose"


def ruled(root: Root, findings: Iterable[Finding], answer: Advice) -> list[Finding]:
    """Those for which a rule asks for this answer. trueup's own advice is never acted on."""
    rules = root.settings.drift.rules
    return [each for each in findings if (rule := rule_for(rules, each)) and rule.action == answer]


class Adopter(NamedTuple):
    """Keeps an environment's branch in step with the findings that its rules adopt."""

    place: str
    """What to call the environment."""
    scope: str
    """What the watch looks at. One that looks at less has a branch of its own."""
    descriptions: Path | None

    async def adopt(
        self, session: Session, survey: Survey, findings: Sequence[Finding], memory: Memory
    ) -> None:
        """The state stays as it is. Once the branch is merged, the code and the objects agree."""
        known, possible = memory.watch.known, _without_conflicts(findings, memory)
        amendment = await plan_adopt(session, survey, possible) if possible else None
        _note(amendment.refusals if amendment else (), memory)
        adopted = {finding.key for finding in amendment.findings} if amendment else set()
        for key in known.keys() - adopted:
            known[key].branch = ""
        if not amendment or not adopted:
            await asyncio.to_thread(self.withdraw, session)
            return
        branch, message = self._branch(session), commit_message(self.place, amendment)
        if obstacle := await asyncio.to_thread(branch.update, amendment.rewrite.changes(), message):
            _note([Refusal(one, obstacle) for one in amendment.findings if not known[one.key].branch], memory)
            return
        for finding in amendment.findings:
            if known[finding.key].branch != branch.name:
                memory.adopted(finding.key, branch.name)
        if file := self._description_file(branch):
            remembered = [loads(known[finding.key].finding) for finding in amendment.findings]
            with disk_errors("Failed to write the branch's description"):
                file.parent.mkdir(parents=True, exist_ok=True)
                write_file(file, description(self.place, amendment, remembered).encode(errors="replace"))

    def withdraw(self, session: Session) -> None:
        try:
            branch = self._branch(session)
        except TrueupError:  # Outside a git repository there is no branch.
            return
        branch.withdraw()
        if file := self._description_file(branch):
            file.unlink(missing_ok=True)

    def _branch(self, session: Session) -> Branch:
        # The lineage tells apart the states that one folder has with different backend settings.
        root = session.root
        return Branch(
            root.workdir, root.workspace, f"{session.state.lineage} {self.scope}", root.code.folder.home
        )

    def _description_file(self, branch: Branch) -> Path | None:
        return self.descriptions and self.descriptions / f"{branch.name.rpartition('/')[2]}.md"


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
