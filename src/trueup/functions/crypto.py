"""Hashes, name-based UUIDs and RSA decryption."""

from __future__ import annotations

import hashlib
import re
from base64 import b64encode
from collections.abc import Callable

from trueup.functions.declare import Family, Refusal
from trueup.functions.encoding import decode_base64, decode_utf8
from trueup.hcl.evaluation.scope import FunctionError
from trueup.values.quoting import quoted
from trueup.values.types import STRING

family = Family()

DIGESTS: dict[str, tuple[str, Callable[[bytes], str]]] = {
    **{name: (name, bytes.hex) for name in ("md5", "sha1", "sha256", "sha512")},
    **{f"base64{name}": (name, lambda digest: b64encode(digest).decode()) for name in ("sha256", "sha512")},
}
"""Each hash function's algorithm, and how it writes the digest."""

_HYPHENATED = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_NAMESPACE = re.compile(rf"(?:urn:uuid:)?({_HYPHENATED})|.({_HYPHENATED}).|([0-9a-f]{{32}})", re.IGNORECASE)


def _declare_hash(name: str, algorithm: str, write: Callable[[bytes], str]) -> None:
    @family.plain(STRING, named=name, str=STRING)
    def digest(text: str) -> str:
        return write(hashlib.new(algorithm, text.encode(), usedforsecurity=False).digest())


for _name, _digest in DIGESTS.items():
    _declare_hash(_name, *_digest)


@family.plain(STRING, namespace=STRING, name=STRING)
def uuidv5(namespace: str, name: str) -> str:
    import uuid

    if namespace in ("dns", "url", "oid", "x500"):
        return str(uuid.uuid5(getattr(uuid, f"NAMESPACE_{namespace.upper()}"), name))
    match = _NAMESPACE.fullmatch(namespace)
    if not match:
        raise Refusal('the namespace must be "dns", "url", "oid", "x500" or a UUID', 0, quoted(namespace))
    return str(uuid.uuid5(uuid.UUID("".join(match.groups(""))), name))


@family.plain(STRING, ciphertext=STRING, privatekey=STRING)
def rsadecrypt(ciphertext: str, key_text: str) -> str:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
    from cryptography.hazmat.primitives.serialization import load_pem_private_key, load_ssh_private_key

    encrypted = int.from_bytes(decode_base64(ciphertext))
    load = load_ssh_private_key if "OPENSSH PRIVATE KEY" in key_text else load_pem_private_key
    try:
        key = load(key_text.encode(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise FunctionError(
            "invalid private key; it must be in PEM or OpenSSH form, with no passphrase", 1
        ) from None
    if not isinstance(key, RSAPrivateKey):
        raise FunctionError("the private key must be an RSA key", 1)
    # OpenSSL answers bad PKCS #1 padding with made-up text, so its own decryption can't report a wrong key.
    numbers = key.private_numbers()
    modulus = numbers.public_numbers.n
    padded = pow(encrypted, numbers.d, modulus).to_bytes((key.key_size + 7) // 8)
    message = re.fullmatch(rb"\x00\x02[^\x00]{8,}\x00(.*)", padded, re.DOTALL)
    if encrypted >= modulus or not message:
        raise FunctionError("failed to decrypt; the ciphertext was not made for this key")
    return decode_utf8(message[1])
