"""Where an argument's value comes from, through locals, variables and module outputs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from trueup.engine.graph.digraph import reachable
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import (
    ExpansionNode,
    LocalNode,
    ModuleNode,
    Node,
    OutputNode,
    ResourceNode,
    VariableNode,
)
from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.static import as_native
from trueup.hcl.syntax.tree import Expr, Reference
from trueup.values.paths import step_key


class Source(NamedTuple):
    """A resource that is read, with the key and the attribute if the reference spells them out."""

    node: ResourceNode
    key: object = None
    attribute: str | None = None


class Origin(NamedTuple):
    """A variable, a local, or a module's argument or output, that adds something of its own to a value."""

    name: str
    """As a person would find it."""
    node: Node
    expr: Expr | None
    """None for a variable that no code gives a value."""


class Trace(NamedTuple):
    sources: list[Source]
    origins: list[Origin]


class SourceFinder:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._order = {node: at for at, node in enumerate(graph.nodes)}
        self._traces: dict[tuple[Node, str], Trace] = {}

    def of_attribute(self, node: ResourceNode, name: str) -> Trace:
        """`name` is an argument or a type of nested block."""
        if (node, name) not in self._traces:
            written: list[Reference] = []
            if attribute := node.decoder.attributes.get(name):
                written += references(attribute.expr)
            for nested in node.decoder.blocks[name][1] if name in node.decoder.blocks else ():
                written += [*nested.decoder.references(), *references(nested.for_each)]
            if any(reference.root == "each" for reference in written):
                written += references(node.block.repetition.for_each)
            self._traces[node, name] = self._trace(node, written)
        return self._traces[node, name]

    def of_block(self, node: ResourceNode) -> list[Source]:
        return [Source(each) for each in self._graph.upstream(node)]

    def of_triggers(self, node: ResourceNode) -> list[Source]:
        triggers = map(as_native, node.block.replace_triggered_by)
        return self._trace(node, references(*triggers)).sources

    def _trace(self, node: ResourceNode, written: Iterable[Reference]) -> Trace:
        known = self._graph.modules[node.config.path].known
        uses = [(known[reference].node, reference) for reference in written if reference in known]
        between = sorted(reachable((used for used, _ in uses), _read_by), key=self._order.__getitem__)
        uses += [use for each in between if not isinstance(each, ResourceNode) for use in each.uses]
        sources = [
            self._source(used, reference) for used, reference in uses if isinstance(used, ResourceNode)
        ]
        return Trace(list(dict.fromkeys(sources)), [origin for origin in map(_origin, between) if origin])

    def _source(self, node: ResourceNode, reference: Reference) -> Source:
        used = self._graph.modules[node.config.path].known[reference].steps
        steps = [step_key(step.key) for step in reference.steps[used:]]
        repeats = node.block.repetition.count or node.block.repetition.for_each
        key = steps.pop(0) if repeats and steps else None
        return Source(node, key, str(steps[0]) if steps else None)


def _read_by(node: Node) -> list[Node]:
    if isinstance(node, ModuleNode):
        return [*node.outputs]
    if isinstance(node, ResourceNode):
        return []
    found = [used for used, _ in node.uses]
    # `each.value` in a module's argument stands for a part of the call's for_each.
    if isinstance(node, VariableNode) and any(each.root == "each" for each in references(_argument(node))):
        found += [used for need in node.needs if isinstance(need, ExpansionNode) for used, _ in need.uses]
    return found


def _argument(node: VariableNode) -> Expr | None:
    given = node.config.call.arguments.get(node.variable.name) if node.config.call else None
    return given.expr if given else None


def _origin(node: Node) -> Origin | None:
    """None for what only passes a value on."""
    expr: Expr | None = None
    name = ""
    match node:
        case VariableNode() if not node.config.path:
            return Origin(node.name, node, None)
        case VariableNode() if not _argument(node):
            header = node.variable.block.header
            return Origin(f"the default of {node.name} at {header.source.name}:{header.line}", node, None)
        case VariableNode():
            expr = _argument(node)
        case LocalNode():
            expr, name = node.local.expr, f"{node.name} at "
        case OutputNode():
            expr = node.output.expr
    if expr is None or any(reference.span.text == expr.span.text for reference in references(expr)):
        return None
    return Origin(f"{name}{expr.span.source.name}:{expr.span.line}", node, expr)
