"""The `remote` backend: state and locks on HCP Terraform or a service with its API, with local runs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.schema import Attribute, Block, Nested, Nesting
from trueup.state.access.settings import optional
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.state.backends.hcp.api import DEFAULT_HOST, Organization
from trueup.state.backends.hcp.backend import OrganizationBackend, no_default_workspace
from trueup.values.types import STRING

SCHEMA = Block(
    {"organization": Attribute(STRING, required=True), **optional(STRING, "hostname token")},
    {"workspaces": Nested(Nesting.SINGLE, Block(optional(STRING, "name prefix")))},
)
TERRAFORM_ONLY = OPENTOFU_ONLY = frozenset[str]()


def connect(settings: Mapping[str, Any], workdir: Workdir) -> RemoteBackend:
    name, prefix = (settings.get("workspaces", {}).get(key, "") for key in ("name", "prefix"))
    if bool(name) == bool(prefix):
        raise error("Invalid workspaces configuration", 'The workspaces block needs a "name" or a "prefix".')
    if not settings["organization"]:
        raise error("Invalid organization value", 'The remote backend\'s "organization" must not be empty.')
    host = settings.get("hostname") or DEFAULT_HOST
    return RemoteBackend(
        Organization(host, settings["organization"], settings.get("token"), workdir), name, prefix
    )


class RemoteBackend(OrganizationBackend):
    def __init__(self, organization: Organization, name: str, prefix: str) -> None:
        super().__init__(organization)
        self._name, self._prefix = name, prefix
        self.has_workspaces = not name

    def workspaces(self) -> list[str]:
        if self._name:
            return [DEFAULT_WORKSPACE]
        found = self.organization.ids_by_name("workspaces", {"search[name]": self._prefix})
        return [name.removeprefix(self._prefix) for name in found if name.startswith(self._prefix)]

    def remote_name(self, workspace: str) -> str:
        if self._name:
            return self._name
        if workspace == DEFAULT_WORKSPACE:
            raise no_default_workspace()
        return self._prefix + workspace.removeprefix(self._prefix)
