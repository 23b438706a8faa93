"""A configuration as the engine sees it: modules of checked blocks, with their expressions unevaluated."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct, field

from trueup.base.addresses import ModulePath, ProviderSource, Resource, Target
from trueup.base.diagnostics import Span
from trueup.hcl.evaluation.constraints import Constraint
from trueup.hcl.syntax.tree import Attribute, Block, Body, Expr, Reference
from trueup.values.paths import Path
from trueup.values.value import Value


class Condition(Struct, eq=False):
    condition: Expr
    message: Expr
    span: Span


class Repetition(Struct, eq=False):
    """At most one of these is set."""

    count: Expr | None = None
    for_each: Expr | None = None
    enabled: Expr | None = None


class Variable(Struct, eq=False):
    name: str
    block: Block
    constraint: Constraint | None = None
    default: Value | None = None
    """Already converted. None makes the variable required; a null value does not."""
    default_expr: Expr | None = None
    description: str = ""
    sensitive: bool = False
    ephemeral: bool = False
    nullable: bool = True
    const: bool = False
    deprecated: str | None = None
    validations: list[Condition] = field(default_factory=list)

    @property
    def is_secret(self) -> bool:
        """Whether messages must not show its value."""
        return self.sensitive or self.ephemeral


class Output(Struct, eq=False):
    name: str
    block: Block
    expr: Expr
    constraint: Constraint | None = None
    description: str = ""
    sensitive: bool = False
    ephemeral: bool = False
    deprecated: str | None = None
    depends_on: list[Reference] = field(default_factory=list)
    preconditions: list[Condition] = field(default_factory=list)


class ProviderName(NamedTuple):
    """A provider configuration as one module calls it, such as `aws.west`."""

    name: str
    alias: str | None = None

    def __str__(self) -> str:
        return f"{self.name}.{self.alias}" if self.alias else self.name


class ProviderChoice(Struct, eq=False):
    name: ProviderName
    key: Expr | None = None
    """Picks one instance of a provider block that has `for_each`."""
    span: Span | None = None
    """None if the choice is implied by the resource's type."""


class ProviderBlock(Struct, eq=False):
    name: ProviderName
    block: Block
    body: Body
    """Without the meta-arguments, and with overrides merged in, like every `body` in this module."""
    for_each: Expr | None = None
    version: str = ""


class ProviderRequirement(Struct, eq=False):
    source: ProviderSource
    span: Span
    version: str = ""
    """Includes any `version` argument of the module's provider blocks."""
    aliases: list[str] = field(default_factory=list)
    expressions: dict[str, Expr] = field(default_factory=dict)
    """`source` and `version`, where they use variables or locals. In a `Config` they are worked out."""
    host: str = ""
    """The one that `source` spells out, if any. In `source` itself the two public registries are one."""


class ProvisionerBlock(Struct, eq=False):
    type: str
    block: Block
    body: Body
    connection: Body | None = None
    """Its own `connection` block laid over its resource's."""
    on_destroy: bool = False
    continue_on_failure: bool = False


class ActionTrigger(Struct, eq=False):
    events: list[str]
    actions: list[Expr]
    condition: Expr | None
    span: Span
    on_failure: str = "halt"
    """Or `continue`, or `taint`."""


class ResourceBlock(Struct, eq=False):
    """A `resource`, `data`, `ephemeral`, `action` or `list` block."""

    address: Resource
    block: Block
    body: Body
    """For an action or a list, the body of its `config` block, which may be empty."""
    provider: ProviderChoice
    repetition: Repetition = field(default_factory=Repetition)
    depends_on: list[Reference] = field(default_factory=list)
    create_before_destroy: bool = False
    prevent_destroy: bool = False
    protected_if: Expr | None = None
    """A `prevent_destroy` that is no constant."""
    destroy: bool = True
    """If not, its objects are forgotten where they would be deleted."""
    ignore_all: bool = False
    ignore_changes: list[tuple[Path, Span]] = field(default_factory=list)
    replace_triggered_by: list[Expr] = field(default_factory=list)
    """Native expressions, checked to name a managed resource."""
    preconditions: list[Condition] = field(default_factory=list)
    postconditions: list[Condition] = field(default_factory=list)
    provisioners: list[ProvisionerBlock] = field(default_factory=list)
    connection: Body | None = None
    """Already part of each provisioner's connection."""
    action_triggers: list[ActionTrigger] = field(default_factory=list)
    check: str | None = None
    """The `check` block that holds this data source, if one does."""
    include_resource: Expr | None = None
    limit: Expr | None = None


class ModuleCall(Struct, eq=False):
    name: str
    block: Block
    source: Expr
    version: Expr | None
    arguments: dict[str, Attribute]
    repetition: Repetition = field(default_factory=Repetition)
    depends_on: list[Reference] = field(default_factory=list)
    providers: dict[ProviderName, ProviderChoice] = field(default_factory=dict)
    """From the child's name for a configuration to the caller's."""


class Check(Struct, eq=False):
    name: str
    block: Block
    assertions: list[Condition]
    data: Resource | None = None
    """Its scoped data source, which is among the module's resources."""


class Moved(Struct, eq=False):
    """Both ends are relative to the module that holds the block, and both are modules or neither is."""

    source: Target
    destination: Target
    block: Block


class Removed(Struct, eq=False):
    target: Target
    """Relative to the module that holds the block, and without keys."""
    block: Block
    destroy: bool = True
    provisioners: list[ProvisionerBlock] = field(default_factory=list)


class Import(Struct, eq=False):
    block: Block
    to: Expr
    module: tuple[tuple[str, Expr | None], ...]
    """With `resource` and `key`, the parts of `to`. Keys are still to be evaluated."""
    resource: Resource
    key: Expr | None
    id: Expr | None = None
    identity: Expr | None = None
    for_each: Expr | None = None
    provider: ProviderChoice | None = None


class BackendBlock(Struct, eq=False):
    type: str
    """`cloud` for the `cloud` block."""
    block: Block
    body: Body


class Module(Struct, eq=False, dict=True):
    """The files of one folder."""

    variables: dict[str, Variable] = field(default_factory=dict)
    locals: dict[str, Attribute] = field(default_factory=dict)
    outputs: dict[str, Output] = field(default_factory=dict)
    resources: dict[Resource, ResourceBlock] = field(default_factory=dict)
    calls: dict[str, ModuleCall] = field(default_factory=dict)
    providers: dict[ProviderName, ProviderBlock] = field(default_factory=dict)
    required_providers: dict[str, ProviderRequirement] = field(default_factory=dict)
    provider_meta: dict[str, Block] = field(default_factory=dict)
    required_versions: list[tuple[str, Span]] = field(default_factory=list)
    opentofu_versions: list[tuple[str, Span]] = field(default_factory=list)
    """The constraints in its `language` blocks."""
    checks: dict[str, Check] = field(default_factory=dict)
    moved: list[Moved] = field(default_factory=list)
    removed: list[Removed] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)
    backend: BackendBlock | None = None
    encryption: Block | None = None
    files: list[str] = field(default_factory=list)
    """Relative to the root. A folder with no configuration in it has none."""

    @cached_property
    def secret_variables(self) -> list[str]:
        return [name for name, variable in self.variables.items() if variable.is_secret]

    def provider_source(self, local_name: str) -> ProviderSource:
        required = self.required_providers.get(local_name)
        return required.source if required else ProviderSource.implied(local_name)


class ModuleRequest(NamedTuple):
    """A module call whose folder has to be found."""

    path: ModulePath
    source: str
    version: str
    caller_folder: str
    span: Span
    source_span: Span | None = None


class Config(Struct, eq=False):
    """A module in its place in the tree of calls."""

    module: Module
    folder: str = "."
    """Relative to the root, with forward slashes: the value of `path.module`."""
    path: ModulePath = ()
    source: str = ""
    version: str = ""
    """With `source`, what the call's arguments evaluated to."""
    call: ModuleCall | None = None
    parent: Config | None = None
    children: dict[str, Config] = field(default_factory=dict)

    def walk(self) -> Iterator[Config]:
        yield self
        for child in self.children.values():
            yield from child.walk()

    def descendant(self, path: ModulePath) -> Config | None:
        found = self
        for name in path:
            if name not in found.children:
                return None
            found = found.children[name]
        return found
