"""The `cloud` block: state and locks on HCP Terraform or a service with its API, with local runs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from trueup.base.diagnostics import TrueupError, error
from trueup.base.workdir import Workdir
from trueup.schema import Block, Nested, Nesting
from trueup.state.access.settings import optional
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.state.backends.environment import with_environment
from trueup.state.backends.hcp.api import DEFAULT_HOST, Organization
from trueup.state.backends.hcp.backend import OrganizationBackend, no_default_workspace
from trueup.values.types import DYNAMIC, STRING

_WORKSPACES = Block(optional(STRING, "name project") | optional(DYNAMIC, "tags"))
SCHEMA = Block(
    optional(STRING, "hostname organization token"), {"workspaces": Nested(Nesting.SINGLE, _WORKSPACES)}
)
TERRAFORM_ONLY = OPENTOFU_ONLY = frozenset[str]()

_VARIABLES = {"hostname": "TF_CLOUD_HOSTNAME", "organization": "TF_CLOUD_ORGANIZATION"}


def connect(settings: Mapping[str, Any], workdir: Workdir) -> CloudBackend:
    env = workdir.env
    settings = with_environment(settings, SCHEMA, env, _VARIABLES)
    chosen = with_environment(
        settings.get("workspaces", {}), _WORKSPACES, env, {"project": "TF_CLOUD_PROJECT"}
    )
    if "organization" not in settings:
        raise error(
            "Missing required argument", 'The cloud block needs "organization", or TF_CLOUD_ORGANIZATION.'
        )
    tags = chosen.get("tags") or []
    name = chosen.get("name") or ("" if tags else env.get("TF_WORKSPACE", ""))
    if bool(name) == bool(tags):
        raise _invalid('The workspaces block needs a "name" or "tags". TF_WORKSPACE may give the name.')
    if name and env.get("TF_WORKSPACE", "") not in ("", name):
        raise _invalid(f'TF_WORKSPACE differs from the workspace that the cloud block names, "{name}".')
    texts = tags.values() if isinstance(tags, dict) else tags if isinstance(tags, list) else [None]
    if not all(isinstance(text, str) for text in texts):
        raise _invalid('"tags" must be a list of strings, or a map of them.')
    host = settings.get("hostname", DEFAULT_HOST)
    organization = Organization(host, settings["organization"], settings.get("token"), workdir)
    return CloudBackend(organization, name, tags, chosen.get("project"))


class CloudBackend(OrganizationBackend):
    def __init__(
        self, organization: Organization, name: str, tags: list[str] | dict[str, str], project: str | None
    ) -> None:
        super().__init__(organization)
        self._name, self._tags, self._project = name, tags, project

    def workspaces(self) -> list[str]:
        if self._name:
            return [self._name]
        query = {} if isinstance(self._tags, dict) else {"search[tags]": ",".join(self._tags)}
        for position, (key, text) in enumerate(self._pairs()):
            query |= {f"filter[tagged][{position}][key]": key, f"filter[tagged][{position}][value]": text}
        if project := self._project_id():
            query["filter[project][id]"] = project
        return list(self.organization.ids_by_name("workspaces", query))

    def remote_name(self, workspace: str) -> str:
        # A state that is migrated from another backend's default workspace goes to the named one.
        if self._name and workspace not in (self._name, DEFAULT_WORKSPACE):
            raise error(
                "Workspaces not supported",
                f'The cloud block names one workspace, "{self._name}", so there is no "{workspace}". '
                'Use "tags" to have several.',
            )
        if not self._name and workspace == DEFAULT_WORKSPACE:
            raise no_default_workspace()
        return self._name or workspace

    def relationships(self) -> dict[str, object]:
        project = self._project_id()
        if self._project and not project:
            path = f"{self.organization.path}/projects"
            project = self.organization.create(path, "projects", {"name": self._project})
        names = self._tags if isinstance(self._tags, list) else []
        return {
            "project": project and {"type": "projects", "id": project},
            "tags": [{"type": "tags", "attributes": {"name": name}} for name in names],
            "tag_bindings": [
                {"type": "tag-bindings", "attributes": {"key": key, "value": text}}
                for key, text in self._pairs()
            ],
        }

    def _pairs(self) -> list[tuple[str, str]]:
        return list(self._tags.items()) if isinstance(self._tags, dict) else []

    def _project_id(self) -> str | None:
        if not self._project:
            return None
        return self.organization.ids_by_name("projects", {"filter[names]": self._project}).get(self._project)


def _invalid(detail: str) -> TrueupError:
    return error("Invalid workspaces configuration", detail)
