"""Compares each other environment's outline before and after an edit."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from trueup.base.diagnostics import Severity, TrueupError
from trueup.editing.sharing.effects import Effect
from trueup.editing.sharing.outline import Modules, Outline, Outliner, Unsure
from trueup.editing.sharing.terms import Terms, strings_in
from trueup.editing.sharing.units import OtherUnit, UnitSharing
from trueup.repository.folders import Folders, is_code_file, is_variables_file
from trueup.repository.neighbourhood import Neighbour, Neighbourhood
from trueup.repository.opentofu import stored_states, takes_enabled
from trueup.run.code import Code
from trueup.run.root import Root
from trueup.schema import Block

Edits = Mapping[Path, str]
"""New text, by each file's real path."""


class Sharing:
    """What edits made for one root do to the rest of its repository.

    An overlay is what `Code.edited` takes, and is laid over the root's own. The environments named in
    `exempt` are passed over, for a caller that proves the edit there in another way. `schemas` are those
    of any resource types that the caller has at hand.
    """

    def __init__(
        self, root: Root, exempt: Collection[str] = (), schemas: Mapping[str, Block] | None = None
    ) -> None:
        self.root = root
        self.neighbourhood = Neighbourhood(root)
        self._exempt = exempt
        self._edited = cache(lambda overlay: root.code.edited(dict(overlay)))
        self._takes_enabled = cache(self._find_whether_takes_enabled)
        self._terms = Terms()
        self._modules = Modules(root.code, schemas)
        self._comparisons: dict[Neighbour, Comparison] = {}
        self._effects: dict[frozenset[tuple[str, str]], dict[Neighbour, Effect | None]] = {}
        self._changing: set[tuple[Neighbour, frozenset[tuple[str, str]]]] = set()

    def effects(self, overlay: Mapping[str, str]) -> list[Effect]:
        """One for each other environment that reads any of the files."""
        effects = (self.effect(reader, overlay) for reader in self.readers(overlay))
        return [effect for effect in effects if effect]

    def objections(self, overlay: Mapping[str, str]) -> Iterator[Effect]:
        """The effects that make an edit a shared one. Each is worked out only when it is asked for."""
        effects = (self.effect(reader, overlay) for reader in self.readers(overlay))
        return (effect for effect in effects if effect and not effect.is_unchanged)

    def readers(self, names: Iterable[str]) -> list[Neighbour]:
        """The other environments that may read any of these files, which need not exist yet."""
        paths = [self.real_path(name) for name in names]
        shared = self._units.shared(paths)
        roots = self.neighbourhood.readers(shared) if shared else []
        readers = [*(root for root in roots if not self._units.has(root)), *self._units.readers(paths)]
        return [reader for reader in readers if reader.name not in self._exempt]

    def effect(self, reader: Neighbour, overlay: Mapping[str, str]) -> Effect | None:
        """None if it turns out to read none of the files."""
        known = self._effects.setdefault(frozenset(overlay.items()), {})
        if reader not in known:
            known[reader] = self._effect(reader, overlay)
        return known[reader]

    def spares(self, reader: Neighbour, overlay: Mapping[str, str]) -> bool:
        """Whether an environment is shown to be unchanged. It stops at the first change that it meets."""
        key = frozenset(overlay.items())
        known = self._effects.setdefault(key, {})
        if reader not in known and (reader, key) not in self._changing:
            effect = self._effect(reader, overlay, stops_early=True)
            if effect and effect.changes:
                self._changing.add((reader, key))
            else:
                known[reader] = effect
        return reader in known and (not (effect := known[reader]) or effect.is_unchanged)

    def _effect(
        self, reader: Neighbour, overlay: Mapping[str, str], stops_early: bool = False
    ) -> Effect | None:
        edits = self._edits(overlay)
        if isinstance(reader, OtherUnit):
            return self._units.effect(reader, edits)
        try:
            if reader not in self._comparisons:
                self._comparisons[reader] = self._comparison(reader)
            unsure = self._unsure(reader, self._edited(frozenset(overlay.items())))
        except TrueupError as problem:
            if not self.neighbourhood.may_name(reader, edits):
                return None
            return Effect(reader.name, doubt=reader.doubt or _failure(problem, reader.folder))
        return self._comparisons[reader].effect(edits, unsure, stops_early)

    def all_take_enabled(self, name: str) -> bool:
        """Whether this environment and each other reader of a file are run by OpenTofu 1.11 or later."""
        return all(map(self._takes_enabled, [None, *self.readers([name])]))

    def _find_whether_takes_enabled(self, reader: Neighbour | None) -> bool:
        if reader is None:
            return takes_enabled(self.root, self.root.code.folder.home, lambda: [self.root.store.read()])
        try:
            if isinstance(reader, OtherUnit):
                return self._units.takes_enabled(reader)
            root = reader.open()
        except TrueupError:
            return False
        is_hidden, is_any = reader.is_chosen_by_flags, reader.has_unknown_workspace
        return takes_enabled(
            root, root.workdir.root, lambda: [] if is_hidden else stored_states(root, is_any)
        )

    def real_path(self, name: str) -> Path:
        """The file that a name in an overlay stands for."""
        return self.root.code.folder.real_path(name)

    def compare(self, name: str, before: Code, after: Code) -> Effect:
        """The effect on any environment, given its code on both sides. Its values may be unknown."""
        changed = {
            self._modules.folders.real_file(after.workdir.root, file): text
            for file, text in after.overlay.items()
            if before.overlay.get(file) != text
        }
        unsure = Unsure(variables=dict.fromkeys(self.neighbourhood.pipelines.variables))
        try:
            comparison = Comparison(name, ".", before, unsure, self._terms, self._modules)
        except TrueupError as problem:
            return Effect(name, doubt=_failure(problem, "."))
        return comparison.against(after, changed, unsure)

    def _edits(self, overlay: Mapping[str, str]) -> Edits:
        return {self.real_path(name): text for name, text in overlay.items()}

    @cached_property
    def _earlier_edits(self) -> Edits:
        return self._edits(self.root.code.overlay)

    @cached_property
    def _units(self) -> UnitSharing:
        return UnitSharing(self.root, self.neighbourhood.top, self._earlier_edits, self.compare)

    def _comparison(self, reader: Neighbour) -> Comparison:
        code, neighbourhood = reader.code, self.neighbourhood
        unsure = self._unsure(reader, self.root.code)
        # Most of a stack's edits are to the other roots' own files.
        if earlier := neighbourhood.within_reach(reader, self._earlier_edits):
            code = code.edited(_overlay(code, neighbourhood.names_of(reader), earlier, self._modules.folders))
        return Comparison(reader.name, reader.folder, code, unsure, self._terms, self._modules)

    def _unsure(self, reader: Neighbour, code: Code) -> Unsure:
        return Unsure(reader.has_unknown_workspace, self.neighbourhood.unsure_variables(reader, code))


class Comparison:
    """One environment's outline, against which edits are tried. Raises if there is none."""

    def __init__(
        self, name: str, folder: str, code: Code, unsure: Unsure, terms: Terms, modules: Modules
    ) -> None:
        self._name = name
        self._folder = folder
        self._code = code
        self._outliner = Outliner(code, unsure, terms, modules, None)
        self._before = self._outliner.outline()

    def effect(self, edits: Edits, unsure: Unsure, stops_early: bool) -> Effect | None:
        after = self._code.edited(_overlay(self._code, self._names, edits, self._outliner.modules.folders))
        effect = self.against(after, edits, unsure, stops_early)
        read = set(self._names.values())
        is_read = any(path in read or (is_code_file(path) and path.parent in read) for path in edits)
        return effect if is_read or not effect.is_unchanged else None

    def against(self, after: Code, edits: Edits, unsure: Unsure, stops_early: bool = False) -> Effect:
        """If it `stops_early`, it may name only the first resource that changes."""
        data = {
            path: text for path, text in edits.items() if not (is_code_file(path) or is_variables_file(path))
        }
        data_files: Hashable = frozenset(data.items()) or None
        outliner = Outliner(after, unsure, self._outliner.terms, self._outliner.modules, data_files)
        outline: Outline = {}
        try:
            for address, facts in outliner.objects():
                outline[address] = facts
                if stops_early and "lifecycle" in facts and facts != self._before.get(address):
                    return Effect(self._name, (f"changes {address}",))
        except TrueupError as problem:
            return Effect(self._name, (f"makes a plan fail, as {_failure(problem, self._folder)}",))
        changes = [*_differences(self._before, outline), *self._handed_over(data)]
        return Effect(self._name, tuple(dict.fromkeys(changes)))

    @cached_property
    def _names(self) -> dict[str, Path]:
        """The files and folders that it reads, by the names that it has for them."""
        code = self._code
        names = {*self._outliner.folders, *self._outliner.context.file_hashes, *code.inputs.file_names}
        names |= set(code.files.sources)
        return {name: self._outliner.modules.folders.real_file(code.workdir.root, name) for name in names}

    def _handed_over(self, data: Collection[Path]) -> Iterator[str]:
        """A provider may read a file for itself, if an argument names the file or a folder that holds it."""
        root = self._code.workdir.root
        places = {place for path in data for place in (path, *path.parents)} - {root, *root.parents}
        last_names = {place.name for place in places}
        for address, facts in self._before.items() if places else ():
            for text in strings_in(facts.values()):
                if posixpath.basename(text.rstrip("/")) in last_names:
                    with suppress(ValueError):
                        if Path(os.path.realpath(root / text)) in places:
                            yield f"changes a file that {address} names"


def _overlay(code: Code, names: Mapping[str, Path], edits: Edits, folders: Folders) -> dict[str, str]:
    """Edits under each name by which another root reaches their files."""
    overlay = {folders.name_from(code.workdir.root, path): text for path, text in edits.items()}
    for name, real in names.items():
        for path, text in edits.items():
            if real == path:
                overlay[name] = text
            elif real == path.parent:
                overlay[posixpath.normpath(posixpath.join(name, path.name))] = text
    return overlay


def _differences(before: Outline, after: Outline) -> Iterator[str]:
    for address in before | after:
        if address not in after:
            yield f"removes {address}" if "condition" not in before[address] else f"changes {address}"
        elif address not in before:
            yield f"adds {address}" if "condition" not in after[address] else f"may fail {address}"
        elif (old := before[address]) != (new := after[address]):
            names: Sequence[str] = [name for name in old | new if old.get(name) != new.get(name)]
            for name in names:
                is_whole = (name == "value" and address.startswith("output.")) or " " in address
                yield f"changes {address}" if is_whole else f"changes {address}.{name}"


def _failure(problem: TrueupError, folder: str) -> str:
    """Only the summary and the place, since the rest may quote another environment's values."""
    first = next(found for found in problem.diagnostics if found.severity is Severity.ERROR)
    if not first.span:
        return f"it has an error ({first.summary})"
    name = posixpath.normpath(posixpath.join(folder, first.span.source.name))
    return f"it has an error at {name}:{first.span.line} ({first.summary})"
