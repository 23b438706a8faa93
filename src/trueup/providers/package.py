"""Which program, or which Python class, stands for a provider."""

from pathlib import Path
from typing import NamedTuple

from trueup.base.addresses import ProviderSource


class Package(NamedTuple):
    """With neither an `executable` nor a `python` class, the provider is built in."""

    source: ProviderSource
    version: str
    executable: Path | None = None
    python: str | None = None
    """A provider class written on the SDK, as `module:attribute`."""
    hash: str | None = None
    """The checked hash of the plugin's files. With it, all copies of a plugin share one cached schema."""
