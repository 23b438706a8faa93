"""What the rest of trueup asks of encryption, and the answer when none is configured."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from trueup.base.diagnostics import error


class Decrypted(NamedTuple):
    data: bytes
    stale: bool = False
    """It was read through a fallback, so it should be written again."""


class Cipher(Protocol):
    """Both methods may be called from any thread, and for each batch of the journal."""

    @property
    def encrypts(self) -> bool:
        """False if `encrypt` gives its input back."""

    def encrypt(self, data: bytes, clear: Mapping[str, object] | None = None) -> bytes:
        """An envelope of JSON on one line, with `clear` (a state's serial and lineage) among its keys.

        Once the cipher is made, this needs no network.
        """

    def decrypt(self, data: bytes, name: str) -> Decrypted:
        """Raises a `TrueupError`, which calls the data `name`, if no configured method can read it."""


def is_encrypted(data: bytes) -> bool:
    """Whether this is an envelope: an object that has `encryption_version` among its own keys."""
    if b'"encryption_version"' not in data or not re.match(rb"\s*\{", data):
        return False
    import msgspec

    try:
        keys = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return False
    return bytes(keys.get("encryption_version", b"null")) not in (b"null", b'""')


def unsealed(cipher: Cipher, data: bytes, name: str) -> Decrypted:
    """Like `decrypt`, for data that is accepted in the clear too. It is then stale if the cipher encrypts."""
    return cipher.decrypt(data, name) if is_encrypted(data) else Decrypted(data, stale=cipher.encrypts)


class NoCipher:
    encrypts = False

    def encrypt(self, data: bytes, clear: Mapping[str, object] | None = None) -> bytes:
        return data

    def decrypt(self, data: bytes, name: str) -> Decrypted:
        if is_encrypted(data):
            raise error(
                "Encrypted data without an encryption block",
                f"{name} is encrypted. Configure the key that it was written with, in an encryption block "
                "or in TF_ENCRYPTION.",
            )
        return Decrypted(data)


NO_CIPHER: Cipher = NoCipher()


@dataclass(frozen=True)
class Encryption:
    state: Cipher = NO_CIPHER
    """Covers the journal, the history, backups and errored.tfstate too."""
    plan: Cipher = NO_CIPHER
    remote_state: Callable[[str], Cipher] = lambda address: NO_CIPHER
    """For a `terraform_remote_state` data source, by its address."""
