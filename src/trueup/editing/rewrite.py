"""Edits to several of a root's files: tried in memory, shown as a diff, and written all or nothing."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from weakref import WeakKeyDictionary

from trueup.base.diagnostics import Source, Span, error
from trueup.editing.copies import throwaway_reason
from trueup.editing.diffs import unified_diff
from trueup.hcl.syntax.drafts import parse_shared
from trueup.hcl.syntax.tree import Block, NativeBody
from trueup.hcl.writing.edit import Edit, Editor, apply_edits
from trueup.install.packages.sources import LocalPath, parse_source
from trueup.repository.project import project_top
from trueup.run.code import Code
from trueup.run.edit_record import FileChange, write_changes
from trueup.run.root import Root
from trueup.secrets.edits import adds_secret, adds_secret_to_text, masked_source, masked_text
from trueup.secrets.known import current

_OBSTACLES = WeakKeyDictionary[Code, dict[str, str | None]]()
"""By file. A search makes many rewrites of one code."""


@dataclass
class _Draft:
    source: Source
    is_new: bool = False
    is_text: bool = False
    """Whether the code reads it with a function, so that it may be in any language."""
    editor: Editor | None = None
    splices: list[Edit] = field(default_factory=list)

    @cached_property
    def body(self) -> NativeBody:
        return parse_shared(self.source)

    def text(self) -> str:
        if self.editor and self.splices:
            raise ValueError(f"{self.source.name} has both structural edits and splices")
        return self.editor.text() if self.editor else apply_edits(self.source, self.splices)


class Rewrite:
    """Gathers edits to files as `root` read them. Bad code, overlaps and secrets raise ValueError."""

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
        known = _OBSTACLES.setdefault(self.root.code, {})
        if name not in known:
            known[name] = self._find_obstacle(name)
        return known[name]

    def _find_obstacle(self, name: str) -> str | None:
        path, workdir = self._path(name), self.root.workdir
        unit = self.root.code.folder.unit
        if reason := (unit and unit.obstacle(name)) or throwaway_reason(workdir, self._real_name(name)):
            return reason
        if posixpath.dirname(name) in self._downloaded or path.is_relative_to(workdir.data_dir.resolve()):
            return f"{name} belongs to a downloaded module"
        if (workdir.root / name).exists() and not path.is_file():
            return f"{name} is not a regular file"
        return None

    def text_obstacle(self, name: str) -> str | None:
        """The same for a file that the code reads with a function, which may be anywhere on the machine."""
        modules = (self._path(config.folder) for config in self.root.config.walk())
        if not any(
            self._path(name).is_relative_to(folder) for folder in chain([project_top(self.root)], modules)
        ):
            return f"{name} lies outside the repository"
        return self.obstacle(name)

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

    def replace_text(self, source: Source, text: str) -> None:
        """Give new text to a file that the code reads with `file` or `templatefile`."""
        self.splice_text(Span(source, 0, len(source.text)), text)

    def splice_text(self, span: Span, text: str) -> None:
        """Replace a part of such a file."""
        self._draft(span.source).is_text = True
        self.splice(span, text)

    def append_block(self, name: str, code: str) -> None:
        """Add a block at the end of a file, which is created if there is none."""
        source, body = self.parsed(name)
        self.editor(source).append_block(body, code)

    def parsed(self, name: str) -> tuple[Source, NativeBody]:
        """A file to edit and its syntax tree, which are empty if there is no such file yet."""
        name = posixpath.normpath(name)
        if draft := self._drafts.get(self._real_name(name)):
            source = draft.source
        elif name in self.root.code.overlay or os.path.lexists(self.root.workdir.root / name):
            source = self.root.files.sources.get(name) or self.root.files.peek(name)
        else:
            source = Source(name, "")
            self._draft(source).is_new = True
        return source, self._draft(source).body

    def remove_block(self, block: Block) -> None:
        """Take out a block at the top of a file."""
        source = block.span.source
        self.editor(source).remove_block(self._draft(source).body, block)

    def changes(self) -> list[FileChange]:
        """The files whose text would differ, by name. Every way to the disk starts here."""
        texts = ((name, draft, draft.text()) for name, draft in sorted(self._drafts.items()))
        found = [
            FileChange(name, None if draft.is_new else draft.source.text, text)
            for name, draft, text in texts
            if text != draft.source.text
        ]
        if len({self._path(change.name) for change in found}) < len(found):
            raise ValueError("one file is edited under two names")
        for name, before, after in found:
            adds = adds_secret_to_text if self._drafts[name].is_text else adds_secret
            if adds(current(), Source(name, before or ""), Source(name, after)):
                raise ValueError("it would hold a secret, and trueup never writes one into code")
        return found

    def overlay(self) -> dict[str, str]:
        """For `Code.edited`. A file that is linked into several modules changes in all of them."""
        changes = self.changes()
        texts = {self._path(change.name): change.after for change in changes}
        originals = {change.before for change in changes}
        twins = [name for name, source in self.root.files.sources.items() if source.text in originals]
        read = [draft.source.name for draft in self._drafts.values() if draft.is_text]
        names = [*twins, *read, *(change.name for change in changes)]
        return {name: texts[path] for name in names if (path := self._path(name)) in texts}

    def diff(self) -> str:
        """A unified diff of what will be written. It hides the secrets that the files have already."""
        diffs, changes = [], self.changes()
        for change, name in zip(changes, self._headings(changes), strict=True):
            before, after = self._masked(change)
            old_name = "/dev/null" if change.before is None else f"a/{name}"
            diffs.append(unified_diff(before, after, old_name, f"b/{name}"))
        return "".join(diffs)

    def write(self) -> list[str]:
        """Write every file or none, and give their names. It raises if any is no longer as it was read."""
        write_changes(self.root.workdir.root, self.changes())
        return self.shown_names()

    def shown_names(self) -> list[str]:
        """The files that would change, as reports name them."""
        return [self.root.code.folder.shown_name(change.name) for change in self.changes()]

    def _headings(self, changes: Sequence[FileChange]) -> list[str]:
        """The files' names from the root, or all from the repository's top if any lies outside the root."""
        folder = self.root.code.folder
        names = [folder.shown_name(change.name) for change in changes]
        if not any(name.startswith(("../", "/")) for name in names):
            return names
        paths = [self._path(change.name) for change in changes]
        top = os.path.commonpath([os.path.realpath(project_top(self.root)), *paths])
        return [os.path.relpath(path, top) for path in paths]

    def _masked(self, change: FileChange) -> list[str]:
        """The text before and after."""
        sources = [Source(change.name, text or "") for text in change[1:]]
        if not self._drafts[change.name].is_text:
            return [masked_source(current(), source) for source in sources]
        unchanged = set.intersection(*(set(source.text.split("\n")) for source in sources))
        return [masked_text(current(), source, unchanged) for source in sources]

    def _draft(self, source: Source) -> _Draft:
        name = self._real_name(source.name)
        if name not in self._drafts:
            if obstacle := self.obstacle(posixpath.normpath(source.name)):
                raise error("Can't edit this file", f"{obstacle}. Change it where it comes from.")
            self._drafts[name] = _Draft(source)
        return self._drafts[name]

    def _path(self, name: str) -> Path:
        return self.root.code.folder.real_path(name)

    def _real_name(self, name: str) -> str:
        """A file in Terragrunt's copy is edited under its original's name, which also starts at the root."""
        if not self.root.code.folder.unit:
            return posixpath.normpath(name)
        return os.path.relpath(self._path(name), self.root.workdir.root)
