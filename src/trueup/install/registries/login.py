"""Gets an API token from a host, by the OAuth authorization code grant with PKCE or by a pasted token."""

from __future__ import annotations

import base64
import hashlib
import secrets
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from trueup.base.diagnostics import error
from trueup.install.registries.web import Reply, Web, bearer, with_query


def obtain_token(web: Web, host: str, visit: Callable[[str], None], ask_token: Callable[[], str]) -> str:
    """`visit` sends the user to a page. `ask_token` serves for hosts whose tokens are made by hand."""
    base, services = web.services(host)
    if "login.v1" in services:
        discovery = Reply(base, 200, {}, b"null")
        return _by_oauth(web, discovery, services["login.v1"], visit)
    if "tfe.v2" not in services:
        raise error(
            "Host does not support login",
            f"{host} offers no way to log in. Get a token from its operator, and put it in a credentials "
            "block of the CLI configuration or in a TF_TOKEN_ variable.",
        )
    api = web.service_url(host, "tfe.v2")
    visit(f"https://{urlsplit(api).netloc}/app/settings/tokens?source=terraform-login")
    token = ask_token().strip()
    if not token or (reply := web.get(f"{api}account/details", bearer(token))).status == 401:
        raise error("Token is invalid", f"{host} did not accept it, so it was not saved.")
    reply.checked()
    return token


def _by_oauth(web: Web, discovery: Reply, service: Any, visit: Callable[[str], None]) -> str:
    with discovery.document():
        if "authz_code" not in service.get("grant_types", ["authz_code"]):
            raise discovery.invalid("offers no login by authorization code")
        client, scope = service["client"], " ".join(service.get("scopes", ()))
        page, token_url = discovery.link(service["authz"]), discovery.link(service["token"])
        first, last = service.get("ports", (0, 0))
        ports = range(first, min(last, 65535) + 1)
    if not page.startswith(("https://", "http://")):
        raise discovery.invalid("gives a login page that is not a web address")
    verifier = secrets.token_urlsafe(48)
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
    with _listen(ports) as server:
        common = {"client_id": client, "redirect_uri": f"http://localhost:{server.server_port}/login"}
        request = {"response_type": "code", "state": server.state, **({"scope": scope} if scope else {})}
        proof = {"code_challenge": challenge, "code_challenge_method": "S256"}
        visit(with_query(page, urlencode(common | request | proof)))
        while server.answer is None:
            server.handle_request()
    if "code" not in server.answer:
        reason = server.answer.get("error_description") or server.answer.get("error", "no reason given")
        raise error("Login was refused", f"The host answered: {reason!r}.")
    grant = {"grant_type": "authorization_code", "code": server.answer["code"], "code_verifier": verifier}
    with web.post(token_url, common | grant).document() as granted:
        return str(granted["access_token"].strip())


class _Callback(HTTPServer):
    """Waits on loopback for the browser to come back with our `state`."""

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.state = secrets.token_urlsafe(24)
        self.answer: dict[str, str] | None = None


class _Handler(BaseHTTPRequestHandler):
    server: _Callback
    timeout = 2  # Browsers open spare connections and leave them idle.

    def do_GET(self) -> None:
        answer = dict(parse_qsl(self.path.partition("?")[2]))
        if not secrets.compare_digest(answer.get("state", "").encode(), self.server.state.encode()):
            self.send_error(400, "This is not the login that trueup is waiting for")
            return
        self.server.answer = answer
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(b"You can close this page and go back to the terminal.\n")

    def log_message(self, format: str, *args: Any) -> None:
        """Says nothing, since the request holds the authorization code."""


def _listen(ports: range) -> _Callback:
    for port in ports:
        with suppress(OSError, OverflowError):
            return _Callback(port)
    raise error(
        "Can't start temporary login server",
        f"The host allows ports {ports.start} to {ports.stop - 1} on this machine, and none is free.",
    )
