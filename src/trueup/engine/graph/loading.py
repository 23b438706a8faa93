"""The static graph of a configuration. It serves cycle checks, `-target`, and the dependencies in state."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Container, Iterable, Mapping
from functools import cached_property
from typing import Protocol, cast

from trueup.base.addresses import ConfigResource, Mode, ModulePath, ProviderSource
from trueup.base.diagnostics import Diagnostic, Problems, error
from trueup.config.loading.requirements import provider_requirements
from trueup.config.model import Config
from trueup.engine.events import Listener, Warned
from trueup.engine.graph.configured_calls import link_configured_calls
from trueup.engine.graph.declare import declare_module, declare_providers
from trueup.engine.graph.digraph import components, members, nearest, reachable
from trueup.engine.graph.link import Linker
from trueup.engine.graph.names import Names
from trueup.engine.graph.nodes import LocalNode, Node, ResourceNode
from trueup.providers.protocol import Providers
from trueup.schema import ProviderSchema
from trueup.state.format.model import State


class Graph:
    def __init__(
        self,
        config: Config,
        schemas: Mapping[ProviderSource, ProviderSchema],
        warn: Callable[[Diagnostic], None],
    ) -> None:
        """Raises for whatever is wrong in the configuration whichever values it is given."""
        self.schemas = schemas
        problems = Problems()
        self.providers = declare_providers(config, schemas)
        self.modules: dict[ModulePath, Names] = {each.path: Names(each, warn) for each in config.walk()}
        for path, names in reversed(self.modules.items()):
            children = {name: self.modules[(*path, name)] for name in names.config.children}
            declare_module(names, children, self.providers, schemas, problems)
        resources = (node for names in self.modules.values() for node in names.resources.values())
        self.used_providers = list(dict.fromkeys(node.provider.node for node in resources))
        """Those that a block names. Only they are validated, though a stored object may need another."""
        for provider in self.used_providers:
            problems.diagnostics += provider.mistake.diagnostics if provider.mistake else ()
        problems.raise_if_any()

        linker = Linker(self.modules, problems)
        declared: list[Node] = [*self.providers.values()]
        for names in self.modules.values():
            declared += dict.fromkeys([*names.nodes, *names.modules.values()])
        for node in declared:
            linker.link(node)
            with problems.collect():
                link_configured_calls(node, self.providers, schemas)
        linker.hold_back_for_actions(declared)
        problems.raise_if_any()

        self.nodes = _in_order(declared)
        """Each after all that it needs."""
        self.resources: dict[ConfigResource, ResourceNode] = {
            node.address: node for node in self.nodes if isinstance(node, ResourceNode)
        }
        self._dependencies: dict[int, tuple[str, ...]] = {}
        self.spread_create_before_destroy()

    def spread_create_before_destroy(self, among: Container[Node] | None = None) -> None:
        """What an old object depends on has to outlive it, so it must be replaced the same way.

        It spreads only from `among`, where a run takes in no more than those.
        """
        asking = [node for node in self.resources.values() if node.block.create_before_destroy]
        reached = self.ancestors(node for node in asking if among is None or node in among)
        for node in self.resources.values():
            inherits = node in reached and node.address.resource.mode is Mode.MANAGED
            node.create_before_destroy = node.block.create_before_destroy or inherits

    def ancestors(self, starts: Iterable[Node]) -> set[Node]:
        """These nodes, and all that they need."""
        return reachable(starts, lambda node: node.needs)

    def descendants(self, starts: Iterable[Node]) -> set[Node]:
        """These nodes, and all that need them."""
        return reachable(starts, self._needed_by.__getitem__)

    def upstream(self, node: Node) -> list[ResourceNode]:
        """The resources that a node needs, directly or not."""
        return members(self._upstream_bits.get(node, 0), self._numbered)

    def users(self, node: Node) -> list[Node]:
        """The nodes that need this one directly."""
        return self._needed_by[node]

    def modules_that_lost(self, block: ConfigResource) -> list[Node]:
        """The whole modules above a stored block that the code no longer has. None for a block that it has.

        Such a block has no node, but whatever needs one of these depends on its objects too. As in Terraform
        and OpenTofu, nothing depends on the objects of a module whose call is gone as well.
        """
        is_lost = block not in self.resources and block.module in self.modules
        calls = enumerate(block.module) if is_lost else ()
        return [self.modules[block.module[:depth]].modules[name, None] for depth, name in calls]

    def outline(self) -> dict[ResourceNode, list[ResourceNode]]:
        """Each resource with the fewest others from which all that it needs follows."""
        found = nearest(self.nodes, lambda node: node.needs, set(self._numbered))
        return cast("dict[ResourceNode, list[ResourceNode]]", found)

    def dependencies(self, node: Node) -> tuple[str, ...]:
        """The same, as state records them."""
        # The blocks of a module with `depends_on` may each have the same thousands.
        bits = self._upstream_bits.get(node, 0)
        if bits not in self._dependencies:
            self._dependencies[bits] = tuple(sorted(filter(None, members(bits, self._recorded_names))))
        return self._dependencies[bits]

    @cached_property
    def _recorded_names(self) -> list[str]:
        """Numbered as the resources are. State records no action, so theirs are empty."""
        return ["" if block.resource.mode is Mode.ACTION else str(block) for block in self.resources]

    @cached_property
    def _numbered(self) -> list[ResourceNode]:
        return list(self.resources.values())

    @cached_property
    def _upstream_bits(self) -> dict[Node, int]:
        number: dict[Node, int] = {node: index for index, node in enumerate(self._numbered)}
        bits: dict[Node, int] = {}
        for node in self.nodes:
            bits[node] = 0
            for need in node.needs:
                bits[node] |= bits[need] | (1 << number[need] if need in number else 0)
        return bits

    @cached_property
    def _needed_by(self) -> dict[Node, list[Node]]:
        users: dict[Node, list[Node]] = {node: [] for node in self.nodes}
        for node in self.nodes:
            for need in node.needs:
                users[need].append(node)
        return users


class _Run(Protocol):
    """The part of a run that a graph is made from."""

    @property
    def config(self) -> Config: ...

    @property
    def providers(self) -> Providers: ...

    @property
    def emit(self) -> Listener: ...


async def load_graph(run: _Run, state: State | None = None, quiet: bool = False) -> Graph:
    """The graph, with the schemas of every provider that the configuration or the state names."""
    stored = {each.provider.source for each in state.objects.values()} if state else set()
    sources = sorted(provider_requirements(run.config).keys() | stored)
    schemas = await asyncio.gather(*map(run.providers.schema, sources))
    return Graph(
        run.config,
        dict(zip(sources, schemas, strict=True)),
        lambda diagnostic: None if quiet else run.emit(Warned(diagnostic)),
    )


def _in_order(nodes: list[Node]) -> list[Node]:
    problems = Problems()
    ordered = []
    for group in components(nodes, lambda node: node.needs):
        first = group[0]
        if len(group) > 1:
            detail = (
                "These depend on each other. Remove one of the references or depends_on entries between them."
            )
            problems.add(error(f"Cycle: {', '.join(map(str, group))}", detail))
        elif first in first.needs:
            span = first.local.span if isinstance(first, LocalNode) else None
            problems.add(error("Self-referencing local value", f"{first} can't be defined by itself.", span))
        ordered.append(first)
    problems.raise_if_any()
    return ordered
