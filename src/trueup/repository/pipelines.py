"""How a repository runs its roots from outside their folders, going by its text.

A variable with a default looks settled to whoever reads only a root's files, though a CI job may set it.
Likewise a root that OpenTofu last applied may still be planned by Terraform.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from trueup.repository.folders import Folders, is_variables_file

_LARGEST_FILE = 1 << 20
_NOT_SEARCHED = {".git", ".terraform", ".terragrunt-cache", ".trueup", ".venv", "node_modules"}
_RUNS_COMMANDS = re.compile(
    r".*\.(ya?ml|sh|bash|ps1|mk|env|groovy)|\.env.*|(gnu)?makefile|\.?justfile|jenkinsfile.*", re.I
)
_GIVEN = re.compile(r"""\bTF_VAR_(\w+)|(?<!\w)-var[= ]+\\?["']?([\w-]+)=""")
_RUNS_TERRAFORM = re.compile(
    r"^(?![ \t]*#).*?(\bhashicorp/(setup-)?terraform(?![\w-])"
    r"|(?<![\w.-])terraform +(-chdir=|(init|validate|plan|apply|test)\b))",
    re.M,
)
_PINS_TERRAFORM = re.compile(r'^terraform[ \t=]+"?(\d|latest)', re.M)
_VERSION_FILES = (".tool-versions", "mise.toml", ".mise.toml")
_ASSIGNED = re.compile(r'^[ \t{]*"?([\w-]+)"?[ \t]*[=:]', re.M)


class Pipelines:
    """The workflows, scripts and loose variables files under a folder."""

    def __init__(self, top: Path, folders: Folders) -> None:
        self._top = top
        self._folders = folders

    @cached_property
    def variables(self) -> set[str]:
        """Those that a workflow or a script gives with `TF_VAR_` or `-var`."""
        texts = (_text(file) for file in self._files if _RUNS_COMMANDS.fullmatch(file.name))
        return {in_env or in_flag for text in texts for in_env, in_flag in _GIVEN.findall(text)}

    @cached_property
    def runs_terraform(self) -> bool:
        """Whether a workflow or a script runs Terraform, or a version manager's file asks for it."""
        return any(
            file.name == ".terraform-version"
            or (file.name in _VERSION_FILES and _PINS_TERRAFORM.search(_text(file)))
            or (_RUNS_COMMANDS.fullmatch(file.name) and _RUNS_TERRAFORM.search(_text(file)))
            for file in self._files
        )

    @cached_property
    def loose_variables(self) -> set[str]:
        """Those in the variables files that lie in no root, and so may be given to any."""
        files = (file for file in self._files if is_variables_file(file) and not self._is_in_a_root(file))
        return {name for file in files for name in _ASSIGNED.findall(_text(file))}

    def _is_in_a_root(self, file: Path) -> bool:
        return any(self._folders.code_files(f) for f in file.parents if f.is_relative_to(self._top))

    @cached_property
    def _files(self) -> list[Path]:
        return list(self._walk())

    def _walk(self) -> Iterator[Path]:
        for folder, inner, names in os.walk(self._top):
            inner[:] = [name for name in inner if name not in _NOT_SEARCHED]
            yield from (Path(folder, name) for name in names)


def _text(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return stream.read(_LARGEST_FILE).decode("utf-8-sig", errors="replace")
    return ""
