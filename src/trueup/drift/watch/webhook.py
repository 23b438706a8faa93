"""Posting alerts. Whoever has the URL can post too, so it is in no message."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

import httpx

from trueup.base.diagnostics import TrueupError, error
from trueup.base.http_client import HttpClient, HttpFailure, asked_pause
from trueup.drift.reports.listing import FORMAT_VERSION
from trueup.drift.watch.chat import google_chat_message, slack_text, teams_message
from trueup.drift.watch.record import Event
from trueup.secrets.known import current
from trueup.values.json import dumps

MOST_EVENTS = 50
"""In one post."""
FORMATS = ("slack", "teams", "google-chat")

_SECONDS_ALLOWED = 30
_TRIES = 3
# The ends of the host names at which each service gives out its webhooks.
_HOSTS = {
    "teams": (
        ".webhook.office.com",
        ".logic.azure.com",
        ".api.powerplatform.com",
        # The same, in the clouds for the US government and for China.
        ".logic.azure.us",
        ".powerplatform.microsoft.us",
        ".api.appsplatform.us",
        ".logic.azure.cn",
        ".api.powerplatform.partner.microsoftonline.cn",
    ),
    "google-chat": (".chat.googleapis.com",),
}


class Webhook:
    def __init__(self, url: str, env: Mapping[str, str], format: str | None = None) -> None:
        """`format` is one of `FORMATS`. Without it, the URL's host decides."""
        self._url, self._env = url.strip(), env
        with suppress(httpx.InvalidURL, ValueError):
            parsed = httpx.URL(self._url)
            if parsed.scheme in ("http", "https") and parsed.host and 0 < (parsed.port or 1) < 2**16:
                self.format = format or _format_at(parsed.host)
                return
        raise error("Invalid webhook", "It must be a URL that starts with https:// or http://.")

    async def post(self, root: str, workspace: str, events: Sequence[Event]) -> None:
        """Only a reply of 429 is tried again at once, since it alone shows that nothing was taken."""
        body = dumps(current().hide_data(alert_json(self.format, root, workspace, events)))
        for tries_left in reversed(range(_TRIES)):
            reply = await self._send(body)
            if reply.is_success:
                return
            wait = asked_pause(reply.headers) if "retry-after" in reply.headers else 1
            if reply.status_code != 429 or not tries_left or wait is None or wait > _SECONDS_ALLOWED:
                raise _undelivered(f"The server answered with status {reply.status_code}.")
            await asyncio.sleep(wait)

    async def _send(self, body: bytes) -> httpx.Response:
        def send() -> httpx.Response:
            with (
                closing(HttpClient(self._env, {"Content-Type": "application/json"})) as client,
                client.stream(
                    "POST", self._url, follows=False, content=body, timeout=_SECONDS_ALLOWED
                ) as reply,
            ):
                return reply

        try:
            return await asyncio.wait_for(asyncio.to_thread(send), _SECONDS_ALLOWED)
        except (HttpFailure, TimeoutError) as problem:
            raise _undelivered(f"No answer came: {type(problem).__name__}.") from None


def _format_at(host: str) -> str:
    return next((format for format, ends in _HOSTS.items() if f".{host}".endswith(ends)), "slack")


def place_text(root: str, workspace: str) -> str:
    return root if workspace in ("default", root) else f"{root} ({workspace})"


def alert_json(format: str, root: str, workspace: str, events: Sequence[Event]) -> dict[str, Any]:
    """Slack passes over keys that it doesn't know, so its body also has the findings, for programs."""
    place = place_text(root, workspace)
    if format == "teams":
        return teams_message(place, events)
    if format == "google-chat":
        return google_chat_message(place, events)
    return {
        "format_version": FORMAT_VERSION,
        "text": slack_text(place, events),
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
