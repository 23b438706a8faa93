"""A scratch tree that looks like the whole file system, but for some files that have other text."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from trueup.config.settings.terragrunt import CACHE_FOLDER


class Mirror:
    """A real path lies at the same path below `top`, so relative paths and searches upward hold.

    Only the folders on the way to a file with other text are made. All else in them is a link.
    """

    def __init__(self, top: Path, texts: Mapping[Path, str], folders: Collection[Path] = ()) -> None:
        """`folders` are made too, so that a program can work in them."""
        self.top = top
        made = {parent for path in (*texts, *folders) for parent in path.parents}
        made.update(folders)
        for folder in sorted(made):
            self.place(folder).mkdir(exist_ok=True)
            with suppress(PermissionError, FileNotFoundError), os.scandir(folder) as entries:
                for entry in entries:
                    path = Path(entry.path)
                    if path not in made and path not in texts and entry.name != CACHE_FOLDER:
                        # A link of the user's must not lead out, to a file that has other text here.
                        target = self.place(Path(os.path.realpath(path))) if entry.is_symlink() else path
                        self.place(path).symlink_to(target)
        for path, text in texts.items():
            with self.place(path).open("xb") as file:
                file.write(text.encode())

    def place(self, path: Path) -> Path:
        return self.top / path.relative_to(path.anchor)

    def as_real(self, text: str) -> str:
        """A text with each path into the mirror turned into the real one."""
        return text.replace(str(self.top), "")
