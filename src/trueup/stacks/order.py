"""Which units go before which, from the states that they read and from their settings."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

from trueup.base.diagnostics import Problems, error
from trueup.engine.graph.digraph import components, reachable, shortest_path
from trueup.repository.environments import Environment
from trueup.stacks.jobs import Outcome


class Order:
    """Units are known by their names."""

    def __init__(self, after: Mapping[str, Iterable[str]]) -> None:
        self.after = {name: dict.fromkeys(earlier, "comes after") for name, earlier in after.items()}
        """For each unit, those that go directly before it, each with the reason."""

    @classmethod
    def of(cls, units: Sequence[Environment], inspected: Mapping[str, Outcome]) -> Order:
        order, owners = cls({unit.name: () for unit in units}), state_owners(inspected)
        by_folder: dict[str, list[Environment]] = {}
        for unit in units:
            by_folder.setdefault(unit.folder, []).append(unit)
        unlocated = [unit.name for unit in units if inspected[unit.name].identity is None]
        for unit in units:
            after = order.after[unit.name]
            for folder in unit.after:
                named = by_folder.get(folder, [])
                for other in [each for each in named if each.workspace == unit.workspace] or named:
                    after[other.name] = "is set to come after"
            for identity in sorted(inspected[unit.name].reads or ()):
                # Reading one's own last outputs is allowed, and orders nothing.
                if identity in owners and owners[identity] != unit.name:
                    after[owners[identity]] = "reads the state of"
        order.refuse_cycles()
        # A root that is too broken to say where its state is may be the one that another reads.
        for name in unlocated:
            earlier = order.upstream([name])
            for unit in units:
                if unit.name not in earlier and (inspected[unit.name].reads or set()) - owners.keys():
                    order.after[unit.name].setdefault(name, "may read the state of")
        return order

    def names(self) -> list[str]:
        """Each after all that go before it."""
        return [group[0] for group in components(self.after, self.after.__getitem__)]

    def upstream(self, names: Iterable[str]) -> set[str]:
        """These, and all that go before them."""
        return reachable(names, self.after.__getitem__)

    def downstream(self, names: Iterable[str]) -> set[str]:
        return self.reversed().upstream(names)

    def reversed(self) -> Order:
        before: dict[str, list[str]] = {name: [] for name in self.after}
        for name, earlier in self.after.items():
            for other in earlier:
                before[other].append(name)
        return Order(before)

    def only(self, names: Collection[str]) -> Order:
        kept = Order({})
        for name, earlier in self.after.items():
            if name in names:
                kept.after[name] = {other: why for other, why in earlier.items() if other in names}
        return kept

    def add(self, name: str, earlier: Iterable[str]) -> None:
        """Raises, and changes nothing, if this would close a cycle."""
        known = self.after[name]
        self.after[name] = known | dict.fromkeys(earlier, "reads the state of")
        try:
            self.refuse_cycles()
        except BaseException:
            self.after[name] = known
            raise

    def refuse_cycles(self) -> None:
        problems = Problems()
        for group in components(self.after, self.after.__getitem__):
            if len(group) > 1 or group[0] in self.after[group[0]]:
                ring = self._ring(min(group))
                steps = "".join(f"  - {a} {self.after[a][b]} {b}\n" for a, b in pairwise(ring))
                detail = f"None of these can go first:\n{steps}\nRemove one of those dependencies."
                problems.add(error(f"Cycle between roots: {' -> '.join(ring)}", detail))
        problems.raise_if_any()

    def _ring(self, start: str) -> list[str]:
        """The shortest way from a unit back to itself."""
        return [start, *shortest_path(self.after[start], self.after.__getitem__, lambda name: name == start)]


def state_owners(inspected: Mapping[str, Outcome]) -> dict[str, str]:
    """The unit of each state, by its identity. Two units with one state are refused."""
    sharing: dict[str, list[str]] = {}
    for name, outcome in sorted(inspected.items()):
        if outcome.identity is not None:
            sharing.setdefault(outcome.identity, []).append(name)
    problems = Problems()
    for names in sharing.values():
        if len(names) > 1:
            detail = (
                f"{' and '.join(names)} keep their objects in the same state, "
                f"{inspected[names[0]].location}, so each would destroy what the other made. "
                "Give each root a state of its own."
            )
            problems.add(error("Roots share one state", detail))
    problems.raise_if_any()
    return {identity: names[0] for identity, names in sharing.items()}
