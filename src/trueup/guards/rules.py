"""The guards in force, and how a saved plan keeps those that it was made under."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from os.path import normpath, relpath
from pathlib import Path
from typing import Any, NamedTuple

from trueup.base.workdir import Workdir
from trueup.config.settings.file import Settings
from trueup.config.settings.terragrunt import terragrunt_copy


class Bundle(NamedTuple):
    """Rego and data files that are loaded together, and the packages in them whose rules are run."""

    paths: tuple[Path, ...]
    namespaces: tuple[str, ...]


class Checker(NamedTuple):
    """A program that is handed the plan's JSON."""

    command: tuple[str, ...]
    folder: Path
    """Where it runs: beside the settings that name it, since all their paths start there."""


@dataclass(frozen=True)
class Guards:
    types: frozenset[str] = frozenset()
    workspaces: frozenset[str] = frozenset()
    policies: tuple[Bundle, ...] = ()
    checkers: tuple[Checker, ...] = ()

    @classmethod
    def of(cls, settings: Settings) -> Guards:
        """Those of every file together. No file can lift what another sets."""
        guards = cls()
        for file in settings.files:
            policy = file.policy
            guards |= cls(
                frozenset(file.protect.types),
                frozenset(file.protect.workspaces),
                (Bundle(policy.paths, policy.namespaces),) if policy and policy.paths else (),
                (Checker(policy.command, file.path.parent),) if policy and policy.command else (),
            )
        return guards

    def __or__(self, other: Guards) -> Guards:
        return Guards(
            self.types | other.types,
            self.workspaces | other.workspaces,
            tuple(dict.fromkeys(self.policies + other.policies)),
            tuple(dict.fromkeys(self.checkers + other.checkers)),
        )

    def encode(self, workdir: Workdir) -> dict[str, Any]:
        """Paths are kept from the root or its Terragrunt unit, since a plan is often applied elsewhere."""
        unit = _terragrunt_unit(workdir)
        root = unit or workdir.root
        return {
            "from_unit": unit is not None,
            "types": sorted(self.types),
            "workspaces": sorted(self.workspaces),
            "policies": [[[relpath(path, root) for path in paths], names] for paths, names in self.policies],
            "checkers": [[command, relpath(folder, root)] for command, folder in self.checkers],
        }

    @classmethod
    def decode(cls, data: Mapping[str, Any], workdir: Workdir) -> Guards:
        root = (_terragrunt_unit(workdir) if data.get("from_unit") else None) or workdir.root

        def place(name: str) -> Path:
            return Path(normpath(root / name))

        return cls(
            frozenset(data["types"]),
            frozenset(data["workspaces"]),
            tuple(Bundle(tuple(map(place, paths)), tuple(names)) for paths, names in data["policies"]),
            tuple(Checker(tuple(command), place(folder)) for command, folder in data["checkers"]),
        )


def _terragrunt_unit(workdir: Workdir) -> Path | None:
    copy = terragrunt_copy(workdir.root, workdir.env)
    return copy.unit.resolve() if copy and copy.unit else None
