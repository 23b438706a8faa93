"""Asks the configured mirrors and registries for a provider, under each name that it may have there."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, TypeVar

from trueup.base.addresses import DEFAULT_REGISTRY, OPENTOFU_REGISTRY, ProviderSource
from trueup.base.diagnostics import TrueupError, error
from trueup.config.versions import Constraints, Version
from trueup.install.cliconfig.config import CliConfig, Method, registry_host
from trueup.install.events import Report
from trueup.install.packages.layout import addresses, is_rebuilt
from trueup.install.packages.offers import Offer, Origin
from trueup.install.providers.folder_mirror import FolderMirror

if TYPE_CHECKING:
    from trueup.install.registries.web import Web

T = TypeVar("T")
DIRECT = Method("direct")


def folder_methods(folders: Sequence[str | Path]) -> list[Method]:
    return [Method("filesystem_mirror", str(folder)) for folder in folders]


class Catalog:
    def __init__(
        self,
        config: CliConfig,
        report: Report,
        methods: Sequence[Method] | None = None,
        first_host: str | None = None,
        service_host: str | None = None,
    ) -> None:
        """`methods` replaces those of the CLI configuration."""
        self.config = config
        self.report = report
        self.first_host = first_host or DEFAULT_REGISTRY
        self._service_host = service_host
        self._methods = config.methods if methods is None else methods
        self._origins: dict[Method, Origin] = {}

    def __enter__(self) -> Catalog:
        return self

    def __exit__(self, kind: object, problem: object, traceback: TracebackType | None) -> None:
        if "_web" in vars(self):
            self._web.close()

    def methods(self, source: ProviderSource) -> list[Method]:
        if self._methods is not None:
            return [method for method in self._methods if method.serves(source)]
        # A provider that is in an implied mirror is never sought in its registry.
        implied = folder_methods(self.config.implied_mirrors())
        return [method for method in implied if self.versions(source, [method])] or [DIRECT]

    def versions(self, source: ProviderSource, methods: Sequence[Method]) -> set[Version]:
        answers = self._ask(source, methods, lambda origin, address: origin.versions(address))
        return {version for answer in answers for version in answer}

    def newest(self, source: ProviderSource, constraints: Constraints) -> Version:
        summary = "Failed to query available provider packages"  # Terratest tries again when it sees this.
        try:
            versions = self.versions(source, self.methods(source))
        except TrueupError as problem:
            cause = problem.diagnostics[0]
            raise error(summary, f"{cause.summary}: {cause.detail}") from None
        if newest := constraints.newest(versions):
            return newest
        detail = f"{source.short} was not found. Check its source in required_providers."
        if versions:
            wanted = f'meets the constraint "{constraints}"' if constraints else "is a full release"
            detail = f"No version of {source.short} {wanted}. The newest on offer is {max(versions)}."
        raise error(summary, f"{detail} {self._searched(source)}")

    def offers(self, source: ProviderSource, version: Version, platform: str) -> Iterator[Offer]:
        """At least one offer. Later places are asked only if the caller wants another."""
        found = False
        for offer in self._ask(source, self.methods(source), lambda o, at: o.offer(at, version, platform)):
            found = True
            yield offer
        if not found:
            raise error(
                "Provider package not available",
                f"There is no package of {source.short} v{version} for {platform}. {self._searched(source)} "
                'To choose another version, change the constraint and run "trueup init -upgrade".',
            )

    def offer_for_entry(self, address: ProviderSource, version: Version, platform: str) -> Offer:
        """The very build that the tool which reads this lock entry would install."""
        source = ProviderSource.parse(str(address))
        if not is_rebuilt(source):
            return replace(next(self.offers(source, version, platform)), address=address)
        causes = []
        for method in self.methods(source):
            if method.kind == "direct" and not self._may_ask(address.host):
                causes.append(
                    "The terms of Terraform's registry keep it for use with Terraform, so trueup asks it "
                    f'only if the CLI configuration has a host "{DEFAULT_REGISTRY}" block.'
                )
                continue
            try:
                if offer := self._origin(method).offer(address, version, platform):
                    return offer
            except TrueupError as problem:
                causes.append(problem.diagnostics[0].detail)
        tool = "terraform" if address.host == DEFAULT_REGISTRY else "tofu"
        raise error(
            "No checksums for the lock file",
            f"The lock file needs the checksums of {address} v{version} for {platform}. The other public "
            f"registry's build has different ones, and this build was not found. {' '.join(causes)}".strip()
            + f'\n\nUse a mirror that has it, or let "{tool} init" change the lock file. If nobody runs '
            f"{tool} here any more, delete the lock file, and trueup will choose the versions afresh.",
        )

    def _may_ask(self, host: str) -> bool:
        return host != DEFAULT_REGISTRY or host in self.config.services

    def _searched(self, source: ProviderSource) -> str:
        names = [
            self._addresses(source, method)[0].host if method.kind == "direct" else self._origin(method).name
            for method in self.methods(source)
        ]
        if not names:
            return "No method in the CLI configuration's provider_installation block includes it."
        return f"Searched: {', '.join(names)}."

    def _ask(
        self,
        source: ProviderSource,
        methods: Sequence[Method],
        question: Callable[[Origin, ProviderSource], T | None],
    ) -> Iterator[T]:
        for method in methods:
            # A static site may answer 403 for the one of the two public hosts that it lacks.
            failure, answered = None, False
            for address in self._addresses(source, method):
                try:
                    answer = question(self._origin(method), address)
                except TrueupError as problem:
                    failure = failure or problem
                    continue
                if answer:
                    answered = True
                    yield answer
            if failure and not answered:
                raise failure

    def _addresses(self, source: ProviderSource, method: Method) -> list[ProviderSource]:
        if method.kind == "direct":
            return [source._replace(host=registry_host(source.host, self.config))]
        # Only OpenTofu reads OCI mirrors, so what they hold is its builds.
        return addresses(source, OPENTOFU_REGISTRY if method.kind == "oci_mirror" else self.first_host)

    def _origin(self, method: Method) -> Origin:
        if method not in self._origins:
            self._origins[method] = self._open(method)
        return self._origins[method]

    def _open(self, method: Method) -> Origin:
        if method.kind == "filesystem_mirror":
            return FolderMirror(self.config.workdir.root / method.location)

        from trueup.install.registries.network_mirror import NetworkMirror
        from trueup.install.registries.oci import OciMirror
        from trueup.install.registries.registry import ProviderRegistry

        if method.kind == "network_mirror":
            return NetworkMirror(self._web, method)
        if method.kind == "oci_mirror":
            return OciMirror(self._web, method)
        return ProviderRegistry(self._web, method)

    @cached_property
    def _web(self) -> Web:
        from trueup.install.registries.web import Web

        return Web(self.config, self.report, self._service_host)
