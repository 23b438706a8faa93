"""Breaks the difference between a configured value and a live one into goals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from trueup.editing.origins.goals import Document, Gap, Goal, Member, Step, Verb
from trueup.editing.origins.likeness import fits
from trueup.values.equality import same
from trueup.values.likeness import document, is_empty, is_zero
from trueup.values.paths import Keys, part_at, parts
from trueup.values.types import Kind
from trueup.values.value import NULL, Value, tuple_of

_Path = tuple[Step, ...]


def approaches(code: Value, state: Value, live: Value, keys: Keys) -> list[list[Goal]]:
    """Ways to make whole objects agree at a path, from the one that keeps most of the code."""
    holder = part_at(code, keys[:-1]), part_at(live, keys[:-1])
    is_map_key = any(side.type.kind is Kind.MAP for side in holder)
    if is_map_key and keys[-1] not in parts(holder[1]):
        emptied = [[Goal(keys[:-1])]] if holder[1].is_null else []
        return [[Goal(keys, verb=Verb.DROP)], *emptied]
    old, stored, new = (part_at(side, keys) for side in (code, state, live))
    if old.type.is_primitive and not document(old):
        return [[Goal(keys, new, is_map_key=is_map_key)]]
    ways: list[list[Goal]] = []
    for comparison in (Comparison(lenient=True), Comparison(), Comparison(deep=False)):
        goals = list(comparison.goals(keys, old, stored, new, is_map_key))
        if goals and goals not in ways:
            ways.append(goals)
    whole = [Goal(keys, new, is_map_key=is_map_key)]
    return ways if whole in ways else [*ways, whole]


@dataclass(frozen=True)
class Comparison:
    deep: bool = True
    """Whether to look into JSON text, and into the objects in a set."""
    lenient: bool = False
    """Whether order in JSON arrays is of no account, and an array of one like its element, as in policies."""

    def goals(
        self, path: _Path, code: Value, state: Value, live: Value, is_map_key: bool = False
    ) -> Iterator[Goal]:
        if same(code, live):
            return
        in_json = Document() in path
        if in_json and self.lenient:
            code, live = _as_arrays(code, live)
            if code.type.is_sequence and live.type.is_sequence and Counter(code.data) == Counter(live.data):
                return
        kinds = [side.type for side in (code, live) if not side.is_null]
        walks = code.is_known and live.is_known and (len(kinds) == 2 or not in_json)
        if walks and all(kind.is_sequence for kind in kinds):
            is_set = any(kind.kind is Kind.SET for kind in kinds)
            yield from (self._set if is_set else self._list)(path, code, state, live)
        elif walks and all(kind.kind is Kind.MAP or (kind.is_keyed and len(kinds) == 2) for kind in kinds):
            yield from self._keyed(path, code, state, live)
        elif self.deep and (old := document(code)) and (new := document(live)):
            yield from self.goals((*path, Document()), old, NULL, new)
        elif in_json or not (is_empty(code) and is_empty(live)):
            yield Goal(path, live, is_map_key=is_map_key)

    def _keyed(self, path: _Path, code: Value, state: Value, live: Value) -> Iterator[Goal]:
        old, stored, new = parts(code), parts(state), parts(live)
        is_map = Kind.MAP in (code.type.kind, live.type.kind)
        for key in old | new:
            if key not in new:
                yield Goal((*path, key), verb=Verb.DROP)
            elif key not in old:
                yield Goal((*path, key), new[key], is_map_key=is_map)
            elif not (old[key].is_null and _is_default(stored.get(key), new[key])):
                yield from self.goals((*path, key), old[key], stored.get(key, NULL), new[key], is_map)

    def _list(self, path: _Path, code: Value, state: Value, live: Value) -> Iterator[Goal]:
        old, new = list(parts(code).values()), list(parts(live).values())
        stored = [part_at(state, (at,)) for at in range(len(old))]
        first = {item: at for at, item in reversed(list(enumerate(old)))}
        matches = [first.get(item) for item in new]
        for at, item in enumerate(new):
            if matches[at] is None and not item.type.is_primitive:
                agreeing = (n for n in first.values() if self._agree((*path, n), old[n], stored[n], item))
                matches[at] = next(agreeing, None)
        matcher = SequenceMatcher(None, [first[item] for item in old], matches, autojunk=False)
        for tag, start, end, new_start, new_end in matcher.get_opcodes():
            if tag == "equal":
                continue
            paired = min(end - start, new_end - new_start)
            for at in range(start, start + paired):
                yield from self.goals((*path, at), old[at], stored[at], new[new_start + at - start])
            yield from (Goal((*path, at), verb=Verb.DROP) for at in range(start + paired, end))
            gap = Gap(end if end < len(old) else None)
            yield from (Goal((*path, gap), item) for item in new[new_start + paired : new_end])

    def _set(self, path: _Path, code: Value, state: Value, live: Value) -> Iterator[Goal]:
        new = dict.fromkeys(parts(live).values())
        gone: list[tuple[Value, Value]] = []
        for item in parts(code).values():
            if item in new:
                del new[item]
                continue
            stored = next((member for member in parts(state).values() if fits(item, member)), NULL)
            if match := next((member for member in new if self._agree(path, item, stored, member)), None):
                del new[match]
            else:
                gone.append((item, stored))
        for item, stored in gone:
            if item.type.is_keyed:
                partner = _most_alike(item, list(new)) if self.deep else None
            else:
                partner = next(iter(new)) if len(gone) == len(new) == 1 else None
            if partner is None:
                yield Goal((*path, Member(item)), verb=Verb.DROP)
            else:
                del new[partner]
                yield from self.goals((*path, Member(item)), item, stored, partner)
        yield from (Goal((*path, Gap()), item) for item in new)

    def _agree(self, path: _Path, code: Value, state: Value, live: Value) -> bool:
        return next(self.goals(path, code, state, live), None) is None


def _is_default(stored: Value | None, live: Value) -> bool:
    """Whether what the code leaves unset is as the provider made it."""
    return is_zero(live) if stored is None or is_empty(stored) else same(stored, live)


def _as_arrays(code: Value, live: Value) -> tuple[Value, Value]:
    if code.type.is_sequence and live.is_present and not live.type.is_sequence:
        return code, tuple_of([live])
    if not code.type.is_sequence and live.type.is_sequence and len(live.data) == 1:
        return code, live.data[0]
    return code, live


def _most_alike(written: Value, candidates: list[Value]) -> Value | None:
    """The object that has at least half of what one sets."""
    given = {key: item for key, item in parts(written).items() if not is_empty(item)}

    def shared(other: Value) -> int:
        return sum(fits(item, part_at(other, (key,))) for key, item in given.items())

    best = max(candidates, key=shared, default=None)
    return best if best and 2 * shared(best) >= len(given) else None
