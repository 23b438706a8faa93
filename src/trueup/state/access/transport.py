"""HTTP for the backends and key providers whose service has no client library."""

from __future__ import annotations

import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import httpx

from trueup.base.http_client import HttpClient, HttpFailure, Unreachable, UnsafeRedirect, asked_pause, is_busy
from trueup.base.workdir import Workdir
from trueup.install.packages.sources import without_secrets
from trueup.state.backend import BackendError, Denied, Unavailable

_MAX_PAUSE_SECONDS = 30
_SLOWEST_BYTES_A_SECOND = 50_000


class Transport:
    """A reply that is worth asking again for raises `Unavailable`. The caller judges all others."""

    def __init__(
        self, workdir: Workdir, headers: Mapping[str, str] | None = None, tls: ssl.SSLContext | None = None
    ) -> None:
        self._http = HttpClient(workdir.env, headers, tls)

    def send(self, method: str, url: str, **options: Any) -> httpx.Response:
        """`options` are those of httpx's `build_request`."""
        place = without_secrets(url)
        try:
            with self._http.stream(method, url, **options) as reply:
                reply.read()
        except UnsafeRedirect as problem:
            target = without_secrets(problem.target)
            raise BackendError(
                f"{place} redirects to {target}, which is unsafe. Correct the address."
            ) from None
        except HttpFailure as problem:
            kind = Unavailable if isinstance(problem, Unreachable) else BackendError
            raise kind(f"{place}: {problem}.") from None
        if is_busy(reply.status_code):
            time.sleep(min(asked_pause(reply.headers) or 0, _MAX_PAUSE_SECONDS))
            raise Unavailable(refusal(reply).detail)
        return reply

    def close(self) -> None:
        self._http.close()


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
