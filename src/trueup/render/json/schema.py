"""Providers' schemas in the peers' JSON format, as `providers schema -json` prints them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from trueup.base.addresses import Mode, ProviderSource
from trueup.render.json.masks import without_empty
from trueup.schema import Attribute, Block, FunctionSchema, Nested, Parameter, ProviderSchema
from trueup.values.json import type_to_json

FORMAT_VERSION = "1.0"


def schemas_json(schemas: Mapping[ProviderSource, ProviderSchema]) -> dict[str, Any]:
    providers = {str(source): _provider(schemas[source]) for source in sorted(schemas, key=str)}
    return without_empty(format_version=FORMAT_VERSION, provider_schemas=providers)


def _provider(provider: ProviderSchema) -> dict[str, Any]:
    def versioned(mode: Mode) -> dict[str, Any]:
        types = sorted(provider.types[mode].items())
        return {name: {"version": schema.version, "block": _block(schema.block)} for name, schema in types}

    return without_empty(
        provider={"version": 0, "block": _block(provider.provider)},
        resource_schemas=versioned(Mode.MANAGED),
        data_source_schemas=versioned(Mode.DATA),
        ephemeral_resource_schemas=versioned(Mode.EPHEMERAL),
        list_resource_schemas=versioned(Mode.LIST),
        functions={name: _function(function) for name, function in sorted(provider.functions.items())},
        resource_identity_schemas={
            name: {"version": schema.identity_version, "attributes": _identity(schema.identity)}
            for name, schema in sorted(provider.types[Mode.MANAGED].items())
            if schema.identity
        },
        action_schemas={name: {"block": found["block"]} for name, found in versioned(Mode.ACTION).items()},
    )


def _described(part: Block | Attribute) -> dict[str, Any]:
    kind = "markdown" if part.markdown else "plain"
    return without_empty(
        description=part.description,
        description_kind=kind,
        deprecated=part.deprecated,
        deprecation_message=part.deprecation,
    )


def _block(block: Block) -> dict[str, Any]:
    block_types = {
        name: {"nesting_mode": nested.nesting.value, "block": _block(nested.block)} | _bounds(nested)
        for name, nested in sorted(block.blocks.items())
    }
    return without_empty(attributes=_attributes(block), block_types=block_types) | _described(block)


def _bounds(nested: Nested) -> dict[str, Any]:
    return without_empty(min_items=nested.min_items, max_items=nested.max_items, computed=nested.computed)


def _attributes(block: Block) -> dict[str, Any]:
    return {name: _attribute(attribute) for name, attribute in sorted(block.attributes.items())}


def _attribute(attribute: Attribute) -> dict[str, Any]:
    if nested := attribute.nested:
        shape = {
            "nested_type": without_empty(
                attributes=_attributes(nested.block), nesting_mode=nested.nesting.value
            )
        }
    else:
        shape = {"type": type_to_json(attribute.type)}
    flags = without_empty(
        required=attribute.required,
        optional=attribute.optional,
        computed=attribute.computed,
        sensitive=attribute.sensitive,
        write_only=attribute.write_only,
    )
    return shape | _described(attribute) | flags


def _identity(block: Block) -> dict[str, Any]:
    return {
        name: without_empty(
            type=type_to_json(attribute.type),
            description=attribute.description,
            required_for_import=attribute.required,
            optional_for_import=attribute.optional,
        )
        for name, attribute in sorted(block.attributes.items())
    }


def _function(function: FunctionSchema) -> dict[str, Any]:
    return without_empty(
        description=function.description,
        summary=function.summary,
        deprecation_message=function.deprecation,
        return_type=type_to_json(function.returns),
        parameters=[_parameter(parameter) for parameter in function.parameters],
        variadic_parameter=function.variadic and _parameter(function.variadic),
    )


def _parameter(parameter: Parameter) -> dict[str, Any]:
    return without_empty(
        name=parameter.name,
        description=parameter.description,
        is_nullable=parameter.allow_null,
        type=type_to_json(parameter.type),
    )
