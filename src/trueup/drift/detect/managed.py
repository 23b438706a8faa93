"""Tells whether a listed object is one that some state manages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from trueup.drift.detect.siblings import managed_objects
from trueup.engine.calls.gate import Connection
from trueup.knowledge.model import Knowledge, Plain, are_apart
from trueup.providers.protocol import Listed
from trueup.state.format.model import State, StoredObject
from trueup.values import json


class Managed:
    """What some states manage, or own by managing something else."""

    def __init__(self, own: Sequence[State], elsewhere: Sequence[State], knowledge: Knowledge) -> None:
        self._place = knowledge.place
        self._identities: dict[tuple[str, frozenset[tuple[str, str]]], list[StoredObject]] = {}
        self._names: dict[tuple[str, str], list[StoredObject]] = {}
        self._owned: dict[str, list[StoredObject]] = {}
        self._own = {stored.attributes for _, stored in managed_objects(own)}
        for type, stored in managed_objects([*own, *elsewhere]):
            family = knowledge.aliases.get(type, type)
            if stored.identity:
                key = family, _identity_key(json.loads(stored.identity))
                self._identities.setdefault(key, []).append(stored)
            if not stored.identity or family != type or type in knowledge.owns:
                attributes = json.loads(stored.attributes)
                for path in knowledge.owns.get(type, ()):
                    for name in _at(attributes, path):
                        self._owned.setdefault(name, []).append(stored)
                for attribute in ("id", "arn", "name") if not stored.identity or family != type else ():
                    for name in _at(attributes, attribute):
                        self._names.setdefault((family, name), []).append(stored)

    def surely_has(self, connection: Connection, type: str, listed: Listed) -> bool:
        """Whether the object is managed, where its identity shows that without its being read."""
        identity = json.to_plain(listed.identity)
        key = _identity_key(identity)
        if len(key) == len(identity) and (type, key) in self._identities:
            return True
        return any(
            self._place is None or (stored.provider == connection.address and stored.attributes in self._own)
            for stored in self._namesakes(type, listed)
        )

    def has(self, type: str, listed: Listed, attributes: Plain) -> bool:
        """Whether a managed object has this one's name, and is not known to be in another place."""
        return any(
            self._place is None
            or not are_apart(self._place(attributes), self._place(json.loads(stored.attributes)))
            for stored in self._namesakes(type, listed)
        )

    def _namesakes(self, type: str, listed: Listed) -> Iterator[StoredObject]:
        key = _identity_key(json.to_plain(listed.identity))
        yield from self._identities.get((type, key), ())
        for _, text in key:
            yield from self._names.get((type, text), ())
            yield from self._owned.get(text, ())


def _identity_key(identity: dict[str, Any]) -> frozenset[tuple[str, str]]:
    return frozenset((name, str(value)) for name, value in identity.items() if value not in (None, ""))


def _at(data: Any, path: str) -> Iterator[str]:
    """The strings at a dotted path, which goes through every element of a list."""
    if isinstance(data, list):
        for item in data:
            yield from _at(item, path)
    elif isinstance(data, dict):
        name, _, rest = path.partition(".")
        yield from _at(data.get(name), rest)
    elif data and isinstance(data, str):
        yield data
