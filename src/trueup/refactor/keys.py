"""What decides the keys in an address, and so whether the address means the same to everyone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trueup.base.addresses import Key, Mode, ModulePath, Target
from trueup.config.model import Repetition
from trueup.engine.graph.digraph import reachable
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import LocalNode, ModuleNode, ResourceNode, VariableNode
from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.tree import Expr


class Deciders(NamedTuple):
    """All that some `count` and `for_each` expressions read, beyond the code's own text."""

    variables: frozenset[VariableNode]
    """Of any module on the way."""
    reads_workspace: bool
    reads_objects: bool
    """Whether a data source or an object's attribute has a say, which no reading of the code can compare."""

    def variables_of(self, module: ModulePath) -> list[str]:
        return sorted(node.variable.name for node in self.variables if node.config.path == module)

    def are_fixed_in(self, module: ModulePath) -> bool:
        """Whether every caller of a module gets the same keys."""
        return not (self.reads_workspace or self.reads_objects or self.variables_of(module))


def keys_in(target: Target) -> list[Key]:
    return [key for _, key in (*target.module, (None, target.key)) if key is not None]


class KeyReader:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._known: dict[frozenset[tuple[ModulePath, Expr]], Deciders] = {}

    def of_move(self, module: ModulePath, source: Target, destination: Target) -> Deciders:
        """What decides whether a move is right. Its ends are relative to the module."""
        leaving, arriving = (set(self._keyed_steps(module, end)) for end in (source, destination))
        # These are right whatever the keys turn out to be: a key that is carried along, and a count of one.
        if not leaving and keys_in(destination) in (keys_in(source), [*keys_in(source), 0]):
            arriving = set()
        if (starts := frozenset(leaving | arriving)) not in self._known:
            self._known[starts] = self._read(starts)
        return self._known[starts]

    def _keyed_steps(self, module: ModulePath, target: Target) -> Iterator[tuple[ModulePath, Expr]]:
        """The repetitions that are still in the code, and of which the address picks one instance."""
        for name, key in target.module:
            call = self._graph.modules[module].config.module.calls.get(name)
            if not call:
                return
            yield from _repeating(module, call.repetition) if key is not None else ()
            module = (*module, name)
        block = target.resource and self._graph.modules[module].config.module.resources.get(target.resource)
        if block and target.key is not None:
            yield from _repeating(module, block.repetition)

    def _read(self, starts: frozenset[tuple[ModulePath, Expr]]) -> Deciders:
        variables: set[VariableNode] = set()
        outside: set[str] = set()

        def read_by(place: tuple[ModulePath, Expr]) -> Iterator[tuple[ModulePath, Expr]]:
            module, expr = place
            for reference in references(expr):
                found = self._graph.modules[module].known.get(reference)
                match found and found.node:
                    case None:
                        outside.add(reference.root)
                    case LocalNode() as node:
                        yield module, node.local.expr
                    case VariableNode() as node:
                        variables.add(node)
                        call = node.config.call
                        if call and (given := call.arguments.get(node.variable.name)):
                            yield module[:-1], given.expr
                            if any(each.root in ("each", "count") for each in references(given.expr)):
                                yield from _repeating(module[:-1], call.repetition)
                    case ModuleNode() as node:
                        yield from _repeating(module, node.expansion.call.repetition)
                        yield from ((output.config.path, output.output.expr) for output in node.outputs)
                    case ResourceNode() as node if (
                        node.address.resource.mode is Mode.MANAGED and expr.span.text == node.name
                    ):
                        yield from _repeating(module, node.block.repetition)
                    case _:
                        outside.add("object")

        reachable(starts, read_by)
        return Deciders(
            frozenset(variables), "terraform" in outside or "tofu" in outside, "object" in outside
        )


def _repeating(module: ModulePath, repetition: Repetition) -> list[tuple[ModulePath, Expr]]:
    return [(module, expr) for expr in (repetition.count, repetition.for_each) if expr]
