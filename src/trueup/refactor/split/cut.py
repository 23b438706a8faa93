"""Which of a root's items go to the new root, which stay, and which both get."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from trueup.base.addresses import Mode, Target
from trueup.base.diagnostics import TrueupError, error, suggestion
from trueup.config.model import Moved
from trueup.engine.graph.digraph import components, reachable, shortest_path
from trueup.refactor.split.items import REFACTORING_KINDS, SETTINGS, Inventory, Item, item_of


@dataclass
class Cut:
    named: set[Item]
    """What the user asked to move."""
    new: set[Item]
    old: set[Item]
    new_reads_old: bool
    old_reads_new: bool


def named_items(targets: Sequence[Target]) -> set[Item]:
    for target in targets:
        item = Item.holding(target)
        if Target.parse(str(item)) != target:
            raise error(
                "Can't split off part of a block",
                f"{target} is only a part of {item}. Move all of {item}, or first give the part a block of "
                'its own in the root module, with "trueup refactor" to keep its objects.',
            )
        if target.resource and target.resource.mode not in (Mode.MANAGED, Mode.DATA):
            raise error("Invalid address", f"{target} has no state. It goes along with whatever needs it.")
    return set(map(Item.holding, targets))


def make_cut(inventory: Inventory, named: set[Item], providers: Iterable[tuple[Item, Item]]) -> Cut:
    """`providers` pairs each item that has objects in the state with their provider's block."""
    for item in sorted(named - inventory.declared.keys()):
        hint = suggestion(str(item), map(str, inventory.declared))
        raise error("No such block", f"The root module does not declare {item}.{hint}")
    cutter = _Cutter(inventory, named)
    for holder, provider in providers:
        cutter.starts[holder in named].append(provider)
    return cutter.cut()


class _Cutter:
    """An anchor has objects, and so belongs to one root. Any other item is copied to where it is needed.

    A side is True for the new root.
    """

    def __init__(self, inventory: Inventory, named: set[Item]) -> None:
        self._inventory = inventory
        self._named = named
        self._anchors = named | {item for item in inventory.declared if item.kind in ("resource", "module")}
        self.starts = {side: [SETTINGS] for side in (False, True)}
        for item in inventory.declared:
            if item in self._anchors:
                self.starts[item in named].append(item)
        for item, side in self._refactoring_sides():
            self.starts[side].append(item)

    def cut(self) -> Cut:
        new_reads, old_reads = self._chain(True), self._chain(False)
        if new_reads and old_reads:
            raise _cycle(new_reads, old_reads)
        self._place_the_unneeded(new_is_last=bool(new_reads))
        new, old = (self._reach(self.starts[side], side) for side in (True, False))
        staying = self._anchors - self._named
        if not staying:
            raise error(
                "Nothing would be left",
                "These are all of the root's resources and modules. Move the folder itself instead.",
            )
        return Cut(
            self._named, new - staying, old - self._named, bool(new & staying), bool(old & self._named)
        )

    def _refactoring_sides(self) -> Iterator[tuple[Item, bool]]:
        module = self._inventory.module
        for removed in module.removed:
            yield item_of(removed.block), Item.holding(removed.target) in self._named
        for each in module.imports:
            target = Item("module", each.module[0][0]) if each.module else Item.of_resource(each.resource)
            yield item_of(each.block), target in self._named
        sides = {item: item in self._named for item in self._anchors}
        for moved, reached in zip(module.moved, _sides_reached(module.moved, sides), strict=True):
            yield from ((item_of(moved.block), side) for side in reached or [False])

    def _place_the_unneeded(self, new_is_last: bool) -> None:
        """Outputs, checks and whatever else nothing needs go where they can see all that they read."""
        needs = self._inventory.needs
        placed = {*self.starts[True], *self.starts[False]}
        needed = {each for others in needs.values() for each in others}
        for item in self._inventory.declared:
            if item in placed or item in needed or item.kind in REFACTORING_KINDS:
                continue
            read = (
                reachable([item], lambda each: () if each in self._anchors else needs[each]) & self._anchors
            )
            if read.isdisjoint(self._named):
                sides = [False]
            elif not read <= self._named:
                sides = [new_is_last]
            else:
                # Other roots and scripts may read the output, so it stays as well if it can.
                sides = [True, False] if item.kind == "output" and not new_is_last else [True]
            for side in sides:
                self.starts[side].append(item)

    def _reach(self, starts: Iterable[Item], side: bool) -> set[Item]:
        """As far as the other side's anchors, and with them."""
        return reachable(
            starts, lambda item: () if self._is_foreign(item, side) else self._inventory.needs[item]
        )

    def _is_foreign(self, item: Item, side: bool) -> bool:
        return item in self._anchors and (item in self._named) != side

    def _chain(self, side: bool) -> list[Item]:
        """A shortest line of needs from one side to an anchor of the other, if there is any."""
        needs = self._inventory.needs
        return shortest_path(self.starts[side], needs.__getitem__, lambda item: self._is_foreign(item, side))


def _sides_reached(blocks: Sequence[Moved], sides: Mapping[Item, bool]) -> list[set[bool]]:
    """For each block, the sides of the items that its objects may reach, through any further blocks.

    Blocks are joined through the names at their ends and not in pairs, since thousands may share a name.
    """
    onward: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
    own: dict[Hashable, bool | None] = {}
    for number, moved in enumerate(blocks):
        source, destination = _names(moved.source), _names(moved.destination)
        onward["from", source].append(number)
        for length in range(1, len(source)):
            onward["from within", source[:length]].append(number)
        onward[number] = [("from", destination[: length + 1]) for length in range(len(destination))]
        onward[number].append(("from within", destination))
        own[number] = sides.get(Item.holding(moved.destination))
    reached: dict[Hashable, set[bool]] = {}
    for group in components(list(own), onward.__getitem__):
        found = {side for node in group if (side := own.get(node)) is not None}
        found.update(side for node in group for later in onward[node] for side in reached.get(later, ()))
        reached.update(dict.fromkeys(group, found))
    return [reached[number] for number in range(len(blocks))]


def _names(target: Target) -> tuple[object, ...]:
    """An address without its keys."""
    return (*(name for name, _ in target.module), *filter(None, [target.resource]))


def _cycle(new_reads: list[Item], old_reads: list[Item]) -> TrueupError:
    new, old = (" -> ".join(map(str, chain)) for chain in (new_reads, old_reads))
    return error(
        "This split would make a cycle",
        f"Each root would need the other's outputs, so neither could be applied first.\n\n"
        f"The new root would need this one:\n  {new}\n\nThis root would need the new one:\n  {old}\n\n"
        f"Move {new_reads[-1]} too, or leave {old_reads[-1]} here.",
    )
