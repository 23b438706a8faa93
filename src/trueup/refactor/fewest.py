"""The fewest `moved` blocks that take each paired object to its new address."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from trueup.base.addresses import Instance, Mode, Target
from trueup.config.model import Config
from trueup.engine.changes import Action, Plan
from trueup.engine.planning.moves import Parts, parts_of, target_of
from trueup.refactor.evidence import Pairs

FILE_NAME = "moved.tf"


class Move(NamedTuple):
    """One `moved` block. Its ends are relative to the module that holds the file."""

    source: Target
    destination: Target
    file: str = FILE_NAME

    @property
    def code(self) -> str:
        return f"moved {{\n  from = {self.source}\n  to   = {self.destination}\n}}\n"


class Layout:
    """The addresses that the state has, and those that the code declares, before any new block."""

    def __init__(self, config: Config, stored: Iterable[Instance], declared: Iterable[Instance]) -> None:
        self.config = config
        self.stored = set(stored)
        self._declared = {prefix for address in declared for prefix in _prefixes(parts_of(address))}

    @classmethod
    def of(cls, plan: Plan, config: Config) -> Layout:
        stored = (address.instance for address in plan.previous_state.objects)
        gone = (Action.DELETE, Action.FORGET)
        return cls(config, stored, (change.address for change in plan.changes if change.action not in gone))

    def declares(self, parts: Parts) -> bool:
        """A block or a call counts even if it has no instances."""
        if parts in self._declared or len(parts) % 2 == 0:
            return parts in self._declared
        holder = self.config.descendant(parts[:-1:2])
        exists = len(parts) == 1 or parts[:-1] in self._declared
        return bool(
            exists and holder and (parts[-1] in holder.module.calls or parts[-1] in holder.module.resources)
        )


def fewest_moves(
    pairs: Pairs,
    layout: Layout,
    replaced: Collection[tuple[Instance, Instance]] = (),
) -> list[Move]:
    """The blocks, as the root module would write them.

    An unpaired object goes along with its block or module only if it is deleted there too, or is among
    `replaced`: the pairs that a plan has shown to be replaced anyway.
    """
    return _Search(pairs, layout, replaced).moves()


class _Search:
    """Takes whole modules and blocks first.

    Whatever was renamed inside one carries on from where it lands.
    """

    def __init__(self, pairs: Pairs, layout: Layout, replaced: Collection[tuple[Instance, Instance]]) -> None:
        self._layout = layout
        self._goals = {old: parts_of(new) for old, new in pairs.items()}
        self._replaced = {(old, parts_of(new)) for old, new in replaced}
        self._places: dict[Instance, Parts] = {}
        self._under: defaultdict[Parts, set[Instance]] = defaultdict(set)
        for address in layout.stored:
            self._put(address, parts_of(address))
        self._left: set[Parts] = set()
        self._sealed: set[Parts] = set()
        """The destinations of moves that wait for an object to leave first."""
        self._entered: set[Parts] = set()
        """Where such objects go. A move that is both would make a circle of blocks waiting on each other."""

    def moves(self) -> list[Move]:
        found: list[tuple[Parts, Parts]] = []
        tried: set[tuple[Parts, Parts]] = set()
        while candidates := {ends: size for ends, size in self._candidates().items() if ends not in tried}:
            depth = min(len(source) for source, _ in candidates)
            level = [ends for ends in candidates if len(ends[0]) == depth]
            tried.update(level)
            found += [
                ends for ends in sorted(level, key=candidates.__getitem__, reverse=True) if self._make(*ends)
            ]
        found += self._pending()
        return [Move(target_of(source), target_of(destination)) for source, destination in found]

    def _pending(self) -> list[tuple[Parts, Parts]]:
        return [(self._places[old], goal) for old, goal in self._goals.items() if self._places[old] != goal]

    def _candidates(self) -> dict[tuple[Parts, Parts], tuple[int, int]]:
        """The moves of more than an instance, each with how many blocks and instances it would settle."""
        settled = defaultdict(list)
        for place, goal in self._pending():
            for shared in range(1, min(len(place), len(goal))):
                if place[-shared] != goal[-shared]:
                    break
                source, destination = place[:-shared], goal[:-shared]
                # With no key at either end, the text would mean every instance of the call.
                if (source[-1], destination[-1]) != (None, None):
                    settled[source, destination].append(place[:-1])
        return {ends: (len(set(blocks)), len(blocks)) for ends, blocks in settled.items()}

    def _make(self, source: Parts, destination: Parts) -> bool:
        nested = source in _prefixes(destination) or destination in _prefixes(source)
        taken = self._under[destination] or destination in self._left or source in self._left
        if nested or taken or self._layout.declares(source):
            return False
        landings = {old: destination + self._places[old][len(source) :] for old in self._under[source]}
        leaving = {
            old for old in landings if old in self._goals and destination not in _prefixes(self._goals[old])
        }
        riding = {old: landing for old, landing in landings.items() if old not in leaving}
        exits = {prefix for old in leaving for prefix in _prefixes(self._goals[old])}
        settles = any(self._goals.get(old) == landing for old, landing in riding.items())
        circular = leaving and (destination in self._entered or not exits.isdisjoint(self._sealed))
        if circular or not settles or not all(self._may_land(*each) for each in riding.items()):
            return False
        for old, landing in riding.items():
            self._put(old, landing)
        self._left.add(source)
        if leaving:
            self._sealed.add(destination)
            self._entered |= exits
        return True

    def _may_land(self, old: Instance, landing: Parts) -> bool:
        if old.resource.mode is not Mode.MANAGED or self._goals.get(old) == landing:
            return True
        return not self._layout.declares(landing) or (
            old not in self._goals and (old, landing) in self._replaced
        )

    def _put(self, old: Instance, place: Parts) -> None:
        for prefix in _prefixes(self._places.get(old, ())):
            self._under[prefix].discard(old)
        self._places[old] = place
        for prefix in _prefixes(place):
            self._under[prefix].add(old)


def _prefixes(parts: Parts) -> list[Parts]:
    return [parts[:length] for length in range(1, len(parts) + 1)]
