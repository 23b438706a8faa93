"""Objects that may exist although the state lacks them. They are remembered until imported or dismissed.

There are two kinds. A *doubt* is a create whose outcome nobody knows. Another object at its address says
nothing about it, since that may be the second of two. A *finished* object is one whose ID a dead run
recorded, and that could not be merged into the state.

The list is kept in the sidecar. Where other machines can't read a sidecar, the state carries it too, under a
key that the peers ignore, and drop when they write.
"""

from __future__ import annotations

import zlib
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec import Struct

from trueup.base.addresses import Instance, Mode, ObjectAddress
from trueup.base.diagnostics import Diagnostic, error, warning
from trueup.state.backend import BackendError
from trueup.state.encryption.cipher import Cipher
from trueup.state.format.model import State, StoredObject
from trueup.state.journal.records import Author, Calls, Entry, Replay
from trueup.state.sidecars import FORMAT_VERSION, UNSETTLED, GuardedSidecar, decode_own

_CARRIED_KEY = b'"trueup_unsettled"'
_NO_ID = '""'
_DISMISS = '"trueup state recover -discard ADDRESS"'


class Unsettled(NamedTuple):
    address: ObjectAddress
    author: Author
    existing: str | None = None
    """Another object's ID: the last that was seen at a doubt's address, or that a finished one replaced."""
    stored: StoredObject | None = None
    """What the provider reported. None for a doubt."""
    attempt: str = ""
    """Tells a doubt from others at the same address."""

    @property
    def shown_id(self) -> str:
        return _shown_id(self.stored) if self.stored else ""


class _Identified(Struct):
    id: msgspec.Raw = msgspec.Raw(_NO_ID.encode())


class _Item(Struct):
    entry: Entry
    author: Author
    existing: str | None
    attempt: str = ""


class _Document(Struct):
    version: int
    items: list[_Item]


class _Carrier(Struct):
    trueup_unsettled: msgspec.Raw = msgspec.Raw()


def object_id(stored: StoredObject | None) -> str | None:
    """What tells one object from its replacement: its `id` as JSON, which is alike for all that have none."""
    if stored is None:
        return None
    if stored.flat is not None:
        return msgspec.json.encode(stored.flat.get("id", "")).decode()
    return bytes(msgspec.json.decode(stored.attributes, type=_Identified).id).decode()


def describe_new_objects(before: State, after: State) -> list[str]:
    """The address and the ID of each managed object that only `after` has."""
    return [
        f"{address}, with the id {_shown_id(stored)}"
        for address, stored in sorted(after.objects.items(), key=lambda item: item[0].sort_key())
        if address.instance.resource.mode is Mode.MANAGED
        and object_id(before.objects.get(address)) != object_id(stored)
    ]


def doubts_of(calls: Calls, author: Author) -> list[Unsettled]:
    """The creates that never ended, or that ended in doubt. A refresh settles any other call."""
    return [
        Unsettled(begun.address, author, begun.existing, attempt=begun.attempt)
        for begun in (*calls.doubtful, *calls.open.values())
        if begun.may_make_object
    ]


def finished_in(replay: Replay) -> list[Unsettled]:
    return [
        Unsettled(address, replay.author, replay.calls.displaced.get(address), stored)
        for address in replay.calls.created
        if (stored := replay.changes.get(address))
    ]


def still_unsettled(items: Iterable[Unsettled], state: State) -> list[Unsettled]:
    """Each item once, in order, without the finished objects that `state` has."""
    distinct = {}
    for item in items:
        current = object_id(state.objects.get(item.address))
        if item.stored is None:
            distinct[item.address, item.attempt] = item._replace(existing=current or item.existing)
        elif current != (own := object_id(item.stored) or ""):
            distinct[item.address, own] = item
    return sorted(
        distinct.values(), key=lambda item: (item.address.sort_key(), item.author.time, item.attempt)
    )


def after_importing(
    items: Sequence[Unsettled], state: State, imported: Collection[Instance]
) -> list[Unsettled]:
    """What is left once these instances have been imported into `state`. Each settles one item at most."""
    remaining = list(items)
    for instance in imported if items else ():
        address = ObjectAddress(instance)
        if (new := state.objects.get(address)) is None:
            continue
        same = [
            item
            for item in remaining
            if item.stored and _key(item.address, item.stored) == _key(address, new)
        ]
        doubts = [
            item
            for item in remaining
            if item.stored is None and item.address == address and item.existing != object_id(new)
        ]
        if settled := (same if object_id(new) != _NO_ID else []) or doubts:
            remaining.remove(settled[0])
    return remaining


def merge(items: Sequence[Unsettled], state: State, cautious: bool = False) -> list[ObjectAddress]:
    """Put finished objects into `state` where that loses nothing, and return their addresses.

    A `cautious` merge leaves out any whose ID the state has at another address. Someone may have imported it
    there, and to delete either instance would then delete both.
    """
    merged: list[ObjectAddress] = []
    finished = {item.address for item in items if item.stored}
    elsewhere = {
        _key(address, stored)
        for address, stored in (state.objects.items() if cautious and finished else ())
        if address not in finished and object_id(stored) != _NO_ID
    }
    for item in still_unsettled(items, state):
        old = state.objects.get(item.address)
        if item.stored is None or _key(item.address, item.stored) in elsewhere:
            continue
        if old is not None:
            if object_id(old) != item.existing:
                continue
            # The next refresh finds out whether the run got so far as to delete it.
            state.objects[ObjectAddress(item.address.instance, f"{zlib.crc32(old.attributes):08x}")] = old
        state.objects[item.address] = item.stored
        merged.append(item.address)
    return merged


def refuse_second_create(items: Sequence[Unsettled], creating: Collection[ObjectAddress]) -> None:
    if made := [item for item in items if item.stored and item.address in creating]:
        raise error(
            "Objects would be created twice",
            f"An earlier run has already created these, and the state lacks them:\n{_listed(made)}\n\n"
            f'Run "trueup state recover" to merge them in. To create another all the same, run {_DISMISS}.',
        )


def unsettled_warnings(items: Sequence[Unsettled]) -> list[Diagnostic]:
    # One warning for each kind, since warnings that share a summary are printed as one.
    warnings = []
    if doubts := [item for item in items if item.stored is None]:
        warnings.append(doubt_warning("Objects may exist that the state does not know", doubts))
    if made := [item for item in items if item.stored is not None]:
        detail = (
            f"A run created these and stopped, and they could not be added to the state:\n{_listed(made)}\n\n"
            'Nothing was overwritten. Run "trueup state recover" to see what can be merged.'
        )
        warnings.append(warning("Objects were created that the state does not know", detail))
    return warnings


def doubt_warning(summary: str, doubts: Sequence[Unsettled]) -> Diagnostic:
    instances = dict.fromkeys(item.address.instance for item in doubts)
    blocks = "\n".join(f'  import {{\n    to = {instance}\n    id = "..."\n  }}' for instance in instances)
    return warning(
        summary,
        f"A provider was asked to create each of these, and never said that it had or had not:\n"
        f"{_listed(doubts)}\n\nLook for them. Where the address is still free, bring in any that exists with "
        f"its ID:\n\n{blocks}\n\nWhere it has been created again since, delete the spare one. Each stays in "
        f"this warning until it is imported, or dismissed with {_DISMISS}.",
    )


def read_unsettled(sidecar: GuardedSidecar, cipher: Cipher, location: str) -> list[Unsettled]:
    data = sidecar.get(UNSETTLED)
    name = f"The list of unsettled objects of {location}"
    return [] if data is None else _decode(cipher.decrypt(data, name).data, name)


def write_unsettled(sidecar: GuardedSidecar, cipher: Cipher, items: Sequence[Unsettled]) -> None:
    if items:
        sidecar.put(UNSETTLED, cipher.encrypt(_encode(items)))
    else:
        sidecar.delete(UNSETTLED)


def carried_by(state_file: bytes, location: str) -> list[Unsettled]:
    if _CARRIED_KEY not in state_file:
        return []
    document = bytes(msgspec.json.decode(state_file, type=_Carrier).trueup_unsettled)
    # The key may be some attribute's, or have been emptied by hand. Neither makes the state unusable.
    with suppress(BackendError):
        return _decode(document, f"The list of unsettled objects in {location}")
    return []


def carrying(state_file: bytes, items: Sequence[Unsettled]) -> bytes:
    """The state file with these items as its last key."""
    if not items:
        return state_file
    return b"%s,\n  %s: %s\n}\n" % (
        state_file.rstrip().removesuffix(b"}").rstrip(),
        _CARRIED_KEY,
        _encode(items),
    )


def _encode(items: Sequence[Unsettled]) -> bytes:
    written = [
        _Item(Entry.of(item.address, item.stored), item.author, item.existing, item.attempt) for item in items
    ]
    return msgspec.json.encode(_Document(FORMAT_VERSION, written))


def _decode(document: bytes, name: str) -> list[Unsettled]:
    return [
        Unsettled(item.entry.object_address(), item.author, item.existing, item.entry.stored(), item.attempt)
        for item in decode_own(document, _Document, name).items
    ]


def _key(address: ObjectAddress, stored: StoredObject) -> tuple[str, str | None]:
    return address.instance.resource.type, object_id(stored)


def _shown_id(stored: StoredObject) -> str:
    is_secret = not {(), ("id",)}.isdisjoint(stored.sensitive_paths)
    return "(sensitive value)" if is_secret else object_id(stored) or ""


def _listed(items: Sequence[Unsettled]) -> str:
    return "\n".join(f"  {item.address} (by {item.author})" for item in items)
