"""Checks the OpenPGP signature over a provider release's checksums.

rPGP does the cryptography. Like the peers, and unlike Sequoia, it accepts a key whose expiry was
extended after it signed, and one that was certified with SHA-1. Providers' authors have both.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product

from openpgp.composed import DetachedSignature, SignedPublicKey
from openpgp.errors import Error

from trueup.base.diagnostics import error


def signing_key(
    document: bytes, signature: bytes, armored_keys: Sequence[str], provider: str, allow_expired: bool
) -> str:
    """The ID of the listed key that made the signature."""
    trouble = "are not signed by any key that its registry lists"
    for key, verified in _signers(document, signature, armored_keys):
        if _is_revoked(key, verified):
            trouble = "are signed by a key that has been revoked"
            break
        if allow_expired or not _has_expired(key):
            return key.key_id.upper()
        # The registry may also list the same key with a later expiry.
        trouble = "are signed by a key that has expired, and OPENTOFU_ENFORCE_GPG_EXPIRATION is set"
    raise error(
        "Provider package fails its signature",
        f"The checksums of {provider} {trouble}. Nothing was installed. Tell the provider's publisher.",
    )


def _signers(
    document: bytes, signatures: bytes, armored_keys: Sequence[str]
) -> Iterator[tuple[SignedPublicKey, DetachedSignature]]:
    for armored in armored_keys:
        with suppress(Error):  # One unreadable key must not hide the others.
            # Authors paste their keys into a web form, and some come out with a no-break space.
            keys, _ = SignedPublicKey.from_armor_many("\n".join(map(str.strip, armored.split("\n"))))
            for key, signature in product(keys, DetachedSignature.from_bytes_many(signatures)):
                with suppress(Error):
                    signature.verify(key, document)
                    yield key, signature


def _is_revoked(key: SignedPublicKey, verified: DetachedSignature) -> bool:
    """The key itself, or the subkey that signed. A signature that names no issuer may be any subkey's."""
    issuers = {*verified.signature.issuer_key_id(), *verified.signature.issuer_fingerprint()}
    return bool(key.details.revocation_signatures) or any(
        signature.typ() == "subkey-revocation"
        for subkey in key.public_subkeys
        if not issuers or issuers & {subkey.key.key_id, subkey.key.fingerprint}
        for signature in subkey.signatures
    )


def _has_expired(key: SignedPublicKey) -> bool:
    own = [
        signature
        for user in key.details.users
        for signature in user.signatures
        if key.key_id in signature.issuer_key_id()
    ]
    latest = max(own, key=lambda signature: signature.created() or 0, default=None)
    lifetime = latest.key_expiration_time() if latest else None
    return bool(lifetime and key.created_at + lifetime < time.time())
