"""Where a repository begins, and which copy of it a command works in."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from trueup.run.root import Root


class Checkout(NamedTuple):
    """Where the code is, and the environment variables that it runs with."""

    top: Path
    env: Mapping[str, str]
    is_shared: bool = True
    """Whether every worker sees these very files."""


def project_top(root: Root) -> Path:
    """The repository's top, or else the highest of the settings' folders and the one that `-chdir` left."""
    folder = root.code.folder.home
    above = (folder, *folder.parents)
    if repository := next((each for each in above if (each / ".git").exists()), None):
        return repository
    known = {root.workdir.cwd.resolve(), *(file.path.parent for file in root.settings.files)} - {
        Path(folder.anchor)
    }
    if unit := root.code.folder.unit:
        known.add(unit.files.top)
    return next((each for each in reversed(above) if each in known), folder)
