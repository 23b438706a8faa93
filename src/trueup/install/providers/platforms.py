"""Fetches providers for platforms other than this one, to lock their checksums or to build a mirror."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path

from trueup.base.addresses import TERRAFORM_PROVIDER, ProviderSource
from trueup.base.diagnostics import disk_errors, error
from trueup.base.workdir import Workdir
from trueup.config.versions import Constraints
from trueup.install.cliconfig.config import Method, load_cli_config
from trueup.install.events import Report
from trueup.install.packages.hashes import archive_hash, zipped_files_hash
from trueup.install.packages.layout import archive_name, check_platform, current_platform
from trueup.install.packages.lockfile import (
    Entry,
    Locks,
    entries_for,
    locked_version,
    read_keeper,
    read_locks,
    write_locks,
)
from trueup.install.packages.offers import Offer, Unpacked, unpacked
from trueup.install.packages.staging import scratch, write_file
from trueup.install.providers.catalog import DIRECT, Catalog
from trueup.install.providers.folder_mirror import FolderMirror
from trueup.install.providers.supplied import supplied_packages
from trueup.install.registries.hosts import Hosts

_NO_HOSTS = Hosts()


def lock_providers(
    workdir: Workdir,
    requirements: Mapping[ProviderSource, Constraints],
    platforms: Sequence[str],
    report: Report,
    only: Sequence[ProviderSource] = (),
    method: Method = DIRECT,
    hosts: Hosts = _NO_HOSTS,
) -> bool:
    """Add each platform's checksums to the lock file, and say whether that changed it."""
    for source in set(only) - requirements.keys():
        raise error("Invalid provider argument", f"The configuration doesn't require {source.short}.")
    old = read_locks(workdir)
    new = dict(old)
    wanted = {source: requirements[source] for source in only or requirements}
    with disk_errors("Failed to lock providers"):
        for source, _, offer, package in _packages(workdir, wanted, old, platforms, method, report, hosts):
            entry = new.get(offer.address)
            kept = entry.hashes if entry and entry.version == offer.version else ()
            hashes = offer.vouched.union(kept, [package.h1])
            new[offer.address] = Entry(offer.version, str(wanted[source]), hashes)
    if new != old:
        write_locks(workdir, new)
    return new != old


def mirror_providers(
    workdir: Workdir,
    requirements: Mapping[ProviderSource, Constraints],
    platforms: Sequence[str],
    report: Report,
    top: Path,
    use_lock_file: bool = True,
    hosts: Hosts = _NO_HOSTS,
) -> None:
    """Add the packages to a folder that serves as a filesystem mirror and as a network mirror."""
    locks = read_locks(workdir) if use_lock_file else {}
    with disk_errors("Failed to write the mirror"):
        for _, platform, offer, package in _packages(
            workdir, requirements, locks, platforms, DIRECT, report, hosts
        ):
            assert package.archive, "a registry offers only archives"
            locked = locks.get(offer.address)
            # An h1: hash may be another platform's, but zh: hashes come as a whole release.
            if (
                locked
                and any(one.startswith("zh:") for one in locked.hashes)
                and not package.matches(locked.hashes)
            ):
                raise error(
                    "Provider package doesn't match the lock file",
                    f"{offer.address} v{offer.version} for {platform} has none of the locked checksums.",
                )
            folder = top.joinpath(*offer.address)
            with scratch(folder) as partial:
                shutil.copyfile(package.archive, partial)
                partial.replace(folder / archive_name(offer.address, offer.version, platform))
            _write_indexes(top, offer, folder)


def _packages(
    workdir: Workdir,
    requirements: Mapping[ProviderSource, Constraints],
    locks: Locks,
    platforms: Sequence[str],
    method: Method,
    report: Report,
    hosts: Hosts,
) -> Iterator[tuple[ProviderSource, str, Offer, Unpacked]]:
    platforms = [check_platform(name) for name in dict.fromkeys(platforms)] or [current_platform()]
    supplied = supplied_packages(workdir, requirements, locks)
    keeper = read_keeper(workdir, locks or read_locks(workdir), hosts.spelled)
    with Catalog(load_cli_config(workdir), report, [method], keeper.host, hosts.service) as catalog:
        for source in sorted(requirements.keys() - supplied.keys() - {TERRAFORM_PROVIDER}):
            constraints, entries = requirements[source], entries_for(locks, source)
            version = locked_version(source, entries, constraints) or catalog.newest(source, constraints)
            places: list[ProviderSource | None] = [
                at for at, entry in entries.items() if entry.version == version
            ]
            for address, platform in product(places or [keeper.address(source)], platforms):
                report(f"- Fetching {source.short} {version} for {platform}...")
                if address:
                    offer = catalog.offer_for_entry(address, version, platform)
                else:
                    offer = next(catalog.offers(source, version, platform))
                with (
                    tempfile.TemporaryDirectory() as staging,
                    unpacked(offer, Path(staging), workdir) as package,
                ):
                    yield source, platform, offer, package
                report(f"- Retrieved {source.short} {version} for {platform} ({offer.assurance})")


def _write_indexes(top: Path, offer: Offer, folder: Path) -> None:
    held = {key: path for key, path in FolderMirror(top).packages(offer.address).items() if path.is_file()}
    archives = {}
    for (version, platform), path in held.items():
        if version == offer.version:
            hashes = [zipped_files_hash(path), archive_hash(path)]
            archives[platform] = {"hashes": hashes, "url": path.name}
    documents = {
        f"{offer.version}.json": {"archives": archives},
        "index.json": {"versions": {str(version): {} for version, _ in held}},
    }
    for name, document in documents.items():
        write_file(folder / name, json.dumps(document, indent=2, sort_keys=True) + "\n")
