"""Reads a module's `source` as a local path, a registry address, or a package to fetch."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple, TypeAlias
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from trueup.base.addresses import DEFAULT_REGISTRY, OPENTOFU_REGISTRY
from trueup.base.diagnostics import TrueupError, error

_NAME = r"[0-9A-Za-z](?:[\w-]{0,62}[0-9A-Za-z])?"
_REGISTRY = re.compile(rf"(?:([\w-]+(?:\.[\w-]+)+(?::\d+)?)/)?({_NAME}/{_NAME}/[0-9a-z]{{1,64}})")
_FORCED = re.compile(r"([A-Za-z0-9]+)::(.+)")
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://")
_SCP = re.compile(r"([^@/:]+)@([^:/]+):/?(.+)")
_CODECOMMIT = re.compile(r"codecommit::[a-z0-9-]+://.+")
_S3 = re.compile(r"(?:([^/]+)\.)?(s3(?:[.-][a-z0-9-]+)?)\.amazonaws\.com/(.+)")
_KINDS = {"http": "http", "https": "http", **{kind: kind for kind in ("git", "s3", "gcs", "oci", "file")}}
_SHOWN_ARGUMENTS = {"ref", "depth", "archive", "tag", "digest", "version", "checksum"}


class LocalPath(NamedTuple):
    path: str


class RegistryModule(NamedTuple):
    host: str
    name: str
    """`namespace/name/system`."""
    subfolder: str = ""

    def __str__(self) -> str:
        return self.name if self.host == DEFAULT_REGISTRY else f"{self.host}/{self.name}"


class RemotePackage(NamedTuple):
    kind: str
    """`git`, `http`, `s3`, `gcs`, `oci` or `file`, or `hosted` for an archive that a registry serves."""
    url: str
    """Without the query."""
    query: str = ""
    """As written, since a signed URL must be sent unchanged."""
    subfolder: str = ""
    token_of: str = ""
    """The registry that asked for its own token to be sent with the download, if one did."""

    @property
    def arguments(self) -> dict[str, str]:
        return dict(parse_qsl(self.query, keep_blank_values=True))

    def __str__(self) -> str:
        """The address without the passwords, keys and signatures that it may hold."""
        query = urlencode({k: v for k, v in self.arguments.items() if k in _SHOWN_ARGUMENTS}, safe="/:")
        forced = f"{self.kind}::" if self.kind in ("git", "s3", "gcs") else ""
        return f"{forced}{without_secrets(self.url)}{'?' if query else ''}{query}"


ModuleSource: TypeAlias = LocalPath | RegistryModule | RemotePackage


def without_secrets(text: str) -> str:
    """Text with the user, password and query taken out of each URL in it."""
    return re.sub(r"(://)(?!git@)[^/\s]*@|\?[^\s'\"]+", lambda found: found[1] or "", text)


def parse_source(text: str) -> ModuleSource:
    if text.startswith(("./", "../", ".\\", "..\\")):
        return LocalPath(posixpath.normpath(text.replace("\\", "/")))
    address, query, subfolder = _split(text)
    match = _REGISTRY.fullmatch(address)
    if match and not query and (host := (match[1] or "").lower()) not in ("github.com", "bitbucket.org"):
        return RegistryModule(
            DEFAULT_REGISTRY if host in ("", OPENTOFU_REGISTRY) else host, match[2], subfolder
        )
    return parse_package(text)


def parse_package(text: str) -> RemotePackage:
    address, query, subfolder = _split(text)
    forced = _FORCED.fullmatch(address)
    kind, url, inner = _expand(forced[2] if forced else address)
    kind = forced[1] if forced else kind
    if not url:
        hint = f' For a folder beside this file, write "./{text}".' if re.fullmatch(r"[\w./-]+", text) else ""
        raise _invalid(f"The source is not a local path, a registry address or a URL.{hint}")
    if kind not in _KINDS:
        raise error(
            "Unsupported module source",
            f'trueup can\'t fetch "{kind}" sources. Use a registry, git, http(s), s3, gcs, oci or a path.',
        )
    try:
        urlsplit(url).port  # noqa: B018 (parsed only to be checked)
    except ValueError:
        raise _invalid("The URL's host or port is not valid. After ssh://, a colon starts a port.") from None
    return RemotePackage(_KINDS[kind], url, query, _subfolder(posixpath.join(inner, subfolder)))


def same_source(recorded: str, text: str) -> bool:
    """Whether two spellings name one module. The peers record theirs with shorthands expanded."""

    def comparable(source: ModuleSource) -> object:
        return (source._replace(query=""), source.arguments) if isinstance(source, RemotePackage) else source

    try:
        return recorded == text or comparable(parse_source(recorded)) == comparable(parse_source(text))
    except TrueupError:
        return False


def _invalid(detail: str) -> TrueupError:
    return error("Invalid module source address", detail)


def _split(text: str) -> tuple[str, str, str]:
    """The address, its query, and the subfolder that follows a double slash."""
    if re.search(r"[\x00-\x1f\x7f]", text):
        raise _invalid("The source holds a control character.")
    address, _, query = text.partition("?")
    scheme_end = address.find("://") + 3 if "://" in address else 0
    package, _, subfolder = address[scheme_end:].partition("//")
    return address[:scheme_end] + package, query, _subfolder(subfolder)


def _subfolder(text: str) -> str:
    path = posixpath.normpath(text.lstrip("/"))
    if path.partition("/")[0] == "..":
        raise _invalid(f'The subfolder "{text}" leads outside the package.')
    return "" if path == "." else path


def _expand(address: str) -> tuple[str, str, str]:
    """The kind of source, the URL, and any subfolder that an address stands for."""
    if scheme := _URL.match(address):
        return scheme[1].lower(), address, ""
    if _CODECOMMIT.fullmatch(address):  # Git hands this to the program git-remote-codecommit.
        return "git", address, ""
    if address.startswith("/"):
        return "file", f"file://{quote(address)}", ""
    host, *parts = address.split("/")
    if host in ("github.com", "bitbucket.org") and len(parts) >= 2:
        return "git", f"https://{host}/{parts[0]}/{parts[1].removesuffix('.git')}.git", "/".join(parts[2:])
    if scp := _SCP.fullmatch(address):
        # Git decodes the path of a URL, and Azure DevOps must still get the %20 that was written.
        return "git", f"ssh://{scp[1]}@{scp[2]}/{quote(scp[3], safe='/$&+,:;=@')}", ""
    if s3 := _S3.fullmatch(address):
        return "s3", f"https://{s3[2]}.amazonaws.com/{f'{s3[1]}/' if s3[1] else ''}{s3[3]}", ""
    if host == "www.googleapis.com":
        return "gcs", f"https://{address}", ""
    return "", "", ""
