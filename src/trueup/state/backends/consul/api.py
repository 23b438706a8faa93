"""A Consul agent, reached as the backend's settings and Consul's own variables say."""

from __future__ import annotations

import ssl
import warnings
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from trueup.base.diagnostics import TrueupError, error
from trueup.base.network import proxy_for, trusted_certificates
from trueup.base.workdir import Workdir
from trueup.install.packages.sources import without_secrets
from trueup.state.backend import BackendError, Denied, Unavailable

_LOCK_FLAGS = 0x2DDCCBC058A50C18
"""Consul's own clients refuse to lock a key that lacks this mark."""
_TRUE, _FALSE = ("1", "t", "true"), ("0", "f", "false")


class Entry(NamedTuple):
    value: bytes
    version: str
    """Its modify index."""
    session: str
    """The one that holds it as a lock, if any does."""


class _RolledBack(BackendError):
    pass


class Agent:
    def __init__(self, settings: Mapping[str, Any], workdir: Workdir) -> None:
        from consul import Consul

        from trueup.state.backends.trust import with_tls

        env, url = workdir.env, _base_url(settings, workdir.env)
        self._client = client = Consul("", 0, scheme="", verify=True, consistency="consistent")
        # The library would take these from the process's environment, and leaves some off a transaction.
        client.token, client.http.base_uri, client.http.connections_timeout = None, url, 120
        self._session = session = client.http.session
        session.trust_env, session.max_redirects = False, 0
        if token := _token(settings, workdir):
            session.headers["X-Consul-Token"] = token
        if auth := settings.get("http_auth"):
            session.auth = tuple(part.encode() for part in auth.partition(":")[::2])
        if proxy := proxy_for(url, env):
            session.proxies = {"http": proxy, "https": proxy}
        scope = {"dc": settings.get("datacenter"), "ns": env.get("CONSUL_NAMESPACE")}
        scope["partition"] = env.get("CONSUL_PARTITION")
        session.params = {name: text for name, text in scope.items() if text}
        if url.startswith("https:"):
            context = _tls_context(settings, workdir)
            if env.get("CONSUL_HTTP_SSL_VERIFY", "").lower() in _FALSE:
                client.http.verify = context.check_hostname = False
                warnings.filterwarnings("ignore", "Unverified HTTPS request")
            with_tls(session, context, env.get("CONSUL_TLS_SERVER_NAME"))
        self._url = without_secrets(url)
        self._scope = "".join(f", {name} {text}" for name, text in session.params.items())

    def place(self, key: str) -> str:
        return f"{key} (Consul at {self._url}{self._scope})"

    def get(self, key: str) -> Entry | None:
        with self._requests(key):
            found = self._client.kv.get(key)[1]
            return found and Entry(found["Value"] or b"", str(found["ModifyIndex"]), found.get("Session", ""))

    def keys(self, prefix: str) -> list[str]:
        """Up to the next slash."""
        with self._requests(prefix):
            return list(self._client.kv.get(prefix, keys=True, separator="/")[1] or ())

    def put(self, key: str, value: bytes) -> None:
        with self._requests(key):
            if self._client.kv.put(key, value) is not True:
                raise Unavailable(f"{self.place(key)} was not stored.")

    def swap(self, key: str, value: bytes, index: str | None) -> str | None:
        """Store it if it still has this index, or doesn't exist if there is none. Gives the new index."""
        step = {"Verb": "cas", "Key": key, "Value": b64encode(value).decode(), "Index": int(index or 0)}
        try:
            with self._requests(key):
                return str(self._client.txn.put([{"KV": step}])["Results"][0]["KV"]["ModifyIndex"])
        except _RolledBack:
            return None

    def delete(self, key: str, as_prefix: bool = False) -> None:
        with self._requests(key):
            self._client.kv.delete(key, recurse=as_prefix)

    def open_session(self, seconds: int) -> str:
        """It lasts while it is renewed, whatever the cluster thinks of the agent's health."""
        with self._requests("A session"):
            return str(self._client.session.create("trueup", checks=[], lock_delay=0, ttl=seconds))

    def renew_session(self, session: str) -> bool:
        from consul import NotFound

        with self._requests("A session"):
            try:
                return bool(self._client.session.renew(session))
            except NotFound:
                return False

    def close_session(self, session: str) -> None:
        with self._requests("A session"):
            self._client.session.destroy(session)

    def acquire(self, key: str, value: str, session: str) -> bool:
        with self._requests(key):
            return bool(self._client.kv.put(key, value, flags=_LOCK_FLAGS, acquire=session))

    def delete_if_held(self, lock: str, session: str, *others: str) -> None:
        """Delete a lock's key and these others at once, unless the session has lost the lock."""
        steps = [{"Verb": "check-session", "Key": lock, "Session": session}]
        steps += [{"Verb": "delete", "Key": key} for key in (*others, lock)]
        try:
            with self._requests(lock):
                self._client.txn.put([{"KV": step} for step in steps])
        except _RolledBack:
            return

    def close(self) -> None:
        self._session.close()

    @contextmanager
    def _requests(self, key: str) -> Iterator[None]:
        from consul import ConsulException
        from requests import RequestException
        from requests.exceptions import InvalidHeader, InvalidURL, TooManyRedirects

        place = self.place(key)
        try:
            yield
        except (InvalidHeader, InvalidURL, TooManyRedirects, UnicodeError):  # Their text may show the token.
            raise BackendError(f"No request can be made for {place}. Check the address and token.") from None
        except RequestException as problem:
            kind = BackendError if "CERTIFICATE_VERIFY_FAILED" in str(problem) else Unavailable
            raise kind(f"{place}: {str(problem).rstrip('.')}.") from None
        except ConsulException as problem:
            raise _refusal(place, problem) from None
        except (LookupError, TypeError, AttributeError):
            raise BackendError(f"The reply about {place} is not that of a Consul agent.") from None


def _refusal(place: str, problem: Exception) -> BackendError:
    from consul import ACLDisabled, ACLPermissionDenied

    said = " ".join(str(problem).split())[:500].rstrip(".")
    if isinstance(problem, ACLDisabled) or "ACL not found" in said:
        return BackendError(f"{place}: {said}. Renew the credentials for Consul.")
    if isinstance(problem, ACLPermissionDenied) or "Permission denied" in said:
        return Denied(f"{place}: {said}. The token's policy must allow this.")
    if not (status := said.partition(" ")[0]).isdigit():  # The library's message would quote the state.
        return BackendError(f"The reply about {place} is not that of a Consul agent.")
    if status == "409":
        return _RolledBack(said)
    if status == "413":
        advice = "trueup needs kv_max_value_size and txn_max_req_len to be at least their default, 512 KiB."
        return BackendError(f"{place} is too large for this cluster. {advice}")
    return (Unavailable if status == "429" or status >= "500" else BackendError)(f"{place}: {said}.")


def _base_url(settings: Mapping[str, Any], env: Mapping[str, str]) -> str:
    usual = "https" if env.get("CONSUL_HTTP_SSL", "").lower() in _TRUE else "http"
    given, _, address = settings.get("address", "127.0.0.1:8500").rpartition("://")
    # As in Consul's own client, an address can turn TLS on, and can't turn it off.
    scheme = "https" if given == "https" else settings.get("scheme", usual)
    if given not in ("", "http", "https") or scheme not in ("http", "https"):
        raise _invalid("trueup reaches Consul over http or https. A Unix socket is not supported.")
    return f"{scheme}://{address.rstrip('/')}"


def _token(settings: Mapping[str, Any], workdir: Workdir) -> str:
    file = workdir.env.get("CONSUL_HTTP_TOKEN_FILE")
    if "access_token" in settings or not file:
        return str(settings.get("access_token") or workdir.env.get("CONSUL_HTTP_TOKEN", ""))
    try:
        return (workdir.root / file).read_text(errors="replace").strip()
    except OSError as problem:
        raise _invalid(f"CONSUL_HTTP_TOKEN_FILE can't be read: {problem.strerror}.") from None


def _tls_context(settings: Mapping[str, Any], workdir: Workdir) -> ssl.SSLContext:
    root, folder = workdir.root, workdir.env.get("CONSUL_CAPATH")
    if ("cert_file" in settings) != ("key_file" in settings):
        raise _invalid('"cert_file" and "key_file" go together.')
    try:
        if "ca_file" in settings or folder:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            files = [root / settings["ca_file"]] if "ca_file" in settings else (root / str(folder)).iterdir()
            for file in files:
                context.load_verify_locations(file)
        else:
            context = trusted_certificates(workdir.env)
        if "cert_file" in settings:
            context.load_cert_chain(root / settings["cert_file"], root / settings["key_file"], password="")
    except OSError as problem:
        raise _invalid(f"A certificate or a key can't be used: {problem}.") from None
    return context


def _invalid(detail: str) -> TrueupError:
    return error("Invalid settings for the consul backend", detail)
