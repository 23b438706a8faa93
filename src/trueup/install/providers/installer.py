"""Chooses a version of each provider, installs it, and brings the lock file up to date."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from trueup.base.addresses import OPENTOFU_REGISTRY, TERRAFORM_PROVIDER, ProviderSource
from trueup.base.diagnostics import Problems, TrueupError, disk_errors, error, warning
from trueup.base.workdir import Workdir
from trueup.config.versions import Constraints, Version
from trueup.install.cliconfig.config import load_cli_config
from trueup.install.events import Fetching, Report
from trueup.install.packages.layout import addresses, current_platform, is_rebuilt, package_folder
from trueup.install.packages.lockfile import (
    LOCK_FILE,
    Entry,
    Keeper,
    Locks,
    entries_for,
    locked_version,
    read_keeper,
    read_locks,
    write_locks,
)
from trueup.install.packages.offers import Offer, Unpacked, unpacked
from trueup.install.providers.catalog import Catalog, folder_methods
from trueup.install.providers.folder_mirror import FolderMirror
from trueup.install.providers.installed import builtin_package, override_warning
from trueup.install.providers.stand_ins import StandIn, StandIns, read_stand_ins, write_stand_ins
from trueup.install.providers.store import PackageStore
from trueup.install.providers.supplied import supplied_packages
from trueup.install.registries.hosts import Hosts
from trueup.providers.package import Package


@dataclass(frozen=True)
class InstallOptions:
    upgrade: bool = False
    readonly: bool = False
    """`-lockfile=readonly`."""
    plugin_dirs: Sequence[str] = ()
    """`-plugin-dir`: the only places to look, if any are given."""
    hosts: Hosts = field(default_factory=Hosts)
    stand_ins: StandIns | None = None
    """Another root's record, when `plugin_dirs` is that root's own folder of plugins."""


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
    keeper = read_keeper(workdir, old, options.hosts.spelled)
    with Catalog(config, report, methods, keeper.host, options.hosts.service) as catalog:
        installer = _Installer(catalog, old, keeper, options)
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
    if installer.stand_ins != installer.old_stand_ins.by_source:
        write_stand_ins(workdir, installer.stand_ins)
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
    stand_in: StandIn | None = None
    """Set if it belongs to no entry, and runs in place of the build that Terraform has locked."""


class _Installer:
    def __init__(self, catalog: Catalog, old: Locks, keeper: Keeper, options: InstallOptions) -> None:
        self.catalog = catalog
        self.report = catalog.report
        self.store = PackageStore(catalog.config)
        self.old = old
        self.options = options
        self.keeper = keeper
        self.unportable: list[str] = []
        self.old_stand_ins = read_stand_ins(catalog.config.workdir)
        self.stand_ins: dict[str, StandIn] = {}

    def install(self, source: ProviderSource, constraints: Constraints) -> Locks:
        """Install one provider, and give its lock entries."""
        entries = entries_for(self.old, source)
        builtin = None if entries else builtin_package(source, constraints)
        if not builtin or self._is_at_hand(source, constraints):
            return self._install_plugin(source, constraints, entries)
        # The team's other tool has no built-in providers, and so needs an entry for this one.
        if not (self.keeper.is_trueup or self.options.readonly):
            try:
                return self._install_plugin(source, constraints, entries)
            except TrueupError as problem:
                detail = f"Terraform and OpenTofu need one, and their init adds it. {problem}"
                self.report(warning(f"The lock file has no entry for {source.short}", detail))
        self.report(f"- Using the built-in {source.short} v{builtin.version} (nothing to download)")
        return {}

    def _is_at_hand(self, source: ProviderSource, constraints: Constraints) -> bool:
        mirrors = [method for method in self.catalog.methods(source) if method.kind != "direct"]
        cached = self._cached(source, constraints)
        return bool(cached or constraints.newest(self.catalog.versions(source, mirrors)))

    def _install_plugin(self, source: ProviderSource, constraints: Constraints, old: Locks) -> Locks:
        if not old and self.options.readonly:
            raise _readonly_error([source])
        version, cache_only = self._choose(source, constraints, old)
        apart = {
            at: entry for at, entry in old.items() if entry.version != version and not self.options.upgrade
        }
        # A new version keeps its place under each host, so that both peers stay pinned to it.
        blank = Entry(version, str(constraints))
        entries = {
            address: blank._replace(hashes=entry.hashes) if entry.version == version else blank
            for address, entry in old.items()
            if address not in apart
        }
        if not old and (address := self.keeper.address(source)):
            entries[address] = blank
        found = self._on_disk(source, version, entries, cache_only) or self._fetch(source, version, entries)
        if found.stand_in:
            self.stand_ins[str(source)] = found.stand_in
        else:
            self._add_hashes(source, entries, found.address, blank, found.hashes)
        for address in [at for at, entry in entries.items() if not (entry.hashes or self.options.readonly)]:
            hashes = self._other_build(address, version) if is_rebuilt(source) else found.hashes
            self._add_hashes(source, entries, address, blank, hashes)
        for address in {found.address, *(at for at, entry in entries.items() if entry.hashes & found.hashes)}:
            self.store.link(found.folder, address, version)
        return apart | entries

    def _add_hashes(
        self,
        source: ProviderSource,
        entries: dict[ProviderSource, Entry],
        address: ProviderSource,
        blank: Entry,
        hashes: frozenset[str],
    ) -> None:
        known = entries.get(address, blank).hashes
        if not known and len(hashes) == 1 and source.short not in self.unportable:
            self.unportable.append(source.short)
        entries[address] = blank._replace(hashes=known | hashes)

    def _other_build(self, address: ProviderSource, version: Version) -> frozenset[str]:
        """The checksums of the build that trueup did not install.

        The signed list has only those of archives, and an unpacked plugin is checked by another kind. So the
        package has to be fetched, though it is never run.
        """
        self.report(Fetching(f"- Fetching the checksums of {address} v{version}..."))
        offer = self.catalog.offer_for_entry(address, version, current_platform())
        with unpacked(offer, self.store.staging, self.store.workdir) as package:
            return offer.vouched | {package.h1}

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
        stand_in = self.old_stand_ins.find(source, version, entries)
        if stand_in and (copy := store.matching(store.top, source, version, [stand_in.hash])):
            self.report(f"- Using previously-installed {name}")
            address = source._replace(host=OPENTOFU_REGISTRY)
            return _Found(address, copy.folder, frozenset([copy.h1]), stand_in)
        unpinned = not any(entry.hashes for entry in entries.values())
        if unpinned and store.cache and (cache_only or self.catalog.config.trust_plugin_cache):
            for address in entries or addresses(source, self.catalog.first_host):
                for copy in store.copies(store.cache, source, version):
                    # One registry's build must not be pinned under the other's name.
                    if not is_rebuilt(source) or copy.folder == package_folder(store.cache, address, version):
                        self.report(f"- Using {name} from the shared cache directory")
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
        if not any(entry.hashes for entry in entries.values()):
            # Only the other registry's build is on offer. This says so, or finds the one that is wanted.
            offer = self.catalog.offer_for_entry(next(iter(entries)), version, current_platform())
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
        """None if the lock file rules the package out."""
        address, stand_in = self._entry_for(package, offer, source, entries), None
        if address is None:
            checked = (self.options.stand_ins or self.old_stand_ins).find(source, offer.version, entries)
            signer = checked.signer if checked and checked.hash == package.h1 else offer.signer
            if not (signer and is_rebuilt(source) and entries.keys() == {source} != {offer.address}):
                return None
            address, stand_in = offer.address, StandIn(str(offer.version), package.h1, signer)
        folder = self.store.keep(package, offer, address)
        return _Found(address, folder, offer.vouched | {package.h1}, stand_in)

    def _entry_for(
        self, package: Unpacked, offer: Offer, source: ProviderSource, entries: Locks
    ) -> ProviderSource | None:
        """The address of the entry that the package belongs to, if any."""
        pinned = {address: entry.hashes for address, entry in entries.items() if entry.hashes}
        for address, hashes in pinned.items():
            if package.matches(hashes):
                return address
        if not entries:
            return offer.address
        if not is_rebuilt(source):
            return None if pinned else offer.address if offer.address in entries else next(iter(entries))
        is_open = offer.address in entries and offer.address not in pinned
        return offer.address if is_open and (offer.signer or not pinned) else None
