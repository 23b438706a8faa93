"""What sibling resources account for in their parents' attributes, element by element."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from trueup.base.addresses import Mode, ProviderConfig
from trueup.knowledge.model import Filled, Knowledge, Location, Plain, Sibling, are_apart
from trueup.state.format.model import State, StoredObject
from trueup.values import json
from trueup.values.likeness import is_blank, is_zero
from trueup.values.value import Value, object_of

_NAMES = ("id", "arn", "name", "primary_network_interface_id")
"""The attributes by which a sibling may refer to its parent."""
_CHOSEN_NAMES = ("name", "cluster_identifier", "user_group_id")
"""Those in which a parent has a name that an object in another place may have too."""


class _Linked(NamedTuple):
    """A sibling, and the provider configuration through which one of the states manages it."""

    attributes: Plain
    state: int
    provider: ProviderConfig


class Siblings:
    """The managed objects of some states. A sibling that itself drifted accounts for both of its values."""

    def __init__(self, states: Sequence[State]) -> None:
        self._states = states
        self._linked: dict[tuple[str, str], dict[str, list[_Linked]]] = {}
        self._accounts: dict[tuple[int, ProviderConfig], Location] = {}

    def claims(self, filled: Filled, parent: Plain, knowledge: Knowledge) -> set[Hashable] | None:
        """The elements that siblings account for, or None if one accounts for the whole attribute."""
        claimed: set[Hashable] = set()
        for sibling in filled.siblings:
            for name in _NAMES:
                link = parent.get(name) or ""
                for linked in self._index(sibling).get(link, ()):
                    if self._is_of_namesake(linked, link, parent, knowledge):
                        continue
                    if sibling.claims is None:
                        return None
                    claimed.update(sibling.claims(linked.attributes))
        return claimed

    def _is_of_namesake(self, linked: _Linked, link: str, parent: Plain, knowledge: Knowledge) -> bool:
        """Whether a sibling's parent has this one's name, and is in another account or region.

        An ID that the cloud made up means one object everywhere, and may be shared between accounts.
        """
        if not knowledge.place or not any(parent.get(name) == link for name in _CHOSEN_NAMES):
            return False
        place = {**self._account_of(linked, knowledge.place), **knowledge.place(linked.attributes)}
        return are_apart(place, knowledge.place(parent))

    def _account_of(self, linked: _Linked, place_of: Callable[[Plain], Location]) -> Location:
        key = linked.state, linked.provider
        if key not in self._accounts:
            self._accounts[key] = account_of(self._states[linked.state], linked.provider, place_of)
        return self._accounts[key]

    @cached_property
    def _by_type(self) -> dict[str, list[tuple[int, StoredObject]]]:
        by_type: dict[str, list[tuple[int, StoredObject]]] = {}
        for number, state in enumerate(self._states):
            for type, stored in managed_objects([state]):
                by_type.setdefault(type, []).append((number, stored))
        return by_type

    def _index(self, sibling: Sibling) -> dict[str, list[_Linked]]:
        key = sibling.type, sibling.link
        if key not in self._linked:
            index = self._linked[key] = {}
            for number, stored in self._by_type.get(sibling.type, ()):
                attributes = json.loads(stored.attributes)
                link = attributes.get(sibling.link)
                for parent in filter(None, link if isinstance(link, list) else [link]):
                    index.setdefault(parent, []).append(_Linked(attributes, number, stored.provider))
        return self._linked[key]


def account_of(state: State, provider: ProviderConfig, place_of: Callable[[Plain], Location]) -> Location:
    """The account of a provider configuration, if the objects that it manages agree on one."""
    own = (stored for _, stored in managed_objects([state]) if stored.provider == provider)
    accounts = {place_of(json.loads(stored.attributes)).get("account", "") for stored in own} - {""}
    return {"account": accounts.pop()} if len(accounts) == 1 else {}


def managed_objects(states: Iterable[State]) -> Iterator[tuple[str, StoredObject]]:
    """Each with its type."""
    for state in states:
        for address, stored in state.objects.items():
            if address.instance.resource.mode is Mode.MANAGED and stored.attributes:
                yield address.instance.resource.type, stored


def elements(filled: Filled, value: Value) -> list[Value]:
    """A collection's elements, split until each stands for one thing. They take the collection's marks."""
    found = [part for item in value.data or () if not is_blank(item) for part in _split(filled.split, item)]
    return [part.marked(value.marks) for part in found]


def _split(fields: tuple[str, ...], element: Value) -> Iterator[Value]:
    if not fields:
        yield element
        return
    held = {name: element.data[name] for name in fields if not is_zero(element.data[name])}
    bare = element.data | {
        name: Value(value.type, False if value.type.is_primitive else ()) for name, value in held.items()
    }
    for name, value in held.items():
        parts = [value] if value.type.is_primitive else [Value(value.type, (item,)) for item in value.data]
        yield from (object_of(bare | {name: part}).marked(element.deep_marks) for part in parts)
