"""The other environments of a repository, as a command in one root sees them, and which files each reads.

A stack runs only what is surely a root, since a mistake there makes objects that nobody asked for. Here the
worse mistake is to overlook an environment, which an edit could then harm. So this also counts folders that
stacks skip, the workspaces that a backend has, and whatever a variables or backend file is named for.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from trueup.base.diagnostics import TrueupError, error
from trueup.config.settings.file import load_settings
from trueup.repository.environments import Declared, Environment, declared_environments, environment_name
from trueup.repository.evidence import has_objects, may_be_root
from trueup.repository.folders import Folders, is_code_file, is_variables_file
from trueup.repository.opening import environment_root
from trueup.repository.pipelines import Pipelines
from trueup.repository.project import Checkout, project_top
from trueup.repository.recall import recalled
from trueup.repository.variants import (
    NAMES_ENVIRONMENT,
    Variant,
    counterparts,
    find_variants,
    is_named_for_environment,
    label,
    same_label,
    varying_settings,
)
from trueup.run.code import Code
from trueup.run.root import Root
from trueup.state.access.settings import read_flags
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.state.backends.choice import backend_module
from trueup.values.json import to_plain


@dataclass(frozen=True, eq=False)
class Neighbour:
    """Another environment."""

    environment: Environment
    checkout: Checkout
    has_unknown_workspace: bool = False
    """Whether it stands for workspaces that can't be listed from here."""
    doubt: str | None = None
    """Why it can't be opened, as a clause."""
    is_chosen_by_flags: bool = False
    """Whether it stands for the states that only `-backend-config` and `-var` flags lead to."""

    @property
    def name(self) -> str:
        return self.environment.name

    @property
    def folder(self) -> str:
        return self.environment.folder

    def open(self) -> Root:
        if self.doubt:
            raise error("The environment can't be opened", self.doubt)
        return environment_root(self.environment, self.checkout)

    @cached_property
    def code(self) -> Code:
        return self.open().code

    @cached_property
    def path(self) -> Path:
        return self.checkout.top / self.folder


class Neighbourhood:
    """It looks at a folder's settings and files only once an edit may concern that folder."""

    def __init__(self, root: Root) -> None:
        self._root = root
        self._home = Path(os.path.realpath(root.workdir.root))
        self._found: dict[Path, list[Neighbour]] = {}
        # What this run is told by its environment variables says nothing of the others.
        self._env = {
            name: text
            for name, text in root.workdir.env.items()
            if name not in ("TF_WORKSPACE", "TF_DATA_DIR") and not name.startswith("TF_VAR_")
        }
        self._folders = Folders.shared(root.workdir.env)

    @cached_property
    def top(self) -> Path:
        """The repository's top. Outside one, it also holds the modules and files that are read."""
        top = Path(os.path.realpath(project_top(self._root)))
        if (top / ".git").exists():
            return top
        used = [*self._folders.with_modules(self._home), *(file.parent for file in self._named_files)]
        if unit := self._root.code.folder.unit:
            used = [unit.real_path(name).parent for name in self._root.files.sources]
        for folder in used:
            common = Path(os.path.commonpath([top, folder]))
            # Folders that meet only where everybody's files do are no project.
            if len(common.parts) > 2 and common != self._root.workdir.home:
                top = common
        return top

    @cached_property
    def pipelines(self) -> Pipelines:
        return recalled((Pipelines, self.top, self._folders), lambda: Pipelines(self.top, self._folders))

    def readers(self, paths: Collection[Path]) -> list[Neighbour]:
        """Those that may read any of these real paths. Only evaluation tells who reads a data file."""
        readers = [
            neighbour
            for folder in self._roots
            if any(not is_code_file(path) or self._folders.may_load(folder, path) for path in paths)
            for neighbour in self._in_folder(folder)
            if any(self._may_read(neighbour, path) for path in paths)
        ]
        if not all(self._is_in_repository(path) or self._is_own_file(path) for path in paths):
            readers.append(self._outside)
        return readers

    def may_name(self, neighbour: Neighbour, paths: Iterable[Path]) -> bool:
        """Whether one that can't be evaluated may read any of these files, going by its text."""
        if neighbour is self._outside:
            return True
        modules = self._folders.with_modules(self.top / neighbour.folder)
        texts = [source.text for module in modules for source in self._folders.sources(module)]
        return any(
            self._may_read(neighbour, path)
            if is_code_file(path) or is_variables_file(path)
            else any((path.suffix or path.name) in text for text in texts)
            for path in paths
        )

    def names_of(self, neighbour: Neighbour) -> dict[str, Path]:
        """The real path of each of its root's files and variables files, by its own name for it."""
        return recalled(("names", neighbour), partial(self._names_of, neighbour))

    def _names_of(self, neighbour: Neighbour) -> dict[str, Path]:
        folder = neighbour.path
        files = [folder / name for name in self._folders.listing(folder)[0]]
        files += [self.top / name for name in neighbour.environment.var_files]
        return {os.path.relpath(file, folder): self._folders.real_path(file) for file in files}

    def unsure_variables(self, neighbour: Neighbour, code: Code) -> dict[str, Hashable]:
        """The variables that it may be given from outside its files, as this run is or as a script says.

        `code` is this root's, edited or not. A variable from a file that both may be given has its value.
        """
        environment, presumed = neighbour.environment, self._presumed_files(neighbour)
        unsure: dict[str, Hashable] = dict.fromkeys([*self._variables_in_env, *self.pipelines.variables])
        if not (environment.var_files or environment.is_listed):
            unsure |= dict.fromkeys(self.pipelines.loose_variables)
        if neighbour.is_chosen_by_flags:
            unsure |= dict.fromkeys(self._environment_variables)
        module, inputs = self._root.module, code.inputs
        for name, variable in module.variables.items():
            if given := inputs.find(variable, module):
                name_of_file = inputs.file_of(name, module)
                file = name_of_file and self._folders.real_path(self._home / name_of_file)
                if file in presumed:
                    unsure[name] = given.value
                elif not file or (
                    file in self._named_files and not (environment.var_files or environment.is_listed)
                ):
                    unsure[name] = None
        return unsure

    def within_reach(self, neighbour: Neighbour, texts: Mapping[Path, str]) -> dict[Path, str]:
        """These files without the code that is in none of its modules."""
        is_reached = self._folders.is_within_reach
        return {path: text for path, text in texts.items() if is_reached(neighbour.path, path)}

    def _is_in_repository(self, path: Path) -> bool:
        """A submodule's files are not, since other repositories use them too."""
        between = (folder for folder in path.parents if self.top in folder.parents)
        is_foreign = any(
            os.path.lexists(folder / ".git") and not self._root.code.folder.home.is_relative_to(folder)
            for folder in between
        )
        return path.is_relative_to(self.top) and not is_foreign

    def _may_read(self, neighbour: Neighbour, path: Path) -> bool:
        folder = neighbour.path
        if is_code_file(path):
            return self._folders.may_load(folder, path)
        if not is_variables_file(path) and path not in self._named_files:
            return True
        if neighbour.doubt and not path.is_relative_to(self._home):
            return True
        automatic = [name for name in self._folders.listing(folder)[0] if _is_automatic(name)]
        named = [
            *(folder / name for name in automatic),
            *(self.top / f for f in neighbour.environment.var_files),
        ]
        return (
            path in map(self._folders.real_path, named)
            or (path.parent == folder and _is_automatic(path.name))
            or path in self._presumed_files(neighbour)
        )

    # This run's own environment.

    @cached_property
    def _variables_in_env(self) -> list[str]:
        return [name.removeprefix("TF_VAR_") for name in self._root.workdir.env if name.startswith("TF_VAR_")]

    @cached_property
    def _named_files(self) -> list[Path]:
        flags = self._root.code.variable_flags
        return [self._folders.real_path(self._home / text) for kind, text in flags if kind == "var-file"]

    @cached_property
    def _counterparts(self) -> dict[Path, str]:
        outside = (file for file in self._named_files if not file.is_relative_to(self._home))
        found = (counterparts(file, self._home, self.top, self._folders) for file in outside)
        return {path: name for each in found for path, name in each.items()}

    def _file_label(self, file: Path) -> str:
        if file in self._counterparts:
            return self._counterparts[file]
        return label(os.path.relpath(file, self._home) if file.is_relative_to(self._home) else file.name)

    @cached_property
    def _variants(self) -> dict[str, Variant]:
        """Those of this root. Files that are named for the roots' own folders say nothing of more."""
        own = label(self._home.name)
        beside = [
            file.parent
            for file in self._named_files
            if file not in self._counterparts
            and not same_label(self._file_label(file), own)
            and (file.parent != self.top or self._file_label(file))
        ]
        return find_variants(self._home, self._folders, beside, self._counterparts)

    @cached_property
    def _environment_variables(self) -> list[str]:
        return list(filter(NAMES_ENVIRONMENT.fullmatch, self._root.module.variables))

    def _is_chosen_by_flags(self) -> bool:
        """Whether `init` is told where the state is, and a variable which environment it is for."""
        if self._variants or not self._environment_variables or self._root.code.folder.unit:
            return False
        is_named = is_named_for_environment(os.path.relpath(self._home, self.top))
        return not is_named and bool(varying_settings(self._root))

    @cached_property
    def _own_labels(self) -> set[str]:
        """What files that are meant for this environment alone are named for."""
        labels = {label(self._root.workspace), label(self._home.name)}
        labels |= {name for name, variant in self._variants.items() if self._is_own_backend(variant)}
        named = {self._file_label(file) for file in self._named_files} - {""}
        if len(named) == 1 and self._root.workspace == DEFAULT_WORKSPACE:
            labels |= {name for name in named if name in self._variants}
        return labels - {""}

    def _is_own_backend(self, variant: Variant) -> bool:
        with suppress(TrueupError):
            backend, names = self._root.backend, list(map(str, variant.backend_files))
            shape = backend_module(backend.type).SCHEMA
            given = read_flags(self._root.workdir, names, shape, self._root.code.scope)
            return bool(given) and all(backend.settings.get(key) == to_plain(v) for key, v in given.items())
        return False

    def _is_own_file(self, path: Path) -> bool:
        name = self._file_label(path)
        return path in self._named_files and any(same_label(name, own) for own in self._own_labels)

    def _presumed_files(self, neighbour: Neighbour) -> list[Path]:
        """The files of this run's `-var-file` flags that may be given to another environment as well."""
        is_sibling = neighbour.path == self._home
        return [
            file
            for file in self._named_files
            if not self._is_own_file(file)
            and file not in self._declared_files
            and (is_sibling or not file.is_relative_to(self._home))
        ]

    @cached_property
    def _declared_files(self) -> set[Path]:
        """Those that the settings give to this environment. They also say who else has them."""
        with suppress(TrueupError):
            own = self._own(self._declared(self._home))
            return {self._folders.real_path(self.top / name) for name in own.var_files} if own else set()
        return set()

    def _own(self, declared: Declared) -> Environment | None:
        """This run's, among those of its folder."""
        stated, environments = self._root.code.environment, declared.environments
        if declared.is_stated:
            return next((own for own in environments if stated and own.name == stated.name), None)
        return next((own for own in environments if own.workspace == self._root.workspace), None)

    # The others.

    @cached_property
    def _checkout(self) -> Checkout:
        return Checkout(self.top, self._env)

    @cached_property
    def _outside(self) -> Neighbour:
        doubt = "the file lies outside the repository, where its other users can't be found"
        return Neighbour(Environment("any other user of the file", "."), self._checkout, doubt=doubt)

    @cached_property
    def _roots(self) -> dict[Path, bool]:
        """The folders that may be roots, and whether anything calls each."""
        callers = dict(self._folders.callers(self.top))
        # Hidden folders are not searched, but one that holds this root may hold more, as `.infra` does.
        for folder in () if self._root.code.folder.unit else self._home.parents:
            if folder.name.startswith(".") and self.top in folder.parents:
                callers |= self._folders.callers(folder)
        return {self._home: False} | {folder: bool(caller) for folder, caller in callers.items()}

    def _declared(self, folder: Path) -> Declared:
        top = replace(self._root.workdir, root=self.top, env=self._env, named=None)
        settings = self._root.settings if folder == self._home else load_settings(replace(top, root=folder))
        selected = self._root.workspace if folder == self._home else DEFAULT_WORKSPACE
        return declared_environments(folder, settings, top, selected)

    def _in_folder(self, folder: Path) -> list[Neighbour]:
        if folder not in self._found:
            # Which of its own folder's environments are others depends on the root. The rest don't.
            find, key = partial(self._find, folder), (self._outlook, folder, self._roots[folder])
            self._found[folder] = find() if folder == self._home else recalled(key, find)
        return self._found[folder]

    @cached_property
    def _outlook(self) -> Hashable:
        return Neighbourhood, self.top, self._folders, frozenset(self._env.items())

    def _find(self, folder: Path) -> list[Neighbour]:
        try:
            return list(self._neighbours(folder))
        except TrueupError as problem:
            name = os.path.relpath(folder, self.top)
            doubt = f"its settings have an error ({problem.diagnostics[0].summary})"
            return [Neighbour(Environment(name, name), self._checkout, doubt=doubt)]

    def _neighbours(self, folder: Path) -> Iterator[Neighbour]:
        is_home, declared = folder == self._home, self._declared(folder)
        listed = [environment for environment in declared.environments if environment.is_listed]
        if not (
            is_home or declared.is_stated or may_be_root(folder, self._folders, self.top, self._roots[folder])
        ):
            return
        own = self._own(declared) if is_home else None
        yield from (
            Neighbour(environment, self._checkout) for environment in listed if environment is not own
        )
        variants = dict(self._variants if is_home else find_variants(folder, self._folders))
        workspaces = self._workspaces(folder)
        taken = {environment.workspace for environment in listed} | (
            {self._root.workspace} if is_home else set()
        )
        for workspace in workspaces or ():
            matching = [name for name in variants if name == label(workspace)]
            matching = matching or [name for name in variants if same_label(name, label(workspace))]
            files = [file for name in matching for file in variants.pop(name).var_files]
            if workspace not in taken:
                yield Neighbour(self._like(declared, workspace, files), self._checkout)
        if listed:
            return
        for name, variant in variants.items():
            is_given = all(
                os.path.relpath(f, self.top) in declared.var_file_patterns for f in variant.var_files
            )
            is_own = is_home and (name in self._own_labels or set(variant.var_files) & set(self._named_files))
            if not is_own and not (is_given and not variant.backend_files):
                environment = self._like(declared, DEFAULT_WORKSPACE, variant.var_files)
                file = os.path.relpath([*variant.var_files, *variant.backend_files][0], folder)
                environment = replace(environment, name=f"{environment.name} with {file}")
                yield Neighbour(environment, self._checkout, has_unknown_workspace=True)
                workspaces = workspaces or [DEFAULT_WORKSPACE]
        if is_home and self._is_chosen_by_flags():
            environment = self._like(declared, DEFAULT_WORKSPACE, ())
            environment = replace(environment, name=f"{environment.name} with any other -backend-config")
            yield Neighbour(environment, self._checkout, has_unknown_workspace=True, is_chosen_by_flags=True)
        if workspaces is None or not (is_home or workspaces):
            environment = self._like(declared, DEFAULT_WORKSPACE, ())
            if is_home:
                environment = replace(environment, name=f"any other workspace of {environment.name}")
            yield Neighbour(environment, self._checkout, has_unknown_workspace=workspaces is None)

    def _workspaces(self, folder: Path) -> list[str] | None:
        """Those that are in use. None if they can't be listed, as that may need credentials."""
        if folder != self._home:
            if self._folders.has_backend(folder):
                return None
            named = self._folders.listing(folder / "terraform.tfstate.d")[1]
            return [DEFAULT_WORKSPACE] * has_objects(folder, in_any_workspace=False) + named
        try:
            storage = self._root.storage
            names = storage.workspaces()
            if (
                len(names) == 1
                and self._root.workspace == DEFAULT_WORKSPACE
                and storage.choice.type == "cloud"
            ):
                return [DEFAULT_WORKSPACE]  # A `cloud` block's one workspace goes by both names.
            # Every backend has the default workspace, whether anybody uses it or not.
            return [
                name
                for name in names
                if name == self._root.workspace
                or name != DEFAULT_WORKSPACE
                or storage.store(name).read().objects
            ]
        except TrueupError:
            return None

    def _like(self, declared: Declared, workspace: str, files: Iterable[Path]) -> Environment:
        """An environment that no settings list, with the variables files that they give to any workspace."""
        names = [pattern.replace("{workspace}", workspace) for pattern in declared.var_file_patterns]
        names = [name for name in names if (self.top / name).exists()]
        names += [os.path.relpath(file, self.top) for file in files]
        folder, var_files = declared.environments[0].folder, tuple(dict.fromkeys(names))
        return Environment(environment_name(folder, workspace), folder, workspace, var_files=var_files)


def _is_automatic(name: str) -> bool:
    return name in ("terraform.tfvars", "terraform.tfvars.json") or ".auto.tfvars" in name
