"""The calls of protocol 6, answered by a provider written in Python."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from grpclib.const import Cardinality, Handler
from grpclib.server import Stream

from trueup.base.addresses import Mode, ProviderSource
from trueup.base.diagnostics import TrueupError, error
from trueup.hcl.evaluation.scope import FunctionError
from trueup.providers.plugin import wire_pb2 as wire
from trueup.providers.plugin.messages import (
    SHUTDOWN,
    VALIDATE_CALLS,
    decode_value,
    encode_identity,
    encode_path,
    encode_problems,
    encode_value,
    method_path,
)
from trueup.providers.protocol import Applied, Lease, Planned, RawObject, Remote
from trueup.providers.sdk.adapter import PythonProvider
from trueup.providers.sdk.serving.schemas import identity_reply, schema_reply
from trueup.schema import ResourceSchema
from trueup.values.value import Value


class Service:
    def __init__(self, provider: PythonProvider) -> None:
        self._provider = provider
        self.finished = asyncio.Event()

    def __mapping__(self) -> dict[str, Handler]:
        validations = {
            name: _unary(partial(self._validate, mode), wire.ConfigRequest, wire.Problems)
            for mode, name in VALIDATE_CALLS.items()
        }
        handlers = validations | {
            "GetProviderSchema": _unary(self._describe, wire.Empty, wire.SchemaReply),
            "GetResourceIdentitySchemas": _unary(self._identities, wire.Empty, wire.IdentitySchemaReply),
            "GetFunctions": _unary(self._functions, wire.Empty, wire.FunctionsReply),
            "ValidateProviderConfig": _unary(
                self._validate_provider, wire.ValidateProviderRequest, wire.ValidateProviderReply
            ),
            "ConfigureProvider": _unary(self._configure, wire.ConfigureRequest, wire.Problems),
            "UpgradeResourceState": _unary(self._upgrade, wire.UpgradeRequest, wire.UpgradeReply),
            "MoveResourceState": _unary(self._move, wire.MoveRequest, wire.MoveReply),
            "ReadResource": _unary(self._read, wire.ReadRequest, wire.ReadReply),
            "PlanResourceChange": _unary(self._plan, wire.PlanRequest, wire.PlanReply),
            "ApplyResourceChange": _unary(self._apply, wire.ApplyRequest, wire.ApplyReply),
            "ImportResourceState": _unary(self._import, wire.ImportRequest, wire.ImportReply),
            "ReadDataSource": _unary(self._read_data, wire.DataRequest, wire.DataReply),
            "OpenEphemeralResource": _unary(self._open, wire.ConfigRequest, wire.OpenReply),
            "RenewEphemeralResource": _unary(self._renew, wire.LeaseRequest, wire.RenewReply),
            "CloseEphemeralResource": _unary(self._close, wire.LeaseRequest, wire.Problems),
            "PlanAction": _unary(self._plan_action, wire.ConfigRequest, wire.PlanActionReply),
            "InvokeAction": Handler(
                self._invoke, Cardinality.UNARY_STREAM, wire.ConfigRequest, wire.ActionEvent
            ),
            "CallFunction": _unary(self._call, wire.CallRequest, wire.CallReply),
            "StopProvider": _unary(self._stop, wire.Empty, wire.StopReply),
        }
        paths = {method_path(6, name): handler for name, handler in handlers.items()}
        return paths | {SHUTDOWN: _unary(self._shut_down, wire.Empty, wire.Empty)}

    async def _describe(self, _: wire.Empty) -> wire.SchemaReply:
        return schema_reply(self._provider.schema)

    async def _identities(self, _: wire.Empty) -> wire.IdentitySchemaReply:
        return identity_reply(self._provider.schema)

    async def _functions(self, _: wire.Empty) -> wire.FunctionsReply:
        return wire.FunctionsReply(functions=dict(schema_reply(self._provider.schema).functions))

    async def _validate_provider(self, request: wire.ValidateProviderRequest) -> wire.ValidateProviderReply:
        config = decode_value(request.config, self._provider.schema.provider.type)
        return wire.ValidateProviderReply(
            problems=encode_problems(await self._provider.validate_provider(config))
        )

    async def _configure(self, request: wire.ConfigureRequest) -> wire.Problems:
        config = decode_value(request.config, self._provider.schema.provider.type)
        return wire.Problems(problems=encode_problems(await self._provider.configure(config)))

    async def _validate(self, mode: Mode, request: wire.ConfigRequest) -> wire.Problems:
        warnings = await self._provider.validate(mode, request.type, self._config(mode, request))
        return wire.Problems(problems=encode_problems(warnings))

    async def _upgrade(self, request: wire.UpgradeRequest) -> wire.UpgradeReply:
        shape = self._schema(request.type).block.type
        remote = await self._provider.upgrade(request.type, RawObject(request.version, request.stored.json))
        return wire.UpgradeReply(value=encode_value(remote.value, shape))

    async def _move(self, request: wire.MoveRequest) -> wire.MoveReply:
        schema, source = self._schema(request.type), ProviderSource.parse(request.source_provider)
        stored = RawObject(request.version, request.stored.json)
        remote = await self._provider.move(source, request.source_type, stored, request.type)
        return wire.MoveReply(**_object(remote, schema), problems=encode_problems(remote.warnings))

    async def _read(self, request: wire.ReadRequest) -> wire.ReadReply:
        schema = self._schema(request.type)
        current = Remote(decode_value(request.value, schema.block.type), request.private)
        remote = await self._provider.read(request.type, current, None)
        return wire.ReadReply(**_object(remote, schema), problems=encode_problems(remote.warnings))

    async def _plan(self, request: wire.PlanRequest) -> wire.PlanReply:
        schema = self._schema(request.type)
        prior, proposed, config = (
            decode_value(value, schema.block.type)
            for value in (request.prior, request.proposed, request.config)
        )
        identity = decode_value(request.identity.value, schema.identity.type) if schema.identity else None
        planned = await self._provider.plan(
            request.type, Remote(prior, request.private, identity), proposed, config, None
        )
        return wire.PlanReply(
            **_object(planned, schema),
            requires_replace=map(encode_path, planned.requires_replace),
            problems=encode_problems(planned.warnings),
        )

    async def _apply(self, request: wire.ApplyRequest) -> wire.ApplyReply:
        schema = self._schema(request.type)
        prior, planned, config = (
            decode_value(value, schema.block.type)
            for value in (request.prior, request.planned, request.config)
        )
        applied = await self._provider.apply(
            request.type, prior, Planned(planned, (), request.private), config, None
        )
        return wire.ApplyReply(**_object(applied, schema), problems=encode_problems(applied.diagnostics))

    async def _import(self, request: wire.ImportRequest) -> wire.ImportReply:
        schema = self._schema(request.type)
        id: str | Value = request.id
        if schema.identity and request.HasField("identity"):
            id = decode_value(request.identity.value, schema.identity.type)
        stubs = await self._provider.import_object(request.type, id)
        return wire.ImportReply(
            objects=[wire.Imported(type=request.type, **_object(stub, schema)) for stub in stubs],
            problems=encode_problems(warning for stub in stubs for warning in stub.warnings),
        )

    async def _read_data(self, request: wire.DataRequest) -> wire.DataReply:
        remote = await self._provider.read_data(request.type, self._config(Mode.DATA, request), None)
        value = encode_value(remote.value, self._schema(request.type, Mode.DATA).block.type)
        return wire.DataReply(value=value, problems=encode_problems(remote.warnings))

    async def _open(self, request: wire.ConfigRequest) -> wire.OpenReply:
        lease = await self._provider.open_ephemeral(request.type, self._config(Mode.EPHEMERAL, request))
        value = encode_value(lease.value, self._schema(request.type, Mode.EPHEMERAL).block.type)
        return wire.OpenReply(value=value, **_lease(lease))

    async def _renew(self, request: wire.LeaseRequest) -> wire.RenewReply:
        return wire.RenewReply(**_lease(await self._provider.renew_ephemeral(request.type, request.private)))

    async def _close(self, request: wire.LeaseRequest) -> wire.Problems:
        return wire.Problems(
            problems=encode_problems(await self._provider.close_ephemeral(request.type, request.private))
        )

    async def _plan_action(self, request: wire.ConfigRequest) -> wire.PlanActionReply:
        warnings = await self._provider.plan_action(request.type, self._config(Mode.ACTION, request))
        return wire.PlanActionReply(problems=encode_problems(warnings))

    async def _invoke(self, stream: Stream[Any, wire.ActionEvent]) -> None:
        request = await stream.recv_message()
        assert request is not None
        messages: asyncio.Queue[str | None] = asyncio.Queue()
        config = self._config(Mode.ACTION, request)
        running = asyncio.create_task(self._provider.invoke_action(request.type, config, messages.put_nowait))
        running.add_done_callback(lambda _: messages.put_nowait(None))
        while (message := await messages.get()) is not None:
            await stream.send_message(wire.ActionEvent(progress=wire.Progress(message=message)))
        try:
            diagnostics = running.result()
        except TrueupError as problem:
            diagnostics = problem.diagnostics
        await stream.send_message(
            wire.ActionEvent(completed=wire.Problems(problems=encode_problems(diagnostics)))
        )

    async def _call(self, request: wire.CallRequest) -> wire.CallReply:
        function = self._provider.schema.functions[request.name]
        arguments = [
            decode_value(value, function.parameter(at).type) for at, value in enumerate(request.arguments)
        ]
        try:
            return wire.CallReply(
                value=encode_value(self._provider.call_function(request.name, arguments), function.returns)
            )
        except FunctionError as problem:
            return wire.CallReply(error=wire.CallError(text=problem.message, argument=problem.argument))

    async def _stop(self, _: wire.Empty) -> wire.StopReply:
        await self._provider.stop()
        return wire.StopReply()

    async def _shut_down(self, _: wire.Empty) -> wire.Empty:
        self.finished.set()
        return wire.Empty()

    def _schema(self, type: str, mode: Mode = Mode.MANAGED) -> ResourceSchema:
        found = self._provider.schema.types[mode].get(type)
        if found is None:
            raise error("Invalid resource type", f"This provider has no {mode} type named {type}.")
        return found

    def _config(self, mode: Mode, request: wire.ConfigRequest | wire.DataRequest) -> Value:
        return decode_value(request.config, self._schema(request.type, mode).block.type)


def _unary(answer: Callable[[Any], Awaitable[Any]], request: type, reply: type) -> Handler:
    async def handle(stream: Stream[Any, Any]) -> None:
        try:
            message = await answer(await stream.recv_message())
        except TrueupError as problem:
            message = reply(problems=encode_problems(problem.diagnostics))
        await stream.send_message(message)

    return Handler(handle, Cardinality.UNARY_UNARY, request, reply)


def _object(found: Remote | Planned | Applied, schema: ResourceSchema) -> dict[str, Any]:
    value = encode_value(found.value, schema.block.type)
    return {"value": value, "private": found.private, "identity": encode_identity(found.identity, schema)}


def _lease(lease: Lease) -> dict[str, Any]:
    at = lease.renew_at
    renew_at = None if at is None else wire.Instant(seconds=int(at), nanos=int(at % 1 * 1e9))
    return {"private": lease.private, "renew_at": renew_at, "problems": encode_problems(lease.warnings)}
