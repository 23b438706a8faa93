"""Finds the units that serve several environments, among which `get_env` chooses.

Such a unit can be rendered only for the values that the variables have now. The others are in some CI
system's settings, so nothing can be shown of them.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from trueup.base.diagnostics import TrueupError
from trueup.repository.folders import is_code_file
from trueup.repository.terragrunt.renderings import Renderings
from trueup.repository.variants import NAMES_ENVIRONMENT, is_named_for_environment, label, same_label
from trueup.run.other_units import without_inputs
from trueup.run.terragrunt.files import UNIT_FILES, TerragruntFiles
from trueup.run.terragrunt.rendering import Rendering, render_other
from trueup.state.backends.choice import LOCATING_SETTINGS

_CALL = re.compile(r'\bget_env\(\s*"(\w+)"(?:\s*,\s*"([^"$\n]*)")?')
_COMMENT = re.compile(r"^\s*(#|//).*", re.M)
_NAMES_A_COPY = re.compile(r"(.+_)?(region|account|tenant|customer|cluster)(_?(name|id))?", re.I)
_LOCATING_LINE = re.compile(rf"\b(?:{'|'.join(LOCATING_SETTINGS)}|name|organization)\s*=.*")
_HAS_BACKEND = re.compile(r'\bbackend\s*"|\bcloud\s*\{')
# A number, since a variable that is only counted with must not make the rendering fail.
_OTHER_VALUE = "731"


class Selectors:
    """`own` is the unit that the command runs in, if any."""

    def __init__(self, files: TerragruntFiles, env: Mapping[str, str], own: Path | None) -> None:
        self._files = files
        self._env = env
        self._own = own
        self._found: dict[Path, dict[str, str]] = {}
        self._renderings: dict[tuple[bool, frozenset[str]], Mapping[Path, Rendering | None]] = {}

    def of(self, unit: Path) -> dict[str, str]:
        """The variables that choose a unit's environment, each with the value that it has now."""
        if unit not in self._found:
            self._found[unit] = self._find(unit)
        return self._found[unit]

    def is_for_one(self, unit: Path, path: Path) -> bool:
        """Whether the variables choose a file, as they do `dev.yaml` with "${local.env}.yaml"."""
        values = self.of(unit).values()
        if is_code_file(path) or path.name in UNIT_FILES:
            return not values
        parts = [part.partition(".")[0] for part in Path(os.path.relpath(path, unit)).parts]
        # One that is named outright may be read in any environment, such as for defaults.
        return all(
            value in filter(None, parts)
            and not self._files.mention(f"{value}{path.suffix}")
            and not self._files.mention(f"{value}/")
            for value in values
        )

    def _find(self, unit: Path) -> dict[str, str]:
        values = {
            name: self._env.get(name, default)
            for (name, default), folders in self._calls.items()
            if any(map(unit.is_relative_to, folders))
        }
        place = os.path.relpath(unit, self._files.top)
        if is_named_for_environment(place):
            # Its folder says which environment it is, so a prefix for the bucket makes no second one.
            certain = []
            values = {
                name: value
                for name, value in values.items()
                if (NAMES_ENVIRONMENT.fullmatch(name) or _NAMES_A_COPY.fullmatch(name))
                and not any(same_label(label(value), label(part)) for part in Path(place).parts)
            }
        else:
            # The state may follow these in ways that no trial shows, such as through the credentials.
            certain = list(filter(NAMES_ENVIRONMENT.fullmatch, values))
        if not certain and values and self._move_the_state(unit, frozenset(values)):
            certain = [name for name in values if self._move_the_state(unit, frozenset([name]))] or [*values]
        return {name: values[name] for name in sorted(certain)}

    @cached_property
    def _calls(self) -> dict[tuple[str, str], set[Path]]:
        """For each call's variable and default, the folders in and under which units may make it."""
        calls: dict[tuple[str, str], set[Path]] = {}
        for path, text in self._files.texts.items():
            if found := _CALL.findall(_COMMENT.sub("", text or "")):
                folders = {reader.parent for reader in self._files.with_readers([path])}
                for call in found:
                    calls.setdefault(call, set()).update(folders)
        return calls

    def _move_the_state(self, unit: Path, names: frozenset[str]) -> bool:
        """A unit that fails with other values looks something up by them, so that counts too."""
        now, other = (self._rendering(unit, changed) for changed in (frozenset[str](), names))
        return not now or not other or _state_place(now) != _state_place(other)

    def _rendering(self, unit: Path, changed: frozenset[str]) -> Rendering | None:
        key = unit == self._own, changed
        if key not in self._renderings:
            read = {name: self._env[name] for name, _ in self._calls if name in self._env}
            env = without_inputs(self._env) | read | dict.fromkeys(changed, _OTHER_VALUE)
            self._renderings[key] = {}
            with suppress(TrueupError):
                self._renderings[key] = (
                    {unit: render_other(self._files, unit, env, {})}
                    if unit == self._own
                    else Renderings(self._files, env).of_all({})
                )
        return self._renderings[key].get(unit)


def _state_place(rendering: Rendering) -> list[object]:
    """All that says where a unit's state is, and nothing of how to sign in there."""
    config = (rendering.settings.get("remote_state") or {}).get("config")
    if isinstance(config, dict):
        config = [config.get(name) for name in (*LOCATING_SETTINGS, "workspaces", "organization")]
    generated = (block["contents"] for block in rendering.generated.values())
    lines = [_LOCATING_LINE.findall(text) for text in generated if _HAS_BACKEND.search(text)]
    workspace = rendering.extra_arguments("plan")[1].get("TF_WORKSPACE")
    return [config, lines, rendering.extra_arguments("init")[0], workspace]
