"""The graph as a Mermaid flowchart, which code hosts draw where it stands in Markdown."""

from __future__ import annotations

import re
from itertools import groupby

from trueup.base.addresses import module_path_text
from trueup.engine.changes import Plan
from trueup.engine.graph.loading import Graph
from trueup.render.dot import operation_edges

# A key of for_each may hold anything, and Mermaid reads quotes, HTML, Markdown and directives in a label.
_SPECIAL = re.compile(r"[^\w .()\[\]/-]")


def resources_mermaid(graph: Graph) -> str:
    """Only the resources, in a box for each module."""
    edges = graph.outline()
    nodes = sorted(edges, key=lambda node: (node.config.path, node.name))
    ids = {node: f"n{number}" for number, node in enumerate(nodes)}
    lines = []
    for number, (path, group) in enumerate(groupby(nodes, key=lambda node: node.config.path)):
        declared = [ids[node] + _label(node.name) for node in group]
        if path:
            title = _label(module_path_text(path))
            declared = [f"subgraph m{number}{title}", *(f"  {line}" for line in declared), "end"]
        lines += declared
    lines += [f"{ids[node]} --> {ids[other]}" for node in nodes for other in sorted(edges[node], key=str)]
    return _flowchart(lines)


def operation_mermaid(graph: Graph, plan: Plan | None = None) -> str:
    """All that is evaluated, and with a plan each step of its apply."""
    edges = operation_edges(graph, plan)
    ids = {name: f"n{number}" for number, name in enumerate(sorted(edges))}
    lines = [id + _label(name) for name, id in ids.items()]
    lines += [f"{id} --> {ids[other]}" for name, id in ids.items() for other in sorted(edges[name])]
    return _flowchart(lines)


def _flowchart(lines: list[str]) -> str:
    return "flowchart RL\n" + "".join(f"  {line}\n" for line in lines)


def _label(text: str) -> str:
    return '["' + _SPECIAL.sub(lambda found: f"#{ord(found[0])};", text) + '"]'
