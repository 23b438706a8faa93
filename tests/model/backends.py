"""Where a history keeps its state, and what the test sees there without asking trueup."""

import json
import urllib.error
import urllib.request
import uuid
from functools import partial
from http.client import HTTPConnection

from tests.state.servers.web import Relay, Service


class Backend:
    has_room_for_journal = True
    block = ""
    usual_writes = 0
    """About how many requests of an apply change something on its server, if it has one."""
    versions_stored = 0
    """Counted only where there is no room for a journal."""

    def stored(self):
        """The state file's bytes, which are empty if there is none."""
        raise NotImplementedError

    def lock_id(self):
        """The ID of a lock that outlives its holder, if there is one."""

    def stored_ids(self):
        resources = json.loads(self.stored() or "{}").get("resources", [])
        return {instance["attributes"]["id"] for resource in resources for instance in resource["instances"]}


class Local(Backend):
    def __init__(self, path, block=""):
        self._path = path
        self.block = block

    def stored(self):
        return self._path.read_bytes() if self._path.exists() else b""


class S3(Backend, Relay):
    """Commands reach moto through this relay, where a request can meet trouble."""

    usual_writes = 20

    def __init__(self, moto_url):
        super().__init__(partial(HTTPConnection, moto_url.removeprefix("http://")))
        self._bucket = f"model-{uuid.uuid4()}"
        self._url = f"{moto_url}/{self._bucket}"
        self._request("PUT", "")

    @property
    def block(self):
        return f"""backend "s3" {{
            bucket = "{self._bucket}"
            key = "state"
            use_lockfile = true
            use_path_style = true
            skip_credentials_validation = true
            skip_requesting_account_id = true
            endpoints = {{ s3 = "{self.url}" }}
        }}"""

    def answer(self, request):
        # A sender that was killed midway stores nothing.
        is_whole = len(request.body) >= int(request.headers.get("Content-Length", 0))
        return super().answer(request) if is_whole else (400,)

    def stored(self):
        return self._request("GET", "/state")

    def lock_id(self):
        return json.loads(self._request("GET", "/state.tflock") or "{}").get("ID")

    def _request(self, method, path):
        # moto wants a signature to be there, and reads only the region and the service from it.
        signature = "AWS4-HMAC-SHA256 Credential=test/20200101/us-east-1/s3/aws4_request, Signature=none"
        request = urllib.request.Request(self._url + path, None, {"Authorization": signature}, method=method)
        try:
            with urllib.request.urlopen(request) as reply:
                return reply.read()
        except urllib.error.HTTPError as refusal:
            if refusal.code != 404:
                raise
            return b""


class Http(Backend, Service):
    has_room_for_journal = False
    usual_writes = 3

    def __init__(self):
        super().__init__()
        self._state = self._lock = b""

    @property
    def block(self):
        settings = "".join(f'{name}address = "{self.url}/state"\n' for name in ("", "lock_", "unlock_"))
        return f'backend "http" {{\n{settings}}}'

    def stored(self):
        return self._state

    def lock_id(self):
        return json.loads(self._lock or "{}").get("ID")

    def answer(self, request):
        match request.method:
            case "GET":
                return (200, self._state) if self._state else (404,)
            case "POST":
                request.json()  # A sender that was killed midway stores nothing.
                self._state = request.body
                self.versions_stored += 1
            case "LOCK" if self._lock:
                return 423, self._lock
            case "LOCK":
                self._lock = request.body
            case "UNLOCK" if request.body and self._lock and request.json()["ID"] != self.lock_id():
                return 409, self._lock
            case "UNLOCK":
                self._lock = b""
        return (200,)
