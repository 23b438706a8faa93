"""What a place that has providers can offer, and how an offer becomes a checked folder."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from trueup.base.addresses import ProviderSource
from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.config.versions import Version
from trueup.install.packages.hashes import archive_hash, folder_hash, zipped_files_hash
from trueup.install.packages.layout import find_executable
from trueup.install.packages.staging import scratch


@dataclass(frozen=True)
class Offer:
    """One version of a provider for one platform."""

    address: ProviderSource
    """With the host that it is published under."""
    version: Version
    content: Path | Callable[[Path], None]
    """A folder, a zip file, or a function that downloads the zip file to a path."""
    expected: frozenset[str] = frozenset()
    """Of each scheme among these hashes, the package must match one."""
    vouched: frozenset[str] = frozenset()
    """Hashes, of other platforms too, that may go in the lock file."""
    signer: str | None = None
    """The ID of the key that signed `expected`."""

    @property
    def assurance(self) -> str:
        if self.signer:
            return f"signed, key ID {self.signer}"
        return "verified checksum" if self.expected else "unauthenticated"


class Origin(Protocol):
    """A registry or a mirror. It answers "I don't have that" with nothing, and raises if it can't answer."""

    name: str

    def versions(self, address: ProviderSource) -> Collection[Version]: ...

    def offer(self, address: ProviderSource, version: Version, platform: str) -> Offer | None: ...


class Unpacked(NamedTuple):
    folder: Path
    h1: str
    archive: Path | None = None
    zh: str | None = None

    def matches(self, hashes: Collection[str]) -> bool:
        return self.h1 in hashes or self.zh in hashes


@contextmanager
def unpacked(offer: Offer, staging: Path, workdir: Workdir) -> Iterator[Unpacked]:
    """Fetch a package and check it against the offer. What the block doesn't move away is removed."""
    if isinstance(offer.content, Path) and offer.content.is_dir():
        find_executable(offer.content, offer.address)
        yield Unpacked(offer.content, folder_hash(offer.content, workdir))
        return

    from trueup.install.packages.archives import unpack

    with scratch(staging) as archive, scratch(staging) as folder:
        if isinstance(offer.content, Path):
            archive = offer.content
        else:
            offer.content(archive)
        zh = _checked(offer, archive_hash(archive))
        unpack(archive, "zip", folder)
        executable = find_executable(folder, offer.address)
        executable.chmod(executable.stat().st_mode | 0o111)
        h1 = folder_hash(folder, workdir)
        # An archive with entries for folders has a second h1, which is the one that mirrors publish.
        if h1 not in offer.expected and any(one.startswith("h1:") for one in offer.expected):
            _checked(offer, zipped_files_hash(archive))
        yield Unpacked(folder, h1, archive, zh)


def _checked(offer: Offer, actual: str) -> str:
    expected = sorted(one for one in offer.expected if one.startswith(actual[:3]))
    if expected and actual not in expected:
        raise error(
            "Provider package fails its checksum",
            f"The download of {offer.address} v{offer.version} has the checksum {actual}, but was published "
            f"with {expected[0]}. It was not installed. Try again, and tell the publisher if it persists.",
        )
    return actual
