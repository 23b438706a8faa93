"""Where two plans differ, given each in the format of `show -json`.

What counts is what an apply would do and why: each instance's actions, reason, values, unknowns and sensitive
parts, the drift that was found, the outputs, the checks and the actions to invoke. How the format spells
those doesn't count: the order of entries, or whether a mask lists a part as `false` or leaves it out.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, StrEnum
from typing import Any, NamedTuple, TypeAlias

PlanJson: TypeAlias = Mapping[str, Any]
Steps: TypeAlias = tuple[str | int, ...]


class Section(StrEnum):
    RESOURCE = "resource"
    DRIFT = "drift"
    OUTPUT = "output"
    CHECK = "check"
    ACTION = "action"


class Gap(Enum):
    """Stands where a plan has no value."""

    ABSENT = "(absent)"
    UNKNOWN = "(known after apply)"


@dataclass(frozen=True)
class Sensitive:
    """A part that the plan marks as sensitive. It prints without its value."""

    value: Any

    def __repr__(self) -> str:
        return "(sensitive value)"


class Difference(NamedTuple):
    section: Section
    address: str
    path: Steps
    """A fact's name, such as `actions` or `after`, and the steps into its value."""
    ours: Any
    theirs: Any
    """Plain data, with `Gap` and `Sensitive` at any depth."""


def parse_plan(text: str | bytes) -> Any:
    """Read a plan's JSON without rounding its numbers."""
    return json.loads(text, parse_float=Decimal)


def differences(ours: PlanJson, theirs: PlanJson) -> list[Difference]:
    """Every difference, by section and address. Where the actions differ, the values that follow don't."""
    our_entries, their_entries = plan_entries(ours), plan_entries(theirs)
    found = []
    for section in Section:
        for address in sorted(our_entries[section].keys() | their_entries[section].keys()):
            left, right = (side[section].get(address, {}) for side in (our_entries, their_entries))
            if left.get("actions") != right.get("actions"):
                actions = (side.get("actions", Gap.ABSENT) for side in (left, right))
                found.append(Difference(section, address, ("actions",), *actions))
            else:
                found += [Difference(section, address, *unlike) for unlike in _unlike(left, right, ())]
    return found


def plan_entries(plan: PlanJson) -> dict[Section, dict[str, dict[str, Any]]]:
    """The facts that are compared, by section and address."""
    outputs = plan.get("output_changes") or {}
    return {
        Section.RESOURCE: _instances(plan.get("resource_changes") or ()),
        Section.DRIFT: _instances(plan.get("resource_drift") or ()),
        Section.OUTPUT: {name: _change(change) for name, change in outputs.items()},
        Section.CHECK: dict(_checks(plan.get("checks") or ())),
        Section.ACTION: dict(map(_invocation, plan.get("action_invocations") or ())),
    }


def _instances(entries: Iterable[PlanJson]) -> dict[str, dict[str, Any]]:
    found, deposed = {}, []
    for entry in entries:
        facts = _change(entry["change"]) | _present(entry, "previous_address", "action_reason")
        if entry.get("deposed"):
            order = json.dumps(entry["change"].get("before"), sort_keys=True, default=str)
            deposed.append((entry["address"], order, facts))
        # OpenTofu lists the opening of an ephemeral resource, which changes nothing. Terraform doesn't.
        elif entry.get("mode") != "ephemeral":
            found[entry["address"]] = facts
    # A deposed object's key is random, so those of one instance are told apart by their values.
    for address, _, facts in sorted(deposed, key=lambda one: one[:2]):
        name, number = f"{address} (deposed)", 1
        while name in found:
            number += 1
            name = f"{address} (deposed {number})"
        found[name] = facts
    return found


def _change(change: PlanJson) -> dict[str, Any]:
    facts = {
        "actions": ", ".join(change["actions"]),
        "before": _merged(change.get("before"), False, change.get("before_sensitive")),
        "after": _merged(change.get("after"), change.get("after_unknown"), change.get("after_sensitive")),
    }
    if paths := change.get("replace_paths"):
        facts["replace_paths"] = ", ".join(sorted({path_text(path) for path in paths}))
    return facts | _present(change, "importing")


def _checks(checks: Iterable[PlanJson]) -> Iterator[tuple[str, dict[str, Any]]]:
    for check in checks:
        instances = {one["address"]["to_display"]: one["status"] for one in check.get("instances") or ()}
        yield check["address"]["to_display"], {"status": check["status"], "instances": instances}


def _invocation(invocation: PlanJson) -> tuple[str, dict[str, Any]]:
    name = invocation["address"]
    if trigger := invocation.get("lifecycle_action_trigger"):
        place = f"{trigger.get('action_trigger_block_index', 0)}.{trigger.get('actions_list_index', 0)}"
        name += f" ({trigger['action_trigger_event']} of {trigger['triggering_resource_address']}, {place})"
    config = _merged(*(invocation.get(f"config_{part}") for part in ("values", "unknown", "sensitive")))
    return name, {"actions": "invoke", "config": config or {}}


def _present(record: PlanJson, *keys: str) -> dict[str, Any]:
    return {key: record[key] for key in keys if record.get(key)}


def _merged(value: Any, unknown: Any, sensitive: Any) -> Any:
    """A value with its two masks put into it."""
    if sensitive is True:
        return Sensitive(_merged(value, unknown, False))
    if unknown is True:
        return Gap.UNKNOWN
    if isinstance(value, list):
        return [_merged(item, _part(unknown, at), _part(sensitive, at)) for at, item in enumerate(value)]
    if isinstance(value, dict):
        # An unknown attribute is only in the mask.
        pending = [key for key, mask in unknown.items() if mask is True] if isinstance(unknown, dict) else []
        keys = [*value, *pending]
        return {key: _merged(value.get(key), _part(unknown, key), _part(sensitive, key)) for key in keys}
    return value


def _part(mask: Any, step: str | int) -> Any:
    if isinstance(mask, list):
        return mask[step] if isinstance(step, int) and step < len(mask) else False
    return mask.get(step) if isinstance(mask, dict) else False


def _unlike(ours: Any, theirs: Any, path: Steps) -> Iterator[tuple[Steps, Any, Any]]:
    if isinstance(ours, Sensitive) or isinstance(theirs, Sensitive):
        # The keys of a sensitive map are secret too, so the path ends here, and both sides are hidden.
        left, right = (side.value if isinstance(side, Sensitive) else side for side in (ours, theirs))
        if any(_unlike(left, right, path)):
            left, right = (side if isinstance(side, Gap) else Sensitive(side) for side in (left, right))
            yield path, left, right
        elif type(ours) is not type(theirs):
            mask = (f"{path[0]}_sensitive", *path[1:])
            yield mask, isinstance(ours, Sensitive), isinstance(theirs, Sensitive)
    elif isinstance(ours, dict) and isinstance(theirs, dict):
        for key in sorted(ours.keys() | theirs.keys()):
            yield from _unlike(ours.get(key, Gap.ABSENT), theirs.get(key, Gap.ABSENT), (*path, key))
    elif isinstance(ours, list) and isinstance(theirs, list):
        for at in range(max(len(ours), len(theirs))):
            left, right = (side[at] if at < len(side) else Gap.ABSENT for side in (ours, theirs))
            yield from _unlike(left, right, (*path, at))
    elif ours != theirs or isinstance(ours, bool) != isinstance(theirs, bool):
        yield path, ours, theirs


def path_text(path: Iterable[Any]) -> str:
    """Such as `after.tags["cost centre"]`."""
    steps = (
        f".{step}" if isinstance(step, str) and step.isidentifier() else f"[{json.dumps(step, default=str)}]"
        for step in path
    )
    return "".join(steps).removeprefix(".")
