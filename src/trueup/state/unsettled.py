"""Objects that may exist although the state lacks them. They are remembered until they are dealt with."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from trueup.addresses import ObjectAddress
from trueup.diagnostics import Diagnostic, warning
from trueup.state.encryption.cipher import Cipher
from trueup.state.journal import Author, Calls, Entry, Replay
from trueup.state.model import State, StoredObject
from trueup.state.shelves import FORMAT_VERSION, UNSETTLED, GuardedShelf, decode_own


class Unsettled(NamedTuple):
    address: ObjectAddress
    author: Author
    existing: str | None = None
    """The ID of the object that had the address when the call began, if one did."""
    stored: StoredObject | None = None
    """What the provider reported, in a journal that the state has moved on from. None if it never replied."""

    @property
    def shown_id(self) -> str:
        secret = self.stored and not {(), ("id",)}.isdisjoint(self.stored.sensitive_paths)
        return "(sensitive value)" if secret else object_id(self.stored) or ""


class _Identified(Struct):
    id: msgspec.Raw = msgspec.Raw(b'""')


class _Item(Struct):
    entry: Entry
    author: Author
    existing: str | None


class _Document(Struct):
    version: int
    items: list[_Item]


def object_id(stored: StoredObject | None) -> str | None:
    """What tells one object from its replacement: its `id` as JSON, which is alike for all that have none."""
    if stored is None:
        return None
    if stored.flat is not None:
        return msgspec.json.encode(stored.flat.get("id", "")).decode()
    return bytes(msgspec.json.decode(stored.attributes, type=_Identified).id).decode()


def unanswered(calls: Calls, author: Author) -> list[Unsettled]:
    """The creates that never ended. A refresh settles any other call."""
    creates = [begun for begun in calls.open.values() if begun.operation == "create"]
    return [Unsettled(begun.address, author, begun.existing) for begun in creates]


def unmerged(replay: Replay) -> list[Unsettled]:
    created = [(address, replay.changes.get(address)) for address in replay.calls.created]
    return [Unsettled(address, replay.author, stored=stored) for address, stored in created if stored]


def still_unsettled(
    items: Iterable[Unsettled], state: State, created: Container[ObjectAddress] = ()
) -> list[Unsettled]:
    """Without those that `state` accounts for, or whose create has been made again."""

    def is_open(item: Unsettled) -> bool:
        current = object_id(state.objects.get(item.address))
        if item.stored is not None:
            return current != object_id(item.stored)
        return item.address not in created and current in (None, item.existing)

    distinct = {(item.address, object_id(item.stored)): item for item in items if is_open(item)}
    return sorted(distinct.values(), key=lambda item: item.address.sort_key())


def unsettled_warnings(items: Sequence[Unsettled]) -> list[Diagnostic]:
    # One warning for each kind, since warnings that share a summary are printed as one.
    warnings = []
    if doubts := [item for item in items if item.stored is None]:
        blocks = "\n".join(
            f'  import {{\n    to = {item.address.instance}\n    id = "..."\n  }}' for item in doubts
        )
        detail = (
            f"A provider was asked to create each of these, and its answer was never recorded:\n"
            f"{_listed(doubts)}\n\nLook for them before you apply, or there may be two of each. Bring in "
            f"any that exists with its ID:\n\n{blocks}\n\nThis warning stays until each is applied or "
            'imported, or until "trueup state recover -discard".'
        )
        warnings.append(warning("Objects may exist that the state does not know", detail))
    if made := [item for item in items if item.stored is not None]:
        detail = (
            f"A run created these and stopped, and the state was replaced before it took them in:\n"
            f"{_listed(made)}\n\nNothing was overwritten. "
            'Run "trueup state recover" to see what can be merged.'
        )
        warnings.append(warning("Objects were created that the state does not know", detail))
    return warnings


def read_unsettled(shelf: GuardedShelf, cipher: Cipher, location: str) -> list[Unsettled]:
    data = shelf.get(UNSETTLED)
    if data is None:
        return []
    name = f"The list of unsettled objects of {location}"
    return [
        Unsettled(item.entry.object_address(), item.author, item.existing, item.entry.stored())
        for item in decode_own(cipher.decrypt(data, name).data, _Document, name).items
    ]


def write_unsettled(shelf: GuardedShelf, cipher: Cipher, items: Sequence[Unsettled]) -> None:
    if not items:
        shelf.delete(UNSETTLED)
        return
    written = [_Item(Entry.of(item.address, item.stored), item.author, item.existing) for item in items]
    shelf.put(UNSETTLED, cipher.encrypt(msgspec.json.encode(_Document(FORMAT_VERSION, written))))


def _listed(items: Sequence[Unsettled]) -> str:
    return "\n".join(f"  {item.address} (by {item.author})" for item in items)
