"""Whether a folder with code, which nothing calls, is a root.

A folder that is taken for a root by mistake gets real objects that nobody asked for, and one that is left
out by mistake is only not applied. So the evidence is weighed from the strongest down:

1. Settings that claim it, objects in its own state, or a root that reads that state.
2. Where it lies. Examples and fixtures are written to look just like roots, so nothing else counts for them.
3. What a root has and a module lacks: a backend, a provider's configuration, a lock file, variables' values.
4. With none of that, it is a root only if its files and the folders around it give no reason for doubt.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from trueup.base.diagnostics import Source, TrueupError
from trueup.config.files import parse_file
from trueup.repository.folders import Folders

_SAMPLES = re.compile(r"_*(examples?|samples?|(test[-_]?)?fixtures?|test[-_]?data|tests)_*", re.I)
_NAMED_AS_SAMPLE = re.compile(r"(.*[-_])?(example|sample)s?([-_].*)?", re.I)
_COLLECTIONS = re.compile(
    r"_*(archived?|blueprints|components|demos?|deprecated|docs?|libs?|library|snippets|templates|vendor)",
    re.I,
)
_MODULES = re.compile(r"(.*[-_])?modules|module", re.I)
_ENVIRONMENTS = re.compile(r"dev(elopment)?|stag(e|ing)|pro?d(uction)?|live|qa|uat|sandbox", re.I)
_ROOT_FILES = re.compile(r"\.terraform\.lock\.hcl|.*\.tfvars(\.json)?|.*\.tfbackend")
_MAY_HOLD_SIGNS = re.compile(r"\b(backend|cloud|provider)\b[^=\n]*[{:]|terraform_remote_state")
_STATE_PATH = re.compile(r'"(?:\$\{path\.(?:module|root)\}/)?([^"$\n\0]*)/terraform\.tfstate\b')


class Evidence:
    """`candidates` are the uncalled folders under `top`. `claimed` are those that settings make roots."""

    def __init__(
        self, folders: Folders, top: Path, candidates: Collection[Path], claimed: Collection[Path]
    ) -> None:
        self._folders = folders
        self._top = top
        self._signs = {folder: set(self._read_signs(folder)) for folder in candidates}
        likely = [
            folder
            for folder in candidates
            if folder in claimed or not self._misplaced(folder) or has_objects(folder)
        ]
        self._claimed = {*claimed, *(state for folder in likely for state in self._states_read(folder))}
        self._remote = next((folder for folder in likely if "remote state" in self._signs[folder]), None)
        self._callers = {
            module: root for root in likely for module in folders.with_modules(root) if module != root
        }
        self._used_from_outside = {
            module
            for root in likely
            for module in folders.with_modules(root)
            if not root.is_relative_to(module)
        }
        self._shown_by_examples = {
            module
            for example in candidates
            if example not in likely
            for module in folders.with_modules(example)
            if module != example and example.is_relative_to(module)
        }

    def doubt(self, folder: Path) -> str | None:
        """Why a candidate is not taken for a root, as a clause, or None if it is one."""
        reason = None if folder in self._claimed else self._doubt_from_code(folder)
        return reason if reason and not has_objects(folder) else None

    def _doubt_from_code(self, folder: Path) -> str | None:
        if (reason := self._misplaced(folder) or self._shows_its_module(folder)) or self._signs[folder]:
            return reason
        lack = "it has no backend, state, provider block, lock file or variables file"
        if {"variables", "outputs"} <= {file.stem for file in self._folders.code_files(folder)}:
            return f"{lack}, and has a module's variables.tf and outputs.tf"
        for module, caller in self._callers.items():
            is_beside = module.parent == folder.parent and not caller.is_relative_to(module.parent)
            if is_beside or (folder.is_relative_to(module) and not caller.is_relative_to(module)):
                return f"{lack}, and lies {'beside' if is_beside else 'in'} the module {self._name(module)}"
        for place in (folder, *folder.parents):
            if place in self._shown_by_examples:
                return f"{lack}, and lies in the module {self._name(place)}"
            is_collection = place != folder and _COLLECTIONS.fullmatch(place.name)
            if self._top in place.parents and (is_collection or _NAMED_AS_SAMPLE.fullmatch(place.name)):
                return f"{lack}, and folders named like {self._name(place)} seldom hold roots"
        if self._remote:
            return f"{lack}, while {self._name(self._remote)} keeps its state in a backend"
        return None

    def _shows_its_module(self, folder: Path) -> str | None:
        """Why a folder is an example by another name: it calls the module around it, which others use."""
        if "backend" in self._signs[folder]:
            return None
        for module in self._folders.with_modules(folder):
            if module in folder.parents and module in self._used_from_outside:
                return f"it lies in the module {self._name(module)} and calls it, and has no backend or state"
        return None

    def _misplaced(self, folder: Path) -> str | None:
        """Why the names on a folder's path say that it is no root."""
        for place in (folder, *folder.parents):
            is_below_top = place != self._top and place.is_relative_to(self._top)
            if is_below_top and _SAMPLES.fullmatch(place.name):
                return f"{self._name(place)} is for examples or tests"
            if "backend" not in self._signs[folder]:
                if is_below_top and _is_test_folder(place):
                    return f"{self._name(place)} is for tests, and it has no backend or state"
                if (is_below_top and _MODULES.fullmatch(place.name)) or self._top.name == "modules":
                    return "it is among the modules, and has no backend or state"
        return None

    def _read_signs(self, folder: Path) -> Iterator[str]:
        with suppress(OSError):
            yield from ("file" for name in os.listdir(folder) if _ROOT_FILES.fullmatch(name))
        for source in self._folders.sources(folder):
            try:
                yield from _signs_in(source) if _MAY_HOLD_SIGNS.search(source.text) else ()
            except TrueupError:
                # A mistake in a root must fail the stack, and not take that root out of it.
                yield "backend" if re.search(r'\b(backend\s*"|cloud\s*\{)', source.text) else "mistake"

    def _states_read(self, root: Path) -> Iterator[Path]:
        for folder in self._folders.with_modules(root):
            for source in self._folders.sources(folder):
                if "terraform_remote_state" in source.text:
                    yield from (
                        Path(os.path.realpath(root / path)) for path in _STATE_PATH.findall(source.text)
                    )

    def _name(self, folder: Path) -> str:
        return os.path.relpath(folder, self._top)


def _signs_in(source: Source) -> Iterator[str]:
    for block in parse_file(source).content({"terraform": 0, "provider": 1, "data": 2}).blocks:
        if block.type == "provider" or block.labels[:1] == ("terraform_remote_state",):
            yield block.type
        elif block.type == "terraform":
            for inner in block.body.content({"backend": 1, "cloud": 0}).blocks:
                if inner.type in ("backend", "cloud"):
                    # Modules for Terragrunt have an empty backend block, so only settings count in full.
                    attributes, blocks = inner.body.content({})
                    yield "backend" if attributes or blocks else "partial backend"
                    yield "local state" if inner.labels == ("local",) else "remote state"


def may_be_root(folder: Path, folders: Folders, top: Path, is_called: bool) -> bool:
    """Whether a folder may have objects of its own, though a stack might not be sure enough to run it."""
    if has_objects(folder):
        return True
    if is_called:
        return folders.has_backend(folder)
    places = [place for place in (folder, *folder.parents) if top in place.parents]
    if any(_SAMPLES.fullmatch(place.name) for place in places):
        return False
    is_misplaced = any(_MODULES.fullmatch(place.name) or _is_test_folder(place) for place in places)
    return not is_misplaced or folders.has_backend(folder)


def has_objects(folder: Path, in_any_workspace: bool = True) -> bool:
    """Whether a local state in the folder holds anything, so that it has been applied as a root."""
    others = folder.glob("terraform.tfstate.d/*/terraform.tfstate") if in_any_workspace else ()
    for file in (folder / "terraform.tfstate", *others):
        with suppress(OSError):
            if re.search(rb'"(instances|encrypted_data)"', file.read_bytes()):
                return True
    return False


def _is_test_folder(folder: Path) -> bool:
    """Beside "dev" or "prod", a folder named "test" is one more environment."""
    return folder.name == "test" and not any(map(_ENVIRONMENTS.fullmatch, os.listdir(folder.parent)))
