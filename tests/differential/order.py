"""Holds trueup's calls to the order that Terraform or OpenTofu keeps.

The order in which a tool's calls happen to arrive proves little. `graph -plan` gives every wait that the
tool would make, so each is checked against when trueup's calls began and ended.
"""

import re
from functools import cache

from trueup.engine.graph.digraph import reachable


def calls_out_of_order(graph, plan, log):
    """Pairs of calls, of which the second began in `log` before the first had ended."""
    needs = _needs(graph)
    assert needs, graph

    @cache
    def awaited(node):
        return frozenset().union(*({need} | awaited(need) for need in needs.get(node, ())))

    calls = _calls_by_node(plan)

    def call_of(node):
        return calls.get(node) or calls.get(_as_planned(node))

    position = {line: index for index, line in enumerate(log)}
    for node in needs:
        if (began := position.get(f"begin {call_of(node)}")) is not None:
            for earlier in filter(None, map(call_of, awaited(node))):
                if position.get(f"end {earlier}", -1) > began:
                    yield earlier, call_of(node)


def calls_left_out(graph, plan):
    """The calls that a plan shows, but that the graph of its apply does not have."""
    nodes = {node.replace("\\", "") for node in re.findall(r'^\s*"\[root\] (.*?)" (?:->|\[)', graph, re.M)}
    nodes |= {_as_planned(node) for node in nodes}
    return {call for node, call in _calls_by_node(plan).items() if node not in nodes}


def calls_behind_their_blocks(graph, plan, failed):
    """The calls that would wait for a failed one, if all the instances of a block waited as one."""

    def block(node):
        return re.sub(r"\[.*?\]", "", _as_planned(node))

    users = {}
    for later, earlier_nodes in _needs(graph).items():
        for earlier in earlier_nodes:
            users.setdefault(block(earlier), set()).add(block(later))
    calls = _calls_by_node(plan)
    starts = (user for node, call in calls.items() if call in failed for user in users.get(block(node), ()))
    behind = reachable(starts, lambda node: users.get(node, ()))
    return {call for node, call in calls.items() if block(node) in behind}


def _needs(graph):
    needs = {}
    for later, earlier in re.findall(r'^\s*"\[root\] (.*)" -> "\[root\] (.*)"$', graph, re.M):
        needs.setdefault(later.replace("\\", ""), []).append(earlier.replace("\\", ""))
    return needs


def _as_planned(node):
    """The object that a create-first replacement deposes has a key that the plan doesn't show."""
    return re.sub(r"\(destroy deposed \w+\)$", "(destroy)", node)


def _calls_by_node(plan):
    calls = {}
    for entry in plan.get("resource_changes", []):
        address, change = entry["address"], entry["change"]
        before, after = change["before"] or {}, change["after"] or {}
        for action in change["actions"]:
            if action == "delete":
                deposed = f" deposed {entry['deposed']}" if "deposed" in entry else ""
                calls[f"{address} (destroy{deposed})"] = f"delete {before.get('id')}"
            elif action == "update":
                calls[address] = f"update {before['id']}"
            elif action in ("create", "read"):
                calls[address] = f"{'create' if action == 'create' else 'lookup'} {after['name']}"
    return calls
