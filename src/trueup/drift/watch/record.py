"""What a watch remembers between checks, and the alerts that follow from each change to it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from typing import Any

import msgspec

from trueup.run.baseline.record import Entries
from trueup.secrets.known import current
from trueup.values.json import dumps, loads

_LARGEST_VALUES = 4_000
_MOST_ERRORS = 20
_LONGEST_ERROR = 1_000


class Event(msgspec.Struct, omit_defaults=True):
    id: str
    """The same each time that it is sent, so that a receiver can drop a repeat."""
    type: str
    """appeared, updated, cleared, reverted, adopted, refused, failed or recovered."""
    time: str
    finding: str = ""
    """As JSON text, which keeps its numbers exact."""
    detail: str = ""

    def plain_finding(self) -> dict[str, Any] | None:
        return loads(self.finding) if self.finding else None


class Known(msgspec.Struct, omit_defaults=True):
    first_seen: str
    digest: str
    finding: str
    announced: str = ""
    """The digest with which it was last queued for the webhook."""
    branch: str = ""
    refusal: str = ""
    lasting_key: str = ""
    """Names the finding whatever its object's address is."""


class Watch(msgspec.Struct, omit_defaults=True):
    known: dict[str, Known] = {}
    outbox: list[Event] = []
    """Stored before anything is posted or answered, and emptied as the webhook accepts it."""
    last_success: str = ""
    failure_announced: bool = False
    hand_changes: Entries = {}
    """Only in a record that has a file of its own. Otherwise they are beside the state, for every check."""


class Memory:
    """One check's changes to a watch. Without a webhook, it neither queues new alerts nor uses any up."""

    def __init__(self, watch: Watch, now: str, has_webhook: bool) -> None:
        self.watch = watch
        self.events: list[Event] = []
        """What happened in this check."""
        self._now = now
        self._has_webhook = has_webhook
        self._lasting_keys: Mapping[str, str] = {}

    def follow_moves(self, lasting_keys: Mapping[str, str]) -> None:
        """Carry findings over to their objects' new addresses, so that a rename clears nothing.

        `lasting_keys` has one for each finding of this check, by its key.
        """
        self._lasting_keys, known = lasting_keys, self.watch.known
        missing = {
            one.lasting_key: key for key, one in known.items() if one.lasting_key and key not in lasting_keys
        }
        for key, lasting_key in lasting_keys.items():
            if key not in known and lasting_key in missing:
                known[key] = known.pop(missing.pop(lasting_key))

    def is_news(self, finding: Mapping[str, Any]) -> bool:
        known = self.watch.known.get(finding["key"])
        return known is None or known.digest != digest_of(finding)

    def saw(
        self,
        findings: Sequence[Mapping[str, Any]],
        complete: bool,
        may_have_missed: Callable[[str], bool] = lambda key: False,
        why_ended: Callable[[Mapping[str, Any]], str] = lambda finding: "",
    ) -> None:
        """Only a complete check can tell that a finding has cleared, and not one in a blind spot."""
        for finding in findings:
            self._saw(finding)
        if complete:
            present = {finding["key"] for finding in findings}
            for key in [key for key in self.watch.known if key not in present and not may_have_missed(key)]:
                self.ended(key, "cleared", why_ended(loads(self.watch.known[key].finding)))
            self.watch.last_success = self._now
            if self.watch.failure_announced:
                self.watch.failure_announced = False
                self._tell("recovered", queued=True)

    def failed(self, errors: Sequence[str]) -> None:
        """A watch that has gone blind would otherwise look like one that finds nothing."""
        if self._has_webhook and not self.watch.failure_announced:
            self.watch.failure_announced = True
            detail = "\n".join(text[:_LONGEST_ERROR] for text in errors[:_MOST_ERRORS])
            self._tell("failed", detail=detail, queued=True)

    def ended(self, key: str, how: str, detail: str = "") -> None:
        known = self.watch.known.pop(key)
        self._tell(how, known.finding, detail, queued=bool(known.announced))

    def adopted(self, key: str, branch: str) -> None:
        """It is still drift until the branch is merged."""
        known = self.watch.known[key]
        known.branch, known.refusal = branch, ""
        self._tell("adopted", known.finding, branch, bool(known.announced))

    def refused(self, key: str, reason: str) -> None:
        """It is tried again at each check, and told once."""
        known = self.watch.known[key]
        if not known.refusal:
            self._tell("refused", known.finding, reason, bool(known.announced))
        known.refusal = current().hide(reason)

    def _saw(self, finding: Mapping[str, Any]) -> None:
        before, is_news = self.watch.known.get(finding["key"]), self.is_news(finding)
        first_seen = before.first_seen if before else self._now
        text = _stored({**finding, "first_seen": first_seen})
        if before and not is_news:
            known = before
            known.finding = text
        else:
            known = Known(first_seen, digest_of(finding), text, before.announced if before else "")
            self.watch.known[finding["key"]] = known
        known.lasting_key = self._lasting_keys.get(finding["key"], "")
        is_due = self._has_webhook and known.announced != known.digest
        if is_news or is_due:
            is_update = known.announced if self._has_webhook else before
            self._tell("updated" if is_update else "appeared", text, queued=is_due)
        if is_due:
            known.announced, known.refusal = known.digest, ""
            if known.branch:
                self.adopted(finding["key"], known.branch)

    def _tell(self, type: str, finding: str = "", detail: str = "", queued: bool = False) -> None:
        event = Event(os.urandom(12).hex(), type, self._now, finding, current().hide(detail))
        self.events.append(event)
        if queued:
            self.watch.outbox.append(event)


def digest_of(finding: Mapping[str, Any]) -> str:
    """It changes if the same thing is changed by hand again. A sensitive value is null here already."""
    imported = finding["import"] or {}
    live = finding["live"] if finding["path"] else [imported.get("id"), imported.get("identity")]
    return sha256(dumps([finding["key"], finding["kind"] == "deleted", live])).hexdigest()[:16]


def _stored(finding: dict[str, Any]) -> str:
    """A receiver may refuse a large body, which would hold up every later alert."""
    sides = "code", "state", "live"
    if len(dumps([finding[side] for side in sides])) > _LARGEST_VALUES:
        finding = finding | dict.fromkeys(sides) | {"values_omitted": True}
    return dumps(current().hide_data(finding)).decode()
