"""The units under a folder, with what each depends on and reads."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.repository.terragrunt import program


class Listed(NamedTuple):
    """A unit as `terragrunt find` tells of it."""

    dependencies: tuple[Path, ...]
    reads: tuple[Path, ...]
    """The files that its `include` and `locals` blocks read."""
    includes: tuple[Path, ...]
    excluded_from: frozenset[str]
    """Those of plan, apply and destroy that an `exclude` block keeps from it."""


def list_units(top: Workdir) -> dict[Path, Listed]:
    """In Terragrunt's order. As in any run of Terragrunt, the units' `run_cmd` calls in `locals` are made."""
    entries = _find(top, "--dag", "--dependencies", "--include", "--reading", "--exclude")
    excluding = any(entry.get("exclude", {}).get("if") for entry in entries.values())
    commands = ("plan", "apply", "destroy") if excluding else ()
    queues = {command: _find(top, f"--queue-construct-as={command}") for command in commands}
    return {
        folder: Listed(
            tuple(_path(top, name) for name in entry.get("dependencies", ())),
            tuple(_path(top, name) for name in entry.get("reading", ())),
            tuple(_path(top, name) for name in entry.get("include", {}).values()),
            frozenset(command for command, queue in queues.items() if folder not in queue),
        )
        for folder, entry in entries.items()
    }


def _find(top: Workdir, *flags: str) -> Mapping[Path, Any]:
    done = program.ask(["find", "--json", *flags], top.root, top.env)
    # A program that `run_cmd` starts may print before the list does.
    start = done.stdout.rfind("\n[") + 1
    try:
        entries = None if done.returncode else json.loads(done.stdout[start:])
    except ValueError:
        entries = None
    if not isinstance(entries, list):
        said = program.last_words(done.stderr.splitlines())
        raise error("Terragrunt can't list the units", f'"terragrunt find" said:\n{said}')
    return {_path(top, entry["path"]): entry for entry in entries if entry["type"] == "unit"}


def _path(top: Workdir, name: str) -> Path:
    return Path(os.path.normpath(top.root / name))
