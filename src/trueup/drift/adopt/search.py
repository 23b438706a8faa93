"""Proves edits in batches. When a batch fails, those at fault move on to their next lead."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import chain, islice

from trueup.addresses import Instance
from trueup.diagnostics import Severity, Span, TrueupError
from trueup.drift.adopt.quest import Quest
from trueup.drift.adopt.trial import Bench
from trueup.drift.adopt.verdict import Fault, Verdict, keys_of
from trueup.drift.findings import Finding
from trueup.drift.origins.blocks import BodyWalk, follow_instance
from trueup.drift.origins.differences import Comparison
from trueup.drift.origins.edits import Change, Place
from trueup.drift.origins.goals import Goal
from trueup.drift.origins.likeness import Keys, differing, part_at
from trueup.drift.origins.trace import Tracer
from trueup.drift.origins.trail import Context, Lead
from trueup.engine.planning.trial import Reconfigured, Trial
from trueup.project.rewrite import Rewrite
from trueup.project.root import Root
from trueup.values.types import Kind
from trueup.values.value import NULL, Value

_NAMES_SHOWN = 5
_LEADS_CHECKED = 50


@dataclass
class _Charge:
    """What a trial held against one quest."""

    reason: str = ""
    culprits: set[Change] = field(default_factory=set)
    others: dict[str, None] = field(default_factory=dict)
    """What else the edited value feeds."""

    def text(self) -> str:
        if not self.others:
            return self.reason
        names, more = ", ".join(islice(self.others, _NAMES_SHOWN)), len(self.others) - _NAMES_SHOWN
        return (
            f"The same code also sets {names}{f' and {more} more' if more > 0 else ''}, which would change."
        )


class Search:
    def __init__(self, bench: Bench, tracer: Tracer, original: Trial, edits_values: bool) -> None:
        self.proved: list[Quest] = []
        self.latest = original
        """The plan with every edit that has been proved."""
        self._bench = bench
        self._tracer = tracer
        self._original = original
        self._edits_values = edits_values

    @property
    def changes(self) -> list[Change]:
        return [change for quest in self.proved for change in quest.changes]

    async def prove(self, quests: Sequence[Quest]) -> Verdict:
        """The quests are judged together, against the code with all that was proved before them."""
        selected = [quest.finding for quest in quests]
        standard = Verdict(self.latest, self.latest, selected, self._edits_values)
        await self._settle(quests, standard, len(self.proved))
        return replace(standard, after=self.latest)

    async def _settle(self, quests: Sequence[Quest], standard: Verdict, earlier: int) -> None:
        while quests := [quest for quest in quests if quest.leads]:
            charges = _clashes(quests)
            if not charges:
                trial, faults = await self._try(quests, standard, earlier)
                if trial and not faults:
                    self.proved += quests
                    self.latest = trial
                    return
                charges = self._blame(quests, standard.before, trial, faults)
            if not charges and len(groups := _grouped(quests)) > 1:
                for half in (groups[: len(groups) // 2], groups[len(groups) // 2 :]):
                    await self._settle(list(chain(*half)), standard, earlier)
                return
            for quest, charge in (charges or dict.fromkeys(quests, _Charge(faults[0].reason))).items():
                quest.fail(charge.text(), charge.culprits)

    async def _try(
        self, quests: Sequence[Quest], standard: Verdict, earlier: int
    ) -> tuple[Trial | None, list[Fault]]:
        root = self._bench.session.root
        try:
            overlay = rewrite_with(root, chain(self.changes, *(each.changes for each in quests))).overlay()
        except ValueError as problem:
            return None, [Fault(f"The edit can't be made: {problem}.")]
        try:
            trial = await self._bench.try_code(root.code.edited(overlay), standard.fence)
        except TrueupError as problem:
            if self._bench.session.stop.is_set():
                raise
            return None, list(_failures(problem, root))
        if trial.failure:
            return trial, list(_failures(trial.failure, root))
        tried = [quest.finding for quest in (*self.proved[earlier:], *quests)]
        return trial, list(replace(standard, after=trial).faults(tried))

    def _blame(
        self, quests: Sequence[Quest], before: Trial, trial: Trial | None, faults: list[Fault]
    ) -> dict[Quest, _Charge]:
        charges: dict[Quest, _Charge] = {}
        suspects, unsettled = _Suspects(quests), {fault.finding for fault in faults}
        for name, lead in self._spillover(before, trial, faults) if trial else ():
            for quest, culprits in suspects.behind(lead):
                if quest.finding in unsettled and name == _argument(quest.finding):
                    continue
                charge = charges.setdefault(quest, _Charge())
                charge.culprits.update(culprits)
                charge.others[name] = None
        for fault in faults:
            if not fault.reconfigured:
                for quest in suspects.named_by(fault):
                    charges.setdefault(quest, _Charge(fault.reason))
        return charges

    def _spillover(self, before: Trial, trial: Trial, faults: list[Fault]) -> Iterator[tuple[str, Lead]]:
        """Walks back from each value that should not have changed. An edit met on the way changed it."""
        for fault in faults:
            subject = fault.address and self._original.subjects.get(fault.address)
            if subject and fault.reconfigured:
                old, new = (each.subjects[subject.address].config for each in (before, trial))
                for goal in _goals(old, new, fault.reconfigured):
                    leads = follow_instance(self._tracer, subject, goal, new)
                    name = f"{subject.address}.{goal.path[0]}"
                    yield from ((name, lead) for lead in islice(leads, _LEADS_CHECKED))
        for provider in trial.reconfigured:
            yield from ((str(provider.address), lead) for lead in self._provider_leads(provider))

    def _provider_leads(self, provider: Reconfigured) -> Iterator[Lead]:
        node = self._original.graph.providers[provider.address]
        if node.block and node.decoder and not node.block.for_each:
            frame = self._original.frame_of(tuple((name, None) for name in provider.address.module))
            walk = BodyWalk(self._tracer, node.block.block, node.decoder, Context.of_module(frame))
            for goal in _goals(provider.before, provider.after, list(differing(*provider[1:]))):
                yield from islice(walk.follow(goal), _LEADS_CHECKED)


def rewrite_with(root: Root, changes: Iterable[Change]) -> Rewrite:
    """Raises ValueError if they don't go together."""
    goals: dict[Place, dict[Goal, None]] = {}
    for place, goal in changes:
        goals.setdefault(place, {})[goal] = None
    rewrite = Rewrite(root)
    for place, wanted in goals.items():
        place.write(rewrite, list(wanted))
    return rewrite


class _Suspects:
    """The quests of a batch, by what they edit and by what they settle."""

    def __init__(self, quests: Sequence[Quest]) -> None:
        self._by_spot: dict[object, list[tuple[Quest, Change]]] = {}
        self._by_address: dict[Instance, list[Quest]] = {}
        for quest in quests:
            stray = quest.finding.stray
            self._by_address.setdefault(stray.address if stray else quest.finding.address, []).append(quest)
            for change in quest.changes:
                self._by_spot.setdefault(change.spot, []).append((quest, change))

    def behind(self, lead: Lead) -> Iterator[tuple[Quest, list[Change]]]:
        for change in lead.changes:
            yield from ((quest, [own]) for quest, own in self._by_spot.get(change.spot, ()))
        if lead.reads:
            address, name = lead.reads
            quests = self._by_address.get(address, ())
            yield from ((each, each.changes) for each in quests if keys_of(each.finding)[:1] == (name,))

    def named_by(self, fault: Fault) -> list[Quest]:
        address = fault.finding.stray.address if fault.finding and fault.finding.stray else fault.address
        quests = self._by_address.get(address, []) if address else []
        return [quest for quest in quests if quest.finding is fault.finding]


def _goals(old: Value, new: Value, paths: Collection[Keys]) -> Iterator[Goal]:
    for keys in paths:
        # A key that came or went shows only in the map that holds it.
        holder = keys[:-1] if any(part_at(v, keys[:-1]).type.kind is Kind.MAP for v in (old, new)) else keys
        goals = Comparison().goals(holder, part_at(old, holder), NULL, part_at(new, holder))
        yield from (goal for goal in goals if goal.path[: len(keys)] == keys)


def _argument(finding: Finding) -> str:
    return ".".join(map(str, (finding.address, *keys_of(finding)[:1])))


def _place(span: Span, root: Root) -> str:
    """The line as the file has it now, since the edited text is never written."""
    name, original = span.source.name, root.files.sources.get(span.source.name)
    texts = span.source.text.split("\n"), original.text.split("\n") if original else []
    for start, old_start, size in SequenceMatcher(None, *texts).get_matching_blocks():
        if start < span.line <= start + size:
            return f" at {name}:{old_start + span.line - start}"
    return f" in {name}"


def _failures(problem: TrueupError, root: Root) -> Iterator[Fault]:
    for each in problem.diagnostics:
        if each.severity is Severity.ERROR:
            place = _place(each.span, root) if each.span else ""
            detail = " ".join(each.detail.split())
            yield Fault(f"After the edit a plan would fail{place}: {each.summary}. {detail}".rstrip())


def _clashes(quests: Sequence[Quest]) -> dict[Quest, _Charge]:
    """Those that want different things of one place."""
    wants: dict[object, dict[Goal, list[tuple[Quest, Change]]]] = {}
    for quest in quests:
        for change in quest.changes:
            wants.setdefault(change.spot, {}).setdefault(change.goal, []).append((quest, change))
    charges: dict[Quest, _Charge] = {}
    for goals in wants.values():
        rivals = [group[0][0].finding.selector for group in goals.values()]
        for position, group in enumerate(goals.values() if len(goals) > 1 else ()):
            for quest, change in group:
                charge = charges.setdefault(quest, _Charge())
                charge.culprits.add(change)
                charge.others |= dict.fromkeys(rivals[:position] + rivals[position + 1 :])
    return charges


def _grouped(quests: Sequence[Quest]) -> list[list[Quest]]:
    """Those that make the same edits stand or fall together."""
    groups: dict[frozenset[Change], list[Quest]] = {}
    for quest in quests:
        groups.setdefault(frozenset(quest.changes), []).append(quest)
    return list(groups.values())
