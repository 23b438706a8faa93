"""What a provider says about its resources, data sources and functions."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from functools import cached_property

from msgspec import Struct, field

from trueup.base.addresses import Mode
from trueup.values.types import DYNAMIC, Type, list_type, map_type, object_type, set_type


class Nesting(Enum):
    SINGLE = "single"
    GROUP = "group"
    """Like SINGLE, but an absent block is an object of nulls."""
    LIST = "list"
    SET = "set"
    MAP = "map"


class Attribute(Struct, frozen=True, eq=False):
    type: Type
    """With nested attributes, this is `nested.attribute_type`."""
    required: bool = False
    optional: bool = False
    computed: bool = False
    sensitive: bool = False
    write_only: bool = False
    deprecated: bool = False
    nested: Nested | None = None
    description: str = ""
    markdown: bool = False
    deprecation: str = ""
    """What to use instead, if the provider says."""


class Block(Struct, frozen=True, eq=False, dict=True):
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    blocks: Mapping[str, Nested] = field(default_factory=dict)
    deprecated: bool = False
    description: str = ""
    markdown: bool = False
    deprecation: str = ""
    """What to use instead, if the provider says."""

    @cached_property
    def type(self) -> Type:
        types = {name: attribute.type for name, attribute in self.attributes.items()}
        return object_type(types | {name: nested.block_type for name, nested in self.blocks.items()})

    @cached_property
    def children(self) -> Mapping[str, Nested]:
        """The nested blocks, and the attributes that have attributes of their own."""
        return {name: a.nested for name, a in self.attributes.items() if a.nested} | dict(self.blocks)

    @cached_property
    def has_sensitive(self) -> bool:
        inner = any(child.block.has_sensitive for child in self.children.values())
        return inner or any(attribute.sensitive for attribute in self.attributes.values())

    @cached_property
    def has_write_only(self) -> bool:
        inner = any(child.block.has_write_only for child in self.children.values())
        return inner or any(attribute.write_only for attribute in self.attributes.values())


class Nested(Struct, frozen=True, eq=False, dict=True):
    """Objects of one shape within another: a type of nested block, or an attribute's nested attributes."""

    nesting: Nesting
    block: Block
    min_items: int = 0
    max_items: int = 0
    """Zero means no limit."""
    computed: bool = False
    """The provider chooses the blocks where the configuration has none."""

    @cached_property
    def attribute_type(self) -> Type:
        collection = {Nesting.LIST: list_type, Nesting.SET: set_type, Nesting.MAP: map_type}.get(self.nesting)
        return collection(self.block.type) if collection else self.block.type

    @cached_property
    def block_type(self) -> Type:
        # Blocks whose types can differ make a tuple or an object, and which one isn't known in advance.
        varies = self.block.type.has_dynamic and self.nesting in (Nesting.LIST, Nesting.MAP)
        return DYNAMIC if varies else self.attribute_type


class ResourceSchema(Struct, frozen=True, eq=False):
    block: Block
    version: int = 0
    identity: Block | None = None
    """The attributes that identify an object; `required` and `optional` say what an import needs."""
    identity_version: int = 0


class Parameter(Struct, frozen=True):
    name: str
    type: Type
    allow_null: bool = False
    allow_unknown: bool = False
    description: str = ""


class FunctionSchema(Struct, frozen=True):
    parameters: tuple[Parameter, ...]
    variadic: Parameter | None
    returns: Type
    summary: str = ""
    description: str = ""
    deprecation: str = ""

    def parameter(self, position: int) -> Parameter:
        return (
            self.variadic if self.variadic and position >= len(self.parameters) else self.parameters[position]
        )


class ProviderSchema(Struct, frozen=True, eq=False):
    provider: Block
    types: Mapping[Mode, Mapping[str, ResourceSchema]]
    """Has every mode. The inner mappings may decode a schema only when it is asked for."""
    functions: Mapping[str, FunctionSchema] = field(default_factory=dict)
    provider_meta: Block | None = None
    plans_destroy: bool = False
    moves_state: bool = False
    generates_config: bool = False
