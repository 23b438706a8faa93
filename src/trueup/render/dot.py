"""The graph in Graphviz's DOT language, in the two forms that the peers print."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import groupby

from trueup.base.addresses import module_path_text
from trueup.engine.applying.order import Group, Phase
from trueup.engine.applying.schedule import Schedule
from trueup.engine.changes import Action, Change, Plan
from trueup.engine.graph.digraph import components, nearest
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import (
    ExpansionNode,
    ModuleNode,
    Node,
    ProviderNode,
    ResourceNode,
    TriggerNode,
    ValidationNode,
    VariableNode,
)

_ROOT = "root"


def resources_dot(graph: Graph) -> str:
    """Only the resources, in a box for each module."""
    edges = graph.outline()
    nodes = sorted(edges, key=lambda node: (node.config.path, node.name))
    lines = ["digraph G {", '  rankdir = "RL";', '  node [shape = rect, fontname = "sans-serif"];']
    for path, group in groupby(nodes, key=lambda node: node.config.path):
        declared = [f"{_quoted(str(node))} [label={_quoted(node.name)}];" for node in group]
        if path:
            module = module_path_text(path)
            inside = [f"label = {_quoted(module)}", 'fontname = "sans-serif"', *declared]
            declared = [f"subgraph {_quoted(f'cluster_{module}')} {{", *(f"  {line}" for line in inside), "}"]
        lines += [f"  {line}" for line in declared]
    for node in nodes:
        lines += [f"  {_quoted(str(node))} -> {_quoted(other)};" for other in sorted(map(str, edges[node]))]
    return "\n".join([*lines, "}", ""])


def operation_dot(graph: Graph, plan: Plan | None = None) -> str:
    """All that is evaluated, and with a plan each step of its apply."""
    return "\n".join(_Drawing(graph, plan).lines())


def operation_edges(graph: Graph, plan: Plan | None = None) -> Mapping[str, list[str]]:
    """The same graph, as each node's name with the names of those that it points to."""
    return _Drawing(graph, plan).edges()


class _Drawing:
    def __init__(self, graph: Graph, plan: Plan | None) -> None:
        self._graph = graph
        self._edges = {_name(node): {_done(need) for need in node.needs} for node in graph.nodes}
        self._shapes = {_name(node): drawn for node in graph.nodes if (drawn := _shape(node))}
        self._hidden = {_name(node) for node in graph.nodes if _is_one_output(graph, node)}
        """Nodes that only join others."""
        for node in graph.resources.values():
            self._edges[_done(node)] = {_name(node)}
            self._hidden.add(_done(node))
            self._edges.setdefault(f"{node.provider.node} (close)", set()).add(_done(node))
        if plan:
            self._add_steps(plan)

    def _add_steps(self, plan: Plan) -> None:
        schedule = Schedule(self._graph, plan)
        for group, changes in schedule.groups.items():
            puts = group.phase is Phase.PUT
            earlier = set(map(_joint, schedule.waits(group)))
            for change in changes:
                name = _step(change, puts)
                provider = self._graph.providers.get(change.provider._replace(key=None))
                self._edges[name] = earlier | ({f"{group.block} (expand)"} if puts else set())
                if provider:
                    self._edges[name].add(_name(provider))
                    self._edges.setdefault(f"{provider} (close)", set()).add(name)
                if change.action is (Action.DELETE_THEN_CREATE if puts else Action.CREATE_THEN_DELETE):
                    self._edges[name].add(_step(change, not puts))
                self._shapes[name] = name, "box"
                self._edges.setdefault(_joint(group), set()).add(name)
            # Shown where it saves an edge from each instance of one block to each of another.
            (self._hidden.discard if len(changes) > 1 else self._hidden.add)(_joint(group))

    def edges(self) -> Mapping[str, list[str]]:
        edges = self._edges | {_ROOT: set(self._edges)}
        order = [name for group in components(edges, edges.__getitem__) for name in group]
        return nearest(order, edges.__getitem__, edges.keys() - self._hidden)

    def lines(self) -> Iterator[str]:
        yield from ("digraph {", '\tcompound = "true"', '\tnewrank = "true"', '\tsubgraph "root" {')
        for name, (label, shape) in sorted(self._shapes.items()):
            yield f'\t\t{_id(name)} [label = {_quoted(label)}, shape = "{shape}"]'
        yield from _edge_lines(self.edges())
        yield from ("\t}", "}", "")


def _edge_lines(edges: Mapping[str, list[str]]) -> list[str]:
    return sorted(f"\t\t{_id(name)} -> {_id(other)}" for name in edges for other in edges[name])


def _name(node: Node) -> str:
    if isinstance(node, ModuleNode):
        return f"{node} (close)"
    is_root_variable = isinstance(node, VariableNode) and not node.config.path
    is_plain = is_root_variable or isinstance(
        node, ProviderNode | ExpansionNode | ValidationNode | TriggerNode
    )
    return str(node) if is_plain else f"{node} (expand)"


def _done(node: Node) -> str:
    return _joint(Group(Phase.PUT, str(node))) if isinstance(node, ResourceNode) else _name(node)


def _joint(group: Group) -> str:
    what = {Phase.EARLY_DELETE: "destroyed", Phase.PUT: "close", Phase.LATE_DELETE: "destroyed last"}
    return f"{group.block} ({what[group.phase]})"


def _step(change: Change, puts: bool) -> str:
    return str(change.object) if puts else f"{change.object} (destroy)"


def _shape(node: Node) -> tuple[str, str] | None:
    if isinstance(node, VariableNode):
        return None if node.config.path else (str(node), "note")
    if isinstance(node, ResourceNode | ProviderNode):
        return str(node), "box" if isinstance(node, ResourceNode) else "diamond"
    return None


def _is_one_output(graph: Graph, node: Node) -> bool:
    """The peers have no node for a module's single output as its caller sees it."""
    calls = graph.modules[node.config.path].modules
    return isinstance(node, ModuleNode) and node is not calls[node.expansion.call.name, None]


def _id(name: str) -> str:
    return _quoted(f"[root] {name}")


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
