"""Which members of a parent's parts the resources of some states account for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from trueup.base.addresses import ProviderConfig
from trueup.drift.detect.lookups import Parent
from trueup.drift.detect.siblings import account_of, managed_objects
from trueup.drift.survey import Observation
from trueup.knowledge.model import Location, Plain, are_apart
from trueup.knowledge.parts import Member, Part
from trueup.state.format.model import State, StoredObject
from trueup.values import json


class _Claimant(NamedTuple):
    attributes: Plain
    provider: ProviderConfig
    state: int
    """Its position among the states, where 0 is this root's."""


class _Index(NamedTuple):
    exact: dict[str, list[_Claimant]]
    prefixes: dict[str, list[_Claimant]]


class Claims:
    def __init__(
        self, own: Sequence[State], elsewhere: Sequence[State] = (), unapplied: Iterable[Observation] = ()
    ) -> None:
        """`unapplied` are the objects that only the code has so far. They count by what is known of them."""
        self._roots = [own, *([state] for state in elsewhere)]
        self._unapplied = list(unapplied)
        self._indexes: dict[Part, _Index] = {}
        self._accounts: dict[tuple[int, ProviderConfig], Location] = {}

    def cover(self, parent: Parent, part: Part, member: Member) -> bool:
        index = self._index(part)
        for name in member.id, *member.aliases:
            claimants = list(index.exact.get(name, ()))
            for prefix, prefixed in index.prefixes.items():
                claimants += prefixed if name.startswith(prefix) else ()
            if any(not self._is_of_namesake(claimant, parent) for claimant in claimants):
                return True
        return False

    def _is_of_namesake(self, claimant: _Claimant, parent: Parent) -> bool:
        """Whether it belongs to a parent of the same name in another account or region."""
        if not (place_of := parent.knowledge.place):
            return False
        # Its own ARN is left aside, since in a target or an attachment that is another object's.
        place = dict(place_of({"region": claimant.attributes.get("region")}))
        if claimant.state or claimant.provider != parent.connection.address:
            key = claimant.state, claimant.provider
            if key not in self._accounts:
                self._accounts[key] = account_of(self._roots[claimant.state][0], claimant.provider, place_of)
            place |= self._accounts[key]
        return are_apart(place, place_of(parent.attributes))

    def _index(self, part: Part) -> _Index:
        if part not in self._indexes:
            index = self._indexes[part] = _Index({}, {})
            for type, claimed_by in part.managed_by.items():
                for claimant in self._claimants(type):
                    for name in filter(None, claimed_by(claimant.attributes)):
                        names = index.prefixes if name.endswith("*") else index.exact
                        names.setdefault(name.removesuffix("*"), []).append(claimant)
        return self._indexes[part]

    def _claimants(self, type: str) -> Iterator[_Claimant]:
        for number, stored in self._stored_by_type.get(type, ()):
            yield _Claimant(_Attributes(json.loads(stored.attributes)), stored.provider, number)
        for seen in self._unapplied:
            if seen.address.resource.type == type and seen.from_live.is_present:
                yield _Claimant(_Attributes(json.to_plain(seen.from_live)), seen.provider, 0)

    @cached_property
    def _stored_by_type(self) -> dict[str, list[tuple[int, StoredObject]]]:
        by_type: dict[str, list[tuple[int, StoredObject]]] = {}
        for number, states in enumerate(self._roots):
            for type, stored in managed_objects(states):
                by_type.setdefault(type, []).append((number, stored))
        return by_type


class _Attributes(dict[str, object]):
    """What is null, not yet known or absent from an older provider's object reads as empty text."""

    def __init__(self, attributes: Plain) -> None:
        super().__init__({name: value for name, value in attributes.items() if value is not None})

    def __missing__(self, name: str) -> str:
        return ""
