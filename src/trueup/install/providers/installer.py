"""Chooses a version of each provider, installs it, and brings the lock file up to date."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from trueup.base.addresses import OPENTOFU_REGISTRY, TERRAFORM_PROVIDER, ProviderSource
from trueup.base.diagnostics import Problems, TrueupError, disk_errors, error, warning
from trueup.base.workdir import Workdir
from trueup.config.versions import Constraints, Version
from trueup.install.cliconfig.config import load_cli_config
from trueup.install.events import Fetching, Report
from trueup.install.packages.layout import addresses, current_platform, is_rebuilt
from trueup.install.packages.lockfile import (
    LOCK_FILE,
    Entry,
    Locks,
    entries_for,
    locked_version,
    read_locks,
    usual_host,
    write_locks,
)
from trueup.install.packages.offers import Offer, Unpacked, unpacked
from trueup.install.providers.catalog import Catalog, folder_methods
from trueup.install.providers.folder_mirror import FolderMirror
from trueup.install.providers.installed import builtin_package, override_warning
from trueup.install.providers.store import PackageStore
from trueup.install.providers.supplied import supplied_packages
from trueup.providers.package import Package


@dataclass(frozen=True)
class InstallOptions:
    upgrade: bool = False
    readonly: bool = False
    """`-lockfile=readonly`."""
    plugin_dirs: Sequence[str] = ()
    """`-plugin-dir`: the only places to look, if any are given."""


def install_providers(
    workdir: Workdir,
    requirements: Mapping[ProviderSource, Constraints],
    options: InstallOptions,
    report: Report,
) -> None:
    """Install what the configuration and the state need. The lock file changes only if all of it works."""
    if options.upgrade and options.readonly:
        raise error("The -upgrade flag conflicts with -lockfile=readonly", "Leave out one of the two.")
    config, old = load_cli_config(workdir), read_locks(workdir)
    for problem in [*config.warnings, *override_warning(config)]:
        report(problem)
    supplied = supplied_packages(workdir, requirements, old)
    methods = folder_methods(options.plugin_dirs) or None
    new: dict[ProviderSource, Entry] = {}
    problems = Problems()
    with Catalog(config, report, methods, usual_host(old)) as catalog:
        installer = _Installer(catalog, old, options)
        for source, constraints in sorted(requirements.items()):
            if source == TERRAFORM_PROVIDER:
                report(f"- {source} is built in to trueup")
            elif source.is_legacy:
                detail = (
                    f'The state names "{source.type}" as Terraform 0.12 did, with no namespace. Give it one, '
                    f"as in: trueup state replace-provider -- {source.short} hashicorp/{source.type}"
                )
                problems.add(error("Invalid legacy provider address", detail))
            elif source in config.dev_overrides or source in supplied:
                report(f"- Using {_substitute(source, supplied)} for {source.short}")
                new |= entries_for(old, source)
            else:
                with problems.collect(), disk_errors(f"Failed to install provider {source.short}"):
                    new |= installer.install(source, constraints)
    problems.raise_if_any()
    if new != old:
        _record(workdir, old, new, options, report)
    if installer.unportable and not options.readonly:
        names = ", ".join(installer.unportable)
        detail = (
            f"The lock file has checksums only for {current_platform()} for {names}. "
            'If your team uses other platforms, add them with "trueup providers lock -platform=OS_ARCH".'
        )
        report(warning("Incomplete lock file information for providers", detail))


def _substitute(source: ProviderSource, supplied: Mapping[ProviderSource, Package]) -> str:
    if source not in supplied:
        return "a development override"
    python = supplied[source].python
    return f"the Python class {python}" if python else "the process in TF_REATTACH_PROVIDERS"


def _record(workdir: Workdir, old: Locks, new: Locks, options: InstallOptions, report: Report) -> None:
    if not options.readonly:
        write_locks(workdir, new)
        report(
            f"\ntrueup has {'updated' if old else 'created'} the lock file {LOCK_FILE}. Review and commit it."
        )
    elif changed := old.keys() ^ new.keys():
        raise _readonly_error(sorted(changed))
    else:
        detail = 'Its checksums or constraints are out of date. Run "trueup init" without -lockfile=readonly.'
        report(warning("Provider lock file not updated", detail))


def _readonly_error(changed: Sequence[ProviderSource]) -> TrueupError:
    return error(
        "Provider dependency changes detected",
        f"The lock file is read-only, but its entries for {', '.join(map(str, changed))} must be added or "
        'removed. Run "trueup init" without -lockfile=readonly, and commit the lock file.',
    )


class _Found(NamedTuple):
    """A checked package, the lock entry that it belongs to, and the hashes to add there."""

    address: ProviderSource
    folder: Path
    hashes: frozenset[str]


class _Installer:
    def __init__(self, catalog: Catalog, old: Locks, options: InstallOptions) -> None:
        self.catalog = catalog
        self.report = catalog.report
        self.store = PackageStore(catalog.config)
        self.old = old
        self.options = options
        self.unportable: list[str] = []

    def install(self, source: ProviderSource, constraints: Constraints) -> Locks:
        """Install one provider, and give its lock entries."""
        entries = entries_for(self.old, source)
        if not entries and (builtin := builtin_package(source, constraints)):
            mirrors = [method for method in self.catalog.methods(source) if method.kind != "direct"]
            if not self._cached(source, constraints) and not constraints.newest(
                self.catalog.versions(source, mirrors)
            ):
                self.report(f"- Using the built-in {source.short} v{builtin.version} (nothing to download)")
                return {}
        if not entries and self.options.readonly:
            raise _readonly_error([source])
        version, cache_only = self._choose(source, constraints, entries)
        apart = {
            at: old for at, old in entries.items() if old.version != version and not self.options.upgrade
        }
        # A new version keeps its place under each host, so that both peers stay pinned to it.
        entries = {
            address: Entry(version, str(constraints), old.hashes if old.version == version else frozenset())
            for address, old in entries.items()
            if address not in apart
        }
        found = self._on_disk(source, version, entries, cache_only) or self._fetch(source, version, entries)
        known = entries[found.address].hashes if found.address in entries else frozenset()
        if not known and len(found.hashes) == 1:
            self.unportable.append(source.short)
        entries[found.address] = Entry(version, str(constraints), known | found.hashes)
        for address, entry in entries.items():
            if entry.hashes & found.hashes:
                self.store.link(found.folder, address, version)
        return apart | entries

    def _cached(self, source: ProviderSource, constraints: Constraints) -> Version | None:
        if not self.store.cache or self.options.plugin_dirs:
            return None
        held = [key for at in addresses(source) for key in FolderMirror(self.store.cache).packages(at)]
        return constraints.newest(version for version, platform in held if platform == current_platform())

    def _choose(
        self, source: ProviderSource, constraints: Constraints, entries: Locks
    ) -> tuple[Version, bool]:
        """The version to install, and whether only the plugin cache has it."""
        if not self.options.upgrade and (version := locked_version(source, entries, constraints)):
            self.report(f"- Reusing previous version of {source.short} from the dependency lock file")
            return version, False
        if constraints:
            self.report(f'- Finding {source.short} versions matching "{constraints}"...')
        else:
            self.report(f"- Finding latest version of {source.short}...")
        try:
            return self.catalog.newest(source, constraints), False
        except TrueupError as problem:
            if entries or not (version := self._cached(source, constraints)):
                raise
            detail = f"v{version} was taken from the plugin cache, and the lock file now pins that copy."
            cause = problem.diagnostics[0].detail
            self.report(warning(f"Only the plugin cache offers {source.short}", f"{detail} {cause}"))
            return version, True

    def _on_disk(
        self, source: ProviderSource, version: Version, entries: Locks, cache_only: bool
    ) -> _Found | None:
        store, name = self.store, f"{source.short} v{version}"
        places = {
            f"- Using previously-installed {name}": store.top,
            f"- Using {name} from the shared cache directory": store.cache,
        }
        for line, top in places.items():
            for address, entry in entries.items():
                if copy := store.matching(top, source, version, entry.hashes):
                    self.report(line)
                    return _Found(address, copy.folder, frozenset([copy.h1]))
        unpinned = not any(entry.hashes for entry in entries.values())
        if unpinned and (cache_only or self.catalog.config.trust_plugin_cache):
            for copy in store.copies(store.cache, source, version):
                self.report(f"- Using {name} from the shared cache directory")
                address = next(iter(entries or addresses(source, self.catalog.first_host)))
                return _Found(address, copy.folder, frozenset([copy.h1]))
        return None

    def _fetch(self, source: ProviderSource, version: Version, entries: Locks) -> _Found:
        name = f"{source.short} v{version}"
        self.report(Fetching(f"- Installing {name}..."))
        for offer in self.catalog.offers(source, version, current_platform()):
            cached = self.store.matching(self.store.cache, source, version, offer.expected)
            if cached and (found := self._accept(cached, offer, source, entries)):
                self.report(f"- Using {name} from the shared cache directory")
                return found
            with unpacked(offer, self.store.staging, self.store.workdir) as package:
                if found := self._accept(package, offer, source, entries):
                    self.report(f"- Installed {name} ({offer.assurance})")
                    return found
        raise error(
            "Failed to install provider",
            f"The package of {name} doesn't match any of the checksums in the dependency lock file, so it "
            "was not installed. If the file was made on another platform or from another registry, add this "
            'package with "trueup providers lock". Otherwise the package may have been tampered with.',
        )

    def _accept(
        self, package: Unpacked, offer: Offer, source: ProviderSource, entries: Locks
    ) -> _Found | None:
        address = self._entry_for(package, offer, source, entries)
        if address is None:
            return None
        if address not in entries and self.options.readonly:
            raise _readonly_error([address])
        return _Found(address, self.store.keep(package, offer, address), offer.vouched | {package.h1})

    def _entry_for(
        self, package: Unpacked, offer: Offer, source: ProviderSource, entries: Locks
    ) -> ProviderSource | None:
        """The address that the package belongs under, or None if the lock file rules it out."""
        pinned = {address: entry.hashes for address, entry in entries.items() if entry.hashes}
        for address, hashes in pinned.items():
            if package.matches(hashes):
                return address
        rebuilt = is_rebuilt(source)
        if pinned:
            own_build = rebuilt and offer.signer and offer.address.host == OPENTOFU_REGISTRY
            return offer.address if own_build and offer.address not in pinned else None
        if rebuilt or not self.old or offer.address in entries:
            return offer.address
        return next(iter(entries or addresses(source, self.catalog.first_host)))
