"""Data keys that AWS KMS makes and unwraps."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import msgspec

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.clouds.aws import Aws
from trueup.clouds.aws_errors import failing_as
from trueup.schema import Attribute, Block, Nested, Nesting
from trueup.state.access.aws_settings import AWS_SETTINGS, with_config_file
from trueup.state.access.settings import optional
from trueup.state.encryption.keys import Key
from trueup.values.types import STRING, map_type

SCHEMA = Block(
    dict.fromkeys(("kms_key_id", "key_spec"), Attribute(STRING, required=True))
    | optional(map_type(STRING), "encryption_context")
    | AWS_SETTINGS,
    {"endpoints": Nested(Nesting.SINGLE, Block(optional(STRING, "iam sts")))},
)

_FAILED = "Unable to fetch encryption key data"
_RETRIES = 4


class _Record(msgspec.Struct, omit_defaults=True):
    ciphertext_blob: bytes
    encryption_context: dict[str, str] = {}


def configure(settings: Mapping[str, Any], workdir: Workdir) -> AwsKms:
    if settings["key_spec"] not in ("AES_128", "AES_256"):
        raise error("Unable to build encryption key data", '"key_spec" must be "AES_256" or "AES_128".')
    with failing_as(_FAILED):
        aws = Aws(
            {"max_retries": _RETRIES, **with_config_file(settings, workdir.env)},
            workdir,
            "The aws_kms key provider",
        )
        aws.check_account()
        return AwsKms(aws.client("kms"), settings)


class AwsKms:
    def __init__(self, client: Any, settings: Mapping[str, Any]) -> None:
        self._client, self._key_id, self._spec = client, settings["kms_key_id"], settings["key_spec"]
        self._context = settings.get("encryption_context", {})

    def new_key(self, chained: bytes | None) -> Key:
        with failing_as(_FAILED):
            made = self._client.generate_data_key(
                KeyId=self._key_id, KeySpec=self._spec, EncryptionContext=self._context
            )
        return Key(made["Plaintext"], msgspec.json.encode(_Record(made["CiphertextBlob"], self._context)))

    def old_secret(self, record: bytes, chained: bytes | None) -> bytes:
        old = msgspec.json.decode(record, type=_Record)
        with failing_as(_FAILED):
            found = self._client.decrypt(
                KeyId=self._key_id,
                CiphertextBlob=old.ciphertext_blob,
                EncryptionContext=old.encryption_context,
            )
        return bytes(found["Plaintext"])
