"""When a data source or an ephemeral resource has to wait for the apply."""

from collections.abc import Iterable
from functools import cached_property

from trueup.base.addresses import ConfigResource, Mode, ModuleInstance, ObjectAddress
from trueup.engine.changes import Reason
from trueup.engine.evaluation.subject import Subject
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import Node, ResourceNode


class Deferral:
    def __init__(self, graph: Graph, stored: Iterable[ObjectAddress]) -> None:
        self._graph = graph
        self._stored = stored
        self._awaited: dict[ResourceNode, list[ConfigResource]] = {}
        self._pending: dict[ConfigResource, set[ModuleInstance]] = {}

    def note_change(self, block: ConfigResource, module: ModuleInstance) -> None:
        self._pending.setdefault(block, set()).add(module)

    def reason(self, subject: Subject) -> Reason | None:
        if not subject.config.is_wholly_known:
            return Reason.CONFIG_UNKNOWN
        for block in self._blocks(subject.node):
            modules = self._pending.get(block, ())
            # Within one module, each instance stands apart from the others.
            if subject.address.module in modules if block.module == subject.node.address.module else modules:
                return Reason.DEPENDENCY_PENDING
        return None

    def in_other_modules(self, node: ResourceNode) -> list[ConfigResource]:
        """The blocks that count for it in every instance of their module, even one that is going."""
        if node.address.resource.mode is not Mode.DATA:
            return []
        return [block for block in self._blocks(node) if block.module not in ((), node.address.module)]

    def nearby(self, node: ResourceNode) -> list[ResourceNode]:
        """The blocks that count for it in its own module and in the root."""
        blocks = (block for block in self._blocks(node) if block.module in ((), node.address.module))
        return [self._graph.resources[block] for block in blocks if block in self._graph.resources]

    def _blocks(self, node: ResourceNode) -> list[ConfigResource]:
        """Resources that it names itself or in `depends_on`, and all behind any other dependency that it or
        a call above it states. With conditions, all that it needs."""
        if node not in self._awaited:
            named = [each for each, _ in node.uses if isinstance(each, ResourceNode)]
            wide: list[Node] = [node] if node.block.preconditions or node.block.postconditions else []
            wide += [each for each in node.depends_on if not isinstance(each, ResourceNode)]
            for depth, name in enumerate(node.config.path):
                wide += self._graph.modules[node.config.path[:depth]].expansions[name].depends_on
            behind = [each for start in wide for each in self._graph.upstream(start)]
            found = {
                each.address
                for each in (*named, *node.depends_on, *wide, *behind)
                if isinstance(each, ResourceNode)
            }
            found.update(block for start in wide for block in self.undeclared_behind(start))
            self._awaited[node] = [block for block in found if block.resource.mode is Mode.MANAGED]
        return self._awaited[node]

    def undeclared_behind(self, start: Node) -> list[ConfigResource]:
        """The blocks that a module has lost, for a node that depends on the whole module."""
        return [block for call, lost in self._lost.items() if start in self._behind[call] for block in lost]

    @cached_property
    def _lost(self) -> dict[Node, list[ConfigResource]]:
        """The stored blocks that the code no longer has, under each module call above them."""
        lost: dict[Node, list[ConfigResource]] = {}
        for block in {address.instance.block for address in self._stored}:
            for call in self._graph.modules_that_lost(block):
                lost.setdefault(call, []).append(block)
        return lost

    @cached_property
    def _behind(self) -> dict[Node, set[Node]]:
        return {call: self._graph.descendants([call]) for call in self._lost}
