"""Runs every rule over a folder and the local modules that it calls. Nothing has to be installed."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from trueup.base.diagnostics import Diagnostic, Problems, error, errors_at
from trueup.base.workdir import Workdir
from trueup.config.files import Files
from trueup.config.loading.folder import module_file_names
from trueup.config.loading.load import load_module
from trueup.config.model import Module
from trueup.config.settings.file import load_settings
from trueup.install.packages.lockfile import read_locks
from trueup.install.packages.sources import LocalPath, parse_source
from trueup.lint.findings import Finding, Rule
from trueup.lint.outline import Outline, fixed_text
from trueup.lint.rules.counts import counts_over_names
from trueup.lint.rules.dependencies import hidden_dependencies
from trueup.lint.rules.locking import unlocked_state
from trueup.lint.rules.references import literal_references
from trueup.lint.rules.secrets import literal_secrets
from trueup.lint.rules.versions import unpinned_modules, unpinned_providers
from trueup.lint.silencing import Silences
from trueup.state.setup.saved_backend import read_saved

_MODULE_RULES = (literal_references, hidden_dependencies, counts_over_names, literal_secrets)


class Survey:
    """A folder that can't be loaded is among the `problems`, and the others are still read."""

    def __init__(self, workdir: Workdir, recursive: bool, warn: Callable[[Diagnostic], None]) -> None:
        self.problems = Problems()
        self.modules: dict[str, Module] = {}
        self._workdir = workdir
        self._files = Files(workdir)
        self._warn = warn
        self._calls: dict[str, list[str]] = {}
        pending = [each for each in self._folders(recursive) if module_file_names(self._files, each)]
        if not pending:
            advice = "" if recursive else " To read the folders below it, add -recursive."
            raise error("No configuration files", f"This folder has no .tf file.{advice}")
        while pending:
            if (folder := pending.pop()) not in self._calls:
                self._calls[folder] = []
                with self.problems.collect():
                    self.modules[folder] = load_module(self._files, folder, lambda warning: None)
                    self._find_calls(folder)
                pending += self._calls[folder]

    def findings(self, ignored: Collection[Rule] = ()) -> list[Finding]:
        """In the order of files and lines, without those that comments silence."""
        found: list[Finding] = []
        called = {folder for folders in self._calls.values() for folder in folders}
        for folder, module in self.modules.items():
            with self.problems.collect():
                outline = Outline(module)
                for rule in _MODULE_RULES:
                    found += rule(outline)
                found += unpinned_modules(module)
                if folder == "." or folder not in called:
                    found += self._in_root(folder)
        silences = {
            folder: Silences(module, map(self._files.read, module.files), self._warn)
            for folder, module in self.modules.items()
        }
        kept = [
            each
            for each in dict.fromkeys(found)
            if each.rule not in ignored
            and not silences[posixpath.dirname(each.span.source.name) or "."].covers(each)
        ]
        return sorted(kept, key=lambda each: (each.span.source.name, each.span.start, each.message))

    def _in_root(self, folder: str) -> Iterator[Finding]:
        workdir = replace(self._workdir, root=(self._workdir.root / folder).resolve())
        tree = [folder]
        for caller in tree:
            tree += [each for each in dict.fromkeys(self._calls[caller]) if each not in tree]
        modules = [self.modules[each] for each in tree if each in self.modules]
        own = [provider.name for provider in load_settings(workdir).providers]
        yield from unpinned_providers(modules, read_locks(workdir), own)
        yield from unlocked_state(modules[0].backend, read_saved(workdir))

    def _folders(self, recursive: bool) -> Iterator[str]:
        for folder, names, _ in os.walk(self._workdir.root):
            names[:] = [name for name in names if recursive and not name.startswith(".")]
            yield os.path.relpath(folder, self._workdir.root).replace(os.sep, "/")

    def _find_calls(self, folder: str) -> None:
        """Modules from elsewhere are their authors' to lint."""
        for call in self.modules[folder].calls.values():
            with errors_at(call.source.span):
                if (text := fixed_text(call.source)) and isinstance(source := parse_source(text), LocalPath):
                    # Through links, a module that calls itself would have ever longer names.
                    place = os.path.realpath(self._workdir.root / folder / source.path)
                    called = os.path.relpath(place, os.path.realpath(self._workdir.root)).replace(os.sep, "/")
                    self._files.names(called)
                    self._calls[folder].append(called)
