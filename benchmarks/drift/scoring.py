"""Matches the findings of `trueup drift -json` to the hand changes."""

import json
import re

_DRIFT = ("changed", "conflict", "deleted", "unmanaged")


def drift_in(report):
    return [finding for finding in report["findings"] if finding["kind"] in _DRIFT]


def points_at(finding, target):
    """Whether a finding tells of this change: the right object is not enough."""
    address, path = finding["address"], finding["path"] or ""
    if target.kind == "created":
        is_of_type = finding["kind"] == "unmanaged" and resource_type(address) == target.address
        return is_of_type and _holds([finding["import"], finding["live"]], target.words)
    if target.kind == "added":
        is_on_parent = address in (target.address, *target.also) and finding["kind"] != "deleted"
        return is_on_parent and _holds([path, finding["import"], finding["live"]], target.words)
    if address != target.address:
        return False
    if target.kind == "deleted":
        return finding["kind"] == "deleted"
    named = {*re.findall(r"\w+", path), *_differing_keys(finding["state"], finding["live"])}
    return finding["kind"] != "deleted" and not named.isdisjoint(target.words)


def unexplained(findings, targets):
    """The findings that point at no change, in two lists: false alarms, and those on an altered object."""
    altered = {address for target in targets for address in (target.address, *target.also)}
    rest = [finding for finding in findings if not any(points_at(finding, target) for target in targets)]
    return (
        [finding for finding in rest if finding["address"] not in altered],
        [finding for finding in rest if finding["address"] in altered],
    )


def blind_spot_for(change, reports):
    """A blind spot that a report names, if it is of the change's type and tells of the change."""
    target = change.target
    wanted = [*target.words, *filter(None, [change.blind_spot])]
    for report in reports:
        for spot in report.get("blind_spots", ()):
            if spot["type"] == resource_type(target.address) and _holds(spot["what"], wanted):
                return spot["what"]
        # A search that can't be made is refused by the name of its type.
        for error in report["errors"] if target.kind == "created" else ():
            if f'"{target.address}"' in error:
                return " ".join(error.split())
    return None


def is_secret(finding):
    """Whether the changed value is hidden whole, so that no edit may spell it out."""
    return bool(finding["sensitive"] and finding["path"]) and finding["live"] is None


def acting(plan):
    """The changes to managed objects in the JSON of a peer's plan."""
    changes = plan.get("resource_changes", ())
    return [one for one in changes if one["mode"] == "managed" and one["change"]["actions"] != ["no-op"]]


def still_planned(finding, plan):
    """Whether a peer's plan would change what a finding is about. The object may have other drift left."""
    if wanted := finding["import"]:
        imports = [
            one
            for one in plan.get("resource_changes", ())
            if one["type"] == resource_type(wanted["to"])
            and "importing" in one["change"]
            and wanted.get("id") in (None, one["change"]["importing"].get("id"))
        ]
        return not imports or any(one in imports for one in acting(plan))
    for change in (one["change"] for one in acting(plan) if one["address"] == finding["address"]):
        if not finding["path"] or change["before"] is None or change["after"] is None:
            return True
        if _at(change["before"], finding["path"]) != _at(change["after"], finding["path"]):
            return True
    return False


def selector(finding):
    """What a report's own commands call the finding."""
    if finding["import"]:
        return finding["import"]["to"]
    return f"{finding['address']}.{finding['path']}" if finding["path"] else finding["address"]


def resource_type(address):
    return re.sub(r"module\.[\w-]+(\[.*?\])?\.", "", address).partition(".")[0]


def _at(value, path):
    """The part of a value at a finding's path. What is empty counts as absent."""
    for name, index in re.findall(r'(\w[\w-]*)|\[(\d+|"(?:[^"\\]|\\.)*")\]', path):
        try:
            value = value[name or json.loads(index)]
        except (LookupError, TypeError):
            return None
    return None if value in ("", [], {}) else value


def _holds(value, texts):
    return any(text in json.dumps(value) for text in texts)


def _differing_keys(before, after):
    """The names, at any depth, under which two values differ. A finding may be about a whole block."""
    if before == after:
        return
    if isinstance(before, list) or isinstance(after, list):
        before, after = (dict(enumerate(side)) if isinstance(side, list) else {} for side in (before, after))
    before, after = (side if isinstance(side, dict) else {} for side in (before, after))
    for key in before.keys() | after.keys():
        if before.get(key) != after.get(key):
            yield key
            yield from _differing_keys(before.get(key), after.get(key))
