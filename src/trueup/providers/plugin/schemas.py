"""Reads the schemas in a plugin's description, each only when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

from trueup.base.addresses import Mode
from trueup.providers.plugin import wire_pb2 as wire
from trueup.schema import (
    Attribute,
    Block,
    FunctionSchema,
    Nested,
    Nesting,
    Parameter,
    ProviderSchema,
    ResourceSchema,
)
from trueup.values.json import decode_type


def read_schema(description: wire.Description) -> ProviderSchema:
    reply, protocol = description.schema, description.protocol
    identities = description.identities.schemas

    def lazily(encoded: Mapping[str, bytes], with_identity: bool = False) -> _LazySchemas:
        def read(name: str) -> ResourceSchema:
            message = wire.Schema.FromString(encoded[name])
            block = _block(message.block, protocol)
            if with_identity and name in identities:
                return ResourceSchema(
                    block, message.version, _identity(identities[name]), identities[name].version
                )
            return ResourceSchema(block, message.version)

        return _LazySchemas(encoded, read)

    return ProviderSchema(
        provider=_block(reply.provider.block, protocol),
        types={
            Mode.MANAGED: lazily(reply.resources, with_identity=True),
            Mode.DATA: lazily(reply.data_sources),
            Mode.EPHEMERAL: lazily(reply.ephemerals),
            Mode.LIST: lazily(reply.lists),
            Mode.ACTION: lazily({name: action.schema for name, action in reply.actions.items()}),
        },
        functions={name: read_function(reply.functions[name]) for name in sorted(reply.functions)},
        provider_meta=_block(reply.provider_meta.block, protocol)
        if reply.provider_meta.HasField("block")
        else None,
        plans_destroy=reply.abilities.plans_destroy,
        moves_state=reply.abilities.moves_state,
        generates_config=reply.abilities.generates_config,
    )


class _LazySchemas(Mapping[str, ResourceSchema]):
    def __init__(self, encoded: Mapping[str, bytes], read: Callable[[str], ResourceSchema]) -> None:
        self._encoded = encoded
        self._read = read
        self._decoded: dict[str, ResourceSchema] = {}

    def __getitem__(self, name: str) -> ResourceSchema:
        if name not in self._decoded:
            if name not in self._encoded:  # a protobuf map would make up an entry
                raise KeyError(name)
            self._decoded[name] = self._read(name)
        return self._decoded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._encoded

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._encoded))

    def __len__(self) -> int:
        return len(self._encoded)


def _nesting(number: int) -> Nesting:
    return Nesting[wire.Nesting.Name(number)]


def _block(message: wire.Block, protocol: int) -> Block:
    blocks = {
        inner.name: Nested(
            _nesting(inner.nesting),
            _block(inner.block, protocol),
            inner.min_items,
            inner.max_items,
            inner.computed or inner.block.computed,
        )
        for inner in message.blocks
    }
    attributes = _attributes(message.attributes, protocol)
    return Block(
        attributes, blocks, message.deprecated, message.description, message.markdown, message.deprecation
    )


def _attributes(encoded: Iterable[bytes], protocol: int) -> dict[str, Attribute]:
    attributes = {}
    for data in encoded:
        message = wire.Attribute.FromString(data)
        versioned = wire.Attribute5.FromString(data) if protocol == 5 else message
        nested = None
        if message.HasField("nested"):
            inner = Block(_attributes(message.nested.attributes, protocol))
            nested = Nested(_nesting(message.nested.nesting), inner)
        attributes[message.name] = Attribute(
            nested.attribute_type if nested else decode_type(message.type),
            required=message.required,
            optional=message.optional,
            computed=message.computed,
            sensitive=message.sensitive,
            write_only=versioned.write_only,
            deprecated=message.deprecated,
            nested=nested,
            description=message.description,
            markdown=message.markdown,
            deprecation=versioned.deprecation,
        )
    return attributes


def _identity(message: wire.IdentitySchema) -> Block:
    return Block(
        {
            part.name: Attribute(
                decode_type(part.type), part.required, part.optional, description=part.description
            )
            for part in message.attributes
        }
    )


def _parameter(message: wire.Parameter) -> Parameter:
    return Parameter(
        message.name,
        decode_type(message.type),
        message.allow_null,
        message.allow_unknown,
        message.description,
    )


def read_function(message: wire.Function) -> FunctionSchema:
    return FunctionSchema(
        tuple(map(_parameter, message.parameters)),
        _parameter(message.variadic) if message.HasField("variadic") else None,
        decode_type(message.returns.type),
        message.summary,
        message.description,
        message.deprecation,
    )
