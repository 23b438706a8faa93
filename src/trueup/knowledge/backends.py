"""Which objects hold a backend's states. They are often made by hand, and must never be taken for strays."""

from collections.abc import Mapping
from typing import Any

_SETTINGS = {"s3": {"aws_s3_bucket": "bucket", "aws_dynamodb_table": "dynamodb_table"}}


def backend_objects(backend: str, settings: Mapping[str, Any]) -> set[tuple[str, str]]:
    """The resource type and import ID of each object that a backend's settings name."""
    names = _SETTINGS.get(backend, {})
    return {(type, settings[name]) for type, name in names.items() if settings.get(name)}
