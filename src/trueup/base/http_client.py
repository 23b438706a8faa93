"""The one HTTP client. It takes its proxy and certificates from a run's environment, and redirects safely.

Installing, backends and webhooks differ in what they try again and in what they may show of an address, so
each turns an `HttpFailure` into its own error. A failure's text holds no address and no header.
"""

from __future__ import annotations

import ssl
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import httpx

from trueup.base.network import proxy_for, trusted_certificates
from trueup.version import VERSION

MAX_REDIRECTS = 10

_TIMEOUT = httpx.Timeout(120, connect=10)


class HttpFailure(Exception):
    """A request that got no reply to judge."""


class InvalidRequest(HttpFailure):
    pass


class Unreachable(HttpFailure):
    """The only failure that another try may cure."""


class Untrusted(HttpFailure):
    pass


class TooManyRedirects(HttpFailure):
    pass


class UnsafeRedirect(HttpFailure):
    def __init__(self, target: httpx.URL) -> None:
        super().__init__("a redirect is unsafe")
        self.target = str(target)


class HttpClient:
    def __init__(
        self,
        env: Mapping[str, str],
        headers: Mapping[str, str] | None = None,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._env = env
        self._headers = {"User-Agent": f"trueup/{VERSION}", **(headers or {})}
        self._tls = tls
        self._by_proxy: dict[str | None, httpx.Client] = {}

    @contextmanager
    def stream(self, method: str, url: str, follows: bool = True, **options: Any) -> Iterator[httpx.Response]:
        """The reply, whose body the block may read. `options` are those of httpx's `build_request`."""
        try:
            request = self._client(url).build_request(method, url, **options)
            with closing(self._send(request, follows)) as reply:
                yield reply
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, ValueError):
            # The library's own message quotes what it dislikes, which may be a token.
            raise InvalidRequest("the address or a header is not valid in HTTP") from None
        except httpx.RequestError as problem:
            kind = Untrusted if _is_bad_certificate(problem) else Unreachable
            raise kind(str(problem).rstrip(".") or type(problem).__name__) from None

    def close(self) -> None:
        for client in self._by_proxy.values():
            client.close()

    def _send(self, request: httpx.Request, follows: bool) -> httpx.Response:
        """Each hop may need another proxy. httpx drops the credentials from one that goes to another host."""
        for _ in range(MAX_REDIRECTS + 1):
            reply = self._client(str(request.url)).send(request, stream=True)
            if not follows or (following := reply.next_request) is None:
                return reply
            reply.close()
            leaves_https = request.url.scheme == "https" and following.url.scheme != "https"
            # A write that a redirect has turned into a GET would seem to succeed, and store nothing.
            if leaves_https or following.method != request.method:
                raise UnsafeRedirect(following.url)
            request = following
        raise TooManyRedirects("it redirects too many times")

    def _client(self, url: str) -> httpx.Client:
        proxy = proxy_for(url, self._env)
        if proxy not in self._by_proxy:
            self._tls = self._tls or trusted_certificates(self._env)
            self._by_proxy[proxy] = httpx.Client(
                headers=self._headers, verify=self._tls, proxy=proxy, timeout=_TIMEOUT, trust_env=False
            )
        return self._by_proxy[proxy]


def is_busy(status: int) -> bool:
    """Whether a reply's status says that the same request may succeed later."""
    return status in (408, 429) or (500 <= status < 600 and status != 501)


def asked_pause(headers: Mapping[str, str]) -> float | None:
    """The seconds that a busy server asks us to wait, if it names any."""
    seconds = headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else None


def _is_bad_certificate(problem: BaseException | None) -> bool:
    while problem and not isinstance(problem, ssl.SSLCertVerificationError):
        problem = problem.__cause__ or problem.__context__
    return problem is not None
