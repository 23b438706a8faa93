"""The unit that a root is Terragrunt's copy of: where its files are, and what edits do to its inputs."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from trueup.base.diagnostics import TrueupError, error
from trueup.base.workdir import Workdir
from trueup.config.loading.inputs import VariableFlag
from trueup.config.settings.terragrunt import folder_digest
from trueup.run.terragrunt import passed_secrets
from trueup.run.terragrunt.arguments import variable_flags
from trueup.run.terragrunt.files import UNIT_FILES, TerragruntFiles, repository_top
from trueup.run.terragrunt.rendering import Edits, Rendering, escaped, is_marked, render_unit, variable_text
from trueup.run.terragrunt.tracing import Traced, trace_unit
from trueup.secrets.known import current
from trueup.secrets.learning import learn_declared
from trueup.values import json
from trueup.values.value import Value, string

_CODE = ".tf", ".tofu", ".tf.json", ".tofu.json"
# A new file of these names speaks of the module's own code. Any other is for this unit alone.
_BELONG_TO_THE_MODULE = "moved.tf", "variables.tf"


class Unit:
    """Names are from the root, which lies in the copy. Terragrunt is run only when it has to be."""

    def __init__(self, workdir: Workdir, copy: Path, folder: Path) -> None:
        """`copy` is where Terragrunt put the source, and `folder` has the unit's own file."""
        self.folder = Path(os.path.realpath(folder))
        self.files = TerragruntFiles(repository_top(self.folder))
        self.sensitive_outputs: dict[Path, list[Value] | None] = {}
        """Those of each dependency whose state was looked for, or None if it could not be read."""
        self._workdir = workdir
        self._copy = copy
        self._named_folder = folder
        self._renderings: dict[frozenset[tuple[Path, str]], Rendering | TrueupError] = {}
        self._originals: dict[str, Path | str] = {}

    def rendering(self, overlay: Mapping[str, str] | None = None) -> Rendering:
        """The unit's configuration with these files edited. It raises if there is none."""
        edits = self.edits(overlay or {})
        if (key := frozenset(edits.items())) not in self._renderings:
            try:
                self._renderings[key] = render_unit(self.files, self.folder, self._workdir.env, edits)
            except TrueupError as problem:
                self._renderings[key] = problem
        if isinstance(rendering := self._renderings[key], TrueupError):
            raise rendering
        return rendering

    def edits(self, overlay: Mapping[str, str]) -> Edits:
        """The part of an overlay that Terragrunt may read."""
        edits = {self.real_path(name): text for name, text in overlay.items() if not name.endswith(_CODE)}
        of_others = [path for path in edits if path.name in UNIT_FILES and path.parent != self.folder]
        for path in of_others if of_others and not self.files.may_read_units else ():
            del edits[path]
        return edits

    def plan_arguments(self, command: str = "") -> tuple[list[VariableFlag], dict[str, str]]:
        """The variables and environment that `extra_arguments` give to a plan, and not to this command."""
        if not self.files.mention("extra_arguments"):
            return [], {}
        words, env = self.rendering().extra_arguments("plan", but_not=command)
        flags = variable_flags(words)
        if is_marked([[flag.text for flag in flags], env]):
            raise error(
                "Unsupported extra_arguments",
                "What the unit adds to a plan comes from a dependency's outputs. Only Terragrunt can pass "
                f'those. Add "{command or "drift"}" to the commands of that block.',
            )
        return flags, env

    # What is secret in what Terragrunt passed.

    @cached_property
    def traced(self) -> Traced:
        return trace_unit(self.files, self.folder, self._workdir.env)

    def learn_secrets(self, flags: Sequence[VariableFlag]) -> set[str]:
        """Tell the run the secret texts, as if each were a sensitive variable, and return them."""
        texts = self._unflagged_secrets.union(passed_secrets.in_flags(self.traced, flags))
        for text in texts:
            learn_declared(string(text))
        current().code.leave_out(self._generated_secrets)
        return texts

    def learn_plan_secrets(self, flags: Sequence[VariableFlag]) -> None:
        """Learn those that `extra_arguments` give to a plan, if this command was not given them.

        The state and a saved plan hold them all the same. It raises if the unit can't be rendered.
        """
        traced = self.traced
        lacks_flags = traced.argument.has_secret and not any(passed_secrets.in_flags(traced, flags))
        lacks_names = traced.env_vars.parts.keys() - self._workdir.env.keys()
        if lacks_flags or traced.env_vars.is_secret or (traced.env_vars.has_secret and lacks_names):
            words, env = self.rendering().extra_arguments("plan")
            flagged = passed_secrets.in_flags(traced, variable_flags(words))
            for text in (*flagged, *passed_secrets.in_environment(traced, env)):
                learn_declared(string(text))

    @cached_property
    def _generated_secrets(self) -> Mapping[str, list[str]]:
        return passed_secrets.in_generated_files(self.traced, self._workdir.root)

    @cached_property
    def _unflagged_secrets(self) -> set[str]:
        passed = set(passed_secrets.in_environment(self.traced, self._workdir.env))
        return passed.union(*self._generated_secrets.values())

    # Where files really are.

    def real_path(self, name: str) -> Path:
        """The file that an edit to this name is written to. One with no original stands for itself."""
        original = self._original(name)
        return Path(os.path.realpath(original if isinstance(original, Path) else self._workdir.root / name))

    def shown_name(self, name: str) -> str:
        """A file's name for someone in the unit's folder. One that is only in the copy keeps its own."""
        path = self.real_path(name)
        return name if path.is_relative_to(self._copy) else os.path.relpath(path, self.folder)

    def obstacle(self, name: str) -> str | None:
        """For a file that Terragrunt generates, where it comes from, as a clause."""
        original = self._original(name)
        return original if isinstance(original, str) else None

    def with_all_names(self, overlay: Mapping[str, str]) -> dict[str, str]:
        """An overlay in which each file is there as itself and as its copy, whichever was given."""
        root, whole = self._workdir.root, dict(overlay)
        for name, text in overlay.items():
            real = self.real_path(name)
            copies = (os.path.relpath(copy, root) for copy in self._copies(real))
            names = [
                str(real),
                os.path.relpath(real, root),
                *(n for n in copies if self.real_path(n) == real),
            ]
            whole |= dict.fromkeys(names, text)
        return whole

    def _copies(self, real: Path) -> Iterator[Path]:
        for original, copy in (self.folder, self._workdir.root), (self._source, self._copy):
            if original and real.is_relative_to(original):
                yield copy / real.relative_to(original)

    def _original(self, name: str) -> Path | str:
        if name not in self._originals:
            try:
                self._originals[name] = self._find_original(name)
            except TrueupError:
                self._originals[name] = self._workdir.root / name
        return self._originals[name]

    def _find_original(self, name: str) -> Path | str:
        root = self._workdir.root
        path = Path(os.path.normpath(root / name))
        if not path.is_relative_to(self._copy) or path.is_relative_to(self._workdir.data_dir):
            return path
        own = self.folder / path.relative_to(root) if path.is_relative_to(root) else None
        if own and _are_alike(own, path):
            return own
        shared = self._source and self._source / path.relative_to(self._copy)
        if shared and _are_alike(shared, path):
            return shared
        if not os.path.lexists(path):
            if shared and (path.name in _BELONG_TO_THE_MODULE or not own):
                return shared
            return own if own and (shared or not self.rendering().source) else path
        for label, block in self.rendering().generated.items():
            if root / block["path"] == path:
                return f'{name} is written by Terragrunt, from the block generate "{label}"'
        return path

    @cached_property
    def _source(self) -> Path | None:
        """The local folder that was copied. The copy is named by a digest of it, which settles any doubt."""
        given = self._workdir.env.get("TG_SOURCE", "").partition("//")[0]
        named = [self._named_folder, Path(os.path.normpath(self._named_folder / given))]
        with suppress(TrueupError):
            if source := self.rendering().source:
                spelt = self._named_folder / os.path.relpath(source[0], self.folder)
                named += source[0], Path(os.path.normpath(spelt))
        matching = (folder for folder in named if folder_digest(f"file://{folder}") == self._copy.name)
        return next((Path(os.path.realpath(folder)) for folder in matching), None)

    # What edits do to the inputs.

    def environment(self, overlay: Mapping[str, str]) -> Mapping[str, str]:
        """The environment that Terragrunt would give after these edits. It raises if that can't be told."""
        env = dict(self._workdir.env)
        if not self.edits(overlay):
            return env
        before, after = self.rendering(), self.rendering(overlay)
        if changed := before.other_differences(after):
            raise error("The edit changes more than the unit's inputs", f"It changes {', '.join(changed)}.")
        for name in before.inputs.keys() | after.inputs.keys():
            old, new = escaped(before.inputs.get(name)), escaped(after.inputs.get(name))
            variable = f"TF_VAR_{name}"
            if old == new and type(old) is type(new):
                continue
            try:
                text = env.pop(variable, None)
                given = text if text is None or isinstance(old, str) else json.loads(text)
                if (value := _carried_over(given, old, new)) is not None:
                    env[variable] = variable_text(value)
            except ValueError:
                raise error(
                    "The edit's effect on an input can't be told",
                    f'"{name}" also rests on a dependency, a program or the environment variable {variable}.',
                ) from None
            if "\0" in env.get(variable, ""):
                detail = f'"{name}" would hold a NUL character, which no environment variable can.'
                raise error("Terragrunt could not pass the input", detail)
        return env


def _carried_over(given: Any, old: Any, new: Any) -> Any:
    """The real value of an input, changed as its rendering has changed. Marks stand for parts of `given`."""
    if old == new:
        return given
    if isinstance(given, dict) and isinstance(old, dict) and isinstance(new, dict):
        changed = {key for key in old.keys() | new.keys() if key not in old or old[key] != new.get(key, ...)}
        if not is_marked(list(changed)):
            kept = {key: item for key, item in given.items() if key not in changed}
            return kept | {
                key: _carried_over(given.get(key), old.get(key), new[key]) for key in new if key in changed
            }
    elif isinstance(given, list) and isinstance(old, list) and isinstance(new, list):
        if len(given) == len(old) == len(new):
            return [_carried_over(*items) for items in zip(given, old, new, strict=True)]
        if len(given) == len(old):
            return [
                given[old.index(item)] if item in old else _carried_over(None, None, item) for item in new
            ]
    elif given == old and not is_marked(new):
        return new
    raise ValueError


def _are_alike(original: Path, copy: Path) -> bool:
    with suppress(OSError):
        return original.read_bytes() == copy.read_bytes()
    return False
