"""Reads modules from S3 and Google Cloud Storage."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol
from urllib.parse import quote, unquote, urlencode, urlsplit

from trueup.base.diagnostics import error
from trueup.base.extras import needs_extra
from trueup.base.workdir import Workdir
from trueup.clouds.aws import Aws
from trueup.clouds.aws_errors import failing_as
from trueup.clouds.google import google_credentials
from trueup.install.packages.archives import Filling
from trueup.install.packages.sources import RemotePackage
from trueup.install.registries.web import Web, bearer

_AWS_HOST = re.compile(r"(?:(.+)\.)?s3(?:[.-]dualstack)?(?:[.-]([a-z0-9-]+))?\.amazonaws\.com(?:\.cn)?")
_AWS_ARGUMENTS = {
    "aws_access_key_id": "access_key",
    "aws_access_key_secret": "secret_key",
    "aws_access_token": "token",
    "aws_profile": "profile",
}


class Bucket(Protocol):
    key: str
    """What the source names in the bucket: one object, or the prefix of several."""

    def objects(self, prefix: str) -> Iterator[tuple[str, int]]:
        """Keys and sizes."""
        ...

    def download(self, key: str, path: Path) -> None: ...


def download_folder(bucket: Bucket, folder: Path) -> None:
    folder.mkdir()
    filling, prefix = Filling(folder), f"{bucket.key.rstrip('/')}/".lstrip("/")
    for key, size in bucket.objects(prefix):
        if not key.endswith("/"):
            path = filling.admit(key.removeprefix(prefix), size)
            path.parent.mkdir(parents=True, exist_ok=True)
            bucket.download(key, path)
    if not filling.entries:
        raise error("Failed to download module", f'The bucket has no object under "{prefix}".')


class S3Bucket:
    def __init__(self, package: RemotePackage, workdir: Workdir) -> None:
        url, arguments = urlsplit(package.url), package.arguments
        path, region, endpoint = unquote(url.path).lstrip("/"), arguments.get("region"), None
        if aws := _AWS_HOST.fullmatch(url.netloc):
            path, region = f"{aws[1]}/{path}" if aws[1] else path, aws[2] or region
        elif url.scheme == "s3":
            path = f"{url.netloc}/{path}"
        else:
            endpoint = f"{url.scheme}://{url.netloc}"
        self.name, _, self.key = path.partition("/")
        self.version = arguments.get("version")
        settings = {setting: arguments[name] for name, setting in _AWS_ARGUMENTS.items() if name in arguments}
        place = {"region": region or "us-east-1", "endpoints": {"s3": endpoint}}
        with self._errors():
            self.client = Aws({**settings, **place}, workdir, "A module in S3").client("s3")

    def objects(self, prefix: str) -> Iterator[tuple[str, int]]:
        with self._errors():
            for page in self.client.get_paginator("list_objects_v2").paginate(
                Bucket=self.name, Prefix=prefix
            ):
                yield from ((one["Key"], one["Size"]) for one in page.get("Contents", ()))

    def download(self, key: str, path: Path) -> None:
        version = {"VersionId": self.version} if self.version and key == self.key else {}
        with self._errors(), path.open("wb") as file:
            found = self.client.get_object(Bucket=self.name, Key=key, **version)
            Filling(path.parent).admit(path.name, found["ContentLength"])
            file.writelines(found["Body"].iter_chunks(1 << 20))

    def _errors(self) -> AbstractContextManager[None]:
        return failing_as("Failed to download module", f"s3://{self.name}/{self.key}: ")


class GcsBucket:
    def __init__(self, package: RemotePackage, web: Web) -> None:
        match = re.fullmatch(
            r"https://[\w.-]+\.googleapis\.com/storage/v1/([^/]+)/([^#]+)(?:#(\d+))?", package.url
        )
        if not match:
            detail = 'Write it like "gcs::https://www.googleapis.com/storage/v1/BUCKET/PATH".'
            raise error("Invalid GCS source", detail)
        self.web, self.key, self.generation = web, unquote(match[2]), match[3]
        env = web.config.workdir.env
        emulator = env.get("STORAGE_EMULATOR_HOST", "")
        server = emulator or "https://storage.googleapis.com"
        self.base = f"{'' if '://' in server else 'http://'}{server.rstrip('/')}/storage/v1/b/{match[1]}/o"
        token = env.get("GOOGLE_OAUTH_ACCESS_TOKEN") or (
            "" if emulator else _google_token(web.config.workdir)
        )
        self.headers = bearer(token) if token else {}

    def objects(self, prefix: str) -> Iterator[tuple[str, int]]:
        query = {"prefix": prefix}
        while True:
            with self.web.get(f"{self.base}?{urlencode(query)}", self.headers).document() as page:
                found = [(str(one["name"]), int(one["size"])) for one in page.get("items", ())]
                query["pageToken"] = page.get("nextPageToken", "")
            yield from found
            if not query["pageToken"]:
                return

    def download(self, key: str, path: Path) -> None:
        generation = f"&generation={self.generation}" if self.generation and key == self.key else ""
        self.web.download(f"{self.base}/{quote(key, safe='')}?alt=media{generation}", path, key, self.headers)


def _google_token(workdir: Workdir) -> str:
    with needs_extra("gcs", "A module in Google Cloud Storage"):
        from google.auth.exceptions import GoogleAuthError
        from google.auth.transport.requests import Request

    credentials = google_credentials({}, workdir, ["https://www.googleapis.com/auth/devstorage.read_only"])
    try:
        credentials.refresh(Request())
    except GoogleAuthError as problem:
        raise error("No credentials for Google Cloud Storage", str(problem)) from None
    return str(credentials.token)
