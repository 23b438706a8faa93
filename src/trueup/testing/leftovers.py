"""The real objects of a test, kept on disk so that a run which is killed does not forget them.

A test works on a state in memory. From its first create of a real object until its file ends, a folder under
`.trueup/` holds a state with those objects, and a record of the creates that have given no answer. The run
keeps a file in there locked. A later `trueup test` that finds it unlocked names what was left.
"""

from __future__ import annotations

import asyncio
import os
import shutil
import uuid
from collections.abc import Awaitable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

from trueup.base.addresses import Instance, Mode, ObjectAddress, ProviderConfig
from trueup.base.diagnostics import Diagnostic, TrueupError, warning
from trueup.run.root import Root
from trueup.state.access.disk import FolderSidecar, replace_file, using
from trueup.state.access.filelock import is_locked, try_lock
from trueup.state.format.file import decode_state, encode_state
from trueup.state.format.model import State, StoredObject
from trueup.state.history import seal
from trueup.state.journal.recorder import Operation, Recorder
from trueup.state.journal.unsettled import object_id
from trueup.state.sidecars import FORMAT_VERSION, decode_own

_PREFIX = "unfinished-test-"
_STATE, _RECORD, _LOCK = "terraform.tfstate", "record.json", "running"


class _Record(msgspec.Struct):
    version: int
    test: str
    unanswered: list[str]


class RealObjects:
    """Those of one of a test's states: all but the mocked ones, and those that exist only in a state."""

    def __init__(self, root: Root, test: str) -> None:
        self.state = State(str(uuid.uuid4()), serial=1)
        self.unanswered: list[ObjectAddress] = []
        self._root, self._test = root, test
        self._sidecar = FolderSidecar(root.workdir.root, _PREFIX + os.urandom(4).hex())
        self._lock: int | None = None
        self._next_save: asyncio.Future[None] | None = None
        self._is_writable = True

    def save(self) -> Awaitable[None]:
        """Write what is known, once for all the calls that ask in one turn of the loop."""
        self._next_save = self._next_save or asyncio.ensure_future(self._save())
        return asyncio.shield(self._next_save)

    def close(self) -> list[Diagnostic]:
        """Remove the folder, since the run reports what it could not destroy. Warns of creates in doubt."""
        self._is_writable = False
        if self._lock is not None:
            shutil.rmtree(self._sidecar.folder, ignore_errors=True)
            os.close(self._lock)
        if not self.unanswered:
            return []
        return [warning("A test may have left objects behind", _doubt_text(self.unanswered))]

    async def _save(self) -> None:
        self._next_save = None
        try:
            if self._is_writable:
                self._write()
        except TrueupError as problem:
            # Tests may run in a checkout that can't be written to.
            self._is_writable = False
            detail = f"{problem.diagnostics[0].detail} If this run is killed, its objects will be forgotten."
            self._root.warn(warning("A test's objects can't be recorded", detail))

    def _write(self) -> None:
        folder = self._sidecar.folder
        if self._lock is None:
            with using(folder):
                self._sidecar.make()
                self._lock = os.open(folder / _LOCK, os.O_WRONLY | os.O_CREAT, 0o644)
                try_lock(self._lock)
        replace_file(folder / _STATE, seal(self._root.encryption.state, encode_state(self.state), self.state))
        record = _Record(FORMAT_VERSION, self._test, [str(address) for address in self.unanswered])
        replace_file(folder / _RECORD, msgspec.json.encode(record))


class RealObjectRecorder(Recorder):
    """Keeps a test's state in memory, and `real` in step with it."""

    def __init__(self, state: State, real: RealObjects, mocked: Collection[Instance]) -> None:
        super().__init__(state)
        self._real, self._mocked = real, mocked
        self._creating: set[ObjectAddress] = set()
        # The plan may have moved objects, or found some gone.
        known = set(map(_identity, real.state.objects.values()))
        real.state.objects = {
            address: stored
            for address, stored in state.objects.items()
            if address.instance.resource.mode is Mode.MANAGED and _identity(stored) in known
        }

    def begin(
        self, address: ObjectAddress, operation: Operation, in_state_only: bool = False
    ) -> Awaitable[None]:
        if operation != "create" or in_state_only or address.instance in self._mocked:
            return super().begin(address, operation, in_state_only)
        self._creating.add(address)
        self._real.unanswered.append(address)
        return self._real.save()

    def abandon(self, address: ObjectAddress) -> None:
        if address in self._creating:
            self._creating.remove(address)
            self._real.unanswered.remove(address)

    def doubt(self, address: ObjectAddress) -> None:
        self._creating.discard(address)

    def commit(
        self, changes: Mapping[ObjectAddress, StoredObject | None], ends: ObjectAddress | None = None
    ) -> Awaitable[None]:
        if ends not in self._creating and self._real.state.objects.keys().isdisjoint(changes):
            return super().commit(changes, ends)
        self.state.update(changes)
        self._real.state.update(changes)
        if ends:
            self.abandon(ends)
        return self._real.save()


def leftover_warnings(root: Root) -> Iterator[Diagnostic]:
    """Name what killed tests left, and remove the folders of those whose objects have been destroyed."""
    details = []
    for record in sorted(root.workdir.root.glob(f".trueup/{_PREFIX}*/{_RECORD}")):
        try:
            details += _describe(root, record.parent)
        except TrueupError as problem:
            details.append(f"{record.parent} may tell of some. {problem.diagnostics[0].detail}")
    if details:
        yield warning("An earlier test left objects behind", "\n\n".join(details))


def _describe(root: Root, folder: Path) -> list[str]:
    name = os.path.relpath(folder, root.workdir.root)
    with using(folder):
        with open(folder / _LOCK, "rb") as lock:
            if is_locked(lock.fileno()):
                return []
        record = decode_own((folder / _RECORD).read_bytes(), _Record, name)
        state = decode_state(root.encryption.state.decrypt((folder / _STATE).read_bytes(), name).data, name)
    paragraphs = []
    if state.managed_count:
        paragraphs.append(
            f"It had created these:\n{_listed(sorted(state.objects, key=ObjectAddress.sort_key))}\n"
            f"Their state is in {name}/{_STATE}. Destroy them with the test's variables and providers."
        )
    if record.unanswered:
        paragraphs.append(f"{_doubt_text(record.unanswered)} Then delete {name}.")
    if not paragraphs:
        shutil.rmtree(folder, ignore_errors=True)
        return []
    return [f"A run of {record.test} ended before it had cleaned up.", *paragraphs]


def _identity(stored: StoredObject) -> tuple[ProviderConfig, str | None]:
    return stored.provider, object_id(stored)


def _doubt_text(addresses: Iterable[object]) -> str:
    return (
        f"A provider was asked to create each of these, and never said that it had or had not:\n"
        f"{_listed(addresses)}\nLook for them, and delete any that exists."
    )


def _listed(addresses: Iterable[object]) -> str:
    return "\n".join(f"  {address}" for address in addresses)
