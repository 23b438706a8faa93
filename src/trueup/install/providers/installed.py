"""Finds and checks the providers that `init` installed, for every other command, without the network."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from trueup.base.addresses import TERRAFORM_PROVIDER, ProviderSource
from trueup.base.diagnostics import Diagnostic, DiagnosticCode, Problems, error, warning
from trueup.base.workdir import Workdir
from trueup.config.versions import Constraints, Version
from trueup.install.cliconfig.config import CliConfig, load_cli_config
from trueup.install.packages.layout import RUN_INIT, find_executable
from trueup.install.packages.lockfile import Locks, entries_for, locked_version, read_locks
from trueup.install.providers.catalog import Catalog
from trueup.install.providers.stand_ins import read_stand_ins
from trueup.install.providers.store import PackageStore
from trueup.install.providers.supplied import supplied_packages
from trueup.providers.builtin.table import BUILTIN_VERSIONS
from trueup.providers.package import Package


def installed_packages(
    workdir: Workdir, requirements: Mapping[ProviderSource, Constraints], warn: Callable[[Diagnostic], None]
) -> dict[ProviderSource, Package]:
    config, locks = load_cli_config(workdir), read_locks(workdir)
    for problem in override_warning(config):
        warn(problem)
    packages = supplied_packages(workdir, requirements, locks)
    problems = Problems()
    for source, constraints in requirements.items():
        with problems.collect():
            if source in config.dev_overrides and source not in packages:
                packages[source] = Package(
                    source, "0.0.0", find_executable(config.dev_overrides[source], source)
                )
            elif source == TERRAFORM_PROVIDER:
                packages[source] = Package(source, BUILTIN_VERSIONS[source], None)
            elif source not in packages:
                entries = entries_for(locks, source)
                packages[source] = _locked(config, source, constraints, entries)
    problems.raise_if_any()
    return packages


def builtin_package(source: ProviderSource, constraints: Constraints) -> Package | None:
    version = BUILTIN_VERSIONS.get(source)
    return Package(source, version, None) if version and constraints.allows(Version.parse(version)) else None


def override_warning(config: CliConfig) -> list[Diagnostic]:
    lines = [f" - {source.short} in {folder}" for source, folder in config.dev_overrides.items()]
    detail = "The CLI configuration replaces these providers, with no check of version or checksum:"
    summary = "Provider development overrides are in effect"
    return [warning(summary, "\n".join([detail, *lines]))] if lines else []


def _locked(config: CliConfig, source: ProviderSource, constraints: Constraints, entries: Locks) -> Package:
    version = locked_version(source, entries, constraints)
    if version is None:
        return _unlocked(config, source, constraints)
    store = PackageStore(config)
    hashes = {one for entry in entries.values() if entry.version == version for one in entry.hashes}
    if stand_in := read_stand_ins(config.workdir).find(source, version, entries):
        hashes.add(stand_in.hash)
    if copy := store.matching(store.top, source, version, hashes):
        return Package(source, str(version), find_executable(copy.folder, source), hash=copy.h1)
    trouble = "is not installed"
    if any(store.copies(store.top, source, version)):
        trouble = "is installed, but doesn't match any of the checksums in the dependency lock file"
    detail = f"{source.short} v{version} {trouble}. {RUN_INIT}"
    raise error("Required plugins are not installed", detail, code=DiagnosticCode.PROVIDER_NOT_INSTALLED)


def _unlocked(config: CliConfig, source: ProviderSource, constraints: Constraints) -> Package:
    if builtin := builtin_package(source, constraints):
        catalog = Catalog(config, lambda _: None)
        folders = [method for method in catalog.methods(source) if method.kind == "filesystem_mirror"]
        if not constraints.newest(catalog.versions(source, folders)):
            return builtin
    raise error(
        "Inconsistent dependency lock file",
        f"Provider {source} is required by this configuration but no version is selected. {RUN_INIT}",
        code=DiagnosticCode.PROVIDER_NOT_INSTALLED,
    )
