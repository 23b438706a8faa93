"""A running plugin, of protocol 5 or 6, as a `Provider`."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import aclosing, suppress

from trueup.base.addresses import Mode, ProviderSource
from trueup.base.diagnostics import Diagnostic, TrueupError, error, warning
from trueup.hcl.evaluation.scope import FunctionError
from trueup.providers.plugin import wire_pb2 as wire
from trueup.providers.plugin.link import Link, Unsupported
from trueup.providers.plugin.messages import (
    VALIDATE_CALLS,
    check_problems,
    decode_path,
    decode_problems,
    decode_value,
    encode_identity,
    encode_stored,
    encode_value,
)
from trueup.providers.plugin.schemas import read_function
from trueup.providers.protocol import Applied, Lease, Listed, Planned, RawObject, Remote, Traffic
from trueup.providers.stored import prepare_upgrade
from trueup.schema import FunctionSchema, ProviderSchema, ResourceSchema
from trueup.values import json
from trueup.values.msgpack import Packed, pack
from trueup.values.types import BOOL, NUMBER, Type
from trueup.values.value import Value, null
from trueup.version import TERRAFORM_VERSION

_ABILITIES = wire.ClientAbilities(write_only=True, computed_blocks=True)
_ECHOING = ("local", "null", "random", "time", "tls")
"""These leave the upgrade of a current object to HashiCorp's plugin libraries, which only decode it."""

_Deferrable = (
    wire.ReadReply
    | wire.PlanReply
    | wire.ImportReply
    | wire.DataReply
    | wire.OpenReply
    | wire.PlanActionReply
)


class PluginProvider:
    def __init__(self, link: Link, schema: ProviderSchema) -> None:
        self._link = link
        self._call = link.call
        self._schema = schema
        self._resources = schema.types[Mode.MANAGED]
        self._functions = schema.functions
        self._echoes = link.source.namespace in ("hashicorp", "opentofu") and link.source.type in _ECHOING
        self._packed: dict[int, Packed] = {}
        """What a refresh or a validation sent, by the value's identity, until its plan sends it again."""

    def watch(self, traffic: Traffic) -> bool:
        return self._link.watch(traffic)

    async def validate_provider(self, config: Value) -> Sequence[Diagnostic]:
        request = wire.ValidateProviderRequest(config=encode_value(config, self._schema.provider.type))
        return check_problems(
            (await self._call("ValidateProviderConfig", request, wire.ValidateProviderReply)).problems
        )

    async def configure(self, config: Value) -> Sequence[Diagnostic]:
        request = wire.ConfigureRequest(
            terraform_version=TERRAFORM_VERSION,
            config=encode_value(config, self._schema.provider.type),
            abilities=_ABILITIES,
        )
        return check_problems((await self._call("ConfigureProvider", request, wire.Problems)).problems)

    async def validate(self, mode: Mode, type: str, config: Value) -> Sequence[Diagnostic]:
        sent = pack(config, self._shape(mode, type))
        if mode is Mode.MANAGED:
            self._packed[id(config)] = sent
        encoded = wire.Encoded(msgpack=sent.data)
        request: wire.ConfigRequest | wire.ValidateListRequest
        if mode is Mode.LIST:
            with_values, limit = encode_value(null(BOOL), BOOL), encode_value(null(NUMBER), NUMBER)
            request = wire.ValidateListRequest(
                type=type, config=encoded, with_values=with_values, limit=limit
            )
        else:
            request = wire.ConfigRequest(type=type, config=encoded, abilities=_ABILITIES)
        return check_problems((await self._call(VALIDATE_CALLS[mode], request, wire.Problems)).problems)

    async def upgrade(self, type: str, stored: RawObject) -> Remote:
        schema = self._resources[type]
        value = self._as_stored(stored, schema)
        warnings: Sequence[Diagnostic] = ()
        if value is None:
            stored = prepare_upgrade(type, stored, schema)
            request = wire.UpgradeRequest(type=type, version=stored.version, stored=encode_stored(stored))
            reply = await self._call("UpgradeResourceState", request, wire.UpgradeReply)
            warnings = check_problems(reply.problems)
            value = self._value(reply.value, schema.block.type)
        if value.is_null:
            # Passed on, this would read as an object that is gone, and be planned as a create.
            raise self._invalid(f"nothing for the stored {type} that it was asked to upgrade")
        identity = await self._upgrade_identity(type, stored) if stored.identity else None
        return Remote(value, stored.private, identity, warnings)

    def _as_stored(self, stored: RawObject, schema: ResourceSchema) -> Value | None:
        """The object, if the plugin is sure to give it back as it is: it fits the schema to the letter."""
        shape = schema.block
        if not self._echoes or stored.version != schema.version or stored.identity or shape.has_write_only:
            return None
        with suppress(ValueError):
            value = json.decode(stored.attributes, shape.type)
            if json.encode(value, shape.type) == stored.attributes:
                return value
        return None

    async def _upgrade_identity(self, type: str, stored: RawObject) -> Value | None:
        schema = self._resources[type]
        if schema.identity is None:
            return None
        if stored.identity_version == schema.identity_version:
            return self._identity(wire.Identity(value=wire.Encoded(json=stored.identity)), schema)
        raw = wire.Stored(json=stored.identity)
        request = wire.UpgradeRequest(type=type, version=stored.identity_version, stored=raw)
        reply = await self._call("UpgradeResourceIdentity", request, wire.UpgradeIdentityReply)
        check_problems(reply.problems)
        return self._identity(reply.identity, schema)

    async def move(self, source: ProviderSource, source_type: str, stored: RawObject, type: str) -> Remote:
        request = wire.MoveRequest(
            source_provider=str(source),
            source_type=source_type,
            version=stored.version,
            stored=encode_stored(stored),
            type=type,
            private=stored.private,
            identity=wire.Stored(json=stored.identity) if stored.identity else None,
            identity_version=stored.identity_version,
        )
        reply = await self._call("MoveResourceState", request, wire.MoveReply)
        return self._remote(reply, self._resources[type], check_problems(reply.problems))

    async def read(self, type: str, current: Remote, meta: Value | None) -> Remote:
        schema = self._resources[type]
        sent = self._packed[id(current.value)] = pack(current.value, schema.block.type)
        request = wire.ReadRequest(
            type=type,
            value=wire.Encoded(msgpack=sent.data),
            private=current.private,
            meta=self._meta(meta),
            abilities=_ABILITIES,
            identity=encode_identity(current.identity, schema),
        )
        reply = await self._call("ReadResource", request, wire.ReadReply)
        return self._remote(reply, schema, self._accept(reply), sent)

    async def plan(
        self, type: str, prior: Remote, proposed: Value, config: Value, meta: Value | None
    ) -> Planned:
        schema = self._resources[type]
        shape = schema.block.type
        if proposed.is_null and not self._schema.plans_destroy:
            return Planned(null(shape), private=prior.private, identity=prior.identity)
        sent = self._pack_again(prior.value, shape)
        stored = wire.Encoded(msgpack=sent.data)
        written = wire.Encoded(msgpack=self._pack_again(config, shape).data)
        repeated = written if proposed is config else stored if proposed == prior.value else None
        request = wire.PlanRequest(
            type=type,
            prior=stored,
            proposed=encode_value(proposed, shape) if repeated is None else repeated,
            config=written,
            private=prior.private,
            meta=self._meta(meta),
            abilities=_ABILITIES,
            identity=encode_identity(prior.identity, schema),
        )
        reply = await self._call("PlanResourceChange", request, wire.PlanReply)
        warnings = self._accept(reply)
        return Planned(
            self._value(reply.value, shape, sent),
            [decode_path(path) for path in reply.requires_replace],
            reply.private,
            self._identity(reply.identity, schema),
            reply.legacy,
            warnings,
        )

    async def apply(
        self, type: str, prior: Value, planned: Planned, config: Value, meta: Value | None
    ) -> Applied:
        schema = self._resources[type]
        shape = schema.block.type
        request = wire.ApplyRequest(
            type=type,
            prior=encode_value(prior, shape),
            planned=encode_value(planned.value, shape),
            config=encode_value(config, shape),
            private=planned.private,
            meta=self._meta(meta),
            identity=encode_identity(planned.identity, schema),
        )
        reply = await self._call("ApplyResourceChange", request, wire.ApplyReply)
        diagnostics = decode_problems(reply.problems)
        value, identity = null(shape), None
        try:
            value = self._value(reply.value, shape)
            identity = self._identity(reply.identity, schema)
        except TrueupError as problem:
            diagnostics = [*diagnostics, *problem.diagnostics]
        return Applied(value, reply.private, identity, reply.legacy, diagnostics)

    async def import_object(self, type: str, id: str | Value) -> Sequence[Remote]:
        schema = self._resources[type]
        if isinstance(id, str):
            request = wire.ImportRequest(type=type, id=id, abilities=_ABILITIES)
        else:
            request = wire.ImportRequest(
                type=type, identity=encode_identity(id, schema), abilities=_ABILITIES
            )
        reply = await self._call("ImportResourceState", request, wire.ImportReply)
        warnings = self._accept(reply)
        if others := sorted({stub.type for stub in reply.objects} - {type}):
            detail = f"The provider also found objects of {', '.join(others)}. Import each on its own."
            warnings = [*warnings, warning("Related objects were not imported", detail)]
        return [self._remote(stub, schema, warnings) for stub in reply.objects if stub.type == type]

    async def generate_config(self, type: str, value: Value) -> Remote:
        shape = self._resources[type].block.type
        request = wire.GenerateRequest(type=type, value=encode_value(value, shape))
        reply = await self._call("GenerateResourceConfig", request, wire.GenerateReply)
        warnings = check_problems(reply.problems)
        config = self._value(reply.config, shape)
        if config.is_null or not config.is_wholly_known:
            raise self._invalid(f"no complete configuration for the {type} that it was asked to describe")
        return Remote(config, warnings=warnings)

    async def read_data(self, type: str, config: Value, meta: Value | None) -> Remote:
        shape = self._shape(Mode.DATA, type)
        request = wire.DataRequest(
            type=type, config=encode_value(config, shape), meta=self._meta(meta), abilities=_ABILITIES
        )
        reply = await self._call("ReadDataSource", request, wire.DataReply)
        warnings = self._accept(reply)
        return Remote(self._value(reply.value, shape), warnings=warnings)

    async def open_ephemeral(self, type: str, config: Value) -> Lease:
        request = self._config_request(Mode.EPHEMERAL, type, config)
        reply = await self._call("OpenEphemeralResource", request, wire.OpenReply)
        warnings = self._accept(reply)
        value = self._value(reply.value, self._shape(Mode.EPHEMERAL, type))
        return Lease(value, reply.private, _renew_at(reply), warnings)

    async def renew_ephemeral(self, type: str, private: bytes) -> Lease:
        request = wire.LeaseRequest(type=type, private=private)
        reply = await self._call("RenewEphemeralResource", request, wire.RenewReply)
        return Lease(null(), reply.private, _renew_at(reply), check_problems(reply.problems))

    async def close_ephemeral(self, type: str, private: bytes) -> Sequence[Diagnostic]:
        request = wire.LeaseRequest(type=type, private=private)
        return check_problems((await self._call("CloseEphemeralResource", request, wire.Problems)).problems)

    async def plan_action(self, type: str, config: Value) -> Sequence[Diagnostic]:
        request = self._config_request(Mode.ACTION, type, config)
        return self._accept(await self._call("PlanAction", request, wire.PlanActionReply))

    async def invoke_action(
        self, type: str, config: Value, progress: Callable[[str], None]
    ) -> Sequence[Diagnostic]:
        request = self._config_request(Mode.ACTION, type, config)
        async with aclosing(self._link.stream("InvokeAction", request, wire.ActionEvent)) as events:
            async for event in events:
                if event.HasField("completed"):
                    return check_problems(event.completed.problems)
                progress(event.progress.message)
        raise self._invalid(f"no outcome for the action {type}")

    async def list_objects(
        self, type: str, config: Value, with_values: bool, limit: int
    ) -> AsyncIterator[Listed]:
        schema = self._resources[type]
        encoded = encode_value(config, self._shape(Mode.LIST, type))
        request = wire.ListRequest(type=type, config=encoded, with_values=with_values, limit=limit)
        warnings: list[Diagnostic] = []
        async with aclosing(self._link.stream("ListResource", request, wire.ListEvent)) as events:
            async for event in events:
                warnings += check_problems(event.problems)
                identity = self._identity(event.identity, schema)
                if identity is None:
                    if not event.problems:
                        raise self._invalid(f"a {type} with no identity")
                    continue
                value = self._value(event.value, schema.block.type) if with_values else None
                yield Listed(event.display_name, identity, value, warnings)
                warnings = []
                if (limit := limit - 1) == 0:
                    return

    async def functions(self) -> Mapping[str, FunctionSchema]:
        with suppress(Unsupported):
            reply = await self._call("GetFunctions", wire.Empty(), wire.FunctionsReply)
            check_problems(reply.problems)
            added = {name: read_function(function) for name, function in reply.functions.items()}
            self._functions = {**self._schema.functions, **added}
        return self._functions

    def call_function(self, name: str, arguments: Sequence[Value]) -> Value:
        function = self._functions[name]
        encoded = [encode_value(value, function.parameter(at).type) for at, value in enumerate(arguments)]
        try:
            request = wire.CallRequest(name=name, arguments=encoded)
            reply = self._link.call_blocking("CallFunction", request, wire.CallReply)
            if reply.HasField("error"):
                blamed = reply.error.HasField("argument") and 0 <= reply.error.argument < len(arguments)
                raise FunctionError(reply.error.text, reply.error.argument if blamed else None)
            return self._value(reply.value, function.returns)
        except TrueupError as problem:
            raise FunctionError(str(problem)) from None

    async def stop(self) -> None:
        with suppress(TrueupError):  # a plugin that is gone has stopped, and its calls report that
            await self._link.stop()

    def _pack_again(self, value: Value, shape: Type) -> Packed:
        earlier = self._packed.pop(id(value), None)
        return earlier if earlier and earlier.type is shape else pack(value, shape)

    def _shape(self, mode: Mode, type: str) -> Type:
        return self._schema.types[mode][type].block.type

    def _config_request(self, mode: Mode, type: str, config: Value) -> wire.ConfigRequest:
        return wire.ConfigRequest(
            type=type, config=encode_value(config, self._shape(mode, type)), abilities=_ABILITIES
        )

    def _meta(self, meta: Value | None) -> wire.Encoded | None:
        block = self._schema.provider_meta
        return encode_value(meta or null(block.type), block.type) if block else None

    def _accept(self, reply: _Deferrable) -> Sequence[Diagnostic]:
        warnings = check_problems(reply.problems)
        if reply.HasField("deferral"):
            raise self._invalid("a deferral, which trueup did not offer to take")
        return warnings

    def _remote(
        self,
        reply: wire.ReadReply | wire.MoveReply | wire.Imported,
        schema: ResourceSchema,
        warnings: Sequence[Diagnostic],
        sent: Packed | None = None,
    ) -> Remote:
        value = self._value(reply.value, schema.block.type, sent)
        return Remote(value, reply.private, self._identity(reply.identity, schema), warnings)

    def _identity(self, message: wire.Identity, schema: ResourceSchema) -> Value | None:
        if schema.identity is None:
            return None
        identity = self._value(message.value, schema.identity.type)
        return None if identity.is_null else identity

    def _value(self, message: wire.Encoded, type: Type, sent: Packed | None = None) -> Value:
        try:
            return decode_value(message, type, sent)
        except ValueError as problem:
            raise self._invalid(f"a value that does not fit its own schema ({problem})") from None

    def _invalid(self, what: str) -> TrueupError:
        return error(
            "Provider returned invalid result",
            f"The plugin for {self._link.source.short} returned {what}. Report this bug to its authors.",
        )


def _renew_at(reply: wire.OpenReply | wire.RenewReply) -> float | None:
    return reply.renew_at.seconds + reply.renew_at.nanos / 1e9 if reply.HasField("renew_at") else None
