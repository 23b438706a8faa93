"""Writing several of a user's files as one, even if trueup is killed between two of them.

A record of each file's text before and after reaches the disk first, and goes once the last file is written.
A command that finds a record left over puts the files right before it reads any code. It takes the edit back,
unless every file has it already or the user has built on it. A file that the user has changed is never
written. The state is saved only after the record has gone, so it never speaks of an edit that is not there.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from trueup.base.atomic import clear_dead_drafts, write_file
from trueup.base.diagnostics import Diagnostic, disk_errors, error, warning
from trueup.install.packages.staging import exclusive
from trueup.state.access.disk import FolderSidecar

FORMAT_VERSION = 1

_SIDECAR, _RECORD = "unfinished-edit", "record.json"


class FileChange(NamedTuple):
    name: str
    """Relative to the root, unless the user named the file by an absolute path."""
    before: str | None
    """None for a new file."""
    after: str


def write_changes(root: Path, changes: Sequence[FileChange]) -> None:
    """Write every file or none. It raises if any is no longer as it was read."""
    if not changes:
        return
    sidecar = FolderSidecar(root, _SIDECAR)
    with disk_errors("Failed to write the edits"), exclusive(root):
        _recover(root, sidecar, lambda _: None)
        for change in changes:
            _check_untouched(root, change)
        record = {"version": FORMAT_VERSION, "folder": root.stat().st_ino, "files": changes}
        sidecar.put(_RECORD, json.dumps(record).encode())
        try:
            for change in changes:
                _check_untouched(root, change)
                write_file(root / change.name, change.after.encode())
        except BaseException:
            # Should this fail too, as on a full disk, the record stays for the next command.
            with suppress(OSError):
                for change in changes:
                    _put(root, change, change.before)
                shutil.rmtree(sidecar.folder)
            raise
        shutil.rmtree(sidecar.folder)


def recover_edit(root: Path, warn: Callable[[Diagnostic], None]) -> bool:
    """Leave all or none of an edit that was cut short, and say whether there was one.

    One that is still being written is waited for, and counts too. A stack command keeps its record above the
    roots that it edits. One there counts only if it is the user's own, since anybody may be able to write to
    a folder such as /tmp.
    """
    was_unfinished = False
    for folder in root, *filter(_has_own_sidecars, root.parents):
        sidecar = FolderSidecar(folder, _SIDECAR)
        if os.path.isdir(sidecar.folder):
            with disk_errors("Failed to recover an unfinished edit"), exclusive(folder):
                _recover(folder, sidecar, warn)
            was_unfinished |= not os.path.isdir(sidecar.folder)
    return was_unfinished


def _has_own_sidecars(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / ".trueup").lstat().st_uid == os.getuid()
    return False


def is_writable(path: Path) -> bool:
    """The superuser may write any file, but one with no write bit is not meant to be."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


def _recover(root: Path, sidecar: FolderSidecar, warn: Callable[[Diagnostic], None]) -> None:
    if blob := sidecar.get(_RECORD):
        folder, changes = _decode(blob.data, sidecar.folder)
        names = ", ".join(change.name for change in changes)
        # A record that came with a copy or a commit is no authority to write the files that it names.
        if folder != root.stat().st_ino:
            detail = f"It was begun in another folder. Check {names}, and delete {sidecar.folder}."
            warn(warning("An edit may be half made", detail))
            return
        warn(
            warning("Recovered an edit that did not finish", f"It was to {names}. {_conclude(root, changes)}")
        )
    with suppress(FileNotFoundError):
        shutil.rmtree(sidecar.folder)


def _conclude(root: Path, changes: Sequence[FileChange]) -> str:
    """Finish the edit or take it back, and say which."""
    contents = {change: _content(root / change.name) for change in changes}
    by_user = [change for change in changes if contents[change] not in _own_contents(change)]
    built_on = [change for change in by_user if _has_edit(contents[change], change)]
    is_whole = all(contents[change] == change.after.encode() for change in changes)
    finishes = is_whole or (bool(by_user) and built_on == by_user)
    for change in changes:
        clear_dead_drafts(Path(os.path.realpath(root / change.name)))
        _put(root, change, change.after if finishes else change.before)
    outcome = "It is complete now." if finishes else "It has been taken back, so run its command again."
    if by_user:
        outcome += f" Check {', '.join(change.name for change in by_user)}, which you have changed since."
    return outcome


def _put(root: Path, change: FileChange, text: str | None) -> None:
    """Give a file this text, or remove it for None, unless it holds something of the user's."""
    path, wanted = root / change.name, None if text is None else text.encode()
    if _content(path) in _own_contents(change) - {wanted}:
        if wanted is None:
            path.unlink()
        else:
            write_file(path, wanted)


def _own_contents(change: FileChange) -> set[bytes | None]:
    """What trueup may have left in a file. One that is written in place takes its new length first."""
    after = change.after.encode()
    if change.before is None:
        return {None, after}
    before = change.before.encode()
    resized = [(old + new[len(old) :])[: len(new)] for old, new in ((before, after), (after, before))]
    return {before, after, *resized}


def _has_edit(content: bytes | None, change: FileChange) -> bool:
    """Whether a file that has been changed since has gained and lost the lines that the edit would."""
    texts = (content or b"").decode(errors="replace"), change.before or "", change.after
    now, before, after = ({"".join(line.split()) for line in text.splitlines()} for text in texts)
    return before != after and after - before <= now and not now & (before - after)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _check_untouched(root: Path, change: FileChange) -> None:
    name, before, _ = change
    if _content(root / name) != (None if before is None else before.encode()):
        detail = f"{name} is no longer as trueup read it, so no file was written. Run the command again."
        raise error("File changed meanwhile", detail)
    if before is not None and not is_writable(root / name):
        raise error("File is read-only", f"{name} can't be written, so no file was. Make it writable.")


def _decode(data: bytes, place: Path) -> tuple[int, list[FileChange]]:
    import msgspec

    with suppress(ValueError, TypeError, KeyError):
        record = json.loads(data)
        if record["version"] == FORMAT_VERSION:
            return record["folder"], msgspec.convert(record["files"], list[FileChange])
    raise error(
        "Unreadable record of an edit",
        f"An edit was cut short, and its record is damaged or from a newer trueup. Run that version here, or "
        f"check your files and delete {place}.",
    )
