"""Finds, stores and forgets the API token for a host."""

from __future__ import annotations

import json
import re
import subprocess
from pathlib import Path
from typing import Any

from trueup.base.diagnostics import Source, error
from trueup.base.workdir import Workdir
from trueup.install.packages.layout import current_platform
from trueup.install.packages.staging import write_file


def host_key(host: str) -> str:
    """The form in which host names are compared: lower case, punycode, and no default port."""
    name, colon, port = host.removesuffix(":443").partition(":")
    try:
        key = (name if name.isascii() else name.encode("idna").decode()).lower() + colon + port
    except UnicodeError:
        key = ""
    if not re.fullmatch(r"[a-z0-9_][a-z0-9_.-]*(:[0-9]{1,5})?", key):
        raise error("Invalid hostname", f'"{host}" is not a host name. Write it like "example.com".')
    return key


def user_folder(workdir: Workdir) -> Path:
    """Where the peers keep a user's credentials and plugins."""
    shared, xdg = workdir.home / ".terraform.d", workdir.env.get("XDG_CONFIG_HOME")
    return Path(xdg, "opentofu") if xdg and not shared.exists() and Path(xdg, "opentofu").exists() else shared


def ask_program(workdir: Workdir, command: list[str], given: str = "") -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, input=given, capture_output=True, errors="replace", env=workdir.env, cwd=workdir.root
        )
    except OSError as problem:
        raise error("Failed to run the credentials helper", f"{command[0]}: {problem.strerror}.") from None


class Credentials:
    def __init__(self, workdir: Workdir) -> None:
        self.workdir = workdir
        self.configured: dict[str, tuple[str, Path]] = {}
        """By host, the token of a `credentials` block and the file that holds it."""
        self.helper: list[str] = []
        """The helper's name, then its arguments."""
        self._from_helper: dict[str, str | None] = {}

    @property
    def file(self) -> Path:
        return user_folder(self.workdir) / "credentials.tfrc.json"

    def token(self, host: str) -> str | None:
        host = host_key(host)
        if token := self._from_environment(host):
            return token
        if host in self.configured:
            return self.configured[host][0]
        if self.helper and host not in self._from_helper:
            self._from_helper[host] = self._helper_token(host)
        return self._from_helper.get(host)

    def place(self, host: str) -> str:
        """Where `store` would put the host's token. It refuses a host that was configured by hand."""
        _, file = self.configured.get(host, ("", self.file))
        if file != self.file:
            raise error(
                f"Credentials for {host} are manually configured",
                f"They are in a credentials block of {file}. Change or remove that block yourself.",
            )
        return f'the "{self.helper[0]}" credentials helper' if self._uses_helper(host) else str(self.file)

    def store(self, host: str, token: str | None) -> None:
        """Keep the token for later runs. None forgets the one that is kept."""
        self.place(host)
        if not self._uses_helper(host):
            self._rewrite_file(host, token)
        elif token is None:
            self._ask_helper("forget", host)
        else:
            self._ask_helper("store", host, json.dumps({"token": token}))

    def _uses_helper(self, host: str) -> bool:
        return bool(self.helper) and host not in self.configured

    def _from_environment(self, host: str) -> str | None:
        for name, value in reversed(list(self.workdir.env.items())):
            if name.startswith("TF_TOKEN_") and name[9:].replace("__", "-").replace("_", ".").lower() == host:
                return value
        return None

    def _rewrite_file(self, host: str, token: str | None) -> None:
        try:
            text = Source.decode(str(self.file), self.file.read_bytes()).text if self.file.exists() else ""
            document: dict[str, Any] = json.loads(text.lstrip("\ufeff") or "{}")
            kept = {name: v for name, v in document.get("credentials", {}).items() if host_key(name) != host}
        except (OSError, ValueError, AttributeError):
            raise error("Invalid credentials file", f"{self.file} can't be read as a JSON object.") from None
        document["credentials"] = kept if token is None else kept | {host: {"token": token}}
        write_file(self.file, json.dumps(document, indent=2) + "\n", mode=0o600)

    def _helper_token(self, host: str) -> str | None:
        try:
            token = json.loads(self._ask_helper("get", host)).get("token")
        except (ValueError, AttributeError):
            raise error(
                "Invalid reply from the credentials helper", f'"{self.helper[0]}" must print a JSON object.'
            ) from None
        return token if isinstance(token, str) else None

    def _ask_helper(self, verb: str, host: str, given: str = "") -> str:
        done = ask_program(self.workdir, [str(self._helper_program()), *self.helper[1:], verb, host], given)
        if done.returncode:
            raise error(f"The credentials helper failed to {verb} the token for {host}", done.stderr.strip())
        return done.stdout

    def _helper_program(self) -> Path:
        name, plugins = f"terraform-credentials-{self.helper[0]}", user_folder(self.workdir) / "plugins"
        for folder in (plugins, plugins / current_platform()):
            for path in sorted(folder.glob("terraform-credentials-*"), reverse=True):
                if path.name.partition("_v")[0].removesuffix(".exe") == name:
                    return path
        raise error("Credentials helper not found", f"Put a program named {name} in {plugins}.")
