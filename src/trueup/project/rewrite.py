"""Edits to several of a root's files: tried in memory, shown as a diff, and written all or nothing."""

from __future__ import annotations

import os
import posixpath
import stat
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from trueup.diagnostics import Source, Span, disk_errors, error
from trueup.hcl.edit import Edit, Editor, apply_edits
from trueup.hcl.parser import parse_body
from trueup.hcl.tree import Block, NativeBody
from trueup.install.sources import LocalPath, parse_source
from trueup.project.diffs import unified_diff
from trueup.project.masking import SourceMasker
from trueup.project.root import Root
from trueup.state.disk import staged, sync_folder


class FileChange(NamedTuple):
    name: str
    """Relative to the root, unless the user named the file by an absolute path."""
    before: str | None
    """None for a new file."""
    after: str


@dataclass
class _Draft:
    source: Source
    is_new: bool = False
    editor: Editor | None = None
    splices: list[Edit] = field(default_factory=list)

    @cached_property
    def body(self) -> NativeBody:
        return parse_body(self.source)

    def text(self) -> str:
        if self.editor and self.splices:
            raise ValueError(f"{self.source.name} has both structural edits and splices")
        return self.editor.text() if self.editor else apply_edits(self.source, self.splices)


class Rewrite:
    """Gathers edits to files as `root` read them. Bad code, and edits that overlap, raise ValueError."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self._drafts: dict[str, _Draft] = {}
        self._downloaded = {
            config.folder
            for call in root.config.walk()
            if call.parent and not isinstance(parse_source(call.source), LocalPath)
            for config in call.walk()
        }

    def obstacle(self, name: str) -> str | None:
        """Why a file must not be edited, as a clause, or None if it may be."""
        path, workdir = self._path(name), self.root.workdir
        if posixpath.dirname(name) in self._downloaded or path.is_relative_to(workdir.data_dir.resolve()):
            return f"{name} belongs to a downloaded module"
        if (workdir.root / name).exists() and not path.is_file():
            return f"{name} is not a regular file"
        return None

    def editor(self, source: Source) -> Editor:
        """The one editor of a file in the native syntax. Pass it nodes of the root's own syntax trees."""
        if source.name.endswith(".json"):
            raise error("Can't edit this file", f"{source.name} is in the JSON syntax. Change it by hand.")
        draft = self._draft(source)
        draft.editor = draft.editor or Editor(source)
        return draft.editor

    def splice(self, span: Span, text: str) -> None:
        """Replace any text, in either syntax. A file takes splices or an `editor`, but not both."""
        self._draft(span.source).splices.append(Edit(span, text))

    def append_block(self, name: str, code: str) -> None:
        """Add a block at the end of a file, which is created if there is none."""
        name = posixpath.normpath(name)
        if name in self._drafts:
            source = self._drafts[name].source
        elif name in self.root.overlay or os.path.lexists(self.root.workdir.root / name):
            source = self.root.files.sources.get(name) or self.root.files.peek(name)
        else:
            source = Source(name, "")
            self._draft(source).is_new = True
        self.editor(source).append_block(self._draft(source).body, code)

    def remove_block(self, block: Block) -> None:
        """Take out a block at the top of a file."""
        source = block.span.source
        self.editor(source).remove_block(self._draft(source).body, block)

    def changes(self) -> list[FileChange]:
        """The files whose text would differ, by name."""
        texts = ((name, draft, draft.text()) for name, draft in sorted(self._drafts.items()))
        found = [
            FileChange(name, None if draft.is_new else draft.source.text, text)
            for name, draft, text in texts
            if text != draft.source.text
        ]
        if len({self._path(change.name) for change in found}) < len(found):
            raise ValueError("one file is edited under two names")
        return found

    def overlay(self) -> dict[str, str]:
        """For `Root.with_overlay`. A file that is linked into several modules changes in all of them."""
        changes = self.changes()
        texts = {self._path(change.name): change.after for change in changes}
        originals = {change.before for change in changes}
        twins = [name for name, source in self.root.files.sources.items() if source.text in originals]
        names = [*twins, *(change.name for change in changes)]
        return {name: texts[path] for name in names if (path := self._path(name)) in texts}

    def diff(self, secrets: Collection[str] = ()) -> str:
        """A unified diff that hides sensitive variables' values, and any literal among `secrets`."""
        masker = SourceMasker(self.root.config, secrets)
        return "".join(
            unified_diff(
                masker.mask(Source(name, before or "")),
                masker.mask(Source(name, after)),
                "/dev/null" if before is None else f"a/{name}",
                f"b/{name}",
            )
            for name, before, after in self.changes()
        )

    def write(self) -> list[str]:
        """Write every file or none, and give their names. It raises if any is no longer as it was read."""
        changes = {self._path(change.name): change for change in self.changes()}
        with disk_errors("Failed to write the edits"), ExitStack() as stack:
            _check_untouched(changes)
            new = {path: _stage(stack, path, path, change.after) for path, change in changes.items()}
            # The way back is on the disk first, so that a full disk can't strand the edit half way.
            old = {
                path: _stage(stack, path.with_name(f"{path.name}.old"), path, change.before)
                for path, change in changes.items()
                if change.before is not None
            }
            _check_untouched(changes)
            _swap(new, old)
        return [change.name for change in changes.values()]

    def _draft(self, source: Source) -> _Draft:
        name = posixpath.normpath(source.name)
        if name not in self._drafts:
            if obstacle := self.obstacle(name):
                raise error("Can't edit this file", f"{obstacle}. Change it where it comes from.")
            self._drafts[name] = _Draft(source)
        return self._drafts[name]

    def _path(self, name: str) -> Path:
        return Path(os.path.realpath(self.root.workdir.root / name))


def is_writable(path: Path) -> bool:
    """The superuser may write any file, but one with no write bit is not meant to be."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


def _check_untouched(changes: Mapping[Path, FileChange]) -> None:
    for path, (name, before, _) in changes.items():
        now = path.read_bytes() if path.exists() else None
        if now != (None if before is None else before.encode()):
            detail = f"{name} is no longer as trueup read it, so no file was written. Run the command again."
            raise error("File changed meanwhile", detail)
        if now is not None and not is_writable(path):
            raise error("File is read-only", f"{name} can't be written, so no file was. Make it writable.")


def _stage(stack: ExitStack, beside: Path, original: Path, text: str) -> Path:
    """A finished copy with the original's mode, waiting to be renamed."""
    mode = stat.S_IMODE(original.stat().st_mode) if original.exists() else None
    draft, descriptor = stack.enter_context(staged(beside, text.encode(), 0o666 if mode is None else mode))
    if mode is not None:
        os.fchmod(descriptor, mode)
    return draft


def _swap(new: Mapping[Path, Path], old: Mapping[Path, Path]) -> None:
    with ExitStack() as undo:
        for path, draft in new.items():
            draft.replace(path)
            if path in old:
                undo.callback(old[path].replace, path)
            else:
                undo.callback(path.unlink)
        undo.pop_all()
    for folder in {path.parent for path in new}:
        sync_folder(folder)
