"""One organization, through the API that HCP Terraform, Terraform Enterprise and their like serve."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.install.cliconfig.config import load_cli_config
from trueup.install.cliconfig.credentials import host_key
from trueup.install.registries.web import Web, bearer
from trueup.state.access.transport import Transport, document, reason, refusal
from trueup.state.backend import BackendError

DEFAULT_HOST = "app.terraform.io"

_MEDIA_TYPE = "application/vnd.api+json"
_SERVICES = ("tfe.v2", "tfe.v2.1", "state.v2")
_PAGE_SIZE = 100


class Workspace(NamedTuple):
    id: str
    execution_mode: str
    has_state: bool
    locked: bool
    lock_reason: str | None
    """None if this server doesn't tell."""


class Organization:
    def __init__(self, host: str, name: str, token: str | None, workdir: Workdir) -> None:
        self.host, self.name, self.workdir = host_key(host), name, workdir
        config = load_cli_config(workdir)
        if not (token := token or config.credentials.token(self.host)):
            raise error("Required token could not be found", f'Get one with "trueup login {self.host}".')
        with closing(Web(config, lambda event: None)) as web:
            offered = web.services(self.host)[1]
            self._base = web.service_url(
                self.host, next((s for s in _SERVICES if s in offered), _SERVICES[0])
            )
        self._transport = Transport(workdir, bearer(token))
        self.path = f"organizations/{quote(name, safe='')}"

    def ask(self, method: str, path: str, body: object = None, query: Any = None) -> httpx.Response:
        headers = {"Accept": _MEDIA_TYPE, "Content-Type": _MEDIA_TYPE}
        return self._transport.send(method, self._base + path, json=body, params=query, headers=headers)

    def create(self, path: str, type: str, attributes: Mapping[str, Any], **relationships: Any) -> str:
        related = {name.replace("_", "-"): {"data": data} for name, data in relationships.items() if data}
        data = {"type": type, "attributes": attributes} | ({"relationships": related} if related else {})
        with document(checked(self.ask("POST", path, {"data": data}))) as made:
            return str(made["data"]["id"])

    def download(self, link: str) -> bytes:
        url = httpx.URL(self._base).join(link)
        if url.scheme != "https" and self._base.startswith("https:"):
            raise BackendError(f"{self.host} offers the state without HTTPS, which would expose the token.")
        return checked(self._transport.send("GET", str(url))).content

    def ids_by_name(self, kind: str, query: Mapping[str, str]) -> dict[str, str]:
        return dict(self._listed(f"{self.path}/{kind}", query))

    def workspace_path(self, name: str) -> str:
        return f"{self.path}/workspaces/{quote(name, safe='')}"

    def workspace(self, name: str) -> Workspace | None:
        reply = self.ask("GET", self.workspace_path(name))
        if reply.status_code == 404:
            return None
        with document(checked(reply)) as found:
            data, facts = found["data"], found["data"]["attributes"]
            return Workspace(
                quote(data["id"], safe=""),
                facts.get("execution-mode") or ("remote" if facts.get("operations") else "local"),
                bool(data.get("relationships", {}).get("current-state-version", {}).get("data")),
                bool(facts.get("locked")),
                str(facts["locked-reason"] or "") if "locked-reason" in facts else None,
            )

    def may_run_remotely(self) -> bool:
        """It raises if there is no such organization, which would otherwise pass for one with no state."""
        reply = self.ask("GET", f"{self.path}/entitlement-set")
        if reply.status_code == 404:
            raise BackendError(f'{self.host} has no organization "{self.name}" that this token may see.')
        with document(checked(reply)) as found:
            return bool(found["data"]["attributes"].get("operations"))

    def close(self) -> None:
        self._transport.close()

    def _listed(self, path: str, query: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        page, following = 0, 1
        while following > page:
            page = following
            reply = self.ask("GET", path, query={**query, "page[number]": page, "page[size]": _PAGE_SIZE})
            with document(checked(reply)) as found:
                items = [(str(one["attributes"]["name"]), str(one["id"])) for one in found["data"]]
                following = int(found.get("meta", {}).get("pagination", {}).get("next-page") or 0)
            yield from items


def checked(reply: httpx.Response) -> httpx.Response:
    if reply.is_success:
        return reply
    advice = ". It also says so of what the token may not see or do" if reply.status_code == 404 else ""
    raise refusal(reply, (reason(reply) or "Refused") + advice)
