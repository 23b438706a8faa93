"""State in an Azure Storage blob, locked by a lease on that blob."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from trueup.base.diagnostics import error
from trueup.base.extras import needs_extra
from trueup.base.workdir import Workdir
from trueup.install.packages.sources import without_secrets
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
from trueup.values.types import BOOL, NUMBER, STRING

_FROM_ENVIRONMENT = {
    **optional(STRING, "environment metadata_host access_key sas_token subscription_id tenant_id"),
    **optional(STRING, "client_id client_id_file_path client_secret client_secret_file_path msi_endpoint"),
    **optional(STRING, "client_certificate client_certificate_path client_certificate_password"),
    **optional(STRING, "oidc_token oidc_token_file_path oidc_request_url oidc_request_token"),
    **optional(STRING, "ado_pipeline_service_connection_id customer_provided_key encryption_scope"),
    **optional(BOOL, "snapshot lookup_blob_endpoint use_azuread_auth"),
    **optional(BOOL, "use_cli use_msi use_oidc use_aks_workload_identity"),
    **optional(NUMBER, "timeout_seconds"),
}
SCHEMA = Block(
    {
        **dict.fromkeys(("storage_account_name", "container_name", "key"), Attribute(STRING, required=True)),
        **optional(STRING, "resource_group_name endpoint ado_service_connection_id"),
        **_FROM_ENVIRONMENT,
    }
)
# These came with OpenTofu 1.12. Earlier releases, and Terraform, refuse a saved backend that has them.
_NEWER = frozenset({"ado_service_connection_id", "customer_provided_key", "encryption_scope"})
TERRAFORM_ONLY = _NEWER | {"ado_pipeline_service_connection_id", "lookup_blob_endpoint"}
OPENTOFU_ONLY = _NEWER | {"timeout_seconds"}

_VARIABLES = {name: f"ARM_{name.upper()}" for name in _FROM_ENVIRONMENT} | {
    "metadata_host": "ARM_METADATA_HOSTNAME ARM_METADATA_HOST",
    "use_azuread_auth": "ARM_USE_AZUREAD",
    "lookup_blob_endpoint": "ARM_USE_DNS_ZONE_ENDPOINT",
    "oidc_request_url": "ARM_OIDC_REQUEST_URL ACTIONS_ID_TOKEN_REQUEST_URL SYSTEM_OIDCREQUESTURI",
    "oidc_request_token": "ARM_OIDC_REQUEST_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN SYSTEM_ACCESSTOKEN",
    "ado_pipeline_service_connection_id": "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID "
    "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
}
_RECORD = "terraformlockid"
_UNRECORDED = LockInfo(handle="unrecorded")
_LOCK_TRIES = 5


class _Missing(BackendError):
    pass


def connect(settings: Mapping[str, Any], workdir: Workdir) -> AzureBackend:
    with needs_extra("azurerm", "The azurerm backend"):
        from trueup.state.backends.azurerm.access import container_client

        if connection := settings.get("ado_service_connection_id"):  # OpenTofu's name for it
            settings = {**settings, "ado_pipeline_service_connection_id": connection}
        settings = with_environment(settings, SCHEMA, workdir.env, _VARIABLES)
        for name in filter(settings.get, ("customer_provided_key", "encryption_scope")):
            detail = (
                f'"{name}" and ARM_{name.upper()} are not supported, and no state is stored under another '
                "key in their place. Give the container a default scope, or use an encryption block."
            )
            raise error("Unsupported argument", detail)
        with _requests("Azure"):
            return AzureBackend(container_client(settings, workdir), settings)


class AzureBackend(Backend):
    def __init__(self, container: Any, settings: Mapping[str, Any]) -> None:
        self._container = container
        self._key, self._snapshots = settings["key"], settings.get("snapshot", False)
        self._prefix = f"{self._key}env:"

    def workspaces(self) -> list[str]:
        with _requests(without_secrets(self._container.url)):
            found = list(self._container.list_blob_names(name_starts_with=self._prefix))
        names = (name.removeprefix(self._prefix) for name in found)
        return [DEFAULT_WORKSPACE, *(name for name in names if name and "/" not in name)]

    def state_file(self, workspace: str) -> AzureStateFile:
        # Where folders are listed as blobs, one named after the workspace's blob would pass for a workspace.
        sidecar = _AzureSidecar(self._container, f"{self._key}.trueup/{workspace}/")
        return AzureStateFile(self._blob(workspace), sidecar, self._snapshots)

    def delete_workspace(self, workspace: str) -> None:
        _delete(self._blob(workspace))

    def close(self) -> None:
        self._container.close()

    def _blob(self, workspace: str) -> Any:
        name = self._key if workspace == DEFAULT_WORKSPACE else self._prefix + workspace
        return self._container.get_blob_client(name)


class AzureStateFile(StateFile):
    """The lock's record goes on before the lease and comes off after, so no kill leaves a bare lease."""

    locking = Locking.RECORD

    def __init__(self, blob: Any, sidecar: Sidecar, snapshots: bool) -> None:
        self._blob, self._snapshots = blob, snapshots
        self._lease: str | None = None
        self.location = without_secrets(blob.url)
        self.sidecar = sidecar

    def read(self) -> Blob | None:
        return _download(self._blob)

    def write(self, data: bytes, expected: str | None) -> str:
        found = self._properties()
        if (found.etag if found else None) != expected:
            raise Conflict(f"{self.location} has been changed by something else during this run.")
        if found is None:
            return _upload(self._blob, data, overwrite=False)
        if self._snapshots and found.size:
            with _about(self._blob):
                self._blob.create_snapshot(lease=self._lease)
        return _upload(self._blob, data, metadata=found.metadata, lease=self._lease, **_unchanged(found.etag))

    def lock(self, info: LockInfo) -> None:
        for _ in range(_LOCK_TRIES):
            found = self._properties()
            holder = _holder(found)
            if holder and holder.id != info.id:
                raise Locked(holder)
            # Each step is conditional, and a contender that gets in between sends this one round again.
            with suppress(Conflict, _Missing) if found else suppress(Conflict):
                if found is None:
                    _upload(self._blob, b"", overwrite=False)
                    continue
                etag = found.etag if holder else self._set_record(found, info)
                with _about(self._blob):
                    self._blob.acquire_lease(-1, info.id, **_unchanged(etag))
                self._lease = info.id
                return
        raise Locked(LockInfo())

    def holder(self) -> LockInfo | None:
        return _holder(self._properties())

    def unlock(self, info: LockInfo) -> None:
        from azure.storage.blob import BlobLeaseClient

        found = self._properties()
        holder = _holder(found)
        with suppress(Conflict, _Missing):
            if holder and holder.id == info.id:
                with _about(self._blob):
                    if info.id:
                        BlobLeaseClient(self._blob, info.id).release()
                    else:
                        BlobLeaseClient(self._blob).break_lease(0, **_unchanged(found.etag))
            if found and _recorded(found).id == info.id:
                self._set_record(found, None)
        if self._lease == info.id:
            self._lease = None

    def _properties(self) -> Any:
        with suppress(_Missing), _about(self._blob):
            return self._blob.get_blob_properties()
        return None

    def _set_record(self, found: Any, info: LockInfo | None) -> str:
        metadata = {name: text for name, text in found.metadata.items() if name.lower() != _RECORD}
        if info:
            metadata[_RECORD] = base64.b64encode(info.encode()).decode()
        with _about(self._blob):
            return str(self._blob.set_blob_metadata(metadata, **_unchanged(found.etag))["etag"])


class _AzureSidecar(Sidecar):
    def __init__(self, container: Any, prefix: str) -> None:
        self._container, self._prefix = container, prefix

    def get(self, name: str) -> Blob | None:
        return _download(self._container.get_blob_client(self._prefix + name))

    def put(self, name: str, data: bytes) -> None:
        _upload(self._container.get_blob_client(self._prefix + name), data)

    def delete(self, name: str) -> None:
        _delete(self._container.get_blob_client(self._prefix + name))


def _holder(properties: Any) -> LockInfo | None:
    return _recorded(properties) if properties and properties.lease.status == "locked" else None


def _recorded(properties: Any) -> LockInfo:
    for name, text in properties.metadata.items():
        with suppress(ValueError):
            if name.lower() == _RECORD and (record := LockInfo.decode(base64.b64decode(text))).id:
                return record
    return _UNRECORDED


def _unchanged(etag: str) -> dict[str, Any]:
    from azure.core import MatchConditions

    return {"etag": etag, "match_condition": MatchConditions.IfNotModified}


def _download(blob: Any) -> Blob | None:
    replies: list[Any] = []
    try:
        with _about(blob):
            stream = blob.download_blob(raw_response_hook=replies.append)
            return Blob(
                stream.readall(), stream.properties.etag, age_by_server(replies[-1].http_response.headers)
            )
    except _Missing:
        return None
    except Conflict as problem:
        # A large blob comes in parts, and was replaced between two of them.
        raise Unavailable(problem.detail) from None


def _upload(blob: Any, data: bytes, overwrite: bool = True, **options: Any) -> str:
    from azure.storage.blob import ContentSettings

    options["content_settings"] = ContentSettings(content_type="application/json")
    options["connection_timeout"] = sending_seconds(data)
    with _about(blob):
        return str(blob.upload_blob(data, overwrite=overwrite, **options)["etag"])


def _delete(blob: Any) -> None:
    with suppress(_Missing), _about(blob):
        blob.delete_blob(delete_snapshots="include")


def _about(blob: Any) -> Any:
    return _requests(without_secrets(blob.url))


@contextmanager
def _requests(place: str) -> Iterator[None]:
    from azure.core.exceptions import AzureError

    try:
        yield
    except AzureError as problem:
        raise _translated(place, problem) from None


def _translated(place: str, problem: Any) -> BackendError:
    from azure.core.exceptions import ClientAuthenticationError

    reason = without_secrets(str(problem.message).partition("\nRequestId")[0].partition("\nErrorCode")[0])
    status = getattr(problem, "status_code", None) or 0
    code = problem.response.headers.get("x-ms-error-code", str(status)) if status else ""
    detail = f"{place}: {' '.join(reason.split()).rstrip('.')}{code and f' ({code})'}."
    # Any other 404, such as the answer to a request that is not signed, must not pass for no state.
    if code in ("BlobNotFound", "PathNotFound"):
        return _Missing(detail)
    if status == 412 or (status == 409 and code.startswith(("Lease", "BlobAlreadyExists"))):
        return Conflict(f"{detail} Something else has changed or locked it.")
    if status == 403 and code != "AuthenticationFailed":
        return Denied(detail)
    if status in (401, 403) or isinstance(problem, ClientAuthenticationError):
        return BackendError(f"{detail} Renew the Azure credentials.")
    passing = status in (408, 429) or status >= 500 or status < 300
    return (
        Unavailable(detail) if passing and "CERTIFICATE_VERIFY_FAILED" not in reason else BackendError(detail)
    )
