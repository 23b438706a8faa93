"""Making the nodes for a configuration's blocks, each checked against its schema."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeVar

from trueup.base.addresses import ConfigResource, Mode, ProviderConfig, ProviderSource
from trueup.base.diagnostics import Problems, Span, TrueupError, error, suggestion
from trueup.config.model import Config, ProvisionerBlock, ResourceBlock
from trueup.engine.graph.decoder import Decoder
from trueup.engine.graph.names import Names
from trueup.engine.graph.nodes import (
    CheckNode,
    ExpansionNode,
    ImportNode,
    LocalNode,
    ModuleNode,
    Node,
    OutputNode,
    ProviderNode,
    ProvisionerCall,
    ResourceNode,
    TriggerNode,
    ValidationNode,
    VariableNode,
)
from trueup.engine.graph.wiring import link_provider
from trueup.schema import ProviderSchema, ResourceSchema

N = TypeVar("N", bound=Node)
_NOUNS = {
    Mode.MANAGED: "resource type",
    Mode.DATA: "data source",
    Mode.EPHEMERAL: "ephemeral resource",
    Mode.ACTION: "action type",
    Mode.LIST: "list resource",
}


def declare_providers(
    root: Config, schemas: Mapping[ProviderSource, ProviderSchema]
) -> dict[ProviderConfig, ProviderNode]:
    """Every provider block, and an empty default in the root for each provider that has none there."""
    nodes = {}
    for source in schemas:
        address = ProviderConfig((), source)
        nodes[address] = ProviderNode(root, str(address), address, None)
    # A module that expects aliases from a caller can be validated alone, though it can't be planned.
    for required in root.module.required_providers.values():
        for alias in required.aliases:
            address = ProviderConfig((), required.source, alias)
            nodes[address] = ProviderNode(root, str(address), address, None)
    for config in root.walk():
        for name, block in config.module.providers.items():
            if config.call and name in config.call.providers:
                continue  # an empty block that only stands for the configuration passed in
            address = ProviderConfig(config.path, config.module.provider_source(name.name), name.alias)
            node = nodes[address] = ProviderNode(config, str(address._replace(module=())), address, block)
            # An empty block is checked only if it is used, since a module may be validated on its own.
            if any(block.body.content({})):
                try:
                    node.decoder = Decoder(block.body, schemas[address.source].provider, block.block.header)
                except TrueupError as mistake:
                    node.mistake = mistake
    return nodes


def declare_module(
    names: Names,
    children: Mapping[str, Names],
    providers: Mapping[ProviderConfig, ProviderNode],
    schemas: Mapping[ProviderSource, ProviderSchema],
    problems: Problems,
) -> None:
    """Fill `names`, once the modules that it calls are filled."""
    config, module = names.config, names.config.module

    def add(node: N) -> N:
        names.nodes.append(node)
        return node

    for name, variable in module.variables.items():
        declared = names.variables[name] = add(VariableNode(config, f"var.{name}", variable))
        if variable.validations:
            declared.validation = add(ValidationNode(config, f"var.{name} (validation)", declared))
    for name, local in module.locals.items():
        names.locals[name] = add(LocalNode(config, f"local.{name}", local))
    for address, block in module.resources.items():
        with problems.collect():
            node = names.resources[address] = add(declare_resource(config, block, providers, schemas))
            if block.action_triggers:
                add(TriggerNode(config, f"{address} (actions)", node))
    for name, call in module.calls.items():
        expansion = names.expansions[name] = add(ExpansionNode(config, f"module.{name} (expand)", call))
        for passed in call.providers.values():
            if passed.name.alias:
                with problems.collect():
                    link_provider(config, passed, providers)
        outputs = children[name].outputs
        names.modules[name, None] = add(
            ModuleNode(config, f"module.{name}", expansion, list(outputs.values()), is_whole=True)
        )
        for key, output in outputs.items():
            # Not among `nodes`: it is evaluated only if something names it.
            names.modules[name, key] = ModuleNode(config, f"module.{name}.{key}", expansion, [output])
    for name, declared_output in module.outputs.items():
        names.outputs[name] = add(OutputNode(config, f"output.{name}", declared_output))
    for name, check in module.checks.items():
        add(CheckNode(config, f"check.{name}", check))
    for each in module.imports:
        add(ImportNode(config, f"import of {each.to.span.text}", each))


def declare_resource(
    config: Config,
    block: ResourceBlock,
    providers: Mapping[ProviderConfig, ProviderNode],
    schemas: Mapping[ProviderSource, ProviderSchema],
) -> ResourceNode:
    link = link_provider(config, block.provider, providers)
    source = link.node.address.source
    schema = find_schema(schemas[source], source, block.address.mode, block.address.type, block.block.header)
    meta = None
    if written := config.module.provider_meta.get(block.provider.name.name):
        if (shape := schemas[source].provider_meta) is None:
            raise error(
                "Unsupported provider_meta", f"{source.short} takes no provider_meta block.", written.header
            )
        meta = Decoder(written.body, shape, written.header)
    decoder = Decoder(block.body, schema.block, block.block.header)
    address = ConfigResource(config.path, block.address)
    calls = provisioner_calls(block.provisioners)
    return ResourceNode(config, str(block.address), block, address, schema, link, decoder, meta, calls)


def find_schema(
    schema: ProviderSchema, source: ProviderSource, mode: Mode, type: str, span: Span | None = None
) -> ResourceSchema:
    if type in schema.types[mode]:
        return schema.types[mode][type]
    others = [_NOUNS[other] for other in (Mode.MANAGED, Mode.DATA) if type in schema.types[other]]
    hint = f" It has a {others[0]} of that name." if others else suggestion(type, schema.types[mode])
    detail = f'The provider {source.short} does not support {_NOUNS[mode]} "{type}".{hint}'
    raise error(f"Invalid {_NOUNS[mode]}", detail, span)


def provisioner_calls(blocks: Iterable[ProvisionerBlock]) -> list[ProvisionerCall]:
    calls = []
    for block in blocks:
        from trueup.provisioners.connection import CONNECTION
        from trueup.provisioners.table import PROVISIONERS

        header = block.block.header
        provisioner = PROVISIONERS.get(block.type)
        if provisioner is None:
            detail = f'There is no provisioner "{block.type}". Use local-exec, remote-exec or file.'
            raise error("Unknown provisioner", detail, header)
        connection = Decoder(block.connection, CONNECTION, header) if block.connection else None
        calls.append(
            ProvisionerCall(block, provisioner, Decoder(block.body, provisioner.schema, header), connection)
        )
    return calls
