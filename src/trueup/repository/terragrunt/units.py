"""The units under a folder, with what each depends on and reads."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.config.settings.terragrunt import UNIT_FILE
from trueup.run.terragrunt import program
from trueup.run.terragrunt.arguments import variable_flags
from trueup.run.terragrunt.files import UNIT_FILES, TerragruntFiles, repository_top, unit_folders
from trueup.run.terragrunt.rendering import Rendering, render_all

_COMMANDS = "plan", "apply", "destroy"
_CODE_READ = re.compile(r'file\(\s*"(?:\$\{[^}]*\})?([\w./-]+\.tf)"')
_FILE_NAME = re.compile(r'["}]([\w./-]+\.\w+)"')


class Listed(NamedTuple):
    """A unit as `terragrunt find` tells of it."""

    dependencies: tuple[Path, ...]
    reads: tuple[Path, ...]
    """The files that its `include` and `locals` blocks read."""
    includes: tuple[Path, ...]
    is_excluded: bool
    """Whether an `exclude` block keeps it out of the command."""


def list_units(top: Workdir, commands: Collection[str]) -> dict[Path, Listed]:
    """In Terragrunt's order. As in any run of Terragrunt, the units' `run_cmd` calls in `locals` are made."""
    entries = _find(top, "--dag", "--dependencies", "--include", "--reading", "--exclude")
    excluding = any(entry.get("exclude", {}).get("if") for entry in entries.values())
    queues = [_find(top, f"--queue-construct-as={command}") for command in commands if excluding]
    return {
        folder: Listed(
            tuple(_path(top, name) for name in entry.get("dependencies", ())),
            tuple(_path(top, name) for name in entry.get("reading", ())),
            tuple(_path(top, name) for name in entry.get("include", {}).values()),
            any(folder not in queue for queue in queues),
        )
        for folder, entry in entries.items()
    }


def _find(top: Workdir, *flags: str) -> Mapping[Path, Any]:
    done = program.ask(["find", "--json", *flags], top.root, top.env)
    # A program that `run_cmd` starts may print before the list does.
    start = done.stdout.rfind("\n[") + 1
    try:
        entries = None if done.returncode else json.loads(done.stdout[start:])
    except ValueError:
        entries = None
    if not isinstance(entries, list):
        said = program.last_words(done.stderr.splitlines())
        raise error("Terragrunt can't list the units", f'"terragrunt find" said:\n{said}')
    return {_path(top, entry["path"]): entry for entry in entries if entry["type"] == "unit"}


def _path(top: Workdir, name: str) -> Path:
    return Path(os.path.normpath(top.root / name))


class Units:
    """What the search for roots needs to know of the units under a folder. Terragrunt runs only if needed."""

    def __init__(self, top: Workdir, commands: Collection[str] = ()) -> None:
        """`commands` are those of Terragrunt's that will be run in them."""
        self._top = top
        self._commands = commands
        self.folders = unit_folders(top.root)

    @cached_property
    def listed(self) -> dict[Path, Listed]:
        return list_units(self._top, self._commands)

    @cached_property
    def renderings(self) -> dict[Path, Rendering]:
        return render_all(self._files, self._top.env, {})

    @cached_property
    def _files(self) -> TerragruntFiles:
        return TerragruntFiles(repository_top(self._top.root))

    @cached_property
    def sources(self) -> dict[Path, Path]:
        """Each local folder that a unit takes its code from, with one such unit or file of Terragrunt's."""
        if not self.folders or not shutil.which("terragrunt", path=self._top.env.get("PATH")):
            return {}
        sources = {code: unit for unit, each in self.renderings.items() if (code := each.code_folder)}
        # A generate block often takes its text from a .tf file, whose folder is no root for that.
        for path, text in self._files.texts.items():
            for name in _CODE_READ.findall(text or ""):
                sources.setdefault(Path(os.path.realpath(path.parent / name.lstrip("/"))).parent, path)
        return sources

    def code_folder(self, unit: Path) -> Path | None:
        return self.renderings[unit].code_folder if unit in self.renderings else None

    def files_of(self, unit: Path) -> list[Path]:
        """The files outside its code that decide what a unit does, as far as they are known."""
        rendering, read = self.renderings.get(unit), list(self.listed[unit].reads)
        if rendering:
            words = (word for command in _COMMANDS for word in rendering.extra_arguments(command)[0])
            read += (unit / text for kind, text in variable_flags(list(words)) if kind == "var-file")
        # `find` misses what is read outside `locals`, so a file also counts if one that does has its name.
        known = [*(unit / name for name in UNIT_FILES if (unit / name).exists()), *read]
        for path in known:
            for name in _FILE_NAME.findall(self._files.texts.get(path) or ""):
                starts = (path.parent, unit, *unit.parents)
                places = (Path(os.path.normpath(start / name.lstrip("/"))) for start in starts)
                known += {place for place in places if place not in known and os.path.isfile(place)}
        return sorted(set(known))

    def is_only_included(self, unit: Path) -> bool:
        """Whether its file is the parent of other units' files, as in older layouts."""
        return any(unit / UNIT_FILE in other.includes for other in self.listed.values())
