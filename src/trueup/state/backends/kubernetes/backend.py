"""State in a Kubernetes Secret, locked by a Lease."""

from __future__ import annotations

import hashlib
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from trueup.base.diagnostics import error
from trueup.base.extras import needs_extra
from trueup.base.workdir import Workdir
from trueup.schema import Attribute, Block, Nested, Nesting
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
    Sidecar,
    StateFile,
    Unavailable,
)
from trueup.state.backends.compressed import compress, decompress
from trueup.state.backends.environment import with_environment
from trueup.state.backends.kubernetes.access import api_client
from trueup.state.backends.kubernetes.api import Collection, Object
from trueup.state.backends.kubernetes.staged import find_staged, stage, unstage
from trueup.state.backends.small_objects import SplitSidecar, split
from trueup.values.types import BOOL, STRING, list_type, map_type

_EXEC = Block(
    {
        "api_version": Attribute(STRING, required=True),
        "command": Attribute(STRING, required=True),
        **optional(list_type(STRING), "args"),
        **optional(map_type(STRING), "env"),
    }
)
SCHEMA = Block(
    {
        "secret_suffix": Attribute(STRING, required=True),
        **optional(STRING, "namespace host username password token proxy_url"),
        **optional(STRING, "client_certificate client_key cluster_ca_certificate"),
        **optional(STRING, "config_path config_context config_context_auth_info config_context_cluster"),
        **optional(BOOL, "in_cluster_config load_config_file insecure"),
        **optional(list_type(STRING), "config_paths"),
        **optional(map_type(STRING), "labels"),
    },
    {"exec": Nested(Nesting.SINGLE, _EXEC)},
)
TERRAFORM_ONLY = frozenset({"proxy_url"})
OPENTOFU_ONLY = frozenset[str]()
OPENTOFU_LISTS = frozenset({"exec"})

_VARIABLES = {
    "namespace": "KUBE_NAMESPACE",
    "in_cluster_config": "KUBE_IN_CLUSTER_CONFIG",
    "host": "KUBE_HOST",
    "username": "KUBE_USER",
    "password": "KUBE_PASSWORD",
    "insecure": "KUBE_INSECURE",
    "client_certificate": "KUBE_CLIENT_CERT_DATA",
    "client_key": "KUBE_CLIENT_KEY_DATA",
    "cluster_ca_certificate": "KUBE_CLUSTER_CA_CERT_DATA",
    "config_path": "KUBE_CONFIG_PATH",
    "config_context": "KUBE_CTX",
    "config_context_auth_info": "KUBE_CTX_AUTH_INFO",
    "config_context_cluster": "KUBE_CTX_CLUSTER",
    "token": "KUBE_TOKEN",
    "proxy_url": "KUBE_PROXY_URL",
}
SECRET_BYTES = 1 << 20
_STATE_KEY = "tfstate"
_LOCK_INFO = "app.terraform.io/lock-info"
_MANAGER = "app.kubernetes.io/managed-by"
_OWNER = "trueupState"
_is_name = re.compile(
    r"(?=.{1,248}\Z)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*"
).fullmatch


def connect(settings: Mapping[str, Any], workdir: Workdir) -> KubernetesBackend:
    with needs_extra("kubernetes", "The kubernetes backend"):
        import kubernetes  # noqa: F401
    settings = with_environment(settings, SCHEMA, workdir.env, _VARIABLES)
    if not _is_name(settings.get("secret_suffix", "")):
        detail = '"secret_suffix" ends the name of a Secret, so use lowercase letters, digits and dashes.'
        raise error("Invalid secret_suffix value", detail)
    return KubernetesBackend(api_client(settings, workdir), settings)


class KubernetesBackend(Backend):
    def __init__(self, client: Any, settings: Mapping[str, Any]) -> None:
        namespace = settings.get("namespace", "default")
        self._client = client
        self.secrets = Collection(client, namespace, "api/v1", "secrets")
        self.leases = Collection(client, namespace, "apis/coordination.k8s.io/v1", "leases")
        self.suffix: str = settings["secret_suffix"]
        self.labels: Mapping[str, str] = settings.get("labels", {})

    def workspaces(self) -> list[str]:
        found = self.secrets.labelled(tfstate="true", tfstateSecretSuffix=self.suffix)
        names = (metadata["labels"].get("tfstateWorkspace") for metadata in found)
        return [DEFAULT_WORKSPACE, *filter(None, names)]

    def state_file(self, workspace: str) -> KubernetesStateFile:
        return KubernetesStateFile(self, workspace)

    def delete_workspace(self, workspace: str) -> None:
        self.state_file(workspace).delete()

    def close(self) -> None:
        self._client.close()


class KubernetesStateFile(StateFile):
    """Terraform goes on in further Secrets when the first is full. OpenTofu reads and writes only one."""

    locking = Locking.RECORD

    def __init__(self, backend: KubernetesBackend, workspace: str) -> None:
        self._secrets, self._leases = backend.secrets, backend.leases
        self._name = f"tfstate-{workspace}-{backend.suffix}"
        if not _is_name(self._name):
            raise BackendError(
                f'"{self._name}" can\'t name a Secret. Use only lowercase letters, digits, dashes and dots '
                "in the workspace's name."
            )
        self._lease = f"lock-{self._name}"
        self._own_labels = {"tfstateSecretSuffix": backend.suffix, "tfstateWorkspace": workspace}
        self._labels = {"tfstate": "true", _MANAGER: "terraform", **self._own_labels, **backend.labels}
        self._objects = _Objects(self._secrets, self._name, backend.labels)
        self.location = self._secrets.url(self._name)
        self.sidecar: Sidecar = SplitSidecar(self._objects)

    def read(self) -> Blob | None:
        first = self._secrets.get(self._name)
        if first is None or (packed := _content(first, _STATE_KEY)) is None:
            return None
        head, version, data = packed, first["metadata"]["resourceVersion"], decompress(packed)
        if data is None and len(head) == SECRET_BYTES:
            packed = _joined([first, *self._parts()])
            data = decompress(packed)
            if data is None and (staged := find_staged(self.sidecar)) and staged.follows(head):
                data = decompress(staged.packed)
            if data is None and self._secrets.get(self._name) != first:
                raise Unavailable(f"{self.location} was being written while it was read.")
        # What can't be unpacked is handed on as it is, to be reported and recovered like any damaged state.
        return Blob(packed if data is None else data, version)

    def write(self, data: bytes, expected: str | None) -> str:
        first = self._secrets.get(self._name)
        held = _content(first, _STATE_KEY) if first else None
        if (first["metadata"]["resourceVersion"] if first and held is not None else None) != expected:
            raise Conflict(f"{self.location} has been changed by something else during this run.")
        packed, parts = compress(data), list(self._parts())
        if len(packed) > SECRET_BYTES and not parts:
            raise BackendError(
                f"The state is {len(packed):,} bytes when compressed, and a Secret holds {SECRET_BYTES:,}. "
                "Move the state to another backend, or split the root. Terraform can spread a state over "
                'several Secrets, which OpenTofu can\'t read: after "terraform state push", trueup does too.'
            )
        if parts:
            stage(self.sidecar, held or b"", packed)
        version = self._spread(packed, first, parts)
        if parts:
            with suppress(BackendError):  # The state is stored, and the next lock clears this away.
                unstage(self.sidecar)
        return version

    def _spread(self, packed: bytes, first: Object | None, parts: list[Object]) -> str:
        head, *rest = split(packed, SECRET_BYTES)
        # The first goes last, so that a write that fails part way can be made again with the same version.
        for number, piece in enumerate(rest, 1):
            self._store(parts[number - 1] if number <= len(parts) else None, self._part_name(number), piece)
        version = self._store(first, self._name, head)
        for part in reversed(parts[len(rest) :]):
            self._secrets.delete(part["metadata"]["name"])
        return version

    def _finish_write(self) -> None:
        """Complete a write that a kill left half done, since Terraform can't read the Secrets until then."""
        if not (staged := find_staged(self.sidecar)):
            return
        if first := self._secrets.get(self._name):
            head, parts = _content(first, _STATE_KEY) or b"", list(self._parts())
            stored = _joined([first, *parts])
            is_torn = staged.follows(head) and decompress(stored) is None
            has_surplus = stored != staged.packed and stored.startswith(staged.packed)
            if is_torn or has_surplus:
                self._spread(staged.packed, first, parts)
        unstage(self.sidecar)

    def lock(self, info: LockInfo) -> None:
        self._take_lease(info)
        with suppress(BackendError):  # The copy stays if this fails, and `read` falls back on it.
            self._finish_write()

    def _take_lease(self, info: LockInfo) -> None:
        lease = self._leases.get(self._lease) or {"metadata": {"name": self._lease, "labels": self._labels}}
        if (holder := _holder(lease)) is None:
            lease["spec"] = (lease.get("spec") or {}) | {"holderIdentity": info.id}
            lease["metadata"].setdefault("annotations", {})[_LOCK_INFO] = info.encode().decode()
            with suppress(Conflict):
                self._leases.store(lease)
                return
            holder = self.holder() or LockInfo()
        if holder.id != info.id:
            raise Locked(holder)

    def holder(self) -> LockInfo | None:
        return _holder(self._leases.get(self._lease) or {})

    def unlock(self, info: LockInfo) -> None:
        lease = self._leases.get(self._lease) or {}
        if (holder := _holder(lease)) and holder.id == info.id:
            del lease["spec"]["holderIdentity"]
            lease["metadata"].get("annotations", {}).pop(_LOCK_INFO, None)
            try:
                self._leases.store(lease)
            except Conflict as problem:  # It may have been only a label, so the next try looks again.
                raise Unavailable(problem.detail) from None

    def delete(self) -> None:
        for part in reversed(list(self._parts())):
            self._secrets.delete(part["metadata"]["name"])
        self._secrets.delete(self._name)
        if (lease := self._leases.get(self._lease)) and not _holder(lease):
            with suppress(Conflict):
                self._leases.delete(self._lease, lease["metadata"]["resourceVersion"])
        with suppress(Denied):
            self._objects.delete_all()

    def _part_name(self, number: int) -> str:
        return f"{self._name}-part-{number}"

    def _parts(self) -> Iterator[Object]:
        """The Secrets after the first. A role that is held to one Secret's name has none."""
        with suppress(Denied):
            for number in count(1):
                part = self._secrets.get(self._part_name(number))
                # The same name could be that of another suffix's state.
                if not part or not self._own_labels.items() <= part["metadata"].get("labels", {}).items():
                    return
                yield part

    def _store(self, secret: Object | None, name: str, piece: bytes) -> str:
        secret = secret or {"metadata": {"name": name, "annotations": {"encoding": "gzip"}}}
        # Terraform finds a state by its labels alone.
        secret["metadata"]["labels"] = secret["metadata"].get("labels", {}) | self._labels
        secret["data"] = (secret.get("data") or {}) | {_STATE_KEY: b64encode(piece).decode()}
        return str(self._secrets.store(secret)["metadata"]["resourceVersion"])


class _Objects:
    """trueup's own Secrets, without the labels by which Terraform and OpenTofu find a state."""

    limit = SECRET_BYTES

    def __init__(self, secrets: Collection, state_name: str, labels: Mapping[str, str]) -> None:
        self._secrets = secrets
        self._owner = hashlib.sha256(state_name.encode()).hexdigest()[:16]
        self._labels = {key: text for key, text in labels.items() if not key.startswith("tfstate")}
        self._labels |= {_MANAGER: "trueup", _OWNER: self._owner}
        self._annotations = {"trueup/state": state_name}

    def get(self, name: str) -> bytes | None:
        secret = self._secrets.get(self._full(name))
        return None if secret is None else _content(secret, "data") or b""

    def put(self, name: str, data: bytes) -> None:
        metadata = {"name": self._full(name), "labels": self._labels, "annotations": self._annotations}
        content = {"data": {"data": b64encode(data).decode()}}
        try:
            self._secrets.store({"metadata": metadata, **content})
        except Conflict:
            try:
                # An empty version replaces whichever one is there.
                self._secrets.store({"metadata": metadata | {"resourceVersion": ""}, **content})
            except Conflict as problem:
                raise Unavailable(problem.detail) from None

    def delete(self, name: str) -> None:
        self._secrets.delete(self._full(name))

    def delete_all(self) -> None:
        for metadata in self._secrets.labelled(**{_OWNER: self._owner}):
            self._secrets.delete(metadata["name"])

    def _full(self, name: str) -> str:
        return f"trueup-{self._owner}-{name}"


def _content(secret: Object, key: str) -> bytes | None:
    data = secret.get("data") or {}
    return b64decode(data[key] or "") if key in data else None


def _joined(secrets: list[Object]) -> bytes:
    return b"".join(_content(secret, _STATE_KEY) or b"" for secret in secrets)


def _holder(lease: Object) -> LockInfo | None:
    if (identity := (lease.get("spec") or {}).get("holderIdentity")) is None:
        return None
    return LockInfo.decode(lease["metadata"].get("annotations", {}).get(_LOCK_INFO, ""))._replace(id=identity)
