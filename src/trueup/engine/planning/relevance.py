"""The resource attributes that a plan's changes draw on, which decide what drift is worth printing."""

from collections.abc import Iterator
from typing import NamedTuple

from trueup.base.addresses import Instance, Key, Mode, ModuleInstance
from trueup.engine.changes import Action, Plan
from trueup.engine.graph.digraph import reachable
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import ModuleNode, Node, ResourceNode
from trueup.hcl.syntax.tree import Reference
from trueup.values.paths import Path
from trueup.values.value import Value


class _Place(NamedTuple):
    """A node in one instance of its module."""

    node: Node
    module: ModuleInstance


def relevant_attributes(graph: Graph, plan: Plan) -> list[tuple[Instance, Path]]:
    starts = {
        _Place(graph.resources[change.address.block], change.address.module)
        for change in plan.changes
        if change.action is not Action.NOOP and change.address.block in graph.resources
    }
    outputs = graph.modules[()].outputs
    starts |= {
        _Place(outputs[name], ())
        for name, each in plan.outputs.items()
        if each.action is not Action.NOOP and name in outputs
    }
    if not starts:
        return []

    tracer = _Tracer(graph, plan)
    modules: dict[Node, list[ModuleInstance]] = {}
    for node, module in reachable(starts, tracer.sources):
        modules.setdefault(node, []).append(module)
    found: dict[tuple[Instance, Path], None] = {}
    for node in filter(modules.__contains__, graph.nodes):
        instances = sorted(modules[node], key=str)
        for used, reference in node.uses:
            if isinstance(used, ResourceNode) and used.address.resource.mode in (Mode.MANAGED, Mode.DATA):
                key, path = tracer.within(used, reference)
                for module in instances:
                    found[Instance(module[: len(used.config.path)], used.address.resource, key), path] = None
    return list(found)


class _Tracer:
    def __init__(self, graph: Graph, plan: Plan) -> None:
        self._graph = graph
        self._keys: dict[tuple[ModuleInstance, str], set[Key]] = {}
        """The instances of each module call that hold, or will hold, any object."""
        stored = {address.instance.module for address in plan.previous_state.objects}
        for module in stored.union(change.address.module for change in plan.changes):
            for depth, (name, key) in enumerate(module):
                self._keys.setdefault((module[:depth], name), set()).add(key)

    def sources(self, place: _Place) -> Iterator[_Place]:
        """The places whose values this one reads."""
        node, module = place
        if isinstance(node, ModuleNode):
            for key in self._keys.get((module, node.expansion.call.name), [None]):
                yield from _outputs(node, module, key)
        for used, reference in node.uses:
            owner = module[: len(used.config.path)]
            if isinstance(used, ModuleNode) and (key := self.within(used, reference)[0]) is not None:
                yield from _outputs(used, owner, key)
            else:
                yield _Place(used, owner)

    def within(self, used: Node, reference: Reference) -> tuple[Key, Path]:
        """The instance that a reference picks with a constant key, if it does, and the path that follows."""
        skipped = self._graph.modules[used.config.path].known[reference].steps
        path: Path = tuple(step.key for step in reference.steps[skipped:])
        return (path[0].data, path[1:]) if path and isinstance(path[0], Value) else (None, path)


def _outputs(node: ModuleNode, caller: ModuleInstance, key: Key) -> list[_Place]:
    call = node.expansion.call
    # In `module.a["b"]` the key names an output if the call has only one instance.
    step = call.name, key if call.repetition.count or call.repetition.for_each else None
    return [_Place(output, (*caller, step)) for output in node.outputs]
