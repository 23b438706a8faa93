"""One finding's ways to be settled, taken in turn until one is proved or none is left."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice

from trueup.drift.findings import Finding, Refusal
from trueup.drift.origins.edits import Change, Place
from trueup.drift.origins.trail import Lead

_MAX_LEADS = 200
_MAX_TRIES = 12


class Quest:
    """An approach is a walk for each of its goals, and takes one lead from every walk."""

    def __init__(
        self,
        finding: Finding,
        approaches: Iterable[Iterable[Iterator[Lead]]],
        obstacle: Callable[[Place], str | None],
    ) -> None:
        self.finding = finding
        self.leads: list[Lead] = []
        """Empty once nothing is left to try."""
        self._approaches = iter(approaches)
        self._obstacle = obstacle
        self._walks: list[Iterator[Lead]] = []
        self._dead_ends: list[Lead] = []
        self._failures: list[Lead] = []
        self._next_approach()

    @property
    def changes(self) -> list[Change]:
        return [change for lead in self.leads for change in lead.changes]

    def fail(self, reason: str, culprits: Collection[Change] = ()) -> None:
        """Move on from the leads with these changes. If none is named, any of them may be at fault."""
        blamed = [at for at, lead in enumerate(self.leads) if any(c in culprits for c in lead.changes)]
        self._failures.append(Lead(self.leads[blamed[0] if blamed else 0].trail, reason=reason))
        following = {at: next(self._walks[at], None) for at in blamed or range(len(self.leads))}
        if len(self._failures) >= _MAX_TRIES:
            self.leads = []
        elif (all if blamed else any)(following.values()):
            self.leads = [following.get(at) or lead for at, lead in enumerate(self.leads)]
        else:
            self._next_approach()

    def refusal(self) -> Refusal:
        """With the chain that was followed to the best place, and why that didn't do."""
        lead = (self._failures or self._dead_ends)[0]
        return Refusal(self.finding, "\n    ".join([lead.reason, *map(str, lead.trail)]))

    def _next_approach(self) -> None:
        self.leads = []
        for approach in self._approaches:
            self._walks = [self._usable(walk) for walk in approach]
            firsts = [lead for walk in self._walks if (lead := next(walk, None))]
            if len(firsts) == len(self._walks):
                self.leads = firsts
                return

    def _usable(self, walk: Iterator[Lead]) -> Iterator[Lead]:
        given: list[tuple[Change, ...]] = []
        dead_ends = []
        for lead in islice(walk, _MAX_LEADS):
            obstacle = next(filter(None, (self._obstacle(change.place) for change in lead.changes)), None)
            if obstacle or not lead.changes:
                dead_ends.append(lead._replace(reason=f"{obstacle}.") if obstacle else lead)
            elif lead.changes not in given:
                given.append(lead.changes)
                yield lead
        self._dead_ends += dead_ends
