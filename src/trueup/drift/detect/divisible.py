"""Finds what is left of a resource whose items are objects of their own, such as a rule with two ranges.

Its provider reads it as gone once it has lost one item, so each item is read as if it were the only one.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence

from trueup.drift.detect.lookups import settled
from trueup.knowledge.reverting import DIVISIBLE
from trueup.providers.protocol import Remote
from trueup.values.paths import put_or_drop
from trueup.values.value import Value, list_of


async def what_is_left(type: str, whole: Value, read: Callable[[Remote], Awaitable[Remote]]) -> Value | None:
    """An object that reads as gone, with only the items that are there. None unless some are and some not."""
    items = [(name, item) for name in DIVISIBLE.get(type, ()) for item in whole.data[name].data or ()]
    if len(items) < 2:
        return None
    reads = await settled(read(Remote(_with_only(whole, items, [item]))) for item in items)
    left = [item for item, found in zip(items, reads, strict=True) if found.value.is_present]
    return _with_only(whole, items, left) if 0 < len(left) < len(items) else None


def _with_only(whole: Value, items: Sequence[tuple[str, Value]], kept: Sequence[tuple[str, Value]]) -> Value:
    for name in dict(items):
        old, own = whole.data[name], [item for holder, item in kept if holder == name]
        whole = put_or_drop(whole, (name,), list_of(old.type.element, own).marked(old.marks))
    return whole
