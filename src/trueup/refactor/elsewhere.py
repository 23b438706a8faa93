"""What new `moved` blocks mean to the other environments that read the same code.

A move between names is right wherever the code is used, since no environment has the old name any more. A
move between keys is right only where the keys are the same: `a[0]` may be another object in prod than in dev.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from trueup.base.addresses import Target, module_path
from trueup.base.diagnostics import TrueupError
from trueup.config.loading.inputs import prepare_variable
from trueup.editing.rewrite import Rewrite
from trueup.editing.sharing import Sharing
from trueup.editing.sharing.outline import Modules, Outliner, Unsure
from trueup.editing.sharing.terms import Terms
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


def _value(code: Code, name: str, may_be_given: bool) -> Value | None:
    """A root variable's value. None if it may be one that no file shows."""
    variable = code.module.variables[name]
    given = code.inputs.find(variable, code.module)
    return None if may_be_given and not given else prepare_variable(variable, given.value if given else None)
