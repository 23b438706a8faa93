"""Clients of the provider registry protocol and the module registry protocol."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from trueup.base.addresses import OPENTOFU_REGISTRY, ProviderSource
from trueup.base.diagnostics import error, warning
from trueup.config.versions import Constraints, Version
from trueup.install.cliconfig.config import Method, registry_host
from trueup.install.packages.lockfile import HASH
from trueup.install.packages.offers import Offer
from trueup.install.packages.signatures import signing_key
from trueup.install.packages.sources import RegistryModule, RemotePackage, parse_package
from trueup.install.registries.web import Reply, Web
from trueup.providers.plugin.endpoint import PROTOCOLS

_SUM = re.compile(r"^([0-9a-fA-F]{64})[ \t]+\*?(\S+)\r?$", re.MULTILINE)


def by_version(names: Iterable[str]) -> dict[Version, str]:
    """The names that are versions, each as the server spells it.

    A repository's tag `v1` moves with each release, so it must not stand for `v1.0.0` where that exists.
    """
    found: dict[Version, str] = {}
    for name in sorted(names, key=lambda name: ("+" in name, -name.count("."))):
        if version := Version.read(name):
            found.setdefault(version, name)
    return found


def published_hashes(listed: Any) -> frozenset[str]:
    """A server's list of hashes. They are written into the lock file, so each must be nothing more."""
    if not all(map(HASH.fullmatch, listed or ())):
        raise ValueError(listed)
    return frozenset(listed or ())


class ProviderRegistry:
    name = "the provider's registry"

    def __init__(self, web: Web, method: Method) -> None:
        self.web = web
        self.retries = method.retries

    def versions(self, address: ProviderSource) -> set[Version]:
        reply = self._ask(address, "versions")
        if reply.status == 404:
            return set()
        with reply.document() as document:
            for text in document.get("warnings") or ():
                self.web.report(warning(f"The registry has a note on {address}", str(text)))
            return set(by_version(one["version"] for one in document["versions"] or ()))

    def offer(self, address: ProviderSource, version: Version, platform: str) -> Offer | None:
        reply = self._ask(address, f"{version}/download/{platform.replace('_', '/')}")
        if reply.status == 404:
            return None
        with reply.document() as package:
            if f"{package['os']}_{package['arch']}" != platform:
                raise reply.invalid(f"describes a package for another platform than {platform}")
            _check_protocols(package.get("protocols") or (), f"{address} v{version}")
            url, zh = reply.link(package["download_url"]), f"zh:{package['shasum'].lower()}"
            sums, signer = self._checksums(reply, package, address)
            if sums.get(package["filename"]) != zh:
                raise reply.invalid(
                    "gives a checksum that the release's SHA256SUMS doesn't have for that file"
                )
            details = package.get("packages") or {}
            listed = {name: published_hashes(one["hashes"]) for name, one in details.items()}
            if listed and zh not in listed.get(platform, ()):
                raise reply.invalid("lists packages that don't include this one's checksum")
            size = details[platform].get("package_size") if details else None

        def download(path: Path) -> None:
            self.web.download(
                url, path, f"{address.namespace}/{address.type} v{version}", retries=self.retries
            )
            if size and path.stat().st_size != size:
                raise reply.invalid(f"promises {size} bytes, but the package has {path.stat().st_size}")

        expected = frozenset([zh, *(one for one in listed.get(platform, ()) if not one.startswith("zh:"))])
        return Offer(
            address, version, download, expected, frozenset(sums.values()).union(*listed.values()), signer
        )

    def _ask(self, address: ProviderSource, path: str) -> Reply:
        base = self.web.service_url(address.host, "providers.v1")
        return self.web.ask(f"{base}{address.namespace}/{address.type}/{path}", address.host)

    def _checksums(
        self, reply: Reply, package: Any, address: ProviderSource
    ) -> tuple[dict[str, str], str | None]:
        """The release's `zh:` hashes by file name, and the key that signed them."""
        document = self.web.get(reply.link(package["shasums_url"])).checked().body
        keys = [
            key["ascii_armor"] for key in (package.get("signing_keys") or {}).get("gpg_public_keys") or ()
        ]
        env = self.web.config.workdir.env
        signer = None
        # Only OpenTofu's registry may list no keys: some authors have never given it theirs.
        if keys or address.host != OPENTOFU_REGISTRY or env.get("OPENTOFU_ENFORCE_GPG_VALIDATION") == "true":
            signature = self.web.get(reply.link(package["shasums_signature_url"])).checked().body
            allow_expired = env.get("OPENTOFU_ENFORCE_GPG_EXPIRATION") != "true"
            signer = signing_key(document, signature, keys, str(address), allow_expired)
        return {name: f"zh:{digest.lower()}" for digest, name in _SUM.findall(document.decode())}, signer


def _check_protocols(protocols: Iterable[str], name: str) -> None:
    majors = {protocol.partition(".")[0] for protocol in protocols}
    if majors and majors.isdisjoint(map(str, PROTOCOLS)):
        raise error(
            "Incompatible provider version",
            f"{name} speaks plugin protocol {', '.join(sorted(majors))}, and trueup speaks 5 and 6. "
            "Choose another version in required_providers.",
        )


class ModuleRegistry:
    def __init__(self, web: Web) -> None:
        self.web = web
        self._replies: dict[str, Reply] = {}

    def resolve(self, module: RegistryModule, constraints: Constraints) -> tuple[str, RemotePackage]:
        """The newest version that is allowed, and where its files are."""
        versions = self._versions(module)
        version = constraints.newest(versions)
        if version is None:
            wanted = f'meets "{constraints}"' if constraints else "is a full release"
            raise error(
                "Unresolvable module version constraint",
                f"No version of {module} {wanted}. The newest on offer is {max(versions)}.",
            )
        reply = self._ask(module, f"{versions[version]}/download").checked()
        location, with_token = reply.headers.get("x-terraform-get"), None
        if reply.body.lstrip().startswith(b"{"):
            with reply.document() as document:
                location = document.get("location") or location
                with_token = document.get("use_registry_credentials")
        if not location or not isinstance(location, str):
            raise reply.invalid("doesn't say where the module is")
        if with_token is None:
            return str(version), package_at(location, reply)
        # With this setting, true or false, the location is a plain URL and not a module source.
        if not isinstance(with_token, bool):
            raise reply.invalid("has a use_registry_credentials that is neither true nor false")
        with reply.document():
            url, _, query = reply.link(location).partition("?")
        host = registry_host(module.host, self.web.config)
        return str(version), RemotePackage("hosted", url, query, token_of=host if with_token else "")

    def _versions(self, module: RegistryModule) -> dict[Version, str]:
        reply = self._ask(module, "versions")
        if reply.status != 404:
            with reply.document() as document:
                if found := by_version(one["version"] for one in document["modules"][0]["versions"] or ()):
                    return found
        host = registry_host(module.host, self.web.config)
        raise error("Module not found", f"{host} has no module {module.name}, or won't show it to you.")

    def _ask(self, module: RegistryModule, path: str) -> Reply:
        host = registry_host(module.host, self.web.config)
        url = f"{self.web.service_url(host, 'modules.v1')}{module.name}/{path}"
        if url not in self._replies:
            self._replies[url] = self.web.ask(url, host)
        return self._replies[url]


def package_at(location: str, reply: Reply) -> RemotePackage:
    """The package that a server points to."""
    if location.startswith(("/", "./", "../")):
        # Joining URLs would drop the double slash before a subfolder.
        address, mark, query = location.partition("?")
        path, slashes, subfolder = address[1:].partition("//")
        location = f"{reply.link(address[0] + path)}{slashes}{subfolder}{mark}{query}"
    return parse_package(location)
