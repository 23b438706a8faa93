"""Finds what was added by hand to a managed object, and that the object's own read leaves out.

The lookups start as soon as a parent is refreshed, and run beside the rest of the plan. What they show is
judged afterwards, when every state is at hand. Nothing here is compared with an earlier check: a member that
no resource accounts for is drift for as long as it exists.
"""

from __future__ import annotations

import asyncio
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from trueup.base.addresses import Instance, Mode, ObjectAddress
from trueup.base.diagnostics import TrueupError
from trueup.config.settings.file import DriftRule
from trueup.drift.detect.claims import Claims
from trueup.drift.detect.importable import Addresses, own_region
from trueup.drift.detect.lookups import PATIENCE_SECONDS, Lookups, Parent, Sighting, settled
from trueup.drift.findings import Finding, Importable, Kind
from trueup.drift.rules import rule_for
from trueup.drift.survey import Observation, Survey, SurveyOptions
from trueup.engine.calls.gate import Connection
from trueup.engine.calls.tasks import Skipped
from trueup.engine.planning.hooks import Planning
from trueup.knowledge.parts import ImportCall, Member, Part
from trueup.knowledge.table import knowledge_of
from trueup.providers.protocol import Remote
from trueup.values.json import to_plain
from trueup.values.likeness import is_empty
from trueup.values.value import Value, object_of, string


class EarlyLookups:
    """Makes the lookups for parts during a plan, within its `-parallelism`."""

    def __init__(self, planning: Planning, options: SurveyOptions) -> None:
        self.lookups = Lookups(planning.gate)
        self._options = options
        self._planning = planning
        self._claims = Claims([planning.plan.previous_state.copy()])
        self._tasks: list[asyncio.Future[None]] = []

    def start(self, seen: Observation) -> None:
        if seen.knowledge.parts.get(_family(seen)):
            self._tasks.append(asyncio.ensure_future(self._look(seen)))

    async def finish(self) -> None:
        """Also configures the providers that only a search for unmanaged objects needs."""
        await settled(self._tasks)
        graph = self._planning.graph
        for node in graph.providers.values() if self._options.unmanaged and not self._options.targets else ():
            source = node.address.source
            if node.block and (graph.schemas[source].types[Mode.LIST] or knowledge_of(source).searches):
                with suppress(Skipped):
                    await self._planning.providers.configure_unused(node)

    async def _look(self, seen: Observation) -> None:
        # A failure is remembered with its call, and reported when the call is judged.
        with suppress(TrueupError, Skipped):
            connection = await self._planning.providers.get(seen.provider, ObjectAddress(seen.address))
            await settled(
                self.lookups.sightings(parent, part)
                for parent, part in _parts_of(seen, connection)
                if not part.on_request and not _is_managed_whole(parent, part, self._claims)
            )


class Stray(NamedTuple):
    """A member that no resource accounts for."""

    sighting: Sighting
    remote: Remote | None
    """None if it was left unread."""


class PartSearch:
    """Judges what lookups show, and notes in the survey's coverage how far they got."""

    def __init__(self, survey: Survey, lookups: Lookups) -> None:
        lookups.gate = survey.gate
        self.lookups = lookups
        self._survey = survey
        self._unapplied = [seen for seen in survey.observations.values() if seen.state.is_null]
        self._own_claims = Claims([survey.stored, survey.refreshed], unapplied=self._unapplied)
        self._reported: set[Hashable] = set()
        self.reported_types: list[str] = []
        """The member's type, for each finding on a managed parent."""

    async def findings(self, addresses: Addresses, rules: Sequence[DriftRule]) -> list[Finding]:
        """One for each stray member of a managed object, reported on that object."""
        for seen in self._survey.observations.values():
            self._note_limits(seen)
        wanted = [
            (Finding(address, Kind.CHANGED, (part.name,)), parent, part)
            for address, parent, part in self.of_managed_parents()
            if not part.on_request
        ]
        # Another system may keep thousands of records in a zone, so what is ignored is not read.
        results = await settled(
            self.strays(parent, part, read=not _is_ignored(blank, rules)) for blank, parent, part in wanted
        )
        findings = []
        for (blank, parent, part), strays in zip(wanted, results, strict=True):
            provider = parent.connection.address
            for sighting, remote in strays:
                if self.is_first_report(parent.connection, sighting.type, sighting.import_id):
                    self.reported_types.append(sighting.type)
                    label, id = sighting.member.label, sighting.import_id
                    address = addresses.beside(blank.address, sighting.type, label, (provider, id))
                    importable = Importable(address, provider, id, remote, part.restore)
                    live = _settings(remote.value) if remote else string(sighting.member.id)
                    findings.append(
                        Finding(blank.address, blank.kind, blank.path, live=live, importable=importable)
                    )
        return findings

    def of_managed_parents(self) -> Iterator[tuple[Instance, Parent, Part]]:
        observations = self._survey.observations
        for address in sorted(observations, key=Instance.sort_key):
            if connection := self._survey.connections.get(observations[address].provider):
                yield from ((address, *pair) for pair in _parts_of(observations[address], connection))

    async def strays(self, parent: Parent, part: Part, read: bool = True) -> list[Stray]:
        """A lookup that fails gives none, and is a blind spot."""
        coverage, connection = self._survey.coverage, parent.connection
        if _is_managed_whole(parent, part, self._own_claims):
            return []
        patience = PATIENCE_SECONDS if part.on_request and not self._survey.options.types else None
        try:
            sightings = await self.lookups.sightings(parent, part, patience)
        except TrueupError as problem:
            coverage.note_failure(part.type, problem)
            return []
        coverage.searched.add(part.type)
        if part.leaves_out and part.leaves_out not in coverage.limits.setdefault(part.type, []):
            coverage.limits[part.type].append(part.leaves_out)

        async def judge(sighting: Sighting) -> Stray | None:
            key, remote = (sighting.type, sighting.import_id), None
            # Reading the other roots is slow, so what may well be automatic is read before they are.
            if self._own_claims.cover(parent, part, sighting.member) or (
                not part.is_automatic and self._all_claims.cover(parent, part, sighting.member)
            ):
                coverage.managed.add(key)
                return None
            if read or part.is_automatic:
                try:
                    remote = await self.lookups.read(connection, *key)
                except TrueupError as problem:
                    coverage.note_failure(sighting.type, problem)
                    return None
                if remote is None or (part.is_automatic and part.is_automatic(to_plain(remote.value))):
                    return None
            if self._all_claims.cover(parent, part, sighting.member):
                coverage.managed.add(key)
                return None
            return None if self._survey.is_backend_object(*key) else Stray(sighting, remote)

        return [stray for stray in await settled(map(judge, sightings)) if stray]

    def is_first_report(self, connection: Connection, type: str, name: str | Value) -> bool:
        """One object may be reached from two parents, or from its parent and from the list of its type."""
        is_first = (connection, type, name) not in self._reported
        self._reported.add((connection, type, name))
        return is_first

    @cached_property
    def _all_claims(self) -> Claims:
        survey = self._survey
        return Claims([survey.stored, survey.refreshed], survey.elsewhere, self._unapplied)

    def _note_limits(self, seen: Observation) -> None:
        type, limits = seen.address.resource.type, self._survey.coverage.limits
        if type not in limits and not seen.state.is_null:
            spots = seen.knowledge.blind_spots.items()
            limits[type] = [
                phrase for types, phrases in spots if fnmatchcase(_family(seen), types) for phrase in phrases
            ]


def _family(seen: Observation) -> str:
    type = seen.address.resource.type
    return seen.knowledge.aliases.get(type, type)


def _parts_of(seen: Observation, connection: Connection) -> Iterator[tuple[Parent, Part]]:
    parts = seen.knowledge.parts.get(_family(seen))
    if parts and seen.subject and seen.live.is_present:
        parent = Parent(connection, to_plain(seen.live), own_region(seen))
        yield from ((parent, part) for part in parts if part.applies(parent.attributes))


def _is_managed_whole(parent: Parent, part: Part, claims: Claims) -> bool:
    """Whether a parent can have only one member and a resource has it, so that its own refresh is enough."""
    lookup = part.lookup
    if not isinstance(lookup, ImportCall) or lookup.type != part.type or part.scopes:
        return False
    return claims.cover(parent, part, Member(lookup.id(parent.attributes)))


def _is_ignored(finding: Finding, rules: Sequence[DriftRule]) -> bool:
    rule = rule_for(rules, finding)
    return rule is not None and rule.action == "ignore"


def _settings(value: Value) -> Value:
    """The attributes that say something. A null secret would hide the rest, and some IDs are random."""
    return object_of({name: item for name, item in value.data.items() if name != "id" and not is_empty(item)})
