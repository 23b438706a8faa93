"""What a key provider must offer. Each module of `key_providers` is named after its type and is one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from trueup.base.workdir import Workdir
from trueup.schema import Block


class Key(NamedTuple):
    secret: bytes
    record: bytes
    """JSON from which the provider can get the secret again. It is stored in clear, beside the data."""

    def __repr__(self) -> str:
        return "<key>"


class KeyProvider(Protocol):
    """`chained` is the secret of the provider that `chain` names, if there is one."""

    def new_key(self, chained: bytes | None) -> Key: ...

    def old_secret(self, record: bytes, chained: bytes | None) -> bytes:
        """A record that is not well formed raises msgspec's `DecodeError`."""


class KeyProviderModule(Protocol):
    SCHEMA: Block

    def configure(self, settings: Mapping[str, Any], workdir: Workdir) -> KeyProvider:
        """`settings` is plain data without the nulls."""
