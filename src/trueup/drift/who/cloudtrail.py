"""CloudTrail's event history, read through `LookupEvents` as the provider's own configuration would."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from trueup.base.backoff import retry
from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.clouds.aws import Aws
from trueup.clouds.aws_errors import failing_as, is_passing
from trueup.drift.findings import Finding
from trueup.drift.reports.listing import time_text
from trueup.drift.who.evidence import Call, Question
from trueup.drift.who.verdict import found, not_found
from trueup.engine.calls.gate import Connection
from trueup.state.access.clock import Clock
from trueup.values.json import to_plain

# The API allows two requests a second for each account and region, and 50 events a page.
_SECONDS_APART = 0.5
_PAGE = 50
_MOST_PAGES = 20
_WAITS = (1, 2, 4, 8)
# A name may have 2,000 characters, of which some count twice.
_LONGEST_NAME = 1000

_NAMING = ("id", "arn", "name", "identifier", "function_name", "bucket", "role", "security_group_id")
# Where a global service's calls are recorded, whichever region they were sent from.
_GLOBAL = {
    **dict.fromkeys(("iam", "cloudfront", "route53", "route53domains", "shield", "waf"), "us-east-1"),
    **dict.fromkeys(("account", "budgets", "ce", "organizations"), "us-east-1"),
    **dict.fromkeys(("globalaccelerator", "networkmanager"), "us-west-2"),
}


@dataclass
class _History:
    """The pages of one name that have been read so far, newest first."""

    client: Any
    name: str
    pages: list[list[Call]] = field(default_factory=list)
    token: str | None = None


class CloudTrail:
    def __init__(self, workdir: Workdir, clock: Clock | None = None) -> None:
        self._workdir = workdir
        self._clock = clock or Clock()
        self._accounts: dict[Connection, Aws] = {}
        self._clients: dict[tuple[Connection, str], Any] = {}
        self._failures: dict[tuple[Connection, str], TrueupError] = {}
        self._histories: dict[tuple[Any, str], _History] = {}
        self._last_request: float | None = None

    def who(self, connection: Connection, whole: Mapping[str, Any], finding: Finding) -> dict[str, Any]:
        """`whole` is the object as plain data. This blocks, and raises if the history can't be read."""
        if finding.sensitive and finding.path:
            return not_found("a sensitive value is not looked for in the log")
        type, region = finding.address.resource.type, whole.get("region") or ""
        place = connection, region_of(type, region)
        if failure := self._failures.get(place):
            raise failure
        try:
            with failing_as("Failed to read CloudTrail"):
                return self._search(self._client(connection, type, region), Question(finding, whole), whole)
        except TrueupError as problem:
            self._failures[place] = problem
            raise

    def _client(self, connection: Connection, type: str, region: str) -> Any:
        if connection not in self._accounts:
            # botocore's own retries would not keep to the rate.
            settings = provider_settings(to_plain(connection.config)) | {"max_retries": 0}
            self._accounts[connection] = Aws(settings, self._workdir, "-who", region)
        aws = self._accounts[connection]
        region = region_of(type, region or aws.region)
        if (connection, region) not in self._clients:
            self._clients[connection, region] = aws.client("cloudtrail", region_name=region)
        return self._clients[connection, region]

    def _search(self, client: Any, question: Question, whole: Mapping[str, Any]) -> dict[str, Any]:
        names = dict.fromkeys(
            name
            for key in _NAMING
            if isinstance(name := whole.get(key), str) and 0 < len(name) <= _LONGEST_NAME
        )
        histories = [self._histories.setdefault((client, name), _History(client, name)) for name in names]
        # An event is listed under only some of an object's names.
        bearing = {call.id: call for each in histories for call in question.bearing(self._calls(each))}
        suspects = question.suspects(sorted(bearing.values(), key=lambda call: call.time, reverse=True))
        if len(actors := dict.fromkeys(call.actor for call in suspects)) > 1:
            return not_found(f"calls by any of these could have made it: {', '.join(actors)}")
        if suspects:
            call = suspects[0]
            return found(call.actor, call.name, time_text(call.time), call.id)
        where = f"CloudTrail in {client.meta.region_name}"
        if not bearing and any(each.token for each in histories):
            return not_found(f"no call shows it among the newest {_PAGE * _MOST_PAGES} in {where}")
        return not_found(f"no call shows it in {where}, which keeps 90 days and lags by 5 minutes or more")

    def _calls(self, history: _History) -> Iterator[Call]:
        for number in range(_MOST_PAGES):
            if number == len(history.pages):
                if number and not history.token:
                    return
                reply = self._request(history)
                history.pages.append([call for each in reply.get("Events", ()) if (call := _change(each))])
                history.token = reply.get("NextToken")
            yield from history.pages[number]

    def _request(self, history: _History) -> Any:
        from botocore.exceptions import BotoCoreError, ClientError

        attribute = {"AttributeKey": "ResourceName", "AttributeValue": history.name}
        arguments = {"LookupAttributes": [attribute], "MaxResults": _PAGE}
        arguments |= {"NextToken": history.token} if history.token else {}

        def ask() -> Any:
            if self._last_request is not None:
                self._clock.sleep(max(0.0, self._last_request + _SECONDS_APART - self._clock.now()))
            try:
                return history.client.lookup_events(**arguments)
            finally:
                self._last_request = self._clock.now()

        def may_pass(problem: Exception) -> bool:
            return isinstance(problem, BotoCoreError | ClientError) and is_passing(problem)

        return retry(ask, _WAITS, may_pass, self._clock.sleep)


def region_of(type: str, region: str) -> str:
    """Where calls on an object of this type and region are recorded."""
    service = type.split("_")[1] if "_" in type else ""
    if service not in _GLOBAL or type.startswith("aws_route53_resolver_"):
        return region
    if region.startswith("cn-"):
        return "cn-north-1" if service == "iam" else "cn-northwest-1"
    return "us-gov-west-1" if region.startswith("us-gov-") else _GLOBAL[service]


def provider_settings(config: Mapping[str, Any] | None) -> dict[str, Any]:
    """The AWS provider's configuration as `Aws` takes it: with no blanks, and a block as one mapping."""
    settings = _filled(config or {})
    settings["endpoints"] = {k: v for each in settings.get("endpoints", ()) for k, v in _filled(each).items()}
    settings["assume_role"] = [
        _filled(each) for each in settings.get("assume_role", ()) if each.get("role_arn")
    ]
    if web := settings.get("assume_role_with_web_identity"):
        settings["assume_role_with_web_identity"] = _filled(web[0])
    settings["skip_metadata_api_check"] = str(settings.get("skip_metadata_api_check")).lower() in (
        "true",
        "1",
    )
    return settings


def _filled(block: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in block.items() if value}


def _change(event: Mapping[str, Any]) -> Call | None:
    """None for a call that only read or that failed, and for a record that can't be made sense of."""
    with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
        record = json.loads(event["CloudTrailEvent"])
        if record.get("errorCode") or record.get("readOnly") or event.get("ReadOnly") == "true":
            return None
        identity = record.get("userIdentity") or {}
        actor = (
            identity.get("arn") or identity.get("invokedBy") or event.get("Username") or identity["accountId"]
        )
        return Call(
            event["EventId"],
            event["EventName"],
            event["EventSource"].partition(".")[0],
            event["EventTime"],
            str(actor),
            record.get("requestParameters"),
        )
    return None
