"""Bringing stored objects up to date: first to the current schema, then to what really exists."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from trueup.base.addresses import ConfigResource, Instance, Mode, ObjectAddress, ProviderConfig
from trueup.base.diagnostics import Diagnostic, TrueupError, error
from trueup.engine.calls.gate import Turn
from trueup.engine.calls.tasks import Skipped, each
from trueup.engine.changes import Action, Change
from trueup.engine.contract import enforce, write_only_breaches
from trueup.engine.evaluation.subject import announced, placed
from trueup.engine.evaluation.walk import Walk
from trueup.engine.events import Activity
from trueup.engine.graph.declare import find_schema
from trueup.engine.graph.nodes import ResourceNode
from trueup.engine.objects import encode_object, raw_object, without_unknown_attributes
from trueup.engine.shapes import mark_sensitive, normalize_blocks
from trueup.providers.protocol import Remote
from trueup.schema import ResourceSchema
from trueup.state.format.model import State, StoredObject
from trueup.values.equality import same
from trueup.values.paths import Path, mark_paths
from trueup.values.value import NULL, Value

_ONLY_LOOK = {
    "aws",
    "azurerm",
    "google",
    "google-beta",
    "local",
    "null",
    "random",
    "terraform",
    "time",
    "tls",
}
"""The official providers whose refresh of a resource is known to do nothing but look."""


def may_prepare_others(node: ResourceNode) -> bool:
    """Whether planning a block could make other objects reachable, as by opening a tunnel or signing in."""
    source = node.provider.node.address.source
    only_looks = source.namespace in ("builtin", "hashicorp", "opentofu") and source.type in _ONLY_LOOK
    return node.address.resource.mode is not Mode.MANAGED or not only_looks


class Refresher:
    def __init__(
        self,
        walk: Walk,
        state: State,
        moves: dict[Instance, Instance],
        reads: Callable[[Instance], bool],
        minimal: bool = False,
    ) -> None:
        """Both of its states start as `state` with the moves made.

        An object is only upgraded unless `reads` says to read it. If `minimal`, that read is put off until
        `catch_up` asks for it, except for an object that was stored in another schema.
        """
        self._walk = walk
        self._reads = reads
        self._minimal = minimal
        self.unread: set[ObjectAddress] = set()
        """Those whose read is put off."""
        self.origins = {new: old for old, new in moves.items()}
        objects = {
            ObjectAddress(moves.get(a.instance, a.instance), a.deposed): s for a, s in state.objects.items()
        }
        self.previous = replace(state.copy(), objects=objects)
        self.prior = self.previous.copy()
        self._drift: dict[ObjectAddress, Change] = {}
        self._found: dict[ObjectAddress, Remote | None] = {}
        self._early: dict[ConfigResource, asyncio.Future[bool]] = {}

    def provider_of(self, address: ObjectAddress) -> ProviderConfig:
        """The block's provider while there is a block, so that a resource can change providers."""
        node = self._walk.graph.resources.get(address.instance.block)
        return (
            node.provider.node.address
            if node and not node.provider.key
            else self.previous.objects[address].provider
        )

    def former_dependencies(self, addresses: Iterable[ObjectAddress]) -> list[ResourceNode]:
        """The blocks that state says these objects depend on, of those that the code still has."""
        names = {name for address in addresses for name in self.previous.objects[address].dependencies}
        blocks = self._walk.graph.resources.items() if names else ()
        return [node for block, node in blocks if str(block) in names]

    def assume(self, found: Mapping[ObjectAddress, Remote]) -> None:
        """Take these as the values that the state holds, with no call to a provider."""
        self._found.update(found)

    def start(self, addresses: Iterable[ObjectAddress]) -> None:
        """Begin on these ahead of their blocks' turns, where that can't change what is found.

        A block still waits for every data source and ephemeral resource upstream. It doesn't start early at
        all behind a resource whose own refresh could prepare the way for it.
        """
        walk = self._walk
        groups: dict[ConfigResource, list[ObjectAddress]] = {}
        for address in addresses:
            if address not in self._found and address.instance.resource.mode is Mode.MANAGED:
                groups.setdefault(address.instance.block, []).append(address)
        walk.providers.start({self.provider_of(group[0]): group[0] for group in groups.values()})

        @cache
        def evaluated(node: ResourceNode) -> asyncio.Future[bool]:
            return walk.spawn(walk.everywhere([node]))

        def one(address: ObjectAddress) -> Awaitable[bool]:
            return walk.attempt(self._load(address, self.provider_of(address)), partial(self.place, address))

        async def refresh(group: list[ObjectAddress], awaited: list[ResourceNode]) -> bool:
            is_ready = all([await asyncio.shield(evaluated(node)) for node in awaited])
            return is_ready and await each(group, one, walk.run.most_refreshes)

        preparing = {node for node in walk.graph.resources.values() if may_prepare_others(node)}
        for block, group in groups.items():
            node = walk.graph.resources.get(block)
            if node and not (node.provider.key or node.meta):
                awaited = [n for n in walk.graph.upstream(node) if n in preparing] if preparing else []
                if all(earlier.address.resource.mode is not Mode.MANAGED for earlier in awaited):
                    self._early[block] = walk.spawn(refresh(group, awaited))

    async def get(
        self, address: ObjectAddress, provider: ProviderConfig, meta: Value | None = None
    ) -> Remote:
        """The object as it is now, with its marks. Its value is null if there is none."""
        if address not in self.previous.objects:
            return Remote(NULL)
        if address not in self._found:
            if early := self._early.get(address.instance.block):
                await asyncio.shield(early)
            if address not in self._found:
                await self._load(address, provider, meta)
        if (found := self._found[address]) is None:
            raise Skipped
        return found

    async def catch_up(self, address: ObjectAddress, provider: ProviderConfig, meta: Value | None) -> Remote:
        """Make the read that was put off."""
        await self._load(address, provider, meta)
        self.unread.remove(address)
        return await self.get(address, provider, meta)

    def drift(self) -> list[Change]:
        return [self._drift[address] for address in sorted(self._drift, key=ObjectAddress.sort_key)]

    def place(self, address: ObjectAddress, diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
        node = self._walk.graph.resources.get(address.instance.block)
        return placed(diagnostics, node.decoder if node else None, str(address))

    async def read(
        self,
        address: ObjectAddress,
        turn: Turn,
        current: Remote,
        sensitive: Iterable[Path] = (),
        meta: Value | None = None,
    ) -> Remote:
        """Read an object, check the reply, and put its marks back."""
        connection, type = turn.connection, turn.type
        shape = connection.schema.types[Mode.MANAGED][type].block
        with announced(self._walk.run.emit, Activity.REFRESH, address, current.value) as outcome:
            unmarked = _with_value(current, current.value.deeply_unmarked())
            found = await turn.refresh(address, unmarked, meta)
            if found.warnings:
                self._walk.report(self.place(address, found.warnings))
            unknown = [] if found.value.is_wholly_known else ["a refresh gave unknown values"]
            enforce(
                "Provider produced invalid object",
                connection.address,
                [*unknown, *write_only_breaches(shape, found.value)],
            )
            outcome.value = current.value
            if not same(found.value, unmarked.value):
                outcome.value = mark_sensitive(
                    shape, mark_paths(normalize_blocks(shape, found.value), sensitive)
                )
        return _with_value(found, outcome.value)

    async def _load(
        self, address: ObjectAddress, provider: ProviderConfig, meta: Value | None = None
    ) -> None:
        try:
            self._found[address] = await self._refresh(address, provider, meta)
        except (TrueupError, Skipped):
            self._found[address] = None
            raise

    async def _refresh(self, address: ObjectAddress, provider: ProviderConfig, meta: Value | None) -> Remote:
        stored = self.previous.objects[address]
        connection = await self._walk.providers.get(provider, address)
        schema = find_schema(connection.schema, provider.source, Mode.MANAGED, address.instance.resource.type)
        reads, origin = self._reads(address.instance), self.origins.get(address.instance)
        if reads and self._minimal and address not in self.unread:
            is_retyped = origin is not None and origin.resource.type != address.instance.resource.type
            if stored.schema_version == schema.version and not is_retyped:
                reads = False
                self.unread.add(address)
        async with self._walk.turn(connection, address.instance, "refresh" if reads else "plan") as turn:
            before = await self._upgrade(address, stored, turn, schema)
            found = await self.read(address, turn, before, stored.sensitive_paths, meta) if reads else before

        def encode(remote: Remote) -> StoredObject:
            return encode_object(
                remote,
                schema,
                provider,
                stored.dependencies,
                stored.create_before_destroy,
                stored.tainted,
                stored.skip_destroy,
            )

        self.previous.objects[address] = self.prior.objects[address] = encode(before)
        if found.value.is_null:
            del self.prior.objects[address]
        elif found[:3] != before[:3]:
            self.prior.objects[address] = encode(found)
        changed = found.value != before.value
        if address.deposed is None and (changed or origin):
            action = Action.NOOP if not changed else Action.DELETE if found.value.is_null else Action.UPDATE
            change = Change(address.instance, provider, action, before.value, found.value, moved_from=origin)
            change.before_identity, change.after_identity = before.identity, found.identity
            self._drift[address] = change
        return found

    async def _upgrade(
        self, address: ObjectAddress, stored: StoredObject, turn: Turn, schema: ResourceSchema
    ) -> Remote:
        connection, type, raw = turn.connection, turn.type, raw_object(stored)
        origin = self.origins.get(address.instance)
        if origin and origin.resource.type != type:
            if not connection.schema.moves_state:
                detail = (
                    f"{connection.address.source.short} can't turn a {origin.resource.type} into a "
                    f"{type}. Import it instead."
                )
                raise error("Unsupported move between resource types", detail)
            found = await turn.move(stored.provider.source, origin.resource.type, raw)
        elif stored.schema_version > schema.version:
            detail = (
                f"{address} was stored by a newer version of "
                f"{connection.address.source.short}. Upgrade the provider."
            )
            raise error("Resource instance managed by newer provider version", detail)
        else:
            try:
                found = await turn.upgrade(raw)
            except TrueupError:
                # Most providers ignore attributes that they have dropped, so pruning waits until one objects.
                if stored.schema_version != schema.version or not raw.attributes:
                    raise
                pruned = without_unknown_attributes(raw.attributes, schema.block.type)
                found = await turn.upgrade(raw._replace(attributes=pruned))
        if found.warnings:
            self._walk.report(self.place(address, found.warnings))
        if found.value.is_null or not found.value.is_wholly_known:
            enforce(
                "Invalid resource state upgrade", connection.address, ["an upgrade gave no complete object"]
            )
        value = mark_paths(normalize_blocks(schema.block, found.value), stored.sensitive_paths)
        return found._replace(
            value=mark_sensitive(schema.block, value), private=found.private or stored.private
        )


def _with_value(remote: Remote, value: Value) -> Remote:
    return remote if value is remote.value else remote._replace(value=value)
