"""Configured providers: each is started and configured when something first needs it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Sequence
from weakref import WeakKeyDictionary

from trueup.base.addresses import ProviderConfig
from trueup.base.diagnostics import Diagnostic
from trueup.engine.calls.gate import Connection, Verdicts
from trueup.engine.calls.retries import keeps_objects_in_state_only
from trueup.providers.protocol import Providers
from trueup.values.value import Value

# Walks that only read share their providers, until an apply calls `disconnect`.
_configured: WeakKeyDictionary[Providers, dict[object, asyncio.Future[Connection]]] = WeakKeyDictionary()

# A provider with no API looks at nothing that an apply could change, so its validations outlast a process.
_verdicts: WeakKeyDictionary[Providers, dict[object, Verdicts]] = WeakKeyDictionary()


async def connect(
    providers: Providers,
    address: ProviderConfig,
    config: Value,
    warn: Callable[[Sequence[Diagnostic]], None],
) -> Connection:
    """The provider instance that has exactly this configuration, which must have no marks."""
    key = address, config

    async def configure() -> Connection:
        schema = await providers.schema(address.source)
        provider = await providers.instance(address.source, key)
        warn(await provider.validate_provider(config))
        warn(await provider.configure(config))
        connection = Connection(address, schema, provider, config)
        if keeps_objects_in_state_only(address.source):
            connection.verdicts = _verdicts.setdefault(providers, {}).setdefault(key, {})
        return connection

    known = _configured.setdefault(providers, {})
    if key not in known:
        known[key] = asyncio.ensure_future(configure())
    return await known[key]


async def disconnect(providers: Providers, expected: Iterable[ProviderConfig] = ()) -> None:
    """End the configured providers, so that each is configured afresh when it is next used.

    Equal settings don't make an equal provider. The file that they name may have been rewritten since, or the
    token that they were exchanged for may have expired. `expected` are the configurations to be used next.
    """
    _configured.pop(providers, None)
    await providers.retire(expected)
