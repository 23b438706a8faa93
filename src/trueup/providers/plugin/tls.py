"""The plugin protocol's mutual TLS, in which each side trusts one throwaway certificate of the other."""

import ssl
from base64 import b64decode
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


def new_identity(context: ssl.SSLContext, private_folder: Path) -> bytes:
    """Give a context a key of its own, and return the certificate for the other side, in DER."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    # With both sides under one name, OpenSSL would take the other's certificate for the issuer of its own.
    name = x509.Name(
        [
            x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, f"trueup {context.protocol.name}"),
            x509.NameAttribute(x509.NameOID.COMMON_NAME, "localhost"),
        ]
    )
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(minutes=5))
        .not_valid_after(now + timedelta(days=365))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, SHA256())
    )
    context.set_alpn_protocols(["h2"])
    chain = private_folder / "identity.pem"  # the ssl module takes keys only from files
    chain.write_bytes(
        key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        + certificate.public_bytes(Encoding.PEM)
    )
    context.load_cert_chain(chain)
    chain.unlink()
    return certificate.public_bytes(Encoding.DER)


class ClientIdentity:
    """trueup's side, for one process of a plugin."""

    def __init__(self, private_folder: Path) -> None:
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # One certificate is trusted, so it doesn't matter what it is called or who issued it.
        self._context.check_hostname = False
        self._context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        self.certificate = ssl.DER_cert_to_PEM_cert(new_identity(self._context, private_folder))

    def trusting(self, server_certificate: str) -> ssl.SSLContext:
        """Takes the certificate as a handshake gives it. Raises ValueError if it is none."""
        try:
            self._context.load_verify_locations(cadata=b64decode(f"{server_certificate}=="))
        except (ValueError, OSError):
            raise ValueError("the TLS certificate in its handshake can't be read") from None
        return self._context
