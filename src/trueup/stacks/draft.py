"""The edits that one command has gathered so far. Files are named from the top, with links resolved."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from trueup.base.diagnostics import Source, error
from trueup.editing.diffs import unified_diff
from trueup.editing.rewrite import Rewrite
from trueup.editing.sharing import Sharing
from trueup.run.edit_record import FileChange
from trueup.run.root import Root
from trueup.secrets.edits import masked_source
from trueup.secrets.known import current

_Masks = dict[tuple[str, str], str]
"""How to show each line that has a secret, by its file and its text, both with and without its spaces."""


@dataclass(frozen=True)
class Proposal:
    """One environment's edits, on top of the draft that it was given."""

    author: str
    changes: tuple[FileChange, ...]
    masks: _Masks
    is_private: bool
    """Whether no other environment reads any of the files."""

    @classmethod
    def of(cls, rewrite: Rewrite, top: Path, author: str, is_read: bool = False) -> Proposal:
        """`is_read` spares the search for the files' other readers, where the caller has met one."""
        changes, masks = list[FileChange](), _Masks()
        for change in rewrite.changes():
            name = from_top(rewrite.root, change.name, top)
            changes.append(change._replace(name=name))
            for text in change.before or "", change.after:
                for line, shown in _masked_lines(change.name, text):
                    masks[name, line] = masks[name, _bare(line)] = shown
        is_private = not changes or not (is_read or Sharing(rewrite.root).readers(rewrite.overlay()))
        return cls(author, tuple(sorted(changes)), masks, is_private)


class Draft:
    def __init__(self) -> None:
        self.proposals: list[Proposal] = []
        """Those that have edits, in the order in which they were added."""
        self._files: dict[str, FileChange] = {}
        self._masks = _Masks()

    @property
    def changes(self) -> list[FileChange]:
        return [change for _, change in sorted(self._files.items()) if change.after != change.before]

    @property
    def texts(self) -> dict[str, str]:
        return {name: change.after for name, change in self._files.items()}

    def outdates(self, proposal: Proposal, known: int) -> bool:
        """Whether a proposal must be made again, since it knew only of the first few that were added."""
        since = self.proposals[known:]
        is_apart = all(other.is_private for other in (*since, proposal)) and not self._misfits(proposal)
        return bool(since) and not is_apart

    def add(self, proposal: Proposal) -> None:
        if names := self._misfits(proposal):
            detail = f"Another environment edits {names[0]} too. Write those edits first, and run this again."
            raise error("The edits can't be combined", detail)
        for change in proposal.changes:
            self._files[change.name] = self._files.get(change.name, change)._replace(after=change.after)
        self.learn_secrets(proposal)
        self.proposals += [proposal] if proposal.changes else []

    def learn_secrets(self, proposal: Proposal) -> None:
        self._masks |= proposal.masks

    def diff(self) -> str:
        """It hides each line in which any of the environments that edit its file sees a secret."""

        def shown(name: str, text: str) -> str:
            masks, lines = self._masks, text.split("\n")
            return "\n".join(masks.get((name, line), masks.get((name, _bare(line)), line)) for line in lines)

        return "".join(
            unified_diff(
                shown(name, before or ""),
                shown(name, after),
                "/dev/null" if before is None else f"a/{name}",
                f"b/{name}",
            )
            for name, before, after in self.changes
        )

    def _misfits(self, proposal: Proposal) -> list[str]:
        texts = self.texts
        return [name for name, before, _ in proposal.changes if texts.get(name, before) != before]


def lay_over(root: Root, top: Path, texts: Mapping[str, str]) -> None:
    """Give a root's code a draft's text, under every name by which it may read those files."""
    if not texts:
        return
    overlay = {os.path.relpath(top / name, root.workdir.root): text for name, text in texts.items()}
    new_names = {posixpath.basename(name) for name in texts}
    names = [text for kind, text in root.code.variable_flags if kind == "var-file"]
    for folder in {config.folder for config in root.config.walk()}:
        names += [posixpath.join(folder, name) for name in new_names.union(root.files.names(folder))]
    overlay |= {
        posixpath.normpath(name): texts[real]
        for name in names
        if (real := from_top(root, name, top)) in texts
    }
    root.code = root.code.edited(overlay)


def from_top(root: Root, name: str, top: Path) -> str:
    return os.path.relpath(root.code.folder.real_path(name), top)


def _masked_lines(name: str, text: str) -> Iterator[tuple[str, str]]:
    masked = masked_source(current(), Source(name, text)).split("\n")
    for line, shown in zip(text.split("\n"), map(current().hide, masked), strict=True):
        # A bracket that closes a long secret tells nothing, and has twins all over the file.
        if shown != line and line.strip(" \t\r,)]}"):
            yield line, shown


def _bare(line: str) -> str:
    """A later edit may align a line anew."""
    return "".join(line.split())
