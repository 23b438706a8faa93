"""Finds the credentials for an OCI repository, in the CLI configuration or in Docker-style files."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.install.cliconfig.config import CliConfig
from trueup.install.cliconfig.credentials import ask_program


class Login(NamedTuple):
    """The fields have the names of an `oci_credentials` block's arguments."""

    username: str = ""
    password: str = ""
    access_token: str = ""
    refresh_token: str = ""
    docker_credentials_helper: str = ""


def find_login(config: CliConfig, repository: str) -> Login:
    """The credentials with the longest matching prefix. Among equals, the first wins."""
    matching = [one for one in _logins(config) if not one[0] or f"{repository}/".startswith(f"{one[0]}/")]
    _, login = max(matching, key=lambda one: len(one[0]), default=("", Login()))
    if login.docker_credentials_helper:
        return _from_helper(config.workdir, login.docker_credentials_helper, repository.partition("/")[0])
    return login


def _logins(config: CliConfig) -> Iterator[tuple[str, Login]]:
    for block in config.oci_credentials:
        yield block.name, Login(*(one.text() if (one := block.get(name)) else "" for name in Login._fields))
    defaults = {one.name: one for one in config.oci_defaults.children()} if config.oci_defaults else {}
    if helper := defaults.get("docker_credentials_helper"):
        yield "", Login(docker_credentials_helper=helper.text())
    if (discover := defaults.get("discover_ambient_credentials")) and not discover.flag():
        return
    named = defaults.get("docker_style_config_files")
    for path in (
        [config.workdir.root / one for one in named.texts()] if named else _docker_files(config.workdir)
    ):
        if path.is_file():
            yield from _docker_logins(path)


def _docker_files(workdir: Workdir) -> list[Path]:
    env, home = workdir.env, workdir.home
    tops = [env.get("XDG_RUNTIME_DIR"), env.get("XDG_CONFIG_HOME") or home / ".config"]
    return [*(Path(top, "containers/auth.json") for top in tops if top), home / ".docker/config.json"]


def _docker_logins(path: Path) -> Iterator[tuple[str, Login]]:
    try:
        document = json.loads(path.read_bytes())
        for host, helper in document.get("credHelpers", {}).items():
            yield host, Login(docker_credentials_helper=helper)
        for prefix, entry in document.get("auths", {}).items():
            if entry.get("auth"):
                user, _, password = base64.b64decode(entry["auth"]).decode().partition(":")
                login = Login(user, password, refresh_token=entry.get("identitytoken", ""))
                yield prefix.removeprefix("https://").rstrip("/"), login
        if helper := document.get("credsStore"):
            yield "", Login(docker_credentials_helper=helper)
    except (OSError, ValueError, AttributeError, TypeError):
        raise error(
            "Invalid OCI credentials file", f"{path} can't be read as a Docker configuration."
        ) from None


def _from_helper(workdir: Workdir, helper: str, host: str) -> Login:
    program = f"docker-credential-{helper}"
    done = ask_program(workdir, [program, "get"], f"https://{host}")
    if done.returncode and "credentials not found" in done.stdout:
        return Login()
    try:
        answer = json.loads(done.stdout)
        user, secret = answer["Username"], answer["Secret"]
    except (ValueError, LookupError, TypeError):
        detail = f"{program} gave no credentials for {host}. {done.stderr}".strip()
        raise error("The credentials helper failed", detail) from None
    return Login(refresh_token=secret) if user == "<token>" else Login(user, secret)
