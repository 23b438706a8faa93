"""The state file, format version 4, byte for byte as Terraform writes it."""

from __future__ import annotations

import codecs
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType

from trueup.base.addresses import (
    DEFAULT_REGISTRY,
    OPENTOFU_REGISTRY,
    AbsResource,
    Instance,
    Mode,
    ModuleInstance,
    ObjectAddress,
    ProviderConfig,
    Resource,
    Target,
    key_order,
    module_text,
)
from trueup.base.diagnostics import Source, TrueupError, error
from trueup.secrets.known import current
from trueup.state.format.model import State, StoredObject
from trueup.state.format.secrets import learn_state
from trueup.values import json as typed_json
from trueup.values.json import path_from_json, path_to_json
from trueup.values.paths import Path
from trueup.values.value import ANY_SENSITIVE, SENSITIVE, Value
from trueup.version import STATE_TERRAFORM_VERSION

MAX_STATE_BYTES = 1 << 30

_Count = Annotated[int, msgspec.Meta(ge=0)]
_ABSENT = Raw()
_NULL = Raw(b"null")


class DamagedState(TrueupError):
    """The bytes are not a state of any version."""


class ObjectRecord(Struct, omit_defaults=True, kw_only=True, gc=False):
    """One of a resource's `instances`. Fields that default to None or to nothing are always written."""

    index_key: _Count | str | None = None
    status: Literal["", "tainted"] = ""
    deposed: str = ""
    provider: str = ""
    schema_version: _Count | None = None
    attributes: Raw = _ABSENT
    attributes_flat: dict[str, str] | None = None
    sensitive_attributes: Raw = _ABSENT
    identity_schema_version: _Count | None = None
    identity: Raw = _ABSENT
    private: bytes | None = None
    dependencies: tuple[str, ...] | None = None
    create_before_destroy: bool = False
    skip_destroy: bool = False


class _Resource(Struct, omit_defaults=True, kw_only=True, gc=False):
    module: str = ""
    mode: Literal["managed", "data", "ephemeral"]
    type: str
    name: str
    provider: str = ""
    instances: list[ObjectRecord] | None = None


class _Output(Struct, omit_defaults=True):
    value: Raw
    type: Raw
    sensitive: bool = False


class _Version(Struct):
    version: int


class _File(Struct):
    version: int
    terraform_version: str | UnsetType = UNSET
    serial: _Count = 0
    lineage: str = ""
    outputs: dict[str, _Output] | None = None
    resources: list[_Resource] | None = None
    check_results: list[dict[str, Any]] | None = None


def decode_state(data: bytes, name: str) -> State:
    """`name` is what messages call the file. They never quote it, since it holds secrets."""
    if len(data) > MAX_STATE_BYTES:
        raise error("State too large", f"{name} is over the limit of 1 GiB. Split it between several roots.")
    _check_encoding(data, name)
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        _check_version(msgspec.json.decode(data, type=_Version).version, name)
        state = _state(msgspec.json.decode(data, type=_File))
    except RecursionError:
        raise _damaged(name, "it is nested too deeply") from None
    except (ValueError, msgspec.DecodeError) as problem:
        raise _damaged(name, str(problem)) from None
    learn_state(current(), state.copy())
    return state


def encode_state(state: State) -> bytes:
    document = _File(
        version=4,
        terraform_version=STATE_TERRAFORM_VERSION,
        serial=state.serial,
        lineage=state.lineage,
        outputs={name: _output_record(state.outputs[name]) for name in sorted(state.outputs)},
        resources=_resource_records(state),
        check_results=state.check_results or None,
    )
    return typed_json.dumps(document, indent=True) + b"\n"


def same_content(one: State, other: State) -> bool:
    """Whether the two would be stored alike, apart from their lineage, serial and registry."""
    return (
        one.objects.keys() == other.objects.keys()
        and all(same_object(stored, other.objects[address]) for address, stored in one.objects.items())
        and one.outputs == other.outputs
        and _sorted_checks(one) == _sorted_checks(other)
    )


def same_object(one: StoredObject, other: StoredObject) -> bool:
    if one == other:
        return True
    # JSON can spell one value in several ways, and the order of the sensitive paths means nothing.
    spelled_alike = other._replace(
        attributes=one.attributes, identity=one.identity, sensitive_paths=one.sensitive_paths
    )
    return (
        one == spelled_alike
        and set(one.sensitive_paths) == set(other.sensitive_paths)
        and _same_json(one.attributes, other.attributes)
        and _same_json(one.identity, other.identity)
    )


def object_record(stored: StoredObject) -> ObjectRecord:
    """Without its key and its provider, which depend on where it is written."""
    return ObjectRecord(
        status="tainted" if stored.tainted else "",
        schema_version=stored.schema_version,
        attributes=Raw(stored.attributes) if stored.attributes else _ABSENT,
        attributes_flat=stored.flat,
        sensitive_attributes=_paths_json(stored.sensitive_paths),
        identity_schema_version=stored.identity_version,
        identity=Raw(stored.identity) if stored.identity else _ABSENT,
        private=stored.private or None,
        dependencies=stored.dependencies or None,
        create_before_destroy=stored.create_before_destroy,
        skip_destroy=stored.skip_destroy,
    )


def stored_object(record: ObjectRecord, provider: ProviderConfig) -> StoredObject:
    attributes = _compact(record.attributes)
    if attributes is not None and not attributes.startswith(b"{"):
        raise ValueError("an instance's attributes are not an object")
    typed_json.check_depth(attributes or b"")
    flat = None if attributes else record.attributes_flat
    return StoredObject(
        provider,
        record.schema_version or 0,
        attributes or (b"" if flat is not None else b"{}"),
        _paths(bytes(record.sensitive_attributes)),
        record.private or b"",
        _shared(record.dependencies or ()),
        record.create_before_destroy,
        record.status == "tainted",
        _compact(record.identity),
        record.identity_schema_version or 0,
        flat,
        record.skip_destroy,
    )


def _check_encoding(data: bytes, name: str) -> None:
    if data.isascii() and b"\0" not in data[:2]:
        return
    try:
        Source.decode(name, data)
    except TrueupError as problem:
        raise DamagedState(replace(found, span=None) for found in problem.diagnostics) from None


def _check_version(version: int, name: str) -> None:
    if version != 4:
        advice = (
            "Terraform 0.11 or earlier wrote it. Upgrade it with an apply by Terraform 0.13."
            if version < 4
            else "Use the tool that wrote it, or a newer trueup."
        )
        raise error(
            "Unsupported state file format",
            f"{name} has format version {version}, and trueup reads version 4. {advice}",
        )


def _damaged(name: str, reason: str) -> DamagedState:
    return DamagedState(error("Invalid state file", f"{name} can't be read: {reason}.").diagnostics)


def _state(document: _File) -> State:
    state = State(document.lineage, document.serial, check_results=document.check_results)
    state.writer = document.terraform_version or ""
    providers: set[str] = set()
    resources = document.resources or []
    # Letting go of each resource as it is read keeps only one copy of a large state in memory.
    resources.reverse()
    try:
        while resources:
            _add_resource(state, resources.pop(), providers)
    except TrueupError as problem:
        raise ValueError(problem.diagnostics[0].detail.rstrip(".")) from None
    if any(f'["{OPENTOFU_REGISTRY}/' in provider for provider in providers):
        state.registry = OPENTOFU_REGISTRY
        spelled_out = [provider for provider in providers if f'["{DEFAULT_REGISTRY}/' in provider]
        state.default_registry_for = frozenset(ProviderConfig.parse(text).source for text in spelled_out)
    elif any(f'["{DEFAULT_REGISTRY}/' in provider for provider in providers):
        state.registry = DEFAULT_REGISTRY
    state.outputs = {name: _output(name, record) for name, record in (document.outputs or {}).items()}
    return state


def _add_resource(state: State, found: _Resource, providers: set[str]) -> None:
    module, resource = _module(found.module), Resource(Mode(found.mode), found.type, found.name)
    if resource.mode is Mode.EPHEMERAL:
        return
    for record in found.instances or ():
        address = ObjectAddress(Instance(module, resource, record.index_key), record.deposed or None)
        if address in state.objects:
            raise ValueError(f"it holds {address} twice")
        provider = record.provider or found.provider
        providers.add(provider)
        state.objects[address] = stored_object(record, ProviderConfig.parse(provider))


@lru_cache(maxsize=256)
def _module(text: str) -> ModuleInstance:
    target = Target.parse(text) if text else Target(())
    if target.resource is not None:
        raise ValueError(f"{text} is not the address of a module")
    return target.module


@lru_cache(maxsize=256)
def _shared(dependencies: tuple[str, ...]) -> tuple[str, ...]:
    return dependencies


@lru_cache(maxsize=256)
def _paths(data: bytes) -> tuple[Path, ...]:
    try:
        return tuple([path_from_json(path) for path in typed_json.loads(data or b"null") or ()])
    except (TypeError, LookupError, AttributeError, ValueError):
        raise ValueError("an instance's sensitive_attributes are not a list of paths") from None


@lru_cache(maxsize=256)
def _paths_json(paths: tuple[Path, ...]) -> Raw:
    return Raw(typed_json.dumps([path_to_json(path) for path in paths]))


def _compact(raw: Raw) -> bytes | None:
    return None if raw in (_ABSENT, _NULL) else msgspec.json.format(raw, indent=-1)


def _same_json(one: bytes | None, other: bytes | None) -> bool:
    if one == other or not one or not other:
        return one == other
    return typed_json.dumps(typed_json.loads(one)) == typed_json.dumps(typed_json.loads(other))


def _sorted_checks(state: State) -> list[bytes]:
    """The peers write the results, and the objects of each, in no fixed order."""

    def encoded(result: dict[str, Any]) -> bytes:
        objects = result.get("objects") or []
        if isinstance(objects, list):
            objects = sorted(msgspec.json.encode(item, order="sorted") for item in objects)
        return msgspec.json.encode(result | {"objects": objects}, order="sorted")

    return sorted(map(encoded, state.check_results or ()))


def _output(name: str, record: _Output) -> Value:
    try:
        kind = typed_json.type_from_json(typed_json.loads(bytes(record.type)))
        value = typed_json.decode(bytes(record.value), kind)
    except ValueError:
        raise ValueError(f'the output "{name}" is not a value of its type') from None
    return value.marked(SENSITIVE) if record.sensitive else value


def _output_record(value: Value) -> _Output:
    return _Output(
        Raw(typed_json.encode(value.deeply_unmarked(), value.type)),
        Raw(typed_json.dumps(typed_json.type_to_json(value.type))),
        bool(value.flags & ANY_SENSITIVE),
    )


def _resource_records(state: State) -> list[_Resource]:
    by_owner: dict[AbsResource, list[ObjectAddress]] = {}
    for owner, addresses in groupby(state.objects, lambda address: address.instance[:2]):
        by_owner.setdefault(AbsResource(*owner), []).extend(addresses)
    records = [_resource_record(state, owner, addresses) for owner, addresses in by_owner.items()]
    return sorted(records, key=lambda record: (record.module, record.mode, record.type, record.name))


def _resource_record(state: State, owner: AbsResource, addresses: list[ObjectAddress]) -> _Resource:
    addresses.sort(key=lambda address: (key_order(address.instance.key), address.deposed or ""))
    objects = [state.objects[address] for address in addresses]
    # Only OpenTofu reads a provider on each instance, so that form is kept for providers that repeat.
    repeats = any(stored.provider.key is not None for stored in objects)
    instances = []
    for address, stored in zip(addresses, objects, strict=True):
        record = object_record(stored)
        record.index_key, record.deposed = address.instance.key, address.deposed or ""
        if repeats:
            record.provider = _provider_text(state, stored.provider)
        instances.append(record)
    return _Resource(
        module=module_text(owner.module),
        mode="data" if owner.resource.mode is Mode.DATA else "managed",
        type=owner.resource.type,
        name=owner.resource.name,
        provider="" if repeats else _provider_text(state, objects[0].provider),
        instances=instances,
    )


def _provider_text(state: State, provider: ProviderConfig) -> str:
    source = provider.source
    if state.registry and source.host == DEFAULT_REGISTRY and source not in state.default_registry_for:
        provider = provider._replace(source=source._replace(host=state.registry))
    return str(provider)
