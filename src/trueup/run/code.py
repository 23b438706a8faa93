"""A root's code: its files, configuration, variables, settings, workspace and choice of backend.

Between a plan and the "yes" that approves it, someone may check out another branch, select another workspace
or run `init`. None of that may reach the apply. So everything on disk is read through one `RootFolder`, which
reads each thing at most once, and `Code` is worked out from that alone. A copy of the code, edited or not,
keeps the same `RootFolder`, and so comes from the same bytes.

Each part is read when it is first needed, since many commands must work where the rest doesn't load.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from trueup.base.addresses import ProviderSource
from trueup.base.diagnostics import TrueupError, error
from trueup.base.workdir import Workdir
from trueup.config.blocks.meta import Warn
from trueup.config.files import Files
from trueup.config.loading.inputs import Input, Inputs, VariableFlag
from trueup.config.loading.load import load_config, load_module
from trueup.config.loading.static import static_scope
from trueup.config.model import Config, Module, Variable
from trueup.config.settings.file import Settings, StatedEnvironment, load_settings
from trueup.config.settings.terragrunt import terragrunt_copy
from trueup.config.versions import Constraints
from trueup.guards.rules import Guards
from trueup.hcl.evaluation.scope import Scope
from trueup.run.edit_record import recover_edit
from trueup.run.request import RunRequest
from trueup.run.stated import environment_in_use, named_environment
from trueup.state.backends.choice import BackendChoice
from trueup.state.encryption.cipher import Encryption
from trueup.state.encryption.load import load_encryption
from trueup.state.setup.init import configured_backend, current_backend
from trueup.state.setup.saved_backend import SavedBackend, read_saved
from trueup.state.setup.workspaces import selected_workspace

if TYPE_CHECKING:
    from trueup.config.tests.suite import Locate, Suite
    from trueup.install.modules.manifest import Record
    from trueup.providers.package import Package
    from trueup.run.terragrunt.unit import Unit

Ask = Callable[[Variable], str | None]


class RootFolder:
    """What a root's folder held when each part of it was first looked at."""

    def __init__(self, workdir: Workdir, warn: Warn) -> None:
        self.workdir = workdir
        self._warn = warn
        self._is_stale_copy = False
        self._real_paths: dict[str, Path] = {}
        self._packages: dict[object, Mapping[ProviderSource, Package]] = {}

    @cached_property
    def files(self) -> Files:
        if recover_edit(self.workdir.root, self._warn):
            self._is_stale_copy = bool(terragrunt_copy(self.workdir.root, self.workdir.env))
        if self._is_stale_copy:
            raise error(
                "Terragrunt may have read half of an edit",
                "It made its copy and the inputs while an edit was unfinished. Run the command again.",
            )
        return Files(self.workdir)

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.workdir)

    @cached_property
    def unit(self) -> Unit | None:
        """The Terragrunt unit that this folder is a copy of, if it is one."""
        copy = terragrunt_copy(self.workdir.root, self.workdir.env)
        if not copy or not copy.unit:
            return None
        from trueup.run.terragrunt.unit import Unit

        return Unit(self.workdir, copy.top, copy.unit)

    @property
    def home(self) -> Path:
        """The folder by which people know this root, and from which reports name its files."""
        return self.unit.folder if self.unit else self.workdir.root

    def real_path(self, name: str) -> Path:
        """The file that a name stands for, past any link or copy."""
        if name not in self._real_paths:
            path = self.unit.real_path(name) if self.unit else os.path.realpath(self.workdir.root / name)
            self._real_paths[name] = Path(path)
        return self._real_paths[name]

    def shown_name(self, name: str) -> str:
        """A file's name from `home`."""
        return self.unit.shown_name(name) if self.unit else name

    @cached_property
    def selected_workspace(self) -> str:
        return selected_workspace(self.workdir)

    @cached_property
    def saved_backend(self) -> SavedBackend | None:
        return read_saved(self.workdir)

    @cached_property
    def module_manifest(self) -> Mapping[str, Record]:
        from trueup.install.modules.manifest import read_manifest

        return read_manifest(self.workdir)

    def packages(self, wanted: Mapping[ProviderSource, Constraints]) -> Mapping[ProviderSource, Package]:
        """The providers that the lock file and the settings choose for these requirements."""
        from trueup.install.providers.installed import installed_packages

        if (key := frozenset(wanted.items())) not in self._packages:
            self._packages[key] = installed_packages(self.workdir, wanted, self._warn)
        return self._packages[key]


@dataclass(frozen=True, eq=False)
class Code:
    """What a request makes of a folder."""

    folder: RootFolder
    request: RunRequest
    warn: Warn
    ask: Ask | None = None
    """Asked for each required variable that has no value."""
    overlay: Mapping[str, str] = field(default_factory=dict)
    """Text in place of the folder's own, by root-relative name."""
    snapshot: object = None
    """A saved plan's configuration, in place of the folder's."""
    saved_guards: Guards = field(default_factory=Guards)
    """Those that a saved plan was made under. They hold beside today's."""
    _typed: dict[str, str | None] = field(default_factory=dict)
    """What `ask` was told. Copies share it, so that nobody is asked twice."""

    def edited(self, overlay: Mapping[str, str]) -> Code:
        """The code as it would be if these files had this text. Loading it repeats no warning."""
        if overlay and self.folder.unit:
            overlay = self.folder.unit.with_all_names(overlay)
        return replace(self, overlay={**self.overlay, **overlay}, warn=lambda warning: None)

    @property
    def edited_files(self) -> dict[str, str]:
        """The overlay by real path, as the functions that read files take it."""
        return {os.path.realpath(self.workdir.root / name): text for name, text in self.overlay.items()}

    @property
    def workdir(self) -> Workdir:
        return self.folder.workdir

    @property
    def workspace(self) -> str:
        if self.request.chosen_environment and self.environment:
            return self.environment.workspace
        return self.request.chosen_workspace or self.folder.selected_workspace

    @cached_property
    def environment(self) -> StatedEnvironment | None:
        """The stated environment that was named, or else the one whose workspace and backend are in use."""
        request, folder = self.request, self.folder
        if request.chosen_environment:
            stated = folder.settings.environments_of(self.workdir.root)
            return named_environment(stated, request.chosen_environment, request.chosen_workspace)
        try:
            stated = folder.settings.environments_of(self.workdir.root)
        except TrueupError:
            return None  # Whatever plans or reads a state needs the settings too, and reports this.
        if not stated or request.chosen_backend:
            return None
        return environment_in_use(stated, self.workspace, folder.saved_backend, self.workdir)

    @property
    def variable_flags(self) -> list[VariableFlag]:
        """The stated environment's files, and then the request's own flags, which win over them."""
        files = self.environment.var_files if self.environment and self.snapshot is None else ()
        stated = [VariableFlag("var-file", os.path.relpath(file, self.workdir.root)) for file in files]
        return [*stated, *self.request.variable_flags]

    @cached_property
    def guards(self) -> Guards:
        return Guards.of(self.folder.settings) | self.saved_guards

    @cached_property
    def files(self) -> Files:
        if self.folder.unit:  # Any error from here on may quote a generated file or an input.
            self.folder.unit.learn_secrets(self.request.variable_flags)
        if self.snapshot is not None:
            return Files.from_snapshot(self.workdir, self.snapshot)
        return self.folder.files.edited(self.overlay)

    @cached_property
    def inputs(self) -> Inputs:
        # A snapshot has no variables files, since they may hold secrets.
        files = self.files if self.snapshot is None else self.folder.files
        unit = self.folder.unit if self.overlay else None
        env = unit.environment(self.overlay) if unit else None
        return Inputs.gather(files, self.variable_flags, env).with_values(self.request.values)

    @property
    def flagged_inputs(self) -> Inputs:
        """Only what was given for this very command, without the environment and the automatic files."""
        flagged = Inputs.from_flags(self.folder.files, self.request.variable_flags)
        return flagged.with_values(self.request.values)

    @cached_property
    def module(self) -> Module:
        """The root module alone, which needs nothing to be installed."""
        if "config" in vars(self):
            return self.config.module
        return load_module(self.files, self.request.code_folder, lambda warning: None)

    @cached_property
    def config(self) -> Config:
        locate = self._installed_modules() if self.snapshot is None else self.files.locate
        folder, queries = self.request.code_folder, self.request.queries
        return load_config(self.files, self.inputs, locate, self.warn, self.workspace, folder, queries)

    @cached_property
    def suite(self) -> Suite:
        """The configuration with its test files."""
        return self.load_suite(self.config, self._installed_modules())

    def load_suite(self, config: Config, locate: Locate) -> Suite:
        from trueup.config.tests.suite import load_suite

        def load(beneath: Locate, folder: str) -> Config:
            return load_config(self.files, self.inputs, beneath, self.warn, self.workspace, folder)

        return load_suite(config, self.files, self.request.test_directory, locate, load, self.warn)

    def _installed_modules(self) -> Locate:
        from trueup.install.modules.installed import installed_modules

        return installed_modules(self.workdir, self.folder.module_manifest)

    @cached_property
    def variables(self) -> dict[str, Input]:
        """The values that the root's variables were given, by any means."""
        return self.inputs.resolve(self.config.module, self.warn) | self.answers

    @cached_property
    def answers(self) -> dict[str, Input]:
        """The values that were typed at a prompt."""
        module, answers = self.config.module, {}
        for name, variable in sorted(module.variables.items()):
            if not self.ask or variable.default is not None or self.inputs.find(variable, module):
                continue
            if name not in self._typed:
                self._typed[name] = self.ask(variable)
            if (text := self._typed[name]) is not None:
                flag = VariableFlag("var", f"{name}={text}")
                typed = Inputs.from_flags(self.files, [flag]).find(variable, module)
                assert typed
                answers[name] = replace(typed, origin="at the prompt")
        return answers

    @cached_property
    def scope(self) -> Scope:
        """What the backend and encryption blocks may refer to."""
        return static_scope(self.module, self.inputs, self.workdir, self.workspace)

    @cached_property
    def encryption(self) -> Encryption:
        return load_encryption(self.module.encryption, self.scope, self.workdir)

    @cached_property
    def backend(self) -> BackendChoice:
        chosen = self.request.chosen_backend
        if not chosen and (config := self.stated_backend_config) is not None:
            return configured_backend(self.workdir, self.module.backend, self.scope, config)
        return chosen or current_backend(self.folder.saved_backend, self.module.backend, self.scope)

    @property
    def stated_backend_config(self) -> tuple[str, ...] | None:
        """That of the environment that was named. None if the backend is the one that `init` recorded."""
        if not self.request.chosen_environment or not self.environment:
            return None
        # The record may be that of another environment, even if this one adds nothing to the block.
        stated = self.folder.settings.environments_of(self.workdir.root)
        return self.environment.backend_config if any(other.backend_config for other in stated) else None
