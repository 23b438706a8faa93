"""Providers and modules whose version can change with no change to the code."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from trueup.base.addresses import TERRAFORM_PROVIDER, ProviderSource
from trueup.base.diagnostics import Span
from trueup.config.loading.requirements import module_requirements
from trueup.config.model import Module, ModuleCall
from trueup.config.versions import Constraints, Version
from trueup.install.packages.lockfile import Locks, entries_for
from trueup.install.packages.sources import RegistryModule, RemotePackage, parse_source
from trueup.lint.findings import Finding, Rule
from trueup.lint.outline import fixed_text

_MOVING = {"", "head", "main", "master", "develop", "dev", "trunk", "latest"}


def unpinned_providers(modules: Sequence[Module], locks: Locks, own: Collection[str]) -> Iterator[Finding]:
    """`modules` are a root and then those that it calls. `own` names the providers that aren't installed.

    A lower bound alone is right for a module that others call. A backend shows that this one is applied.
    """
    wanted: dict[ProviderSource, Constraints] = {}
    places: dict[ProviderSource, Span] = {}
    for module in modules:
        for source, constraints in module_requirements(module).items():
            wanted[source] = wanted.get(source, Constraints()) & constraints
        for source, span in _mentions(module):
            places.setdefault(source, span)
    # What a variable gives is not known here.
    computed = {each.source for m in modules for each in m.required_providers.values() if each.expressions}
    for source, span in places.items():
        if source == TERRAFORM_PROVIDER or source.type in own or source in computed:
            continue
        locked = max((entry.version for entry in entries_for(locks, source).values()), default=None)
        if not wanted[source]:
            fault = "has no version constraint, so an init may take a new major version"
        elif modules[0].backend and not locked and not _has_ceiling(wanted[source]):
            fault = "has no upper bound and is in no lock file, so each init takes the newest version"
        else:
            continue
        yield Finding(
            Rule.UNPINNED_VERSION,
            span,
            f'provider["{source.short}"]',
            f"The provider {source.short} {fault}.",
            f'Give it version = "{_example(locked)}" in required_providers, and commit .terraform.lock.hcl.',
        )


def _mentions(module: Module) -> Iterator[tuple[ProviderSource, Span]]:
    for required in module.required_providers.values():
        yield required.source, required.span
    for name, provider in module.providers.items():
        yield module.provider_source(name.name), provider.block.header
    for resource in module.resources.values():
        yield module.provider_source(resource.provider.name.name), resource.block.header


def unpinned_modules(module: Module) -> Iterator[Finding]:
    for name, call in module.calls.items():
        if found := _fault(call):
            span, address = (call.version or call.source).span, f"module.{name}"
            message = f"{address} {found[0]}, and the lock file doesn't cover modules."
            yield Finding(Rule.UNPINNED_VERSION, span, address, message, found[1])


def _fault(call: ModuleCall) -> tuple[str, str] | None:
    """A source or version that comes from a variable is the business of whoever sets that."""
    text = fixed_text(call.source)
    match text and parse_source(text):
        case RegistryModule():
            version = fixed_text(call.version) if call.version else ""
            if version is not None and not _has_ceiling(Constraints.parse(version, for_provider=False)):
                fault = "has no upper bound on its version" if version else "has no version"
                return fault, f'Give it version = "{_example(None)}".'
        case RemotePackage(kind="git", arguments=given) if given.get("ref", "").lower() in _MOVING:
            return "follows a branch", "End its source with ?ref=TAG, or the hash of a commit."
        case RemotePackage(kind="oci", arguments=given):
            if (given.get("digest") or given.get("tag", "")).lower() in _MOVING:
                return "follows a tag that moves", "End its source with ?tag=VERSION or ?digest=DIGEST."
    return None


def _has_ceiling(constraints: Constraints) -> bool:
    return any(term.operator in ("=", "<", "<=") or term.fixed for term in constraints.terms)


def _example(version: Version | None) -> str:
    return f"~> {version.major}.{version.minor}" if version else "~> MAJOR.MINOR"
