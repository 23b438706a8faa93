"""Objects that exist and that no state has, found through the providers' own calls.

Each type that can be listed by itself is listed. The rest are parts of other objects, and are looked up
within each unmanaged parent that turns up, as `parts` does within each managed one.
"""

from __future__ import annotations

from collections.abc import Hashable
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from trueup.base.addresses import Mode
from trueup.base.diagnostics import Problems, TrueupError, error, suggestion
from trueup.drift.detect.importable import Addresses
from trueup.drift.detect.lookups import PATIENCE_SECONDS, Parent, settled
from trueup.drift.detect.managed import Managed
from trueup.drift.detect.parts import PartSearch
from trueup.drift.findings import Finding, Importable, Kind
from trueup.drift.survey import Survey
from trueup.engine.calls.gate import Connection
from trueup.knowledge.model import Knowledge, Plain, are_apart
from trueup.knowledge.parts import Part
from trueup.knowledge.table import knowledge_of
from trueup.providers.protocol import Listed, Remote
from trueup.secrets.marking import traced
from trueup.values import json
from trueup.values.equality import same
from trueup.values.paths import find
from trueup.values.types import STRING
from trueup.values.value import Value, string


class _Unmanaged(NamedTuple):
    connection: Connection
    type: str
    import_id: str | Value
    label: str
    remote: Remote


async def find_unmanaged(
    survey: Survey, parts: PartSearch, addresses: Addresses, problems: Problems
) -> list[Finding]:
    """Also sets `survey.listed_types`. A search that can't count as one goes to `problems`."""
    search, options, coverage = _Search(survey, parts), survey.options, survey.coverage
    connections = _connections(survey)
    findings = []
    for connection, type, id, label, remote in await search.everything(connections):
        if options.searches(type) and parts.is_first_report(connection, type, id):
            address = addresses.free((), type, label, (connection.address, id))
            importable = Importable(address, connection.address, id, remote)
            findings.append(Finding(address, Kind.UNMANAGED, live=remote.value, importable=importable))
    survey.listed_types = sorted(filter(options.searches, coverage.searched))
    coverage.managed = {key for key in coverage.managed if options.searches(key[0])}
    coverage.unmanaged = len(findings) + sum(map(options.searches, parts.reported_types))
    _check_extent(survey, connections, problems)
    return findings


def _check_extent(survey: Survey, connections: list[Connection], problems: Problems) -> None:
    """Having searched nothing, or not what was asked for by name, is never a pass."""
    options, failures = survey.options, survey.coverage.failures
    for pattern in () if options.is_one_of_many else options.types:
        if not any(fnmatchcase(type, pattern) for type in (*survey.listed_types, *failures)):
            known = [type for connection in connections for type in _searchable(connection)]
            detail = f'No provider of this root can search for "{pattern}".{suggestion(pattern, known)}'
            problems.add(error("No such type to search", detail))
    for type in sorted(failures.keys() & set(options.types)):
        problems.add(error(f"Failed to search for unmanaged {type}", failures[type]))
    if not (survey.listed_types or problems.diagnostics) and (failures or not options.is_one_of_many):
        advice = "No provider of this root can list its objects. Check without -unmanaged."
        reason = f"Every call failed. For {min(failures)}: {failures[min(failures)]}" if failures else advice
        problems.add(error("Nothing was searched for unmanaged objects", reason))


def _connections(survey: Survey) -> list[Connection]:
    """Default configurations first, so that an import names a provider only if it must."""
    return sorted(
        survey.connections.values(),
        key=lambda each: (len(each.address.module), each.address.alias or "", str(each.address)),
    )


def _listable(connection: Connection) -> list[str]:
    """The types that can be listed without being told where to look."""
    return [
        type
        for type, schema in sorted(connection.schema.types[Mode.LIST].items())
        if not any(attribute.required for attribute in schema.block.attributes.values())
    ]


def _searchable(connection: Connection) -> list[str]:
    knowledge = knowledge_of(connection.address.source)
    parts = [*knowledge.searches, *(part for parts in knowledge.parts.values() for part in parts)]
    return [*_listable(connection), *(part.type for part in parts)]


class _Search:
    def __init__(self, survey: Survey, parts: PartSearch) -> None:
        self._survey = survey
        self._parts = parts
        self._managed: dict[int, Managed] = {}
        self._namesakes: dict[Hashable, list[Value]] = {}
        self._own_types = {
            seen.knowledge.aliases.get(address.resource.type, address.resource.type)
            for address, seen in survey.observations.items()
        }

    async def everything(self, connections: list[Connection]) -> list[_Unmanaged]:
        """Parents come before their parts."""
        calls, unmanaged = [], list[_Unmanaged]()
        for connection in connections:
            knowledge = knowledge_of(connection.address.source)
            calls += [self._listed(connection, type) for type in self._types_to_list(connection)]
            calls += [
                self._members(Parent(connection, {}), search)
                for search in knowledge.searches
                if self._is_wanted(knowledge, search.type) and self._is_within_targets(search.type)
            ]
        calls += [
            self._members(parent, part)
            for _, parent, part in self._parts.of_managed_parents()
            if part.on_request and self._is_wanted(parent.knowledge, part.type)
        ]
        while calls:
            generation = [stray for strays in await settled(calls) for stray in strays if self._is_new(stray)]
            unmanaged += generation
            calls = [
                self._members(parent, part)
                for stray in generation
                for parent in [Parent(stray.connection, _plain(stray.remote.value))]
                for part in parent.knowledge.parts.get(stray.type, ())
                if self._is_wanted(parent.knowledge, part.type)
                and not part.restore
                and part.applies(parent.attributes)
            ]
        for connection in connections:
            self._note_parts_searched(connection)
        return unmanaged

    def _note_parts_searched(self, connection: Connection) -> None:
        """Where there is no parent there is no part, so searching for the one has searched for the other."""
        coverage, parts = self._survey.coverage, knowledge_of(connection.address.source).parts
        parents = list(coverage.searched)
        while parents:
            types = {part.type for part in parts.get(parents.pop(), ())} - coverage.searched
            types -= coverage.failures.keys()
            coverage.searched |= types
            parents += types

    def _types_to_list(self, connection: Connection) -> list[str]:
        knowledge = knowledge_of(connection.address.source)
        searched_otherwise = {search.type for search in knowledge.searches}
        return [
            type
            for type in _listable(connection)
            if type not in searched_otherwise
            and self._is_wanted(knowledge, type)
            and self._is_within_targets(type)
            and (
                type in self._survey.options.types
                or not any(fnmatchcase(type, pattern) for pattern in knowledge.unlisted)
            )
        ]

    def _is_wanted(self, knowledge: Knowledge, type: str, above: tuple[str, ...] = ()) -> bool:
        """Whether the search is for this type, or for a part that can only be reached through it."""
        return self._survey.options.searches(type) or any(
            self._is_wanted(knowledge, part.type, (*above, type))
            for part in knowledge.parts.get(type, ())
            if part.type not in above
        )

    def _is_within_targets(self, type: str) -> bool:
        options = self._survey.options
        return not options.targets or bool(options.types) or type in self._own_types

    def _is_new(self, stray: _Unmanaged) -> bool:
        """Two configurations of a provider often see the same account."""
        knowledge = knowledge_of(stray.connection.address.source)
        earlier = self._namesakes.setdefault((stray.type, stray.import_id), [])
        if any(_is_same_object(knowledge, stray.remote.value, other) for other in earlier):
            return False
        earlier.append(stray.remote.value)
        return True

    async def _members(self, parent: Parent, part: Part) -> list[_Unmanaged]:
        prefix = _name(parent.attributes)
        return [
            _Unmanaged(parent.connection, type, id, f"{prefix} {member.label}", remote)
            for (member, type, id), remote in await self._parts.strays(parent, part)
            if remote
        ]

    async def _listed(self, connection: Connection, type: str) -> list[_Unmanaged]:
        survey, lookups = self._survey, self._parts.lookups
        knowledge = knowledge_of(connection.address.source)
        is_expected = type in knowledge.listed or type in self._own_types or survey.options.types
        patience = None if is_expected else PATIENCE_SECONDS
        try:
            listing = await lookups.listing(connection, type, patience=patience)
            if listing and type in knowledge.automatic_lists:
                automatic = await lookups.listing(connection, type, knowledge.automatic_lists[type])
                identities = {listed.identity for listed in automatic}
                listing = [listed for listed in listing if listed.identity not in identities]
        except TrueupError as problem:
            survey.coverage.note_failure(type, problem)
            return []
        survey.coverage.searched.add(type)
        listing = sorted(listing, key=lambda listed: str(json.to_plain(listed.identity)))
        strays = await settled(self._judge(connection, type, listed) for listed in listing)
        return [stray for stray in strays if stray]

    async def _judge(self, connection: Connection, type: str, listed: Listed) -> _Unmanaged | None:
        survey, knowledge = self._survey, knowledge_of(connection.address.source)
        if id(knowledge) not in self._managed:
            self._managed[id(knowledge)] = Managed(
                [survey.stored, survey.refreshed], survey.elsewhere, knowledge
            )
        managed, import_id = self._managed[id(knowledge)], _import_id(connection, type, listed.identity)
        if survey.is_backend_object(type, import_id):
            return None
        if not managed.surely_has(connection, type, listed):
            try:
                remote = await self._parts.lookups.read(connection, type, import_id)
            except TrueupError as problem:
                survey.coverage.note_failure(type, problem)
                return None
            is_automatic = knowledge.automatic.get(type)
            if remote is None or (is_automatic and is_automatic(_plain(remote.value))):
                return None
            if not managed.has(type, listed, _plain(remote.value)):
                return _Unmanaged(connection, type, import_id, _label(listed, remote.value), remote)
        survey.coverage.managed.add((type, import_id))
        return None


def _name(attributes: Plain) -> str:
    return next(filter(None, map(attributes.get, ("name", "function_name", "id"))), "")


def _is_same_object(knowledge: Knowledge, one: Value, other: Value) -> bool:
    """For two objects with one identity, which need not say what account they are in."""
    if knowledge.place is None:
        return same(one, other)
    return not are_apart(knowledge.place(_plain(one)), knowledge.place(_plain(other)))


def _plain(value: Value) -> Any:
    return json.to_plain(value.deeply_unmarked())


def _import_id(connection: Connection, type: str, identity: Value) -> str | Value:
    """An ID where the identity has only one part, since OpenTofu can't import by identity."""
    shape = connection.schema.types[Mode.MANAGED][type].identity
    parts = [identity.data[name] for name, each in shape.attributes.items() if each.required] if shape else []
    return parts[0].data if len(parts) == 1 and parts[0].type is STRING else identity


def _label(listed: Listed, value: Value) -> str:
    names = (find(value, ("name",)), find(value, ("tags", string("Name"))))
    usable = (name for name in names if name and name.type is STRING and name.data and not traced(name).marks)
    return next((str(name.data) for name in usable), listed.display_name)
