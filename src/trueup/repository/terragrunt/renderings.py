"""The renderings of other units, each made once for all the jobs of a command."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from trueup.base.diagnostics import TrueupError
from trueup.config.settings.terragrunt import SEARCH_VARIABLE
from trueup.repository.folders import is_code_file
from trueup.repository.recall import recalled
from trueup.run.terragrunt.files import UNIT_FILES, TerragruntFiles
from trueup.run.terragrunt.rendering import Edits, Rendering, render_all, render_other

_Key = tuple[Path, frozenset[tuple[Path, str]]]
"""A unit, and the edits that Terragrunt may read for it."""

_SAY_WHERE_IT_RUNS = SEARCH_VARIABLE, "PWD", "OLDPWD"
_MOST_RENDERED_APART = 4


class Renderings:
    """A unit that Terragrunt can't render has None."""

    def __init__(self, files: TerragruntFiles, env: Mapping[str, str]) -> None:
        self._files = files
        self._env = env
        self._is_read = cache(self._may_be_read)
        self._owner = cache(self._only_reader)
        self._has_run: set[frozenset[tuple[Path, str]]] = set()

    def of(self, unit: Path, edits: Edits) -> Rendering | None:
        """The first unit asked about often objects, so it is rendered alone. The rest share a run."""
        if (key := self._key(unit, edits)) not in self._known:
            read = self._read(edits)
            is_first = frozenset(read.items()) not in self._has_run
            self._has_run.add(frozenset(read.items()))
            # Where earlier jobs have rendered most of them, only those that were edited since are missing.
            missing = self._missing(edits)
            if is_first or len(missing) <= min(_MOST_RENDERED_APART, len(self._files.units) // 4):
                self._known[key] = None
                with suppress(TrueupError):
                    self._known[key] = render_other(self._files, unit, self._env, read)
            else:
                self.of_all(edits)
        return self._known.get(key)

    def of_all(self, edits: Edits) -> dict[Path, Rendering | None]:
        if missing := self._missing(edits):
            made: dict[Path, Rendering] = {}
            with suppress(TrueupError):
                made = render_all(self._files, self._env, self._read(edits))
            self._known.update({self._key(unit, edits): made.get(unit) for unit in missing})
        return {unit: self._known[self._key(unit, edits)] for unit in self._files.units}

    def open_to(self, unit: Path, edits: Edits) -> Edits:
        """The edits without those to the other units' own files, unless a unit may read such a file."""
        return {path: text for path, text in edits.items() if self._owner(path) in (None, unit)}

    @cached_property
    def _known(self) -> dict[_Key, Rendering | None]:
        unread = [name for name in _SAY_WHERE_IT_RUNS if not self._files.mention(name)]
        env = frozenset((name, text) for name, text in self._env.items() if name not in unread)
        return recalled((Renderings, self._files.top, env), dict)

    def _missing(self, edits: Edits) -> list[Path]:
        return [unit for unit in self._files.units if self._key(unit, edits) not in self._known]

    def _key(self, unit: Path, edits: Edits) -> _Key:
        return unit, frozenset(self._read(self.open_to(unit, edits)).items())

    def _read(self, edits: Edits) -> Edits:
        return {path: text for path, text in edits.items() if self._is_read(path)}

    def _may_be_read(self, path: Path) -> bool:
        """A root module's own files are often what is edited, and Terragrunt reads those only to generate."""
        return not is_code_file(path) or self._files.mention(f'{path.name}")')

    def _only_reader(self, path: Path) -> Path | None:
        return path.parent if path.name in UNIT_FILES and not self._files.may_read_units else None
