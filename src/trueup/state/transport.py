"""HTTP for the backends and key providers whose service has no client library."""

from __future__ import annotations

import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import httpx

from trueup.install.sources import without_secrets
from trueup.network import proxy_for, trusted_certificates
from trueup.state.backend import BackendError, Denied, Unavailable
from trueup.version import VERSION
from trueup.workdir import Workdir

_MAX_REDIRECTS = 10
_MAX_PAUSE_SECONDS = 30
_SLOWEST_BYTES_A_SECOND = 50_000
_TIMEOUT = httpx.Timeout(120, connect=10)


class Transport:
    """A reply that is worth asking again for raises `Unavailable`. The caller judges all others."""

    def __init__(
        self, workdir: Workdir, headers: Mapping[str, str] | None = None, tls: ssl.SSLContext | None = None
    ) -> None:
        self._env = workdir.env
        self._headers = {"User-Agent": f"trueup/{VERSION}", **(headers or {})}
        self._tls = tls
        self._clients: dict[str | None, httpx.Client] = {}

    def send(self, method: str, url: str, **options: Any) -> httpx.Response:
        """`options` are those of httpx's `build_request`."""
        place = without_secrets(url)
        try:
            reply = self._follow(self._client(url).build_request(method, url, **options))
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, ValueError):
            # The library's own message quotes what it dislikes, which may be a token.
            raise BackendError(f"{place}: the address or a header is not valid in HTTP.") from None
        except httpx.RequestError as problem:
            kind = BackendError if "CERTIFICATE_VERIFY_FAILED" in str(problem) else Unavailable
            raise kind(f"{place}: {str(problem).rstrip('.') or type(problem).__name__}.") from None
        if reply.status_code in (408, 429) or (reply.status_code >= 500 and reply.status_code != 501):
            if (pause := reply.headers.get("Retry-After", "")).isdecimal():
                time.sleep(min(int(pause), _MAX_PAUSE_SECONDS))
            raise Unavailable(refusal(reply).detail)
        return reply

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    def _follow(self, request: httpx.Request) -> httpx.Response:
        place = without_secrets(str(request.url))
        for _ in range(_MAX_REDIRECTS):
            reply = self._client(str(request.url)).send(request)
            if (following := reply.next_request) is None:
                return reply
            # A write that a redirect has turned into a GET would seem to succeed, and store nothing.
            if following.method != request.method or (request.url.scheme, following.url.scheme) == (
                "https",
                "http",
            ):
                target = without_secrets(str(following.url))
                raise BackendError(f"{place} redirects to {target}, which is unsafe. Correct the address.")
            request = following
        raise BackendError(f"{place} redirects too many times.")

    def _client(self, url: str) -> httpx.Client:
        proxy = proxy_for(url, self._env)
        if proxy not in self._clients:
            self._tls = self._tls or trusted_certificates(self._env)
            self._clients[proxy] = httpx.Client(
                headers=self._headers, verify=self._tls, proxy=proxy, timeout=_TIMEOUT, trust_env=False
            )
        return self._clients[proxy]


def refusal(reply: httpx.Response, reason: str = "") -> BackendError:
    """The body is left out unless the caller has found a `reason` in it, since it may echo the state."""
    status = f"{reply.status_code} {reply.reason_phrase}".strip()
    reason = "".join(filter(str.isprintable, reason))[:500].rstrip(".")
    detail = f"{without_secrets(str(reply.url))} answered {status}{reason and ': '}{reason}."
    if reply.status_code in (401, 403):
        detail += " Check that the credentials are still valid, and allow this."
    return Denied(detail) if reply.status_code == 403 else BackendError(detail)


def reason(reply: httpx.Response) -> str:
    """What an API says went wrong, in the forms of HCP Terraform, OpenBao and Azure."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        found = reply.json()
        problems = found.get("errors") or [found["error"]["message"]]
        texts = (one if isinstance(one, str) else one.get("detail") or one["title"] for one in problems)
        return " ".join("; ".join(texts).split())
    return ""


def sending_seconds(data: bytes) -> float:
    """The time to connect that an upload needs, since urllib3 must also send the whole body in that time."""
    return 10 + len(data) / _SLOWEST_BYTES_A_SECOND


@contextmanager
def document(reply: httpx.Response) -> Iterator[Any]:
    """The JSON of a successful reply. If the block trips over its shape, the server is blamed."""
    if not reply.is_success:
        raise refusal(reply, reason(reply))
    try:
        yield reply.json()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise BackendError(
            f"The reply from {without_secrets(str(reply.url))} is not what its API describes."
        ) from None
