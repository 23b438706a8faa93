"""Earlier versions of a state. Each is an ordinary state file, and one index lists them.

The history holds what trueup wrote, and what it found that other tools had written. Each version usually
follows from the one before, so the oldest can be dropped. That is not so where a state was lost or replaced:
the last version of a lineage that ended there may be the only record of its objects, and is kept.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from trueup.base.addresses import Mode
from trueup.base.diagnostics import TrueupError, error
from trueup.state.encryption.cipher import Cipher, is_encrypted, unsealed
from trueup.state.format.file import decode_state, same_object
from trueup.state.format.heading import read_heading
from trueup.state.format.model import State
from trueup.state.journal.records import Author
from trueup.state.sidecars import FORMAT_VERSION, GuardedSidecar, decode_own

DEFAULT_KEEP = 50

_INDEX = "history"


class Counts(NamedTuple):
    """Managed objects, against the version before."""

    added: int
    changed: int
    removed: int

    @classmethod
    def between(cls, before: State, after: State) -> Counts:
        old, new = (
            {address for address in state.objects if address.instance.resource.mode is Mode.MANAGED}
            for state in (before, after)
        )
        changed = sum(not same_object(before.objects[kept], after.objects[kept]) for kept in old & new)
        return cls(len(new - old), changed, len(old - new))


class Version(Struct):
    number: int
    """Serials can repeat, after a new start or a forced push. Numbers only rise."""
    lineage: str
    serial: int
    time: str
    author: Author | None
    """None if another tool wrote it, and `time` is when trueup found it."""
    objects: int
    counts: Counts | None
    digest: str
    encrypted: bool
    interim: bool = False
    """Written on the timer during an apply, and dropped when the same apply writes the next."""
    replayed: bool = False
    """Made from the journal of a run that did not finish."""
    stray: bool = False
    """Found in the place of a version that it doesn't follow from, and not yet built upon by trueup."""

    @classmethod
    def of(
        cls, data: bytes, state: State, time: str, author: Author | None, counts: Counts | None, interim: bool
    ) -> Version:
        digest, encrypted = hashlib.sha256(data).hexdigest(), is_encrypted(data)
        return cls(
            0,
            state.lineage,
            state.serial,
            time,
            author,
            state.managed_count,
            counts,
            digest,
            encrypted,
            interim,
        )

    def is_same_state(self, other: Version) -> bool:
        # The digest tells of an edit by hand. Each encryption gives another, and allows no such edit.
        alike = self.digest == other.digest or self.encrypted or other.encrypted
        return alike and (self.lineage, self.serial) == (other.lineage, other.serial)

    def follows(self, other: Version) -> bool:
        """Whether this is that state, or a later one of its lineage."""
        return self.is_same_state(other) or (self.lineage == other.lineage and self.serial > other.serial)

    @property
    def full_name(self) -> str:
        """Names it even if another version has its serial."""
        return f"{self.serial}@{self.number}"


def last_accepted(versions: Sequence[Version]) -> Version | None:
    """The version that the stored state is expected to follow from."""
    return next((version for version in reversed(versions) if not version.stray), None)


def abandoned(versions: Sequence[Version]) -> list[Version]:
    """The last version of each earlier lineage that still held objects."""
    last_of = {version.lineage: version for version in versions}
    return [version for version in last_of.values() if version.objects and version is not versions[-1]]


def with_serial(versions: Sequence[Version], serial: int) -> Version | None:
    """The version that a serial alone means: the newest that has it, and a stray only for want of another."""
    matches = [version for version in versions if version.serial == serial]
    return last_accepted(matches) or next(reversed(matches), None)


def short_name(versions: Sequence[Version], version: Version) -> str:
    """Its serial, unless that could mean another version now or after the next write."""
    accepted = last_accepted(versions)
    is_current_lineage = accepted is not None and accepted.lineage == version.lineage
    is_plain = is_current_lineage and with_serial(versions, version.serial) is version
    return str(version.serial) if is_plain else version.full_name


class _Index(Struct):
    version: int
    versions: list[Version]


def seal(cipher: Cipher, plain: bytes, state: State) -> bytes:
    return cipher.encrypt(plain, {"serial": state.serial, "lineage": state.lineage})


def resealed(cipher: Cipher, data: bytes) -> bytes | None:
    """The state under the method that is in use now, or None if its key has left the configuration."""
    try:
        plain, stale = unsealed(cipher, data, "")
    except TrueupError:
        return None
    if not stale:
        return data
    heading = read_heading(plain)
    return (
        seal(cipher, plain, State(heading.lineage, heading.serial))
        if heading.lineage
        else cipher.encrypt(plain)
    )


class History:
    def __init__(self, sidecar: GuardedSidecar, cipher: Cipher, location: str, keep: int) -> None:
        self._sidecar = sidecar
        self._cipher = cipher
        self._location = location
        self._keep = keep

    def versions(self) -> list[Version]:
        """Oldest first."""
        data = self._sidecar.get(_INDEX)
        return [] if data is None else decode_own(data, _Index, f"The history of {self._location}").versions

    def load(self, version: Version) -> State:
        name = f"Serial {version.serial} in the history of {self._location}"
        data = self._sidecar.get(_name(version))
        if data is None:
            raise error("No such version of the state", f"{name} has been deleted.")
        return decode_state(self._cipher.decrypt(data, name).data, name)

    def add(self, data: bytes, version: Version) -> None:
        """Keep what the backend now stores. Without counts, it may be the newest version already."""
        versions = self.versions()
        last = versions[-1] if versions else None
        dropped = []
        if last and version.counts is None and last.is_same_state(version):
            if not (last.interim or last.stray or self._surplus(versions)):
                return
            last.interim = last.stray = False
        elif self._keep:
            version.number = last.number + 1 if last else 1
            if last and last.interim and last.author == version.author:
                dropped.append(versions.pop())
            self._sidecar.put(_name(version), data)
            versions.append(version)
        elif not versions:
            return
        dropped += self._surplus(versions)
        # A version that no index lists could never be found again, to be deleted or encrypted.
        self._sidecar.delete_all([_name(old) for old in dropped])
        self._write_index([kept for kept in versions if kept not in dropped])

    def add_found(self, data: bytes, version: Version) -> None:
        """Keep a state that another tool wrote, for a run that may only read it. No history is begun."""
        versions = self.versions()
        if not versions or not self._keep or versions[-1].is_same_state(version):
            return
        accepted = last_accepted(versions)
        version.stray = accepted is not None and not version.follows(accepted)
        # An empty stray, or a copy of an old version, would only hide a better one from a recovery.
        if not version.stray or (version.objects and not any(map(version.is_same_state, versions))):
            self.add(data, version)

    def reseal(self, rotating: bool) -> None:
        """Encrypt the versions that are in clear and, when `rotating`, those under a fallback key too."""
        if not rotating and not self._cipher.encrypts:
            return
        versions = self.versions()
        due = [version for version in versions if rotating or not version.encrypted]
        for version in due:
            if data := self._sidecar.get(_name(version)):
                self._reseal(version, data)
        if due:
            self._write_index(versions)

    def erase(self) -> None:
        if versions := self.versions():
            self._sidecar.delete_all([_name(version) for version in versions])
            self._write_index([])

    def _surplus(self, versions: list[Version]) -> list[Version]:
        if not self._keep:
            return list(versions)
        needed = [*abandoned(versions), last_accepted(versions)]
        return [version for version in versions[: -self._keep] if version not in needed]

    def _reseal(self, version: Version, data: bytes) -> None:
        # One that can't be read is still of use to whoever has its key.
        if (fresh := resealed(self._cipher, data)) is None:
            return
        if fresh != data:
            self._sidecar.put(_name(version), fresh)
        version.encrypted = self._cipher.encrypts
        version.digest = "" if version.encrypted else hashlib.sha256(fresh).hexdigest()

    def _write_index(self, versions: list[Version]) -> None:
        if versions:
            self._sidecar.put(_INDEX, msgspec.json.encode(_Index(FORMAT_VERSION, versions)))
        else:
            self._sidecar.delete(_INDEX)


def _name(version: Version) -> str:
    return f"{_INDEX}-{version.number}"
