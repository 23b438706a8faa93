"""Unpacks archives within limits, and never writes or links outside the folder that it was given."""

import lzma
import os
import posixpath
import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO, Any

from trueup.base.diagnostics import TrueupError, error

MAX_BYTES = 4 << 30
MAX_ENTRIES = 100_000
MAX_DEPTH = 100
MAX_HEADER = 1 << 20

FORMATS = ("zip", "tar.gz", "tgz", "tar.bz2", "tar.tbz2", "tbz2", "tar.xz", "txz", "tar")

_ZIP_START = b"PK\x03\x04"
_UTF8_FLAG = 0x800
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, ValueError)


def archive_format(name: str) -> str | None:
    return next((ending for ending in FORMATS if name.endswith(f".{ending}")), None)


def unpack(archive: Path, kind: str | None, folder: Path) -> None:
    """Fill a new folder. After an error, the caller must discard it. With no `kind`, it is a zip or a tar."""
    with archive.open("rb") as file:
        kind = kind or ("zip" if file.read(len(_ZIP_START)) == _ZIP_START else "tar")
    folder.mkdir()
    try:
        (_unzip if kind == "zip" else _untar)(archive, Filling(folder))
    except (*_DAMAGE, RuntimeError) as problem:  # zipfile raises the last for passwords and rare methods
        raise error("Invalid archive", f"The package can't be read as a {kind} archive: {problem}") from None


class Filling:
    """A folder that is being filled with files whose names and sizes someone else chose."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.entries = 0
        self.bytes = 0

    def admit(self, name: str, size: int) -> Path:
        """Count one entry against the limits, and give its place."""
        self.entries += 1
        self.bytes += size
        if self.entries > MAX_ENTRIES or self.bytes > MAX_BYTES or name.count("/") > MAX_DEPTH:
            raise error(
                "Package is too large",
                f"A package may hold {MAX_ENTRIES:,} files, {MAX_DEPTH} folders deep, "
                f"and {MAX_BYTES:,} bytes when unpacked.",
            )
        return self.place(name)

    def place(self, name: str) -> Path:
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise _escape(name)
        return self.folder / path


def _escape(name: str) -> TrueupError:
    return error("Unsafe archive", f"The entry {name!r} leads outside the package, so nothing was installed.")


def _write(content: IO[bytes], path: Path, mode: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
    with content, open(os.open(path, flags, 0o777 if mode & 0o111 else 0o666), "wb") as file:
        shutil.copyfileobj(content, file, 1 << 20)


def entry_name(entry: zipfile.ZipInfo) -> str:
    """The name's own bytes, as the peers take it. zipfile reads it as code page 437 unless it is flagged."""
    return os.fsdecode(entry.orig_filename.encode("utf-8" if entry.flag_bits & _UTF8_FLAG else "cp437"))


def _unzip(archive: Path, filling: Filling) -> None:
    """Like the peers, this writes a link as a plain file. zipfile holds each entry to its stated size."""
    with zipfile.ZipFile(archive) as opened:
        places = [(entry, filling.admit(entry_name(entry), entry.file_size)) for entry in opened.infolist()]
        for entry, path in places:
            if entry.is_dir():
                path.mkdir(parents=True, exist_ok=True)
            else:
                _write(opened.open(entry), path, entry.external_attr >> 16)


class _TarEntry(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """tarfile's hook for subclasses. It reads an extended header whole, whatever size that claims."""
        if self.size < 0 or (not self.isfile() and self.size > MAX_HEADER):
            raise ValueError("a header has an impossible size")
        return super()._proc_member(archive)  # type: ignore[misc]


def _untar(archive: Path, filling: Filling) -> None:
    links = []
    with tarfile.open(archive, tarinfo=_TarEntry) as opened:
        for entry in opened:
            original = filling.place(entry.linkname) if entry.islnk() else None
            path = filling.admit(entry.name, original.stat().st_size if original else entry.size)
            if entry.isdir():
                path.mkdir(parents=True, exist_ok=True)
            elif entry.issym():
                links.append((path, entry.linkname))
            elif original:
                _write(original.open("rb"), path, entry.mode)
            elif entry.isfile() and (content := opened.extractfile(entry)):
                _write(content, path, entry.mode)
            else:
                raise error("Unsafe archive", f"The entry {entry.name!r} is a device or a pipe.")
    _make_links(links, filling.folder)


def _make_links(links: list[tuple[Path, str]], folder: Path) -> None:
    """Links come last, so that nothing is written through one, and are judged once they all exist."""
    for path, target in links:
        name = path.relative_to(folder).as_posix()
        if Path(os.path.realpath(path.parent)) != path.parent or posixpath.isabs(target):
            raise _escape(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target)
    for path, _ in links:
        if not Path(os.path.realpath(path)).is_relative_to(folder):
            raise _escape(path.relative_to(folder).as_posix())
