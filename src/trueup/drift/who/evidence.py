"""Whether a recorded call made a change. Being the latest call on the object is no evidence of that."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from typing import Any, NamedTuple

from trueup.drift.findings import Finding, Kind
from trueup.values.json import to_plain
from trueup.values.paths import step_key

_CREATES = re.compile("Create|Run|Allocate")
_DELETES = re.compile("Delete|Terminate|Release|Deregister")
_REMOVES = re.compile("Delete|Remove|Revoke|Untag|Detach|Disassociate|Deregister")
_READS = re.compile("Get|List|Describe|Assume")
# These replace an object's tags, so one that leaves a key out removes it.
_ALL_TAGS = ("PutBucketTagging", "DeleteBucketTagging")
# What the API calls a type, where the type's own name doesn't end with that.
_NOUNS = {
    "aws_lb": "loadbalancer",
    "aws_alb": "loadbalancer",
    "aws_cloudwatch_event_rule": "rule",
    "aws_cloudwatch_metric_alarm": "alarm",
    "aws_eip": "address",
    "aws_rds_cluster": "dbcluster",
    "aws_rds_cluster_instance": "dbinstance",
    "aws_route53_zone": "hostedzone",
}
# The service in an event's source, where it is not the one in the object's ARN.
_SOURCES = {"cloudwatch": "monitoring"}
# Fields that many unrelated requests have.
_VAGUE = ("enabled", "name", "status", "type", "value")
# A text this long is evidence wherever it stands in a request. A shorter one could be anything's value.
_DISTINCTIVE = 8


class Call(NamedTuple):
    id: str
    name: str
    service: str
    time: datetime
    actor: str
    request: Any


class Question:
    """A finding, as what a call must show."""

    def __init__(self, finding: Finding, whole: Mapping[str, Any]) -> None:
        self._finding = finding
        self._own_names = {whole.get(key) for key in ("id", "arn", "name", "identifier")} - {None}
        arn = str(whole.get("arn") or "").split(":")
        self._service = _SOURCES.get(arn[2], arn[2]) if len(arn) > 2 else None
        self._steps = [key for key in map(step_key, finding.path or ()) if isinstance(key, str)]
        self._is_tag = self._steps[:1] in (["tags"], ["tags_all"]) and len(self._steps) == 2
        self._state, self._live = (to_plain(each.deeply_unmarked()) for each in (finding.state, finding.live))

    def bearing(self, calls: Iterable[Call]) -> Iterator[Call]:
        """Of calls that come newest first, those on this matter, back to one that left things otherwise."""
        for call in filter(self._concerns, calls):
            yield call
            if not (self._finding.path and self._is_explained_by(call)):
                return

    def suspects(self, bearing: Sequence[Call]) -> list[Call]:
        """Those that may have made the change, newest first. A call often repeats what is there already."""
        run = list(takewhile(self._is_explained_by, bearing))
        # Every write to a tag or a named field is recognised, so the first of the run made the change.
        is_whole_story = self._finding.path and (self._is_tag or all(map(self._field_values, run)))
        return run[-1:] if is_whole_story else run

    def _concerns(self, call: Call) -> bool:
        """Whether it made this change, or undid or overwrote one, so that older calls don't count."""
        if self._service not in (None, call.service) or _READS.match(call.name):
            return False
        if not self._finding.path:
            return self._is_about_whole(call, _CREATES) or self._is_about_whole(call, _DELETES)
        if self._is_tag:
            names_it = "tag" in call.name.lower() and self._steps[1] in _tags(call.request)
            return names_it or call.name in _ALL_TAGS
        if call.name.endswith("Ingress" if "egress" in self._steps else "Egress"):
            return False
        if self._field_values(call):
            return True
        return self._makes(call, self._state, self._live) or self._makes(call, self._live, self._state)

    def _is_explained_by(self, call: Call) -> bool:
        if not self._finding.path:
            return self._is_about_whole(call, _DELETES if self._finding.kind is Kind.DELETED else _CREATES)
        if self._is_tag:
            tags = {} if _REMOVES.match(call.name) else _tags(call.request)
            return bool(tags.get(self._steps[1]) == self._live)
        if values := self._field_values(call):
            return not _REMOVES.match(call.name) and _text(self._live) in values
        return self._makes(call, self._state, self._live)

    def _is_about_whole(self, call: Call, verbs: re.Pattern[str]) -> bool:
        if not (verb := verbs.match(call.name)):
            return False
        type = self._finding.address.resource.type
        words = type.split("_")
        nouns = {"".join(words[1:]), "".join(words[2:]), _NOUNS.get(type, "")} - {""}
        # Lambda puts its API's date after each name.
        noun = re.sub(r"\d{8}(v\d+)?$", "", call.name[verb.end() :]).lower()
        if not nouns & {noun, noun.removesuffix("s")}:
            return False
        # A part is looked up by its parent's name too, under which its siblings' calls are listed.
        named = {text for _, text in _leaves(call.request)}
        return verbs is _CREATES or not named.isdisjoint(self._own_names)

    def _field_values(self, call: Call) -> set[str]:
        """What the request gives in fields that are named like a plain attribute."""
        if any(isinstance(_parsed(each), dict | list) for each in (self._state, self._live)):
            return set()
        name = _squashed(self._steps[-1])
        if name in _VAGUE:
            return set()
        # EC2 wraps each attribute that it modifies in an object, under "value".
        return {
            text
            for keys, text in _leaves(call.request)
            for key in (keys[-2:] if keys[-1:] == ("value",) else keys[-1:])
            if name in (key, f"{key}seconds")
        }

    def _makes(self, call: Call, old: Any, new: Any) -> bool:
        """Whether the request holds all that was added or, if nothing was, all that was taken away."""
        named = {text for _, text in _leaves(call.request)}
        added = _added(old, new)
        wanted = added or _added(new, old)
        is_telling = any(len(text) >= _DISTINCTIVE for text in wanted) or len(wanted) > 2
        return is_telling and wanted <= named and bool(_REMOVES.match(call.name)) != bool(added)


def _added(old: Any, new: Any) -> set[str]:
    """The values in `new` that are not in `old`, taking a list's new elements whole."""
    old, new = _parsed(old), _parsed(new)
    if isinstance(old, dict) and isinstance(new, dict):
        return {text for key, item in new.items() for text in _added(old.get(key), item)}
    if isinstance(old, list) and isinstance(new, list):
        new = [item for item in new if item not in old]
    # A provider fills in blanks for what a request left out.
    return set() if old == new else {text for _, text in _leaves(new)} - {"", "0", "false"}


def _leaves(data: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    data = _parsed(data)
    if isinstance(data, dict):
        # SNS and others name an attribute in one field, and give its value in another.
        named = data.get("attributeName")
        for key, item in data.items():
            label = named if key == "attributeValue" and isinstance(named, str) else key
            yield from _leaves(item, (*keys, _squashed(label)))
    elif isinstance(data, list):
        for item in data:
            yield from _leaves(item, keys)
    elif data is not None:
        yield keys, _text(data)


def _tags(data: Any, within: bool = False) -> dict[str, Any]:
    """The tags that a request names, in any of the shapes that services use. None for a key alone."""
    if isinstance(data, list):
        return {key: value for item in data for key, value in _tags(item, within).items()}
    if not isinstance(data, dict):
        return {data: None} if within and isinstance(data, str) else {}
    lower = {key.lower(): value for key, value in data.items()}
    if within and isinstance(lower.get("key"), str):
        return {lower["key"]: lower.get("value")}
    tags = {}
    for key, item in data.items():
        if within and isinstance(item, str):
            tags[key] = item
        else:
            tags |= _tags(item, within or "tag" in key.lower())
    return tags


def _parsed(data: Any) -> Any:
    """A policy is JSON in a string, and laid out differently each time."""
    if isinstance(data, str) and data.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            return json.loads(data)
    return data


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _squashed(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())
