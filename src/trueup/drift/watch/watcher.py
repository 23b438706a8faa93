"""One check of a watch: look, remember, answer, post. No step's failure ends the watch or loses an alert."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from trueup.base.diagnostics import Diagnostic
from trueup.drift.advising import check_drift
from trueup.drift.findings import Advice, Finding, Kind
from trueup.drift.remembering import after_watching, lasting_keys, why_ended
from trueup.drift.reports.listing import error_texts, failure_json, finding_json, survey_json, time_text
from trueup.drift.survey import Survey, SurveyFailed, SurveyOptions
from trueup.drift.watch.answering import Adopter, revert_safely, ruled
from trueup.drift.watch.keeping import Keeper
from trueup.drift.watch.metrics import Sample, samples_of
from trueup.drift.watch.record import Event, Memory, Watch
from trueup.drift.watch.webhook import MOST_EVENTS, Webhook, place_text
from trueup.drift.who import who_changed
from trueup.run.root import Root
from trueup.run.session import Session, open_session
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.state.format.file import same_content
from trueup.values.json import loads

_LOOKS = 3


@dataclass(frozen=True)
class WatchOptions:
    survey: SurveyOptions
    name: str
    """What alerts and metrics call the root."""
    webhook: Webhook | None = None
    record: Path | None = None
    who: bool = False
    descriptions: Path | None = None
    """The folder for the descriptions of the branches that adopt rules make."""
    taken: Mapping[bytes, bool] = field(default_factory=dict)
    """The `unmanaged` of the other roots' checks in this round. Those objects are left to them."""


@dataclass
class Check:
    time: str
    workspace: str = DEFAULT_WORKSPACE
    events: list[Event] = field(default_factory=list)
    problems: list[Diagnostic] = field(default_factory=list)
    document: dict[str, Any] | None = None
    """As from `survey_json`, without what was reverted. None only if the check was interrupted."""
    samples: list[Sample] = field(default_factory=list)
    """The watch's metrics. There are none if the check was interrupted."""
    unmanaged: dict[bytes, bool] = field(default_factory=dict)
    """The digest of each unmanaged object that it reports, and whether a rule adopts that."""


class Watcher:
    def __init__(
        self,
        open_root: Callable[[], Root],
        options: WatchOptions,
        stop: asyncio.Event,
        explain: Callable[[Exception], Sequence[Diagnostic]],
        unsaved: Watch | None = None,
    ) -> None:
        """The root is opened for each check, so that new code and new rules take effect.

        `unsaved` is that of the watcher whose work this one carries on.
        """
        self._open_root = open_root
        self._options = options
        self._stop = stop
        self._explain = explain
        self._keeper = Keeper(options.survey, options.record, unsaved)

    @property
    def unsaved(self) -> Watch | None:
        """What it remembers, if that could not be stored."""
        return self._keeper.watch if self._keeper.is_unsaved else None

    async def check(self, seen_as: Root | None = None) -> Check:
        """The commands in its report are for the root `seen_as`, if they are given from another folder."""
        check = Check(time_text(datetime.now(UTC)))
        with self._surviving(check), self._open_root() as root:
            check.workspace = root.workspace
            with self._surviving(check):
                self._keeper.load(root)
            if (watch := self._keeper.watch) is not None:
                memory = Memory(watch, check.time, self._options.webhook is not None)
                check.events = memory.events
                with self._surviving(check):
                    await self._look_and_answer(root, seen_as or root, check, memory)
                if not self._stop.is_set() and not (check.document and check.document["complete"]):
                    memory.failed(error_texts(check.problems))
                self._save(root, check)
                await self._deliver(root, check, memory)
        if check.document or not self._stop.is_set():
            check.document = check.document or failure_json(check.problems)
            with self._surviving(check):
                succeeded, name = not error_texts(check.problems), self._options.name
                check.samples += samples_of(name, check.workspace, self._keeper.watch, check.time, succeeded)
        return check

    async def _look_and_answer(self, root: Root, seen_as: Root, check: Check, memory: Memory) -> None:
        async with open_session(root, "drift", self._stop, read_only=True) as session:
            survey, failure = await self._look(session, memory)
            if self._stop.is_set():
                return
            check.problems += failure
            check.unmanaged = self._take_unmanaged(root, survey, memory)
            with self._surviving(check):
                self._remember(session, survey, memory)
            memory.follow_moves(lasting_keys(survey))
            notes = await self._notes(session, survey, memory)
            memory.saw(
                [finding_json(each, notes) for each in survey.drift],
                survey.complete,
                survey.coverage.may_have_missed,
                partial(why_ended, survey),
            )
            for each in survey.drift:
                notes.setdefault(each.key, {})["first_seen"] = memory.watch.known[each.key].first_seen
            if survey.complete:
                await self._answer(session, survey, check, memory)
                survey.findings = [
                    each
                    for each in survey.findings
                    if not each.kind.is_drift or each.key in memory.watch.known
                ]
            check.document = survey_json(survey, False, seen_as, failure, notes)

    async def _look(self, session: Session, memory: Memory) -> tuple[Survey, Sequence[Diagnostic]]:
        """An apply that ran meanwhile would look like a change by hand, so then it looks again."""
        options = replace(self._options.survey, watched=memory.watch.hand_changes)
        for looks_left in reversed(range(_LOOKS)):
            try:
                survey = await check_drift(session, options)
            except SurveyFailed as problem:
                return problem.survey, problem.diagnostics
            if not (survey.drift and looks_left):
                break
            if same_content(state := session.root.store.read(), session.state):
                break
            session.state = state
        return survey, ()

    def _take_unmanaged(self, root: Root, survey: Survey, memory: Memory) -> dict[bytes, bool]:
        """Drop from the survey the unmanaged objects that another root looks after. Gives the rest."""
        taken, adopted = self._options.taken, set(ruled(root, survey.drift, Advice.ADOPT))

        def is_left_to_another(finding: Finding) -> bool:
            # One that this watch has told of stays, since to drop it would post that it has cleared.
            if finding.kind is not Kind.UNMANAGED or finding.key in memory.watch.known:
                return False
            digest = finding.object_digest
            return digest in taken and (taken[digest] or finding not in adopted)

        survey.findings = [finding for finding in survey.findings if not is_left_to_another(finding)]
        return {one.object_digest: one in adopted for one in survey.findings if one.kind is Kind.UNMANAGED}

    def _remember(self, session: Session, survey: Survey, memory: Memory) -> None:
        """Keep the old values of what has drifted, since another tool's refresh may overwrite them."""
        entries = after_watching(survey)
        if self._options.record:
            memory.watch.hand_changes = entries
            return
        record = session.baseline_record()
        # There is no lock. An apply that ran meanwhile has the last word, and the next check tries again.
        if not record.problem and (
            entries == record.entries or same_content(session.root.store.read(), session.state)
        ):
            record.store(entries)

    async def _notes(self, session: Session, survey: Survey, memory: Memory) -> dict[str, dict[str, Any]]:
        """Who changed what. An answer is kept, and "not found" is asked again, since the log lags."""
        if not self._options.who:
            return {}
        notes: dict[str, dict[str, Any]] = {}
        for each in survey.drift:
            if not memory.is_news(finding_json(each)):
                who = loads(memory.watch.known[each.key].finding).get("who")
                notes |= {each.key: {"who": who}} if who and who["found"] else {}
        return notes | await who_changed(session, survey, [e for e in survey.drift if e.key not in notes])

    async def _answer(self, session: Session, survey: Survey, check: Check, memory: Memory) -> None:
        root, options = session.root, self._options
        place = place_text(options.name, root.workspace)
        adopter = Adopter(place, self._keeper.scope(root), options.descriptions)
        actions = {rule.action for rule in root.settings.drift.rules}
        for answer, carry_out in (Advice.ADOPT, adopter.adopt), (Advice.REVERT, revert_safely):
            findings = ruled(root, survey.drift, answer)
            # An adopt rule with no findings left may have a branch to withdraw.
            if answer not in actions or self._stop.is_set():
                continue
            # A revert removes the evidence, so the alert is stored first.
            self._save(session.root, check)
            before = len(check.problems)
            with self._surviving(check):
                await carry_out(session, survey, findings, memory)
            for reason in error_texts(check.problems[before:])[:1]:
                for each in findings:
                    if (known := memory.watch.known.get(each.key)) and not known.branch:
                        memory.refused(each.key, reason)

    async def _deliver(self, root: Root, check: Check, memory: Memory) -> None:
        webhook, outbox = self._options.webhook, memory.watch.outbox
        with self._surviving(check):
            while webhook and outbox:
                await webhook.post(self._options.name, check.workspace, outbox[:MOST_EVENTS])
                del outbox[:MOST_EVENTS]
                self._save(root, check)

    def _save(self, root: Root, check: Check) -> None:
        with self._surviving(check):
            self._keeper.save(root)

    @contextmanager
    def _surviving(self, check: Check) -> Iterator[None]:
        try:
            yield
        except Exception as problem:
            check.problems += [each for each in self._explain(problem) if each not in check.problems]
