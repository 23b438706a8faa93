"""Where the new root's state goes, and how one root names the other's, with no credential in either."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from trueup.base.diagnostics import TrueupError, error
from trueup.base.workdir import Workdir
from trueup.install.packages.sources import without_secrets
from trueup.state.access.settings import read_flags
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.state.backends.choice import BackendChoice, backend_module
from trueup.state.backends.local import STATE_NAME
from trueup.values.json import to_plain

_CREDENTIAL = re.compile(
    r"(?:access|secret|encryption|customer)_key|(?:.+_)?(?:token|password|secret)|sse_customer_key"
    r"|credentials|headers|client_certificate|client_private_key_pem"
)
_PASSWORD = re.compile(r"password\s*=|://[^/@]*:[^/]*@")


def is_credential(name: str, value: object) -> bool:
    if _CREDENTIAL.fullmatch(name):
        return True
    if isinstance(value, dict):
        return any(is_credential(*entry) for entry in value.items())
    if not isinstance(value, str):
        return False
    return bool(_PASSWORD.search(value)) if name == "conn_str" else without_secrets(value) != value


def public(choice: BackendChoice, workdir: Workdir) -> BackendChoice:
    """Without the credentials, and with the location even if the environment gave it."""
    settings = {name: value for name, value in choice.settings.items() if not is_credential(name, value)}
    if choice.type == "pg":
        settings.setdefault("schema_name", workdir.env.get("PG_SCHEMA_NAME") or "terraform_remote_state")
    return BackendChoice(choice.type, settings)


def new_backend(old: BackendChoice, workdir: Workdir, folder: Path, flags: Sequence[str]) -> BackendChoice:
    """`old` has no credentials. `flags` are those of `-backend-config`, and win over what is derived."""
    if old.type in ("cloud", "remote"):
        raise error(
            "Can't split on this backend",
            f"A workspace of the {old.type} backend has variables and settings that trueup can't copy. "
            "Migrate the state to another backend, split it there, and migrate both back.",
        )
    schema = backend_module(old.type).SCHEMA
    given = {name: to_plain(value) for name, value in read_flags(workdir, flags, schema, None).items()}
    for name in given:
        if is_credential(name, given[name]):
            raise error(
                "Credential in -backend-config",
                f'"{name}" would be written into the new root\'s code. Give it in the environment instead.',
            )
    settings = {**old.settings, **_derived(old, workdir.root.name, folder.name, given), **given}
    return BackendChoice(old.type, {name: value for name, value in settings.items() if value is not None})


def _derived(old: BackendChoice, old_name: str, name: str, given: Mapping[str, Any]) -> dict[str, str]:
    settings = old.settings
    match old.type:
        case "s3" | "azurerm":
            return {"key": _beside(settings["key"], old_name, name)}
        case "gcs":
            return {
                "prefix": _beside(f"{settings.get('prefix', '').strip('/')}/".lstrip("/"), old_name, name)[
                    :-1
                ]
            }
        case "pg":
            return {"schema_name": f"{settings['schema_name']}_{re.sub('[^a-z0-9]', '_', name.lower())}"}
        case "http":
            return _addresses(settings, given)
    # A path inside the root's folder names another file from the new one.
    ends = {"path": "", "workspace_dir": "/"}
    return {
        key: _beside(path + end, old_name, name).removesuffix("/")
        for key, end in ends.items()
        if (path := posixpath.normpath(settings.get(key, "."))).startswith(("/", "../"))
    }


def _beside(path: str, old_name: str, name: str) -> str:
    """With the new folder's name in the place of the old one's, or else before the last part."""
    parts = path.split("/")
    for at in reversed(range(len(parts))):
        if old_name != name and (parts[at] == old_name or parts[at].startswith(f"{old_name}.")):
            return "/".join([*parts[:at], name + parts[at][len(old_name) :], *parts[at + 1 :]])
    return "/".join([*parts[:-1], name, parts[-1]])


def _addresses(settings: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, str]:
    if "address" not in settings:
        raise error(
            "Can't split on this backend",
            "The two roots must name each other's state in code. Put the http backend's addresses in its "
            "block, without credentials, and not in the environment.",
        )
    if "address" not in given:
        raise _needs_flag("address")
    found = {}
    for name in ("lock_address", "unlock_address"):
        if name in settings and name not in given:
            if not settings[name].startswith(settings["address"]):
                raise _needs_flag(name)
            found[name] = given["address"] + settings[name].removeprefix(settings["address"])
    return found


def _needs_flag(name: str) -> TrueupError:
    return error(
        "The new state needs an address",
        f"Only the server knows which URLs it has. Give the new root's with -backend-config={name}=URL.",
    )


def as_read_from(reader: Path, folder: Path, choice: BackendChoice, workspace: str) -> dict[str, Any]:
    """The `config` of a `terraform_remote_state` in `reader`, for the state of the root in `folder`."""
    if choice.type != "local":
        return dict(choice.settings)
    paths = {"path": choice.settings.get("path", STATE_NAME)}
    if workspace != DEFAULT_WORKSPACE:
        paths["workspace_dir"] = choice.settings.get("workspace_dir", "terraform.tfstate.d")
    return {
        name: path if os.path.isabs(path) else os.path.relpath(folder / path, reader)
        for name, path in paths.items()
    }
