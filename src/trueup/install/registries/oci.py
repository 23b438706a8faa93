"""Providers and modules in OCI registries, read with the OCI Distribution protocol."""

import hashlib
import re
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from trueup.base.addresses import ProviderSource
from trueup.base.diagnostics import error
from trueup.config.versions import Version
from trueup.install.cliconfig.config import Method
from trueup.install.cliconfig.oci_credentials import find_login
from trueup.install.packages.hashes import file_digest
from trueup.install.packages.offers import Offer
from trueup.install.packages.sources import RemotePackage
from trueup.install.registries.registry import by_version
from trueup.install.registries.web import Reply, Web, basic, bearer, with_query

MAX_PAGES = 1000

_INDEX = "application/vnd.oci.image.index.v1+json"
_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_PROVIDER = "application/vnd.opentofu.provider"
_PROVIDER_TARGET = "application/vnd.opentofu.provider-target"
_MODULE = "application/vnd.opentofu.modulepkg"
_API_HOSTS = {"docker.io": "registry-1.docker.io"}
_REPOSITORY = re.compile(r"([\w.-]+(?::\d+)?)/([a-z0-9][a-z0-9._-]*(?:/[a-z0-9][a-z0-9._-]*)*)")
_DIGEST = re.compile("sha256:[0-9a-f]{64}")
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)


class Repository:
    def __init__(self, web: Web, address: str) -> None:
        match = _REPOSITORY.fullmatch(address)
        if not match:
            raise error("Invalid OCI repository", 'Write its address like "example.com/team/name".')
        self.web = web
        self.address = address
        self.name = match[2]
        self.base = f"https://{_API_HOSTS.get(match[1], match[1])}/v2/{self.name}/"
        self._authorization: dict[str, str] = {}

    def tags(self) -> list[str]:
        url, tags = f"{self.base}tags/list", []
        for _ in range(MAX_PAGES):
            reply = self._get(url, "application/json")
            if reply.status == 404:
                return []
            with reply.document() as page:
                tags += [str(tag) for tag in page["tags"] or ()]
                following = re.match("<([^>]+)>", reply.headers.get("link", ""))
                if not following:
                    return tags
                url = reply.link(following[1])
            if not url.startswith(self.base):
                raise reply.invalid("continues in another repository")
        raise reply.invalid(f"has more than {MAX_PAGES} pages")

    def manifest(self, reference: str) -> Reply:
        reply = self._get(f"{self.base}manifests/{reference}", f"{_INDEX}, {_MANIFEST}")
        digest = f"sha256:{hashlib.sha256(reply.body).hexdigest()}"
        if reply.status == 200 and ":" in reference and reference != digest:
            raise reply.invalid("doesn't have the digest that was asked for")
        return reply

    def archive_digest(self, reference: str, artifact_type: str) -> str:
        """The digest of an artifact's one zip layer."""
        reply = self.manifest(reference)
        with reply.document() as manifest:
            _expect(reply, manifest, artifact_type)
            layers = [layer for layer in manifest["layers"] if layer["mediaType"] == "archive/zip"]
            if len(layers) != 1:
                raise reply.invalid("must have exactly one archive/zip layer")
            return _digest(layers[0])

    def download(self, digest: str, path: Path) -> None:
        self.web.download(f"{self.base}blobs/{digest}", path, self.address, self._authorization)
        if f"sha256:{file_digest(path)}" != digest:
            raise error("Package fails its checksum", f"The download from {self.address} is not {digest}.")

    def _get(self, url: str, accept: str) -> Reply:
        reply = self.web.get(url, {"Accept": accept, **self._authorization})
        # A challenge from wherever a redirect led is not the registry's, and gets no credentials.
        if reply.status != 401 or not reply.url.startswith(self.base):
            return reply
        self._authorization = self._answer(reply.headers.get("www-authenticate", ""))
        return self.web.get(url, {"Accept": accept, **self._authorization})

    def _answer(self, challenge: str) -> dict[str, str]:
        login = find_login(self.web.config, self.address)
        password = basic(login.username, login.password) if login.username else {}
        details = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        if not challenge.lower().startswith("bearer") or "realm" not in details:
            return password
        if login.access_token and not self._authorization:
            return bearer(login.access_token)
        scope = details.get("scope") or f"repository:{self.name}:pull"
        wanted = {"service": details.get("service", ""), "scope": scope}
        if login.refresh_token:
            grant = {
                "grant_type": "refresh_token",
                "refresh_token": login.refresh_token,
                "client_id": "trueup",
            }
            reply = self.web.post(details["realm"], wanted | grant)
        else:
            reply = self.web.get(with_query(details["realm"], urlencode(wanted)), password)
        with reply.document() as answer:
            return bearer(answer.get("token") or answer["access_token"])


def _expect(reply: Reply, manifest: Any, artifact_type: str) -> None:
    if manifest.get("artifactType") != artifact_type:
        raise reply.invalid(f"is not an artifact of type {artifact_type}")


def _digest(descriptor: Any) -> str:
    if not (match := _DIGEST.fullmatch(descriptor["digest"])):
        raise ValueError(descriptor)
    return match[0]


class OciMirror:
    def __init__(self, web: Web, method: Method) -> None:
        self.web = web
        self.name = method.location
        parts = ("hostname", "namespace", "type")
        for position, part in enumerate(parts):
            allowed = {pattern[position] for pattern in method.include} or {"*"}
            if (len(allowed) > 1 or "*" in allowed) and not re.search(rf"\$\{{\s*{part}\s*\}}", self.name):
                raise error(
                    "Invalid oci_mirror",
                    f'repository_template needs ${{{part}}}, since "include" doesn\'t fix that part.',
                )

    def versions(self, address: ProviderSource) -> set[Version]:
        return set(by_version(tag.replace("_", "+") for tag in self._repository(address).tags()))

    def offer(self, address: ProviderSource, version: Version, platform: str) -> Offer | None:
        repository = self._repository(address)
        reply = repository.manifest(str(version).replace("+", "_"))
        if reply.status == 404:
            return None
        with reply.document() as index:
            _expect(reply, index, _PROVIDER)
            targets = {
                "{os}_{architecture}".format_map(one["platform"]): _digest(one)
                for one in index["manifests"]
                if one.get("artifactType") == _PROVIDER_TARGET
            }
        if platform not in targets:
            return None
        digest = repository.archive_digest(targets[platform], _PROVIDER_TARGET)
        hashes = frozenset([digest.replace("sha256:", "zh:")])
        return Offer(address, version, partial(repository.download, digest), hashes, hashes)

    def _repository(self, address: ProviderSource) -> Repository:
        parts = {"hostname": address.host, "namespace": address.namespace, "type": address.type}
        return Repository(
            self.web, re.sub(r"\$\{\s*(\w+)\s*\}", lambda at: parts.get(at[1], at[0]), self.name)
        )


def download_module(web: Web, package: RemotePackage, path: Path) -> None:
    (name, reference), *others = (package.arguments or {"tag": "latest"}).items()
    pattern = {"tag": _TAG, "digest": _DIGEST}.get(name)
    if others or not pattern or not pattern.fullmatch(reference):
        raise error("Invalid OCI module source", 'It may end with "?tag=NAME" or with "?digest=sha256:HEX".')
    repository = Repository(web, package.url.partition("://")[2])
    repository.download(repository.archive_digest(reference, _MODULE), path)
