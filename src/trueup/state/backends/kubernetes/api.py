"""Secrets and Leases in one namespace, as plain JSON."""

from __future__ import annotations

import json
import warnings
from contextlib import suppress
from typing import Any, TypeAlias
from urllib.parse import quote

from trueup.base.http_client import is_busy
from trueup.install.packages.sources import without_secrets
from trueup.state.access.transport import sending_seconds
from trueup.state.backend import BackendError, Conflict, Denied, Unavailable

Object: TypeAlias = dict[str, Any]

_ONLY_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"


class _Missing(BackendError):
    pass


class Collection:
    """The objects of one kind. The library's own classes for them take seconds to import."""

    def __init__(self, client: Any, namespace: str, group: str, plural: str) -> None:
        self._client = client
        self._path = f"/{group}/namespaces/{quote(namespace, safe='')}/{plural}"

    def url(self, name: str = "") -> str:
        return f"{without_secrets(self._client.configuration.host)}{self._path}/{name}".rstrip("/")

    def get(self, name: str) -> Object | None:
        with suppress(_Missing):
            return self._send("GET", name)
        return None

    def labelled(self, **labels: str) -> list[Object]:
        """The metadata of the objects that have these labels."""
        selector = ",".join(f"{key}={value}" for key, value in labels.items())
        found = self._send("GET", "", query=[("labelSelector", selector)], accept=_ONLY_METADATA)
        return [item["metadata"] for item in found.get("items") or ()]

    def store(self, body: Object) -> Object:
        """Replace the version that `body` was read as, or create it if it is new. Otherwise `Conflict`."""
        metadata = body["metadata"]
        if "resourceVersion" not in metadata:
            return self._send("POST", "", body)
        try:
            return self._send("PUT", metadata["name"], body)
        except _Missing:
            raise Conflict(f"{self.url(metadata['name'])} has been deleted during this run.") from None

    def delete(self, name: str, version: str | None = None) -> None:
        with suppress(_Missing):
            self._send("DELETE", name, {"preconditions": {"resourceVersion": version}} if version else None)

    def _send(
        self,
        method: str,
        name: str,
        body: Object | None = None,
        query: list[tuple[str, str]] | None = None,
        accept: str = "application/json",
    ) -> Object:
        from kubernetes.client.exceptions import ApiException
        from urllib3.exceptions import HTTPError, InsecureRequestWarning

        warnings.filterwarnings("ignore", category=InsecureRequestWarning)  # The settings asked for that.
        place = self.url(name)
        try:
            request = self._client.param_serialize(
                method,
                f"{self._path}/{name}".rstrip("/"),
                query_params=query,
                header_params={"Accept": accept, "Content-Type": "application/json"},
                body=body,
                auth_settings=["BearerToken"],
            )
            patience = sending_seconds(json.dumps(body).encode())
            reply = self._client.call_api(*request, _request_timeout=(patience, 120))
            data = reply.read()
        except (HTTPError, ApiException, OSError) as problem:
            kind = BackendError if "CERTIFICATE_VERIFY_FAILED" in str(problem) else Unavailable
            raise kind(f"{place}: {' '.join(str(problem).split()).rstrip('.')}.") from None
        except ValueError:  # Its text would show the header.
            raise BackendError(f"No request can be made to {place}. Check the host and the token.") from None
        document = None
        with suppress(ValueError, RecursionError):
            document = json.loads(data)
        if not 200 <= reply.status < 300:
            raise _refusal(place, reply.status, document if isinstance(document, dict) else {})
        if not isinstance(document, dict) or "kind" not in document:
            raise BackendError(f"The reply from {place} is not that of a Kubernetes API server.")
        return document


def _refusal(place: str, status: int, document: Object) -> BackendError:
    message = " ".join(str(document.get("message", "")).split())[:500].rstrip(".")
    detail = f"{place} answered {status}{message and ': '}{message}."
    # A proxy's 404 must not pass for a state that doesn't exist.
    if status == 404 and document.get("reason") == "NotFound":
        return _Missing(detail)
    if status == 409:
        return Conflict(f"{place} has been changed by something else during this run.")
    if status == 401:
        return BackendError(f"{detail} Renew the credentials for the cluster.")
    if status == 403:
        return Denied(detail)
    return Unavailable(detail) if is_busy(status) else BackendError(detail)
