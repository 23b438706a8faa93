"""The environments under a folder: each root, in each of the workspaces that its settings list."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from trueup.base.diagnostics import Diagnostic, Source, Span, TrueupError, error, suggestion
from trueup.base.workdir import Workdir
from trueup.config.files import Files, parse_file
from trueup.config.settings.file import FILE_NAME, Settings, Stack, load_settings
from trueup.repository.evidence import Evidence
from trueup.repository.folders import Folders
from trueup.repository.terragrunt.units import Units
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.state.setup.workspaces import check_workspace_name, selected_workspace


@dataclass(frozen=True)
class Environment:
    """A root in one workspace. Paths are from the top of the stack, so that they hold in any checkout."""

    name: str
    folder: str
    workspace: str = DEFAULT_WORKSPACE
    is_listed: bool = False
    """Whether its settings list the workspace, which then need not exist yet."""
    var_files: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    """Its own, and those of the modules that it calls by path."""
    files: tuple[str, ...] = ()
    """What else decides its plan: settings, policies and Python providers. Some may be folders."""
    after: tuple[str, ...] = ()
    """The folders of the roots that its settings put before it."""
    has_python: bool = False
    """Whether its settings name a provider in Python."""

    def place(self, name: str) -> str:
        """The path of a file that is named from the root's own folder."""
        return posixpath.normpath(posixpath.join(self.folder, name))


class LeftOut(NamedTuple):
    """A folder with code that is no root of the stack."""

    folder: str
    kind: Literal["module", "skipped", "unproven", "excluded"]
    reason: str

    @property
    def advice(self) -> str | None:
        """How to make it a root. A module that is called can't be one."""
        file = posixpath.normpath(f"{self.folder}/{FILE_NAME}")
        is_final = self.kind in ("module", "excluded")
        return None if is_final else f'Write "stack {{ skip = false }}" in {file}.'


class Declared(NamedTuple):
    """What the settings say of one root's environments."""

    environments: list[Environment]
    var_file_patterns: tuple[str, ...] = ()
    """The files of any workspace, in which `{workspace}` stands for its name."""
    is_stated: bool = False
    """Whether each has an `environment` block, and its name from there."""


class Layout(NamedTuple):
    environments: list[Environment]
    left_out: list[LeftOut]


def find_environments(top: Workdir, workspace: str | None = None) -> list[Environment]:
    return find_layout(top, workspace).environments


def find_layout(top: Workdir, workspace: str | None = None, commands: Collection[str] = ()) -> Layout:
    """The environments under a folder, and what else has code. With `workspace`, only those in it.

    Terragrunt's units are among them only if `commands` names what Terragrunt is to run there, such as
    "plan", since listing them runs their programs.
    """
    if os.path.isabs(top.env.get("TF_DATA_DIR", "")) or ".." in Path(top.env.get("TF_DATA_DIR", "")).parts:
        raise error(
            "TF_DATA_DIR would be shared",
            "Each root keeps its backend's settings there. Unset it, or give a path within the root.",
        )
    folders, units = Folders.shared(top.env), Units(top, commands)
    roots, left_out = _find_roots(folders, top, units)
    roots |= _find_units(units, top, left_out) if commands else {}
    environments: list[Environment] = []
    for root, settings in roots.items():
        selected = workspace or selected_workspace(replace(top, root=root))
        for declared in declared_environments(root, settings, top, selected).environments:
            if workspace not in (None, declared.workspace):
                continue
            environment = replace(
                declared,
                folders=tuple(_name(each, top.root) for each in folders.with_modules(root)),
                files=tuple(_name(each, top.root) for each in _other_files(root, settings)),
                after=tuple(_name(each, top.root) for each in _after(root, settings, roots, top)),
                has_python=bool(settings.providers),
            )
            is_unit = root in units.folders
            environments.append(_as_unit(environment, units, folders, top.root) if is_unit else environment)
    _refuse_namesakes(environments)
    return Layout(environments, sorted(left_out))


def named_environments(environments: Sequence[Environment], patterns: Sequence[str]) -> list[Environment]:
    """Those whose names match any of the patterns, in which `*` is any text. With none, all of them."""
    names, chosen = [environment.name for environment in environments], set[str]()
    for pattern in patterns:
        matcher = re.compile(".*".join(map(re.escape, pattern.removesuffix("/").split("*"))))
        if not (matching := list(filter(matcher.fullmatch, names))):
            hint = suggestion(pattern, names) or ' "trueup stack list" shows those that there are.'
            raise error("No such environment", f'None is named "{pattern}".{hint}')
        chosen.update(matching)
    return [environment for environment in environments if environment.name in chosen or not patterns]


def declared_environments(root: Path, settings: Settings, top: Workdir, selected: str) -> Declared:
    """Those that the settings give one root. If they list none, it has one, in the `selected` workspace."""
    folder = _name(root, top.root)
    if stated := settings.environments_of(root):
        environments = [
            Environment(
                own.name, folder, own.workspace, True, tuple(_name(f, top.root) for f in own.var_files)
            )
            for own in stated
        ]
        return Declared(environments, is_stated=True)
    listed = _listed_workspaces(settings, top)
    patterns = tuple(_name(file, top.root) for file in _nearest(settings, "var_files")[1].var_files or ())
    environments = [
        Environment(
            environment_name(folder, workspace),
            folder,
            workspace,
            is_listed=bool(listed),
            var_files=tuple(pattern.replace("{workspace}", workspace) for pattern in patterns),
        )
        for workspace in listed or [selected]
    ]
    return Declared(environments, patterns)


def environment_name(folder: str, workspace: str) -> str:
    """That of one that the settings don't name."""
    return folder if workspace == DEFAULT_WORKSPACE else f"{folder}@{workspace}"


def _refuse_namesakes(environments: Iterable[Environment]) -> None:
    folders: dict[str, str] = {}
    for environment in environments:
        if (first := folders.setdefault(environment.name, environment.folder)) != environment.folder:
            raise error(
                "Two environments have one name",
                f'{first} and {environment.folder} both have an environment "{environment.name}". '
                f'Rename one in {FILE_NAME}, such as to "{environment.folder}/{environment.name}".',
            )


def _find_units(units: Units, top: Workdir, left_out: list[LeftOut]) -> dict[Path, Settings]:
    """Terragrunt's own, in its order. The others are added to `left_out`."""
    wanted: dict[Path, Settings] = {}
    for folder in units.folders:
        settings = _settings(replace(top, root=folder), top.root)
        file, block = _nearest(settings, "skip")
        name = _name(folder, top.root)
        if file and block.skip:
            left_out.append(LeftOut(name, "skipped", f"{_name(file, top.root)} says to skip it"))
        elif folder not in units.listed or units.listed[folder].is_excluded:
            left_out.append(LeftOut(name, "excluded", "Terragrunt excludes it"))
        elif units.is_only_included(folder):
            left_out.append(LeftOut(name, "excluded", "other units include its terragrunt.hcl"))
        else:
            wanted[folder] = settings
    return {folder: wanted[folder] for folder in units.listed if folder in wanted} if wanted else {}


def _as_unit(environment: Environment, units: Units, folders: Folders, top: Path) -> Environment:
    unit = top / environment.folder
    code = units.code_folder(unit)

    def with_names(known: tuple[str, ...], paths: Iterable[Path]) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*known, *(_name(path, top) for path in paths)]))

    return replace(
        environment,
        folders=with_names(environment.folders, folders.with_modules(code) if code else ()),
        files=with_names(environment.files, units.files_of(unit)),
        after=with_names(environment.after, units.listed[unit].dependencies),
    )


def _find_roots(folders: Folders, top: Workdir, units: Units) -> tuple[dict[Path, Settings], list[LeftOut]]:
    candidates: dict[Path, Settings] = {}
    claimed: set[Path] = set()
    left_out: list[LeftOut] = []
    for folder, caller in folders.callers(top.root).items():
        if folder in units.folders:
            continue
        name, caller = _name(folder, top.root), caller or units.sources.get(folder)
        if caller:
            left_out.append(LeftOut(name, "module", f"{_name(caller, top.root)} calls it as a module"))
            continue
        settings = _settings(replace(top, root=folder), top.root)
        file, block = _nearest(settings, "skip")
        if file and block.skip:
            left_out.append(LeftOut(name, "skipped", f"{_name(file, top.root)} says to skip it"))
            continue
        candidates[folder] = settings
        claimed.update(path.resolve() for path in _nearest(settings, "after")[1].after or ())
        if (file and file.parent == folder) or settings.environments_of(folder):
            claimed.add(folder)
    evidence = Evidence(folders, top.root, candidates, claimed)
    doubts = {folder: doubt for folder in candidates if (doubt := evidence.doubt(folder))}
    left_out += [LeftOut(_name(folder, top.root), "unproven", doubt) for folder, doubt in doubts.items()]
    return {folder: settings for folder, settings in candidates.items() if folder not in doubts}, left_out


def _settings(root: Workdir, top: Path) -> Settings:
    """They decide what runs and in which order, so a mistake in them stops the whole stack."""
    try:
        return load_settings(root)
    except TrueupError as problem:
        raise TrueupError(from_top(problem.diagnostics, _name(root.root, top))) from None


def _nearest(settings: Settings, key: str) -> tuple[Path | None, Stack]:
    """The nearest stack block that sets a key, and its file. Every block sets `skip`."""
    blocks = ((file.path, file.stack) for file in settings.files if file.stack)
    return next(((path, block) for path, block in blocks if getattr(block, key) is not None), (None, Stack()))


def _listed_workspaces(settings: Settings, top: Workdir) -> list[str]:
    file, block = _nearest(settings, "workspaces")
    if not file or not block.workspaces:
        return []
    for name in block.workspaces:
        try:
            check_workspace_name(name)
        except TrueupError as problem:
            raise problem.at(_argument(file, "workspaces", top)) from None
    # The workspaces choose the states, so the wrong guess would create every object a second time.
    if settings.file and file != settings.file:
        raise error(
            "It is not clear which workspaces hold",
            f"{_name(settings.file, top.root)} lies below this file, and does not say whether these "
            "workspaces are for its roots too. Repeat them in its stack block, or write workspaces = [].",
            _argument(file, "workspaces", top),
        )
    return list(dict.fromkeys(block.workspaces))


def _after(root: Path, settings: Settings, roots: Collection[Path], top: Workdir) -> list[Path]:
    file, block = _nearest(settings, "after")
    if not file:
        return []
    earlier: list[Path] = []
    for named in block.after or ():
        folder = Path(os.path.realpath(named))
        matches = [folder] if folder in roots else [each for each in roots if each.is_relative_to(folder)]
        # One outside this stack is somebody else's to run first.
        if not matches and (folder.is_relative_to(top.root) or not folder.is_dir()):
            raise error(
                "No such root",
                f'"after" names {_name(named, top.root)}, but there is no root in or under that folder. '
                "Paths start at the folder of this file.",
                _argument(file, "after", top),
            )
        earlier += matches
    # A file above several roots puts some of them before the rest, and not before each other.
    return [] if root in earlier and file.parent != root else earlier


def _other_files(root: Path, settings: Settings) -> Iterator[Path]:
    for file in settings.files:
        yield file.path
        yield from file.policy.paths if file.policy else []
    for stated in settings.environments_of(root):
        yield from (Path(text) for text in stated.backend_config if "=" not in text)
    for provider in settings.providers:
        module = provider.python.partition(":")[0].partition(".")[0]
        yield from (path for path in (root / module, root / f"{module}.py") if path.exists())


def from_top(
    diagnostics: Iterable[Diagnostic], folder: str, shown_name: Callable[[str], str] = str
) -> list[Diagnostic]:
    """With their files named from the top of the stack, and nothing in them that can't be sent."""
    sources: dict[Source, Source] = {}
    found = []
    for each in dict.fromkeys(diagnostics):
        span = each.span
        if span and not span.source.name.startswith("<"):
            name = posixpath.normpath(posixpath.join(folder, shown_name(span.source.name)))
            span = span._replace(source=sources.setdefault(span.source, Source(name, span.source.text)))
        found.append(replace(each, span=span, path=None))
    return found


def _argument(file: Path, name: str, top: Workdir) -> Span:
    blocks = parse_file(Files(top).peek(_name(file, top.root))).content({}).blocks
    block = next(block for block in blocks if block.type == "stack")
    return block.body.content({}).attributes[name].expr.span


def _name(path: Path, top: Path) -> str:
    return os.path.relpath(path, top)
