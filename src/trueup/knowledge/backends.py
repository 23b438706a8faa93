"""Which objects hold a backend's states. They are often made by hand, and must never be taken for strays."""

from collections.abc import Mapping
from typing import Any

# By resource type: the backend, and its setting that names such an object. Without its key a state is lost.
_NAMED_BY = {
    "aws_s3_bucket": ("s3", "bucket"),
    "aws_dynamodb_table": ("s3", "dynamodb_table"),
    "aws_kms_key": ("s3", "kms_key_id"),
}


def backend_needs(backend: str, settings: Mapping[str, Any], type: str, import_id: str) -> bool:
    """Whether a backend's settings name an object. A namesake in another region or database counts too."""
    if (backend, type) == ("pg", "postgresql_schema"):
        return import_id.endswith(f".{settings.get('schema_name') or 'terraform_remote_state'}")
    if backend == "kubernetes" and type.startswith("kubernetes_namespace"):
        return import_id == settings.get("namespace")
    wanted, setting = _NAMED_BY.get(type, (None, ""))
    name = settings.get(setting) if backend == wanted else None
    return bool(name) and _bare_name(str(name)) == _bare_name(import_id)


def _bare_name(text: str) -> str:
    """Without the rest of an ARN before it, or a region after it."""
    return text.rpartition("/")[2].partition("@")[0]
