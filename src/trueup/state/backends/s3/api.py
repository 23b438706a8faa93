"""The requests that the s3 backend makes of S3 and DynamoDB, and what their failures mean."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any
from urllib.parse import urlencode

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.clouds.aws import Aws
from trueup.clouds.aws_errors import code_and_status, is_from_botocore, is_passing
from trueup.state.backend import BackendError, Blob, Conflict, Denied, Unavailable, age_by_server

_MISSING = {"NoSuchKey", "404"}
_REFUSED_CONDITION = {"PreconditionFailed", "ConditionalCheckFailedException"}
_DENIED = {"AccessDenied", "AccessDeniedException"}
_UNSUPPORTED = {"NotImplemented", "InvalidArgument", "InvalidRequest"}
_EXPIRED = {"ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired", "RequestExpired"}
_SIGNING_IN = ("AssumeRole", "GetRoleCredentials", "CreateToken", "CreateOAuth2Token")


class Missing(BackendError):
    pass


class Unsupported(BackendError):
    """The server doesn't take some part of the request, which may be its condition."""


class Bucket:
    def __init__(self, aws: Aws, settings: Mapping[str, Any], workdir: Workdir) -> None:
        self.name: str = settings["bucket"]
        path_style = settings.get("use_path_style") or settings.get("force_path_style")
        self._checksums = not settings.get("skip_s3_checksum")
        self._client = aws.client(
            "s3",
            s3={"addressing_style": "path" if path_style else "virtual"},
            # Over TLS, botocore's own checksum wraps the body in chunks, which some servers store as is.
            request_checksum_calculation="when_required",
            response_checksum_validation=None if self._checksums else "when_required",
        )
        self._reading = _customer_key(settings, workdir)
        self._writing = {"ContentType": "application/json", **self._reading}
        if settings.get("acl"):
            self._writing["ACL"] = settings["acl"]
        if settings.get("encrypt") and settings.get("kms_key_id"):
            self._writing |= {"ServerSideEncryption": "aws:kms", "SSEKMSKeyId": settings["kms_key_id"]}
        elif settings.get("encrypt") and not self._reading:
            self._writing["ServerSideEncryption"] = "AES256"

    @property
    def namespace(self) -> str:
        """Where the bucket's name is unique: in all regions of an AWS partition, or on one other server."""
        return str(self._client.meta.partition) if self.is_on_aws else self._server

    @property
    def is_on_aws(self) -> bool:
        """Only then is a write's condition sure to be checked. Some other servers ignore it in silence."""
        return self._server.endswith((".amazonaws.com", ".amazonaws.com.cn"))

    @property
    def _server(self) -> str:
        return str(self._client.meta.endpoint_url.partition("://")[2].rstrip("/").lower())

    def keys(self, prefix: str) -> Iterator[str]:
        with requests(f"s3://{self.name}"):
            for page in self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self.name, Prefix=prefix
            ):
                yield from (found["Key"] for found in page.get("Contents", ()))

    def get(self, key: str) -> Blob | None:
        with suppress(Missing), self._about(key):
            reply = self._client.get_object(Bucket=self.name, Key=key, **self._reading)
            age = age_by_server(reply["ResponseMetadata"]["HTTPHeaders"])
            return Blob(reply["Body"].read(), reply.get("ETag", ""), age)
        return None

    def version(self, key: str) -> str | None:
        """The object's ETag. None if it is missing, which a server may refuse to admit."""
        try:
            with self._about(key):
                reply = self._client.head_object(Bucket=self.name, Key=key, **self._reading)
        except Unavailable:
            raise
        except BackendError:
            return None
        return str(reply.get("ETag", ""))

    def put(self, key: str, data: bytes, tags: Mapping[str, str] | None, **condition: str) -> str:
        more = {"Tagging": urlencode(tags)} if tags else {}
        if self._checksums:
            # A bucket with Object Lock takes no write without one.
            checksum = base64.b64encode(hashlib.sha256(data).digest()).decode()
            more |= {"ChecksumAlgorithm": "SHA256", "ChecksumSHA256": checksum}
        with self._about(key):
            reply = self._client.put_object(
                Bucket=self.name, Key=key, Body=data, **self._writing, **more, **condition
            )
        return str(reply.get("ETag", ""))

    def delete(self, key: str, **condition: str) -> None:
        with suppress(Missing), self._about(key):
            self._client.delete_object(Bucket=self.name, Key=key, **condition)

    def _about(self, key: str) -> AbstractContextManager[None]:
        return requests(f"s3://{self.name}/{key}")


class Table:
    def __init__(self, aws: Aws, name: str) -> None:
        self._client, self._name = aws.client("dynamodb"), name
        self._place = f"The DynamoDB table {name}"

    def get(self, lock_id: str, field: str) -> str | None:
        with requests(self._place):
            reply = self._client.get_item(
                TableName=self._name, Key={"LockID": {"S": lock_id}}, ConsistentRead=True
            )
        return reply["Item"].get(field, {}).get("S", "") if "Item" in reply else None

    def put(self, lock_id: str, field: str, text: str, **condition: Any) -> None:
        with requests(self._place):
            self._client.put_item(
                TableName=self._name, Item={"LockID": {"S": lock_id}, field: {"S": text}}, **condition
            )

    def delete(self, lock_id: str, **condition: Any) -> None:
        with requests(self._place):
            self._client.delete_item(TableName=self._name, Key={"LockID": {"S": lock_id}}, **condition)


@contextmanager
def requests(place: str) -> Iterator[None]:
    try:
        yield
    except Exception as problem:
        if not is_from_botocore(problem):
            raise
        raise _translated(place, problem) from None


def _translated(place: str, problem: Exception) -> BackendError:
    detail = f"{place}: {str(problem).rstrip('.')}."
    code, status = code_and_status(problem)
    if code in _EXPIRED or status == 401:
        return BackendError(f"{detail} Renew the AWS credentials.")
    if code == "RequestTimeTooSkewed":
        return BackendError(f"{detail} Set this machine's clock.")
    if code in _MISSING:
        return Missing(detail)
    if code in _REFUSED_CONDITION or status == 412:
        return Conflict(detail)
    # A refusal to sign in is a failure of the credentials, and says nothing about this object.
    if code in _DENIED and not getattr(problem, "operation_name", "").startswith(_SIGNING_IN):
        return Denied(detail)
    if code in _UNSUPPORTED or status == 501:
        return Unsupported(detail)
    return Unavailable(detail) if is_passing(problem) else BackendError(detail)


def _customer_key(settings: Mapping[str, Any], workdir: Workdir) -> dict[str, Any]:
    text = settings.get("sse_customer_key") or workdir.env.get("AWS_SSE_CUSTOMER_KEY")
    if not text:
        return {}
    if settings.get("kms_key_id"):
        raise error("Invalid encryption configuration", "Set kms_key_id or a customer key, not both.")
    key = b""
    with suppress(ValueError):
        key = base64.b64decode(text, validate=True)
    if len(key) != 32:
        raise error("Invalid sse_customer_key value", "The customer key must be 32 bytes, in base64.")
    return {"SSECustomerAlgorithm": "AES256", "SSECustomerKey": key} if settings.get("encrypt") else {}
