"""Breaks the difference between a configured value and a live one into goals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from trueup.editing.origins.goals import Document, Gap, Goal, Member, Step, Verb
from trueup.editing.origins.likeness import fits
from trueup.editing.origins.pairing import changed_pairs, identity_of, in_order, most_alike, pairs
from trueup.values.equality import same
from trueup.values.likeness import document, is_empty, is_zero
from trueup.values.paths import Keys, part_at, parts
from trueup.values.types import Kind
from trueup.values.value import NULL, Value, tuple_of

_Path = tuple[Step, ...]
_Identities = Mapping[str, Collection[str]]


def approaches(
    code: Value, state: Value, live: Value, keys: Keys, identities: _Identities | None = None
) -> list[list[Goal]]:
    """Ways to make whole objects agree at a path, from the one that keeps most of the code."""
    holder = part_at(code, keys[:-1]), part_at(live, keys[:-1])
    is_map_key = any(side.type.kind is Kind.MAP for side in holder)
    if (is_map_key or (holder[1].type.is_keyed and parts(holder[1]))) and keys[-1] not in parts(holder[1]):
        emptied = [[Goal(keys[:-1])]] if holder[1].is_null else []
        return [[Goal(keys, verb=Verb.DROP)], *emptied]
    old, stored, new = (part_at(side, keys) for side in (code, state, live))
    if old.type.is_primitive and not document(old):
        return [[Goal(keys, new, is_map_key=is_map_key)]]
    ways: list[list[Goal]] = []
    usual = Comparison(identities=identities or {})
    variants = replace(usual, lenient=True), usual, replace(usual, pairs_only_members=True)
    for comparison in (*variants, replace(usual, deep=False)):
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
    pairs_only_members: bool = False
    """Whether the one object of a set is taken to have become the one that is there, however unlike it."""
    identities: _Identities = field(default_factory=dict)
    """By the name of a list: the fields that tell its elements apart."""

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
            elif Document() in path or not (old[key].is_null and _is_default(stored.get(key), new[key])):
                yield from self.goals((*path, key), old[key], stored.get(key, NULL), new[key], is_map)

    def _list(self, path: _Path, code: Value, state: Value, live: Value) -> Iterator[Goal]:
        old, new = list(parts(code).values()), list(parts(live).values())
        stored, fields = [part_at(state, (at,)) for at in range(len(old))], self._identity_fields(path)
        certain = pairs(
            old,
            stored,
            new,
            fields,
            lambda at, other: self._agree((*path, at), old[at], stored[at], new[other]),
        )
        anchors, known = in_order(certain), set(certain.values())
        paired = certain if self.lenient and Document() in path else dict(anchors)
        taken, start, new_start = set(paired.values()), 0, 0
        for new_end, end in (*anchors.items(), (len(new), len(old))):
            gone = [at for at in range(start, end) if at not in taken]
            come = [at for at in range(new_start, new_end) if at not in paired]
            # An element that only moved is no changed form of another.
            olds, news = [at for at in gone if at not in known], [at for at in come if at not in certain]
            changed = changed_pairs([old[at] for at in olds], [new[at] for at in news], fields)
            own = {news[after]: olds[before] for after, before in changed.items()}
            paired |= own
            yield from (Goal((*path, at), verb=Verb.DROP) for at in sorted(set(gone) - set(own.values())))
            following, gaps = end, []
            for at in reversed(come):
                following = own.get(at, following)
                if at not in own:
                    gaps.append(Goal((*path, Gap(following if following < len(old) else None)), new[at]))
            yield from reversed(gaps)
            start, new_start = end + 1, new_end + 1
        for after, before in sorted(paired.items()):
            yield from self.goals((*path, before), old[before], stored[before], new[after])

    def _identity_fields(self, path: _Path) -> Collection[str]:
        return self.identities.get(path[-1], ()) if path and isinstance(path[-1], str) else ()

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
            if self.pairs_only_members and len(parts(code)) == len(parts(live)) == 1:
                partner: Value | None = next(iter(new))
            elif item.type.is_keyed:
                partner = self._partner(path, item, list(new)) if self.deep else None
            else:
                partner = next(iter(new)) if len(gone) == len(new) == 1 else None
            if partner is None:
                yield Goal((*path, Member(item)), verb=Verb.DROP)
            else:
                del new[partner]
                yield from self.goals((*path, Member(item)), item, stored, partner)
        yield from (Goal((*path, Gap()), item) for item in new)

    def _partner(self, path: _Path, written: Value, members: list[Value]) -> Value | None:
        """The member of a set that a written one was changed into."""
        fields = self._identity_fields(path)
        identity = identity_of(written, fields)
        namesakes = [member for member in members if identity and identity_of(member, fields) == identity]
        position = most_alike(written, namesakes or members)
        return next(iter(namesakes), None) if position is None else (namesakes or members)[position]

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
