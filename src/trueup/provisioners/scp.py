"""Uploading with the scp protocol, which needs of a server only what the peers need: an `scp` program."""

from __future__ import annotations

import io
import posixpath
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from trueup.provisioners.protocol import RemoteError

if TYPE_CHECKING:
    from asyncssh import SSHClientProcess

    from trueup.provisioners.ssh import Session

_CHUNK = 1 << 18


async def upload_bytes(session: Session, data: bytes, destination: str, mode: int = 0o644) -> None:
    folder, name = _split(session, destination)
    async with _receiver(session, folder) as receiver:
        await receiver.send_file(name, io.BytesIO(data), mode)


async def upload_path(session: Session, source: Path, destination: str, contents_only: bool) -> None:
    """Copy a file to a path, or a folder (or only what it holds) into a folder."""
    if source.is_dir() and contents_only:
        # Sent under the destination's own name, the folder is made if it is missing.
        folder, name = _split(session, destination.rstrip("/") or "/")
        is_named = name not in ("", ".", "..", "~") and not name.endswith(":")
        async with _receiver(session, folder if is_named else destination) as receiver:
            for path in [source] if is_named else sorted(source.iterdir()):
                await receiver.send_path(path, name if is_named else path.name)
    elif source.is_dir():
        async with _receiver(session, destination) as receiver:
            await receiver.send_path(source, source.name)
    else:
        folder, name = _split(session, destination)
        async with _receiver(session, folder) as receiver:
            await receiver.send_path(source, name or source.name)


def _split(session: Session, path: str) -> tuple[str, str]:
    return posixpath.split(path.replace("\\", "/") if session.connection.is_windows else path)


@asynccontextmanager
async def _receiver(session: Session, folder: str) -> AsyncIterator[_Receiver]:
    # The path is quoted, so the shell won't expand "~"; a relative path starts from home anyway.
    if folder == "~" or folder.startswith("~/"):
        folder = f".{folder[1:]}"
    if not folder or folder.startswith("-"):
        folder = f"./{folder}"
    # The last slash makes a missing folder an error, where scp would write a file of the folder's name.
    command = f"scp -rt {session.quote(folder.rstrip('/') + '/')}"
    # asyncssh types a process as text, even with no encoding.
    process: Any
    async with session.client.create_process(command, encoding=None) as process:
        receiver = _Receiver(process)
        await receiver.send(b"")
        yield receiver
        process.stdin.write_eof()
        await process.wait_closed()


class _Receiver:
    def __init__(self, process: SSHClientProcess[bytes]) -> None:
        self._process = process

    async def send(self, message: bytes) -> None:
        """Write, and wait for the zero byte that means success."""
        if message:
            self._process.stdin.write(message)
        reply = await self._process.stdout.read(1)
        if reply != b"\0":
            said = await (self._process.stdout.readline() if reply else self._process.stderr.read(_CHUNK))
            raise RemoteError(
                f"The upload failed: {said.decode(errors='replace').strip() or 'scp ended early'}"
            )

    async def send_path(self, path: Path, name: str) -> None:
        if path.is_dir():
            await self._announce("D0755 0", name)
            for inner in sorted(path.iterdir()):
                await self.send_path(inner, inner.name)
            await self.send(b"E\n")
        else:
            with path.open("rb") as file:
                await self.send_file(name, file, 0o644)

    async def send_file(self, name: str, file: BinaryIO, mode: int) -> None:
        left = file.seek(0, io.SEEK_END)
        file.seek(0)
        await self._announce(f"C{mode:04o} {left}", name)
        while left:
            chunk = file.read(min(left, _CHUNK))
            if not chunk:
                raise RemoteError(f"{name} shrank while it was being uploaded.")
            left -= len(chunk)
            self._process.stdin.write(chunk)
            await self._process.stdin.drain()
        await self.send(b"\0")

    async def _announce(self, entry: str, name: str) -> None:
        if not name or "\n" in name:
            raise RemoteError("A file's name must not be empty or hold a line break.")
        await self.send(f"{entry} {name}\n".encode(errors="surrogateescape"))
