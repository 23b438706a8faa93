"""The files that Terragrunt may read in a repository, found without running it."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from trueup.base.diagnostics import Source, TrueupError
from trueup.config.files import MAX_FILE_BYTES
from trueup.config.settings.file import FILE_NAME
from trueup.config.settings.terragrunt import MARKER_FILE, STACK_FOLDER, UNIT_FILE

UNIT_FILES = UNIT_FILE, f"{UNIT_FILE}.json"

_OF_OTHER_TOOLS = re.compile(rf"\..*|{re.escape(FILE_NAME)}|.*\.(tf|tofu)(test|query|mock)\.hcl|.*\.pkr\.hcl")
_READING = re.compile(r'read_terragrunt_config\s*\(.*|\binclude\s*(?:"[^"\n]*"\s*)?\{[^}]*?\bpath\s*=.*')
_OTHER_THAN_A_UNIT = re.compile(r'(?<!terragrunt)\.hcl"')


def is_unit(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in UNIT_FILES)


def unit_folders(top: Path) -> list[Path]:
    return sorted({path.parent for path in _hcl_files(top) if path.name in UNIT_FILES})


def repository_top(folder: Path) -> Path:
    """The top of the git repository, or else the highest folder with a file that a unit could include."""
    above = (folder, *folder.parents)
    repository = next((each for each in above if os.path.lexists(each / ".git")), None)
    return repository or next((each for each in reversed(above[:-1]) if any(_hcl_in(each))), folder)


class TerragruntFiles:
    """Those under a folder and above it, each read once."""

    def __init__(self, top: Path) -> None:
        self.top = top

    @cached_property
    def paths(self) -> list[Path]:
        return [*_hcl_files(self.top), *(path for folder in self.top.parents for path in _hcl_in(folder))]

    @cached_property
    def units(self) -> list[Path]:
        inside = (path for path in self.paths if path.is_relative_to(self.top))
        return sorted({path.parent for path in inside if path.name in UNIT_FILES})

    @cached_property
    def texts(self) -> Mapping[Path, str | None]:
        """None for a file that can't be read as text."""
        return {path: file_text(path) for path in self.paths}

    def mention(self, word: str) -> bool:
        return any(word in text for text in self.texts.values() if text)

    def with_readers(self, paths: Collection[Path]) -> set[Path]:
        """These files, and those that may read one of them at any remove, going by names in their text."""
        found, pending = set(paths), list(paths)
        while pending:
            path = pending.pop()
            if path.name in UNIT_FILES:
                names = ["read_terragrunt_config"] if self.may_read_units else []
            else:
                # A name that is put together, as in "${local.env}.hcl", may be any.
                names = [path.name, "}.hcl"]
            readers = {other for other, text in self.texts.items() if any(n in (text or "") for n in names)}
            pending += readers - found
            found |= readers
        return found

    @cached_property
    def may_read_units(self) -> bool:
        """Whether a file may include or read a unit's own file. If not, that file is its unit's alone."""
        readings = (found[0] for text in self.texts.values() for found in _READING.finditer(text or ""))
        is_linked = any(path.is_symlink() or path.suffix == ".json" for path in self.paths)
        return is_linked or not all(map(_OTHER_THAN_A_UNIT.search, readings))


def file_text(path: Path) -> str | None:
    """A file's text, or None if it can't be read as text."""
    with suppress(OSError, TrueupError):
        if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            return Source.decode(path.name, path.read_bytes()).text
    return None


def _hcl_files(top: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(top):
        if MARKER_FILE in names:
            inner.clear()
            continue
        inner[:] = sorted(
            name for name in inner if name == STACK_FOLDER or not (name[0] == "." or name == "node_modules")
        )
        yield from (Path(folder, name) for name in sorted(names) if _is_terragrunts(name))


def _hcl_in(folder: Path) -> Iterator[Path]:
    with suppress(OSError):
        yield from (folder / name for name in sorted(os.listdir(folder)) if _is_terragrunts(name))


def _is_terragrunts(name: str) -> bool:
    return name.endswith((".hcl", ".hcl.json")) and not _OF_OTHER_TOOLS.fullmatch(name)
