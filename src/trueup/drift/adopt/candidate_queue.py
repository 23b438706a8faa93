"""One finding's ways to be settled, taken in turn until one is proved or none is left."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice

from trueup.drift.findings import Finding, Refusal
from trueup.editing.origins.edits import CodeEdit, Place
from trueup.editing.origins.trail import EditCandidate

_MAX_CANDIDATES = 200
_MAX_TRIES = 16


class CandidateQueue:
    """The candidates that may settle one finding, of which `candidates` are the ones to try now.

    An approach is a walk for each of its goals, and takes one candidate from every walk.
    """

    def __init__(
        self,
        finding: Finding,
        approaches: Iterable[Iterable[Iterator[EditCandidate]]],
        obstacle: Callable[[Place], str | None],
    ) -> None:
        self.finding = finding
        self.candidates: list[EditCandidate] = []
        """Empty once nothing is left to try."""
        self._approaches = iter(approaches)
        self._obstacle = obstacle
        self._walks: list[Iterator[EditCandidate]] = []
        self._dead_ends: list[EditCandidate] = []
        self._failures: list[tuple[EditCandidate, str | Callable[[], str]]] = []
        self._next_approach()

    @property
    def edits(self) -> list[CodeEdit]:
        return [edit for candidate in self.candidates for edit in candidate.edits]

    def fail(self, reason: str | Callable[[], str], culprits: Collection[CodeEdit] = ()) -> None:
        """Move on from the candidates with these edits. If none is named, any of them may be at fault.

        A reason that takes work to give may be a function, which is called only if the finding is refused.
        """
        blamed = [
            at for at, candidate in enumerate(self.candidates) if any(c in culprits for c in candidate.edits)
        ]
        self._failures.append((self.candidates[blamed[0] if blamed else 0], reason))
        following = {at: next(self._walks[at], None) for at in blamed or range(len(self.candidates))}
        if len(self._failures) >= _MAX_TRIES:
            self.candidates = []
        elif (all if blamed else any)(following.values()):
            self.candidates = [following.get(at) or candidate for at, candidate in enumerate(self.candidates)]
        else:
            self._next_approach()

    def dead_end(self) -> EditCandidate:
        """The best place that was tried, with the reason that it didn't do."""
        for candidate, reason in self._failures:
            if isinstance(reason, str):
                return EditCandidate(candidate.trail, reason=reason)
            # If a plan refused the nearer form of a shared edit, allowing the shared one would not help.
            nearer = (why for other, why in self._failures if other.trail[:-1] == candidate.trail)
            planned = next((why for why in nearer if isinstance(why, str)), None)
            return EditCandidate(candidate.trail, reason=planned or reason())
        return (self._dead_ends or [EditCandidate((), reason="No argument in the code sets this value.")])[0]

    def refusal(self, shown_name: Callable[[str], str] = str) -> Refusal:
        """With the chain that was followed to the best place, and why that didn't do."""
        candidate = self.dead_end()
        hops = (hop.text(shown_name) for hop in candidate.trail)
        return Refusal(self.finding, "\n    ".join([candidate.reason, *hops]))

    def _next_approach(self) -> None:
        self.candidates = []
        for approach in self._approaches:
            self._walks = [self._usable(walk) for walk in approach]
            firsts = [candidate for walk in self._walks if (candidate := next(walk, None))]
            if len(firsts) == len(self._walks):
                self.candidates = firsts
                return

    def _usable(self, walk: Iterator[EditCandidate]) -> Iterator[EditCandidate]:
        given: list[tuple[CodeEdit, ...]] = []
        dead_ends = []
        for candidate in islice(walk, _MAX_CANDIDATES):
            obstacle = next(filter(None, (self._obstacle(edit.place) for edit in candidate.edits)), None)
            if obstacle or not candidate.edits:
                dead_ends.append(candidate._replace(reason=f"{obstacle}.") if obstacle else candidate)
            elif candidate.edits not in given:
                given.append(candidate.edits)
                yield candidate
        self._dead_ends += dead_ends


def grouped(queues: Iterable[CandidateQueue]) -> list[list[CandidateQueue]]:
    """Those that make the same edits stand or fall together."""
    groups: dict[frozenset[CodeEdit], list[CandidateQueue]] = {}
    for queue in queues:
        groups.setdefault(frozenset(queue.edits), []).append(queue)
    return list(groups.values())
