"""A client of the provider network mirror protocol."""

from functools import partial
from urllib.parse import quote

from trueup.base.addresses import ProviderSource
from trueup.base.diagnostics import error
from trueup.config.versions import Version
from trueup.install.cliconfig.config import Method
from trueup.install.packages.offers import Offer
from trueup.install.packages.sources import without_secrets
from trueup.install.registries.registry import by_version, published_hashes
from trueup.install.registries.web import Reply, Web


class NetworkMirror:
    def __init__(self, web: Web, method: Method) -> None:
        self.web = web
        self.method = method
        self.name = without_secrets(method.location)
        if not method.location.startswith("https://"):
            raise error("Invalid network mirror", f"{self.name} must be a URL that starts with https://.")
        self.host = self.name.split("/")[2]

    def versions(self, address: ProviderSource) -> set[Version]:
        reply = self._ask(address, "index")
        if reply.status == 404:
            return set()
        with reply.document() as document:
            return set(by_version(document["versions"]))

    def offer(self, address: ProviderSource, version: Version, platform: str) -> Offer | None:
        reply = self._ask(address, str(version))
        if reply.status == 404:
            return None
        with reply.document() as document:
            archives = document["archives"]
            if platform not in archives:
                return None
            url = reply.link(archives[platform]["url"])
            expected = published_hashes(archives[platform].get("hashes"))
            trusted = archives.values() if self.method.trust_all_hashes else ()
            vouched = frozenset(one for archive in trusted for one in published_hashes(archive.get("hashes")))
        if expected and not any(one.startswith(("h1:", "zh:")) for one in expected):
            raise reply.invalid("has only kinds of checksum that trueup can't check")
        name = f"{address.namespace}/{address.type} v{version}"
        download = partial(self.web.download, url, name=name, retries=self.method.retries)
        return Offer(address, version, download, expected, vouched)

    def _ask(self, address: ProviderSource, document: str) -> Reply:
        path = quote(f"{address}/{document}.json", safe="/:+")
        return self.web.ask(f"{self.method.location.removesuffix('/')}/{path}", self.host)
