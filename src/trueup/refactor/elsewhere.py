"""What new `moved` blocks mean to the other environments that read the same code.

A move between names is right wherever the code is used, since no environment has the old name any more. A
move between keys is right only where the keys are the same: `a[0]` may be another object in prod than in dev.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from trueup.base.addresses import Target, module_path
from trueup.base.diagnostics import TrueupError, error
from trueup.config.loading.inputs import prepare_variable
from trueup.config.loading.load import load_module
from trueup.config.model import Moved
from trueup.editing.rewrite import Rewrite
from trueup.editing.sharing import Sharing
from trueup.editing.sharing.outline import Modules, Outliner, Unsure
from trueup.editing.sharing.terms import Terms
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.references import references
from trueup.install.packages.sources import LocalPath, parse_source
from trueup.refactor.fewest import FILE_NAME, Move
from trueup.refactor.keys import Deciders, KeyReader, keys_in
from trueup.refactor.placing import seen_from, shared_depth
from trueup.repository.neighbourhood import Neighbour
from trueup.run.code import Code
from trueup.run.root import Root
from trueup.values.value import Value

_KEY = re.compile(r'\[(?:"(?:[^"\\]|\\.)*"|[0-9]+|\*)\]')


class OtherEnvironments:
    def __init__(self, root: Root, keys: KeyReader) -> None:
        self._root = root
        self._keys = keys
        self._sharing = Sharing(root)
        self._readers = cache(lambda file: self._sharing.readers([file]))
        self._obstacle = cache(Rewrite(root).obstacle)
        self._agrees = cache(self._has_same_keys)
        self._addresses = cache(self._declared)

    def endangered(self, moves: Sequence[Move]) -> dict[Move, list[str]]:
        """The root's blocks that may move the wrong object or fail a plan elsewhere, each with where."""
        found = {}
        for move in moves:
            if posixpath.dirname(move.file) or not any(map(keys_in, move[:2])):
                continue
            depth = shared_depth(move)
            ends = seen_from(depth, move.source), seen_from(depth, move.destination)
            deciders = self._keys.of_move(module_path(move.source.module[:depth]), *ends)
            readers = () if deciders.are_fixed_in(()) else self._readers(move.file)
            unsafe = [
                one for one in readers if not (self._agrees(one, deciders) or self._is_apart(one, move))
            ]
            if unsafe:
                found[move] = [reader.name for reader in unsafe]
        return found

    def uncovered(self, moves: Sequence[Move]) -> list[str]:
        """Those that have the renamed code too, and whose objects these blocks may not reach."""
        names: dict[str, None] = {}
        for move in moves:
            file = move.file if posixpath.dirname(move.file) else self._file_beside(move.source)
            if file != move.file or keys_in(move.source):
                names |= dict.fromkeys(reader.name for reader in self._readers(file))
        return list(names)

    def is_shared(self, file: str) -> bool:
        return not self._obstacle(file) and bool(self._readers(file))

    def refuse_clashes(self, moves: Sequence[Move], edited: Code) -> None:
        """Terraform and OpenTofu fail if a caller's block and a module's lead to one address from two."""
        by_file: defaultdict[str, dict[Target, Target]] = defaultdict(dict)
        for move in moves:
            by_file[move.file][move.destination] = move.source
        for file in filter(posixpath.dirname, by_file):
            callers = {"this root": edited}
            for reader in self._readers(file):
                with suppress(TrueupError):  # One that doesn't load has no plan to break.
                    callers[reader.name] = reader.open().code
            for name, code in callers.items():
                for moved, depth in _moves_into(code, self._sharing.real_path(file).parent):
                    source = by_file[file].get(seen_from(depth, moved.destination))
                    start = source and source._replace(
                        module=moved.destination.module[:depth] + source.module
                    )
                    if start and start != moved.source:
                        header = moved.block.header
                        raise error(
                            "Two moved blocks would lead to one address",
                            f"{file} needs a move from {source}, to where {name} moves {moved.source} at "
                            f"{header.source.name}:{header.line}. Nothing was written. "
                            f"Give that block to = {start}, and run this again.",
                        )

    def _file_beside(self, source: Target) -> str:
        """The `moved.tf` of the innermost local module that an address leads into."""
        file, path = FILE_NAME, module_path(source.module if source.resource else source.module[:-1])
        for depth in range(1, len(path) + 1):
            if config := self._root.config.descendant(path[:depth]):
                inner = posixpath.normpath(f"{config.folder}/{FILE_NAME}")
                file = file if self._obstacle(inner) else inner
        return file

    def _unsure(self, reader: Neighbour) -> Unsure:
        variables = self._sharing.neighbourhood.unsure_variables(reader, self._root.code)
        return Unsure(reader.has_unknown_workspace, variables)

    def _has_same_keys(self, reader: Neighbour, deciders: Deciders) -> bool:
        with suppress(TrueupError):
            other, unsure = reader.open(), self._unsure(reader)
            is_same_place = other.workdir.root == self._root.workdir.root.resolve()
            is_same_workspace = not unsure.workspace and other.workspace == self._root.workspace
            if (
                not is_same_place
                or deciders.reads_objects
                or (deciders.reads_workspace and not is_same_workspace)
            ):
                return False
            return all(
                _value(other.code, name, name in unsure.variables) == _value(self._root.code, name, False)
                for name in deciders.variables_of(())
            )
        return False

    def _is_apart(self, reader: Neighbour, move: Move) -> bool:
        """Whether the move is between named keys of which the other environment has neither."""
        if not any(isinstance(key, str) for key in keys_in(seen_from(shared_depth(move), move.source))):
            return False
        addresses = self._addresses(reader)
        return addresses is not None and all(
            self._is_local(end) and addresses.isdisjoint((str(end), f"*{_KEY.sub('', str(end))}"))
            for end in (move.source, move.destination)
        )

    def _is_local(self, target: Target) -> bool:
        """Nothing is known of what a downloaded module declares in another environment."""
        holder = self._root.config.descendant(
            module_path(target.module if target.resource else target.module[:-1])
        )
        return holder is None or not self._obstacle(f"{holder.folder}/{FILE_NAME}")

    def _declared(self, reader: Neighbour) -> set[str] | None:
        """Its instances' addresses. One whose keys are not known is given without any, after a `*`."""
        try:
            outline = Outliner(reader.open().code, self._unsure(reader), Terms(), Modules(), None).outline()
        except TrueupError:
            return None
        addresses = {f"*{_KEY.sub('', address)}" if "[*]" in address else address for address in outline}
        # A whole block is declared if an instance of it is.
        return addresses | {re.sub(f"{_KEY.pattern}$", "", address) for address in addresses}


def _moves_into(code: Code, folder: Path) -> Iterator[tuple[Moved, int]]:
    """A root's own blocks that lead into a local module, each with how many calls down that is.

    The calls are followed by their text, since another environment may never have been initialized.
    """

    @cache
    def called(place: str, name: str) -> str | None:
        call = load_module(code.files, place, lambda warning: None).calls.get(name)
        text = evaluate(call.source, None).data if call and not references(call.source) else None
        source = parse_source(text) if isinstance(text, str) else None
        return (
            posixpath.normpath(posixpath.join(place, source.path)) if isinstance(source, LocalPath) else None
        )

    with suppress(TrueupError):
        for moved in code.module.moved:
            place: str | None = "."
            for depth, (name, _) in enumerate(moved.destination.module, 1):
                place = place and called(place, name)
                if place and (code.workdir.root / place).resolve() == folder:
                    yield moved, depth


def _value(code: Code, name: str, may_be_given: bool) -> Value | None:
    """A root variable's value. None if it may be one that no file shows."""
    variable = code.module.variables[name]
    given = code.inputs.find(variable, code.module)
    return None if may_be_given and not given else prepare_variable(variable, given.value if given else None)
