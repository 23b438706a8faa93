"""Where a running plugin listens: from its handshake, or from `TF_REATTACH_PROVIDERS`."""

from __future__ import annotations

import os
import socket
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from trueup.base.addresses import ProviderSource
from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir

if TYPE_CHECKING:
    from ssl import SSLContext

COOKIE_NAME = "TF_PLUGIN_MAGIC_COOKIE"
COOKIE = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"
PROTOCOLS = (5, 6)
_LONGEST_PARENT = 60  # macOS allows 104 bytes for a socket's whole path


class Endpoint(NamedTuple):
    protocol: int
    network: str
    address: str
    certificate: str = ""
    """The plugin's own, in base64, if it speaks TLS."""
    tls: SSLContext | None = None

    @classmethod
    def from_handshake(cls, line: str) -> Endpoint:
        """Raises ValueError with the reason."""
        match line.strip().split("|"):
            case ["1", protocol, "unix" | "tcp" as network, address, "grpc", *rest] if protocol.isdigit():
                return cls(int(protocol), network, address, rest[0] if rest else "").checked()
        raise ValueError(f"its first line of output is not a plugin's handshake: {line.strip()[:200]!r}")

    def checked(self) -> Endpoint:
        if self.protocol not in PROTOCOLS:
            raise ValueError(f"it speaks plugin protocol {self.protocol}, and trueup speaks 5 and 6")
        if self.network == "tcp" and not self.address.rpartition(":")[2].isdigit():
            raise ValueError(f"its address {self.address!r} has no port")
        return self

    def connect(self) -> socket.socket:
        if self.network == "tcp":
            host, _, port = self.address.rpartition(":")
            return socket.create_connection((host.strip("[]"), int(port)))
        link = socket.socket(socket.AF_UNIX)
        try:
            link.connect(self.address)
        except OSError:
            link.close()
            raise
        return link


def socket_folder(parent: str | None = None) -> Path:
    """A new folder that only this user can enter, which is what makes a socket without TLS safe."""
    import tempfile

    parent = parent or tempfile.gettempdir()
    fits = len(os.fsencode(parent)) <= _LONGEST_PARENT
    return Path(tempfile.mkdtemp(prefix="trueup-", dir=parent if fits else "/tmp"))


def reattached_providers(workdir: Workdir) -> dict[ProviderSource, Endpoint]:
    """The providers that someone else runs, as a debugger does. They need no installing and no lock entry."""
    text = workdir.env.get("TF_REATTACH_PROVIDERS")
    if not text:
        return {}
    import json

    try:
        return {
            ProviderSource.parse(source): Endpoint(
                entry.get("ProtocolVersion") or 5, entry["Addr"]["Network"], str(entry["Addr"]["String"])
            ).checked()
            for source, entry in json.loads(text).items()
        }
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as problem:
        raise error(
            "Invalid TF_REATTACH_PROVIDERS",
            f"Its value can't be used ({problem}). Set it to the JSON that the provider printed when it "
            "started in debug mode, or unset it.",
        ) from None
