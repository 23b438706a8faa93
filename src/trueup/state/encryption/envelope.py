"""OpenTofu's format for encrypted data: AES-GCM, in JSON that says where each key comes from."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from trueup.base.diagnostics import Span, TrueupError, error
from trueup.state.encryption.cipher import Decrypted, is_encrypted
from trueup.state.encryption.keyring import Keyring

_VERSION = "v0"
_NONCE_BYTES = 12
_TAG_BYTES = 16


class AesGcm(NamedTuple):
    address: str
    keys: str
    """The address of its key provider."""
    aad: bytes
    header: Span

    def keyed(self, secret: bytes) -> AESGCM:
        if len(secret) not in (16, 24, 32):
            detail = f"AES-GCM takes a key of 16, 24 or 32 bytes, and {self.keys} gives {len(secret)}."
            raise error("Invalid method configuration", detail, self.header)
        return AESGCM(secret)


class _Identity(msgspec.Struct, kw_only=True):
    serial: int | None = None
    lineage: str | None = None


class _Envelope(_Identity):
    meta: dict[str, bytes]
    encrypted_data: bytes
    encryption_version: str


class EnvelopeCipher:
    """`methods` has the one to write with and then its fallbacks, with None for `unencrypted`."""

    def __init__(self, methods: Sequence[AesGcm | None], keyring: Keyring) -> None:
        self._methods = methods
        self._keyring = keyring

    @property
    def encrypts(self) -> bool:
        return self._methods[0] is not None

    def encrypt(self, data: bytes, clear: Mapping[str, object] | None = None) -> bytes:
        if (method := self._methods[0]) is None:
            return data
        secret, records = self._keyring.new_key(method.keys, method.header)
        nonce = os.urandom(_NONCE_BYTES)
        sealed = nonce + method.keyed(secret).encrypt(nonce, data, method.aad)
        return msgspec.json.encode(
            {**(clear or {}), "meta": records, "encrypted_data": sealed, "encryption_version": _VERSION}
        )

    def decrypt(self, data: bytes, name: str) -> Decrypted:
        if not is_encrypted(data):
            if None not in self._methods:
                raise error(
                    "Unencrypted data without an unencrypted method",
                    f'{name} is not encrypted. To encrypt it, declare a method "unencrypted", name that in a '
                    "fallback block, and apply. Then remove the fallback.",
                )
            return Decrypted(data, stale=self.encrypts)
        envelope, reasons = _parse(data, name), []
        for position, method in enumerate(self._methods):
            if method is None:
                continue
            try:
                plain = self._open(method, envelope)
            except TrueupError as problem:
                reasons.append(f"  - {method.address}: {problem.diagnostics[0].detail}")
            else:
                _check_identity(envelope, plain, name)
                return Decrypted(plain, stale=position > 0)
        raise error(
            "Decryption failed",
            "\n".join([f"{name} is encrypted, and no configured method can read it.", *reasons])
            + "\n\nConfigure its key, under the name that it had then, for the method or a fallback.",
        )

    def _open(self, method: AesGcm, envelope: _Envelope) -> bytes:
        key = method.keyed(self._keyring.old_secret(method.keys, method.header, envelope.meta))
        sealed = envelope.encrypted_data
        with suppress(InvalidTag):
            if len(sealed) >= _NONCE_BYTES + _TAG_BYTES:
                return key.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], method.aad)
        raise error("Decryption failed", "The key is wrong, or the data has been altered.")


def _parse(data: bytes, name: str) -> _Envelope:
    try:
        envelope = msgspec.json.decode(data, type=_Envelope)
    except msgspec.DecodeError as problem:
        raise error("Decryption failed", f"{name} is damaged: {problem}. Restore it from a backup.") from None
    if envelope.encryption_version != _VERSION:
        detail = f"{name} has encryption version {envelope.encryption_version!r}. Upgrade trueup to read it."
        raise error("Unsupported format", detail)
    return envelope


def _check_identity(envelope: _Envelope, plain: bytes, name: str) -> None:
    """Servers order states by the serial and lineage outside, which the key does not protect."""
    if envelope.serial is None and not envelope.lineage:
        return
    # What isn't a state is reported by whoever reads it.
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        inside = msgspec.json.decode(plain, type=_Identity)
        if envelope.serial not in (None, inside.serial) or envelope.lineage not in (None, "", inside.lineage):
            raise error(
                "Decryption failed",
                f"{name} has been altered: the serial and lineage outside its encryption differ from those "
                f'inside, which are {inside.serial} and "{inside.lineage}".',
            )
