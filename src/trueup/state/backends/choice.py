"""A backend's type and settings, and the module that serves them."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import Any, NamedTuple, cast

from trueup.base.diagnostics import Span, error, suggestion
from trueup.state.backend import BackendModule

_MODULES = {
    "azurerm": "azurerm.backend",
    "cloud": "hcp.cloud",
    "consul": "consul.backend",
    "gcs": "gcs.backend",
    "http": "http",
    "kubernetes": "kubernetes.backend",
    "local": "local",
    "pg": "pg.backend",
    "remote": "hcp.remote",
    "s3": "s3.backend",
}
_PEERS_ONLY = ("cos", "oci", "oss")

LOCATING_SETTINGS = (
    "bucket",
    "key",
    "prefix",
    "storage_account_name",
    "container_name",
    "address",
    "path",
    "schema_name",
)
"""The settings, of any backend, that say which state it leads to."""


class BackendChoice(NamedTuple):
    type: str = "local"
    settings: Mapping[str, Any] = {}
    """Plain data without the nulls, with `-backend-config` laid over the block."""

    def to_json(self) -> dict[str, Any]:
        return {"type": self.type, "settings": dict(self.settings)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> BackendChoice:
        return cls(data["type"], data["settings"])

    def __repr__(self) -> str:
        return f"<{self.type} backend>"


def backend_module(type: str, span: Span | None = None) -> BackendModule:
    if type in _MODULES:
        return cast(BackendModule, import_module(f"trueup.state.backends.{_MODULES[type]}"))
    if type in _PEERS_ONLY:
        detail = f'trueup has no "{type}" backend. Migrate the state to one of: {", ".join(_MODULES)}.'
    else:
        detail = f'There is no backend type named "{type}".{suggestion(type, _MODULES)}'
    raise error("Unsupported backend type", detail, span)
