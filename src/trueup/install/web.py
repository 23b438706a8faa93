"""HTTP for installing: retries, redirects, size limits, service discovery, and who may see a credential."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import urljoin

import httpx

from trueup.diagnostics import TrueupError, error
from trueup.install.archives import MAX_BYTES
from trueup.install.cliconfig import CliConfig
from trueup.install.credentials import host_key
from trueup.install.events import Report, Transfer
from trueup.install.sources import without_secrets
from trueup.network import LOOPBACK, proxy_for, trusted_certificates
from trueup.version import TERRAFORM_VERSION, VERSION

MAX_DOCUMENT = 32 << 20
MAX_REDIRECTS = 10

_PASSING_TROUBLE = {408, 429, 500, *range(502, 600)}
_LONGEST_PAUSE = 60
_DOWNLOAD_PATIENCE = 10
"""In timeouts. A caching mirror may say nothing until it has fetched the whole package itself."""


class Reply(NamedTuple):
    url: str
    """After any redirects."""
    status: int
    headers: Mapping[str, str]
    body: bytes = b""

    def checked(self) -> Reply:
        if 200 <= self.status < 300:
            return self
        status = f"{self.status} {httpx.codes.get_reason_phrase(self.status)}".strip()
        advice = " Check your credentials for this host." if self.status in (401, 403) else ""
        raise error("Request failed", f"{without_secrets(self.url)} answered {status}.{advice}")

    def invalid(self, why: str) -> TrueupError:
        return error("Invalid response from a server", f"The reply from {without_secrets(self.url)} {why}.")

    @contextmanager
    def document(self) -> Iterator[Any]:
        """The body as JSON. If the block trips over its shape, the server is blamed."""
        try:
            yield json.loads(self.checked().body)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise self.invalid("doesn't have the form that the protocol requires") from None

    def link(self, reference: str) -> str:
        return urljoin(self.url, reference)


class _Call(NamedTuple):
    url: str
    headers: Mapping[str, str]
    limit: int = MAX_DOCUMENT
    form: Mapping[str, str] | None = None
    progress: Callable[[int, int | None], None] = lambda done, total: None
    patience: int = 1


class Web:
    def __init__(self, config: CliConfig, report: Report) -> None:
        self.config = config
        self.report = report
        self._clients: dict[str | None, httpx.Client] = {}
        self._services: dict[str, tuple[str, Mapping[str, Any]]] = {}

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    def get(self, url: str, headers: Mapping[str, str] | None = None) -> Reply:
        return self._read(_Call(url, headers or {}), self.config.request_retries)

    def post(self, url: str, form: Mapping[str, str]) -> Reply:
        """Sent once, since an authorization code works only once."""
        return self._read(_Call(url, {"Accept": "application/json"}, form=form), retries=0)

    def ask(self, url: str, host: str) -> Reply:
        """Get a document from a service of `host`, with the user's token for that host."""
        token = self.config.token(host)
        headers = {"Accept": "application/json", "X-Terraform-Version": TERRAFORM_VERSION}
        return self.get(url, headers | (bearer(token) if token else {}))

    def download(
        self,
        url: str,
        path: Path,
        name: str,
        headers: Mapping[str, str] | None = None,
        retries: int | None = None,
    ) -> None:
        last = Transfer(name, 0, None)

        def progress(done: int, total: int | None) -> None:
            nonlocal last
            self.report(last := Transfer(name, done, total))

        # Some servers label a .tar.gz as gzip-encoded, and decoding that would change its checksum.
        headers = {"Accept-Encoding": "identity", **(headers or {})}
        call = _Call(url, headers, MAX_BYTES, progress=progress, patience=_DOWNLOAD_PATIENCE)
        try:
            with path.open("wb") as file:
                self._retry(
                    call, file, self.config.download_retries if retries is None else retries
                ).checked()
        finally:
            self.report(last._replace(finished=True))

    def services(self, host: str) -> tuple[str, Mapping[str, Any]]:
        """The URL that the host's service addresses are relative to, and the services by ID."""
        host = host_key(host)
        url = f"https://{host}/.well-known/terraform.json"
        if host in self.config.services:
            return url, self.config.services[host]
        if host not in self._services:
            reply = self.ask(url, host)
            if reply.status == 404:
                return url, {}
            with reply.document() as document:
                self._services[host] = reply.url, dict(document)
        return self._services[host]

    def service_url(self, host: str, service: str) -> str:
        base, services = self.services(host)
        if not isinstance(location := services.get(service), str):
            raise error(
                "Service not offered", f'{host} doesn\'t offer "{service}" at {base}. Check the host name.'
            )
        with _url_errors(location):
            return urljoin(base, location).removesuffix("/") + "/"

    def _read(self, call: _Call, retries: int) -> Reply:
        body = BytesIO()
        return self._retry(call, body, retries)._replace(body=body.getvalue())

    def _retry(self, call: _Call, file: IO[bytes], retries: int) -> Reply:
        attempt = 0
        while True:
            file.seek(0)
            file.truncate()
            pause = min(2**attempt / 2, 15)
            try:
                with _url_errors(call.url):
                    reply = self._follow(call, file)
                if reply.status not in _PASSING_TROUBLE or attempt == retries:
                    return reply
                if (asked := reply.headers.get("retry-after", "")).isdecimal():
                    pause = min(float(asked), _LONGEST_PAUSE)
            except httpx.RequestError as problem:
                if attempt == retries or "CERTIFICATE_VERIFY_FAILED" in str(problem):
                    # A protocol error on our side quotes the header that it dislikes, which may be a token.
                    cause = "" if isinstance(problem, httpx.LocalProtocolError) else str(problem)
                    detail = f"{without_secrets(call.url)}: {cause or type(problem).__name__}"
                    raise error("Failed to reach a server", detail) from None
            time.sleep(pause)
            attempt += 1

    def _follow(self, call: _Call, file: IO[bytes]) -> Reply:
        url, headers = httpx.URL(call.url), dict(call.headers)
        for _ in range(MAX_REDIRECTS + 1):
            if url.scheme not in ("http", "https"):
                raise ValueError(url.scheme)
            if (
                url.scheme == "http"
                and url.host not in LOOPBACK
                and (call.form or "Authorization" in headers)
            ):
                raise error("Insecure address", f"trueup won't send credentials to {url.host} without HTTPS.")
            request = httpx.Request("POST" if call.form else "GET", url, headers=headers, data=call.form)
            with closing(self._send(request, call.patience)) as response:
                if call.form or not response.has_redirect_location:
                    reply = Reply(str(url), response.status_code, response.headers)
                    _receive(response, reply, call, file)
                    return reply
                target = url.join(response.headers["location"])
            if url.scheme == "https" and target.scheme != "https":
                raise error("Insecure redirect", f"{url.host} redirects from HTTPS to an address without it.")
            if (target.scheme, target.netloc) != (url.scheme, url.netloc):
                headers.pop("Authorization", None)
            url = target
        raise error("Too many redirects", f"{without_secrets(call.url)} never led to a document.")

    def _send(self, request: httpx.Request, patience: int) -> httpx.Response:
        request.headers["User-Agent"] = f"trueup/{VERSION}"
        seconds = self.config.timeout
        request.extensions["timeout"] = httpx.Timeout(seconds, read=seconds * patience).as_dict()
        env = self.config.workdir.env
        proxy = proxy_for(str(request.url), env)
        if proxy not in self._clients:
            self._clients[proxy] = httpx.Client(
                verify=trusted_certificates(env), proxy=proxy, trust_env=False
            )
        return self._clients[proxy].send(request, stream=True)


def with_query(url: str, query: str) -> str:
    return f"{url}{'&' if '?' in url else '?'}{query}" if query else url


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token.strip()}"}


def basic(user: str, password: str) -> dict[str, str]:
    from base64 import b64encode

    return {"Authorization": f"Basic {b64encode(f'{user}:{password}'.encode()).decode()}"}


@contextmanager
def _url_errors(url: str) -> Iterator[None]:
    try:
        yield
    except (httpx.InvalidURL, ValueError):
        raise error(
            "Invalid URL",
            f"No request can be made for {without_secrets(url)!r}. Check that it, and any proxy, is an HTTP "
            "or HTTPS address, and that the token for it is plain ASCII.",
        ) from None


def _receive(response: httpx.Response, reply: Reply, call: _Call, file: IO[bytes]) -> None:
    stated = response.headers.get("content-length")
    total = int(stated) if stated else None
    raw = call.headers.get("Accept-Encoding") == "identity"
    for chunk in response.iter_raw() if raw else response.iter_bytes():
        file.write(chunk)
        if max(file.tell(), total or 0) > call.limit:
            raise reply.invalid(f"is larger than the limit of {call.limit:,} bytes")
        call.progress(file.tell(), total)
