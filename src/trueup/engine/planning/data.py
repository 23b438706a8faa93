"""When a data source or an ephemeral resource has to wait for the apply."""

from collections.abc import Iterable
from functools import cached_property

from trueup.base.addresses import ConfigResource, Mode, ModuleInstance, ObjectAddress
from trueup.engine.changes import Reason
from trueup.engine.evaluation.subject import Subject
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import ModuleNode, Node, ResourceNode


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
            found.update(self._undeclared_behind(wide))
            self._awaited[node] = [block for block in found if block.resource.mode is Mode.MANAGED]
        return self._awaited[node]

    def _undeclared_behind(self, starts: list[Node]) -> list[ConfigResource]:
        """To depend on a whole module is to depend on the blocks that it has lost, too."""
        if not starts or not self._undeclared:
            return []
        paths = [
            (*node.config.path, node.expansion.call.name)
            for node in self._graph.ancestors(starts)
            if isinstance(node, ModuleNode) and node.is_whole
        ]
        return [block for block in self._undeclared if any(block.module[: len(p)] == p for p in paths)]

    @cached_property
    def _undeclared(self) -> set[ConfigResource]:
        return {address.instance.block for address in self._stored} - self._graph.resources.keys()
