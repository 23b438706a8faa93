"""A filesystem mirror, with providers as zip files or as unpacked folders."""

import re
from pathlib import Path

from trueup.base.addresses import ProviderSource
from trueup.base.diagnostics import disk_errors
from trueup.config.versions import Version
from trueup.install.packages.offers import Offer


class FolderMirror:
    def __init__(self, top: Path) -> None:
        self.top = top
        self.name = str(top)

    def versions(self, address: ProviderSource) -> set[Version]:
        return {version for version, _ in self.packages(address)}

    def offer(self, address: ProviderSource, version: Version, platform: str) -> Offer | None:
        path = self.packages(address).get((version, platform))
        return Offer(address, version, path) if path else None

    def packages(self, address: ProviderSource) -> dict[tuple[Version, str], Path]:
        """By version and platform. A folder wins over a zip file, since it need only be linked."""
        packed = re.compile(rf"terraform-provider-{re.escape(address.type)}_([^_]+)_([^_]+_[^_]+)\.zip")
        found: dict[tuple[Version, str], Path] = {}
        with disk_errors("Failed to read a provider mirror"):
            for path in self._entries(address):
                if (name := packed.fullmatch(path.name.lower())) and (version := Version.read(name[1])):
                    found.setdefault((version, name[2]), path)
                elif version := Version.read(path.name):
                    found |= {(version, one.name): one for one in path.glob("*_*") if one.is_dir()}
        return found

    def _entries(self, address: ProviderSource) -> list[Path]:
        """Addresses ignore case, so a mirror may spell `datadog` as `DataDog`."""
        paths = [self.top]
        for part in (*address, None):
            inside = [path for folder in paths if folder.is_dir() for path in sorted(folder.iterdir())]
            paths = [path for path in inside if part in (None, path.name.lower())]
        return paths
