"""The providers that one working directory has installed, and the shared cache behind them."""

from collections.abc import Collection, Iterator
from pathlib import Path

from trueup.base.addresses import ProviderSource
from trueup.config.versions import Version
from trueup.install.cliconfig.config import CliConfig
from trueup.install.packages.hashes import folder_hash
from trueup.install.packages.layout import addresses, package_folder
from trueup.install.packages.offers import Offer, Unpacked
from trueup.install.packages.staging import exclusive, link_into_place, move_into_place


class PackageStore:
    def __init__(self, config: CliConfig) -> None:
        self.workdir = config.workdir
        self.top = config.workdir.data_dir / "providers"
        self.cache = config.plugin_cache

    @property
    def staging(self) -> Path:
        """A folder on the disk where downloads end up, so that they can be renamed into place."""
        return self.cache or self.top

    def copies(self, top: Path | None, source: ProviderSource, version: Version) -> Iterator[Unpacked]:
        """The packages under `top`, which is this store's own or the cache's, for either public host."""
        for address in addresses(source):
            if top and (folder := package_folder(top, address, version)).is_dir():
                yield Unpacked(folder, folder_hash(folder, self.workdir))

    def matching(
        self, top: Path | None, source: ProviderSource, version: Version, hashes: Collection[str]
    ) -> Unpacked | None:
        copies = self.copies(top, source, version) if hashes else ()
        return next((copy for copy in copies if copy.matches(hashes)), None)

    def link(self, folder: Path, address: ProviderSource, version: Version) -> None:
        destination = package_folder(self.top, address, version)
        with exclusive(destination.parent):
            link_into_place(folder, destination)

    def keep(self, package: Unpacked, offer: Offer, address: ProviderSource) -> Path:
        """Give a checked package a lasting place, for the lock entry at `address` to link to."""
        if package.archive is None:
            return package.folder
        folder = package_folder(self.staging, offer.address if self.cache else address, offer.version)
        with exclusive(folder.parent):
            # An equal copy stays, since another run may be executing it.
            if not folder.is_dir() or folder_hash(folder, self.workdir) != package.h1:
                move_into_place(package.folder, folder)
        return folder
