"""A sidecar in a store whose objects are small, such as Kubernetes' Secrets or Consul's keys.

An object is compressed. If it is still too large it is stored as numbered parts, which are named after its
content, and then a head that names them takes the place of the old head. So a reader finds the old object or
the new one, and never a mixture.
"""

from __future__ import annotations

import hashlib
import re
import zlib
from typing import NamedTuple, Protocol

from trueup.state.backend import BackendError, Blob, Sidecar, Unavailable

_HEAD = re.compile(rb"trueup 1 ([0-9a-f]{16}) ([0-9]{1,5})\n")
"""The format's version, a digest, and the number of parts. With no parts, the content follows."""
_ROOM_FOR_HEAD = 64


class SmallObjects(Protocol):
    """Each call is whole or nothing. Names have lowercase letters, digits, dashes and dots."""

    limit: int
    """The most bytes that one object can hold."""

    def get(self, name: str) -> bytes | None: ...

    def put(self, name: str, data: bytes) -> None: ...

    def delete(self, name: str) -> None: ...


class _Head(NamedTuple):
    parts: list[str]
    content: bytes


class SplitSidecar(Sidecar):
    def __init__(self, objects: SmallObjects) -> None:
        self._objects = objects

    def get(self, name: str) -> Blob | None:
        if (stored := self._objects.get(name)) is None:
            return None
        if (head := _read_head(name, stored)) is None:
            raise BackendError(f'trueup\'s object "{name}" is damaged, or a newer trueup wrote it.')
        pieces = [head.content]
        for part in head.parts:
            if (piece := self._objects.get(part)) is None:
                # A writer has most likely just replaced the head, and cleared the old parts away.
                raise Unavailable(f'A part of trueup\'s object "{name}" is missing.')
            pieces.append(piece)
        try:
            return Blob(zlib.decompress(b"".join(pieces)))
        except zlib.error:
            raise BackendError(f'trueup\'s object "{name}" is damaged.') from None

    def put(self, name: str, data: bytes) -> None:
        packed, limit, old = zlib.compress(data, 1), self._objects.limit, self._parts(name)
        pieces = split(packed, limit) if len(packed) > limit - _ROOM_FOR_HEAD else []
        digest = hashlib.sha256(packed).hexdigest()[:16]
        parts = _part_names(name, digest, len(pieces))
        for part, piece in zip(parts, pieces, strict=True):
            self._objects.put(part, piece)
        self._objects.put(name, f"trueup 1 {digest} {len(pieces)}\n".encode() + (b"" if pieces else packed))
        for part in old:
            if part not in parts:
                self._objects.delete(part)

    def delete(self, name: str) -> None:
        parts = self._parts(name)
        for each in name, *parts:
            self._objects.delete(each)

    def _parts(self, name: str) -> list[str]:
        head = _read_head(name, self._objects.get(name) or b"")
        return head.parts if head else []


def split(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


def _read_head(name: str, stored: bytes) -> _Head | None:
    match = _HEAD.match(stored)
    return match and _Head(_part_names(name, match[1].decode(), int(match[2])), stored[match.end() :])


def _part_names(name: str, digest: str, count: int) -> list[str]:
    return [f"{name}.{digest}.{number}" for number in range(count)]
