"""State in an S3 bucket, locked by a lock file, a DynamoDB table, or both."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.clouds.aws import Aws
from trueup.schema import Attribute, Block
from trueup.state.access.aws_settings import AWS_SETTINGS, nested, with_config_file
from trueup.state.access.settings import optional
from trueup.state.backend import (
    DEFAULT_WORKSPACE,
    Backend,
    BackendError,
    Blob,
    Conflict,
    Corrupt,
    Denied,
    Locked,
    LockInfo,
    Locking,
    Sidecar,
    StateFile,
    Unavailable,
)
from trueup.state.backends.s3.api import Bucket, Missing, Table, Unsupported, requests
from trueup.values.types import BOOL, NUMBER, STRING, map_type, set_type

_OPENTOFU_SETTINGS = {
    **optional(STRING, "role_arn session_name external_id assume_role_policy"),
    **optional(NUMBER, "assume_role_duration_seconds"),
    **optional(set_type(STRING), "assume_role_policy_arns assume_role_transitive_tag_keys"),
    **optional(map_type(STRING), "assume_role_tags state_tags lock_tags"),
}
SCHEMA = Block(
    {
        **dict.fromkeys(("bucket", "key"), Attribute(STRING, required=True)),
        **optional(STRING, "workspace_key_prefix dynamodb_table acl kms_key_id sse_customer_key"),
        **optional(STRING, "endpoint dynamodb_endpoint iam_endpoint sts_endpoint shared_credentials_file"),
        **optional(BOOL, "use_lockfile encrypt use_path_style force_path_style skip_s3_checksum"),
        "endpoints": nested(optional(STRING, "dynamodb iam s3 sso sts")),
        **AWS_SETTINGS,
        **_OPENTOFU_SETTINGS,
    }
)
TERRAFORM_ONLY = frozenset({"endpoints.sso", "assume_role.source_identity"})
OPENTOFU_ONLY = frozenset(_OPENTOFU_SETTINGS)


def connect(settings: Mapping[str, Any], workdir: Workdir) -> S3Backend:
    settings = with_config_file(_modernised(settings), workdir.env)
    _check(settings)
    with requests(f"s3://{settings['bucket']}"):
        aws = Aws(settings, workdir, "The s3 backend")
        aws.check_account()
        return S3Backend(settings, Bucket(aws, settings, workdir), aws)


class S3Backend(Backend):
    def __init__(self, settings: Mapping[str, Any], bucket: Bucket, aws: Aws) -> None:
        self._settings = settings
        self._bucket = bucket
        self._table = Table(aws, settings["dynamodb_table"]) if settings.get("dynamodb_table") else None
        prefix = settings.get("workspace_key_prefix", "env:")
        self._prefix = f"{prefix}/" if prefix else ""

    def workspaces(self) -> list[str]:
        names = [DEFAULT_WORKSPACE]
        # The peers take a refusal to mean that only the default workspace is in use.
        with suppress(Denied):
            for key in self._bucket.keys(self._prefix):
                name, _, rest = key.removeprefix(self._prefix).partition("/")
                if name and rest == self._settings["key"]:
                    names.append(name)
        return names

    def state_file(self, workspace: str) -> S3StateFile:
        key = self._settings["key"]
        if workspace != DEFAULT_WORKSPACE:
            key = f"{self._prefix}{workspace}/{key}"
        return S3StateFile(self._bucket, self._table, key, self._settings)

    def delete_workspace(self, workspace: str) -> None:
        self.state_file(workspace).remove()


class S3StateFile(StateFile):
    def __init__(self, bucket: Bucket, table: Table | None, key: str, settings: Mapping[str, Any]) -> None:
        self._bucket, self._table, self._key = bucket, table, key
        self._tags = settings.get("state_tags")
        self.location = f"{bucket.name}/{key}"
        self._digest_id = f"{self.location}-md5"
        self._locks: list[_LockFile | _LockItem] = []
        if settings.get("use_lockfile"):
            self._locks.append(_LockFile(bucket, f"{key}.tflock", settings.get("lock_tags")))
        if table:
            self._locks.append(_LockItem(table, self.location))
        self.locking = Locking.RECORD if self._locks else Locking.NONE
        self.sidecar = _S3Sidecar(bucket, f"{key}.trueup/", self._tags)

    def identity(self) -> str:
        return f"s3:{self._bucket.namespace}/{self.location}"

    def read(self) -> Blob | None:
        found = self._bucket.get(self._key)
        expected = self._digest()
        if expected and expected != (digest := _md5(found.data) if found else "nothing"):
            raise Corrupt(
                f"s3://{self.location} does not have the expected content: DynamoDB has the digest "
                f"{expected} for it, and the bucket holds {digest}. If the bucket is right, delete the item "
                f'"{self._digest_id}".',
                found,
            )
        return found

    def write(self, data: bytes, expected: str | None) -> str:
        changed = Conflict(f"s3://{self.location} has been changed by something else during this run.")
        if not self._bucket.is_on_aws and self._bucket.version(self._key) not in (expected, None):
            raise changed
        # A wrong digest stops every tool, and a missing one stops none, so a kill must find it missing.
        if self._table:
            self._table.delete(self._digest_id)
        condition = {"IfMatch": expected} if expected else {"IfNoneMatch": "*"}
        try:
            version = self._bucket.put(self._key, data, self._tags, **condition)
        except (Conflict, Missing, Unsupported):
            # Some S3-compatible servers refuse a condition even when it holds.
            found = self._bucket.get(self._key)
            if (found.version if found else None) != expected:
                raise changed from None
            version = self._bucket.put(self._key, data, self._tags)
        if self._table:
            self._table.put(self._digest_id, "Digest", _md5(data))
        return version

    def remove(self) -> None:
        if self._table:
            self._table.delete(self._digest_id)
        self._bucket.delete(self._key)

    def lock(self, info: LockInfo) -> None:
        for taken, lock in enumerate(self._locks):
            try:
                lock.take(info)
            except Conflict:
                holder = lock.holder() or LockInfo()
                if holder.id != info.id:
                    for earlier in self._locks[:taken]:
                        earlier.drop(info)
                    raise Locked(holder) from None

    def holder(self) -> LockInfo | None:
        return next(filter(None, (lock.holder() for lock in self._locks)), None)

    def unlock(self, info: LockInfo) -> None:
        # Each is dropped, last first, even if another can't be.
        with ExitStack() as stack:
            for lock in self._locks:
                stack.callback(lock.drop, info)

    def _digest(self) -> str | None:
        try:
            return self._table.get(self._digest_id, "Digest") if self._table else None
        except Unavailable:
            raise
        except BackendError:
            # Those who read another team's state often copy its settings, and may use only the bucket.
            return None


class _LockFile:
    def __init__(self, bucket: Bucket, key: str, tags: Mapping[str, str] | None) -> None:
        self._bucket, self._key, self._tags = bucket, key, tags

    def take(self, info: LockInfo) -> None:
        if not self._bucket.is_on_aws and self._bucket.version(self._key) is not None:
            raise Conflict("The lock file exists.")
        self._bucket.put(self._key, info.encode(), self._tags, IfNoneMatch="*")

    def holder(self) -> LockInfo | None:
        found = self._read()
        return LockInfo.decode(found.data) if found else None

    def drop(self, info: LockInfo) -> None:
        found = self._read()
        if found and LockInfo.decode(found.data).id == info.id:
            try:
                self._bucket.delete(self._key, IfMatch=found.version)
            except (Conflict, Unsupported):
                again = self._read()
                if again and again.data == found.data:
                    self._bucket.delete(self._key)

    def _read(self) -> Blob | None:
        try:
            return self._bucket.get(self._key)
        except Denied as problem:
            # Only a missing object needs that permission, and the peers never read a lock that is free.
            if "s3:ListBucket" in problem.detail:
                return None
            raise


class _LockItem:
    def __init__(self, table: Table, lock_id: str) -> None:
        self._table, self._id = table, lock_id

    def take(self, info: LockInfo) -> None:
        record = info.encode().decode()
        self._table.put(self._id, "Info", record, ConditionExpression="attribute_not_exists(LockID)")

    def holder(self) -> LockInfo | None:
        record = self._table.get(self._id, "Info")
        return None if record is None else LockInfo.decode(record)

    def drop(self, info: LockInfo) -> None:
        record = self._table.get(self._id, "Info")
        if record is not None and LockInfo.decode(record).id == info.id:
            values = {":info": {"S": record}}
            with suppress(Conflict):
                self._table.delete(
                    self._id, ConditionExpression="Info = :info", ExpressionAttributeValues=values
                )


class _S3Sidecar(Sidecar):
    def __init__(self, bucket: Bucket, prefix: str, tags: Mapping[str, str] | None) -> None:
        self._bucket, self._prefix, self._tags = bucket, prefix, tags

    def get(self, name: str) -> Blob | None:
        return self._bucket.get(self._prefix + name)

    def holds(self, name: str) -> bool:
        return self._prefix + name in self._bucket.keys(self._prefix + name)

    def put(self, name: str, data: bytes) -> None:
        self._bucket.put(self._prefix + name, data, self._tags)

    def delete(self, name: str) -> None:
        self._bucket.delete(self._prefix + name)


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def _modernised(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The deprecated settings, under the names that replaced them."""
    old = {"s3": "endpoint", "dynamodb": "dynamodb_endpoint", "sts": "sts_endpoint"}
    endpoints = {service: settings[name] for service, name in old.items() if name in settings}
    modern = {**settings, "endpoints": endpoints | settings.get("endpoints", {})}
    if file := settings.get("shared_credentials_file"):
        modern.setdefault("shared_credentials_files", [file])
    if settings.get("role_arn"):
        role = {name.removeprefix("assume_role_"): settings.get(name) for name in _OPENTOFU_SETTINGS}
        seconds = role["duration_seconds"]
        modern.setdefault("assume_role", role | {"duration": seconds and f"{seconds}s"})
    return modern


def _check(settings: Mapping[str, Any]) -> None:
    for name in ("bucket", "key"):
        if not settings[name]:
            raise error(f"Invalid {name} value", f'The s3 backend\'s "{name}" must not be empty.')
    for name in ("key", "workspace_key_prefix"):
        if (text := settings.get(name, "")) != text.strip("/"):
            raise error(
                f"Invalid {name} value", f'The s3 backend\'s "{name}" must not start or end with "/".'
            )
    if settings.get("allowed_account_ids") and settings.get("forbidden_account_ids"):
        raise error(
            "Invalid Attribute Combination", "Set allowed_account_ids or forbidden_account_ids, not both."
        )
