"""An HTTP server in a thread, whose replies can be lost or replaced."""

import http.server
import json
import ssl
import threading
from contextlib import closing, contextmanager
from email.message import Message
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import trustme

AUTHORITY = trustme.CA()

HANG_UP = 0
"""A status that stands for no reply at all."""

_HOP_HEADERS = {"connection", "keep-alive", "transfer-encoding"}


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes
    target: str

    def json(self):
        return json.loads(self.body)


class Service:
    """`answer` gives a status, and perhaps a body and headers. Requests are answered one at a time.

    `before` may give a reply in its place, and `after` may give one once the request has taken effect.
    """

    url = ""

    def __init__(self):
        self.requests = []
        self.before = self.after = lambda request: None
        self._turn = threading.Lock()

    def answer(self, request):
        raise NotImplementedError

    def handle(self, request):
        with self._turn:
            self.requests.append(request)
            if refused := self.before(request):
                return refused
            reply = self.answer(request)
            return self.after(request) or reply

    def fail_each_once(self, moment, reply=(503,)):
        """Each change to each path fails the first time, `before` or `after` it has taken effect."""
        failed = set()

        def fail(request):
            actions = (request.headers[name] for name in ("x-ms-lease-action", "X-Amz-Target"))
            kind = (
                request.method,
                request.path,
                request.query.get("name"),
                request.query.get("comp"),
                *actions,
            )
            if request.method not in ("GET", "HEAD") and kind not in failed:
                failed.add(kind)
                return reply
            return None

        setattr(self, moment, fail)
        return failed


class Relay(Service):
    """Stands before a real server, which `connect` gives an `HTTPConnection` to."""

    def __init__(self, connect):
        super().__init__()
        self._connect = connect

    def answer(self, request):
        with closing(self._connect()) as upstream:
            upstream.request(request.method, request.target, request.body, dict(request.headers))
            reply = upstream.getresponse()
            headers = {name: text for name, text in reply.getheaders() if name.lower() not in _HOP_HEADERS}
            return reply.status, reply.read(), headers


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._respond
        raise AttributeError(name)

    def _respond(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        request = Request(self.command, url.path, query, self.headers, self._body(), self.path)
        self._send(*self.server.service.handle(request))

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def _send(self, status, body=b"", headers=None):
        if status == HANG_UP:
            self.close_connection = True
            return
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        usual = {
            "content-type": "application/json",
            "content-length": len(data),
            "date": self.date_time_string(),
        }
        self.send_response_only(status)
        for name, text in (usual | {name.lower(): text for name, text in (headers or {}).items()}).items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


class _Server(http.server.ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        """Clients hang up when they like. A fault in a service shows as a lost connection."""


def server_context(host="127.0.0.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    AUTHORITY.issue_cert(host).configure_cert(context)
    return context


def trusting(folder):
    """The variable that makes trueup and the peers trust these servers, and no other."""
    AUTHORITY.cert_pem.write_to_path(folder / "authority.pem")
    return {"SSL_CERT_FILE": str(folder / "authority.pem")}


@contextmanager
def running(server, poll_seconds=0.01):
    with server:
        threading.Thread(target=server.serve_forever, args=[poll_seconds], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def served(service, tls=None, poll_seconds=0.01):
    """A longer `poll_seconds` makes an idle server cheaper, and slower to stop."""
    server = _Server(("127.0.0.1", 0), _Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.service, service.host = service, f"127.0.0.1:{server.server_port}"
    service.url = f"{'https' if tls else 'http'}://{service.host}"
    with running(server, poll_seconds):
        yield service
