"""State in Consul's key-value store, locked by a session."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from trueup.base.diagnostics import error
from trueup.base.extras import needs_extra
from trueup.base.workdir import Workdir
from trueup.schema import Attribute, Block
from trueup.state.access.settings import optional
from trueup.state.backend import (
    DEFAULT_WORKSPACE,
    Backend,
    BackendError,
    Blob,
    Conflict,
    Denied,
    Locked,
    LockInfo,
    Locking,
    StateFile,
    Unavailable,
)
from trueup.state.backends.compressed import compress, decompress
from trueup.state.backends.consul.api import Agent, Entry
from trueup.state.backends.environment import with_environment
from trueup.state.backends.small_objects import SplitSidecar, split
from trueup.state.locks.liveness import LEASE_SECONDS
from trueup.values.types import BOOL, STRING

SCHEMA = Block(
    {
        "path": Attribute(STRING, required=True),
        **optional(STRING, "access_token address scheme datacenter http_auth ca_file cert_file key_file"),
        **optional(BOOL, "gzip lock"),
    }
)
TERRAFORM_ONLY = OPENTOFU_ONLY = frozenset[str]()

_VARIABLES = {
    "address": "CONSUL_HTTP_ADDR",
    "http_auth": "CONSUL_HTTP_AUTH",
    "ca_file": "CONSUL_CACERT",
    "cert_file": "CONSUL_CLIENT_CERT",
    "key_file": "CONSUL_CLIENT_KEY",
}
VALUE_BYTES = 512 << 10
_WHOLE_BYTES = 360_000
"""The largest state that goes in one key. It is sent in base64, in a request that has the same limit."""
_WORKSPACE_MARK = "-env:"


class _Chunks(msgspec.Struct):
    """What the state's key holds when the state is too large for it."""

    md5: str = msgspec.field(name="current-hash")
    chunks: list[str]


def connect(settings: Mapping[str, Any], workdir: Workdir) -> ConsulBackend:
    with needs_extra("consul", "The consul backend"):
        import consul  # noqa: F401
    settings = with_environment(settings, SCHEMA, workdir.env, _VARIABLES)
    if {"", ".", ".."} & set(settings.get("path", "").removesuffix("/").split("/")):
        raise error("Invalid path value", 'The consul backend\'s "path" is a key, such as "states/shop".')
    return ConsulBackend(Agent(settings, workdir), settings)


class ConsulBackend(Backend):
    def __init__(self, agent: Agent, settings: Mapping[str, Any]) -> None:
        self._agent, self._settings = agent, settings
        self._prefix: str = settings["path"] + _WORKSPACE_MARK

    def workspaces(self) -> list[str]:
        names = (key.removeprefix(self._prefix) for key in self._agent.keys(self._prefix))
        return [DEFAULT_WORKSPACE, *(name for name in names if name and "/" not in name)]

    def state_file(self, workspace: str) -> ConsulStateFile:
        key = self._settings["path"] if workspace == DEFAULT_WORKSPACE else self._prefix + workspace
        return ConsulStateFile(self._agent, key, self._settings)

    def delete_workspace(self, workspace: str) -> None:
        self.state_file(workspace).delete()

    def close(self) -> None:
        self._agent.close()


class ConsulStateFile(StateFile):
    """A lock ends with its session in the end. It is treated as a record, to be taken over sooner."""

    def __init__(self, agent: Agent, key: str, settings: Mapping[str, Any]) -> None:
        self._agent, self._key, self._folder = agent, key, key.rstrip("/")
        self._lock, self._lock_info = f"{self._folder}/.lock", f"{self._folder}/.lockinfo"
        self._gzip = settings.get("gzip", False)
        self._objects = _Objects(agent, f"{self._folder}/.trueup/")
        self._sessions: dict[str, str] = {}
        """Those that were opened here, by the ID of the lock that each is for."""
        self.location = agent.place(key)
        self.locking = Locking.RECORD if settings.get("lock", True) else Locking.NONE
        self.sidecar = SplitSidecar(self._objects)

    def read(self) -> Blob | None:
        if (entry := self._agent.get(self._key)) is None:
            return None
        data, listing = entry.value, _listing(entry)
        if listing:
            data = b"".join(chunk.value for chunk in map(self._agent.get, listing.chunks) if chunk)
        if data.startswith(b"\x1f") and (plain := decompress(data)) is not None:
            data = plain
        if listing and _md5(data) != listing.md5:
            if self._agent.get(self._key) != entry:
                raise Unavailable(f"{self.location} was replaced while it was being read.")
            # The listing is no state, so this is reported and recovered like any damaged one.
            data = b"damaged chunks: " + entry.value
        return Blob(data, entry.version)

    def write(self, data: bytes, expected: str | None) -> str:
        conflict = Conflict(f"{self.location} has been changed by something else during this run.")
        entry = self._agent.get(self._key)
        if (entry.version if entry else None) != expected:
            raise conflict
        value, md5 = compress(data) if self._gzip else data, None
        if len(value) > _WHOLE_BYTES:
            md5 = _md5(data)
            chunks = {f"{self._chunks(md5)}{at}": piece for at, piece in enumerate(split(value, VALUE_BYTES))}
            for key, piece in chunks.items():
                self._agent.put(key, piece)
            value = msgspec.json.encode(_Chunks(md5, list(chunks)))
        if (index := self._agent.swap(self._key, value, expected)) is None:
            raise conflict
        if (old := _listing(entry)) and old.md5 != md5:
            with suppress(BackendError):  # The state is stored, and old chunks only take up room.
                self._agent.delete(self._chunks(old.md5), as_prefix=True)
        return index

    def lock(self, info: LockInfo) -> None:
        if (holder := self.holder()) is None:
            self._close_session(info.id)
            # No shorter than a lease, or Consul could hand the lock on while its holder still trusts it.
            session = self._sessions[info.id] = self._agent.open_session(int(LEASE_SECONDS))
            # Terraform and OpenTofu leave the value empty. trueup's names the run, and so its heartbeat.
            if self._agent.acquire(self._lock, info.id, session):
                holder = info._replace(handle=session)
            else:
                self._close_session(info.id)
                holder = self.holder()
        if holder is None:
            raise Unavailable(f"The lock on {self.location} has just been given up, and is not free yet.")
        if holder.id != info.id:
            raise Locked(holder)
        # Their force-unlock takes the ID in this record, and ends the session that has it.
        self._agent.put(self._lock_info, info._replace(id=holder.handle).encode())

    def holder(self) -> LockInfo | None:
        entry = self._agent.get(self._lock)
        if not (entry and entry.session):
            return None
        # A holder asks this before each heartbeat, so the session lives exactly as long as the lease does.
        if entry.session in self._sessions.values() and not self._agent.renew_session(entry.session):
            return None
        record = self._agent.get(self._lock_info)
        info = LockInfo.decode(record.value if record else b"")
        known = info if info.id == entry.session else LockInfo()
        return known._replace(id=entry.value.decode(errors="replace") or entry.session, handle=entry.session)

    def unlock(self, info: LockInfo) -> None:
        holder = self.holder()
        if holder and holder.id == info.id and info.handle in ("", holder.handle):
            self._agent.delete_if_held(self._lock, holder.handle, self._lock_info)
            self._sessions.setdefault(info.id, holder.handle)
        self._close_session(info.id)

    def delete(self) -> None:
        listing = _listing(self._agent.get(self._key))
        self._agent.delete(self._key)
        if listing:
            self._agent.delete(self._chunks(listing.md5), as_prefix=True)
        with suppress(Denied):
            self._agent.delete(self._objects.prefix, as_prefix=True)

    def _chunks(self, md5: str) -> str:
        return f"{self._folder}/tfstate.{md5}/"

    def _close_session(self, lock_id: str) -> None:
        if session := self._sessions.pop(lock_id, None):
            with suppress(BackendError):  # It holds nothing now, and runs out by itself.
                self._agent.close_session(session)


class _Objects:
    limit = VALUE_BYTES

    def __init__(self, agent: Agent, prefix: str) -> None:
        self._agent, self.prefix = agent, prefix

    def get(self, name: str) -> bytes | None:
        entry = self._agent.get(self.prefix + name)
        return entry.value if entry else None

    def put(self, name: str, data: bytes) -> None:
        self._agent.put(self.prefix + name, data)

    def delete(self, name: str) -> None:
        self._agent.delete(self.prefix + name)


def _listing(entry: Entry | None) -> _Chunks | None:
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return msgspec.json.decode(entry.value if entry else b"", type=_Chunks)
    return None


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()
