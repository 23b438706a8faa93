"""Finds the providers that need no download and no lock entry: those in Python, and those already running."""

from collections.abc import Collection

from trueup.base.addresses import ProviderSource
from trueup.base.workdir import Workdir
from trueup.config.settings.file import load_settings
from trueup.install.packages.lockfile import Locks, entries_for
from trueup.providers.builtin.table import BUILTIN_VERSIONS
from trueup.providers.package import Package
from trueup.providers.plugin.endpoint import reattached_providers

ENTRY_POINTS = "trueup.providers"


def supplied_packages(
    workdir: Workdir, sources: Collection[ProviderSource], locks: Locks
) -> dict[ProviderSource, Package]:
    """An entry point never displaces a locked or built-in provider, since nobody asked for that."""
    declared = {
        ProviderSource.parse(provider.source or provider.name): provider.python
        for provider in load_settings(workdir).providers
    }
    named = {
        source: Package(source, "0.0.0", python=declared[source]) for source in sources if source in declared
    }
    named |= {
        source: Package(source, "0.0.0") for source in reattached_providers(workdir) if source in sources
    }
    unlocked = {s for s in sources if not (s in named or s in BUILTIN_VERSIONS or entries_for(locks, s))}
    return named | _advertised(unlocked) if unlocked else named


def _advertised(sources: set[ProviderSource]) -> dict[ProviderSource, Package]:
    from importlib.metadata import entry_points

    points = {point.name.lower(): point for point in entry_points(group=ENTRY_POINTS)}
    return {
        source: Package(source, point.dist.version if point.dist else "0.0.0", python=point.value)
        for source in sources
        if (point := points.get(source.short) or points.get(str(source)))
    }
