"""Reading a provisioner's arguments out of its configuration."""

from pathlib import Path
from typing import Any

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.values.json import to_plain
from trueup.values.value import Value


def given_arguments(config: Value) -> dict[str, Any]:
    """The arguments that are set, as plain data."""
    return {name: found for name, found in to_plain(config).items() if found is not None}


def require_one_of(config: Value, provisioner: str, names: tuple[str, ...]) -> None:
    """An unknown argument may yet turn out to be null, so it counts neither way."""
    values = [config.data[name] for name in names]
    if sum(value.is_present for value in values) > 1 or all(value.is_null for value in values):
        choices = f"{', '.join(names[:-1])} and {names[-1]}"
        raise error(f"Invalid {provisioner} provisioner configuration", f"Set exactly one of {choices}.")


def local_path(text: str, workdir: Workdir) -> Path:
    return workdir.home / text[2:] if text == "~" or text.startswith("~/") else workdir.root / text
