"""A served provider's side of the mutual TLS that Terraform and OpenTofu ask for."""

import ssl
from base64 import b64encode
from pathlib import Path

from trueup.providers.plugin.tls import new_identity


def server_identity(client_certificate: str, private_folder: Path) -> tuple[ssl.SSLContext, str]:
    """A context that admits only that client, and our certificate as the handshake gives it."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(cadata=client_certificate)
    return context, b64encode(new_identity(context, private_folder)).decode().rstrip("=")
