"""The journal's records, and how they are stored and read back.

The object `journal` starts with a header line. Each later line is a batch of records with its checksum,
added to that object where the sidecar can append, and otherwise stored as `journal-RUN-N`.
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

from trueup.base.addresses import Instance, ObjectAddress, ProviderConfig
from trueup.state.encryption.cipher import Cipher
from trueup.state.format.file import ObjectRecord, object_record, stored_object
from trueup.state.format.model import State, StoredObject
from trueup.state.journal.recorder import Operation
from trueup.state.sidecars import FORMAT_VERSION, GuardedSidecar, decode_own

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
    attempt: str = ""
    """Tells this create from others at the same address."""
    in_state_only: bool = False

    @property
    def may_make_object(self) -> bool:
        return self.operation == "create" and not self.in_state_only


class Commit(NamedTuple):
    changes: Mapping[ObjectAddress, StoredObject | None]
    ends: ObjectAddress | None = None
    in_doubt: bool = False
    """The create that it ends gave no object, but may have made one."""
    provisioned: bool = False
    """It clears the taint that a new object has until its provisioners finish."""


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
    attempt: str = ""
    in_state_only: bool = False


class _Commit(Struct, tag="commit", omit_defaults=True, gc=False):
    changes: list[Entry]
    ends: Entry | None = None
    in_doubt: bool = False
    provisioned: bool = False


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
    copied_from: str | None = None
    """The folder that this journal belongs to, if this is a copy of it."""

    def extends(self, state: State) -> bool:
        return not self.copied_from and (self.lineage, self.serial) == (state.lineage, state.serial)

    def is_related_to(self, state: State) -> bool:
        """Whether this state manages what the journal's run did. A first state may have any lineage."""
        return not self.copied_from and bool(state.lineage) and self.lineage in ("", state.lineage)

    def onto(self, state: State) -> State:
        result = state.copy()
        result.update(self.changes)
        return result


@dataclass
class Calls:
    """The provider calls that records tell of."""

    open: dict[ObjectAddress, Begin] = field(default_factory=dict)
    doubtful: list[Begin] = field(default_factory=list)
    """Creates that ended with no object, and no evidence that they made none."""
    concluded: set[str] = field(default_factory=set)
    """The attempts of the creates that ended otherwise."""
    created: set[ObjectAddress] = field(default_factory=set)
    provisioned: set[ObjectAddress] = field(default_factory=set)
    displaced: dict[ObjectAddress, str] = field(default_factory=dict)
    """The IDs of the objects that were deleted or deposed."""

    def follow(self, record: Record) -> None:
        if isinstance(record, Begin):
            self.open[record.address] = record
            if record.existing is not None:
                self.displaced[record.address] = record.existing
        elif record.provisioned:
            self.provisioned.update(record.changes)
        elif record.ends and (begun := self.open.pop(record.ends, None)) and begun.operation == "create":
            if record.in_doubt:
                self.doubtful.append(begun)
                return
            if begun.attempt:
                self.concluded.add(begun.attempt)
            if record.changes.get(begun.address) is not None:
                self.created.add(begun.address)

    def unfinished(self) -> Calls:
        """A copy with only the calls that a state can't tell of."""
        return Calls(dict(self.open), list(self.doubtful))

    def records(self) -> list[Record]:
        """What a new journal must start with, to tell of the unfinished calls."""
        records: list[Record] = []
        for begun in self.doubtful:
            records += [begun, Commit({}, begun.address, in_doubt=True)]
        return [*records, *self.open.values()]


class Journal:
    """Reads and writes one state's journal. It is on `spare` if a run was not allowed to use `sidecar`."""

    def __init__(self, sidecar: GuardedSidecar, cipher: Cipher, location: str, spare: GuardedSidecar) -> None:
        self._sidecar = self._usual = sidecar
        self._spare = spare
        self.unreadable: str | None = None
        """Why the journal could not be read, if there is known to be one."""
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
        replay.copied_from = self._sidecar.copied_from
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

    def author(self) -> Author | None:
        """Who wrote the journal that is stored now. It may be asked in the middle of a write."""
        head = self._spare.get(_HEAD) or self._usual.get(_HEAD)
        return decode_own(head.partition(b"\n")[0], _Header, self._name).author if head else None

    def start(self, base: State, author: Author, records: Sequence[Record]) -> None:
        """Replace the journal, in one step, by one that extends `base` with these records."""
        self._sweep()
        self._sidecar.adopt()
        leftovers = (self._header.run, self._batches) if self._header else ("", 0)
        header = _Header(FORMAT_VERSION, os.urandom(8).hex(), base.lineage, base.serial, author, leftovers)
        self._sidecar.put(_HEAD, msgspec.json.encode(header) + b"\n" + self._batch(records))
        self._header, self._batches, self._exists, self._torn = header, 0, True, False
        self._sweep()

    def move_to_spare(self) -> None:
        self._sidecar, self._header, self._batches = self._spare, None, 0

    def add(self, records: Sequence[Record]) -> None:
        assert self._header
        if self._sidecar.appends:
            batch = (b"\n" if self._torn else b"") + self._batch(records)
            self._torn = True
            self._sidecar.append(_HEAD, batch)
            self._torn = False
        else:
            self._sidecar.put(_batch_name(self._header.run, self._batches), self._batch(records))
            self._batches += 1

    def retire(self) -> None:
        if self._header and self._batches:
            # Part of a journal must never be taken for the whole, so it is emptied first.
            self.start(State(self._header.lineage, self._header.serial), self._header.author, [])
        self._sweep()
        if self._exists:
            self._sidecar.delete(_HEAD)
        self._sidecar.adopt()
        self._sidecar, self._header, self._exists = self._usual, None, False

    def _lines(self) -> list[bytes]:
        self._header, self._batches = None, 0
        self._sidecar, head = self._spare, self._spare.get(_HEAD)
        if head is None:
            self._sidecar, head = self._usual, self._usual.get(_HEAD)
        self.unreadable = self._sidecar.withheld(_HEAD)
        self._exists = head is not None or self.unreadable is not None
        if head is None:
            return []
        first, *lines = head.split(b"\n")
        self._header = decode_own(first, _Header, self._name)
        if not self._sidecar.appends:
            while (batch := self._sidecar.get(_batch_name(self._header.run, self._batches))) is not None:
                lines.append(batch.rstrip(b"\n"))
                self._batches += 1
            self.unreadable = self._sidecar.withheld(_batch_name(self._header.run, self._batches))
        return [line for line in lines if line]

    def _batch(self, records: Sequence[Record]) -> bytes:
        if not records:
            return b""
        payload = self._cipher.encrypt(msgspec.json.encode([_written(record) for record in records]))
        return b"%s %s\n" % (_checksum(payload), payload.rstrip())

    def _sweep(self) -> None:
        if self._header:
            run, count = self._header.leftovers
            self._sidecar.delete_all([_batch_name(run, number) for number in range(count)])
            self._header.leftovers = ("", 0)


def _batch_name(run: str, number: int) -> str:
    return f"{_HEAD}-{run}-{number}"


def _checksum(payload: bytes) -> bytes:
    return b"%08x" % zlib.crc32(payload.rstrip())


def _written(record: Record) -> _Begin | _Commit:
    if isinstance(record, Begin):
        return _Begin(Entry.of(record.address), *record[1:])
    changes = [Entry.of(address, stored) for address, stored in record.changes.items()]
    return _Commit(changes, Entry.of(record.ends) if record.ends else None, *record[2:])


def _decode(payload: bytes) -> Iterator[Record]:
    for record in msgspec.json.decode(payload, type=list[_Begin | _Commit]):
        if isinstance(record, _Begin):
            address = record.call.object_address()
            yield Begin(address, record.operation, record.existing, record.attempt, record.in_state_only)
        else:
            changes = {entry.object_address(): entry.stored() for entry in record.changes}
            ends = record.ends.object_address() if record.ends else None
            yield Commit(changes, ends, record.in_doubt, record.provisioned)
