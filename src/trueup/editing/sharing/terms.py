"""Values that say where their unknown parts come from, so that two of them can be compared."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from trueup.values.paths import parts
from trueup.values.types import STRING, Kind
from trueup.values.value import ANYTHING, Value, object_of, tuple_of

Key = str | int


@dataclass(frozen=True, eq=False, slots=True)
class Term:
    """Two terms from one `Terms` are the same object exactly if they are certain to have the same value."""

    value: Value
    """As much of it as is known."""
    origin: tuple[Hashable, ...] = ()
    """The operation and the terms that make it. Empty if it is wholly known."""
    parts: Mapping[Key, Term] | None = None
    """Those of an object or a list that was put together from terms."""


class Terms:
    """Makes each term once, so that comparing two takes no time however deep they are."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Term] = {}

    def of(self, value: Value, *origin: Hashable) -> Term:
        """`origin` must decide whatever is unknown in the value. It is dropped if nothing is."""
        key = value if value.is_wholly_known else (value.deep_marks, *origin)
        if key not in self._made:
            self._made[key] = Term(value, () if value.is_wholly_known else origin)
        return self._made[key]

    def unknown(self, *origin: Hashable) -> Term:
        return self.of(ANYTHING, *origin)

    def whole(self, value: Value, items: Mapping[Key, Term]) -> Term:
        """A collection, with the term of each of its parts."""
        if value.is_wholly_known:
            return self.of(value)
        origin = ("whole", value.type, value.marks, *sorted(items.items(), key=lambda item: item[0]))
        return self._made.setdefault(origin, Term(value, origin, items))

    def object(self, items: Mapping[str, Term]) -> Term:
        value = object_of({name: term.value for name, term in items.items()})
        return self.whole(value, dict[Key, Term](items.items()))

    def tuple(self, items: Iterable[Term]) -> Term:
        listed = list(items)
        return self.whole(tuple_of([term.value for term in listed]), dict(enumerate(listed)))

    def part(self, term: Term, key: Key) -> Term:
        value = term.value
        if value.is_present and not value.type.is_primitive:
            key = str(key) if value.type.is_keyed else int(key) if str(key).isdecimal() else key
            if key in (value.data if value.type.is_keyed else range(len(value.data))):
                inner = value.data[key].marked(value.marks)
                if term.parts and not value.marks:
                    return term.parts[key]
                return self.of(inner, "part", term, key)
        return self.unknown("part", term, key)

    def elements(self, term: Term) -> dict[Key, Term] | None:
        """The parts of a collection, or None if it is not known which it has."""
        value = term.value
        is_open_set = value.type.kind is Kind.SET and not value.is_wholly_known
        if not value.is_present or value.type.is_primitive or is_open_set:
            return None
        return {key: self.part(term, key) for key in parts(value)}

    def converted(self, term: Term, value: Value, how: Hashable) -> Term:
        """A term after a conversion that gave `value`. Each part stays free of the others."""
        keeps_places = value.is_present and value.type.kind is not Kind.SET
        if value.is_wholly_known or not term.parts or not keeps_places:
            return self.of(value, "converted", how, term)
        return self.whole(
            value,
            {
                key: self.converted(self.part(term, key), part, (how, key))
                for key, part in parts(value).items()
            },
        )


def strings_in(terms: Iterable[Hashable]) -> Iterator[str]:
    """Every known string that goes into these terms, which may lie in tuples and sets."""
    pending: list[object] = list(terms)
    seen: set[Term] = set()
    while pending:
        match item := pending.pop():
            case Term() if item not in seen:
                seen.add(item)
                pending += item.origin or [item.value]
            case Value() if item.is_present and item.type is STRING:
                yield item.data
            case Value():
                pending += parts(item).values()
            case tuple() | frozenset():
                pending += item
