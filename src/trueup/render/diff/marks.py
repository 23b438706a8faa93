"""Keeps the warning that a value gains or loses its mark, where hiding secrets has marked both sides."""

from collections.abc import Iterator
from typing import TypeAlias

from trueup.schema import Block, Nesting
from trueup.values.paths import Keys, parts, remark
from trueup.values.value import Value

Sides: TypeAlias = tuple[Value, Value]


def with_changes_of_marks(block: Block, given: Sides, traced: Sides) -> Sides:
    """The traced sides, less the marks that tracing put opposite one of the code's own.

    Nothing is revealed by that, since an attribute that is marked on either side is hidden on both.
    """
    before, after = traced
    if before is not given[0] or after is not given[1]:
        for keys, was_marked in _in_block(block, *given):
            before, after = (
                (before, _unmarked(after, keys)) if was_marked else (_unmarked(before, keys), after)
            )
    return before, after


def _in_block(block: Block, before: Value, after: Value) -> Iterator[tuple[Keys, bool]]:
    """Only parts that the difference pairs by name or position count. Any other could be shown alone."""
    for name, old, new in _pairs(before, after):
        found: Iterator[tuple[Keys, bool]]
        if (nested := block.blocks.get(str(name))) is None:
            found = _in_attribute(old, new)
        elif nested.nesting in (Nesting.SINGLE, Nesting.GROUP):
            found = _in_block(nested.block, old, new)
        else:
            members = () if nested.nesting is Nesting.SET else _pairs(old, new)
            found = (
                ((key, *keys), was_marked)
                for key, first, second in members
                for keys, was_marked in _in_block(nested.block, first, second)
            )
        yield from (((name, *keys), was_marked) for keys, was_marked in found)


def _in_attribute(before: Value, after: Value) -> Iterator[tuple[Keys, bool]]:
    if bool(before.marks) != bool(after.marks):
        if not (before.is_null or after.is_null or "" in (before.data, after.data)):
            yield (), bool(before.marks)
    elif before.type.is_keyed and after.type.is_keyed:
        for key, old, new in _pairs(before, after):
            yield from (((key, *keys), was_marked) for keys, was_marked in _in_attribute(old, new))


def _pairs(before: Value, after: Value) -> list[tuple[str | int, Value, Value]]:
    if before.marks or after.marks:
        return []
    new = parts(after)
    return [(key, old, new[key]) for key, old in parts(before).items() if key in new]


def _unmarked(value: Value, keys: Keys) -> Value:
    if not keys:
        return value.unmarked()
    return remark(value, lambda key, part: _unmarked(part, keys[1:]) if key == keys[0] else part)
