"""A block that gets an earlier name back, while a `moved` block still leads away from that name.

No plan accepts such a block, so it is taken out of its chain, and the name is put at the chain's end. With
`a -> b -> c`, going back to `b` gives `a -> c -> b`. An object then arrives from wherever a state has it,
which matters because other environments may have applied any part of the chain.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trueup.base.addresses import Instance
from trueup.config.model import Moved
from trueup.editing.rewrite import Rewrite
from trueup.engine.planning.leftovers import declared_parts
from trueup.engine.planning.moves import Statement, move_statements, parts_of, still_declared
from trueup.engine.trial import Trial
from trueup.hcl.syntax.tree import NativeBody
from trueup.refactor.fewest import Move


class Reversal(NamedTuple):
    stale: Statement
    """The block whose `from` is declared again."""
    earlier: Statement | None
    """The one that leads to that name."""
    last: Statement
    """The one that ends the chain, which may be the stale one."""

    @property
    def undone(self) -> Move:
        moved = self.stale.block
        return Move(moved.source, moved.destination, _file(moved))

    @property
    def way_back(self) -> Move:
        return Move(self.last.block.destination, self.stale.block.source, _file(self.last.block))

    def strands(self, address: Instance) -> bool:
        """Whether an object is at the chain's end, from where only a new block brings it back."""
        parts, end, depth = parts_of(address), self.last.destination, 2 * len(self.last.config.path)
        return parts[:depth:2] == self.last.config.path and parts[depth : len(end)] == end[depth:]

    def take_out(self, rewrite: Rewrite) -> None:
        rewrite.remove_block(self.stale.block.block)
        if self.earlier:
            block = self.earlier.block.block
            assert isinstance(block.body, NativeBody), "blocks in JSON are left alone"
            editor = rewrite.editor(block.span.source)
            editor.set_attribute(block.body, "to", str(self.stale.block.destination))


def find_reversals(unedited: Trial, rewrite: Rewrite) -> Iterator[Reversal]:
    """Only where the later names are gone from the code. Otherwise the old name is a new object's."""
    if not unedited.failure:
        return
    statements = move_statements(rewrite.root.config)
    stale = dict.fromkeys(still_declared(statements, declared_parts(unedited.root)))
    leaving = {(each.config, each.source): each for each in statements}
    arriving = {(each.config, each.destination): each for each in statements}
    arrivals = [Statement(each.destination, each.source, each.block, each.config) for each in statements]
    in_use = {(each.config, each.source) for each in still_declared(arrivals, declared_parts(unedited.root))}
    for statement in stale:
        chain, config = [statement], statement.config
        while later := leaving.get((config, chain[-1].destination)):
            chain.append(later)
        earlier = arriving.get((config, statement.source))
        files = [_file(each.block) for each in (statement, chain[-1], earlier) if each]
        is_editable = not any(name.endswith(".json") or rewrite.obstacle(name) for name in files)
        if is_editable and not any((config, each.destination) in in_use for each in chain):
            yield Reversal(statement, earlier, chain[-1])


def _file(moved: Moved) -> str:
    return moved.block.span.source.name
