"""What a watch and an answer add to the record of hand changes, so that no later refresh hides one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Any

from trueup.base.addresses import ObjectAddress
from trueup.base.diagnostics import TrueupError
from trueup.drift.findings import Finding, Kind
from trueup.drift.settle import by_address, is_covered
from trueup.drift.survey import Observation, Survey
from trueup.engine.objects import decode_object
from trueup.run.baseline.departures import Departure, Holds
from trueup.run.baseline.record import (
    ID_ATTRIBUTES,
    BaselineRecord,
    Departures,
    Entries,
    entries_of,
    unkept_warning,
)
from trueup.run.root import Root
from trueup.run.session import Session
from trueup.secrets.marking import traced_live
from trueup.state.format.model import State
from trueup.values.likeness import alike
from trueup.values.paths import find, overlaps, path_keys
from trueup.values.value import NULL


def after_watching(survey: Survey) -> Entries:
    """The record with the drift that a survey found, and without what has ended."""
    is_whole = survey.complete and not (survey.options.targets or survey.options.excludes)
    departures: Departures = {} if is_whole else dict(survey.departures)
    findings = by_address(survey.findings)
    for address, seen in survey.observations.items():
        if address in findings or address in survey.departures:
            departures[address] = _watched(seen, findings.get(address, ()))
    return entries_of(departures, survey.stored, survey.refreshed)


def remember_answers(session: Session, survey: Survey, answered: Iterable[Finding], settled: State) -> None:
    """Keep the old values of findings that edits answer, before `settled` is saved with the live ones.

    Whoever checks code without those edits must still find them.
    """
    store_answers(session.baseline_record(), after_answering(survey, answered, settled), session.root)


def store_answers(record: BaselineRecord, entries: Entries, root: Root) -> None:
    """An answer goes ahead even if the record can't be kept."""
    try:
        record.store(entries)
    except TrueupError as problem:
        root.warn(unkept_warning(problem))


def after_answering(survey: Survey, answered: Iterable[Finding], settled: State) -> Entries:
    """The record with the old values of the findings that edits answer."""
    departures = dict(survey.departures)
    for address, findings in by_address(one for one in answered if one.importable is None).items():
        seen, paths = survey.observations[address], [finding.path for finding in findings if finding.path]
        if seen.live.is_null:
            departures[address] = seen.departures if seen.stored.is_null else [_deletion(seen)]
            continue
        others = [
            departure
            for departure in departures.get(address, ())
            if not (departure.is_deletion or is_covered(seen, departure.path, paths))
        ]
        in_arguments = [_in_arguments(seen, finding, settled) for finding in findings]
        rest = [finding for finding, own in zip(findings, in_arguments, strict=True) if not own]
        edited = {departure.path: departure for own in in_arguments for departure in own}
        departures[address] = [*others, *edited.values(), *_departures(seen, rest, Holds.UNDER_OLD_CODE)]
    return entries_of(departures, survey.stored, settled)


def _in_arguments(seen: Observation, finding: Finding, settled: State) -> list[Departure]:
    """The old values of the edited arguments that the state took for a finding, which then stand for it.

    A provider is content with any of a release's values, and with any field that a manifest doesn't set, so
    an entry for the finding's own path would never end.
    """
    layers, keys = seen.knowledge.layers.get(seen.address.resource.type), path_keys(finding.path or ())
    if layers and keys == layers.shown:
        names = [layers.documents, layers.settings]
    elif keys and keys[0] in seen.mirrors and finding.live.is_null:
        names = [seen.mirrors[str(keys[0])]]
    else:
        return []
    value = decode_object(settled.objects[ObjectAddress(seen.address)], seen.schema)
    # Each is kept whole, since a field can't be put back into an object whose type has lost it. So what only
    # looks like a secret is marked too, which keeps it out of the record.
    old = traced_live(seen.state, for_code=True)
    return [
        Departure.between(seen.schema.block, old, value, (name,), Holds.UNDER_OLD_CODE)
        for name in names
        if not alike(value.data[name], seen.state.data[name])
    ]


def lasting_keys(survey: Survey) -> dict[str, str]:
    """By each drift's key, a digest that stays the same if its object moves. Empty if it has no ID."""
    keys = {}
    for finding in survey.drift:
        seen = survey.observations.get(finding.address)
        ids = (find(seen.state, (name,)) for name in ID_ATTRIBUTES) if seen else ()
        id = next((value.data for value in ids if value and value.data and not value.marks), None)
        text = f"{finding.address.resource.type} {id!r} {finding.path_text}"
        keys[finding.key] = sha256(text.encode(errors="replace")).hexdigest()[:16] if id else ""
    return keys


def why_ended(survey: Survey, finding: Mapping[str, Any]) -> str:
    """Why a survey no longer has an earlier finding, given as JSON, if its change may still be in place."""
    if any(now.kind is Kind.IGNORED and now.key == finding["key"] for now in survey.findings):
        return "it is ignored now, and was not put back"
    was_change = finding["kind"] in (Kind.CHANGED, Kind.CONFLICT)
    if was_change and finding["address"] not in map(str, survey.observations):
        return "this root no longer manages the object, which may still have the change"
    return ""


def _watched(seen: Observation, findings: Sequence[Finding]) -> list[Departure]:
    if seen.stored.is_null and seen.state.is_present:
        return seen.departures  # They are all that is left of the object, and of its secrets' digests.
    drift = [finding for finding in findings if finding.kind.is_drift]
    settled = [finding.path or () for finding in findings if finding.kind is Kind.SETTLED]
    # A refresh takes an edited file, or a rule that has lost a range, out of the state.
    is_gone = any(finding.kind is Kind.DELETED or seen.reads_as_gone for finding in drift)
    fresh = [_deletion(seen)] if is_gone else _departures(seen, drift, Holds.FIRMLY)
    replaced = [departure.path for departure in fresh if not departure.is_deletion]
    # The state is still wrong about what was put back, and about what a rule ignores.
    kept = [
        departure
        for departure in seen.departures
        if not (
            departure.is_deletion
            or overlaps(departure.path, replaced)
            or is_covered(seen, departure.path, settled)
        )
    ]
    return kept + fresh


def _departures(seen: Observation, findings: Iterable[Finding], holds: Holds) -> list[Departure]:
    paths = [finding.path for finding in findings if finding.path]
    return [
        Departure.between(seen.schema.block, seen.state, seen.live, path, holds)
        for path in (seen.hand_changes() if paths else ())
        if is_covered(seen, path, paths)
    ]


def _deletion(seen: Observation) -> Departure:
    return Departure.between(seen.schema.block, seen.state, NULL, (), Holds.FIRMLY)
