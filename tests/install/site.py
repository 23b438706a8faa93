"""An HTTPS server on loopback that plays registry, mirror and download host, and a key to sign with."""

import hashlib
import io
import json
import ssl
import subprocess
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl

from trueup.install.packages.layout import current_platform

HERE = current_platform()
ELSEWHERE = "solaris_sparc"


class Request(NamedTuple):
    path: str
    query: dict
    headers: dict
    form: dict


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request = Request(path, dict(parse_qsl(query)), dict(self.headers), dict(parse_qsl(form)))
        self.server.requests.append(request)
        page = self.server.pages.get(path, (404, {}, b""))
        page = page(request) if callable(page) else page
        status, headers, body = page if isinstance(page, tuple) else (200, {}, page)
        if isinstance(body, dict):
            headers, body = {"Content-Type": "application/json", **headers}, json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_POST = do_GET

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    """A page is bytes, a dict, `(status, headers, body)`, or a function from the request to one of them."""

    def __init__(self, authority):
        super().__init__(("127.0.0.1", 0), Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"https://{self.host}"
        self.pages = {"/.well-known/terraform.json": {"providers.v1": "/p/", "modules.v1": "/m/"}}
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def asked(self, ending):
        return [request for request in self.requests if request.path.endswith(ending)]

    def publish(self, name, version, key, build=b"build"):
        """Release a provider such as `acme/dns`, and give the reply about this platform's package."""
        kind = name.split("/")[1]
        stem = f"terraform-provider-{kind}_{version}"
        zips = {at: plugin_zip(kind, build + f"{version}{at}".encode()) for at in (HERE, ELSEWHERE)}
        sums = "".join(f"{sha256(data)}  {stem}_{at}.zip\n" for at, data in zips.items()).encode()
        self.pages |= {f"/files/{stem}_SHA256SUMS": sums, f"/files/{stem}.sig": key.sign(sums)}
        listing = self.pages.setdefault(f"/p/{name}/versions", {"versions": []})
        listing["versions"].append({"version": version, "protocols": ["5.0"]})
        for at, data in zips.items():
            system, architecture = at.split("_")
            self.pages[f"/files/{stem}_{at}.zip"] = data
            self.pages[f"/p/{name}/{version}/download/{system}/{architecture}"] = {
                "protocols": ["5.0"],
                "os": system,
                "arch": architecture,
                "filename": f"{stem}_{at}.zip",
                "download_url": f"/files/{stem}_{at}.zip",
                "shasums_url": f"/files/{stem}_SHA256SUMS",
                "shasums_signature_url": f"/files/{stem}.sig",
                "shasum": sha256(data),
                "signing_keys": {"gpg_public_keys": [{"key_id": key.id, "ascii_armor": key.armored()}]},
            }
        return self.pages[f"/p/{name}/{version}/download/{HERE.replace('_', '/')}"]

    def push(self, repository, artifact_type, archive):
        """Add an OCI artifact with one zip layer, and give its manifest's descriptor."""
        layer = {"mediaType": "archive/zip", "digest": f"sha256:{sha256(archive)}", "size": len(archive)}
        self.pages[f"/v2/{repository}/blobs/{layer['digest']}"] = archive
        empty = {
            "mediaType": "application/vnd.oci.empty.v1+json",
            "digest": f"sha256:{sha256(b'{}')}",
            "size": 2,
        }
        return self.manifest(repository, "manifest", artifact_type, config=empty, layers=[layer])

    def manifest(self, repository, kind, artifact_type, **fields):
        types = {"mediaType": f"application/vnd.oci.image.{kind}.v1+json", "artifactType": artifact_type}
        body = json.dumps({"schemaVersion": 2, **types, **fields}).encode()
        digest = f"sha256:{sha256(body)}"
        headers = {"Content-Type": types["mediaType"], "Docker-Content-Digest": digest}
        self.pages[f"/v2/{repository}/manifests/{digest}"] = (200, headers, body)
        return {**types, "digest": digest, "size": len(body)}

    def tag(self, repository, name, descriptor):
        manifests = f"/v2/{repository}/manifests"
        self.pages[f"{manifests}/{name}"] = self.pages[f"{manifests}/{descriptor['digest']}"]


class Key:
    """Made by GnuPG, as providers' authors make theirs."""

    def __init__(self, home, name, *options, usage="sign", expires="never", algorithm="rsa2048"):
        self.home, self.options = home, options
        self.gpg(*options, "--quick-gen-key", name, algorithm, usage, expires)
        listing = self.gpg("--with-colons", "--list-keys", f"={name}").decode().splitlines()
        self.fingerprint = next(line.split(":")[9] for line in listing if line.startswith("fpr"))
        self.id = self.fingerprint[-16:]

    def gpg(self, *arguments, given=b""):
        command = ["gpg", "--homedir", self.home, "--batch", "--pinentry-mode=loopback", "--passphrase", ""]
        return subprocess.run([*command, *arguments], input=given, capture_output=True, check=True).stdout

    def armored(self):
        return self.gpg("--armor", "--export-options=export-minimal", "--export", self.fingerprint).decode()

    def sign(self, data):
        return self.gpg(*self.options, "--local-user", self.fingerprint, "--detach-sign", given=data)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def zip_of(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100755 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def plugin_zip(kind, build=b"build"):
    return zip_of({f"terraform-provider-{kind}_v1": build, "docs/LICENSE": b"free"})


def tar_of(files, compression="gz"):
    """A file is its bytes, or `(tar type, link target)`."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            if isinstance(data, tuple):
                (entry.type, entry.linkname), data = data, b""
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()
