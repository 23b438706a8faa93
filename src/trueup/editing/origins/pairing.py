"""Tells which element of a list in the code became which in the live list.

Position says little: a container that is added in front moves the others along. So elements are paired by
their identity, such as a name, then by being equal, and only then by how alike they are.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Collection, Hashable, Sequence

from trueup.editing.origins.likeness import fits, text_of
from trueup.values.likeness import is_empty
from trueup.values.paths import part_at, parts
from trueup.values.value import Value

_USUAL_IDENTITIES = ("Sid", "sid", "name", "Name", "key", "id")
_MOST_COMPARISONS = 10_000
"""Of elements that match in no cheaper way. Past this they are paired by position."""


def identity_of(element: Value, fields: Collection[str] = ()) -> Hashable:
    """What tells an element from the others, or None. `fields` are those known for its list, if any are."""
    if not element.type.is_keyed or not element.is_present:
        return None
    for names in (fields,) if fields else zip(_USUAL_IDENTITIES):
        texts = tuple(text_of(part_at(element, (name,))) for name in names)
        if any(texts):
            return *names, *texts
    return None


def pairs(
    old: Sequence[Value],
    stored: Sequence[Value],
    new: Sequence[Value],
    fields: Collection[str],
    agree: Callable[[int, int], bool],
) -> dict[int, int]:
    """The old position of each new element that is certain to have one. They need not be in order."""
    paired: dict[int, int] = {}

    def match(old_keys: Sequence[Hashable], new_keys: Sequence[Hashable]) -> None:
        taken, waiting = set(paired.values()), dict[Hashable, deque[int]]()
        for at, key in enumerate(old_keys):
            if key is not None and at not in taken:
                waiting.setdefault(key, deque()).append(at)
        for at, key in enumerate(new_keys):
            if at not in paired and waiting.get(key):
                paired[at] = waiting[key].popleft()

    # With equal ends paired first, an element that is repeated stays with its neighbours.
    for ends in (zip(range(len(old)), range(len(new)), strict=False), _from_the_end(len(old), len(new))):
        taken = set(paired.values())
        for before, after in ends:
            if old[before] != new[after] or after in paired or before in taken:
                break
            paired[after] = before
    match(old, new)
    match([item if item.type.is_keyed else None for item in stored] if len(stored) == len(old) else (), new)
    match(*([identity_of(item, fields) for item in side] for side in (old, new)))
    spare = dict.fromkeys(sorted(set(range(len(old))) - set(paired.values())))
    unpaired = [at for at, item in enumerate(new) if at not in paired and not item.type.is_primitive]
    for after in unpaired if len(spare) * len(unpaired) <= _MOST_COMPARISONS else ():
        if (found := next((at for at in spare if agree(at, after)), None)) is not None:
            paired[after] = found
            del spare[found]
    return dict(sorted(paired.items()))


def _from_the_end(old: int, new: int) -> list[tuple[int, int]]:
    return [(old - back, new - back) for back in range(1, min(old, new) + 1)]


def in_order(paired: dict[int, int]) -> dict[int, int]:
    """As many of the pairs as can stay without one passing another."""
    tails: list[int] = []
    ends: list[int] = []
    earlier: dict[int, int | None] = {}
    for after, before in paired.items():
        length = bisect_left(tails, before)
        earlier[after] = ends[length - 1] if length else None
        tails[length : length + 1], ends[length : length + 1] = [before], [after]
    kept, last = [], ends[-1] if ends else None
    while last is not None:
        kept.append(last)
        last = earlier[last]
    return {after: paired[after] for after in reversed(kept)}


def changed_pairs(old: Sequence[Value], new: Sequence[Value], fields: Collection[str]) -> dict[int, int]:
    """Among elements that went and came between the same neighbours, those that were only changed."""
    has_identities = any(identity_of(item, fields) for item in old)
    is_plain = all(not item.type.is_keyed for item in old)
    if is_plain or len(old) * len(new) > _MOST_COMPARISONS or (len(old) == len(new) and not has_identities):
        return {at: at for at in range(min(len(old), len(new)))}
    paired, start = {}, 0
    for before, item in enumerate(old):
        if (found := most_alike(item, new[start:])) is not None:
            paired[start + found], start = before, start + found + 1
    return paired


def most_alike(written: Value, candidates: Sequence[Value]) -> int | None:
    """The position of the object that has most of what one sets, if that is at least half."""
    given = {key: item for key, item in parts(written).items() if not is_empty(item)}
    shared = [sum(fits(item, part_at(other, (key,))) for key, item in given.items()) for other in candidates]
    return shared.index(max(shared)) if shared and 2 * max(shared) >= len(given) else None
