"""The part of HCP Terraform's API that keeps states and locks, for the organization "acme"."""

import base64
import hashlib
import json
from dataclasses import dataclass, field

from tests.state.servers.web import Service

PAGE_SIZE = 2
USERS = ("token", "colleague")

_HEADERS = {
    "Content-Type": "application/vnd.api+json",
    "TFP-API-Version": "2.6",
    "TFP-AppName": "HCP Terraform",
}


@dataclass
class Workspace:
    name: str
    mode: str = "local"
    related: dict = field(default_factory=dict)
    locker: str | None = None
    reason: str | None = None
    versions: list = field(default_factory=list)
    """The attributes that each was made with."""
    current: int = 0
    """The number of the current version. Later ones are intermediate until the workspace is unlocked."""

    def given(self, relationship):
        return [item["attributes"] for item in self.related.get(relationship, {}).get("data") or ()]


def problem(status, detail=""):
    return status, {"errors": [{"status": str(status), "title": "error", "detail": detail}]}, _HEADERS


def found(type, id, attributes, status=200, **more):
    return status, {"data": {"type": type, "id": id, "attributes": attributes, **more}}, _HEADERS


class Tfe(Service):
    def __init__(self):
        super().__init__()
        self.workspaces = {}
        self.projects = []
        self.tells_reasons = True
        self.has_intermediates = True
        """As HCP Terraform has, and Terraform Enterprise has not."""

    def answer(self, request):
        if request.path == "/.well-known/terraform.json":
            return 200, dict.fromkeys(("state.v2", "tfe.v2", "tfe.v2.1"), "/api/v2/")
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in USERS:
            return problem(401)
        match request.method, request.path.removeprefix("/api/v2/").split("/"):
            case "GET", ["ping"]:
                return 204, b"", _HEADERS
            case "GET", ["organizations", "acme", "entitlement-set"]:
                return found("entitlement-sets", "org-1", {"operations": True})
            case "GET", ["organizations", "acme", "projects"]:
                return self._page(
                    [found("projects", f"prj-{name}", {"name": name}) for name in self.projects], request
                )
            case "POST", ["organizations", "acme", "projects"]:
                self.projects.append(name := request.json()["data"]["attributes"]["name"])
                return found("projects", f"prj-{name}", {"name": name}, 201)
            case "GET", ["organizations", "acme", "workspaces"]:
                chosen = [one for one in self.workspaces.values() if _matches(one, request.query)]
                return self._page([self._shown(one) for one in chosen], request)
            case "POST", ["organizations", "acme", "workspaces"]:
                return self._create(request.json()["data"])
            case "GET", ["state-versions"] if request.query["filter[organization][name]"] == "acme":
                workspace = self.workspaces[request.query["filter[workspace][name]"]]
                numbers = range(len(workspace.versions), 0, -1)
                return self._page([self._version(workspace, number) for number in numbers], request)
            case _, ["organizations", "acme", "workspaces", name, *rest] | ["workspaces", name, *rest]:
                if workspace := self.workspaces.get(name.removeprefix("ws-")):
                    return self._workspace(request, workspace, "/".join(rest))
        return problem(404)

    def _create(self, data):
        name, mode = data["attributes"]["name"], data["attributes"].get("execution-mode", "remote")
        if name in self.workspaces:
            return problem(422, "Name has already been taken")
        self.workspaces[name] = Workspace(name, mode, data.get("relationships", {}))
        return self._shown(self.workspaces[name])

    def _workspace(self, request, workspace, action):
        user = request.headers["Authorization"]
        match request.method, action:
            case "GET", "":
                return self._shown(workspace)
            case "POST", "actions/safe-delete" if workspace.locker:
                return problem(409, "Workspace is currently locked")
            case "POST", "actions/safe-delete" if (
                workspace.versions and _state(workspace.versions[-1])["resources"]
            ):
                return problem(409, "Workspace is managing resources")
            case ("POST", "actions/safe-delete") | ("DELETE", ""):
                del self.workspaces[workspace.name]
                return (204,)
            case "POST", "actions/lock" if not workspace.locker:
                workspace.locker, workspace.reason = user, request.json().get("reason")
                return self._shown(workspace)
            case "POST", "actions/unlock" | "actions/force-unlock" if workspace.locker and (
                workspace.locker == user or "force" in action
            ):
                workspace.locker = workspace.reason = None
                workspace.current = len(workspace.versions)
                return self._shown(workspace)
            case "POST", "actions/lock" | "actions/unlock" | "actions/force-unlock":
                return problem(409, "The workspace is locked by User" if workspace.locker else "Not locked")
            case "POST", "state-versions" if workspace.locker != user:
                return problem(409, "The workspace must be locked by the user creating a state version")
            case "POST", "state-versions":
                return self._store(workspace, request.json()["data"]["attributes"])
            case "GET", "current-state-version" if workspace.current:
                return self._version(workspace, workspace.current)
            case "GET", "hosted-state":
                return 200, base64.b64decode(workspace.versions[int(request.query["number"]) - 1]["state"])
        return problem(404)

    def _store(self, workspace, given):
        if "state" not in given:
            return problem(400, "param is missing or the value is empty: state")
        if given["md5"] != hashlib.md5(base64.b64decode(given["state"])).hexdigest():
            return problem(422, "The MD5 hash of the state does not match")
        if given["serial"] != _state(given)["serial"]:
            return problem(422, "The serial does not match that of the state")
        for last in workspace.versions[-1:]:
            if not given.get("force") and (
                last["serial"] >= given["serial"] or last["lineage"] != given["lineage"]
            ):
                return problem(409, "The serial is not greater than the current one, or the lineage differs")
        workspace.versions.append(given)
        if not self.has_intermediates:
            workspace.current = len(workspace.versions)
        return self._version(workspace, len(workspace.versions), 201)

    def _version(self, workspace, number, status=200):
        link = f"{self.url}/api/v2/workspaces/ws-{workspace.name}/hosted-state?number={number}"
        return found("state-versions", f"sv-{number}", {"hosted-state-download-url": link}, status)

    def _shown(self, workspace):
        attributes = {
            "name": workspace.name,
            "execution-mode": workspace.mode,
            "locked": bool(workspace.locker),
            "terraform-version": "latest",
            "permissions": {"can-lock": True},
            **({"locked-reason": workspace.reason} if self.tells_reasons else {}),
        }
        current = {"type": "state-versions", "id": f"sv-{workspace.current}"} if workspace.current else None
        related = {"current-state-version": {"data": current}}
        return found("workspaces", f"ws-{workspace.name}", attributes, relationships=related)

    def _page(self, replies, request):
        number, pages = int(request.query.get("page[number]", 1)), -(-len(replies) // PAGE_SIZE)
        pagination = {
            "current-page": number,
            "total-pages": pages,
            "next-page": number + 1 if number < pages else None,
        }
        items = [reply[1]["data"] for reply in replies[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]]
        return 200, {"data": items, "meta": {"pagination": pagination}}, _HEADERS


def _state(version):
    return json.loads(base64.b64decode(version["state"]))


def _matches(workspace, query):
    pair = {part: query.get(f"filter[tagged][0][{part}]") for part in ("key", "value")}
    project = (workspace.related.get("project", {}).get("data") or {}).get("id")
    tags = {tag["name"] for tag in workspace.given("tags")}
    return (
        query.get("search[name]", "") in workspace.name
        and set(query.get("search[tags]", "").split(",")) <= {"", *tags}
        and (not pair["key"] or pair in workspace.given("tag-bindings"))
        and query.get("filter[project][id]", project) == project
    )
