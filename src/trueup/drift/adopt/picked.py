"""Keeps out of the code what no person chose: hashes, and the values that a server picks or fills in."""

from __future__ import annotations

import re
from dataclasses import replace
from fnmatch import fnmatchcase

from trueup.drift.findings import Finding
from trueup.editing.origins.goals import Goal
from trueup.editing.origins.likeness import text_of
from trueup.knowledge.model import Knowledge
from trueup.values.json import to_plain
from trueup.values.likeness import is_empty
from trueup.values.paths import parts, path_text
from trueup.values.types import Kind
from trueup.values.value import NULL, Value, object_of, tuple_of

_HASH = re.compile(r"(^|_)(hash|etag|checksum|crc32c?|(base64)?(md5|sha\d+)(hash)?)$")


def pinning_reason(knowledge: Knowledge, finding: Finding, live: Value) -> str | None:
    """Why a finding's value must not be written into the code, if it must not. `live` is its object."""
    path = finding.path or ()
    name = path[-1] if path and isinstance(path[-1], str) else ""
    if _HASH.search(name) and not is_empty(finding.live):
        return (
            f"{name} is a hash of content that was changed by hand, and no later version could match it. "
            "Put the content itself where the code reads it, or revert."
        )
    place = f"{finding.address.resource.type}{path_text(path)}"
    if finding.code.is_null and any(fnmatchcase(place, pattern) for pattern in knowledge.picked):
        return "The server picks this value, and the code leaves that to it."
    is_sample = knowledge.sampled.get(f"{finding.address.resource.type}{path_text(path[:1])}")
    if is_sample and is_sample(to_plain(live.deeply_unmarked())):
        return (
            "This block covers several objects, and the provider shows only one that differs. "
            "Adopting that would change all the others. Give it a block of its own, or revert."
        )
    return misreading(knowledge, finding.live)


def misreading(knowledge: Knowledge, value: Value) -> str | None:
    """Why a value, as the provider has read it, would do harm once an update sent it back."""
    items = parts(value) if knowledge.misread else {}
    for fields, reason in knowledge.misread:
        if all(text_of(items.get(name, NULL)) == text for name, text in fields.items()):
            return reason
    return next(filter(None, (misreading(knowledge, item) for item in items.values())), None)


def without_picked(knowledge: Knowledge, type: str, goal: Goal, defaults_too: bool = True) -> Goal:
    """A new block or element is written without what the server picked for it, or filled in by default."""

    def is_wanted(name: str, item: Value) -> bool:
        is_default = name in knowledge.defaults and knowledge.defaults[name] == text_of(item)
        is_picked = any(fnmatchcase(f"{type}.{name}", pattern) for pattern in knowledge.picked)
        return not is_picked and not (is_default and defaults_too)

    def plain(value: Value) -> Value:
        items = parts(value)
        if value.type.kind is Kind.OBJECT and items:
            kept = {str(name): plain(item) for name, item in items.items() if is_wanted(str(name), item)}
            return value if kept == items else object_of(kept)
        elements = [plain(item) for item in items.values()] if value.type.is_sequence else []
        return tuple_of(elements) if elements and elements != list(items.values()) else value

    return replace(goal, value=plain(goal.value)) if knowledge.picked or knowledge.defaults else goal
