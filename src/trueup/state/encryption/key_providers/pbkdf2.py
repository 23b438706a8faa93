"""Keys derived from a passphrase, or from another provider's key."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from trueup.base.diagnostics import TrueupError, error
from trueup.base.workdir import Workdir
from trueup.schema import Block
from trueup.state.access.settings import optional
from trueup.state.encryption.keys import Key
from trueup.values.types import NUMBER, STRING

SCHEMA = Block(
    optional(STRING, "passphrase chain hash_function") | optional(NUMBER, "key_length iterations salt_length")
)

_MIN_PASSPHRASE_BYTES = 16
_MIN_ITERATIONS = 200_000
# Stored data sets these too, and must not be able to keep a run busy for hours.
_MAX_ITERATIONS = 100_000_000
_Length = Annotated[int, Meta(ge=1, le=1024)]
_Hash = Literal["sha256", "sha512"]


class _Settings(Struct):
    hash_function: _Hash = "sha512"
    iterations: Annotated[int, Meta(ge=_MIN_ITERATIONS, le=_MAX_ITERATIONS)] = 600_000
    key_length: _Length = 32
    salt_length: _Length = 32


class _Record(Struct):
    salt: bytes
    iterations: Annotated[int, Meta(ge=1, le=_MAX_ITERATIONS)]
    hash_function: _Hash
    key_length: _Length


def configure(settings: Mapping[str, Any], workdir: Workdir) -> Pbkdf2:
    passphrase = settings.get("passphrase", "").encode()
    if bool(passphrase) == ("chain" in settings):
        raise _invalid('Set either "passphrase" or "chain".')
    if passphrase and len(passphrase) < _MIN_PASSPHRASE_BYTES:
        raise _invalid(f"The passphrase must have at least {_MIN_PASSPHRASE_BYTES} characters.")
    try:
        return Pbkdf2(passphrase, msgspec.convert(settings, _Settings))
    except msgspec.ValidationError as problem:
        raise _invalid(f"{str(problem).replace('$.', '')}.") from None


class Pbkdf2:
    def __init__(self, passphrase: bytes, settings: _Settings) -> None:
        self._passphrase, self._settings = passphrase, settings

    def new_key(self, chained: bytes | None) -> Key:
        if chained is not None and len(chained) < _MIN_PASSPHRASE_BYTES:
            raise _invalid(f"The key that it is chained to must have at least {_MIN_PASSPHRASE_BYTES} bytes.")
        given = self._settings
        record = msgspec.json.encode(
            _Record(os.urandom(given.salt_length), given.iterations, given.hash_function, given.key_length)
        )
        return Key(self.old_secret(record, chained), record)

    def old_secret(self, record: bytes, chained: bytes | None) -> bytes:
        found = msgspec.json.decode(record, type=_Record)
        return hashlib.pbkdf2_hmac(
            found.hash_function, chained or self._passphrase, found.salt, found.iterations, found.key_length
        )


def _invalid(detail: str) -> TrueupError:
    return error("Unable to build encryption key data", detail)
