"""The things that a root module declares: where each is written, and which others it needs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from trueup.base.addresses import Instance, Mode, ProviderConfig, Resource, Target
from trueup.config.blocks.providers import read_provider
from trueup.config.blocks.resources import resource_address
from trueup.config.files import Files, parse_file
from trueup.config.loading.folder import ModuleFile
from trueup.engine.graph import nodes
from trueup.engine.graph.loading import Graph
from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.tree import Attribute, Block, NativeBody

REFACTORING_KINDS = ("moved", "removed", "import")


class Item(NamedTuple):
    kind: str
    """The type of its block, or `var` or `local`."""
    name: str

    @classmethod
    def holding(cls, address: Instance | Target) -> Item:
        """The block of the root module that an address is in."""
        if address.module:
            return cls("module", address.module[0][0])
        assert address.resource, "an address has a module or a resource"
        return cls.of_resource(address.resource)

    @classmethod
    def of_resource(cls, resource: Resource) -> Item:
        kind = "resource" if resource.mode is Mode.MANAGED else str(resource.mode)
        return cls(kind, f"{resource.type}.{resource.name}")

    def __str__(self) -> str:
        if self.kind in REFACTORING_KINDS:
            return f"the {self.kind} block at {self.name}"
        return self.name if self.kind in ("resource", "terraform") else f"{self.kind}.{self.name}"


SETTINGS = Item("terraform", "terraform")
"""All the `terraform` blocks, which both roots need."""

Entry = Block | Attribute


class Inventory:
    def __init__(self, graph: Graph, files: Files) -> None:
        self.graph = graph
        self.names = graph.modules[()]
        self.config = self.names.config
        self.module = self.config.module
        self.files = [ModuleFile(name, parse_file(files.read(name))) for name in self.module.files]
        self.items: dict[Entry, Item] = {
            entry: item for file in self.files for block in file.blocks() for entry, item in _entries(block)
        }
        """By top-level block, or argument of `locals`. Override files give an item several."""
        self.declared = dict.fromkeys(self.items.values())
        self.needs: defaultdict[Item, dict[Item, None]] = defaultdict(dict)
        for user, needed in self._edges():
            if user != needed and needed in self.declared:
                self.needs[user][needed] = None

    def provider(self, address: ProviderConfig) -> Item | None:
        node = self.graph.providers.get(address._replace(key=None))
        return owner(node) if node else None

    def _edges(self) -> Iterator[tuple[Item, Item]]:
        for node in self.graph.nodes:
            if user := owner(node):
                yield from ((user, needed) for needed in map(owner, node.needs) if needed)
        for name, call in self.module.calls.items():
            for choice in call.providers.values():
                yield Item("module", name), Item("provider", str(choice.name))
        # The graph lacks what is evaluated before a plan: backends, encryption and modules' sources.
        for entry, item in self.items.items():
            for reference in (each for found in attributes_in(entry) for each in references(found.expr)):
                if reference.root in ("var", "local") and reference.steps:
                    yield item, Item(reference.root, str(reference.steps[0].key))


def owner(node: nodes.Node) -> Item | None:
    """None for a provider configuration that nobody wrote."""
    if node.config.path:
        return Item("module", node.config.path[0])
    match node:
        case nodes.ValidationNode() | nodes.TriggerNode():
            return owner(node.subject)
        case nodes.ModuleNode():
            return owner(node.expansion)
        case nodes.ExpansionNode():
            return Item("module", node.call.name)
        case nodes.ResourceNode():
            block = node.block
            return Item("check", block.check) if block.check else Item.of_resource(block.address)
        case nodes.ProviderNode():
            return Item("provider", str(node.block.name)) if node.block else None
        case nodes.ImportNode():
            return item_of(node.block.block)
    kind, _, name = node.name.partition(".")
    return Item(kind, name)


def item_of(block: Block) -> Item:
    match block.type:
        case "terraform":
            return SETTINGS
        case "variable":
            return Item("var", block.labels[0])
        case "output" | "module" | "check":
            return Item(block.type, block.labels[0])
        case "provider":
            return Item("provider", str(read_provider(block, lambda warning: None).name))
        case kind if kind in REFACTORING_KINDS:
            return Item(kind, str(block.header))
    return Item.of_resource(resource_address(block))


def attributes_in(entry: Entry) -> Iterator[Attribute]:
    """At any depth of blocks."""
    if isinstance(entry, Attribute):
        yield entry
        return
    attributes, blocks = entry.body.content({})
    yield from attributes.values()
    for block in blocks:
        yield from attributes_in(block)


def native(block: Block) -> NativeBody:
    assert isinstance(block.body, NativeBody), "files in the JSON syntax were refused"
    return block.body


def _entries(block: Block) -> list[tuple[Entry, Item]]:
    if block.type == "locals":
        return [(each, Item("local", name)) for name, each in block.body.content({}).attributes.items()]
    return [(block, item_of(block))]
