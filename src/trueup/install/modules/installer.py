"""Installs each module that a configuration calls, as the loader comes to it."""

from __future__ import annotations

import posixpath
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from trueup.base.diagnostics import disk_errors, error, errors_at
from trueup.base.workdir import Workdir
from trueup.config.model import ModuleRequest
from trueup.config.versions import Constraints
from trueup.install.cliconfig.config import load_cli_config
from trueup.install.events import Fetching, Report
from trueup.install.modules.manifest import Record, module_key, read_manifest, write_manifest
from trueup.install.packages.sources import (
    LocalPath,
    ModuleSource,
    RegistryModule,
    RemotePackage,
    parse_source,
    same_source,
)
from trueup.install.packages.staging import move_into_place, scratch

if TYPE_CHECKING:
    from trueup.install.modules.fetch import Fetcher


class ModuleInstaller:
    """Give `locate` to the loader, then call `save`, even if loading failed."""

    def __init__(
        self, workdir: Workdir, upgrade: bool, report: Report, service_host: str | None = None
    ) -> None:
        self.service_host = service_host
        self.workdir = workdir
        self.upgrade = upgrade
        self.report = report
        self.records = read_manifest(workdir)
        self._top = posixpath.join(workdir.env.get("TF_DATA_DIR") or ".terraform", "modules")
        self._done: set[str] = set()
        self._fetched: dict[RemotePackage, tuple[Path, str]] = {}
        self._packages: dict[tuple[str, ...], str] = {}
        """For each module that is in a fetched package, the package's folder."""
        self._fetcher: Fetcher | None = None

    def locate(self, request: ModuleRequest) -> str:
        with errors_at(request.span), disk_errors("Failed to install module"):
            return self._install(request).folder

    def save(self) -> None:
        if self._fetcher:
            self._fetcher.web.close()
            self._fetcher = None
        if self.records:
            write_manifest(self.workdir, self.records)

    def _install(self, request: ModuleRequest) -> Record:
        key, source = module_key(request), _requested_source(request)
        old = self.records.get(key)
        if isinstance(source, LocalPath):
            record = self._local(request, source)
            if self.upgrade or not old or old.folder != record.folder:
                self.report(f"- {key} in {record.folder}")
        else:
            self._packages[request.path] = posixpath.normpath(posixpath.join(self._top, key))
            record = old if old and self._still_serves(old, request) else self._remote(request, source)
        self._done.add(key)
        self.records[key] = record
        return record

    def _still_serves(self, record: Record, request: ModuleRequest) -> bool:
        return (
            (not self.upgrade or module_key(request) in self._done)
            and same_source(record.source, request.source)
            and record.meets(request)
            and (self.workdir.root / record.folder).is_dir()
        )

    def _local(self, request: ModuleRequest, source: LocalPath) -> Record:
        folder = posixpath.normpath(posixpath.join(request.caller_folder, source.path))
        if package := self._packages.get(request.path[:-1]):
            self._packages[request.path] = package
            if not f"{folder}/".startswith(f"{package}/"):
                raise error(
                    "Local module path escapes module package",
                    f'"{request.source}" leads outside the package that its caller came in. Name the whole '
                    "package in the caller's source, and put \"//\" before the caller's folder in it.",
                )
        if not (self.workdir.root / folder).is_dir():
            raise error("Unreadable module directory", f"There is no folder {folder}. Check the source.")
        return Record(request.source, folder)

    def _remote(self, request: ModuleRequest, source: RegistryModule | RemotePackage) -> Record:
        key, version, package = module_key(request), "", source
        if isinstance(package, RegistryModule):
            constraints = Constraints.parse(request.version, for_provider=False)
            version, package = self._open_fetcher().registry.resolve(package, constraints)
        self.report(Fetching(f"Downloading {source}{f' {version}' if version else ''} for {key}..."))
        folder = self._packages[request.path]
        inner = self._place(key, package._replace(subfolder=""), self.workdir.root / folder)
        own = source.subfolder if isinstance(source, RegistryModule) else ""
        subfolder = _find_subfolder(self.workdir.root / folder, inner, package.subfolder, own)
        record = Record(request.source, posixpath.normpath(posixpath.join(folder, subfolder)), version)
        self.report(f"- {key} in {record.folder}")
        return record

    def _place(self, key: str, package: RemotePackage, destination: Path) -> str:
        """Put the package in its folder, and give any subfolder that its server pointed to."""
        with scratch(destination.parent) as staged:
            if package in self._fetched and package.kind != "file":
                first, inner = self._fetched[package]
                shutil.copytree(first, staged, symlinks=True, ignore=shutil.ignore_patterns(".git"))
            else:
                inner = self._open_fetcher().fetch(package, staged)
            if key in self.records:
                # Forget first: a run that stops here must not leave the old source naming the new files.
                self.records = {k: r for k, r in self.records.items() if not f"{k}.".startswith(f"{key}.")}
                write_manifest(self.workdir, self.records)
                self._fetched = {p: at for p, at in self._fetched.items() if at[0] != destination}
            move_into_place(staged, destination)
        self._fetched.setdefault(package, (destination, inner))
        return inner

    def _open_fetcher(self) -> Fetcher:
        from trueup.install.modules.fetch import Fetcher
        from trueup.install.registries.web import Web

        self._fetcher = self._fetcher or Fetcher(
            Web(load_cli_config(self.workdir), self.report, self.service_host)
        )
        return self._fetcher


def _requested_source(request: ModuleRequest) -> ModuleSource:
    with errors_at(request.source_span):
        source = parse_source(request.source)
    if request.version and not isinstance(source, RegistryModule):
        raise error(
            "Invalid registry module source address",
            'Only a module from a registry has a "version". For git, end the source with "?ref=TAG".',
            request.source_span,
        )
    return source


def _find_subfolder(package: Path, *parts: str) -> str:
    """A subfolder may be a pattern, such as `*` for the one folder at the top of an archive."""
    pattern = "/".join(filter(None, parts))
    if not pattern or (package / pattern).is_dir():
        return pattern
    matches = [path for path in package.glob(pattern.replace("**", "*")) if path.is_dir()]
    if len(matches) != 1:
        raise error(
            "Module subfolder not found",
            f'"{pattern}" must name one folder in the package, but it matches {len(matches)}.',
        )
    return matches[0].relative_to(package).as_posix()
