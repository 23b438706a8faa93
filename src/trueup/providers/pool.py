"""The providers of one command: started on first use, and all ended with it."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Protocol, Self

from trueup.base.addresses import TERRAFORM_PROVIDER, ProviderConfig, ProviderSource
from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.providers.builtin.table import BUILTIN_VERSIONS, builtin_class
from trueup.providers.package import Package
from trueup.providers.plugin.endpoint import reattached_providers
from trueup.providers.protocol import Provider, ReadRemoteState
from trueup.schema import ProviderSchema

_MOST_PRESTARTED = 4
"""Of one plugin. A targeted run may need none of them."""


class Family(Protocol):
    """The instances of one provider."""

    def prestart(self, count: int = 1, objects: int = 0) -> None:
        """Have this many instances on their way, to work on about this many objects."""

    async def schema(self) -> ProviderSchema: ...

    async def start(self) -> Provider: ...

    async def retire(self, replacements: int) -> None: ...

    async def close(self) -> None: ...


class ProviderPool:
    """An async context manager that implements `Providers`."""

    def __init__(
        self, workdir: Workdir, packages: Mapping[ProviderSource, Package], read_remote_state: ReadRemoteState
    ) -> None:
        self._workdir = workdir
        self._packages = packages
        self._read_remote_state = read_remote_state
        self._reattached = reattached_providers(workdir)
        self._families: dict[ProviderSource, Family] = {}
        self._instances: dict[tuple[ProviderSource, object], asyncio.Task[Provider]] = {}
        self._taken_over: set[ProviderSource] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for starting in self._instances.values():
            starting.cancel()
        await asyncio.gather(*[family.close() for family in self._families.values()])

    def prestart(self, expected: Iterable[ProviderConfig] = ()) -> None:
        """Launch the plugins, so that they start up while the caller does something else.

        Each gets one process, or one for each of its `expected` configurations, which are given once for each
        object.
        """
        objects = Counter(expected)
        counts = Counter(address.source for address in objects)
        for source, package in self._packages.items():
            if package.executable:
                most = max((objects[address] for address in objects if address.source == source), default=0)
                self._family(source).prestart(min(counts[source] or 1, _MOST_PRESTARTED), most)

    async def schema(self, source: ProviderSource) -> ProviderSchema:
        return await self._family(source).schema()

    async def instance(self, source: ProviderSource, key: object = None) -> Provider:
        starting = self._instances.get((source, key))
        if starting is None:
            if key is not None and source not in self._taken_over:
                self._taken_over.add(source)
                starting = self._instances.get((source, None))
            starting = starting or asyncio.create_task(self._family(source).start())
            self._instances[source, key] = starting
            self._instances.setdefault((source, None), starting)
        return await asyncio.shield(starting)

    async def retire(self, expected: Iterable[ProviderConfig] = ()) -> None:
        counts = Counter(address.source for address in set(expected))
        used, self._taken_over = self._taken_over, set()
        for source, key in list(self._instances):
            if source in used:
                self._instances.pop((source, key)).cancel()
        await asyncio.gather(
            *[self._family(source).retire(min(counts[source], _MOST_PRESTARTED)) for source in used]
        )

    def _builtin_class(self, source: ProviderSource) -> str:
        return builtin_class(source)

    def _family(self, source: ProviderSource) -> Family:
        if source not in self._families:
            self._families[source] = self._new_family(source)
        return self._families[source]

    def _new_family(self, source: ProviderSource) -> Family:
        package = self._packages.get(source) or Package(source, "")
        if origin := self._reattached.get(source) or package.executable:
            from trueup.providers.plugin.family import PluginFamily

            return PluginFamily(self._workdir, package, origin)
        built_in = source == TERRAFORM_PROVIDER or (source in self._packages and source in BUILTIN_VERSIONS)
        if not (package.python or built_in):
            raise error("Missing required provider", f'{source} is not installed here. Run "trueup init".')
        from trueup.providers.python import PythonFamily

        return PythonFamily(
            self._workdir, package.python or self._builtin_class(source), self._read_remote_state
        )
