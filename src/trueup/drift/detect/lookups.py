"""Makes the provider calls that `knowledge.parts` declares, each at most once in a check."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable, Hashable, Iterable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from trueup.base.addresses import Mode
from trueup.base.diagnostics import TrueupError, error
from trueup.drift.detect.importable import read_object, read_stub
from trueup.engine.calls.gate import Connection, Gate, cancelled
from trueup.engine.shapes import empty_value
from trueup.knowledge.model import Knowledge, Plain
from trueup.knowledge.parts import DataCall, ImportCall, ListCall, Lookup, Member, Part
from trueup.knowledge.table import knowledge_of
from trueup.providers.protocol import Listed, Remote
from trueup.values import json
from trueup.values.value import Value

T = TypeVar("T")

PATIENCE_SECONDS = 10.0
"""How long a list of a seldom used type may stay silent. A provider retries a missing service for minutes."""
_MOST_OBJECTS = 100_000
"""Of one type, where no lower limit is known. A list call must be given one, and reaching it is an error."""


class Parent(NamedTuple):
    """An object whose parts are looked up. With no attributes, it stands for all that a provider reaches."""

    connection: Connection
    attributes: Plain
    region: str | None = None
    """Set if it is not the one in which the provider would look."""

    @property
    def knowledge(self) -> Knowledge:
        return knowledge_of(self.connection.address.source)

    def import_id(self, type: str, id: str) -> str:
        """The ID that imports an object from this one's region."""
        is_regional = "region" in self.connection.schema.types[Mode.MANAGED][type].block.attributes
        pattern = self.knowledge.id_in_region
        return pattern.format(id=id, region=self.region) if pattern and self.region and is_regional else id


class Sighting(NamedTuple):
    """An object that a lookup showed."""

    member: Member
    type: str
    import_id: str | Value


class _Reply(NamedTuple):
    attributes: Plain
    identity: Value | None = None


class Lookups:
    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        """The plan's while it runs, and the survey's after that."""
        self._calls: dict[Hashable, asyncio.Future[Any]] = {}

    async def sightings(self, parent: Parent, part: Part, patience: float | None = None) -> list[Sighting]:
        """The members of one part of a parent. Raises if the provider can't or won't say."""
        _require(parent.connection, Mode.MANAGED, part.type)
        scoped = [parent]
        if part.scopes:
            replies = await self._replies(parent, part.scopes.lookup)
            places = {
                json.dumps(place): place
                for reply in replies
                for place in part.scopes.places(reply.attributes)
            }
            scoped = [parent._replace(attributes={**parent.attributes, **place}) for place in places.values()]
        answers = await settled(self._replies(scope, part.lookup, patience) for scope in scoped)
        sightings = {}
        for scope, replies in zip(scoped, answers, strict=True):
            for reply in replies:
                for member in part.members(scope.attributes, reply.attributes):
                    type = member.type or part.type
                    _require(parent.connection, Mode.MANAGED, type)
                    identity = reply.identity if part.by_identity else None
                    sightings[member.id] = Sighting(
                        member, type, identity or parent.import_id(type, member.id)
                    )
        return [sightings[id] for id in sorted(sightings)]

    def read(self, connection: Connection, type: str, id: str | Value) -> Awaitable[Remote | None]:
        return self._once((connection, type, id), partial(read_object, self.gate, connection, type, id))

    def listing(
        self,
        connection: Connection,
        type: str,
        arguments: Plain | None = None,
        with_attributes: bool = False,
        patience: float | None = None,
    ) -> Awaitable[list[Listed]]:
        """`patience` is how many seconds the provider may stay silent."""
        config = _config(connection, Mode.LIST, type, arguments or {})
        limit = knowledge_of(connection.address.source).list_limits.get(type, _MOST_OBJECTS)

        async def call() -> list[Listed]:
            async with self.gate.turn(connection, type, "list") as turn:
                objects = await turn.list_objects(config, with_attributes, limit, patience)
            if len(objects) >= limit:
                raise error("Too many objects", f"trueup can search fewer than {limit:,} of this type.")
            return objects

        return self._once((connection, type, config, with_attributes), call)

    async def _replies(
        self, parent: Parent, lookup: Lookup | None, patience: float | None = None
    ) -> list[_Reply]:
        try:
            return await self._ask(parent, lookup, patience)
        except TrueupError as problem:
            when_empty = lookup.when_empty if isinstance(lookup, ListCall | DataCall) else ""
            if when_empty and re.search(when_empty, str(problem)):
                return []
            raise

    async def _ask(
        self, parent: Parent, lookup: Lookup | None, patience: float | None = None
    ) -> list[_Reply]:
        connection = parent.connection
        match lookup:
            case None:
                return [_Reply(parent.attributes)]
            case ImportCall(type, id):
                _require(connection, Mode.MANAGED, type)
                import_id = parent.import_id(type, id(parent.attributes))
                if lookup.held_in:
                    read = partial(self._read_unimported, parent, lookup)
                    remote = await self._once((connection, type, import_id), read)
                else:
                    remote = await self.read(connection, type, import_id)
                return [_Reply(json.to_plain(remote.value))] if remote else []
            case DataCall(type):
                config = _config(connection, Mode.DATA, type, _arguments(parent, Mode.DATA, lookup))
                return await self._once(
                    (connection, Mode.DATA, type, config), partial(self._data, connection, lookup, config)
                )
            case ListCall(type, _, with_attributes):
                arguments = _arguments(parent, Mode.LIST, lookup)
                return [
                    _Reply(_listed_attributes(listed), listed.identity)
                    for listed in await self.listing(connection, type, arguments, with_attributes, patience)
                ]

    async def _read_unimported(self, parent: Parent, lookup: ImportCall) -> Remote | None:
        arguments = dict.fromkeys(lookup.held_in, lookup.id(parent.attributes))
        if "region" in parent.attributes:
            arguments["region"] = parent.attributes["region"]
        stub = Remote(_config(parent.connection, Mode.MANAGED, lookup.type, arguments))
        async with self.gate.turn(parent.connection, lookup.type, "import") as turn:
            return await read_stub(turn, stub)

    async def _data(self, connection: Connection, lookup: DataCall, config: Value) -> list[_Reply]:
        async with self.gate.turn(connection, lookup.type, "read") as turn:
            remote = await turn.read_data(config, connection.no_meta)
        return [] if remote.value.is_null else [_Reply(json.to_plain(remote.value))]

    def _once(self, key: Hashable, call: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        if key not in self._calls:
            self._calls[key] = asyncio.ensure_future(self._until_stopped(call))
        return self._calls[key]

    async def _until_stopped(self, call: Callable[[], Awaitable[T]]) -> T:
        """A lookup only reads, so an interrupt need not wait for it."""
        work, stop = asyncio.ensure_future(call()), asyncio.ensure_future(self.gate.slots.stop.wait())
        try:
            await asyncio.wait([work, stop], return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                raise cancelled()
            return work.result()
        finally:
            work.cancel()
            stop.cancel()


async def settled(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Like `asyncio.gather`, but a failure is raised only when no call is left in flight."""
    results = []
    for outcome in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results


def _require(connection: Connection, mode: Mode, type: str) -> None:
    if type not in connection.schema.types[mode]:
        raise _too_old(connection)


def _too_old(connection: Connection) -> TrueupError:
    return error(f"This version of {connection.address.source.short} has no call for that. Upgrade it.")


def _arguments(parent: Parent, mode: Mode, lookup: ListCall | DataCall) -> Plain:
    _require(parent.connection, mode, lookup.type)
    is_regional = "region" in parent.connection.schema.types[mode][lookup.type].block.attributes
    region = {"region": parent.region} if parent.region and is_regional else {}
    return {**region, **lookup.arguments(parent.attributes)}


def _config(connection: Connection, mode: Mode, type: str, arguments: Plain) -> Value:
    _require(connection, mode, type)
    empty = empty_value(connection.schema.types[mode][type].block)
    try:
        return json.from_plain({**json.to_plain(empty), **arguments}, empty.type)
    except ValueError:
        raise _too_old(connection) from None


def _listed_attributes(listed: Listed) -> Plain:
    attributes = json.to_plain(listed.value) if listed.value else None
    return {**(attributes or {}), **json.to_plain(listed.identity)}
