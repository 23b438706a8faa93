"""Adopting or ignoring the drift of every environment."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from trueup.base.diagnostics import error
from trueup.drift.adopt.answers import amended_state, plan_adopt, plan_ignore
from trueup.drift.adopt.sparing import SharingTerms
from trueup.drift.adopt.text import consequences
from trueup.drift.answer_json import amendment_json, answer_json
from trueup.drift.detect.detect import detect
from trueup.drift.findings import Finding, Kind, Refusal
from trueup.drift.remembering import after_answering, store_answers
from trueup.drift.selectors import Selector
from trueup.render.style import abridged
from trueup.repository.environments import Environment, environment_name
from trueup.repository.neighbourhood import Neighbourhood
from trueup.run.baseline.record import BaselineRecord, Entries
from trueup.run.session import open_session
from trueup.stacks.answers.choosing import chosen, refuse_unmatched
from trueup.stacks.answers.composing import compose
from trueup.stacks.draft import Draft, Proposal, lay_over
from trueup.stacks.jobs import Site
from trueup.stacks.neighbours import survey_options
from trueup.stacks.schedule import Result, Status
from trueup.stacks.stack import Results, Stack
from trueup.state.format.file import decode_state, encode_state, same_content
from trueup.state.format.model import State
from trueup.values.json import dumps, to_plain

Verb = Literal["adopt", "ignore"]

_LISTS = "findings", "refusals", "changes", "notes"
_MOST_LISTED = 5


class _Sighting(NamedTuple):
    """A finding, as the first look at an environment has it."""

    key: str
    likeness: bytes
    """The same wherever one line of code has the same drift, or the same unmanaged object is seen."""
    is_unmanaged: bool


class _Settlement(NamedTuple):
    """What becomes of an environment's state once its edits are written."""

    keys: frozenset[str]
    before: bytes
    after: bytes
    entries: Entries


@dataclass(frozen=True)
class _Look:
    verb: Verb
    selectors: tuple[Selector, ...]

    async def run(self, site: Site) -> None:
        async with open_session(site.root, "drift", site.stop, read_only=True) as session:
            findings, matched = chosen(await detect(session, survey_options(site)), self.selectors)
        if findings and site.job.request.will_apply:
            site.root.refuse_unnamed_workspace()
        site.outcome.product = [self._sighting(site, finding) for finding in findings], matched

    def _sighting(self, site: Site, finding: Finding) -> _Sighting:
        if finding.kind is Kind.UNMANAGED:
            return _Sighting(finding.key, finding.object_digest, True)
        live, source = dumps(to_plain(finding.live.deeply_unmarked())), finding.source
        marks: list[object]
        if source and not finding.importable:
            marks = [
                os.path.realpath(site.root.code.folder.home / source.source.name),
                source.start,
                finding.kind,
            ]
            marks += [finding.path_text, live if self.verb == "adopt" else None]
        else:
            marks = [site.job.unit.name, finding.key]
        return _Sighting(finding.key, sha256(ascii(marks).encode()).digest(), False)


@dataclass(frozen=True)
class _Propose:
    verb: Verb
    keys: frozenset[str]
    texts: Mapping[str, str]
    earlier: _Settlement | None
    """Of the environment's edits that are in the draft already."""
    allow_shared: bool = False
    partners: tuple[Environment, ...] = ()
    """Those that the edits may change, since each is asked to prove the same ones."""
    answered: tuple[Environment, ...] = ()
    """Those that have edits in the draft, which no shared edit may undo."""
    refused: Mapping[str, str] = field(default_factory=dict)
    """The reasons, by key, for findings that are not to be tried."""

    async def run(self, site: Site) -> None:
        root, earlier, options = site.root, self.earlier, survey_options(site)
        lay_over(root, site.checkout.top, self.texts)
        async with open_session(root, "drift", site.stop, read_only=True) as session:
            before = earlier.before if earlier else encode_state(session.state)
            if earlier:
                session.state = _decoded(earlier.after)
                options = replace(options, recorded=earlier.entries)
            survey = await detect(session, options)
            findings = [finding for finding in survey.drift if finding.key in self.keys]
            possible = [finding for finding in findings if finding.key not in self.refused]
            plan = plan_adopt if self.verb == "adopt" else plan_ignore
            terms = SharingTerms(self.allow_shared, _names_for(site, self.partners))
            amendment = await plan(session, survey, possible, terms)
            if _names_for(site, self.answered) & {effect.environment for effect in amendment.shared}:
                amendment = await plan(session, survey, possible)
            amendment.refusals += [
                Refusal(one, self.refused[one.key]) for one in findings if one not in possible
            ]
            state = amended_state(session.state, amendment)
        site.outcome.report = amendment_json(self.verb, amendment, False) | {"notes": consequences(amendment)}
        is_read = bool(amendment.spared or amendment.shared)
        site.outcome.proposal = Proposal.of(amendment.rewrite, site.checkout.top, site.job.unit.name, is_read)
        if keys := frozenset(finding.key for finding in amendment.findings):
            entries = after_answering(survey, amendment.findings, state)
            site.outcome.product = _Settlement(keys, before, encode_state(state), entries)


@dataclass(frozen=True)
class _Settle:
    verb: Verb
    settlement: _Settlement
    only_checks: bool

    async def run(self, site: Site) -> None:
        root = site.root
        if self.only_checks:
            self._refuse_other(root.store.read(), "No file was written. Run the command again.")
            return
        with root.locked(f"drift {self.verb}") as locked:
            self._refuse_other(locked.state, 'The files are written. Check them with "trueup stack plan".')
            store_answers(BaselineRecord(locked.bundle, locked.state.lineage), self.settlement.entries, root)
            locked.save(_decoded(self.settlement.after))

    def _refuse_other(self, state: State, advice: str) -> None:
        if not same_content(_decoded(self.settlement.before), state):
            raise error("The state has changed since the edits were proved", advice)


class Amending:
    """First `propose`. Once the draft is approved, `recheck` it, write it, and `settle`."""

    def __init__(self, stack: Stack, verb: Verb, allow_shared: bool) -> None:
        self.draft = Draft()
        self.results: Results = {}
        """Each report has the findings, refusals, changes and notes of `trueup drift adopt -json`."""
        self._stack, self._verb, self._allow_shared = stack, verb, allow_shared
        self._settlements: dict[str, _Settlement] = {}
        self._waiting: dict[str, set[str]] = {}

    async def propose(self, selectors: Sequence[Selector]) -> None:
        look = _Look(self._verb, tuple(selectors))
        self.results = await self._stack.send_to_all(lambda name: look)
        sightings, matched = dict[str, list[_Sighting]](), set[Selector]()
        for name, result in self.results.items():
            if result.status is Status.DONE:
                sightings[name], matching = result.outcome.product
                matched |= matching
            result.outcome.report = {part: answer_json(self._verb, False)[part] for part in _LISTS}
        refuse_unmatched(selectors, matched, self.results)
        self._waiting = {name: {sighting.key for sighting in own} for name, own in sightings.items()}
        refused = defaultdict[str, dict[str, str]](dict)
        for is_unmanaged, keys in _alike(sightings):
            if not is_unmanaged:
                await self._propose_together(keys)
            elif self._verb == "adopt":
                names = ", ".join(abridged(list(keys), _MOST_LISTED))
                reason = (
                    f"Several environments see this object: {names}. Adopt it in the one that is to own it."
                )
                for name, own in keys.items():
                    refused[name] |= dict.fromkeys(own, reason)

        def errand(name: str) -> _Propose:
            proposing = self._errand(name, self._waiting[name])
            authors = {*self._settlements, *(proposal.author for proposal in self.draft.proposals)} - {name}
            answered = tuple(self._stack.units[author] for author in authors if self._allow_shared)
            return replace(
                proposing, allow_shared=self._allow_shared, answered=answered, refused=refused[name]
            )

        waiting = [name for name, keys in self._waiting.items() if keys]
        for name, result in (await compose(self._stack, self.draft, waiting, errand)).items():
            self._take(name, result, _LISTS)

    async def recheck(self) -> bool:
        """Whether every state is still the one that the edits were proved against."""
        return await self._settle(only_checks=True)

    async def settle(self) -> None:
        await self._settle(only_checks=False)

    async def _propose_together(self, keys: Mapping[str, set[str]]) -> None:
        """Take one edit for the same change in several environments, if each of them proposes that edit."""
        partners = tuple(self._stack.units[name] for name in keys)
        results = await self._stack.send_to_all(
            lambda name: replace(self._errand(name, keys[name]), partners=partners), keys
        )
        proposals = [result.outcome.proposal for result in results.values() if result.status is Status.DONE]
        made = [proposal for proposal in proposals if proposal and proposal.changes]
        if len(made) < len(keys):
            return
        if len({proposal.changes for proposal in made}) == 1:
            self.draft.add(replace(made[0], is_private=False))
            for proposal in made:
                self.draft.learn_secrets(proposal)
        elif all(proposal.is_private for proposal in made):
            for proposal in made:
                self.draft.add(proposal)
        else:
            return
        for name, result in results.items():
            # What was refused here is tried again, for this environment alone.
            self._take(name, result, ("findings", "changes", "notes"))

    def _errand(self, name: str, keys: set[str]) -> _Propose:
        return _Propose(self._verb, frozenset(keys), self.draft.texts, self._settlements.get(name))

    def _take(self, name: str, result: Result, parts: Sequence[str]) -> None:
        outcome = self.results[name].outcome
        outcome.diagnostics += result.outcome.diagnostics
        if result.status is not Status.DONE:
            self.results[name] = replace(result, outcome=outcome)
            return
        report: dict[str, Any] = outcome.report or {}
        for part in parts if result.outcome.report else ():
            report[part] += (result.outcome.report or {})[part]
        if settlement := result.outcome.product:
            self._settlements[name] = settlement
            self._waiting[name] -= settlement.keys

    async def _settle(self, only_checks: bool) -> bool:
        results = await self._stack.send_to_all(
            lambda name: _Settle(self._verb, self._settlements[name], only_checks), self._settlements
        )
        for name, result in results.items():
            self._stack.audience.finished(name, result.outcome)
            self._take(name, result, ())
        return all(result.status is Status.DONE for result in results.values())


def _alike(sightings: Mapping[str, list[_Sighting]]) -> Iterator[tuple[bool, dict[str, set[str]]]]:
    """For each group of environments that have findings in common, the keys of those in each environment.

    Unmanaged objects come in groups of their own, which the flag tells.
    """
    by_likeness = defaultdict[tuple[bool, bytes], dict[str, set[str]]](dict)
    for name, own in sightings.items():
        for key, likeness, is_unmanaged in own:
            by_likeness[is_unmanaged, likeness].setdefault(name, set()).add(key)
    groups: dict[tuple[bool, tuple[str, ...]], dict[str, set[str]]] = {}
    for (is_unmanaged, _), keys in by_likeness.items():
        for name in keys if len(keys) > 1 else ():
            groups.setdefault((is_unmanaged, tuple(keys)), {}).setdefault(name, set()).update(keys[name])
    return ((is_unmanaged, keys) for (is_unmanaged, _), keys in groups.items())


def _names_for(site: Site, environments: Sequence[Environment]) -> frozenset[str]:
    """What a proof calls these. It starts at the repository's top, which may lie above the stack's."""
    top, names = Neighbourhood(site.root).top, set()
    for environment in environments:
        is_stated = environment.name != environment_name(environment.folder, environment.workspace)
        folder = os.path.relpath(site.checkout.top / environment.folder, top)
        names.add(environment.name if is_stated else environment_name(folder, environment.workspace))
    return frozenset(names)


def _decoded(data: bytes) -> State:
    return decode_state(data, "the state that the edits were proved against")
