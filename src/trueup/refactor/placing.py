"""Which module's `moved.tf` each block goes in.

A rename inside a module is that module's own history. Written there, it holds for every caller, those in
other repositories too. It stays in the root only where it would not be right for them all.
"""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from trueup.base.addresses import Instance, ModuleInstance, Target, module_path
from trueup.engine.planning.moves import Parts, parts_of
from trueup.refactor.evidence import Pairs
from trueup.refactor.fewest import FILE_NAME, Layout, Move
from trueup.refactor.keys import KeyReader, keys_in


def within_modules(
    moves: Sequence[Move], pairs: Pairs, layout: Layout, keys: KeyReader, may_edit: Callable[[str], bool]
) -> Iterator[Move]:
    """`moves` are the root's. The same move in several instances of a module becomes one block."""
    alike: defaultdict[Move, dict[ModuleInstance, Move]] = defaultdict(dict)
    for move in moves:
        module, inner = next(_homes(move, layout, keys, may_edit), ((), move))
        alike[inner][module] = move
    stored = _stored_in_modules(layout) if any(() not in outer for outer in alike.values()) else {}
    for inner, outer in alike.items():
        source, destination = _parts(inner.source), _parts(inner.destination)
        # An instance whose objects were not proved to go there must not be taken along.
        holders = stored.get((posixpath.dirname(inner.file), source), {})
        is_for_all = all(
            module in outer
            or any(_has_run(parts_of(pairs[old]), destination) for old in objects if old in pairs)
            for module, objects in holders.items()
        )
        yield from [inner] if is_for_all else outer.values()


def in_steps(moves: Sequence[Move], layout: Layout, is_shared: Callable[[str], bool]) -> Iterator[Move]:
    """The moves, with one that renames both a call and a block in it as two, if others use that module."""
    for move in moves:
        source, destination, _ = move
        old, new = (layout.config.descendant(module_path(end.module)) for end in (source, destination))
        is_renamed = source.resource and source.resource != destination.resource and source.module and not old
        if (
            is_renamed
            and new
            and len(source.module) == len(destination.module)
            and source.resource not in new.module.resources
            and is_shared(posixpath.normpath(f"{new.folder}/{FILE_NAME}"))
        ):
            halfway = source._replace(module=destination.module)
            yield from (Move(source, halfway), Move(halfway, destination))
        else:
            yield move


def shared_depth(move: Move) -> int:
    """How many module instances, from the top, hold both ends."""
    ours, theirs = (end.module if end.resource else end.module[:-1] for end in move[:2])
    depth = 0
    while depth < min(len(ours), len(theirs)) and ours[depth] == theirs[depth]:
        depth += 1
    return depth


def seen_from(depth: int, target: Target) -> Target:
    return target._replace(module=target.module[depth:])


def _homes(
    move: Move, layout: Layout, keys: KeyReader, may_edit: Callable[[str], bool]
) -> Iterator[tuple[ModuleInstance, Move]]:
    """The modules that could hold a move, the innermost first, each with the move as it would write it."""
    for depth in range(shared_depth(move), 0, -1):
        module = move.source.module[:depth]
        holder = layout.config.descendant(module_path(module))
        source, destination = seen_from(depth, move.source), seen_from(depth, move.destination)
        # The code no longer says where a key that is dropped came from, and it may have been the caller's.
        drops_key = not keys_in(destination) and any(key != 0 for key in keys_in(source))
        if holder and not drops_key:
            file = posixpath.normpath(f"{holder.folder}/{FILE_NAME}")
            if keys.of_move(holder.path, source, destination).are_fixed_in(holder.path) and may_edit(file):
                yield module, Move(source, destination, file)


def _stored_in_modules(layout: Layout) -> dict[tuple[str, Parts], dict[ModuleInstance, list[Instance]]]:
    """The state's objects by a module's folder, an address within it that holds them, and its instance."""
    found: dict[tuple[str, Parts], dict[ModuleInstance, list[Instance]]] = {}
    for address in layout.stored:
        parts = parts_of(address)
        for depth in range(1, len(address.module) + 1):
            module = address.module[:depth]
            if holder := layout.config.descendant(module_path(module)):
                for end in range(2 * depth + 1, len(parts) + 1):
                    place = posixpath.normpath(holder.folder), parts[2 * depth : end]
                    found.setdefault(place, {}).setdefault(module, []).append(address)
    return found


def _parts(target: Target) -> Parts:
    """Without a last key that it doesn't give."""
    steps = [*target.module, *([(target.resource, target.key)] if target.resource else [])]
    parts = tuple(part for step in steps for part in step)
    return parts[:-1] if parts[-1] is None else parts


def _has_run(parts: Parts, run: Parts) -> bool:
    return any(parts[start : start + len(run)] == run for start in range(0, len(parts), 2))
