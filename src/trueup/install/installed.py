"""Finds what `init` installed, and checks it, for every other command. It never uses the network."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Mapping

from trueup.addresses import TERRAFORM_PROVIDER, ProviderSource
from trueup.config.model import ModuleRequest
from trueup.config.versions import Constraints, Version
from trueup.diagnostics import Diagnostic, DiagnosticCode, Problems, TrueupError, error, warning
from trueup.install.catalog import Catalog
from trueup.install.cliconfig import CliConfig, load_cli_config
from trueup.install.layout import find_executable
from trueup.install.lockfile import Locks, entries_for, locked_version, read_locks
from trueup.install.manifest import Record, module_key
from trueup.install.sources import LocalPath, parse_source, same_source
from trueup.install.store import PackageStore
from trueup.install.supplied import supplied_packages
from trueup.providers.builtin.table import BUILTIN_VERSIONS
from trueup.providers.package import Package
from trueup.workdir import Workdir

_RUN_INIT = 'Run "trueup init" to install it.'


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
    if copy := store.matching(store.top, source, version, hashes):
        return Package(source, str(version), find_executable(copy.folder, source), hash=copy.h1)
    trouble = "is not installed"
    if any(store.copies(store.top, source, version)):
        trouble = "is installed, but doesn't match any of the checksums in the dependency lock file"
    raise error("Required plugins are not installed", f"{source.short} v{version} {trouble}. {_RUN_INIT}")


def _unlocked(config: CliConfig, source: ProviderSource, constraints: Constraints) -> Package:
    if builtin := builtin_package(source, constraints):
        catalog = Catalog(config, lambda _: None)
        folders = [method for method in catalog.methods(source) if method.kind == "filesystem_mirror"]
        if not constraints.newest(catalog.versions(source, folders)):
            return builtin
    raise error(
        "Inconsistent dependency lock file",
        f"Provider {source} is required by this configuration but no version is selected. {_RUN_INIT}",
    )


def installed_modules(workdir: Workdir, records: Mapping[str, Record]) -> Callable[[ModuleRequest], str]:
    """The loader's `locate`, for the modules that the manifest's `records` say are installed."""

    def find(request: ModuleRequest) -> str:
        source, record = parse_source(request.source), records.get(module_key(request))
        if record is None or not (workdir.root / record.folder).is_dir():
            raise error(
                "Module not installed", f"This module is not installed yet. {_RUN_INIT}", request.span
            )
        if not same_source(record.source, request.source):
            detail = f"Another source was installed here. {_RUN_INIT}"
            raise error("Module source has changed", detail, code=DiagnosticCode.MODULE_SOURCE_CHANGED)
        if not record.meets(request):
            raise error(
                "Module version requirements have changed",
                f'The installed version, {record.version or "none"}, doesn\'t meet "{request.version}". '
                'Run "trueup init" to install one that does.',
            )
        if isinstance(source, LocalPath):
            return posixpath.normpath(posixpath.join(request.caller_folder, source.path))
        return record.folder

    def locate(request: ModuleRequest) -> str:
        try:
            return find(request)
        except TrueupError as problem:
            raise problem.at(request.source_span or request.span) from None

    return locate
