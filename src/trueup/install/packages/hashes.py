"""The lock file's checksums: `h1:` of a package's files, and `zh:` of its zip archive."""

import base64
import hashlib
import os
from contextlib import suppress
from pathlib import Path

from trueup.base.diagnostics import TrueupError, disk_errors, error
from trueup.base.workdir import Workdir
from trueup.install.packages.staging import write_file

# A smaller file is hashed in about the time that it takes to look it up.
_CACHED_SIZE = 1 << 20


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def archive_hash(path: Path) -> str:
    return f"zh:{file_digest(path)}"


def folder_hash(folder: Path, workdir: Workdir) -> str:
    with disk_errors("Failed to read a provider package"):
        return _h1({name: _remembered_digest(folder / name, workdir) for name in _file_names(folder)})


def zipped_files_hash(path: Path) -> str:
    """The `h1:` that the peers compute from an archive. Entries for folders count, as empty files."""
    import zipfile

    from trueup.install.packages.archives import entry_name

    digests = {}
    try:
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                with archive.open(entry) as file:
                    digests[entry_name(entry)] = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    except zipfile.BadZipFile as problem:
        raise error("Invalid archive", f"{path} can't be read as a zip archive: {problem}") from None
    return _h1(digests)


def _h1(digests: dict[str, str]) -> str:
    """Go's directory hash: the digest of a sorted listing of each file's digest and name."""
    listing = "".join(f"{digests[name]}  {name}\n" for name in sorted(digests, key=os.fsencode))
    return f"h1:{base64.b64encode(hashlib.sha256(os.fsencode(listing)).digest()).decode()}"


def _file_names(folder: Path) -> list[str]:
    # A link to a folder counts as a file, and so fails: passing over it would leave its files unchecked.
    names, pending = [], [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(folder / prefix) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                else:
                    names.append(prefix + entry.name)
    return names


def _identity(stat: os.stat_result) -> str:
    """Changes with any write, since no program can set the change time back.

    The inode stands for the path, so that links to a file, and its folder's renaming, cost no second read.
    """
    return f"{stat.st_dev}-{stat.st_ino}-{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"


def _remembered_digest(path: Path, workdir: Workdir) -> str:
    stat = path.stat()
    if stat.st_size < _CACHED_SIZE:
        return file_digest(path)
    # The second place serves when the user's cache is read-only, as it is in some containers.
    notes = [top / "digests-v1" / _identity(stat) for top in (workdir.cache_dir, workdir.data_dir / "trueup")]
    for note in notes:
        with suppress(OSError, ValueError):
            if len(digest := note.read_text("ascii")) == 64:
                return digest
    digest = file_digest(path)
    if _identity(path.stat()) == _identity(stat):
        for note in notes:
            with suppress(TrueupError):
                write_file(note, digest)
                break
    return digest
