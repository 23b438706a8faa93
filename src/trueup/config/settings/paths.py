"""Which settings files hold for a root: every one in its folder and above it, however it was reached.

A file that is passed over switches its guards off. So whatever leaves a doubt is an error: a broken link, a
name that is nearly right, and a copy whose original can't be found.
"""

from __future__ import annotations

import os
import re
import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.config.settings.terragrunt import MARKER_FILE, SEARCH_VARIABLE, terragrunt_copy

_DECORATION = re.compile(r"\.(txt|json)$|[\s._-]")


def settings_paths(workdir: Workdir, name: str) -> list[Path]:
    """The files of this name that hold for a root, the nearest first.

    The search goes past the repository's top, since that may be a submodule of the one with the guards.
    """
    root, copy = workdir.root, terragrunt_copy(workdir.root, workdir.env)
    if copy and not copy.unit:
        raise error(
            "The Terragrunt unit can't be found",
            f"This folder is Terragrunt's copy of a unit, and the guards in any {name} beside or above that "
            f"unit must hold here. Set {SEARCH_VARIABLE} to the folder that holds your units. "
            f"If this is no copy, delete {copy.top / MARKER_FILE}.",
        )
    starts = [copy.unit.resolve(), copy.unit, root] if copy and copy.unit else [root, *_spellings(workdir)]
    folders = dict.fromkeys(
        Path(os.path.realpath(folder)) for start in starts for folder in (start, *start.parents)
    )
    paths = [folder / name for folder in folders if _has_file(folder, name, root)]
    if not copy:
        return paths
    # The paths in a copied file lead nowhere, so its original is read in its place. A file that came with the
    # module's source has no original here, and is read as it is.
    originals = [path for path in paths if not path.is_relative_to(copy.top)]
    texts = [_content(path) for path in originals]
    return [path for path in paths if path not in originals and _content(path) not in texts] + originals


def _spellings(workdir: Workdir) -> Iterator[Path]:
    """The root's path through the links that the user followed to it."""
    for path in (workdir.named or workdir.root, Path(workdir.env.get("PWD", ""))):
        if path.is_absolute() and workdir.root.is_relative_to(real := os.path.realpath(path)):
            yield path / workdir.root.relative_to(real)


def _has_file(folder: Path, name: str, root: Path) -> bool:
    with suppress(OSError):
        for other in os.listdir(folder):
            if other != name and _is_near_miss(other, name) and not (folder / other).is_dir():
                raise error(
                    "Misnamed settings file",
                    f"{os.path.relpath(folder / other, root)} would not be read, so no guard in it would "
                    f"hold. Name it {name}, or give it a name that is not like that one.",
                )
    if not os.path.lexists(folder / name):
        return False
    owner = (folder / name).lstat().st_uid
    if folder.stat().st_mode & stat.S_ISVTX and owner not in (0, os.geteuid(), folder.stat().st_uid):
        raise error(
            "Settings file of another user",
            f"{folder / name} belongs to another user, in a folder that all share, and could run any "
            "program. Have it removed, or work in a folder that is not below it.",
        )
    return True


@lru_cache(maxsize=4096)  # The roots of a project share the folders above them.
def _is_near_miss(other: str, name: str) -> bool:
    """Whether two names differ only in case, punctuation, an added ".txt", or letters swapped or dropped."""
    # macOS keeps a file's attributes in a twin whose name starts with "._".
    if not -2 <= len(other) - len(name) <= 6 or other.startswith("._"):
        return False
    letters = _DECORATION.sub("", other.lower())
    if letters[:1] != name[0]:
        return False
    written, wanted = Counter(letters), Counter(name.replace(".", ""))
    return not written - wanted and (wanted - written).total() <= 1


def _content(path: Path) -> bytes | Path:
    """A file that can't be read equals no other, so that it is still reported."""
    try:
        return path.read_bytes()
    except OSError:
        return path
