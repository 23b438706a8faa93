"""All that depends on a part of the configuration, each with the way that leads to it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from trueup.base.addresses import Instance, Mode, Target, module_path
from trueup.base.diagnostics import Span, TrueupError, error, suggestion
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import (
    CheckNode,
    LocalNode,
    Node,
    OutputNode,
    ProviderNode,
    ResourceNode,
    VariableNode,
)
from trueup.state.format.model import State


@dataclass(frozen=True)
class Dependent:
    address: str
    """A block's, without instance keys."""
    kind: str
    """`resource`, `data`, `ephemeral`, `action`, `provider`, `check`, or for the root's outputs `output`."""
    via: str
    """What it depends on along the shortest way: a start, or another dependent."""
    distance: int
    """1 if no other dependent lies on that way."""
    span: Span | None
    """None for a resource that only state still has."""
    instances: tuple[Instance, ...] = ()
    root: str | None = None
    """The name of its root, if that is another than the one that was asked about."""


def find_nodes(graph: Graph, address: str) -> list[Node]:
    """What an address names: a resource, a variable, a local, an output, or all that is in a module."""
    named = {
        str(node): node
        for node in graph.nodes
        if isinstance(node, ResourceNode | VariableNode | LocalNode | OutputNode)
    }
    if address in named:
        return [named[address]]
    module, resource, _ = Target.parse(address)
    path = module_path(module)
    if resource is None and path in graph.modules:
        return [node for node in graph.nodes if node.config.path[: len(path)] == path]
    if node := named.get("".join(f"module.{name}." for name in path) + str(resource)):
        return [node]
    raise _not_found(address, [*named, *(".".join(f"module.{n}" for n in each) for each in graph.modules)])


def dependents(
    graph: Graph,
    starts: Iterable[Node],
    state: State,
    follows: Callable[[Node, Node], bool] = lambda node, user: True,
) -> list[Dependent]:
    """Nearest first, and without the starts. `state` adds instances, and resources whose blocks are gone."""
    instances: dict[str, set[Instance]] = {}
    for address in state.objects:
        instances.setdefault(str(address.instance.block), set()).add(address.instance)

    def stored(block: str) -> tuple[Instance, ...]:
        return tuple(sorted(instances.get(block, ()), key=Instance.sort_key))

    found: list[Dependent] = []
    # For each node, the last start or dependent on the way to it, and how far that one is.
    ways = {node: (str(node), 0) for node in starts}
    pending = deque(ways)
    while pending:
        node = pending.popleft()
        via, distance = ways[node]
        for user in graph.users(node):
            if user in ways or not follows(node, user):
                continue
            if described := _describe(user):
                ways[user] = str(user), distance + 1
                found.append(
                    Dependent(str(user), described[0], via, distance + 1, described[1], stored(str(user)))
                )
                pending.append(user)
            else:
                # Passing through a local or a variable costs no distance, so it goes first.
                ways[user] = via, distance
                pending.appendleft(user)
    distances = {str(node): way[1] for node, way in ways.items() if isinstance(node, ResourceNode)}
    for block, via in _orphans(graph, state, distances).items():
        found.append(Dependent(block, "resource", via, distances[via] + 1, None, stored(block)))
    return sorted(found, key=lambda each: (each.distance, each.address))


def _orphans(graph: Graph, state: State, distances: dict[str, int]) -> dict[str, str]:
    """State lists all that an object depends on, directly or not, so the last in the graph is direct."""
    position = {str(block): index for index, block in enumerate(graph.resources)}
    found = {}
    for address, stored in state.objects.items():
        block = address.instance.block
        needed = [each for each in stored.dependencies if each in distances]
        if needed and block not in graph.resources:
            found[str(block)] = max(needed, key=position.__getitem__)
    return found


def _describe(node: Node) -> tuple[str, Span] | None:
    match node:
        case ResourceNode():
            mode = node.address.resource.mode
            return "resource" if mode is Mode.MANAGED else mode.value, node.block.block.header
        case ProviderNode() if node.block:
            return "provider", node.block.block.header
        case CheckNode():
            return "check", node.check.block.header
        case OutputNode() if not node.config.path:
            return "output", node.output.block.header
    return None


def _not_found(address: str, known: list[str]) -> TrueupError:
    hint = suggestion(address, known) or " Name a resource, a module, a variable, a local or an output."
    return error("No such address", f"The configuration has no {address}.{hint}")
