"""Starting the `terragrunt` program, and the stand-in that it runs in place of Terraform."""

from __future__ import annotations

import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from trueup.base.diagnostics import error
from trueup.version import TERRAFORM_VERSION

_LINES_QUOTED = 30


def command_line(env: Mapping[str, str], command: str, *words: str) -> list[str]:
    """A Terragrunt command that asks nothing, and logs only what needs attention."""
    program = shutil.which("terragrunt", path=env.get("PATH"))
    if not program:
        raise error(
            "Terragrunt is not installed",
            "Only terragrunt can evaluate a terragrunt.hcl. Put version 1.0 or later on PATH.",
        )
    quiet = "--non-interactive", "--no-color", "--no-tips", "--log-level=warn", "--log-format=bare"
    return [program, command, *quiet, *words]


def ask(words: Sequence[str], folder: Path, env: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    """Run a command that only prints. The caller judges how it ended."""
    return subprocess.run(
        command_line(env, *words),
        cwd=folder,
        env=environment_in(folder, env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def environment_in(folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    """The user's environment, without what would send Terragrunt to another folder or to all of them."""
    elsewhere = "TG_WORKING_DIR", "TERRAGRUNT_WORKING_DIR", "TG_ALL", "TG_GRAPH"
    return {name: text for name, text in env.items() if name not in elsewhere} | {"PWD": str(folder)}


def last_words(lines: Sequence[str]) -> str:
    """The end of what Terragrunt printed, for the detail of an error."""
    return "\n".join([f"  {line.rstrip()}" for line in lines if line.strip()][-_LINES_QUOTED:])


def write_tool(folder: Path, program: Sequence[str]) -> Path:
    """A script for `--tf-path`. It tells Terragrunt the version, and gives all else to `program`."""
    path = folder / "trueup"
    version = f'[ "$1" = -version ] && echo "Terraform v{TERRAFORM_VERSION}" && exit'
    path.write_text(f'#!/bin/sh\n{version}\nexec {shlex.join(program)} "$@"\n')
    path.chmod(0o700)
    return path
