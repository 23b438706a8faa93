"""`-target` and `-exclude`: which nodes and which instances a run takes in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from trueup.base.addresses import (
    ConfigResource,
    Instance,
    ModuleInstance,
    ObjectAddress,
    ProviderConfig,
    Target,
    module_path,
)
from trueup.engine.changes import PlanOptions
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import (
    CheckNode,
    ImportNode,
    Node,
    OutputNode,
    ResourceNode,
    TriggerNode,
)
from trueup.state.format.model import StoredObject


class Selection:
    """A target brings in all that it needs, and an exclusion takes out all that needs it."""

    def __init__(
        self, graph: Graph, options: PlanOptions, stored: Mapping[ObjectAddress, StoredObject]
    ) -> None:
        """`stored` has the objects in state, with the moves made."""
        self._graph = graph
        self._lost: dict[Node, list[Instance]] = {}
        """By whole module, the instances of the blocks that it has lost."""
        self._needs_of_lost: dict[Instance, set[Node]] = {}
        """What each instance whose block is gone still needs: its provider, and the call of its module."""
        for address in stored if options.is_partial and not options.own_targets else ():
            if address.instance.block not in graph.resources:
                needs = self._needs_of_lost.setdefault(address.instance, set())
                needs.update(_needs_without_block(graph, address.instance.block, stored[address].provider))
            for call in () if address.deposed else graph.modules_that_lost(address.instance.block):
                self._lost.setdefault(call, []).append(address.instance)
        self._targets = (*options.targets, *options.invoke)
        self._excludes = options.excludes
        self.nodes: set[Node] | None = None
        """None when the run takes in everything."""
        self._named: set[Node] = {
            node
            for node in graph.resources.values()
            if _names_block((*self._targets, *self._excludes), node.address)
        }
        self._needed: set[Node] = set()
        """What the targets depend on. A whole module among these brings in the blocks that it has lost."""
        self._held_back: set[Node] = set()
        """What depends on something excluded."""
        if self._targets:
            starts = [*self._named, *(() if options.targets else self._callers())]
            for instance, needs in self._needs_of_lost.items():
                starts += needs if _contains(self._targets, instance) else ()
            self.nodes = graph.ancestors(starts)
            self._needed = set() if options.own_targets else set(self.nodes)
            self.nodes |= graph.ancestors(node for node in graph.nodes if self._follows(node))
        elif self._excludes:
            held = [
                call for call, lost in self._lost.items() if any(_contains(self._excludes, i) for i in lost)
            ]
            self._held_back = graph.descendants(
                [*held, *(user for user in graph.nodes if not self._named.isdisjoint(user.needs))]
            )
            whole = {
                node for node in self._named if isinstance(node, ResourceNode) and self._is_all_excluded(node)
            }
            # As under a target, no check block runs, and an output only if its resources do.
            outputs = set(graph.modules[()].outputs.values())
            checks = {node for node in graph.nodes if isinstance(node, CheckNode)}
            self.nodes = set(graph.nodes) - self._held_back - whole - outputs - checks
            self.nodes |= graph.ancestors(filter(self._follows, outputs))
        self.sets_order = None if options.own_targets else self.nodes
        """The nodes whose `create_before_destroy` counts. None for all."""

    def _callers(self) -> Iterator[Node]:
        """The resources that set off an invoked action which reads `caller`."""
        for node in self._named:
            if isinstance(node, ResourceNode) and node.reads_caller:
                yield from (user.subject for user in self._graph.users(node) if isinstance(user, TriggerNode))

    def roots(self, nodes: Iterable[Node]) -> list[Node]:
        return [node for node in nodes if self.nodes is None or node in self.nodes]

    def includes(self, instance: Instance) -> bool:
        if self.nodes is None:
            return True
        node = self._graph.resources.get(instance.block)
        if self._excludes:
            is_free = (
                node in self.nodes
                if node
                else self._held_back.isdisjoint(self._needs_of_lost.get(instance, ()))
            )
            return is_free and not _contains(self._excludes, instance)
        if node is None and not self._needed.isdisjoint(self._graph.modules_that_lost(instance.block)):
            return True
        if node is None or node in self._named:
            return _contains(self._targets, instance)
        return node in self.nodes

    def includes_object(self, address: ObjectAddress) -> bool:
        """Nothing needs a deposed object, so only a target that names it brings it in."""
        if address.deposed and self._targets:
            return _contains(self._targets, address.instance)
        return self.includes(address.instance)

    def to_destroy(self, objects: Mapping[ObjectAddress, StoredObject]) -> list[ObjectAddress]:
        """A destroy goes the other way: a target brings in its dependents, and an exclusion keeps its
        dependencies. Both are those that state records, since the code may never have been applied."""
        if self.nodes is None:
            return list(objects)
        named = {a for a in objects if _contains(self._targets or self._excludes, a.instance)}
        linked = _linked(objects, named, upstream=bool(self._excludes))
        return [address for address in objects if (address in linked) != bool(self._excludes)]

    def _follows(self, node: Node) -> bool:
        """Root outputs are kept up to date if all of their resources are in, and actions go with their
        resource."""
        assert self.nodes is not None
        if isinstance(node, TriggerNode):
            return node.subject in self.nodes
        if isinstance(node, ImportNode):
            path = (*node.config.path, *(name for name, _ in node.block.module))
            imported = ConfigResource(path, node.block.resource)
            return _names_block(self._targets, imported)
        if not isinstance(node, OutputNode) or node.config.path:
            return False
        upstream = self._graph.upstream(node)
        calls = self._graph.ancestors([node]) & self._lost.keys() if self._lost else ()
        lost = [instance for call in calls for instance in self._lost[call]]
        return bool(upstream or lost) and self.nodes.issuperset(upstream) and all(map(self.includes, lost))

    def _is_all_excluded(self, node: ResourceNode) -> bool:
        keyless = [
            each for each in self._excludes if each.key is None and all(key is None for _, key in each.module)
        ]
        return _names_block(keyless, node.address)


def _needs_without_block(graph: Graph, block: ConfigResource, provider: ProviderConfig) -> Iterator[Node]:
    if provider_node := graph.providers.get(provider._replace(key=None)):
        yield provider_node
    if block.module and block.module in graph.modules:
        yield graph.modules[block.module[:-1]].expansions[block.module[-1]]


def _names_block(targets: Sequence[Target], block: ConfigResource) -> bool:
    for target in targets:
        path = module_path(target.module)
        if (path, target.resource) == block or (
            target.resource is None and block.module[: len(path)] == path
        ):
            return True
    return False


def _contains(targets: Sequence[Target], instance: Instance) -> bool:
    return any(target.contains(instance) for target in targets)


def _linked(
    objects: Mapping[ObjectAddress, StoredObject], starts: set[ObjectAddress], upstream: bool
) -> set[ObjectAddress]:
    """The starts, with all that they depend on if `upstream`, or else with all that depends on them."""

    def ends(address: ObjectAddress) -> tuple[Sequence[str], Sequence[str]]:
        """The blocks by which the search leaves an object, and those by which it arrives."""
        own, needs = [str(address.instance.block)], objects[address].dependencies
        return (needs, own) if upstream else (own, needs)

    waiting: dict[str, dict[ModuleInstance, list[ObjectAddress]]] = {}
    for address in objects:
        for block in ends(address)[1]:
            waiting.setdefault(block, {}).setdefault(address.instance.module, []).append(address)
    followed: set[tuple[str, ModuleInstance]] = set()

    def stand_apart(one: ModuleInstance, other: ModuleInstance) -> bool:
        """State names blocks, not instances. Where that leaves doubt, the answer that destroys less wins."""
        if upstream and module_path(one) != module_path(other):
            return False
        parting = next(((a, b) for a, b in zip(one, other, strict=False) if a != b), None)
        return parting is not None and parting[0][0] == parting[1][0]

    found, pending = set(starts), list(starts)
    while pending:
        address = pending.pop()
        here = address.instance.module
        for block in ends(address)[0]:
            if (block, here) in followed:
                continue
            followed.add((block, here))
            for module, addresses in list(waiting.get(block, {}).items()):
                # Those already found go too, or each instance of a module would look at all the others.
                if found.issuperset(addresses) or not stand_apart(here, module):
                    pending += (each for each in waiting[block].pop(module) if each not in found)
                    found.update(addresses)
    return found
