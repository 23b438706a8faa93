"""Finds the Terragrunt unit that a folder is a copy of.

Terragrunt runs the tool in DOWNLOAD_DIR/UNIT/SOURCE, or below it, and passes no word of where the unit is.
UNIT is a digest of the unit's path, so a folder can be proved to be the unit. The search for it starts where
the copy lies and where Terragrunt was run.
"""

from __future__ import annotations

import base64
import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

UNIT_FILE = "terragrunt.hcl"
SEARCH_VARIABLE = "TRUEUP_TERRAGRUNT_DIR"
CACHE_FOLDER = ".terragrunt-cache"
MARKER_FILE = ".terragrunt-source-version"
STACK_FILE = "terragrunt.stack.hcl"
STACK_FOLDER = ".terragrunt-stack"
"""It holds the units that Terragrunt generates from a `STACK_FILE`."""

_MOST_WRAPPERS = 3
_MOST_FOLDERS = 100_000


class TerragruntCopy(NamedTuple):
    top: Path
    """Where the source was put. The folder that is run may lie below it."""
    unit: Path | None
    """The folder of the unit's own `terragrunt.hcl`, or None if it can't be found."""


def terragrunt_copy(folder: Path, env: Mapping[str, str]) -> TerragruntCopy | None:
    """The copy that a folder lies in, or None if it lies in none."""
    for top in (folder, *folder.parents):
        if top.parent.parent.name == CACHE_FOLDER or os.path.isfile(top / MARKER_FILE):
            return TerragruntCopy(top, _find_unit(top, env) or _owner_of_cache(folder, top))
    return None


def folder_digest(text: str) -> str:
    """The name of the folder that Terragrunt makes for a unit's path or a source's address."""
    digest = hashlib.sha1(os.fsencode(text), usedforsecurity=False).digest()
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


def callers_folder() -> Path | None:
    """The folder that the Terragrunt above this process was started in, on systems that have /proc."""
    return next((folder for folder, _ in _callers()), None)


def _find_unit(top: Path, env: Mapping[str, str]) -> Path | None:
    searched = {top.parent.parent}
    for start in _starts(top, env):
        for candidate in islice(_folders_around(Path(os.path.normpath(start)), searched), _MOST_FOLDERS):
            if folder_digest(str(candidate)) == top.parent.name:
                return candidate
    return None


def _owner_of_cache(folder: Path, top: Path) -> Path | None:
    """The unit that holds the cache, for when Terragrunt reached it by a path that is not known here."""
    if top.parent.parent.name != CACHE_FOLDER:
        return None
    owner, copy = top.parents[2], folder / UNIT_FILE
    # Many units may share a cache of this name, but each copy has its own unit's file.
    with suppress(OSError):
        if not (top / MARKER_FILE).exists() or copy.read_bytes() == (owner / UNIT_FILE).read_bytes():
            return owner
    return None


def _starts(top: Path, env: Mapping[str, str]) -> Iterator[Path]:
    """Folders that the unit may be in or near, the likeliest first."""
    above_cache = top.parent.parent.parent
    if os.path.exists(above_cache / UNIT_FILE):
        yield above_cache
    # Terragrunt leaves PWD as it found it, but a shell script between it and trueup does not.
    shell = Path(env.get("PWD") or top)
    names = (SEARCH_VARIABLE, "TG_WORKING_DIR", "TERRAGRUNT_WORKING_DIR")
    named = [shell / env[name] for name in names if env.get(name)]
    starts = [*named, *_folders_of_callers(shell), shell]
    # A download folder outside the project, such as one in the home folder, says nothing of where that is.
    starts += [folder for folder in top.parents if os.path.lexists(folder / ".git")]
    for start in starts:
        if start.is_absolute() and not Path(os.path.realpath(start)).is_relative_to(top):
            yield start


def _folders_of_callers(shell: Path) -> Iterator[Path]:
    """Where the nearest Terragrunt above this process was told to work."""
    for folder, words in _callers():
        named = [value for flag, value in pairwise(words) if flag.endswith("-working-dir")]
        # The digest is of the path as the shell spelt it, links and all.
        start = shell if shell.resolve() == folder else folder
        yield from (start / name for name in named or ["."])


def _callers() -> Iterator[tuple[Path, list[str]]]:
    """The folder and the words of the nearest Terragrunt above this process, on systems that have /proc."""
    process = Path("/proc", str(os.getppid()))
    with suppress(OSError):
        for _ in range(_MOST_WRAPPERS + 1):
            words = os.fsdecode((process / "cmdline").read_bytes()).replace("-dir=", "-dir\0").split("\0")
            if "terragrunt" in os.path.basename(words[0]):
                yield (process / "cwd").readlink(), words
                return
            process = Path(
                "/proc", os.fsdecode((process / "stat").read_bytes()).rpartition(")")[2].split()[1]
            )


def _folders_around(start: Path, searched: set[Path]) -> Iterator[Path]:
    """A folder, those below it, and then the rest of its project, where the units that it needs are."""
    above = [start, *start.parents]
    repositories = [folder for folder in above if os.path.lexists(folder / ".git")]
    tops = repositories or [folder for folder in above if any(folder.glob("*.hcl"))] or [start]
    for folder in above[: above.index(tops[-1]) + 1]:
        yield folder
        for parent, names, _ in os.walk(folder) if folder not in searched else ():
            searched.add(Path(parent))
            names[:] = [
                name for name in names if _may_hold_units(name) and Path(parent, name) not in searched
            ]
            yield from (Path(parent, name) for name in names)


def _may_hold_units(name: str) -> bool:
    return name not in (CACHE_FOLDER, ".git", ".terraform", ".venv", "node_modules")
