"""Values, paths and diagnostics as the plugin protocol's messages, and back."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache

from trueup.base.addresses import Mode
from trueup.base.diagnostics import Diagnostic, Severity, TrueupError
from trueup.providers.plugin import wire_pb2 as wire
from trueup.providers.protocol import RawObject
from trueup.schema import ResourceSchema
from trueup.values import msgpack
from trueup.values.paths import Path
from trueup.values.types import NUMBER, STRING, Type
from trueup.values.value import Value, integer, null, string

# Where protocol 5 has another name for a call of protocol 6.
_NAMES_IN_5 = {
    "GetProviderSchema": "GetSchema",
    "ValidateProviderConfig": "PrepareProviderConfig",
    "ValidateResourceConfig": "ValidateResourceTypeConfig",
    "ValidateDataResourceConfig": "ValidateDataSourceConfig",
    "ConfigureProvider": "Configure",
    "StopProvider": "Stop",
}
VALIDATE_CALLS = {
    Mode.MANAGED: "ValidateResourceConfig",
    Mode.DATA: "ValidateDataResourceConfig",
    Mode.EPHEMERAL: "ValidateEphemeralResourceConfig",
    Mode.ACTION: "ValidateActionConfig",
    Mode.LIST: "ValidateListResourceConfig",
}
SHUTDOWN = "/plugin.GRPCController/Shutdown"
STREAM_OUTPUT = "/plugin.GRPCStdio/StreamStdio"


@cache
def method_path(protocol: int, name: str) -> str:
    return f"/tfplugin{protocol}.Provider/{_NAMES_IN_5.get(name, name) if protocol == 5 else name}"


def encode_value(value: Value, type: Type) -> wire.Encoded:
    return wire.Encoded(msgpack=msgpack.encode(value, type))


def decode_value(message: wire.Encoded, type: Type, sent: msgpack.Packed | None = None) -> Value:
    """An absent value is null. Raises ValueError."""
    if packed := message.msgpack:
        return msgpack.decode(packed, type, sent)
    if message.json:
        from trueup.values import json

        return json.decode(message.json, type)
    return null(type)


def encode_identity(identity: Value | None, schema: ResourceSchema) -> wire.Identity | None:
    if identity is None or identity.is_null or schema.identity is None:
        return None
    return wire.Identity(value=encode_value(identity, schema.identity.type))


def encode_stored(stored: RawObject) -> wire.Stored:
    return wire.Stored(json=stored.attributes, flat=stored.flat)


def encode_path(path: Path) -> wire.Path:
    message = wire.Path()
    for step in path:
        if isinstance(step, str):
            message.steps.add(name=step)
        elif step.type is STRING:
            message.steps.add(key=step.data)
        elif step.type is NUMBER:
            message.steps.add(index=step.data)
        else:
            break  # the protocol can't name a set's element
    return message


def decode_path(message: wire.Path) -> Path:
    steps: list[str | Value] = []
    for step in message.steps:
        match step.WhichOneof("kind"):
            case "name":
                steps.append(step.name)
            case "key":
                steps.append(string(step.key))
            case "index":
                steps.append(integer(step.index))
    return tuple(steps)


def encode_problems(diagnostics: Iterable[Diagnostic]) -> list[wire.Problem]:
    return [
        wire.Problem(
            severity=wire.Problem.WARNING if found.severity is Severity.WARNING else wire.Problem.ERROR,
            summary=found.summary,
            detail=found.detail,
            path=encode_path(found.path) if found.path else None,
        )
        for found in diagnostics
    ]


def decode_problems(problems: Iterable[wire.Problem]) -> Sequence[Diagnostic]:
    return [
        Diagnostic(
            # Only what says that it is an error stops a run. Some plugins leave the severity unset.
            Severity.ERROR if problem.severity == wire.Problem.ERROR else Severity.WARNING,
            problem.summary,
            problem.detail,
            path=decode_path(problem.path) or None,
        )
        for problem in problems
    ]


def check_problems(problems: Sequence[wire.Problem]) -> Sequence[Diagnostic]:
    """A reply's warnings. Its errors are raised."""
    if not problems:
        return ()
    diagnostics = decode_problems(problems)
    if any(found.severity is Severity.ERROR for found in diagnostics):
        raise TrueupError(diagnostics)
    return diagnostics
