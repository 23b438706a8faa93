"""The `connection` block: where `file` and `remote-exec` go, and how they log in."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from trueup.base.diagnostics import TrueupError, error
from trueup.base.durations import parse_seconds
from trueup.base.workdir import Workdir
from trueup.provisioners.arguments import given_arguments
from trueup.schema import Attribute, Block
from trueup.values.types import BOOL, NUMBER, STRING
from trueup.values.value import Value

_OPTIONAL = {
    STRING: """type user password timeout script_path target_platform private_key certificate host_key
        agent_identity proxy_scheme proxy_host proxy_user_name proxy_user_password bastion_host
        bastion_host_key bastion_user bastion_password bastion_private_key bastion_certificate cacert""",
    NUMBER: "port proxy_port bastion_port",
    BOOL: "agent insecure https use_ntlm",
}
CONNECTION = Block(
    {"host": Attribute(STRING, required=True)}
    | {name: Attribute(type, optional=True) for type, names in _OPTIONAL.items() for name in names.split()}
)

_SCRIPT_PATHS = {"unix": "/tmp/terraform_%RAND%.sh", "windows": "C:/windows/temp/terraform_%RAND%.cmd"}
_INHERITED_BY_BASTION = ("port", "user", "password", "private_key", "certificate")


@dataclass(frozen=True)
class Login:
    host: str
    port: int = 22
    user: str = "root"
    password: str | None = field(default=None, repr=False)
    private_key: str | None = field(default=None, repr=False)
    certificate: str | None = None
    host_key: str | None = None
    """The server's public key, or that of the authority that signed it. Without it any server is trusted."""


@dataclass(frozen=True)
class Connection:
    target: Login
    bastion: Login | None
    agent_socket: str | None
    agent_identity: str | None
    timeout: float
    script_path: str
    is_windows: bool


def read_connection(value: Value | None, workdir: Workdir) -> Connection:
    if value is None or value.is_null:
        raise _invalid("This provisioner works on another machine. Add a connection block that names it.")
    given = {name: found for name, found in given_arguments(value).items() if found != ""}
    _refuse_unsupported(given)
    if "host" not in given:
        raise _invalid("The host must not be null or empty.")
    platform = given.get("target_platform", "unix")
    if platform not in _SCRIPT_PATHS:
        raise _invalid('target_platform must be "unix" or "windows".')
    try:
        timeout = parse_seconds(given.get("timeout", "5m"))
    except ValueError as wanted:
        raise _invalid(f"The timeout must be {wanted}.") from None
    inherited = {f"bastion_{name}": given[name] for name in _INHERITED_BY_BASTION if name in given}
    return Connection(
        target=_login(given, ""),
        bastion=_login(inherited | given, "bastion_") if "bastion_host" in given else None,
        agent_socket=(workdir.env.get("SSH_AUTH_SOCK") or None) if given.get("agent", True) else None,
        agent_identity=given.get("agent_identity"),
        timeout=timeout,
        script_path=given.get("script_path", _SCRIPT_PATHS[platform]),
        is_windows=platform == "windows",
    )


def _refuse_unsupported(given: dict[str, Any]) -> None:
    kind = given.get("type", "ssh")
    if kind == "winrm":
        detail = 'trueup doesn\'t support WinRM. Use type = "ssh" with target_platform = "windows".'
        raise error("Unsupported connection type", detail)
    if kind != "ssh":
        raise error("Unsupported connection type", 'The type must be "ssh".')
    if "proxy_host" in given:
        detail = "trueup doesn't support SSH through a proxy (proxy_host). Use bastion_host instead."
        raise error("Unsupported connection setting", detail)


def _login(given: dict[str, Any], prefix: str) -> Login:
    names = ("host", "host_key", *_INHERITED_BY_BASTION)
    found = {name: given[prefix + name] for name in names if given.get(prefix + name)}
    port = found.get("port", Login.port)
    if type(port) is not int or not 0 < port < 65536:
        raise _invalid(f"{prefix}port must be a whole number from 1 to 65535.")
    return Login(**found | {"host": found["host"].strip("[]")})


def _invalid(detail: str) -> TrueupError:
    return error("Invalid connection configuration", detail)
