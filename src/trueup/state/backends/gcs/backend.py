"""State in a Google Cloud Storage bucket, locked by an object beside it."""

from __future__ import annotations

import json
import posixpath
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from trueup.base.diagnostics import error
from trueup.base.extras import needs_extra
from trueup.base.workdir import Workdir
from trueup.schema import Attribute, Block
from trueup.state.access.settings import optional
from trueup.state.access.transport import sending_seconds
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
    Sidecar,
    StateFile,
    Unavailable,
    age_by_server,
)
from trueup.state.backends.environment import with_environment
from trueup.state.backends.gcs.access import customer_key, storage_client
from trueup.values.types import STRING, list_type

SCHEMA = Block(
    {
        "bucket": Attribute(STRING, required=True),
        **optional(STRING, "prefix credentials access_token impersonate_service_account"),
        **optional(STRING, "encryption_key kms_encryption_key storage_custom_endpoint universe_domain"),
        **optional(list_type(STRING), "impersonate_service_account_delegates"),
    }
)
TERRAFORM_ONLY = frozenset[str]()
OPENTOFU_ONLY = frozenset({"universe_domain"})

_VARIABLES = {
    "access_token": "GOOGLE_OAUTH_ACCESS_TOKEN",
    "credentials": "GOOGLE_BACKEND_CREDENTIALS GOOGLE_CREDENTIALS",
    "impersonate_service_account": (
        "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"
    ),
    "encryption_key": "GOOGLE_ENCRYPTION_KEY",
    "kms_encryption_key": "GOOGLE_KMS_ENCRYPTION_KEY",
    "storage_custom_endpoint": "GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT GOOGLE_STORAGE_CUSTOM_ENDPOINT",
    "universe_domain": "GOOGLE_BACKEND_UNIVERSE_DOMAIN",
}
_SUFFIX = ".tfstate"


class _Missing(BackendError):
    pass


def connect(settings: Mapping[str, Any], workdir: Workdir) -> GcsBackend:
    with needs_extra("gcs", "The gcs backend"):
        import google.cloud.storage  # noqa: F401
    settings = with_environment(settings, SCHEMA, workdir.env, _VARIABLES)
    if "bucket" not in settings:
        raise error("Invalid bucket value", 'The gcs backend\'s "bucket" must not be empty.')
    keys = {
        "encryption_key": customer_key(settings, workdir),
        "kms_key_name": settings.get("kms_encryption_key"),
    }
    bucket = _Bucket(storage_client(settings, workdir), settings["bucket"])
    return GcsBackend(bucket, settings.get("prefix", ""), keys)


class GcsBackend(Backend):
    def __init__(self, bucket: _Bucket, prefix: str, keys: Mapping[str, Any]) -> None:
        self._bucket, self._keys = bucket, keys
        # The peers clean the prefix as they would a path.
        cleaned = posixpath.normpath(prefix.strip("/"))
        self._prefix = "" if cleaned == "." else f"{cleaned}/"

    def workspaces(self) -> list[str]:
        names = (name.removeprefix(self._prefix) for name in self._bucket.names(self._prefix))
        return [DEFAULT_WORKSPACE, *(name.removesuffix(_SUFFIX) for name in names if name.endswith(_SUFFIX))]

    def state_file(self, workspace: str) -> GcsStateFile:
        return GcsStateFile(self._bucket, self._prefix + workspace, self._keys)

    def delete_workspace(self, workspace: str) -> None:
        self._bucket.delete(self._prefix + workspace + _SUFFIX)

    def close(self) -> None:
        self._bucket.close()


class GcsStateFile(StateFile):
    locking = Locking.RECORD

    def __init__(self, bucket: _Bucket, stem: str, keys: Mapping[str, Any]) -> None:
        self._bucket, self._keys = bucket, keys
        self._name, self._lock = stem + _SUFFIX, f"{stem}.tflock"
        self.location = bucket.url(self._name)
        self.sidecar = _GcsSidecar(bucket, f"{stem}.trueup/", keys)

    def read(self) -> Blob | None:
        return self._bucket.get(self._name, self._keys)

    def write(self, data: bytes, expected: str | None) -> str:
        return self._bucket.put(self._name, data, self._keys, generation=int(expected or 0))

    def lock(self, info: LockInfo) -> None:
        # An object takes about one change a second, so those who wait only read it.
        if (holder := self.holder()) is None:
            with suppress(Conflict):
                self._bucket.put(self._lock, info.encode(), {}, generation=0)
                return
            holder = self.holder() or LockInfo()
        if holder.id != info.id:
            raise Locked(holder)

    def holder(self) -> LockInfo | None:
        found = self._bucket.get(self._lock, {})
        return LockInfo.decode(found.data)._replace(handle=found.version) if found else None

    def unlock(self, info: LockInfo) -> None:
        holder = self.holder()
        if holder and holder.id == info.id and info.handle in ("", holder.handle):
            with suppress(Conflict):
                self._bucket.delete(self._lock, generation=int(holder.handle))


class _GcsSidecar(Sidecar):
    def __init__(self, bucket: _Bucket, prefix: str, keys: Mapping[str, Any]) -> None:
        self._bucket, self._prefix, self._keys = bucket, prefix, keys

    def get(self, name: str) -> Blob | None:
        return self._bucket.get(self._prefix + name, self._keys)

    def holds(self, name: str) -> bool:
        return self._prefix + name in self._bucket.names(self._prefix + name)

    def put(self, name: str, data: bytes) -> None:
        self._bucket.put(self._prefix + name, data, self._keys)

    def delete(self, name: str) -> None:
        self._bucket.delete(self._prefix + name)


class _Bucket:
    def __init__(self, client: Any, name: str) -> None:
        self._client, self._bucket = client, client.bucket(name)
        self._last = threading.local()
        self._signed_in = False
        client._http.hooks["response"].append(self._note)

    def url(self, name: str) -> str:
        return f"gs://{self._bucket.name}/{name}"

    def names(self, prefix: str) -> list[str]:
        with _requests(self.url(prefix), self._signed_in):
            found = self._client.list_blobs(self._bucket, prefix=prefix, delimiter="/", **_once())
            return [blob.name for blob in found]

    def get(self, name: str, keys: Mapping[str, Any]) -> Blob | None:
        blob = self._bucket.blob(name, **keys)
        with suppress(_Missing), _requests(self.url(name), self._signed_in):
            data = blob.download_as_bytes(**_once())
            return Blob(data, str(blob.generation), age_by_server(self._last.headers))
        return None

    def put(self, name: str, data: bytes, keys: Mapping[str, Any], generation: int | None = None) -> str:
        """A `generation` of 0 means that there must be no such object yet."""
        blob = self._bucket.blob(name, **keys)
        with _requests(self.url(name), self._signed_in):
            blob.upload_from_string(data, "application/json", if_generation_match=generation, **_once(data))
        return str(blob.generation)

    def delete(self, name: str, generation: int | None = None) -> None:
        with suppress(_Missing), _requests(self.url(name), self._signed_in):
            self._bucket.delete_blob(name, if_generation_match=generation, **_once())

    def close(self) -> None:
        self._client.close()

    def _note(self, reply: Any, **options: object) -> None:
        # The library hands on no Date header, without which a heartbeat has no age.
        self._last.headers, self._signed_in = reply.headers, True


def _once(body: bytes = b"") -> dict[str, Any]:
    """The caller tries again, and checks its lease before each try."""
    return {"retry": None, "timeout": (sending_seconds(body), 120)}


@contextmanager
def _requests(place: str, signed_in: bool) -> Iterator[None]:
    from google.api_core.exceptions import GoogleAPICallError
    from google.auth.exceptions import GoogleAuthError, TransportError
    from google.cloud.storage.exceptions import DataCorruption
    from requests import RequestException
    from urllib3.exceptions import HTTPError

    try:
        yield
    except GoogleAPICallError as problem:
        raise _translated(place, problem) from None
    except (RequestException, HTTPError, ConnectionError, TransportError, DataCorruption) as problem:
        kind = BackendError if "CERTIFICATE_VERIFY_FAILED" in str(problem) else Unavailable
        raise kind(f"{place}: {str(problem).rstrip('.')}.") from None
    except GoogleAuthError as problem:
        # The library takes even a 503 for final when it renews an impersonated or a federated token.
        kind = Unavailable if problem.retryable or signed_in else BackendError
        reason = str(problem.args[0] if problem.args else problem)
        with suppress(ValueError, LookupError, TypeError):
            reason += f": {json.loads(problem.args[1])['error']['message']}"
        raise kind(f"{place}: {reason.rstrip('.')}. Renew the Google credentials.") from None


def _translated(place: str, problem: Any) -> BackendError:
    status, reason = int(problem.code or 0), problem.response.text
    with suppress(ValueError, LookupError, TypeError):
        reason = problem.response.json()["error"]["message"]
    detail = f"{place} answered {status}: {' '.join(reason.split())[:500].rstrip('.')}."
    if status == 404 and "bucket does not exist" not in reason:
        return _Missing(detail)
    if status == 412:
        return Conflict(f"{place} has been changed by something else during this run.")
    if status == 401:
        return BackendError(f"{detail} Renew the Google credentials.")
    if status == 403:
        return Denied(detail)
    return Unavailable(detail) if status in (408, 429) or status >= 500 else BackendError(detail)
