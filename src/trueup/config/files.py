"""The configuration's files: read from disk once and remembered, or replayed from a saved plan."""

from __future__ import annotations

import os
import posixpath
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trueup.base.diagnostics import Source, TrueupError, error
from trueup.base.workdir import Workdir
from trueup.config.model import ModuleRequest
from trueup.hcl.syntax.drafts import draft_source, parse_shared
from trueup.hcl.syntax.json import parse_json_body
from trueup.hcl.syntax.parser import parse_body
from trueup.hcl.syntax.tree import Body

MAX_FILE_BYTES = 64 << 20
SNAPSHOT_VERSION = 1


class Files:
    """Names are relative to the root, with forward slashes. `overlay` adds files, or replaces their text."""

    def __init__(self, workdir: Workdir, overlay: Mapping[str, str] | None = None) -> None:
        self.workdir = workdir
        self.sources: dict[str, Source] = {}
        """Every file that `read` has given."""
        self.module_folders: dict[str, str] = {}
        """Where `load_config` found each module, by the names of the calls that lead to it: `app.db`."""
        self._overlay = {posixpath.normpath(name): text for name, text in (overlay or {}).items()}
        self._overlaid_names: defaultdict[str, set[str]] = defaultdict(set)
        for folder, name in map(posixpath.split, self._overlay):
            self._overlaid_names[folder or "."].add(name)
        self._on_disk = True
        self._listings: dict[str, list[str]] = {}
        self._contents: dict[Path, bytes] = {}
        self._decoded: dict[str, Source] = {}
        self._trees: dict[Source, Body] = {}

    def edited(self, overlay: Mapping[str, str]) -> Files:
        """These files with more text laid over them. What either reads from disk, both have for good."""
        files = Files(self.workdir, {**self._overlay, **overlay})
        files._on_disk, files._listings, files._contents = self._on_disk, self._listings, self._contents
        files._decoded, files._trees = self._decoded, self._trees
        return files

    @classmethod
    def from_snapshot(cls, workdir: Workdir, data: Any) -> Files:
        """Files that never touch the disk. Load them with their own `locate`."""
        match data:
            case {"version": version, "files": dict(texts), "modules": dict(folders)} if (
                version == SNAPSHOT_VERSION
                and all(isinstance(text, str) for text in [*texts.values(), *folders.values()])
            ):
                files = cls(workdir, texts)
                files.module_folders = dict(folders)
                files._on_disk = False
                return files
        raise _bad_snapshot("is damaged, or was written by a newer trueup")

    def snapshot(self) -> dict[str, Any]:
        """The files that were read and the modules' folders, as plain JSON data."""
        texts = {name: source.text for name, source in sorted(self.sources.items())}
        return {"version": SNAPSHOT_VERSION, "files": texts, "modules": dict(self.module_folders)}

    def locate(self, request: ModuleRequest) -> str:
        """The folder that a module had when it was last loaded from these files."""
        key = ".".join(request.path)
        if key not in self.module_folders:
            raise _bad_snapshot(f'lacks the module "{key}"')
        return self.module_folders[key]

    def names(self, folder: str) -> list[str]:
        """The names of the files directly in a folder, sorted, without the folder."""
        folder = posixpath.normpath(folder)
        names = set(self._overlaid_names[folder])
        if self._on_disk:
            try:
                if folder not in self._listings:
                    with os.scandir(self.workdir.root / folder) as entries:
                        self._listings[folder] = [entry.name for entry in entries if not entry.is_dir()]
                names.update(self._listings[folder])
            except (OSError, ValueError) as problem:
                if not names:
                    detail = f"The folder {folder} can't be read: {_reason(problem)}."
                    raise error("Unreadable module directory", detail) from None
        return sorted(names)

    def read(self, name: str) -> Source:
        name = posixpath.normpath(name)
        if name not in self.sources:
            self.sources[name] = self.peek(name)
        return self.sources[name]

    def parse(self, name: str) -> Body:
        """Read a file and give its syntax tree. Every edited copy that has the same text shares the tree."""
        source = self.read(name)
        if source.name in self._overlay:
            return parse_json_body(source) if name.endswith(".json") else parse_shared(source)
        if source not in self._trees:
            self._trees[source] = parse_file(source)
        return self._trees[source]

    def peek(self, name: str) -> Source:
        """Read a file that must stay out of the snapshot, as one with variables' values must."""
        text = self._overlay.get(posixpath.normpath(name))
        if text is not None:
            return draft_source(name, text)
        if name in self._decoded:
            return self._decoded[name]
        if not self._on_disk:
            raise _bad_snapshot(f"lacks the file {name}")
        if (path := self.workdir.root / name) not in self._contents:
            try:
                with open(path, "rb") as file:
                    self._contents[path] = file.read(MAX_FILE_BYTES + 1)
            except (OSError, ValueError) as problem:
                raise error("Failed to read file", f"{name} can't be read: {_reason(problem)}.") from None
        if len(data := self._contents[path]) > MAX_FILE_BYTES:
            raise error(
                "File too large", f"{name} is over the limit of {MAX_FILE_BYTES >> 20} MiB. Split it."
            )
        self._decoded[name] = Source.decode(name, data)
        return self._decoded[name]


def parse_file(source: Source) -> Body:
    """Parse a file in the syntax that its name calls for."""
    return parse_json_body(source) if source.name.endswith(".json") else parse_body(source)


def _reason(problem: OSError | ValueError) -> str:
    return (getattr(problem, "strerror", None) or str(problem)).lower()


def _bad_snapshot(fault: str) -> TrueupError:
    return error("Invalid saved configuration", f"The configuration in the saved plan {fault}. Plan again.")
