"""Which of a plan's deletes and creates may be one object. Only a plan can confirm a pair."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeAlias

from trueup.base.addresses import Instance, Mode, ModuleInstance
from trueup.config.model import Config, ResourceBlock
from trueup.engine.changes import Action, Change, Plan
from trueup.engine.planning.removals import Removals
from trueup.refactor.evidence import LABELS, NAMES, Pairs, name_at
from trueup.values.equality import same
from trueup.values.likeness import fingerprint, is_empty
from trueup.values.paths import Keys, part_at, path_keys, walk
from trueup.values.types import Kind
from trueup.values.value import Value

_MOST_MASKS = 16
"""Each mask costs a pass over the old objects, so past this many, attributes are masked whole."""

Mask: TypeAlias = frozenset[Keys]
"""The parts that a comparison leaves out."""


class Ambiguity(NamedTuple):
    """Objects that are going, and addresses that are coming, with nothing to tell them apart."""

    old: tuple[Instance, ...]
    new: tuple[Instance, ...]


class _Group(NamedTuple):
    old: list[Change]
    new: list[Change]


def departures(plan: Plan, config: Config) -> list[Change]:
    """The deletes that nobody asked for with a `removed` block, and what `destroy = false` makes of them."""
    removals = Removals(config)
    return [
        change
        for change in plan.changes
        if (change.action is Action.DELETE or change.is_kept)
        and change.address.resource.mode is Mode.MANAGED
        and not change.deposed
        and not removals.find(change.address)
    ]


def arrivals(plan: Plan) -> list[Change]:
    # An address that a hand deletion emptied is still taken in the state, so nothing can move there.
    taken = plan.previous_state.objects
    return [
        change for change in plan.changes if change.action is Action.CREATE and change.object not in taken
    ]


class Pairing:
    """Pairs by the strongest evidence first, and never chooses among equals."""

    def __init__(
        self, config: Config, old: Iterable[Change], new: Iterable[Change], known: Pairs | None = None
    ) -> None:
        self.pairs: Pairs = {}
        self._config = config
        self._known = known or {}
        self._old = {change.address: change for change in old if change.address not in self._known}
        self._new = {change.address: change for change in new}
        self._homes: dict[ModuleInstance, ModuleInstance] = {}

        alike = self._alike(frozenset())
        self._take(alike)
        self._homes = module_homes(self._known | self.pairs)
        contested = self._take(alike)
        self.ambiguous = [
            Ambiguity(
                tuple(change.address for change in group.old), tuple(change.address for change in group.new)
            )
            for group in contested
        ]
        for group in self.ambiguous:
            self._remove(group.old, group.new)
        self._take_namesakes(NAMES[0])
        self._take(self._alike(LABELS))
        # Any other name only makes up for what `ignore_changes` lets differ.
        self._take_namesakes(*NAMES[1:], only_ignoring=True)
        self._take(self._by(lambda change, is_old: self._rehomed(change.address, is_old)))

    def long_shots(self) -> Pairs:
        """Pairs that differ as written. A provider that normalises values may still find them the same."""
        groups = self._by(lambda *_: ())
        return {old: new for group in groups for old, new in self._distinct(group)}

    def _take_namesakes(self, *places: Keys, only_ignoring: bool = False) -> None:
        def name(place: Keys, change: Change, is_old: bool) -> Hashable:
            if is_old:
                return name_at(change.before, place)
            block = self._block(change)
            counts = block.ignore_all or block.ignore_changes or not only_ignoring
            return name_at(change.after, place) if counts else None

        for place in places:
            self._take(self._by(partial(name, place)))

    def _alike(self, overlooked: frozenset[str]) -> list[_Group]:
        """Those whose known attributes agree, with the groups of which most is known first."""
        groups: list[tuple[int, _Group]] = []
        for kind in self._by(lambda *_: ()):
            for mask, arriving in self._by_mask(kind.new, overlooked).items():
                by_fingerprint: defaultdict[Hashable, _Group] = defaultdict(lambda: _Group([], []))
                for change in arriving:
                    by_fingerprint[fingerprint(change.after, mask)].new.append(change)
                for change in kind.old:
                    by_fingerprint[fingerprint(change.before, mask)].old.append(change)
                groups += [(len(mask), group) for group in by_fingerprint.values() if all(group)]
        return [group for _, group in sorted(groups, key=lambda entry: entry[0])]

    def _by_mask(self, arriving: Sequence[Change], overlooked: frozenset[str]) -> dict[Mask, list[Change]]:
        masks = [self._mask(change) | {(name,) for name in overlooked} for change in arriving]
        if len(set(masks)) > _MOST_MASKS:
            masks = [frozenset(place[:1] for place in mask) for mask in masks]
        by_mask = defaultdict(list)
        for mask, change in zip(masks, arriving, strict=True):
            by_mask[mask].append(change)
        return by_mask

    def _mask(self, change: Change) -> Mask:
        """What a block ignores is left out only if it sets nothing there. What it sets says what it means."""
        ignored = (path_keys(steps) for steps, _ in self._block(change).ignore_changes)
        unset = (keys for keys in ignored if is_empty(part_at(change.after, keys)))
        return frozenset(chain(_unknown_places(change.after), unset))

    def _block(self, change: Change) -> ResourceBlock:
        path, resource = change.address.block
        holder = self._config.descendant(path)
        assert holder, "only a declared resource is created"
        return holder.module.resources[resource]

    def _by(self, feature: Callable[[Change, bool], Hashable]) -> list[_Group]:
        """Those of one type and provider configuration that share a feature, unless it is None."""
        groups: defaultdict[Hashable, _Group] = defaultdict(lambda: _Group([], []))
        for side, changes in enumerate((self._old, self._new)):
            for change in changes.values():
                if (shared := feature(change, side == 0)) is not None:
                    groups[change.address.resource.type, change.provider, shared][side].append(change)
        return [group for group in groups.values() if all(group)]

    def _take(self, groups: Iterable[_Group]) -> list[_Group]:
        """Pair what can be told apart, and give the rest."""
        contested: list[_Group] = []
        wanted: set[Instance] = set()
        for group in groups:
            # The second turn finds the one pair that may be left when all others are made.
            for _ in range(2):
                for old, new in list(self._distinct(self._unpaired(group))):
                    if old not in wanted:
                        self.pairs[old] = new
                        self._remove([old], [new])
            if all(rest := self._unpaired(group)):
                contested.append(rest)
                wanted.update(change.address for change in rest.old)
        return contested

    def _distinct(self, group: _Group) -> Iterator[tuple[Instance, Instance]]:
        """The pairs whose addresses have more in common than either has with any other."""
        old = {change.address: _features(self._rehomed(change.address, True)) for change in group.old}
        new = {change.address: _features(change.address) for change in group.new}
        forward, backward = _nearest(old, new), _nearest(new, old)
        return ((source, target) for source, target in forward.items() if backward.get(target) == source)

    def _rehomed(self, address: Instance, is_old: bool) -> Instance:
        return address._replace(module=self._homes.get(address.module, address.module)) if is_old else address

    def _unpaired(self, group: _Group) -> _Group:
        return _Group(
            [change for change in group.old if change.address in self._old],
            [change for change in group.new if change.address in self._new],
        )

    def _remove(self, old: Iterable[Instance], new: Iterable[Instance]) -> None:
        for changes, addresses in ((self._old, old), (self._new, new)):
            for address in addresses:
                changes.pop(address, None)


def module_homes(pairs: Pairs) -> dict[ModuleInstance, ModuleInstance]:
    """Where each module instance went, if all the objects that kept their names agree on it."""
    homes = defaultdict(set)
    for old, new in pairs.items():
        if old.module and old[1:] == new[1:]:
            homes[old.module].add(new.module)
    return {module: targets.pop() for module, targets in homes.items() if len(targets) == 1}


def only_touches_up(change: Change) -> bool:
    """Whether an update leaves no doubt that it is of the same object: its name stays, or all but labels."""
    before, after = change.before.data, change.after.data
    if (name := name_at(change.after, NAMES[0])) is not None and name_at(change.before, NAMES[0]) == name:
        return True
    differing = {key for key in before if not same(before[key], after[key])}
    return differing <= LABELS


def _features(address: Instance) -> tuple[Hashable, ...]:
    """What a refactoring may leave alone: the module, the name, and the keys wherever they stand."""
    keys = tuple(key for _, key in (*address.module, address[1:]) if key is not None)
    return address.module, address.resource, keys or None


def _nearest(
    these: Mapping[Instance, tuple[Hashable, ...]], those: Mapping[Instance, tuple[Hashable, ...]]
) -> Pairs:
    """For each of these, the only one of those that has every feature that it shares with any of them."""
    offered = [set(column) - {None} for column in zip(*those.values(), strict=True)]
    indexes: dict[tuple[int, ...], dict[Hashable, list[Instance]]] = {}
    pairs = {}
    for address, features in these.items():
        shared = tuple(at for at, values in enumerate(offered) if features[at] in values)
        if shared not in indexes:
            indexes[shared] = defaultdict(list)
            for other, theirs in those.items():
                indexes[shared][tuple(theirs[at] for at in shared)].append(other)
        matches = indexes[shared][tuple(features[at] for at in shared)]
        if len(matches) == 1:
            pairs[address] = matches[0]
    return pairs


def _unknown_places(value: Value) -> Iterator[Keys]:
    """Where a value is unknown. A set counts as unknown if any part of it is, since those have no names."""
    for path, part in walk(
        value, lambda holder: not holder.is_wholly_known and holder.type.kind is not Kind.SET
    ):
        if not part.is_known or (part.type.kind is Kind.SET and not part.is_wholly_known):
            yield path_keys(path)
