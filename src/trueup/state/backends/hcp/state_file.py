"""The state and the lock of one workspace of HCP Terraform, or of a service with its API."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from trueup.base.diagnostics import error
from trueup.state.access.transport import document, reason
from trueup.state.backend import (
    BackendError,
    Blob,
    Conflict,
    Locked,
    LockInfo,
    Locking,
    StateFile,
    Unavailable,
)
from trueup.state.backends.hcp.api import Organization, Workspace, checked
from trueup.state.backends.nearby import NEARBY_CAVEAT, nearby_sidecar
from trueup.state.format.heading import read_heading

# The service keeps no record with a lock but its reason, which it shows to people.
_REASON = "Locked by {info} for {who} at {created}, with the ID {id}"
_read_reason = re.compile(_REASON.format(info="(.*?)", who="(.*)", created="(.*)", id="(.+)")).fullmatch


class WorkspaceStateFile(StateFile):
    locking = Locking.RECORD
    caveat = NEARBY_CAVEAT
    sidecar_is_nearby = True

    def __init__(self, organization: Organization, name: str, create: Callable[[], None]) -> None:
        self._organization, self._name, self._create = organization, name, create
        self._held: LockInfo | None = None
        self._latest: dict[str | None, Blob] = {}
        """While the lock is held: by the ID of a version that may pass for current, the newest state.

        HCP Terraform makes a new version the current one only when the workspace is unlocked.
        """
        self._handle = f"{organization.name}/{name}"
        self.location = f"{organization.host}/{self._handle}"
        self.sidecar = nearby_sidecar(organization.workdir, self.location)

    def check_runs_locally(self) -> None:
        organization = self._organization
        if organization.workdir.env.get("TF_FORCE_LOCAL_BACKEND"):
            return
        workspace = organization.workspace(self._name)
        if workspace and workspace.execution_mode != "local" and organization.may_run_remotely():
            raise error(
                "Remote execution is not supported",
                f'{self.location} has the execution mode "{workspace.execution_mode}", and trueup runs '
                "only on this machine, without the workspace's variables, policies and run tasks. To run it "
                'here, set the workspace\'s execution mode to "local".',
            )

    def read(self) -> Blob | None:
        workspace = self._organization.workspace(self._name)
        return self._current(workspace) if workspace else None

    def write(self, data: bytes, expected: str | None) -> str:
        workspace = self._existing()
        found = self._current(workspace)
        # The service refuses a serial that it has, so a write that got through must not be repeated.
        if found and found.data == data:
            return found.version
        if (found.version if found else None) != expected:
            raise Conflict(f"{self.location} has been changed by something else during this run.")
        if not workspace.locked:
            raise BackendError(
                f"{self.location} takes a state only while it is locked. Leave out -lock=false."
            )
        new, old = read_heading(data), found and read_heading(found.data)
        attributes = {
            "serial": new.serial,
            "lineage": new.lineage,
            "md5": hashlib.md5(data, usedforsecurity=False).hexdigest(),
            "state": base64.b64encode(data).decode(),
            # Only a push that was forced, or a recovery, gets here with such a state.
            "force": bool(old and (old.lineage != new.lineage or old.serial >= new.serial)),
        }
        if new.outputs is not None:
            attributes["json-state-outputs"] = base64.b64encode(msgspec.json.encode(new.outputs)).decode()
        version = self._add_version(workspace, attributes, data)
        if self._held:
            self._latest = dict.fromkeys([*self._latest, expected, version], Blob(data, version))
        return version

    def lock(self, info: LockInfo) -> None:
        path = f"workspaces/{self._existing().id}/actions/lock"
        reply = self._organization.ask("POST", path, {"reason": _REASON.format(**info._asdict())})
        if reply.status_code != 409:
            checked(reply)
        elif (holder := self.holder() or LockInfo(handle=self._handle)).id != info.id:
            raise Locked(holder)
        if self._held != info:
            self._held, self._latest = info, {}

    def holder(self) -> LockInfo | None:
        return self._holder(self._organization.workspace(self._name))

    def unlock(self, info: LockInfo) -> None:
        workspace = self._organization.workspace(self._name)
        holder = self._holder(workspace)
        if workspace and holder and holder.id == info.id:
            actions = f"workspaces/{workspace.id}/actions"
            reply = self._organization.ask("POST", f"{actions}/unlock")
            # A peer that died between announcing a state and sending it leaves one pending for ever.
            pending = "still pending" in reason(reply)
            if pending and info.id:
                raise Unavailable(f"{self.location} is still taking in its last state.")
            # Another user's lock, or a run's, has to be forced. A run's own has no handle, and never is.
            if (pending or reply.status_code == 409) and info.handle and holder == self.holder():
                reply = self._organization.ask("POST", f"{actions}/force-unlock")
            if reply.status_code != 409:
                checked(reply)
        if self._held and self._held.id == info.id:
            self._held, self._latest = None, {}

    def _holder(self, workspace: Workspace | None) -> LockInfo | None:
        if workspace is None or not workspace.locked:
            return None
        if workspace.lock_reason is None and self._held:
            return self._held
        holder = LockInfo(info=workspace.lock_reason or "", path=self.location, handle=self._handle)
        if ours := _read_reason(holder.info):
            return holder._replace(info=ours[1], who=ours[2], created=ours[3], id=ours[4])
        return holder

    def _existing(self) -> Workspace:
        if workspace := self._organization.workspace(self._name):
            return workspace
        refused = BackendError(f"{self.location} was made, but this token may not see it.")
        try:
            self._create()
        except BackendError as problem:
            # Another run may have made it first.
            refused = problem
        if workspace := self._organization.workspace(self._name):
            return workspace
        raise refused

    def _add_version(self, workspace: Workspace, attributes: dict[str, Any], data: bytes) -> str:
        organization = self._organization
        try:
            return organization.create(
                f"workspaces/{workspace.id}/state-versions", "state-versions", attributes
            )
        except Unavailable:
            raise
        except BackendError:
            # An earlier try may have got through, and only the list shows a version that is not yet current.
            query = {
                "filter[organization][name]": organization.name,
                "filter[workspace][name]": self._name,
                "page[size]": 1,
            }
            with (
                suppress(BackendError),
                document(organization.ask("GET", "state-versions", query=query)) as found,
            ):
                if (newest := self._download(found["data"][0])).data == data:
                    return newest.version
            raise

    def _current(self, workspace: Workspace) -> Blob | None:
        reply = self._organization.ask("GET", f"workspaces/{workspace.id}/current-state-version")
        # The service also answers 404 to a token that may not read the state, which must not pass for none.
        if reply.status_code == 404 and not workspace.has_state:
            return self._latest.get(None)
        with document(checked(reply)) as found:
            return self._latest.get(found["data"]["id"]) or self._download(found["data"])

    def _download(self, version: dict[str, Any]) -> Blob:
        if not (link := version["attributes"]["hosted-state-download-url"]):
            raise Unavailable(f"{self.location} is still taking in its last state.")
        return Blob(self._organization.download(str(link)), str(version["id"]))
