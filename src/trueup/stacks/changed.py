"""The units that a change in git touches."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from trueup.base.diagnostics import Diagnostic, TrueupError, error, warning
from trueup.base.git import Git
from trueup.base.workdir import Workdir
from trueup.config.settings.file import FILE_NAME
from trueup.repository.environments import Environment
from trueup.repository.folders import Folders

_CODE = (".tf", ".tofu", ".tf.json", ".tofu.json")
_INPUTS = (*_CODE, ".tfvars", ".tfvars.json", FILE_NAME)
# A whole path in a string, or the fixed start of one that is given to a file function.
_START = r'"(?:\$\{path\.(?:module|root)\}/)?'
_PATH = re.compile(rf'{_START}(\.\./[^"$\n]+)"|file\w*\(\s*{_START}([^"$\n]+)')


class Changes:
    """What differs between the work tree and the commit where it parted from `ref`."""

    def __init__(self, top: Workdir, ref: str) -> None:
        self._top = top
        self._folders = Folders(top.env)
        if not ref or ref.startswith("-"):
            raise error(
                "Invalid -changed-since", "Name a branch, a tag or a commit. None starts with a dash."
            )
        git = Git(top.root, top.env, _git_failure)
        home = Path(git("rev-parse", "--show-toplevel"))
        commit = git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        base = git("merge-base", commit, "HEAD")
        diff = ("diff", "--name-only", "--no-renames", "--no-relative", "--no-ext-diff", "-z", base, "--")
        names = git("-C", str(home), *diff).split("\0")
        # Runs leave files of their own, so of those that git doesn't track only code counts.
        new = git("-C", str(home), "ls-files", "--others", "--exclude-standard", "-z").split("\0")
        names += (name for name in new if name.endswith(_INPUTS) and "/.terraform/" not in f"/{name}")
        self._files = {home / name for name in names if name}
        self._parents = {parent for file in self._files for parent in file.parents}
        self._owners = set(map(self._owner, {file.parent for file in self._files}))

    def touched(self, units: Iterable[Environment], var_files: Sequence[str] = ()) -> list[str]:
        """`var_files` are those that every unit reads."""
        return [unit.name for unit in units if self._touches(unit, var_files)]

    def abandoned(self) -> Iterator[Diagnostic]:
        """A warning for each folder that has lost all of its code."""
        for folder in sorted({file.parent for file in self._files if file.name.endswith(_CODE)}):
            if folder.is_relative_to(self._top.root) and not self._folders.code_files(folder):
                yield warning(
                    f"{os.path.relpath(folder, self._top.root)} was removed",
                    "If it was a root, no stack command will destroy its objects. To do so, check out a "
                    'commit that has it, and run "trueup destroy" there.',
                )

    def _touches(self, unit: Environment, var_files: Sequence[str]) -> bool:
        folders = [self._path(name) for name in unit.folders]
        if not self._owners.isdisjoint(folders):
            return True
        # A submodule is listed as one file, and a settings file that has gone was in force before.
        root = self._path(unit.folder)
        above = [parent for folder in folders for parent in (folder, *folder.parents)]
        gone = [file for parent in root.parents if not (file := parent / FILE_NAME).exists()]
        if not self._files.isdisjoint([*above, *gone]):
            return True
        named = [self._top.root / name for name in (*unit.var_files, *unit.files, *var_files)]
        for folder in folders:
            named += (file for file in folder.glob("*") if file.is_symlink())
            for source in self._folders.sources(folder):
                named += (start / path for path in _paths(source.text) for start in {folder, root})
        spellings = {Path(spell(path)) for path in named for spell in (os.path.normpath, os.path.realpath)}
        return not (self._files.isdisjoint(spellings) and self._parents.isdisjoint(spellings))

    def _owner(self, folder: Path) -> Path | None:
        """A template or a script belongs to the nearest module above it."""
        return next((each for each in (folder, *folder.parents) if self._folders.code_files(each)), None)

    def _path(self, name: str) -> Path:
        return (self._top.root / name).resolve()


def _git_failure(said: str) -> TrueupError:
    return error(
        "Failed to ask git what has changed",
        f"{said or 'The two commits have no ancestor in common'}\n\n-changed-since needs a repository that "
        "has the branch, tag or commit, and the history since. A shallow clone may lack them.",
    )


def _paths(text: str) -> Iterator[str]:
    for found in _PATH.finditer(text):
        path = found[1] or found[2]
        if "\0" not in path:
            # "../policies/${name}.json" may be any file of that folder.
            yield os.path.dirname(path) if text.startswith("$", found.end()) else path
