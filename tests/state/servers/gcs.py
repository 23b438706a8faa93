"""One bucket of Google Cloud Storage, with the generation preconditions that the emulators lack."""

import base64
import itertools
import json
import re
import time
from email.utils import formatdate
from typing import NamedTuple
from urllib.parse import unquote

import google_crc32c

from tests.state.servers.web import Service

BUCKET = "states"
PAGE_SIZE = 2


class Stored(NamedTuple):
    data: bytes
    generation: int
    written: float
    key: str | None
    kms_key: str | None


def problem(status, message):
    return status, {"error": {"code": status, "message": message}}


class CloudStorage(Service):
    def __init__(self):
        super().__init__()
        self.objects = {}
        self._generations = itertools.count(1_700_000_000_000_000)
        self._uploads = []
        self.now = itertools.count().__next__
        """The seconds by which each object is held to one change a second."""
        self._changed = {}

    def answer(self, request):
        if request.path == "/token":
            return 200, {"access_token": "token", "expires_in": 3600}
        if request.headers["Authorization"] != "Bearer token":
            return problem(401, "Invalid Credentials")
        json_api = re.fullmatch(r"(?:/upload|/download)?/storage/v1/b/([^/]+)(?:/o/?(.*))?", request.path)
        bucket, name = (json_api or re.fullmatch(r"/([^/]+)/(.*)", request.path)).groups()
        if bucket != BUCKET:
            return problem(404, "The specified bucket does not exist.")
        if name is None:
            return problem(403, "The caller does not have storage.buckets.get access.")
        if request.path.startswith("/upload"):
            return self._upload(request)
        if not name:
            return self._list(request.query)
        return self._object(request, unquote(name), media=not json_api or request.query.get("alt") == "media")

    def _object(self, request, name, media):
        if not (found := self.objects.get(name)):
            return problem(404, f"No such object: {BUCKET}/{name}")
        if not self._holds(request, name):
            return problem(412, "At least one of the pre-conditions you specified did not hold.")
        if request.method == "DELETE":
            if refused := self._throttle(name):
                return refused
            del self.objects[name]
            return (204,)
        if not media:
            return 200, self._resource(name)
        if found.key != request.headers["x-goog-encryption-key-sha256"]:
            return problem(400, "The target object is encrypted by a customer-supplied encryption key.")
        headers = {
            "x-goog-generation": found.generation,
            "x-goog-hash": f"crc32c={self._resource(name)['crc32c']}",
            "Last-Modified": formatdate(found.written, usegmt=True),
        }
        return 200, found.data, headers

    def _upload(self, request):
        if "upload_id" in request.query:
            first = self._uploads[int(request.query["upload_id"])]
            return self._store(first, first.json()["name"], request.body)
        if request.query["uploadType"] == "resumable":
            self._uploads.append(request)
            return 200, b"", {"Location": f"{self.url}{request.path}?upload_id={len(self._uploads) - 1}"}
        parts = request.body.split(b"--" + request.headers.get_boundary().encode())[1:3]
        metadata, data = (part.partition(b"\r\n\r\n")[2][:-2] for part in parts)
        return self._store(request, json.loads(metadata)["name"], data)

    def _store(self, request, name, data):
        if not self._holds(request, name):
            return problem(412, "At least one of the pre-conditions you specified did not hold.")
        if refused := self._throttle(name):
            return refused
        key, kms_key = request.headers["x-goog-encryption-key-sha256"], request.query.get("kmsKeyName")
        self.objects[name] = Stored(data, next(self._generations), time.time(), key, kms_key)
        return 200, self._resource(name)

    def _throttle(self, name):
        if (now := self.now()) < self._changed.get(name, -1) + 1:
            return problem(429, f"The object {name} exceeded the rate limit for object mutation operations.")
        self._changed[name] = now
        return None

    def _holds(self, request, name):
        generation = self.objects[name].generation if name in self.objects else 0
        return int(request.query.get("ifGenerationMatch", generation)) == generation

    def _list(self, query):
        prefix, delimiter = query.get("prefix", ""), query.get("delimiter", "\n")
        names = [
            name
            for name in sorted(self.objects)
            if name.startswith(prefix)
            and delimiter not in name[len(prefix) :]
            and name > query.get("pageToken", "")
        ]
        more = {"nextPageToken": names[PAGE_SIZE - 1]} if len(names) > PAGE_SIZE else {}
        return 200, {"items": [self._resource(name) for name in names[:PAGE_SIZE]], **more}

    def _resource(self, name):
        found = self.objects[name]
        checksum = base64.b64encode(google_crc32c.Checksum(found.data).digest()).decode()
        return {
            "bucket": BUCKET,
            "name": name,
            "generation": str(found.generation),
            "size": str(len(found.data)),
            "crc32c": checksum,
        }
