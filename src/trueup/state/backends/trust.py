"""The run's certificate authorities, for the vendors' libraries that are built on requests."""

from __future__ import annotations

from collections.abc import Mapping
from ssl import SSLContext
from typing import Any

from requests import Session
from requests.adapters import HTTPAdapter

from trueup.base.network import trusted_certificates


def trusting(session: Session, env: Mapping[str, str]) -> Session:
    """By itself, requests heeds neither the system's authorities nor SSL_CERT_FILE."""
    return with_tls(session, trusted_certificates(env))


def with_tls(session: Session, context: SSLContext, server_name: str | None = None) -> Session:
    """`server_name` is the name to expect on the certificate, if that is not the host's."""
    tls: dict[str, Any] = {"ssl_context": context} | ({"server_hostname": server_name} if server_name else {})

    class Adapter(HTTPAdapter):
        def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
            super().init_poolmanager(*arguments, **(tls | options))

        def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
            return super().proxy_manager_for(proxy, **tls, **options)

        def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
            """Otherwise each new connection would read certifi's authorities into the context again."""
            if verify is not True or cert:
                super().cert_verify(conn, url, verify, cert)

    session.mount("https://", Adapter())
    return session
