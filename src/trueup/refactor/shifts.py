"""Noticing replacements that come only of an item added to or removed from a list under `count`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from trueup.base.addresses import Instance
from trueup.base.diagnostics import Diagnostic, Span, warning
from trueup.config.model import Config
from trueup.engine.changes import Action, Change, Plan
from trueup.render.style import counted
from trueup.values.likeness import fingerprint
from trueup.values.paths import Path, find
from trueup.values.value import NULL, Value


def shift_warnings(plan: Plan, config: Config) -> Iterator[Diagnostic]:
    """One for each `count`, however many blocks it shifts."""
    families = defaultdict(list)
    for change in plan.changes:
        if change.action is not Action.NOOP and not change.deposed and (family := _family(change.address)):
            families[family].append(change)
    by_count = defaultdict(list)
    for changes in families.values():
        for heir, former in _shifted(changes):
            by_count[_count(config, heir)].append((heir, former))
    for span, shifted in by_count.items():
        heir, former = shifted[0]
        detail = (
            f"The plan replaces {counted(len(shifted), 'object')} whose place in a list has changed: "
            f"{heir} gets the values that {former} has now.\n\nTo keep them, use for_each with a key "
            'that does not move, such as the name, and run "trueup refactor".'
        )
        yield warning("A count index has shifted", detail, span)


def _family(address: Instance) -> Hashable:
    """The same for instances that differ only in their indexes. None if it has none."""
    keys = [key for _, key in (*address.module, address[1:])]
    is_counted = any(isinstance(key, int) for key in keys)
    return (address.block, *(key for key in keys if isinstance(key, str))) if is_counted else None


def _shifted(changes: Sequence[Change]) -> Iterator[tuple[Instance, Instance]]:
    """Each replaced instance, with the sibling that now has the values that force its replacement."""
    holders: dict[tuple[Path, ...], dict[Hashable, Instance]] = {}
    for change in changes:
        paths = tuple(
            path for path in change.replace_paths if (find(change.after, path) or NULL).is_wholly_known
        )
        if paths and paths not in holders:
            holders[paths] = {
                _at(each.before, paths): each.address for each in changes if each.before.is_present
            }
        former = holders[paths].get(_at(change.after, paths)) if paths else None
        if former and former != change.address:
            yield change.address, former


def _at(value: Value, paths: Sequence[Path]) -> Hashable:
    return tuple(fingerprint(find(value, path) or NULL) for path in paths)


def _count(root: Config, address: Instance) -> Span | None:
    """The innermost `count` that repeats an instance."""
    block = address.block
    config = root.descendant(block.module)
    expr = config.module.resources[block.resource].repetition.count if config else None
    while not expr and config and config.call:
        expr = config.call.repetition.count
        config = config.parent
    return expr.span if expr else None
