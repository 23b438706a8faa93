"""Fetches a module package of any kind into a folder."""

import netrc
import posixpath
import re
import shutil
from collections.abc import Callable
from functools import partial
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

from trueup.base.diagnostics import error
from trueup.base.http_client import MAX_REDIRECTS
from trueup.install.modules.buckets import Bucket, GcsBucket, S3Bucket, download_folder
from trueup.install.modules.git import clone
from trueup.install.packages.archives import FORMATS, archive_format, unpack
from trueup.install.packages.hashes import file_digest
from trueup.install.packages.sources import RemotePackage
from trueup.install.packages.staging import scratch
from trueup.install.registries.oci import download_module
from trueup.install.registries.registry import ModuleRegistry, package_at
from trueup.install.registries.web import Web, basic, bearer, with_query

_ALGORITHMS = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}


class Fetcher:
    def __init__(self, web: Web) -> None:
        self.web = web
        self.workdir = web.config.workdir
        self.registry = ModuleRegistry(web)

    def fetch(self, package: RemotePackage, folder: Path) -> str:
        """Make `folder`, and give the subfolder of it that a server pointed to, if one did."""
        subfolder = ""
        if package.kind == "hosted":
            self._fetch_hosted(package, folder)
            return subfolder
        for _ in range(MAX_REDIRECTS):
            if package.kind != "http" or _format(package) or "checksum" in package.arguments:
                self._fill(package, folder)
                return subfolder
            package = self._pointed_to(package)
            subfolder = posixpath.join(package.subfolder, subfolder)
        raise error("Too many redirects", f"{package} keeps pointing to another address.")

    def _fetch_hosted(self, package: RemotePackage, folder: Path) -> None:
        token = self.web.token(package.token_of) if package.token_of else None
        with scratch(folder.parent) as archive:
            url = with_query(package.url, package.query)
            self.web.download(url, archive, str(package), bearer(token) if token else {})
            unpack(archive, None, folder)

    def _fill(self, package: RemotePackage, folder: Path) -> None:
        kind = _format(package)
        if package.kind == "git":
            clone(package, folder, self.workdir)
        elif package.kind == "oci":
            self._unpack(package, "zip", partial(download_module, self.web, package), folder)
        elif kind:
            self._unpack(package, kind, partial(self._download, package), folder)
        elif "checksum" in package.arguments:
            raise error("Invalid module source address", 'Only an archive has a checksum. Add "archive=zip".')
        elif package.kind != "file":
            download_folder(self._bucket(package), folder)
        elif (path := _local_path(package)).is_dir():
            folder.symlink_to(path, target_is_directory=True)
        else:
            raise error("Unreadable module directory", f"There is no folder {path}. Check the source.")

    def _unpack(
        self, package: RemotePackage, kind: str, download: Callable[[Path], None], folder: Path
    ) -> None:
        with scratch(folder.parent) as archive:
            download(archive)
            if "checksum" in package.arguments:
                self._verify(package, archive)
            unpack(archive, kind, folder)

    def _download(self, package: RemotePackage, path: Path) -> None:
        if package.kind == "http":
            self.web.download(_request_url(package), path, str(package), self._netrc(package.url))
        elif package.kind == "file":
            shutil.copyfile(_local_path(package), path)
        else:
            bucket = self._bucket(package)
            bucket.download(bucket.key, path)

    def _bucket(self, package: RemotePackage) -> Bucket:
        return S3Bucket(package, self.workdir) if package.kind == "s3" else GcsBucket(package, self.web)

    def _verify(self, package: RemotePackage, archive: Path) -> None:
        checksum = package.arguments["checksum"]
        if checksum.startswith("file:"):
            checksum = self._listed_checksum(checksum.removeprefix("file:"), posixpath.basename(package.url))
        named, _, digest = checksum.lower().rpartition(":")
        algorithm = _ALGORITHMS.get(len(digest))
        if not algorithm or named not in ("", algorithm):
            raise error("Invalid checksum", 'Write it like "sha256:HEX". md5, sha1 and sha512 work too.')
        if (actual := file_digest(archive, algorithm)) != digest:
            raise error(
                "Module package fails its checksum",
                f"The download has the {algorithm} checksum {actual}, not {digest}. It was not installed.",
            )

    def _listed_checksum(self, url: str, name: str) -> str:
        reply = self.web.get(url, self._netrc(url)).checked()
        line = re.search(rf"^(\w+)\s+\*?(?:\./)?{re.escape(name)}\r?$".encode(), reply.body, re.MULTILINE)
        if not line:
            raise reply.invalid(f"has no checksum for {name}")
        return line[1].decode()

    def _pointed_to(self, package: RemotePackage) -> RemotePackage:
        url = with_query(_request_url(package), "terraform-get=1")
        reply = self.web.get(url, self._netrc(package.url)).checked()
        location = reply.headers.get("x-terraform-get")
        if not location:
            page = _Page()
            page.feed(reply.body.decode(errors="replace"))
            location = page.location
        if not location:
            raise reply.invalid('names no module source. If it is an archive, add "?archive=zip" or the like')
        target = package_at(location, reply)
        if target.kind == "file":
            raise reply.invalid("points to a file on this machine")
        return target

    def _netrc(self, url: str) -> dict[str, str]:
        path = self.workdir.root / (self.workdir.env.get("NETRC") or self.workdir.home / ".netrc")
        if not path.is_file() or not url.startswith("https://"):
            return {}
        try:
            machines, place = netrc.netrc(path), urlsplit(url)
        except (netrc.NetrcParseError, ValueError):
            raise error("Invalid netrc file", f"{path} can't be read. Correct its syntax.") from None
        login = machines.hosts.get(place.netloc) or machines.hosts.get(place.hostname or "")
        return basic(login[0], login[2] or "") if login else {}


class _Page(HTMLParser):
    location: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "meta" and dict(attrs).get("name") in ("terraform-get", "tofu-get"):
            self.location = self.location or dict(attrs).get("content")


def _format(package: RemotePackage) -> str | None:
    named = package.arguments.get("archive")
    if named and named not in (*FORMATS, "false"):
        raise error("Unsupported archive format", f'"{named}" is not one of {", ".join(FORMATS)}.')
    return None if named == "false" else named or archive_format(urlsplit(package.url).path)


def _request_url(package: RemotePackage) -> str:
    kept = [part for part in package.query.split("&") if not part.startswith(("archive=", "checksum="))]
    return with_query(package.url, "&".join(kept))


def _local_path(package: RemotePackage) -> Path:
    return Path(unquote(urlsplit(package.url).path))
