"""The departures of one state's objects, as they are stored beside it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from hashlib import sha256
from typing import TypeAlias

import msgspec

from trueup.base.addresses import Instance, Mode, ObjectAddress
from trueup.base.diagnostics import Diagnostic, TrueupError, error, warning
from trueup.config.model import Config
from trueup.engine.planning.moves import move_statements, resolve_moves
from trueup.run.baseline.departures import Departure
from trueup.state.backend import BackendError
from trueup.state.encryption.cipher import unsealed
from trueup.state.format.model import State, StoredObject
from trueup.state.session.bundle import StateBundle
from trueup.state.session.session import StateSession
from trueup.state.sidecars import BASELINE, FORMAT_VERSION, decode_own
from trueup.values import json

ID_ATTRIBUTES = ("arn", "id", "name")
"""The first of these that an object has identifies it. The ARN tells namesakes in two accounts apart."""


class Entry(msgspec.Struct, frozen=True):
    ids: list[str]
    """Digests of what identifies the object, by which it is found again after any tool has moved it."""
    departures: list[Departure]
    """Oldest first."""


Entries: TypeAlias = dict[str, Entry]
"""By the address that each object had."""
Departures: TypeAlias = dict[Instance, list[Departure]]


class _Document(msgspec.Struct):
    version: int
    lineage: str
    objects: Entries


class BaselineRecord:
    """Making one reads it. It is empty if it belongs to another state, or has a `problem`."""

    def __init__(self, bundle: StateBundle, lineage: str) -> None:
        self._bundle, self._lineage = bundle, lineage
        self._name = f"The record of hand changes beside {bundle.location}"
        self.entries: Entries = {}
        self.problem: TrueupError | None = None
        self._is_damaged = False
        self._needs_rewriting = False
        try:
            if data := lineage and bundle.sidecar.get(BASELINE):
                self._decode(data)
        except TrueupError as problem:
            self.problem = problem

    def store(self, entries: Entries) -> None:
        """Write these, unless they are stored already. Only a record that is damaged is replaced unread."""
        if self.problem and not self._is_damaged:
            raise self.problem
        if entries == self.entries and not self._needs_rewriting:
            return
        if entries:
            document = msgspec.json.encode(_Document(FORMAT_VERSION, self._lineage, entries))
            self._bundle.sidecar.put(BASELINE, self._bundle.cipher.encrypt(document))
        else:
            self._bundle.sidecar.delete(BASELINE)
        self.entries, self.problem, self._needs_rewriting = entries, None, False

    def _decode(self, data: bytes) -> None:
        try:
            data, has_old_key = unsealed(self._bundle.cipher, data, self._name)
        except TrueupError as problem:
            raise self._damaged(problem.diagnostics[0].detail) from None
        try:
            document = decode_own(data, _Document, self._name)
        except BackendError as problem:
            raise self._damaged(problem.detail) from None
        try:
            for name in document.objects:
                Instance.parse(name)
        except TrueupError:
            raise self._damaged(f"{self._name} is damaged: it has an invalid address.") from None
        is_own = document.lineage == self._lineage
        self.entries = document.objects if is_own else {}
        self._needs_rewriting = has_old_key or not is_own

    def _damaged(self, detail: str) -> TrueupError:
        self._is_damaged = self._needs_rewriting = True
        advice = (
            "Without it, a hand change that a refresh has taken into the state is missed. The next apply "
            'starts it afresh, as does "trueup apply -refresh-only".'
        )
        return error("Failed to read the record of hand changes", f"{detail}\n\n{advice}")


def hand_over_baselines(old: StateSession, new: StateSession, takes: Callable[[Instance], bool]) -> None:
    """Give a state that is split from another the departures of the objects that it takes.

    An entry may be under an address that its object has since left, so its IDs count as well.
    """
    record = BaselineRecord(old.bundle, old.state.lineage)
    if record.problem:
        raise record.problem
    ids = {_id_digest(stored) for stored in new.state.objects.values()} - {""}
    taken = {
        name: entry
        for name, entry in record.entries.items()
        if takes(Instance.parse(name)) or not ids.isdisjoint(entry.ids)
    }
    BaselineRecord(new.bundle, new.state.lineage).store(taken)


def unkept_warning(problem: TrueupError) -> Diagnostic:
    cause = problem.diagnostics[0].detail.partition("\n\n")[0]
    detail = f'{cause}\n\n"trueup drift" may miss changes that were made by hand before this run.'
    return warning("The record of hand changes could not be kept", detail)


def located(entries: Entries, state: State, config: Config) -> Departures:
    """Each entry's departures, under the address that its object has in a state whose moves are made."""
    if not entries:
        return {}
    by_address = {Instance.parse(name): entry for name, entry in entries.items()}
    moves, _ = resolve_moves(config, move_statements(config), by_address)
    departures: Departures = {}
    strays: dict[Instance, Entry] = {}
    for recorded, entry in by_address.items():
        address = moves.get(recorded, recorded)
        stored = state.objects.get(ObjectAddress(address))
        if stored and _id_digest(stored) in entry.ids:
            departures[address] = entry.departures
        else:
            strays[address] = entry
    holders = _by_id(state, {address.resource.type for address in strays}, departures)
    for address, entry in strays.items():
        matches = {match for id in entry.ids if id for match in holders.get((address.resource.type, id), ())}
        if (
            entry.departures[-1:]
            and entry.departures[-1].is_deletion
            and ObjectAddress(address) not in state.objects
        ):
            departures[address] = entry.departures
        elif len(matches) == 1:
            departures[matches.pop()] = entry.departures
    return departures


def entries_of(departures: Mapping[Instance, Sequence[Departure]], *states: State) -> Entries:
    """What to store. `states` are those in which each object should be recognized."""
    entries = {}
    for address, own in departures.items():
        if own:
            objects = (state.objects.get(ObjectAddress(address)) for state in states)
            entries[str(address)] = Entry(
                sorted({_id_digest(stored) for stored in objects if stored}), list(own)
            )
    return entries


def _by_id(state: State, types: set[str], taken: Iterable[Instance]) -> dict[tuple[str, str], list[Instance]]:
    holders: dict[tuple[str, str], list[Instance]] = {}
    for (instance, deposed), stored in state.objects.items() if types else ():
        resource = instance.resource
        if resource.type in types and resource.mode is Mode.MANAGED and not deposed and instance not in taken:
            holders.setdefault((resource.type, _id_digest(stored)), []).append(instance)
    return holders


def _id_digest(stored: StoredObject) -> str:
    """Empty if nothing identifies the object."""
    attributes = stored.flat or json.loads(stored.attributes or b"{}")
    id = next(filter(None, map(attributes.get, ID_ATTRIBUTES)), None)
    text = json.dumps(id) if id else stored.identity
    return sha256(text).hexdigest()[:12] if text else ""
