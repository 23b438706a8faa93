"""libpq's parameters for a connection string that was written for lib/pq, the peers' driver."""

from __future__ import annotations

import re
import ssl
from typing import Any
from urllib.parse import parse_qsl

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir

_DEFAULTS = {
    "connect_timeout": "10",
    "fallback_application_name": "trueup",
    "keepalives_idle": "30",
    "tcp_user_timeout": "120000",
}
# lib/pq insists on TLS unless it is told otherwise, and looks on no Unix socket.
_PEERS_DEFAULTS = {"host": "localhost", "sslmode": "require"}
_WIRE_FORMATS = {"binary_parameters", "disable_prepared_binary_result"}
_PAIR = re.compile(r"""\s*([\w.]+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|(?!')((?:\\.|\S)*))""")


def connection_parameters(text: str, workdir: Workdir) -> dict[str, Any]:
    """They come from the run's environment where libpq would read the process's."""
    import certifi
    from psycopg import pq

    variables = {one.keyword.decode(): (one.envvar or b"").decode() for one in pq.Conninfo.get_defaults()}
    given = _parse(text)
    if "sslinline" in given:
        raise error("Invalid conn_str value", "In place of sslinline, give the certificates as files.")
    found = {name: workdir.env[variable] for name, variable in variables.items() if workdir.env.get(variable)}
    found |= {name: given[name] for name in given.keys() & variables.keys()}
    # lib/pq takes any other name, such as search_path, for a setting of the server.
    for name in sorted(given.keys() - variables.keys() - _WIRE_FORMATS):
        setting = re.sub(r"[\s\\]", r"\\\g<0>", f"{name}={given[name]}")
        found["options"] = f"{found.get('options', '')} -c {setting}"
    if found.get("sslrootcert") == "system":
        found.setdefault("sslmode", "verify-full")
    # The libpq that comes with psycopg knows none of the system's authorities.
    has_own = (workdir.home / ".postgresql/root.crt").exists()
    authorities = found.get("sslrootcert", "" if has_own else "system")
    if authorities == "system" and found.get("sslmode", "").startswith("verify"):
        system = workdir.env.get("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile
        found["sslrootcert"] = system or certifi.where()
    defaults = _DEFAULTS if "service" in found else _DEFAULTS | _PEERS_DEFAULTS
    return {**defaults, **found, "client_encoding": "UTF8"}


def _parse(text: str) -> dict[str, Any]:
    from psycopg import ProgrammingError, conninfo

    invalid = error("Invalid conn_str value", "It must be a postgres:// URL, or name=value pairs.")
    if text.startswith(("postgres://", "postgresql://")):
        address, _, query = text.partition("?")
        try:
            # libpq would end a password at its first @, and show the rest as the host's name.
            parts = conninfo.conninfo_to_dict(re.sub(r"@(?=[^/]*@)", "%40", address))
        except ProgrammingError:
            raise invalid from None
        # A password with a bare / or ? leaves part of itself here, where an error would show it.
        if not re.fullmatch(r"[\d,]*", str(parts.get("port", ""))):
            raise invalid
        return parts | dict(parse_qsl(query))
    if _PAIR.sub("", text).strip():
        raise invalid
    return {name: re.sub(r"\\(.)", r"\1", quoted or bare) for name, quoted, bare in _PAIR.findall(text)}
