"""The providers that a root needs, checked against its lock file and gathered in one pool."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial

from trueup.base.addresses import TERRAFORM_PROVIDER, ProviderSource
from trueup.base.diagnostics import TrueupError
from trueup.config.model import Config
from trueup.config.versions import Constraints
from trueup.providers.builtin.table import TERRAFORM_WITH_STORE
from trueup.providers.package import Package
from trueup.providers.pool import ProviderPool
from trueup.providers.protocol import DATA_SOURCE, ReadRemoteState
from trueup.run.root import Root
from trueup.schema import ProviderSchema
from trueup.state.format.model import State
from trueup.values.value import Value


class Plugins(ProviderPool):
    """A pool that takes in more providers as they turn out to be needed."""

    def __init__(
        self, root: Root, read_remote_state: ReadRemoteState | None = None, others: Iterable[Config] = ()
    ) -> None:
        """`others` are the configurations that it serves besides the root's, as a test's modules are."""
        self._root = root
        self._others = list(others)
        self._states: list[State] = []
        self.packages: dict[ProviderSource, Package] = {}
        super().__init__(root.workdir, self.packages, read_remote_state or partial(stored_outputs, root))

    def require(self, requirements: Mapping[ProviderSource, Constraints]) -> None:
        if missing := {
            source: wanted for source, wanted in requirements.items() if source not in self.packages
        }:
            self.packages.update(self._root.code.folder.packages(missing))

    def serve(self, *states: State) -> None:
        """Name the states whose objects will be read, before any schema is asked for."""
        self._states += states

    @property
    def versions(self) -> dict[ProviderSource, str]:
        return {source: package.version for source, package in self.packages.items()}

    async def schemas(self, sources: Collection[ProviderSource]) -> dict[ProviderSource, ProviderSchema]:
        self.require(dict.fromkeys(sources, Constraints()))
        return dict(zip(sources, await asyncio.gather(*map(self.schema, sources)), strict=True))

    def _builtin_class(self, source: ProviderSource) -> str:
        if source == TERRAFORM_PROVIDER:
            # With the last block gone, the value that it kept must still be seen to go.
            if any(map(_has_stored_value, self._states)):
                return TERRAFORM_WITH_STORE
            with suppress(TrueupError):  # A command that only reads the state works without the code.
                if any(map(_has_store_block, [self._root.config, *self._others])):
                    return TERRAFORM_WITH_STORE
        return super()._builtin_class(source)


def _has_store_block(config: Config) -> bool:
    """`terraform_data` has no other kind of block, so a `dynamic` one counts too."""
    return any(
        resource.body.content({"store": 0, "dynamic": 1}).blocks
        for each in config.walk()
        for address, resource in each.module.resources.items()
        if address.type == "terraform_data"
    )


def _has_stored_value(state: State) -> bool:
    return any(
        address.instance.resource.type == "terraform_data"
        and b'"store"' in stored.attributes
        and json.loads(stored.attributes, parse_int=str).get("store")
        for address, stored in state.objects.items()
    )


def state_requirements(state: State) -> dict[ProviderSource, Constraints]:
    """The providers of the objects in a state, in any version."""
    return dict.fromkeys(sorted({stored.provider.source for stored in state.objects.values()}), Constraints())


async def provider_schemas(
    root: Root, requirements: Mapping[ProviderSource, Constraints], *states: State
) -> dict[ProviderSource, ProviderSchema]:
    async with Plugins(root) as plugins:
        plugins.serve(*states)
        plugins.require(requirements)
        return await plugins.schemas(requirements)


async def stored_outputs(root: Root, config: Value) -> Mapping[str, Value]:
    """What a `terraform_remote_state` with this configuration reads, unless a caller says otherwise."""
    from trueup.state.setup.remote_state import read_remote_state

    return await read_remote_state(root.workdir, root.encryption, config, str(DATA_SOURCE.get("")))
