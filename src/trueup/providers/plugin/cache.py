"""Plugins' descriptions of themselves, kept on disk because a large plugin takes seconds to give its own."""

from __future__ import annotations

import os
import zlib
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from trueup.base.addresses import ProviderSource
from trueup.base.atomic import replace_file
from trueup.base.workdir import Workdir
from trueup.providers.package import Package
from trueup.providers.plugin import wire_pb2 as wire

_FORMAT = "v1"
"""A file is the CRC-32 of a `Description`, and then that message, in which types are indexed by name."""
_KEPT = 8
"""Entries of one plugin, each for another environment."""
_NOT_FOR_PLUGINS = ("TF_VAR_", "TF_LOG", "TF_CLI_", "TRUEUP_")


def has_fixed_schema(source: ProviderSource) -> bool:
    """Whether a plugin's schema is known to be built in. Others may make theirs from a file or a server."""
    return source.namespace in ("hashicorp", "opentofu") and source.type != "tfcoremock"


class SchemaCache:
    """One plugin's entry. Runs may race to write it: each renames a whole file into place.

    A schema depends on the environment. The plugin SDK makes a required argument optional when a variable
    supplies it, and azurerm has a switch for its next major version. So an entry holds only while the same
    variables are set, and the same ones are `true`.
    """

    def __init__(self, workdir: Workdir, package: Package, executable: Path) -> None:
        self._folder = workdir.cache_dir / "schemas" / _FORMAT
        self._package = package
        self._executable = executable
        self._variables = sorted(
            (name, text.lower() == "true")
            for name, text in workdir.env.items()
            if text and not name.startswith(_NOT_FOR_PLUGINS)
        )

    def load(self) -> wire.Description | None:
        try:
            with self._path().open("rb") as file:
                checksum, body = file.read(4), file.read()
        except OSError:
            return None
        return wire.Description.FromString(body) if body and checksum == _checksum(body) else None

    def save(self, description: wire.Description) -> None:
        body = description.SerializeToString()
        # A cache that can't be written only costs time.
        with suppress(OSError):
            replace_file(self._path(), _checksum(body) + body)
            for stale in sorted(self._folder.glob(f"{self._stem()}*"), key=os.path.getmtime)[:-_KEPT]:
                stale.unlink()

    def _path(self) -> Path:
        return self._folder / f"{self._stem()}-{_digest(self._variables)}"

    def _stem(self) -> str:
        identity: object = self._package.hash
        if identity is None:
            found = self._executable.stat()
            identity = os.path.realpath(self._executable), found.st_size, found.st_mtime_ns, found.st_ctime_ns
        return f"{self._package.source.type}-{_digest((self._executable.name, identity))}"


def _digest(data: object) -> str:
    return sha256(repr(data).encode()).hexdigest()[:32]


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4)
