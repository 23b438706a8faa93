"""What the remote backend and the cloud block share: workspaces of one organization, under local names."""

from __future__ import annotations

from abc import abstractmethod

from trueup.base.diagnostics import TrueupError, error
from trueup.state.access.clock import Clock
from trueup.state.access.transport import reason
from trueup.state.backend import Backend, StateFile, Unavailable
from trueup.state.backends.hcp.api import Organization, checked
from trueup.state.backends.hcp.state_file import WorkspaceStateFile


class OrganizationBackend(Backend):
    def __init__(self, organization: Organization) -> None:
        self.organization = organization
        Clock().retry(organization.may_run_remotely)

    @abstractmethod
    def remote_name(self, workspace: str) -> str: ...

    def relationships(self) -> dict[str, object]:
        """What a new workspace is given."""
        return {}

    def state_file(self, workspace: str) -> StateFile:
        name = self.remote_name(workspace)
        return WorkspaceStateFile(self.organization, name, lambda: self._create(name))

    def delete_workspace(self, workspace: str) -> None:
        path = self.organization.workspace_path(self.remote_name(workspace))
        reply = self.organization.ask("POST", f"{path}/actions/safe-delete")
        if "being processed" in reason(reply):
            raise Unavailable(f"{self.organization.host} is still counting the workspace's resources.")
        # An old server has no safe way, and one that still has resources gets here only by -force.
        if reply.status_code == 404 or (reply.status_code == 409 and "locked" not in reason(reply)):
            reply = self.organization.ask("DELETE", path)
        if self.organization.workspace(self.remote_name(workspace)):
            checked(reply)

    def close(self) -> None:
        self.organization.close()

    def _create(self, name: str) -> None:
        attributes = {"name": name, "execution-mode": "local"}
        path = f"{self.organization.path}/workspaces"
        self.organization.create(path, "workspaces", attributes, **self.relationships())


def no_default_workspace() -> TrueupError:
    return error(
        "Default workspace not supported",
        'Here every workspace needs a name. Choose one with "trueup workspace select", or make '
        'one with "trueup workspace new".',
    )
