"""Bringing the state up to date at the settled paths only. A full refresh would hide the other drift."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from trueup.base.addresses import Instance, ObjectAddress
from trueup.drift.findings import Finding
from trueup.drift.survey import Observation, Survey
from trueup.engine.objects import encode_object
from trueup.providers.protocol import Remote
from trueup.state.format.model import State, StoredObject
from trueup.values.paths import Path, find, mark_paths, marked_paths, overlaps, put_or_drop
from trueup.values.value import Value


def settled_state(survey: Survey, state: State, findings: Iterable[Finding]) -> State:
    """`state`, which is the one that was surveyed, with the live values of these findings."""
    settled = state.copy()
    origins = {change.address: change.moved_from for change in survey.plan.changes if change.moved_from}
    for instance, own in by_address(each for each in findings if each.importable is None).items():
        seen, address = survey.observations[instance], ObjectAddress(instance)
        # The object is written in the schema of its new address, so a pending move is made too.
        settled.objects.pop(ObjectAddress(origins.get(instance, instance)), None)
        if not seen.live.is_null:
            paths = [each.path for each in own if each.path]
            settled.objects[address] = settled_object(
                seen, survey.refreshed.objects[address], seen.live, paths
            )
    return settled


def by_address(findings: Iterable[Finding]) -> dict[Instance, list[Finding]]:
    found: dict[Instance, list[Finding]] = {}
    for finding in findings:
        found.setdefault(finding.address, []).append(finding)
    return found


def settled_object(
    seen: Observation, stored: StoredObject, value: Value, paths: Sequence[Path]
) -> StoredObject:
    """`stored`, whose value is `value`, with the surveyed state put back everywhere but at these paths."""
    marked = [*marked_paths(value), *marked_paths(seen.state)]
    before = seen.stored if seen.stored.is_present else seen.state
    for path in seen.differences(before, value):
        # Any write of a revert's own moves a version, whatever it was meant to undo.
        is_rewritten = seen.telltale_at(path) and find(value, path) != find(seen.live, path)
        if not is_covered(seen, path, paths) and not is_rewritten and not (seen.edited and path == ("id",)):
            value = put_or_drop(value, path, find(before, path))
    encoded = encode_object(Remote(mark_paths(value, marked)), seen.schema, stored.provider)
    return stored._replace(attributes=encoded.attributes, sensitive_paths=encoded.sensitive_paths)


def is_covered(seen: Observation, path: Path, paths: Sequence[Path]) -> bool:
    """Whether a path is among these, or changes with one that is."""
    return overlaps(path, paths) or overlaps(seen.echoed(path) or path, paths) or seen.follows(path, paths)
