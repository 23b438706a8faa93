"""The nodes of the static graph: one for each thing in a module that is evaluated as a whole."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from trueup.base.addresses import ConfigResource, Key, ModulePath, ProviderConfig
from trueup.base.diagnostics import TrueupError
from trueup.config.model import (
    Check,
    Config,
    Import,
    ModuleCall,
    Output,
    ProviderBlock,
    ProvisionerBlock,
    ResourceBlock,
    Variable,
)
from trueup.engine.graph.decoder import Decoder
from trueup.hcl.syntax.tree import Attribute, Expr, Reference
from trueup.provisioners.protocol import Provisioner
from trueup.schema import ResourceSchema


@dataclass(eq=False, repr=False)
class Node:
    config: Config
    name: str
    """As its own module would write it, such as `var.region`."""
    needs: dict[Node, None] = field(default_factory=dict, init=False)
    """What must be evaluated first, in this module, one above it, or the one that a call leads to."""
    uses: list[tuple[Node, Reference]] = field(default_factory=list, init=False)
    """The needs whose values its expressions read, with the references that read them."""
    configured_calls: tuple[ConfiguredCall, ...] = field(default=(), init=False)

    def __str__(self) -> str:
        return "".join(f"module.{name}." for name in self.config.path) + self.name

    __repr__ = __str__


@dataclass(eq=False, repr=False)
class VariableNode(Node):
    variable: Variable
    validation: ValidationNode | None = None


@dataclass(eq=False, repr=False)
class ValidationNode(Node):
    """Apart from the variable, so that its rules can read the variable."""

    subject: VariableNode


@dataclass(eq=False, repr=False)
class LocalNode(Node):
    local: Attribute


@dataclass(eq=False, repr=False)
class OutputNode(Node):
    output: Output


@dataclass(eq=False, repr=False)
class ExpansionNode(Node):
    """Decides which instances a module call has. Everything in the called module needs it."""

    call: ModuleCall
    depends_on: list[Node] = field(default_factory=list)


@dataclass(eq=False, repr=False)
class ModuleNode(Node):
    """Gathers outputs from each instance of a call: one output, or all once the whole module is done."""

    expansion: ExpansionNode
    outputs: list[OutputNode]
    is_whole: bool = False


@dataclass(eq=False, repr=False)
class ProviderNode(Node):
    address: ProviderConfig
    block: ProviderBlock | None
    """None for a default configuration that nobody wrote."""
    decoder: Decoder | None = None
    mistake: TrueupError | None = None
    """How the block departs from the schema. It counts only if something uses the provider."""


class ConfiguredCall(NamedTuple):
    """A function that only a configured provider can answer, by the name that one module calls it."""

    module: ModulePath
    name: str
    provider: ProviderNode


@dataclass(eq=False)
class ProviderLink:
    """How a block reaches its provider."""

    node: ProviderNode
    key: Expr | None = None
    key_call: Config | None = None
    """The module whose call holds `key`, or None if the block itself does."""


@dataclass(eq=False)
class ProvisionerCall:
    block: ProvisionerBlock
    provisioner: Provisioner
    decoder: Decoder
    connection: Decoder | None


@dataclass(eq=False, repr=False)
class ResourceNode(Node):
    block: ResourceBlock
    address: ConfigResource
    schema: ResourceSchema
    provider: ProviderLink
    decoder: Decoder
    meta: Decoder | None
    provisioners: list[ProvisionerCall]
    depends_on: list[Node] = field(default_factory=list)
    create_before_destroy: bool = False
    """Set in the block, or spread from a resource that depends on it."""
    own_keys: set[str | None] = field(default_factory=set)
    """The keys, as text, of its own instances that its provisioners read. None stands for them all."""

    @cached_property
    def reads_caller(self) -> bool:
        """Whether an action's arguments use the instance that sets it off."""
        return any(reference.root == "caller" for reference in self.decoder.references())

    def provisioners_read(self, key: Key) -> bool:
        return None in self.own_keys or str(key) in self.own_keys


@dataclass(eq=False, repr=False)
class TriggerNode(Node):
    """The actions that a resource's changes set off. They may read the resource, so they come after it."""

    subject: ResourceNode


@dataclass(eq=False, repr=False)
class CheckNode(Node):
    check: Check


@dataclass(eq=False, repr=False)
class ImportNode(Node):
    block: Import
