"""`moved` blocks, and the moves that adding or removing `count` implies.

An address is handled as a tuple of parts (call, key, ..., resource, key), so that a module, a block and
an instance are all prefixes, and a move takes one branch of a tree of addresses to another place.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from trueup.base.addresses import Instance, Key, Resource, Target
from trueup.base.diagnostics import Problems, error
from trueup.config.model import Config, Moved, Repetition
from trueup.engine.graph.digraph import components

Parts: TypeAlias = tuple[Any, ...]
Tree: TypeAlias = dict[Any, Any]

ANY_KEY = object()
"""A block in a module speaks for every instance of that module."""
_HERE = object()


@dataclass(eq=False)
class Statement:
    source: Parts
    destination: Parts
    block: Moved
    config: Config


def parts_of(instance: Instance) -> Parts:
    return (*(part for step in instance.module for part in step), instance.resource, instance.key)


def move_statements(root: Config) -> list[Statement]:
    """Every `moved` block, each before those that carry on from where it ends."""
    statements = [_statement(config, moved) for config in root.walk() for moved in config.module.moved]
    problems = Problems()
    by_source: dict[Parts, Statement] = {}
    by_destination: dict[Parts, Statement] = {}
    for each in statements:
        with problems.collect():
            _check_unique(
                each,
                by_source.setdefault(each.source, each),
                by_destination.setdefault(each.destination, each),
            )
    problems.raise_if_any()

    sources = _tree((each.source, each) for each in by_source.values())
    destinations = _tree((each.destination, each) for each in by_source.values())
    earlier: dict[Statement, list[Statement]] = {each: [] for each in by_source.values()}
    for each in earlier:
        for later in _overlapping(sources, each.destination):
            earlier[later].append(each)
        # Something taken out of a module has to go before the module itself does.
        earlier[each] += [
            inner for inner in _overlapping(sources, each.source) if len(inner.source) > len(each.source)
        ]
        # Something put into a module has to wait for the module, whose move it would block.
        for inner in _overlapping(destinations, each.destination):
            if len(inner.destination) > len(each.destination):
                earlier[inner].append(each)
    for group in components(earlier, lambda each: (e for e in earlier[each] if e.config is each.config)):
        if len(group) > 1:
            places = "".join(
                f"\n  - {each.block.block.header}: {each.block.source} to {each.block.destination}"
                for each in group
            )
            detail = f"Each of these moves would have to come before another of them:{places}"
            raise error("Cyclic dependency in move statements", detail)
    return [
        each
        for group in components(earlier, earlier.__getitem__)
        for each in sorted(group, key=lambda s: len(s.config.path))
    ]


def resolve_moves(
    root: Config, statements: list[Statement], stored: Iterable[Instance]
) -> tuple[dict[Instance, Instance], list[tuple[Target, Target]]]:
    """Each moved instance's new address, and the moves that were blocked by an object already there."""
    stored = list(stored)
    moved: dict[Instance, Instance] = {}
    blocked: list[tuple[Target, Target]] = []
    if statements:
        tree = _tree((parts_of(instance), instance) for instance in stored)
        for each in statements:
            for source in list(_matches(tree, each.source)):
                depth = 2 * len(each.config.path)
                destination = (*source[:depth], *each.destination[depth:])
                blocked += [
                    (target_of((*source, *rest)), target_of((*destination, *rest)))
                    for rest in _move(tree, source, destination)
                ]
        moved = {old: Instance(*target_of(parts)) for parts, old in _leaves(tree)}  # type: ignore[arg-type]
    named = _tree((end, len(end)) for each in statements for end in (each.source, each.destination))
    taken = {moved.get(old, old) for old in stored}
    for old in stored:
        current = moved.get(old, old)
        if (implied := _implied(root, current, named)) != current:
            if implied in taken:
                blocked.append((Target(*current), Target(*implied)))
            else:
                moved[old] = implied
    return {old: new for old, new in moved.items() if old != new}, blocked


def still_declared(statements: list[Statement], declared: Iterable[Parts]) -> Iterator[Statement]:
    """The statements that move something that the configuration still has."""
    if statements:
        tree = _tree((parts, True) for parts in declared)
        yield from (
            each for each in statements if any(_matches(tree, each.source)) and not _only_rekeys(each)
        )


def refuse_rival_moves(statements: list[Statement], declared: Iterable[Parts]) -> None:
    """Raise if a module's statement and a caller's share an end, in a declared instance of the module."""
    if len({each.config.path for each in statements}) < 2:
        return
    tree = _tree((parts, True) for parts in declared)
    by_source: dict[Parts, Statement] = {}
    by_destination: dict[Parts, Statement] = {}
    for each in statements:
        depth = 2 * len(each.config.path)
        for module in _matches(tree, each.source[:depth]):
            source, destination = (*module, *each.source[depth:]), (*module, *each.destination[depth:])
            placed = Statement(source, destination, each.block, each.config)
            _check_unique(
                placed, by_source.setdefault(source, placed), by_destination.setdefault(destination, placed)
            )


def _only_rekeys(each: Statement) -> bool:
    return each.destination[: len(each.source)] == each.source


def _statement(config: Config, moved: Moved) -> Statement:
    def last_key(target: Target) -> object:
        return target.key if target.resource else target.module[-1][1]

    # One key on either side makes it a move of one instance, and the other side's key is then "none".
    whole = last_key(moved.source) is None and last_key(moved.destination) is None
    prefix = tuple(part for name in config.path for part in (name, ANY_KEY))

    def parts(target: Target) -> Parts:
        steps = [*target.module, *([(target.resource, target.key)] if target.resource else [])]
        found = (*prefix, *(part for step in steps for part in step))
        return found[:-1] if whole else found

    return Statement(parts(moved.source), parts(moved.destination), moved, config)


def _check_unique(each: Statement, same_source: Statement, same_destination: Statement) -> None:
    moved, header = each.block, each.block.block.header
    if each.source == each.destination:
        raise error("Redundant move statement", f"This moves {moved.source} to itself. Remove it.", header)
    for other, problem in (
        (same_source, f"{moved.source} somewhere else"),
        (same_destination, f"something else to {moved.destination}"),
    ):
        if (other.source, other.destination) != (each.source, each.destination):
            detail = f"The block at {other.block.block.header} moves {problem}. Remove one of the two."
            raise error("Ambiguous move statements", detail, header)


def _implied(root: Config, instance: Instance, named: Tree) -> Instance:
    """Index 0 is the same as no key, except for a call or a block that a statement names.

    `named` holds the length of each end of each statement.
    """

    def new_key(key: Key, repetition: Repetition, depth: int) -> Key:
        wanted = 0 if repetition.count else None
        if key == wanted or key not in (None, 0) or repetition.for_each:
            return key
        lengths = _overlapping(named, parts_of(instance)[: 2 * depth + 1])
        return key if any(length - 2 * depth in (1, 2) for length in lengths) else wanted

    config, module = root, []
    for depth, (name, key) in enumerate(instance.module):
        if name not in config.children:
            return instance
        call, config = config.module.calls[name], config.children[name]
        module.append((name, new_key(key, call.repetition, depth)))
    block, key = config.module.resources.get(instance.resource), instance.key
    if block:
        key = new_key(key, block.repetition, len(module))
    return Instance(tuple(module), instance.resource, key)


def target_of(parts: Parts) -> Target:
    steps = list(zip(parts[::2], (*parts[1::2], None), strict=False))
    if isinstance(steps[-1][0], Resource):
        return Target(tuple(steps[:-1]), *steps[-1])
    return Target(tuple(steps))


def _tree(entries: Iterable[tuple[Parts, object]]) -> Tree:
    tree: Tree = {}
    for parts, leaf in entries:
        _branch(tree, parts).setdefault(_HERE, []).append(leaf)
    return tree


def _branch(tree: Tree, parts: Parts) -> Tree:
    for part in parts:
        tree = tree.setdefault(part, {})
    return tree


def _leaves(tree: Tree, above: Parts = ()) -> Iterator[tuple[Parts, Any]]:
    for part, below in tree.items():
        yield from ((above, leaf) for leaf in below) if part is _HERE else _leaves(below, (*above, part))


def _matches(tree: Tree, pattern: Parts, above: Parts = ()) -> Iterator[Parts]:
    if not pattern:
        if any(_leaves(tree)):
            yield above
        return
    for part in [each for each in tree if each is not _HERE] if pattern[0] is ANY_KEY else pattern[:1]:
        if part in tree:
            yield from _matches(tree[part], pattern[1:], (*above, part))


def _overlapping(tree: Tree, pattern: Parts) -> Iterator[Any]:
    """The leaves of a tree of patterns that hold this pattern, or lie within it."""
    if not pattern:
        yield from (leaf for _, leaf in _leaves(tree))
        return
    yield from tree.get(_HERE, ())
    for part in (
        [each for each in tree if each is not _HERE] if pattern[0] is ANY_KEY else (pattern[0], ANY_KEY)
    ):
        if part in tree:
            yield from _overlapping(tree[part], pattern[1:])


def _move(tree: Tree, source: Parts, destination: Parts) -> list[Parts]:
    """Each module instance goes or stays on its own. Gives those that stay, relative to `source`."""
    branch = _branch(tree, source[:-1]).pop(source[-1])
    is_module = target_of(source).resource is None
    pieces: dict[Parts, list[tuple[Parts, Any]]] = {}
    for parts, leaf in _leaves(branch):
        pieces.setdefault(parts[:-2] if is_module else (), []).append((parts, leaf))

    def is_taken(rest: Parts) -> bool:
        there = _branch(tree, (*destination, *rest))
        own = {part: below for part, below in there.items() if isinstance(part, Resource)}
        return any(_leaves(own if is_module else there))

    staying = list(filter(is_taken, pieces))
    for rest, leaves in pieces.items():
        for parts, leaf in leaves:
            _branch(tree, (*(source if rest in staying else destination), *parts))[_HERE] = [leaf]
    return staying
