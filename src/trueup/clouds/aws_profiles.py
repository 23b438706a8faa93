"""The profiles in ~/.aws/config and ~/.aws/credentials, read as the AWS SDK for Go reads them.

The peers and the AWS provider use that SDK. botocore reads the same files by other rules, and a backend that
followed those could sign as another identity than the provider does.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir

Section: TypeAlias = dict[str, str]
"""A setting that is nested under another is named `outer.inner`."""

_KEY_PAIR = {"aws_access_key_id", "aws_secret_access_key"}


class Profiles:
    """`name` is the profile in use, and `chosen` its settings, which are empty if it need not exist."""

    def __init__(self, settings: Mapping[str, Any], workdir: Workdir) -> None:
        env = workdir.env
        configs = _merged(_paths(settings, workdir, "config", "AWS_CONFIG_FILE"))
        credentials = _merged(_paths(settings, workdir, "credentials", "AWS_SHARED_CREDENTIALS_FILE"))
        self._sections = configs
        self._profiles = {"default": configs["default"]} if "default" in configs else {}
        self._profiles |= self.of_kind("profile")
        for name, section in credentials.items():
            _lay_over(self._profiles.setdefault(name, {}), section)
        required = settings.get("profile") or env.get("AWS_PROFILE")
        self.name: str = required or env.get("AWS_DEFAULT_PROFILE") or "default"
        self.chosen = self.named(self.name) if required or self.name in self._profiles else {}

    def named(self, name: str) -> Section:
        if name not in self._profiles:
            raise error(
                "Unknown AWS profile",
                f'The shared files have no profile "{name}". Head it [profile {name}] in the config file, or '
                f"[{name}] in the credentials file.",
            )
        if len(_KEY_PAIR & self._profiles[name].keys()) == 1:
            raise error(
                "Invalid AWS profile",
                f'The profile "{name}" needs both aws_access_key_id and aws_secret_access_key, in one file.',
            )
        return self._profiles[name]

    def of_kind(self, kind: str) -> dict[str, Section]:
        """The config file's sections that are headed `[kind NAME]`, by name."""
        prefix = f"{kind} "
        return {
            heading.removeprefix(prefix): section
            for heading, section in self._sections.items()
            if heading.startswith(prefix)
        }

    def endpoint(self, service: str) -> str | None:
        services = self.of_kind("services").get(self.chosen.get("services", ""), {})
        return services.get(f"{service.replace('-', '_')}.endpoint_url") or self.chosen.get("endpoint_url")


def located(name: str, workdir: Workdir) -> Path:
    """A path in a setting, which may start with `~` and hold variables."""
    name = re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda match: workdir.env.get(match[1] or match[2], ""), name)
    return workdir.home / name[2:] if name.startswith("~/") else workdir.root / name


def _paths(settings: Mapping[str, Any], workdir: Workdir, kind: str, variable: str) -> list[Path]:
    usual = workdir.env.get(variable) or f"~/.aws/{kind}"
    return [located(name, workdir) for name in settings.get(f"shared_{kind}_files") or [usual]]


def _merged(paths: Sequence[Path]) -> dict[str, Section]:
    sections: dict[str, Section] = {}
    for path in paths:
        # A file that can't be read counts as empty.
        with suppress(OSError):
            for heading, section in _parse(path.read_text("utf-8-sig", "replace")).items():
                _lay_over(sections.setdefault(heading, {}), section)
    return sections


def _lay_over(earlier: Section, later: Section) -> None:
    if given := _KEY_PAIR & later.keys():
        # Half a pair must not be completed from another file.
        for name in _KEY_PAIR - given:
            earlier.pop(name, None)
    elif earlier:
        later = {name: value for name, value in later.items() if name != "aws_session_token"}
    earlier |= later


def _parse(text: str) -> dict[str, Section]:
    """No line is an error. A heading that comes again goes on with its section."""
    sections: dict[str, Section] = {}
    section: Section = {}
    last = ""
    for line in text.split("\n"):
        if line.strip()[:1] in ("", "#", ";"):
            continue
        is_indented = line[0] in " \t"
        if heading := re.fullmatch(r"\s*\[([^#;]*)\]\s*([#;].*)?", line):
            section, last = sections.setdefault(" ".join(heading[1].strip().split(None, 1)), {}), ""
        elif setting := re.fullmatch(
            r"(.*?)[=:](.*)", line if is_indented else re.sub(r"[ \t][#;].*", "", line)
        ):
            name, value = setting[1].strip().lower(), re.sub(r"""^(["'])(.*)\1$""", r"\2", setting[2].strip())
            if is_indented and last and not section[last]:
                section[f"{last}.{name}"] = value
            else:
                section[name], last = value, name
        elif is_indented and section.get(last):
            section[last] += f"\n{line.strip()}"
    return sections
