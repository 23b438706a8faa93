"""Keeps a search to the edits that leave every other environment as it is."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice

from trueup.drift.adopt.candidate_queue import CandidateQueue, grouped
from trueup.drift.survey import Survey
from trueup.editing.nearer.candidates import Nearer
from trueup.editing.nearer.places import Moved, Use
from trueup.editing.origins.edits import CodeEdit
from trueup.editing.origins.gathering import rewrite_with
from trueup.editing.origins.trace import Tracer
from trueup.editing.origins.trail import EditCandidate
from trueup.editing.sharing import Sharing, effects_text
from trueup.engine.evaluation.subject import Subject
from trueup.repository.neighbourhood import Neighbour
from trueup.run.root import Root

_ENVIRONMENTS_EXPLAINED = 3
_NO_NEARER = "No edit holds for this environment alone. To approve the shared one, pass -allow-shared."

_Group = list[CandidateQueue]


@dataclass(frozen=True)
class SharingTerms:
    """What a person, or a command over many environments, has allowed."""

    allow_shared: bool = False
    """Whether a value is edited where it comes from, though other environments change with it."""
    exempt: Collection[str] = frozenset()
    """The environments in which the caller proves the same edit by a plan."""


class Screen:
    """Turns away the candidates that would change another environment, and offers nearer ones for them."""

    def __init__(self, root: Root, survey: Survey, tracer: Tracer, terms: SharingTerms) -> None:
        schemas = {address.resource.type: seen.schema.block for address, seen in survey.observations.items()}
        self.sharing = Sharing(root, terms.exempt, schemas)
        self._root = root
        self._allows_shared = terms.allow_shared
        self._nearer = Nearer(
            root, tracer, lambda file: bool(self._readers(frozenset([file]))), self._may_use_enabled
        )
        self._shared: set[CodeEdit] = set()
        self._passed: set[CodeEdit] = set()
        self._objectors: dict[CandidateQueue, Neighbour] = {}
        """The environment that last turned away each queue's edits."""
        self._last_objector: Neighbour | None = None
        self._presumed: dict[CandidateQueue, list[EditCandidate]] = {}
        self.overlay = cache(self._overlay_of)
        """The text that some edits give. It is empty if they can't be made."""
        self._readers = cache(self.sharing.readers)

    def with_nearer(self, subject: Subject | None, walk: Iterator[EditCandidate]) -> Iterator[EditCandidate]:
        """A walk, with the nearer edits for each candidate that has been turned away.

        A value of this environment's own comes at once. A new variable waits until the code's own ways,
        such as an argument that the module already has, have been tried.
        """
        shared, walked = [], []
        for candidate in walk if self._allows_shared else self._defaults_last(walk):
            walked.append(candidate)
            # Even if all the others override a default, it is also that of the next environment to be added.
            if not self._allows_shared and self._nearer.is_plain_default(candidate):
                others = self._readers(frozenset(edit.place.file for edit in candidate.edits))
                yield from islice(self._nearer.own_values(candidate), 1 if others else 0)
            yield candidate
            if not self._shared.isdisjoint(candidate.edits):
                yield from self._nearer.own_values(candidate)
                shared.append(candidate)
            elif self._nearer.is_called_twice(candidate):
                shared.append(candidate)
        if not subject:
            return
        overrides = [] if self._allows_shared else [self._nearer.overrides(walked, subject)]
        for ways in [*(self._nearer.new_variables(candidate, subject) for candidate in shared), *overrides]:
            for nearer in ways:
                yield nearer
                # A value that this root's own plan refused would be refused from further out too.
                if (
                    isinstance(nearer.edits[-1].goal, Moved)
                    and nearer.edits[-1] in self._passed - self._shared
                ):
                    break

    def _may_use_enabled(self, file: str) -> bool:
        """Locks and states show only who applied last, and a CI job may still plan with Terraform."""
        return not self.sharing.neighbourhood.pipelines.runs_terraform and self.sharing.all_take_enabled(file)

    def _defaults_last(self, walk: Iterator[EditCandidate]) -> Iterator[EditCandidate]:
        """The next unit to be added gets an included input too, though all the others may override it."""
        defaults = []
        for candidate in walk:
            if self._nearer.is_included_default(candidate):
                defaults.append(candidate)
            else:
                yield candidate
        yield from defaults

    def turn_away(self, queues: Sequence[CandidateQueue], proved: Sequence[CodeEdit] = ()) -> bool:
        """Move on some of the queues whose edits another environment objects to. False if there is none."""
        groups = grouped(queue for queue in queues if queue.candidates)
        if self._allows_shared or not groups:
            return False
        if self._turn_away_again(groups, proved):
            return True
        if not (overlay := self.overlay((*proved, *_edits(groups)))):
            halves = (groups[: len(groups) // 2], groups[len(groups) // 2 :]) if len(groups) > 1 else ()
            return True in [self.turn_away(list(chain(*half)), proved) for half in halves]
        # The round goes on where it stopped, so that each objection costs no new proof for those before.
        readers = self._readers(frozenset(overlay))
        start = readers.index(self._last_objector) if self._last_objector in readers else 0
        for reader in *readers[start:], *readers[:start]:
            if self._objects(reader, (*proved, *_edits(groups))):
                for queue in chain(*self._culprits(reader, proved, groups)):
                    self._fail(queue, reader, proved)
                return True
        self._passed.update(_edits(groups))
        return False

    def advance(self, queues: Sequence[CandidateQueue]) -> None:
        """Move each queue on to its first candidate that no other environment objects to."""
        while self.turn_away(queues):
            pass

    def presume_shared(self, queues: Iterable[CandidateQueue]) -> None:
        """Pass over, without proof, each plain edit to a module that another environment reads.

        This serves a caller that asks only whether some edit would do. Such an edit is nearly always shared,
        and where it is not, it works wherever its nearer form does, since both give this root one value.
        """
        for queue in queues:
            while suspects := [one for one in queue.candidates if self._module_readers(one)]:
                self._presumed.setdefault(queue, []).extend(suspects)
                culprits = [edit for candidate in suspects for edit in candidate.edits]
                self._shared.update(culprits)
                reader = self._module_readers(suspects[0])[0]
                queue.fail(partial(self._reason, tuple(queue.edits), reader), culprits)

    def has_misjudged(self, queue: CandidateQueue) -> bool:
        """Whether an edit that was presumed to be shared would have changed no other environment."""
        return any(
            not any(self._objects(reader, one.edits) for reader in self._module_readers(one))
            for one in self._presumed.get(queue, ())
        )

    def _module_readers(self, candidate: EditCandidate) -> list[Neighbour]:
        """Those of the files outside the root's own folder that a plain edit changes."""
        files = frozenset(edit.place.file for edit in candidate.edits if "/" in edit.place.file)
        return self._readers(files) if files and not _is_nearer(candidate) else []

    def _turn_away_again(self, groups: list[_Group], proved: Sequence[CodeEdit]) -> bool:
        """Try by itself each group that has been turned away, and still has an edit that is no nearer one.

        It often fails again, and to find it among all the others would cost many proofs.
        """
        has_failed = False
        for group in groups:
            reader, edits = self._objectors.get(group[0]), group[0].edits
            if not reader or self._passed.issuperset(edits) or all(map(_is_nearer, group[0].candidates)):
                continue
            if self._objects(reader, (*proved, *edits)):
                for queue in group:
                    self._fail(queue, reader, proved)
                has_failed = True
        return has_failed

    def _culprits(self, reader: Neighbour, proved: Sequence[CodeEdit], groups: list[_Group]) -> list[_Group]:
        """Those of some groups, to which together an environment objects, that are at fault.

        In a shared module nearly all are, and elsewhere few. So it takes one at a time while they fail, and
        twice as many each time that they pass.
        """
        culprits: list[_Group] = []
        start, size = 0, 1
        while batch := groups[start : start + size]:
            if not self._objects(reader, (*proved, *_edits(batch))):
                start, size = start + size, size * 2
            elif len(batch) > 1:
                size = len(batch) // 2
            else:
                culprits += batch
                start, size = start + 1, 1
        return culprits or self._harmful_together(reader, proved, groups)

    def _harmful_together(
        self, reader: Neighbour, proved: Sequence[CodeEdit], groups: list[_Group]
    ) -> list[_Group]:
        """Edits that do harm only together are parted, one at a time."""
        halves = (groups[: len(groups) // 2], groups[len(groups) // 2 :]) if len(groups) > 1 else ()
        faulty = [half for half in halves if self._objects(reader, (*proved, *_edits(half)))]
        return [one for half in faulty for one in self._harmful_together(reader, proved, half)] or groups[-1:]

    def _fail(self, queue: CandidateQueue, reader: Neighbour, proved: Sequence[CodeEdit]) -> None:
        self._objectors[queue] = self._last_objector = reader
        several = queue.candidates if len(queue.candidates) > 1 else []
        faulty: list[EditCandidate] = []
        # A nearer one is seldom at fault, and is judged again with whatever takes the others' places.
        for are_nearer in False, True:
            suspects = (candidate for candidate in several if _is_nearer(candidate) is are_nearer)
            faulty = faulty or [one for one in suspects if self._objects(reader, (*proved, *one.edits))]
        culprits = [edit for candidate in faulty or queue.candidates for edit in candidate.edits]
        self._shared.update(culprits)
        queue.fail(partial(self._reason, tuple(queue.edits), reader), culprits)

    def _objects(self, reader: Neighbour, edits: tuple[CodeEdit, ...]) -> bool:
        overlay = self.overlay(edits)
        return reader in self._readers(frozenset(overlay)) and not self.sharing.spares(reader, overlay)

    def _overlay_of(self, edits: tuple[CodeEdit, ...]) -> dict[str, str]:
        try:
            return rewrite_with(self._root, edits).overlay()
        except ValueError:
            return {}  # The search finds that they can't be made, and says why.

    def _reason(self, edits: tuple[CodeEdit, ...], objector: Neighbour) -> str:
        """Only the first few environments are evaluated for it. The rest are named as readers."""
        overlay = self.overlay(edits)
        effects = list(islice(self.sharing.objections(overlay), _ENVIRONMENTS_EXPLAINED))
        if not effects:
            return f"Together with the other edits, it would change {objector.name}."
        names = [reader.name for reader in self.sharing.readers(overlay)]
        rest = (
            names[names.index(effects[-1].environment) + 1 :]
            if len(effects) == _ENVIRONMENTS_EXPLAINED
            else []
        )
        also = f" It may also change {', '.join(rest)}." if rest else ""
        return f"{effects_text(effects)}{also} {_NO_NEARER}"


def _is_nearer(candidate: EditCandidate) -> bool:
    return any(isinstance(edit.goal, Moved) or isinstance(edit.place, Use) for edit in candidate.edits)


def _edits(groups: Iterable[_Group]) -> Iterator[CodeEdit]:
    return (edit for group in groups for edit in group[0].edits)
