"""Objects that exist and that no state has, found through the providers' own list calls."""

from __future__ import annotations

import asyncio
from collections.abc import Hashable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from trueup.base.addresses import Mode
from trueup.base.diagnostics import Problems, TrueupError, error
from trueup.drift.detect.importable import Addresses, read_object
from trueup.drift.detect.siblings import managed_objects
from trueup.drift.findings import Finding, Importable, Kind
from trueup.drift.survey import Survey
from trueup.engine.calls.gate import Connection
from trueup.engine.shapes import empty_value
from trueup.knowledge.model import Knowledge, Plain, are_apart
from trueup.knowledge.table import knowledge_of
from trueup.providers.protocol import Listed, Remote
from trueup.secrets.marking import traced
from trueup.state.format.model import State, StoredObject
from trueup.values import json
from trueup.values.equality import same
from trueup.values.types import STRING
from trueup.values.value import Value

_MOST_OBJECTS = 100_000
"""Of one type, where no lower limit is known. A list call must be given one, and reaching it is an error."""


async def find_unmanaged(survey: Survey, addresses: Addresses, problems: Problems) -> list[Finding]:
    """Also sets `survey.listed_types`. What can't be listed or read goes to `problems`."""
    search = _Search(survey, problems)
    wanted = [(each, type) for each in _connections(survey) for type in _types(survey, each)]
    survey.listed_types = sorted({type for _, type in wanted})
    lists = await asyncio.gather(*(search.unmanaged(*pair) for pair in wanted))
    findings: list[Finding] = []
    namesakes: dict[Hashable, list[Value]] = {}
    for (connection, type), objects in zip(wanted, lists, strict=True):
        knowledge = knowledge_of(connection.address.source)
        for listed, remote in objects:
            # Two configurations of a provider often see the same account.
            earlier = namesakes.setdefault((type, listed.identity), [])
            if any(_is_same_object(knowledge, remote.value, other) for other in earlier):
                continue
            earlier.append(remote.value)
            label = _label(listed, remote.value)
            address = addresses.free((), type, label, (connection.address, listed.identity))
            importable = Importable(
                address, connection.address, _import_id(connection, type, listed.identity), remote
            )
            findings.append(Finding(address, Kind.UNMANAGED, live=remote.value, importable=importable))
    return findings


def _is_same_object(knowledge: Knowledge, one: Value, other: Value) -> bool:
    """For two objects with one identity, which need not say what account they are in."""
    if knowledge.place is None:
        return same(one, other)
    return not are_apart(knowledge.place(_plain(one)), knowledge.place(_plain(other)))


def _plain(value: Value) -> Any:
    return json.to_plain(value.deeply_unmarked())


def _connections(survey: Survey) -> list[Connection]:
    """Default configurations first, so that an import names a provider only if it must."""
    return sorted(
        survey.connections.values(),
        key=lambda each: (len(each.address.module), each.address.alias or "", str(each.address)),
    )


def _types(survey: Survey, connection: Connection) -> list[str]:
    """Those in the state and the common ones, if they can be listed without being told where to look."""
    knowledge, schemas = knowledge_of(connection.address.source), connection.schema.types[Mode.LIST]
    types = {
        knowledge.aliases.get(address.resource.type, address.resource.type)
        for address, seen in survey.observations.items()
        if seen.provider.source == connection.address.source
    }
    if not survey.options.targets:
        types.update(knowledge.listed)
    return [
        type
        for type in sorted(types)
        if type in schemas
        and not any(fnmatchcase(type, pattern) for pattern in knowledge.unlisted)
        and not any(attribute.required for attribute in schemas[type].block.attributes.values())
    ]


class _Search:
    def __init__(self, survey: Survey, problems: Problems) -> None:
        self._states = [survey.stored, survey.refreshed], survey.elsewhere
        self._problems = problems
        self._gate = survey.gate
        self._managed: dict[int, _Managed] = {}

    async def unmanaged(self, connection: Connection, type: str) -> list[tuple[Listed, Remote]]:
        knowledge = knowledge_of(connection.address.source)
        if id(knowledge) not in self._managed:
            self._managed[id(knowledge)] = _Managed(*self._states, knowledge)
        managed, is_automatic = self._managed[id(knowledge)], knowledge.automatic.get(type)
        try:
            listing = await self._list(connection, type)
            unknown = [listed for listed in listing if not managed.surely_has(connection, type, listed)]
            if unknown and type in knowledge.automatic_lists:
                made = {
                    each.identity
                    for each in await self._list(connection, type, knowledge.automatic_lists[type])
                }
                unknown = [each for each in unknown if each.identity not in made]
            remotes = await asyncio.gather(*(self._read(connection, type, each) for each in unknown))
        except TrueupError as problem:
            summary, detail = f"Failed to search for unmanaged {type}", f"Through {connection.address}."
            self._problems.add(error(summary, detail))
            self._problems.add(problem)
            return []
        pairs = [
            (listed, remote)
            for listed, remote in zip(unknown, remotes, strict=True)
            if remote
            and not managed.has(type, listed, attributes := _plain(remote.value))
            and not (is_automatic and is_automatic(attributes))
        ]
        return sorted(pairs, key=lambda pair: str(json.to_plain(pair[0].identity)))

    async def _list(self, connection: Connection, type: str, arguments: Plain | None = None) -> list[Listed]:
        empty = empty_value(connection.schema.types[Mode.LIST][type].block)
        config = json.from_plain({**json.to_plain(empty), **(arguments or {})}, empty.type)
        limit = knowledge_of(connection.address.source).list_limits.get(type, _MOST_OBJECTS)
        async with self._gate.turn(connection, type, "list") as turn:
            found = await turn.list_objects(config, False, limit)
        if len(found) >= limit:
            raise error("Too many objects", f"trueup can search fewer than {limit:,} of this type.")
        return found

    async def _read(self, connection: Connection, type: str, listed: Listed) -> Remote | None:
        return await read_object(self._gate, connection, type, _import_id(connection, type, listed.identity))


class _Managed:
    """What some states manage, or own by managing something else."""

    def __init__(self, own: Sequence[State], elsewhere: Sequence[State], knowledge: Knowledge) -> None:
        self._place = knowledge.place
        self._identities: dict[tuple[str, frozenset[tuple[str, str]]], list[StoredObject]] = {}
        self._names: dict[tuple[str, str], list[StoredObject]] = {}
        self._owned: dict[str, list[StoredObject]] = {}
        self._own = {stored.attributes for _, stored in managed_objects(own)}
        for type, stored in managed_objects([*own, *elsewhere]):
            family = knowledge.aliases.get(type, type)
            if stored.identity:
                key = family, _identity_key(json.loads(stored.identity))
                self._identities.setdefault(key, []).append(stored)
            if not stored.identity or family != type or type in knowledge.owns:
                attributes = json.loads(stored.attributes)
                for path in knowledge.owns.get(type, ()):
                    for name in _at(attributes, path):
                        self._owned.setdefault(name, []).append(stored)
                for attribute in ("id", "arn", "name") if not stored.identity or family != type else ():
                    for name in _at(attributes, attribute):
                        self._names.setdefault((family, name), []).append(stored)

    def surely_has(self, connection: Connection, type: str, listed: Listed) -> bool:
        """Whether the object is managed, where its identity shows that without its being read."""
        identity = json.to_plain(listed.identity)
        key = _identity_key(identity)
        if len(key) == len(identity) and (type, key) in self._identities:
            return True
        return any(
            self._place is None or (stored.provider == connection.address and stored.attributes in self._own)
            for stored in self._namesakes(type, listed)
        )

    def has(self, type: str, listed: Listed, attributes: Plain) -> bool:
        """Whether a managed object has this one's name, and is not known to be in another place."""
        return any(
            self._place is None
            or not are_apart(self._place(attributes), self._place(json.loads(stored.attributes)))
            for stored in self._namesakes(type, listed)
        )

    def _namesakes(self, type: str, listed: Listed) -> Iterator[StoredObject]:
        key = _identity_key(json.to_plain(listed.identity))
        yield from self._identities.get((type, key), ())
        for _, text in key:
            yield from self._names.get((type, text), ())
            yield from self._owned.get(text, ())


def _identity_key(identity: dict[str, Any]) -> frozenset[tuple[str, str]]:
    return frozenset((name, str(value)) for name, value in identity.items() if value not in (None, ""))


def _at(data: Any, path: str) -> Iterator[str]:
    """The strings at a dotted path, which goes through every element of a list."""
    if isinstance(data, list):
        for item in data:
            yield from _at(item, path)
    elif isinstance(data, dict):
        name, _, rest = path.partition(".")
        yield from _at(data.get(name), rest)
    elif data and isinstance(data, str):
        yield data


def _import_id(connection: Connection, type: str, identity: Value) -> str | Value:
    """An ID where the identity has only one part, since OpenTofu can't import by identity."""
    shape = connection.schema.types[Mode.MANAGED][type].identity
    parts = [identity.data[name] for name, each in shape.attributes.items() if each.required] if shape else []
    return parts[0].data if len(parts) == 1 and parts[0].type is STRING else identity


def _label(listed: Listed, value: Value) -> str:
    name = value.data.get("name")
    return (
        str(name.data)
        if name and name.type is STRING and name.data and not traced(name).marks
        else listed.display_name
    )
