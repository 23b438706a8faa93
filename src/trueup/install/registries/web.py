"""HTTP for installing: retries, redirects, size limits, service discovery, and who may see a credential."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import urljoin

import httpx

from trueup.base.backoff import pauses
from trueup.base.diagnostics import TrueupError, error
from trueup.base.http_client import (
    HttpClient,
    HttpFailure,
    InvalidRequest,
    TooManyRedirects,
    Unreachable,
    UnsafeRedirect,
    asked_pause,
    is_busy,
)
from trueup.base.network import LOOPBACK
from trueup.install.cliconfig.config import CliConfig
from trueup.install.cliconfig.credentials import host_key
from trueup.install.events import Report, Transfer
from trueup.install.packages.archives import MAX_BYTES
from trueup.install.packages.sources import without_secrets
from trueup.install.registries.hosts import GENERIC_HOSTS
from trueup.version import TERRAFORM_VERSION

MAX_DOCUMENT = 32 << 20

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
    def __init__(self, config: CliConfig, report: Report, service_host: str | None = None) -> None:
        """`service_host` is what the generic hosts stand for."""
        self._service_host = service_host
        self.config = config
        self.report = report
        self._http = HttpClient(config.workdir.env)
        self._services: dict[str, tuple[str, Mapping[str, Any]]] = {}

    def close(self) -> None:
        self._http.close()

    def get(self, url: str, headers: Mapping[str, str] | None = None) -> Reply:
        return self._read(_Call(url, headers or {}), self.config.request_retries)

    def post(self, url: str, form: Mapping[str, str]) -> Reply:
        """Sent once, since an authorization code works only once."""
        return self._read(_Call(url, {"Accept": "application/json"}, form=form), retries=0)

    def ask(self, url: str, host: str) -> Reply:
        """Get a document from a service of `host`, with the user's token for that host."""
        token = self.token(host)
        headers = {"Accept": "application/json", "X-Terraform-Version": TERRAFORM_VERSION}
        return self.get(url, headers | (bearer(token) if token else {}))

    def token(self, host: str) -> str | None:
        return self.config.credentials.token(self._real_host(host))

    def _real_host(self, host: str) -> str:
        if host not in GENERIC_HOSTS or (host in self.config.services and not self._service_host):
            return host
        if self._service_host is None:
            raise error(
                "No host for this source",
                f"{host} stands for the host of the root's cloud block or remote backend, and this root has "
                "neither. Write the registry's own host in the source.",
            )
        return self._service_host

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
        host = host_key(self._real_host(host))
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
        try:
            for pause in islice(pauses(0.5, 15), retries):
                asked = None
                with suppress(Unreachable):
                    if not is_busy((reply := self._send(call, file)).status):
                        return reply
                    asked = asked_pause(reply.headers)
                time.sleep(pause if asked is None else min(asked, _LONGEST_PAUSE))
            return self._send(call, file)
        except HttpFailure as problem:
            raise _explained(problem, call.url) from None

    def _send(self, call: _Call, file: IO[bytes]) -> Reply:
        with _url_errors(call.url):
            url = httpx.URL(call.url)
        has_credentials = call.form or "Authorization" in call.headers
        if has_credentials and url.scheme == "http" and url.host not in LOOPBACK:
            raise error("Insecure address", f"trueup won't send credentials to {url.host} without HTTPS.")
        file.seek(0)
        file.truncate()
        with self._http.stream(
            "POST" if call.form else "GET",
            call.url,
            follows=not call.form,
            headers=call.headers,
            data=call.form,
            timeout=httpx.Timeout(self.config.timeout, read=self.config.timeout * call.patience),
        ) as response:
            reply = Reply(str(response.url), response.status_code, response.headers)
            _receive(response, reply, call, file)
        return reply


def with_query(url: str, query: str) -> str:
    return f"{url}{'&' if '?' in url else '?'}{query}" if query else url


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token.strip()}"}


def basic(user: str, password: str) -> dict[str, str]:
    from base64 import b64encode

    return {"Authorization": f"Basic {b64encode(f'{user}:{password}'.encode()).decode()}"}


def _explained(problem: HttpFailure, url: str) -> TrueupError:
    place = without_secrets(url)
    match problem:
        case InvalidRequest():
            return error(
                "Invalid URL",
                f"No request can be made for {place!r}. Check that it, and any proxy, is an HTTP or HTTPS "
                "address, and that the token for it is plain ASCII.",
            )
        case UnsafeRedirect():
            return error("Insecure redirect", f"{place} redirects from HTTPS to an address without it.")
        case TooManyRedirects():
            return error("Too many redirects", f"{place} never led to a document.")
    return error("Failed to reach a server", f"{place}: {problem}")


@contextmanager
def _url_errors(url: str) -> Iterator[None]:
    try:
        yield
    except (httpx.InvalidURL, ValueError):
        raise _explained(InvalidRequest(), url) from None


def _receive(response: httpx.Response, reply: Reply, call: _Call, file: IO[bytes]) -> None:
    stated = response.headers.get("content-length")
    total = int(stated) if stated else None
    raw = call.headers.get("Accept-Encoding") == "identity"
    for chunk in response.iter_raw() if raw else response.iter_bytes():
        file.write(chunk)
        if max(file.tell(), total or 0) > call.limit:
            raise reply.invalid(f"is larger than the limit of {call.limit:,} bytes")
        call.progress(file.tell(), total)
