"""The peers' folder layout for providers, which `.terraform/providers`, caches and mirrors share."""

import os
import re
from pathlib import Path

from trueup.base.addresses import DEFAULT_REGISTRY, OPENTOFU_REGISTRY, ProviderSource
from trueup.base.diagnostics import error
from trueup.config.versions import Version
from trueup.version import current_platform as current_platform

RUN_INIT = 'Run "trueup init" to install it.'


def check_platform(name: str) -> str:
    if not re.fullmatch("[a-z0-9]+_[a-z0-9]+", name):
        raise error("Invalid target platform", f'"{name}" is not a platform. Write it like "linux_amd64".')
    return name


def addresses(source: ProviderSource, first: str = DEFAULT_REGISTRY) -> list[ProviderSource]:
    """The names that a provider may have on disk: one for each public registry, or else its own."""
    if source.host != DEFAULT_REGISTRY:
        return [source]
    hosts = sorted((DEFAULT_REGISTRY, OPENTOFU_REGISTRY), key=lambda host: host != first)
    return [source._replace(host=host) for host in hosts]


def is_rebuilt(source: ProviderSource) -> bool:
    """Whether OpenTofu builds the provider itself, so that the two registries' checksums differ."""
    return source[:2] == (DEFAULT_REGISTRY, "hashicorp")


def package_folder(top: Path, address: ProviderSource, version: Version) -> Path:
    return top.joinpath(*address, str(version), current_platform())


def archive_name(address: ProviderSource, version: Version, target: str) -> str:
    return f"terraform-provider-{address.type}_{version}_{target}.zip"


def find_executable(folder: Path, source: ProviderSource) -> Path:
    prefix = f"terraform-provider-{source.type}"
    for name in sorted(os.listdir(folder)) if folder.is_dir() else ():
        if (name == prefix or name.startswith((f"{prefix}_", f"{prefix}."))) and (folder / name).is_file():
            return folder / name
    raise error(
        "Provider package has no plugin",
        f"The package of {source.short} in {folder} has no file whose name starts with {prefix}.",
    )
