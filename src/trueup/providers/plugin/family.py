"""All the processes of one plugin in one command, and the schema that they share."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.providers.package import Package
from trueup.providers.plugin.endpoint import Endpoint
from trueup.providers.plugin.process import PluginProcess

# These bring in protobuf, and so are imported only once the plugin is on its way up.
if TYPE_CHECKING:
    from trueup.providers.plugin.link import Link
    from trueup.providers.protocol import Provider
    from trueup.schema import ProviderSchema


_MANY_OBJECTS = 2500
"""HashiCorp's plugin framework keeps some memory for every call, and a high `GOGC` multiplies that. So from
this many objects on, a plugin's memory counts for more than its CPU."""
_FEWEST_CALLS = 2
"""That a plan makes for an object."""


class PluginFamily:
    def __init__(self, workdir: Workdir, package: Package, origin: Path | Endpoint) -> None:
        self._workdir = workdir
        self._package = package
        self._origin = origin
        self._processes: list[PluginProcess] = []
        self._links: list[Link] = []
        self._spares: list[PluginProcess | Endpoint] = []
        self._retired = 0
        """How many of the processes have been asked to exit."""
        self._described: Link | None = None
        """The link that was asked for the schema, until an instance takes it over."""
        self._schema_optional = False
        self._is_frugal = False
        self._uses_tls = False
        """A socket in a private folder needs none, so it is offered only to a plugin that insists."""

    def prestart(self, count: int = 1, objects: int = 0) -> None:
        if objects >= _MANY_OBJECTS and not self._is_frugal:
            self._is_frugal = True
            while self._spares:
                if isinstance(spare := self._spares.pop(), PluginProcess):
                    self._processes.remove(spare)
                    spare.kill()
        with suppress(TrueupError):  # the first real use reports it
            for _ in range(count - len(self._processes) + self._retired):
                self._spares.append(self._launch())

    async def schema(self) -> ProviderSchema:
        return await asyncio.shield(self._loading)

    async def start(self) -> Provider:
        self.prestart()
        from trueup.providers.plugin.client import PluginProvider

        schema = await self.schema()
        link, self._described = self._described, None
        if link is None:
            link = await self._connect()
            if not self._schema_optional:
                await link.describe()  # such a plugin sets itself up in this call
        return PluginProvider(link, schema)

    async def retire(self, replacements: int) -> None:
        """Ask the instances to exit. What they started, such as a tunnel, goes on."""
        links, self._links = self._links, []
        self._retired = len(self._processes) - len(self._spares)
        self.prestart(replacements, sum(link.calls_made for link in links) // _FEWEST_CALLS)
        await asyncio.gather(*[link.close() for link in links])

    async def close(self) -> None:
        if "_loading" in vars(self):
            self._loading.cancel()
        try:
            await asyncio.gather(*[link.close() for link in self._links])
        finally:
            while self._processes:
                self._processes.pop().kill()

    @cached_property
    def _loading(self) -> asyncio.Task[ProviderSchema]:
        return asyncio.create_task(self._load_schema())

    async def _load_schema(self) -> ProviderSchema:
        from trueup.providers.plugin.cache import SchemaCache, has_fixed_schema
        from trueup.providers.plugin.schemas import read_schema

        cache = (
            SchemaCache(self._workdir, self._package, self._origin)
            if isinstance(self._origin, Path) and has_fixed_schema(self._package.source)
            else None
        )
        description = cache.load() if cache else None
        if description is None:
            self._described = await self._connect()
            description = await self._described.describe()
            if cache:
                cache.save(description)
        self._schema_optional = description.schema.abilities.schema_optional
        return read_schema(description)

    def _launch(self) -> PluginProcess | Endpoint:
        if isinstance(self._origin, Endpoint):
            return self._origin
        process = PluginProcess(
            self._workdir, self._package.source, self._origin, self._is_frugal, self._uses_tls
        )
        self._processes.append(process)
        return process

    async def _connect(self) -> Link:
        plugin = self._spares.pop(0) if self._spares else self._launch()
        from trueup.providers.plugin.link import Link

        if isinstance(plugin, PluginProcess) and await plugin.may_need_tls():
            self._uses_tls = True
            self._processes.remove(plugin)
            plugin.kill()
            plugin = self._launch()
        link = await Link.open(self._package.source, plugin)
        self._links.append(link)
        return link
