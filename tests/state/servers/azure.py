"""A small Azure cloud: Azurite for blobs, and a stand-in for its metadata, Entra ID and the Resource Manager.

Every tool makes a blob's URL from the account's name. A proxy leads that name, and no other, to Azurite.
"""

import base64
import json
import os
import selectors
import socket
import socketserver
import ssl
import time
from contextlib import contextmanager, suppress
from http.client import HTTPSConnection
from urllib.parse import parse_qsl, urlsplit

from tests.state.servers.web import AUTHORITY, Relay, Service, running, served, server_context, trusting
from tests.support.servers import free_port, serving

ACCOUNT = "states"
KEY = base64.b64encode(b"the key of the storage account").decode()
TENANT = "11111111-1111-4111-8111-111111111111"
AUDIENCE = "api://AzureADTokenExchange"
BLOB_HOST = f"{ACCOUNT}.blob.azure.test"


class ControlPlane(Service):
    def answer(self, request):
        match request.path.strip("/").split("/"):
            case ["metadata", "endpoints"]:
                return 200, {
                    "name": "Test",
                    "authentication": {
                        "loginEndpoint": self.url,
                        "audiences": [self.url],
                        "tenant": "common",
                        "identityProvider": "AAD",
                    },
                    "resourceManager": self.url,
                    "microsoftGraphResourceId": self.url,
                    "suffixes": {"storage": "azure.test", "keyVaultDns": "vault.azure.test"},
                }
            case [tenant, "v2.0", ".well-known", "openid-configuration"]:
                base = f"{self.url}/{tenant}"
                ends = {
                    f"{name}_endpoint": f"{base}/oauth2/v2.0/{name}" for name in ("authorization", "token")
                }
                return 200, {"issuer": f"{base}/v2.0", **ends}
            case [_, "oauth2", "v2.0", "token"]:
                return self._token(dict(parse_qsl(request.body.decode())))
            case ["issuer"] if request.headers["Authorization"] == "Bearer job":
                token = "federated" if request.query.get("audience") in (None, AUDIENCE) else "foreign"
                return 200, {"oidcToken" if "serviceConnectionId" in request.query else "value": token}
            case ["subscriptions", "sub", "resourceGroups", "group", *_, "listKeys"]:
                return 200, {"keys": [{"value": KEY}]}
            case ["subscriptions", "sub", "resourceGroups", "group", *_]:
                return 200, {"properties": {"primaryEndpoints": {"blob": f"https://{BLOB_HOST}/"}}}
        return 404, {"error": {"code": "ResourceGroupNotFound", "message": "No such resource group."}}

    def _token(self, form):
        if form.get("client_secret") != "right" and form.get("client_assertion") != "federated":
            return 401, {
                "error": "invalid_client",
                "error_description": "AADSTS7000215: Invalid client secret.",
            }
        now = int(time.time())
        claims = {
            "aud": "https://storage.azure.com",
            "iss": "https://sts.windows.net/",
            "iat": now,
            "nbf": now - 60,
            "exp": now + 3600,
        }
        parts = (
            base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=")
            for part in ({"alg": "none"}, claims)
        )
        return 200, {
            "access_token": b".".join([*parts, b"x"]).decode(),
            "token_type": "Bearer",
            "expires_in": 3600,
        }


class _Tunnel(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        asked = self.rfile.readline().split()[:2]
        while self.rfile.readline().strip():
            pass
        if asked != [b"CONNECT", f"{BLOB_HOST}:443".encode()]:
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\n\r\n")
            return
        with (
            socket.create_connection(self.server.upstream) as upstream,
            selectors.DefaultSelector() as waiting,
        ):
            upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            waiting.register(upstream, selectors.EVENT_READ, self.connection)
            waiting.register(self.connection, selectors.EVENT_READ, upstream)
            with suppress(OSError):
                while data := (ready := waiting.select()[0][0]).fileobj.recv(1 << 16):
                    ready.data.sendall(data)


class _Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64


@contextmanager
def relayed(variables):
    """A relay before Azurite. Its `env` has the variable that leads a tool through it."""

    def connect():
        trusted = ssl.create_default_context(cafile=variables["SSL_CERT_FILE"])
        connection = HTTPSConnection(urlsplit(variables["HTTPS_PROXY"]).netloc, context=trusted)
        connection.set_tunnel(BLOB_HOST)
        return connection

    with (
        served(Relay(connect), server_context(BLOB_HOST)) as relay,
        running(_Proxy(("127.0.0.1", 0), _Tunnel)) as proxy,
    ):
        proxy.upstream = ("127.0.0.1", urlsplit(relay.url).port)
        relay.env = {"HTTPS_PROXY": f"http://127.0.0.1:{proxy.server_address[1]}"}
        yield relay


@contextmanager
def azure_cloud(folder):
    """Gives the variables that lead a tool to it."""
    port, pem = free_port(), folder / "azurite.pem"
    AUTHORITY.issue_cert(BLOB_HOST).private_key_and_cert_chain_pem.write_to_path(pem)
    command = [
        "azurite-blob",
        "--blobHost",
        "127.0.0.1",
        "--blobPort",
        str(port),
        "--cert",
        pem,
        "--key",
        pem,
    ]
    command += [
        "--oauth",
        "basic",
        "--inMemoryPersistence",
        "--silent",
        "--skipApiVersionCheck",
        "--disableTelemetry",
    ]
    with (
        serving(command, port, cwd=folder, env={**os.environ, "AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}),
        running(_Proxy(("127.0.0.1", 0), _Tunnel)) as proxy,
        served(ControlPlane(), server_context()) as control,
    ):
        proxy.upstream = ("127.0.0.1", port)
        yield {
            **trusting(folder),
            "HTTPS_PROXY": f"http://127.0.0.1:{proxy.server_address[1]}",
            "NO_PROXY": "127.0.0.1",
            "ARM_METADATA_HOST": control.host,
            "ARM_METADATA_HOSTNAME": control.host,
        }
