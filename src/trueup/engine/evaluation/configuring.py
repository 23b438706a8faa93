"""From a block or a stored object to its configured provider, within one walk."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Protocol

from trueup.base.addresses import Key, ModulePath, ObjectAddress, ProviderConfig
from trueup.base.diagnostics import Diagnostic, TrueupError, error
from trueup.engine.calls.connections import connect
from trueup.engine.calls.gate import Connection
from trueup.engine.calls.tasks import Skipped
from trueup.engine.evaluation.expansion import for_each_items, key_names
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.run import Run
from trueup.engine.evaluation.subject import Subject, placed
from trueup.engine.graph.decoder import Decoder
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import Node, ProviderNode
from trueup.engine.shapes import mark_sensitive
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.values.convert import convert
from trueup.values.types import STRING
from trueup.values.value import NULL, Value


class _Walk(Protocol):
    """The part of a walk that evaluates provider blocks."""

    run: Run
    graph: Graph

    def spawn(self, work: Awaitable[bool]) -> asyncio.Future[bool]: ...

    def cell(self, frame: Frame, node: Node) -> asyncio.Future[bool]: ...

    async def frames(self, path: ModulePath) -> tuple[list[Frame], bool]: ...

    async def attempt(self, work: Awaitable[object]) -> bool: ...

    def report(self, diagnostics: Iterable[Diagnostic]) -> None: ...


class Configurations:
    def __init__(self, walk: _Walk) -> None:
        self._walk = walk
        self._started: dict[ProviderConfig, asyncio.Future[bool]] = {}
        self._ready: dict[ProviderConfig, Connection] = {}
        self._supplied: dict[Connection, None] = {}
        self._keys: dict[ProviderNode, dict[Key, Value]] = {}

    def open(self) -> list[Connection]:
        return [*self._ready.values(), *self._supplied]

    def address_for(self, subject: Subject) -> ProviderConfig:
        link = subject.node.provider
        if link.key is None:
            return link.node.address
        scope = subject.frame.ancestor(len(link.key_call.path)).call_scope if link.key_call else subject.scope
        key = evaluate(link.key, scope)
        if not key.is_present or key.marks or not key.type.is_primitive:
            detail = "The key must be a string that is known when planning, and not sensitive."
            raise error("Invalid provider instance key", detail, link.key.span)
        return link.node.address._replace(key=convert(key, STRING).data)

    async def for_subject(self, subject: Subject) -> Connection:
        return await self.get(self.address_for(subject), ObjectAddress(subject.address))

    def meta(self, subject: Subject, connection: Connection) -> Value | None:
        decoder = subject.node.meta
        return decoder.decode(subject.frame).deeply_unmarked() if decoder else connection.no_meta

    def start(self, users: Mapping[ProviderConfig, ObjectAddress]) -> None:
        """Configure these providers as soon as their own dependencies allow, as the peers do.

        Waiting for the first user would let that user's dependencies change what the provider reads.
        """

        async def configure(address: ProviderConfig) -> bool:
            with suppress(TrueupError, Skipped):  # Its users report it.
                await self.get(address, users[address])
            return True

        for address in users:
            self._walk.spawn(configure(address))

    async def configure_unused(self, node: ProviderNode) -> None:
        """Configure each instance of a provider block, whether or not anything uses it."""
        await self._scope(node, None)
        for key in self._keys.get(node, [None]):
            address = node.address._replace(key=key)
            if address not in self._started and (scope := await self._scope(node, key)):
                self._started[address] = self._walk.spawn(
                    self._walk.attempt(self._configure(node, address, scope))
                )
                await asyncio.shield(self._started[address])

    async def get(self, address: ProviderConfig, user: ObjectAddress) -> Connection:
        run = self._walk.run
        if run.harness and (supplied := await run.harness.connection(run, address, user.instance)):
            # A real provider must hear of an interrupt, whoever configured it.
            self._supplied[supplied] = None
            return supplied
        if address not in self._ready:
            node = self._walk.graph.providers.get(address._replace(key=None))
            scope = await self._scope(node, address.key) if node else None
            if node is None or scope is None or (address.alias and node.block is None):
                raise error(
                    "Provider configuration not present",
                    f"To work with {user}, its provider configuration {address} is "
                    "needed, but there is none. "
                    "If it was removed, put it back until the objects that it made are destroyed.",
                )
            if address not in self._started:
                self._started[address] = self._walk.spawn(
                    self._walk.attempt(self._configure(node, address, scope))
                )
            if not await asyncio.shield(self._started[address]):
                raise Skipped
        return self._ready[address]

    async def _scope(self, node: ProviderNode, key: Key) -> Scope | None:
        frames, complete = await self._walk.frames(node.config.path)
        if not complete or (frames and not await asyncio.shield(self._walk.cell(frames[0], node))):
            raise Skipped
        for_each = node.block.for_each if node.block else None
        if not frames or for_each is None:
            return frames[0] if frames and key is None else None
        if node not in self._keys:
            self._keys[node] = for_each_items(for_each, frames[0])
        items = self._keys[node]
        return frames[0].child(key_names(key, items[key])) if key in items else None

    async def _configure(self, node: ProviderNode, address: ProviderConfig, scope: Scope) -> None:
        walk, decoder, config = self._walk, node.decoder, NULL

        def warn(warnings: Sequence[Diagnostic]) -> None:
            walk.report(placed(warnings, decoder, str(address), config))

        if node.mistake:
            raise node.mistake
        try:
            if decoder is None:
                header = node.block.block.header if node.block else None
                decoder = Decoder(None, walk.graph.schemas[address.source].provider, header)
            config = mark_sensitive(walk.graph.schemas[address.source].provider, decoder.decode(scope))
            async with walk.run.pacing.narrowed():
                self._ready[address] = await connect(
                    walk.run.providers, address, config.deeply_unmarked(), warn
                )
        except TrueupError as problem:
            raise TrueupError(placed(problem.diagnostics, decoder, str(address), config)) from None
