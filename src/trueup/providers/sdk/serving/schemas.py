"""A provider's schema as protocol 6 messages."""

from __future__ import annotations

from trueup.base.addresses import Mode
from trueup.providers.plugin import wire_pb2 as wire
from trueup.schema import Block, FunctionSchema, Parameter, ProviderSchema
from trueup.values.json import encode_type


def schema_reply(schema: ProviderSchema) -> wire.SchemaReply:
    def encoded(mode: Mode) -> dict[str, bytes]:
        return {
            name: wire.Schema(version=found.version, block=_block(found.block)).SerializeToString()
            for name, found in schema.types[mode].items()
        }

    return wire.SchemaReply(
        provider=wire.Schema(block=_block(schema.provider)),
        resources=encoded(Mode.MANAGED),
        data_sources=encoded(Mode.DATA),
        ephemerals=encoded(Mode.EPHEMERAL),
        actions={name: wire.ActionSchema(schema=data) for name, data in encoded(Mode.ACTION).items()},
        functions={name: _function(function) for name, function in schema.functions.items()},
        abilities=wire.ServerAbilities(schema_optional=True, moves_state=schema.moves_state),
    )


def identity_reply(schema: ProviderSchema) -> wire.IdentitySchemaReply:
    reply = wire.IdentitySchemaReply()
    for type, resource in schema.types[Mode.MANAGED].items():
        for name, part in resource.identity.attributes.items() if resource.identity else ():
            reply.schemas[type].attributes.add(
                name=name, type=encode_type(part.type), required=True, description=part.description
            )
    return reply


def _block(block: Block) -> wire.Block:
    return wire.Block(
        attributes=_attributes(block),
        blocks=[
            wire.NestedBlock(name=name, block=_block(nested.block), nesting=nested.nesting.name)
            for name, nested in block.blocks.items()
        ],
        description=block.description,
        deprecated=block.deprecated,
        deprecation=block.deprecation,
    )


def _attributes(block: Block) -> list[bytes]:
    encoded = []
    for name, attribute in block.attributes.items():
        nested = attribute.nested
        message = wire.Attribute(
            name=name,
            type=None if nested else encode_type(attribute.type),
            nested=wire.NestedAttributes(attributes=_attributes(nested.block), nesting=nested.nesting.name)
            if nested
            else None,
            description=attribute.description,
            required=attribute.required,
            optional=attribute.optional,
            computed=attribute.computed,
            sensitive=attribute.sensitive,
            write_only=attribute.write_only,
            deprecated=attribute.deprecated,
            deprecation=attribute.deprecation,
        )
        encoded.append(message.SerializeToString())
    return encoded


def _parameter(parameter: Parameter) -> wire.Parameter:
    return wire.Parameter(
        name=parameter.name, type=encode_type(parameter.type), allow_null=parameter.allow_null
    )


def _function(function: FunctionSchema) -> wire.Function:
    return wire.Function(
        parameters=map(_parameter, function.parameters),
        variadic=_parameter(function.variadic) if function.variadic else None,
        returns=wire.Returns(type=encode_type(function.returns)),
        summary=function.summary,
        description=function.description,
    )
