"""State behind one URL, locked by requests to two others, as GitLab and others serve it."""

from __future__ import annotations

import base64
import hashlib
import re
import ssl
import tempfile
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import httpx

from trueup.base.backoff import pauses, retry
from trueup.base.diagnostics import TrueupError, error
from trueup.base.network import trusted_certificates
from trueup.base.workdir import Workdir
from trueup.install.packages.sources import without_secrets
from trueup.schema import Block
from trueup.state.access.clock import Clock
from trueup.state.access.settings import optional
from trueup.state.access.transport import Transport, refusal
from trueup.state.backend import (
    DEFAULT_WORKSPACE,
    Backend,
    BackendError,
    Blob,
    Conflict,
    Locked,
    LockInfo,
    Locking,
    StateFile,
    Unavailable,
)
from trueup.state.backends.environment import with_environment
from trueup.state.backends.nearby import NEARBY_CAVEAT, nearby_sidecar
from trueup.state.format.heading import read_heading
from trueup.state.locks.lease import who
from trueup.values.types import BOOL, NUMBER, STRING, map_type
from trueup.version import TERRAFORM_VERSION

T = TypeVar("T")

_FROM_ENVIRONMENT = {
    **optional(STRING, "address update_method lock_address lock_method unlock_address unlock_method"),
    **optional(STRING, "username password"),
    **optional(STRING, "client_ca_certificate_pem client_certificate_pem client_private_key_pem"),
    **optional(NUMBER, "retry_max retry_wait_min retry_wait_max"),
}
SCHEMA = Block(
    _FROM_ENVIRONMENT | optional(BOOL, "skip_cert_verification") | optional(map_type(STRING), "headers")
)
TERRAFORM_ONLY = frozenset[str]()
OPENTOFU_ONLY = frozenset({"headers"})

_DEFAULTS: dict[str, Any] = {
    "update_method": "POST",
    "lock_method": "LOCK",
    "unlock_method": "UNLOCK",
    # Every backend's requests are tried again. These tries come on top, for those who ask.
    "retry_max": 0,
    "retry_wait_min": 1,
    "retry_wait_max": 30,
}
_HELD = (409, 423)


def connect(settings: Mapping[str, Any], workdir: Workdir) -> HttpBackend:
    variables = {name: f"TF_HTTP_{name.upper()}" for name in _FROM_ENVIRONMENT}
    settings = _DEFAULTS | with_environment(settings, SCHEMA, workdir.env, variables)
    if "address" not in settings:
        raise error("Missing required argument", 'The http backend needs "address", or TF_HTTP_ADDRESS.')
    for name in ("address", "lock_address", "unlock_address"):
        if name in settings and not _is_web_address(settings[name]):
            raise _invalid(f'"{name}" must be an http:// or https:// URL.')
    return HttpBackend(settings, Transport(workdir, _headers(settings), _tls(settings, workdir)), workdir)


class HttpBackend(Backend):
    has_workspaces = False

    def __init__(self, settings: Mapping[str, Any], transport: Transport, workdir: Workdir) -> None:
        self._settings, self._transport, self._workdir = settings, transport, workdir

    def workspaces(self) -> list[str]:
        return [DEFAULT_WORKSPACE]

    def state_file(self, workspace: str) -> HttpStateFile:
        return HttpStateFile(self._settings, self._transport, self._workdir)

    def delete_workspace(self, workspace: str) -> None:
        raise BackendError("The http backend has only the default workspace.")

    def close(self) -> None:
        self._transport.close()


class HttpStateFile(StateFile):
    caveat = NEARBY_CAVEAT
    sidecar_is_nearby = True

    def __init__(self, settings: Mapping[str, Any], transport: Transport, workdir: Workdir) -> None:
        self._settings, self._transport, self._workdir = settings, transport, workdir
        self._held: LockInfo | None = None
        self._checkable = False
        self._address = httpx.URL(settings["address"])
        self.location = without_secrets(settings["address"])
        self.locking = Locking.RECORD if "lock_address" in settings else Locking.NONE
        self.sidecar = nearby_sidecar(workdir, str(self._address.copy_with(userinfo=b"")))

    def identity(self) -> str:
        # Some servers name the state in the query, which `location` leaves out.
        return str(self._address.copy_with(userinfo=b"", fragment=None))

    def read(self) -> Blob | None:
        return self._patiently(self._read)

    def write(self, data: bytes, expected: str | None) -> str:
        self._patiently(lambda: self._write(data, expected))
        return _version(data)

    def lock(self, info: LockInfo) -> None:
        if self._held is None or self._held.id != info.id:
            if holder := self._try_lock(info):
                raise Locked(holder)
            self._held = info
        # Only a server that refuses a second try, and names the holder, can show later that the lock is lost.
        self._checkable = False
        with suppress(Unavailable):
            again = self._ask_for_lock(info)
            self._checkable = again.status_code in _HELD and LockInfo.decode(again.content).id == info.id

    def holder(self) -> LockInfo | None:
        """The protocol can't ask who holds a lock, except by trying to take it."""
        if self._held and not self._checkable:
            return self._held
        probe = LockInfo(
            str(uuid.uuid4()),
            "lock-status",
            "trueup",
            who(self._workdir),
            TERRAFORM_VERSION,
            Clock().timestamp(),
        )
        # Tried again here, under the same ID, so that a lost reply doesn't leave the probe's lock behind.
        if holder := Clock().retry(lambda: self._try_lock(probe)):
            return holder
        Clock().retry(lambda: self._release(probe))
        return None

    def unlock(self, info: LockInfo) -> None:
        # Some servers release any lock that they are asked to, whoever's it is.
        if (holder := self.holder()) and holder.id == info.id:
            self._release(info._replace(id=info.id or info.handle))
        if self._held and self._held.id == info.id:
            self._held = None

    def _read(self) -> Blob | None:
        reply = self._transport.send("GET", str(self._address))
        if reply.status_code not in (200, 204, 404):
            raise refusal(reply)
        return Blob(reply.content, _version(reply.content)) if reply.is_success and reply.content else None

    def _write(self, data: bytes, expected: str | None) -> None:
        found = self._read()
        # GitLab refuses a serial that it has, so a write that got through must not be repeated.
        if found and found.data == data:
            return
        if (found.version if found else None) != expected:
            raise Conflict(f"{self.location} has been changed by something else during this run.")
        url = self._address.copy_set_param("ID", self._held.id) if self._held else self._address
        reply = self._send(self._settings["update_method"], str(url), data)
        if reply.status_code in _HELD:
            raise Conflict(f"{self.location} is locked by another run, and refused this one's write.")
        if reply.status_code not in (200, 201, 204):
            raise refusal(reply)
        goes_back = found and read_heading(data).serial < read_heading(found.data).serial
        if goes_back and (now := self._read()) and now.version != _version(data):
            raise BackendError(
                f"{self.location} goes on serving its highest serial. Raise this state's above it."
            )

    def _try_lock(self, info: LockInfo) -> LockInfo | None:
        """Take the lock, or say who has it."""
        reply = self._ask_for_lock(info)
        if reply.status_code in _HELD:
            holder = LockInfo.decode(reply.content)
            return None if holder.id == info.id else holder
        if reply.status_code != 200:
            raise refusal(reply)
        return None

    def _ask_for_lock(self, info: LockInfo) -> httpx.Response:
        if "unlock_address" not in self._settings:
            raise BackendError("With a lock_address and no unlock_address, the lock would never be released.")
        method, url = self._settings["lock_method"], self._settings["lock_address"]
        return self._patiently(lambda: self._send(method, url, info.encode()))

    def _release(self, info: LockInfo) -> None:
        method, url = self._settings["unlock_method"], self._settings["unlock_address"]
        record = info._replace(created=info.created or Clock().timestamp()).encode()
        reply = self._patiently(lambda: self._send(method, url, record))
        if not reply.is_success and reply.status_code not in _HELD:
            raise refusal(reply)

    def _send(self, method: str, url: str, data: bytes) -> httpx.Response:
        digest = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        headers = {"Content-Type": "application/json", "Content-MD5": digest}
        return self._transport.send(method, url, content=data, headers=headers)

    def _patiently(self, request: Callable[[], T]) -> T:
        settings = self._settings
        waits = pauses(settings["retry_wait_min"], settings["retry_wait_max"])
        tries = max(int(settings["retry_max"]), 0)
        return retry(request, islice(waits, tries), lambda problem: isinstance(problem, Unavailable))


def _version(data: bytes) -> str:
    """Not a checksum, since a server may lay the JSON out afresh."""
    heading = read_heading(data)
    return f"{heading.lineage}/{heading.serial}"


def _is_web_address(text: str) -> bool:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        return False
    return url.scheme in ("http", "https") and bool(url.host)


def _headers(settings: Mapping[str, Any]) -> dict[str, str]:
    headers = dict(settings.get("headers", {}))
    reserved = {"content-type", "content-md5"} | ({"authorization"} if "username" in settings else set())
    for name, text in headers.items():
        if name.lower() in reserved:
            raise _invalid(f'The header "{name}" is one that trueup sets itself.')
        if not (re.fullmatch(r"[A-Za-z0-9_-]+", name) and re.fullmatch(r"[\t -~]+", (text or "").strip())):
            raise _invalid(f"The header {name!r} needs a plain name, and a value of printable ASCII.")
        headers[name] = text.strip()
    if "username" in settings:
        pair = f"{settings['username']}:{settings.get('password', '')}"
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    return headers


def _tls(settings: Mapping[str, Any], workdir: Workdir) -> ssl.SSLContext:
    authority, certificate, key = (
        settings.get(f"client_{name}_pem") for name in ("ca_certificate", "certificate", "private_key")
    )
    if bool(certificate) != bool(key):
        raise _invalid("Set client_certificate_pem and client_private_key_pem together.")
    try:
        context = (
            ssl.create_default_context(cadata=authority) if authority else trusted_certificates(workdir.env)
        )
        if certificate:
            # The ssl module takes a key only from a file.
            with tempfile.TemporaryDirectory() as private:
                (path := Path(private, "client.pem")).write_text(f"{certificate}\n{key}\n")
                context.load_cert_chain(path, password="")
    except (OSError, TypeError):
        raise _invalid("A certificate or the private key is not valid PEM, or the two don't match.") from None
    if settings.get("skip_cert_verification"):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _invalid(detail: str) -> TrueupError:
    return error("Invalid http backend settings", detail)
