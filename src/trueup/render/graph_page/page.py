"""The page's text: its data as JSON, beside the script and the styles that draw it."""

from __future__ import annotations

from html import escape
from typing import Any

from trueup.base.addresses import ConfigResource, module_path_text
from trueup.engine.changes import Action, Change, Plan
from trueup.engine.graph.loading import Graph
from trueup.render.standalone import standalone_page
from trueup.render.tally import Tally, visible_changes
from trueup.values.equality import same
from trueup.values.json import dumps
from trueup.values.paths import step_key


def graph_page(title: str, graph: Graph, plan: Plan | None) -> str:
    """It holds addresses and attributes' names, and never a value."""
    data = {"summary": f"Plan: {Tally.of(plan).planned()}" if plan else None, "nodes": _nodes(graph, plan)}
    # `dumps` writes "<" as an escape, so no text can end the element that holds this.
    return standalone_page(
        "trueup.render.graph_page",
        f"{title}: resource graph",
        heading=escape(title),
        data=dumps(data).decode(),
    )


def _nodes(graph: Graph, plan: Plan | None) -> list[dict[str, Any]]:
    """Each after all that it needs, which it names by their positions."""
    needs = {node.address: [each.address for each in others] for node, others in graph.outline().items()}
    changes: dict[ConfigResource, list[Change]] = {}
    if plan:
        by_text = {str(block): block for block in needs}
        for change in visible_changes(plan):
            block = change.address.block
            changes.setdefault(block, []).append(change)
            if block not in needs:
                stored = plan.previous_state.objects.get(change.object)
                needs[block] = [
                    by_text[each] for each in (stored.dependencies if stored else ()) if each in by_text
                ]
    position = {block: index for index, block in enumerate(needs)}
    return [
        {
            "address": str(block),
            "module": module_path_text(block.module),
            "type": str(block.resource).rpartition(".")[0],
            "name": block.resource.name,
            "place": _place(graph, block),
            "needs": [position[other] for other in others],
            "changes": [_change(change) for change in changes.get(block, ())],
        }
        for block, others in needs.items()
    ]


def _place(graph: Graph, block: ConfigResource) -> str:
    if node := graph.resources.get(block):
        return f"{node.block.block.header.source.name}:{node.block.block.header.line}"
    return "No longer in the configuration"


def _change(change: Change) -> dict[str, Any]:
    action, attributes = change.action.name.lower(), []
    if change.action.replaces:
        action, attributes = (
            "replace",
            sorted({str(step_key(path[0])) for path in change.replace_paths if path}),
        )
    elif change.action is Action.UPDATE:
        attributes = [
            name for name, new in change.after.data.items() if not same(change.before.data[name], new)
        ]
    elif change.action is Action.NOOP:
        action = "move" if change.moved_from else "import" if change.importing is not None else "trigger"
    return {"address": str(change.object), "action": action, "attributes": attributes}
