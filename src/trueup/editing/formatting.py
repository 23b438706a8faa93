"""Finds the files that `fmt` covers, and what the standard style makes of each."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from trueup.base.diagnostics import Source, error
from trueup.editing.diffs import unified_diff
from trueup.hcl.writing.format import format_source

SUFFIXES = (".tf", ".tofu", ".tfvars", ".tftest.hcl", ".tofutest.hcl", ".tfmock.hcl", ".tfquery.hcl")


class Formatted(NamedTuple):
    name: str
    before: str
    after: str

    @classmethod
    def of(cls, name: str, data: bytes) -> "Formatted":
        source = Source.decode(name, data)
        return cls(name, source.text, format_source(source))

    @property
    def differs(self) -> bool:
        return self.before != self.after

    def diff(self) -> str:
        return unified_diff(self.before, self.after, f"old/{self.name}", f"new/{self.name}")


def formattable_files(root: Path, target: str, recursive: bool) -> Iterator[str]:
    """The names of the files that a file or folder stands for, relative to the root where that is shorter."""
    path = root / target
    if path.is_dir():
        for entry in sorted(path.iterdir()):
            if entry.name.startswith("."):
                continue
            if entry.is_file() and entry.name.endswith(SUFFIXES):
                yield os.path.relpath(entry, root)
            elif recursive and entry.is_dir() and not entry.is_symlink():
                yield from formattable_files(root, str(entry), recursive)
    elif not path.exists():
        raise error(f"No file or directory at {target}", "Name files or folders that exist.")
    elif target.endswith(SUFFIXES):
        yield os.path.relpath(path, root)
    else:
        raise error(f"{target} can't be formatted", f"fmt takes files that end in {', '.join(SUFFIXES)}.")
