"""What an edit does to the other Terragrunt units of a repository.

Terragrunt renders them before and after, so that whatever reads an edited file shows.
A unit whose code is edited is then compared like any other environment, with its rendered inputs.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from trueup.base.diagnostics import TrueupError
from trueup.editing.sharing.effects import Effect
from trueup.repository.environments import Environment, environment_name
from trueup.repository.evidence import has_objects
from trueup.repository.folders import Folders, is_code_file
from trueup.repository.neighbourhood import Neighbour
from trueup.repository.opentofu import stored_states, takes_enabled
from trueup.repository.project import Checkout
from trueup.repository.terragrunt.renderings import Renderings
from trueup.repository.terragrunt.selectors import Selectors
from trueup.run.code import Code
from trueup.run.other_units import backend_root, rendered_root, without_inputs
from trueup.run.root import Root
from trueup.run.terragrunt.files import UNIT_FILES, TerragruntFiles
from trueup.run.terragrunt.rendering import Edits, Rendering
from trueup.run.terragrunt.sealing import MARK
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.values import json

_SOURCE = re.compile(r'^[^#\n]*\bsource\s*=\s*"([^"$\n]*)"', re.MULTILINE)
_UNTRUE = "its Terragrunt files run a program or need credentials"
_PATH = re.compile(r'/[^"\\]*')
_UNRENDERED = "Terragrunt can't render it"


class OtherUnit(Neighbour):
    """Another unit, or another workspace of this one. It is rendered, and never opened."""


class UnitSharing:
    """`earlier` are the edits that the root has already, and `compare` judges one environment's two codes."""

    def __init__(
        self, root: Root, top: Path, earlier: Edits, compare: Callable[[str, Code, Code], Effect]
    ) -> None:
        unit = root.code.folder.unit
        self._root = root
        self._files = unit.files if unit else TerragruntFiles(top)
        self._own = unit.folder if unit else None
        self._env = without_inputs(root.workdir.env)
        self._checkout = Checkout(top, self._env)
        self._folders = Folders.shared(self._env)
        self._selectors = Selectors(self._files, root.workdir.env, self._own)
        self._earlier = earlier
        self._compare = compare
        self._renderings = Renderings(self._files, self._env)
        self._is_private = cache(self._is_own_file)

    def has(self, neighbour: Neighbour) -> bool:
        """Whether what looks like a root is only a unit's folder, its source or its copy."""
        folder = Path(os.path.normpath(neighbour.checkout.top / neighbour.folder))
        if self._own and folder == self._root.workdir.root:
            return True
        if not self._files.units or neighbour.environment.is_listed:
            return folder in self._files.units
        # A source that has been applied by itself is a root as well.
        return folder in self._files.units or (folder in self._sources and not _has_been_run(folder))

    def shared(self, paths: Collection[Path]) -> list[Path]:
        """Those of these files that anything but this run's own unit could read."""
        return [path for path in dict.fromkeys(paths) if not self._is_private(path)]

    def readers(self, paths: Collection[Path]) -> list[OtherUnit]:
        """The other units that may read any of these real paths, after this unit's other environments."""
        shared = self.shared(paths)
        others = [
            other
            for other in self._others
            if any(not is_code_file(path) or self._may_load(other.path, path) for path in shared)
        ]
        is_chosen = self._own and all(self._selectors.is_for_one(self._own, path) for path in paths)
        return [*self._other_workspaces, *([] if is_chosen else self._other_choices), *others]

    @cached_property
    def _other_choices(self) -> list[OtherUnit]:
        """Stands for the environments that this unit serves with other values for `get_env`."""
        if not self._own or not (names := self._selectors.of(self._own)):
            return []
        folder = os.path.relpath(self._own, self._checkout.top)
        environment = Environment(f"{folder} with any other {' or '.join(names)}", folder)
        doubt = "get_env chooses among this unit's environments, and they have the same files"
        return [OtherUnit(environment, self._checkout, doubt=doubt)]

    @cached_property
    def _others(self) -> list[OtherUnit]:
        names = (os.path.relpath(unit, self._checkout.top) for unit in self._files.units if unit != self._own)
        return [OtherUnit(Environment(name, name), self._checkout) for name in names]

    @cached_property
    def _other_workspaces(self) -> list[OtherUnit]:
        if not self._own:
            return []
        root, folder = self._root, os.path.relpath(self._own, self._checkout.top)
        doubt = "it is another workspace of this unit, and has the same files"
        return [
            OtherUnit(Environment(environment_name(folder, name), folder, name), self._checkout, doubt=doubt)
            for name in root.storage.workspaces()
            if name != root.workspace
            and (name != DEFAULT_WORKSPACE or root.storage.store(name).read().objects)
        ]

    def effect(self, unit: OtherUnit, edits: Edits) -> Effect | None:
        """None if it turns out to read none of the files."""
        if unit.doubt:
            return Effect(unit.name, doubt=unit.doubt)
        shared = {path: text for path, text in edits.items() if not self._is_private(path)}
        before = self._renderings.of(unit.path, self._earlier)
        loaded = [path for path in shared if self._may_load(unit.path, path)]
        named = [
            path for path in shared if not is_code_file(path) and self._may_name(unit.path, before, path)
        ]
        if not before:
            return Effect(unit.name, doubt=_UNRENDERED) if loaded or named else None
        if named and not before.is_true:
            return Effect(unit.name, doubt=_UNTRUE)
        handed = [path for path in shared if self._is_handed_over(before, path)]
        chosen = (self._selectors.is_for_one(unit.path, path) for path in (*loaded, *named, *handed))
        if not all(chosen):
            names = " and ".join(self._selectors.of(unit.path))
            return Effect(unit.name, doubt=f"get_env chooses among its environments, by {names}")
        if not (after := self._renderings.of(unit.path, {**self._earlier, **shared})):
            return Effect(unit.name, ("makes Terragrunt fail",))
        changes = [f"changes {name}" for name in before.other_differences(after)]
        changes += [f"changes the input {name}" for name in self._changed_inputs(before, after)]
        if changes:
            return Effect(unit.name, tuple(changes))
        if not before.code_folder:
            is_read = loaded or handed
            return Effect(unit.name, doubt="its source is not in this repository") if is_read else None
        if loaded or handed or any(path.is_relative_to(before.source[0]) for path in shared if before.source):
            earlier = self._renderings.open_to(unit.path, self._earlier)
            old = rendered_root(before, self._env, earlier).code
            return self._compare(unit.name, old, rendered_root(after, self._env, {**earlier, **shared}).code)
        return Effect(unit.name) if named else None

    def takes_enabled(self, unit: OtherUnit) -> bool:
        """Whether the unit is shown to be run by an OpenTofu that has `lifecycle { enabled }`."""
        if unit.doubt or not (rendering := self._renderings.of(unit.path, self._earlier)):
            return False
        root = rendered_root(rendering, self._env, self._earlier)
        return takes_enabled(root, unit.path, lambda: stored_states(backend_root(rendering, self._env)))

    @cached_property
    def _sources(self) -> set[Path | None]:
        return {
            each.code_folder
            for unit in self._files.units
            if (each := self._renderings.of(unit, self._earlier))
        }

    def _is_own_file(self, path: Path) -> bool:
        """Whether it is this run's unit's own file, which no other reads. Most edits are, and need no run."""
        return path.parent == self._own and path.name in UNIT_FILES and not self._files.may_read_units

    def _may_load(self, unit: Path, path: Path) -> bool:
        """Whether a file may be part of the unit's code."""
        if path.parent == unit:
            return path.name not in UNIT_FILES
        if path in self._linked_in(unit):
            return True
        rendering, folder = self._renderings.of(unit, self._earlier), None
        if rendering and MARK not in str((rendering.settings.get("terraform") or {}).get("source")):
            folder = rendering.code_folder or unit
        elif source := _SOURCE.search(self._text(unit / UNIT_FILES[0])):
            folder = Path(os.path.realpath(unit / source[1]))
        if not is_code_file(path):
            return path.parent == folder or (folder is not None and path in self._linked_in(folder))
        return self._folders.may_load(folder, path) if folder else path.parent not in self._files.units

    def _linked_in(self, folder: Path) -> Iterator[Path]:
        """The files that links in a folder lead to, other than those that Terragrunt itself evaluates."""
        names = (name for name in self._folders.listing(folder)[0] if not name.endswith(".hcl"))
        return (self._folders.real_path(folder / name) for name in names)

    def _is_handed_over(self, rendering: Rendering, path: Path) -> bool:
        """Whether the unit's module may read a data file for itself, though no input would change."""
        if is_code_file(path) or path.name in UNIT_FILES:
            return False
        words = rendering.extra_arguments("plan")[0]
        given = json.dumps([dict(rendering.inputs), dict(rendering.generated), words]).decode()
        folders = (Path(os.path.normpath(text)) for text in _PATH.findall(given))
        if path.name in given or any(
            folder.is_relative_to(self._files.top) and path.is_relative_to(folder) for folder in folders
        ):
            return True
        modules = self._folders.with_modules(rendering.code_folder) if rendering.code_folder else []
        return any(path.name in each.text for module in modules for each in self._folders.sources(module))

    def _may_name(self, unit: Path, rendering: Rendering | None, path: Path) -> bool:
        """Whether the unit's Terragrunt files may read a file, going by their text."""
        if unit.is_relative_to(path.parent) or (rendering and rendering.includes(path)):
            return True
        above = re.compile(rf'find_in_parent_folders\(\s*"{re.escape(path.name)}"')
        others = (file for file in self._files.paths if file.name not in UNIT_FILES or file.parent == unit)
        # A name that is put together, as in "${local.env}.yaml", may be any with that ending.
        ending = f"}}{path.suffix}"
        texts = (above.sub("", self._text(file)) for file in others)
        return any(path.name in text or (bool(path.suffix) and ending in text) for text in texts)

    def _changed_inputs(self, before: Rendering, after: Rendering) -> Iterator[str]:
        """Those that the unit's module has a variable for, or all of them if that can't be told."""
        names = [n for n in {**before.inputs, **after.inputs} if before.inputs.get(n) != after.inputs.get(n)]
        declared: Collection[str] = names
        if names and before.code_folder:
            with suppress(TrueupError):
                declared = rendered_root(after, self._env, self._earlier).module.variables
        for name in names:
            if MARK in name:
                yield "that a dependency gives"
            elif name in declared:
                yield name

    def _text(self, path: Path) -> str:
        return self._files.texts.get(path) or ""


def _has_been_run(folder: Path) -> bool:
    return has_objects(folder) or (folder / ".terraform" / "terraform.tfstate").exists()
