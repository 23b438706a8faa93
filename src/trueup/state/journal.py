"""The journal as it is stored: what a run has done since the state that it extends was written.

The object `journal` starts with a header line. Each later line is a batch of records with its checksum,
added to that object where the shelf can append, and otherwise stored as `journal-RUN-N`.
"""

from __future__ import annotations

import os
import uuid
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import msgspec
from msgspec import Struct

from trueup.addresses import Instance, ObjectAddress, ProviderConfig
from trueup.state.encryption.cipher import Cipher
from trueup.state.file import ObjectRecord, object_record, stored_object
from trueup.state.model import State, StoredObject
from trueup.state.recorder import Operation
from trueup.state.shelves import FORMAT_VERSION, GuardedShelf, decode_own

_HEAD = "journal"

_provider_text = lru_cache(ProviderConfig.__str__)


class Author(Struct, frozen=True):
    """Which run wrote something. The command has no arguments, since they may be secret."""

    who: str
    command: str
    time: str
    run: str = ""
    """Names the heartbeat of that run. Older records leave it blank."""

    def __str__(self) -> str:
        return f"the {self.command} that {self.who} started at {self.time}"


class Begin(NamedTuple):
    address: ObjectAddress
    operation: Operation
    existing: str | None
    """The ID of the object that had the address at the time, if one did."""


class Commit(NamedTuple):
    changes: Mapping[ObjectAddress, StoredObject | None]
    ends: ObjectAddress | None = None


Record: TypeAlias = Begin | Commit


class Entry(Struct, omit_defaults=True, gc=False):
    """An address, and the object that it holds, as trueup's own documents write them."""

    address: str
    deposed: str | None = None
    object: ObjectRecord | None = None

    @classmethod
    def of(cls, address: ObjectAddress, stored: StoredObject | None = None) -> Entry:
        record = None
        if stored is not None:
            record = object_record(stored)
            record.provider = _provider_text(stored.provider)
        return cls(str(address.instance), address.deposed, record)

    def object_address(self) -> ObjectAddress:
        return ObjectAddress(Instance.parse(self.address), self.deposed)

    def stored(self) -> StoredObject | None:
        if self.object is None:
            return None
        return stored_object(self.object, ProviderConfig.parse(self.object.provider))


class _Begin(Struct, tag="begin", omit_defaults=True, gc=False):
    call: Entry
    operation: Operation
    existing: str | None = None


class _Commit(Struct, tag="commit", omit_defaults=True, gc=False):
    changes: list[Entry]
    ends: Entry | None = None


class _Header(Struct):
    version: int
    run: str
    lineage: str
    serial: int
    author: Author
    leftovers: tuple[str, int] = ("", 0)
    """The run before, and how many of its batches may not have been deleted yet."""


@dataclass
class Replay:
    """What a journal amounts to."""

    lineage: str
    serial: int
    author: Author
    first_lineage: str
    """The lineage that the state gets if there was none to extend."""
    changes: dict[ObjectAddress, StoredObject | None] = field(default_factory=dict)
    calls: Calls = field(default_factory=lambda: Calls())
    damaged: int = 0
    """Batches that failed their checksum and have others after them. A torn last one was never relied on."""

    def extends(self, state: State) -> bool:
        return (self.lineage, self.serial) == (state.lineage, state.serial)

    def onto(self, state: State) -> State:
        result = state.copy()
        for address, stored in self.changes.items():
            if stored is None:
                result.objects.pop(address, None)
            else:
                result.objects[address] = stored
        return result


@dataclass
class Calls:
    """The provider calls that records tell of."""

    open: dict[ObjectAddress, Begin] = field(default_factory=dict)
    created: set[ObjectAddress] = field(default_factory=set)

    def follow(self, record: Record) -> None:
        if isinstance(record, Begin):
            self.open[record.address] = record
        elif record.ends and (begun := self.open.pop(record.ends, None)):
            made = record.changes.get(begun.address) is not None
            if made and begun.operation == "create":
                self.created.add(begun.address)


class Journal:
    def __init__(self, shelf: GuardedShelf, cipher: Cipher, location: str) -> None:
        self._shelf = shelf
        self._cipher = cipher
        self._name = f"The journal of {location}"
        self._header: _Header | None = None
        self._batches = 0
        self._exists = False
        self._torn = False

    @property
    def first_lineage(self) -> str:
        """What a first state gets, alike whether its own run stores it or the next one replays it."""
        assert self._header
        return str(uuid.uuid5(uuid.NAMESPACE_OID, self._header.run))

    def read(self) -> Replay | None:
        """None if there is no journal, or none that these credentials could have written."""
        lines = self._lines()
        if self._header is None:
            return None
        header = self._header
        replay = Replay(header.lineage, header.serial, header.author, self.first_lineage)
        for number, line in enumerate(lines, 1):
            checksum, _, payload = line.partition(b" ")
            if checksum != _checksum(payload):
                replay.damaged += number < len(lines)
                continue
            for record in _decode(self._cipher.decrypt(payload, self._name).data):
                replay.calls.follow(record)
                if isinstance(record, Commit):
                    replay.changes.update(record.changes)
        return replay

    def start(self, base: State, author: Author, records: Sequence[Record]) -> None:
        """Replace the journal, in one step, by one that extends `base` with these records."""
        self._sweep()
        leftovers = (self._header.run, self._batches) if self._header else ("", 0)
        header = _Header(FORMAT_VERSION, os.urandom(8).hex(), base.lineage, base.serial, author, leftovers)
        self._shelf.put(_HEAD, msgspec.json.encode(header) + b"\n" + self._batch(records))
        self._header, self._batches, self._exists, self._torn = header, 0, True, False
        self._sweep()

    def add(self, records: Sequence[Record]) -> None:
        assert self._header
        if self._shelf.appends:
            batch = (b"\n" if self._torn else b"") + self._batch(records)
            self._torn = True
            self._shelf.append(_HEAD, batch)
            self._torn = False
        else:
            self._shelf.put(_batch_name(self._header.run, self._batches), self._batch(records))
            self._batches += 1

    def retire(self) -> None:
        if self._header and self._batches:
            # Part of a journal must never be taken for the whole, so it is emptied first.
            self.start(State(self._header.lineage, self._header.serial), self._header.author, [])
        self._sweep()
        if self._exists:
            self._shelf.delete(_HEAD)
        self._header, self._exists = None, False

    def _lines(self) -> list[bytes]:
        self._header, self._batches = None, 0
        head = self._shelf.get(_HEAD)
        self._exists = head is not None
        if head is None:
            return []
        first, *lines = head.split(b"\n")
        self._header = decode_own(first, _Header, self._name)
        if not self._shelf.appends:
            while (batch := self._shelf.get(_batch_name(self._header.run, self._batches))) is not None:
                lines.append(batch.rstrip(b"\n"))
                self._batches += 1
        return [line for line in lines if line]

    def _batch(self, records: Sequence[Record]) -> bytes:
        if not records:
            return b""
        payload = self._cipher.encrypt(msgspec.json.encode([_written(record) for record in records]))
        return b"%s %s\n" % (_checksum(payload), payload.rstrip())

    def _sweep(self) -> None:
        if self._header:
            run, count = self._header.leftovers
            self._shelf.delete_all([_batch_name(run, number) for number in range(count)])
            self._header.leftovers = ("", 0)


def _batch_name(run: str, number: int) -> str:
    return f"{_HEAD}-{run}-{number}"


def _checksum(payload: bytes) -> bytes:
    return b"%08x" % zlib.crc32(payload.rstrip())


def _written(record: Record) -> _Begin | _Commit:
    if isinstance(record, Begin):
        return _Begin(Entry.of(record.address), record.operation, record.existing)
    changes = [Entry.of(address, stored) for address, stored in record.changes.items()]
    return _Commit(changes, Entry.of(record.ends) if record.ends else None)


def _decode(payload: bytes) -> Iterator[Record]:
    for found in msgspec.json.decode(payload, type=list[_Begin | _Commit]):
        if isinstance(found, _Begin):
            yield Begin(found.call.object_address(), found.operation, found.existing)
        else:
            changes = {entry.object_address(): entry.stored() for entry in found.changes}
            yield Commit(changes, found.ends.object_address() if found.ends else None)
