"""The declared key providers. Each is configured, and each key fetched, once and only when needed."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from importlib import import_module
from typing import Any, NamedTuple, cast

import msgspec

from trueup import schema
from trueup.base.diagnostics import Span, TrueupError, error, errors_at, suggestion
from trueup.base.workdir import Workdir
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import NO_FUNCTIONS, Scope
from trueup.hcl.syntax.tree import Attribute, Block
from trueup.state.access.settings import complete, plain_settings, read_object
from trueup.state.encryption.declarations import ALIAS, Declarations, checked_content
from trueup.state.encryption.keys import Key, KeyProvider, KeyProviderModule
from trueup.values.types import STRING
from trueup.values.value import Value, object_of, string

_TYPES = ("aws_kms", "openbao", "pbkdf2")
_OPENTOFU_ONLY = ("azure_vault", "external", "gcp_kms")
_ALIAS_SCHEMA = schema.Block({ALIAS: schema.Attribute(STRING, optional=True)})


class _Link(NamedTuple):
    provider: KeyProvider
    name: str
    """What its record is stored under."""
    chain: str | None
    header: Span


class Keyring:
    def __init__(self, declared: Declarations, scope: Scope | None, workdir: Workdir) -> None:
        self._declared = declared
        self._workdir = workdir
        # A reference to a key provider evaluates to its address, which JSON may also give as a string.
        by_type: dict[str, dict[str, Value]] = {}
        for address, block in declared.blocks.items():
            if block.type == "key_provider":
                by_type.setdefault(block.labels[0], {})[block.labels[1]] = string(address)
        providers = object_of({type: object_of(names) for type, names in by_type.items()})
        self._scope = (scope or Scope({}, NO_FUNCTIONS)).child({"key_provider": providers})
        self._lock = threading.RLock()
        self._links: dict[str, _Link] = {}
        self._new: dict[str, Key] = {}
        self._secrets: dict[tuple[str, bytes, bytes | None], bytes] = {}

    def settings(self, block: Block, shape: schema.Block, ignored: tuple[str, ...] = ()) -> dict[str, Any]:
        """A block's arguments as plain data. They may be sensitive or ephemeral, as none is stored."""
        given = self._values(block, shape, ignored)
        for name, attribute in shape.attributes.items():
            if attribute.required and (name not in given or given[name].is_null):
                raise error("Missing required argument", f'This block needs "{name}".', block.header)
        return _plain(given, shape, block.header)

    def value(self, attribute: Attribute) -> Value:
        return evaluate(attribute.expr, self._scope).deeply_unmarked()

    def new_key(self, address: str, span: Span) -> tuple[bytes, dict[str, bytes]]:
        """The secret that this run encrypts with, and the records from which to get it again."""
        secret, records = None, {}
        with self._lock:
            for own, link in self._chain(address, span):
                if own not in self._new:
                    try:
                        key = self._new[own] = link.provider.new_key(secret)
                    except TrueupError as problem:
                        raise _unavailable(own, problem, link.header) from None
                    self._secrets[own, key.record, secret] = key.secret
                secret, records[link.name] = self._new[own]
        assert secret is not None
        return secret, records

    def old_secret(self, address: str, span: Span, records: Mapping[str, bytes]) -> bytes:
        secret = None
        with self._lock:
            for own, link in self._chain(address, span):
                if link.name not in records:
                    written = ", ".join(f'"{name}"' for name in records) or "none"
                    detail = f'It was written with the key {written}, and not "{link.name}".'
                    raise error("No such key", detail, link.header)
                asked = (own, records[link.name], secret)
                if asked not in self._secrets:
                    try:
                        self._secrets[asked] = link.provider.old_secret(records[link.name], secret)
                    except msgspec.DecodeError as problem:
                        raise error("Damaged key", f"The record of {own} is damaged: {problem}.") from None
                    except TrueupError as problem:
                        raise _unavailable(own, problem, link.header) from None
                secret = self._secrets[asked]
        assert secret is not None
        return secret

    def _chain(self, address: str | None, span: Span) -> list[tuple[str, _Link]]:
        """The providers that a key comes from, each before the one that it feeds."""
        links: dict[str, _Link] = {}
        while address is not None:
            if address in links:
                raise error("Circular reference detected", f"The chain of {address} leads back to it.", span)
            if address not in self._links:
                self._links[address] = self._configure(address, span)
            link = self._links[address]
            if any(link.name == other.name for other in links.values()):
                detail = f'Two key providers of one chain are stored as "{link.name}". Change an {ALIAS}.'
                raise error("Duplicate metadata key", detail, link.header)
            links[address], address, span = link, link.chain, link.header
        return list(reversed(links.items()))

    def _configure(self, address: str, span: Span) -> _Link:
        block = self._declared.blocks.get(address)
        if block is None or block.type != "key_provider":
            detail = "Name a key_provider block here, like key_provider.pbkdf2.main."
            raise error("Reference to undeclared key provider", detail, span)
        module = _module(block)
        settings = self.settings(block, module.SCHEMA, (ALIAS,))
        alias = {ALIAS: self.value(given)} if (given := self._declared.aliases.get(address)) else {}
        name = _plain(alias, _ALIAS_SCHEMA, block.header).get(ALIAS) or address
        with errors_at(block.header):
            return _Link(module.configure(settings, self._workdir), name, settings.get("chain"), block.header)

    def _values(self, block: Block, shape: schema.Block, ignored: tuple[str, ...] = ()) -> dict[str, Value]:
        arguments, block_types = (*shape.attributes, *ignored), dict.fromkeys(shape.blocks, 0)
        attributes, blocks = checked_content(block.body, arguments, block_types)
        given = {name: self.value(attribute) for name, attribute in attributes.items() if name not in ignored}
        return given | {
            inner.type: object_of(self._values(inner, shape.blocks[inner.type].block)) for inner in blocks
        }


def _plain(given: Mapping[str, Value], shape: schema.Block, header: Span) -> dict[str, Any]:
    # Errors point at the header, since the line at fault may hold a passphrase.
    return plain_settings(complete(read_object(object_of(given), shape, header), shape), shape, header)


def _module(block: Block) -> KeyProviderModule:
    type = block.labels[0]
    if type in _TYPES:
        return cast(KeyProviderModule, import_module(f"trueup.state.encryption.key_providers.{type}"))
    if type in _OPENTOFU_ONLY:
        detail = f'trueup has no "{type}" key provider. Have OpenTofu rotate to: {", ".join(_TYPES)}.'
        raise error("Unsupported key_provider type", detail, block.header)
    detail = f'There is no key provider named "{type}".{suggestion(type, _TYPES)}'
    raise error("Unknown key_provider type", detail, block.header)


def _unavailable(address: str, problem: TrueupError, header: Span) -> TrueupError:
    return error("Unable to fetch encryption key data", f"{address}: {problem.diagnostics[0].detail}", header)
