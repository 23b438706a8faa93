"""Posting alerts. Whoever has the URL can post too, so it is in no message."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import httpx

from trueup.diagnostics import TrueupError, error
from trueup.drift.listing import FORMAT_VERSION
from trueup.drift.watch.chat import chat_text
from trueup.drift.watch.record import Event
from trueup.network import proxy_for, trusted_certificates
from trueup.secrets.known import current
from trueup.values.json import dumps
from trueup.version import VERSION

MOST_EVENTS = 50
"""In one post."""

_SECONDS_ALLOWED = 30
_TRIES = 3


class Webhook:
    def __init__(self, url: str, env: Mapping[str, str]) -> None:
        self._url, self._env = url.strip(), env
        with suppress(httpx.InvalidURL, ValueError):
            parsed = httpx.URL(self._url)
            if parsed.scheme in ("http", "https") and parsed.host and 0 < (parsed.port or 1) < 2**16:
                return
        raise error("Invalid webhook", "It must be a URL that starts with https:// or http://.")

    async def post(self, root: str, workspace: str, events: Sequence[Event]) -> None:
        """Only a reply of 429 is tried again at once, since it alone shows that nothing was taken."""
        body = dumps(current().hide_data(alert_json(root, workspace, events)))
        for tries_left in reversed(range(_TRIES)):
            reply = await self._send(body)
            if reply.is_success:
                return
            wait = reply.headers.get("retry-after", "1")[:9]
            if not (
                reply.status_code == 429 and tries_left and wait.isdecimal() and int(wait) <= _SECONDS_ALLOWED
            ):
                raise _undelivered(f"The server answered with status {reply.status_code}.")
            await asyncio.sleep(int(wait))

    async def _send(self, body: bytes) -> httpx.Response:
        headers = {"content-type": "application/json", "user-agent": f"trueup/{VERSION}"}
        try:
            async with (
                asyncio.timeout(_SECONDS_ALLOWED),
                httpx.AsyncClient(
                    verify=trusted_certificates(self._env),
                    proxy=proxy_for(self._url, self._env),
                    trust_env=False,
                    timeout=None,
                ) as client,
                client.stream("POST", self._url, content=body, headers=headers) as reply,
            ):
                return reply
        except (httpx.HTTPError, TimeoutError) as problem:
            raise _undelivered(f"No answer came: {type(problem).__name__}.") from None


def alert_json(root: str, workspace: str, events: Sequence[Event]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "text": chat_text(root if workspace == "default" else f"{root} ({workspace})", events),
        "root": root,
        "workspace": workspace,
        "findings": [found | {"event": _event_json(e)} for e in events if (found := e.plain_finding())],
        "checks": [_event_json(event) for event in events if not event.finding],
    }


def _event_json(event: Event) -> dict[str, Any]:
    return {"id": event.id, "type": event.type, "time": event.time, "detail": event.detail or None}


def _undelivered(why: str) -> TrueupError:
    return error(
        "Failed to post to the webhook", f"{why} The alerts are kept, and sent after the next check."
    )
