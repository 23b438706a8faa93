"""Proves edits in batches. When a batch fails, those at fault move on to their next candidate."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import chain, islice

from trueup.base.addresses import Instance
from trueup.base.diagnostics import Severity, Span, TrueupError
from trueup.drift.adopt.candidate_queue import CandidateQueue, grouped
from trueup.drift.adopt.sparing import Screen
from trueup.drift.adopt.trial_runner import TrialRunner
from trueup.drift.adopt.verdict import Fault, Verdict, keys_of
from trueup.drift.findings import Finding
from trueup.editing.nearer.places import Moved
from trueup.editing.origins.blocks import BodyWalk, follow_instance
from trueup.editing.origins.differences import Comparison
from trueup.editing.origins.edits import CodeEdit
from trueup.editing.origins.gathering import rewrite_with
from trueup.editing.origins.goals import Goal
from trueup.editing.origins.trace import Tracer
from trueup.editing.origins.trail import Context, EditCandidate
from trueup.engine.trial import Reconfigured, Trial
from trueup.run.root import Root
from trueup.values.likeness import differing
from trueup.values.paths import Keys, part_at
from trueup.values.types import Kind
from trueup.values.value import NULL, Value

_NAMES_SHOWN = 5
_CANDIDATES_CHECKED = 50
_TRIALS_TO_FORESEE = 2


@dataclass
class _Objection:
    """What a trial held against one finding."""

    reason: str = ""
    culprits: set[CodeEdit] = field(default_factory=set)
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
    def __init__(
        self, runner: TrialRunner, tracer: Tracer, screen: Screen, original: Trial, edits_values: bool
    ) -> None:
        self.proved: list[CandidateQueue] = []
        self.latest = original
        """The plan with every edit that has been proved."""
        self._runner = runner
        self._tracer = tracer
        self._screen = screen
        self._original = original
        self._edits_values = edits_values

    @property
    def edits(self) -> list[CodeEdit]:
        return [edit for queue in self.proved for edit in queue.edits]

    async def prove(self, queues: Sequence[CandidateQueue]) -> Verdict:
        """The findings are judged together, against the code with all that was proved before them."""
        selected = [queue.finding for queue in queues]
        standard = Verdict(self.latest, self.latest, selected, self._edits_values)
        await self._settle(queues, standard, len(self.proved))
        return replace(standard, after=self.latest)

    async def foresee(self, queues: Sequence[CandidateQueue]) -> list[CandidateQueue]:
        """Judge each finding as if it were answered alone, in a few trials. Gives those that did not pass.

        One against which a trial holds nothing has passed, if all that went wrong is laid to others.
        """
        waiting, trials_left = list(queues), _TRIALS_TO_FORESEE
        while trials_left and (batch := [queue for queue in waiting if queue.candidates]):
            if self._screen.turn_away(batch):
                continue
            objections = _clashes(batch, apart=True)
            if not objections:
                trials_left -= 1
                standard = Verdict(self.latest, self.latest, [queue.finding for queue in batch], True)
                trial, faults = await self._try(batch, standard, 0)
                objections = self._blame(batch, standard.before, trial, faults)
                if faults and len(batch) == 1:
                    objections = objections or {batch[0]: _Objection(faults[0].reason)}
                is_explained = objections and all(fault.finding or fault.reconfigured for fault in faults)
                if is_explained or not faults:
                    waiting = [queue for queue in waiting if queue in objections or not queue.candidates]
                elif not objections:
                    break
            for queue, objection in objections.items():
                queue.fail(objection.text(), objection.culprits)
        return waiting

    async def _settle(self, queues: Sequence[CandidateQueue], standard: Verdict, earlier: int) -> None:
        while queues := [queue for queue in queues if queue.candidates]:
            if self._screen.turn_away(queues, self.edits):
                continue
            objections = _clashes(queues)
            if not objections:
                trial, faults = await self._try(queues, standard, earlier)
                if trial and not faults:
                    self.proved += queues
                    self.latest = trial
                    return
                objections = self._blame(queues, standard.before, trial, faults)
            if not objections and len(groups := grouped(queues)) > 1:
                for half in (groups[: len(groups) // 2], groups[len(groups) // 2 :]):
                    await self._settle(list(chain(*half)), standard, earlier)
                return
            for queue, objection in (
                objections or dict.fromkeys(queues, _Objection(faults[0].reason))
            ).items():
                queue.fail(objection.text(), objection.culprits)

    async def _try(
        self, queues: Sequence[CandidateQueue], standard: Verdict, earlier: int
    ) -> tuple[Trial | None, list[Fault]]:
        root = self._runner.session.root
        edits = tuple(chain(self.edits, *(queue.edits for queue in queues)))
        try:
            overlay = self._screen.overlay(edits) or rewrite_with(root, edits).overlay()
        except ValueError as problem:
            return None, [Fault(f"The edit can't be made: {problem}.")]
        try:
            trial = await self._runner.try_code(root.code.edited(overlay), standard.fence)
        except TrueupError as problem:
            if self._runner.session.stop.is_set():
                raise
            return None, list(_failures(problem, root))
        if trial.failure:
            return trial, list(_failures(trial.failure, root))
        tried = [queue.finding for queue in (*self.proved[earlier:], *queues)]
        return trial, list(replace(standard, after=trial).faults(tried))

    def _blame(
        self, queues: Sequence[CandidateQueue], before: Trial, trial: Trial | None, faults: list[Fault]
    ) -> dict[CandidateQueue, _Objection]:
        objections: dict[CandidateQueue, _Objection] = {}
        suspects, unsettled = _Suspects(queues), {fault.finding for fault in faults}
        for name, candidate in self._spillover(before, trial, faults) if trial else ():
            for queue, culprits in suspects.behind(candidate):
                if queue.finding in unsettled and name == _argument(queue.finding):
                    continue
                objection = objections.setdefault(queue, _Objection())
                objection.culprits.update(culprits)
                objection.others[name] = None
        for fault in faults:
            if not fault.reconfigured:
                for queue in suspects.named_by(fault):
                    objections.setdefault(queue, _Objection(fault.reason))
        return objections

    def _spillover(
        self, before: Trial, trial: Trial, faults: list[Fault]
    ) -> Iterator[tuple[str, EditCandidate]]:
        """Walks back from each value that should not have changed. An edit met on the way changed it."""
        for fault in faults:
            subject = fault.address and self._original.subjects.get(fault.address)
            if subject and fault.reconfigured:
                old, new = (plan.subjects[subject.address].config for plan in (before, trial))
                for goal in _goals(old, new, fault.reconfigured):
                    candidates = follow_instance(self._tracer, subject, goal, new)
                    name = f"{subject.address}.{goal.path[0]}"
                    yield from ((name, candidate) for candidate in islice(candidates, _CANDIDATES_CHECKED))
        for provider in trial.reconfigured:
            yield from (
                (str(provider.address), candidate) for candidate in self._provider_candidates(provider)
            )

    def _provider_candidates(self, provider: Reconfigured) -> Iterator[EditCandidate]:
        node = self._original.graph.providers[provider.address]
        if node.block and node.decoder and not node.block.for_each:
            frame = self._original.frame_of(tuple((name, None) for name in provider.address.module))
            walk = BodyWalk(self._tracer, node.block.block, node.decoder, Context.of_module(frame))
            for goal in _goals(provider.before, provider.after, list(differing(*provider[1:]))):
                yield from islice(walk.follow(goal), _CANDIDATES_CHECKED)


class _Suspects:
    """The queues of a batch, by what they edit and by what they settle."""

    def __init__(self, queues: Sequence[CandidateQueue]) -> None:
        self._by_spot: dict[object, list[tuple[CandidateQueue, CodeEdit]]] = {}
        self._by_address: dict[Instance, list[CandidateQueue]] = {}
        for queue in queues:
            importable = queue.finding.importable
            self._by_address.setdefault(
                importable.address if importable else queue.finding.address, []
            ).append(queue)
            for edit in queue.edits:
                # A walk back leads to the shared place that a nearer edit stands in for.
                original = edit.goal.edit if isinstance(edit.goal, Moved) else None
                self._by_spot.setdefault((original or edit).spot, []).append((queue, edit))

    def behind(self, candidate: EditCandidate) -> Iterator[tuple[CandidateQueue, list[CodeEdit]]]:
        for edit in candidate.edits:
            yield from ((queue, [own]) for queue, own in self._by_spot.get(edit.spot, ()))
        if candidate.reads:
            address, name = candidate.reads
            queues = self._by_address.get(address, ())
            yield from ((queue, queue.edits) for queue in queues if keys_of(queue.finding)[:1] == (name,))

    def named_by(self, fault: Fault) -> list[CandidateQueue]:
        address = (
            fault.finding.importable.address if fault.finding and fault.finding.importable else fault.address
        )
        queues = self._by_address.get(address, []) if address else []
        return [queue for queue in queues if queue.finding is fault.finding]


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
    for diagnostic in problem.diagnostics:
        if diagnostic.severity is Severity.ERROR:
            place = _place(diagnostic.span, root) if diagnostic.span else ""
            detail = " ".join(diagnostic.detail.split())
            yield Fault(f"After the edit a plan would fail{place}: {diagnostic.summary}. {detail}".rstrip())


def _clashes(queues: Sequence[CandidateQueue], apart: bool = False) -> dict[CandidateQueue, _Objection]:
    """Those that want different things of one place. If they are to be answered `apart`, anything of it."""
    wants: dict[object, dict[object, list[tuple[CandidateQueue, CodeEdit]]]] = {}
    for queue in queues:
        for edit in queue.edits:
            want = queue if apart else edit.goal
            wants.setdefault(edit.spot, {}).setdefault(want, []).append((queue, edit))
    objections: dict[CandidateQueue, _Objection] = {}
    for goals in wants.values():
        rivals = [group[0][0].finding.selector for group in goals.values()]
        for position, group in enumerate(goals.values() if len(goals) > 1 else ()):
            for queue, edit in group:
                objection = objections.setdefault(queue, _Objection())
                objection.culprits.add(edit)
                objection.others |= dict.fromkeys(rivals[:position] + rivals[position + 1 :])
    return objections
