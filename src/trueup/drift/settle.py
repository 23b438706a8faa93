"""Bringing the state up to date at the settled paths only. A full refresh would hide the other drift."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from trueup.addresses import Instance, ObjectAddress
from trueup.drift.findings import Finding
from trueup.drift.survey import Observation, Survey
from trueup.engine.objects import encode_object
from trueup.providers.protocol import Remote
from trueup.state.model import State, StoredObject
from trueup.values.paths import Path, child, find, mark_paths, marked_paths, overlaps, step_key
from trueup.values.types import Kind
from trueup.values.value import Value, list_of, map_of, null, object_of, tuple_of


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
    for path in seen.differences(seen.state, value):
        if not is_covered(seen, path, paths) and not (seen.edited and path == ("id",)):
            value = put(value, path, find(seen.state, path))
    encoded = encode_object(Remote(mark_paths(value, marked)), seen.schema, stored.provider)
    return stored._replace(attributes=encoded.attributes, sensitive_paths=encoded.sensitive_paths)


def is_covered(seen: Observation, path: Path, paths: Sequence[Path]) -> bool:
    """Whether a path is among these, or changes with one that is."""
    return overlaps(path, paths) or overlaps(seen.echoed(path) or path, paths)


def put(value: Value, path: Path, part: Value | None) -> Value:
    """With `part` at a path, or for None, nothing. A path through what is missing changes nothing."""
    if not path:
        return null(value.type) if part is None or part.is_null else part
    key, inner = step_key(path[0]), child(value, path[0])
    if value.type.kind is Kind.MAP and value.is_known and (inner or len(path) == 1):
        items = {name: item for name, item in (value.data or {}).items() if name != key}
        if inner and len(path) > 1:
            items[str(key)] = put(inner, path[1:], part)
        elif part is not None:
            items[str(key)] = part
        return map_of(value.type.element, items).marked(value.marks)
    if inner is None:
        return value
    changed = put(inner, path[1:], part)
    if value.type.is_keyed:
        return object_of(value.data | {key: changed}).marked(value.marks)
    parts = [changed if index == key else item for index, item in enumerate(value.data)]
    rebuilt = list_of(value.type.element, parts) if value.type.kind is Kind.LIST else tuple_of(parts)
    return rebuilt.marked(value.marks)
