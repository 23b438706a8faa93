"""What a place that keeps state must offer. Journal, leases, history and retries are built on it, once.

Each backend is a `BackendModule` in `trueup.state.backends`, which says how to add one. Every
call blocks, may come from any thread, may be repeated, and fails only with a `BackendError`.
"""

from __future__ import annotations

import json
from abc import abstractmethod
from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple, Protocol

from trueup.base.diagnostics import TrueupError, error
from trueup.base.workdir import Workdir
from trueup.schema import Block
from trueup.values.json import dumps

DEFAULT_WORKSPACE = "default"

_LOCK_KEYS = ("ID", "Operation", "Info", "Who", "Version", "Created", "Path")


class LockInfo(NamedTuple):
    """The record that the peers keep with a lock."""

    id: str = ""
    operation: str = ""
    info: str = ""
    who: str = ""
    version: str = ""
    created: str = ""
    path: str = ""
    handle: str = ""
    """What `force-unlock` takes, where that is not `id`: a GCS generation. It is not part of the record."""

    @classmethod
    def decode(cls, data: bytes | str) -> LockInfo:
        """Read a record. One that is damaged gives blank fields, since the lock is held all the same."""
        try:
            record = json.loads(data)
            return cls(*(str(record.get(key) or "") for key in _LOCK_KEYS))
        except (ValueError, AttributeError, RecursionError):
            return cls()

    def encode(self) -> bytes:
        """To the byte as the peers would, since their `force-unlock` on DynamoDB compares the text."""
        return dumps(dict(zip(_LOCK_KEYS, self, strict=False)))


class BackendError(TrueupError):
    """A request failed, and asking again at once would not help. `detail` says what to do."""

    def __init__(self, detail: str) -> None:
        super().__init__(error("Error accessing the state", detail).diagnostics)
        self.detail = detail


class Unavailable(BackendError):
    """A time-out, a lost connection or a 5xx reply. The request may have taken effect, and is tried again."""


class Denied(BackendError):
    """The credentials are good, but don't allow this. From a sidecar, it turns a protection off."""


class Conflict(BackendError):
    """The state is no longer the version that a write expected, or the lock no longer the writer's."""


class Corrupt(Unavailable):
    """The state disagrees with the checksum that is kept of it, as it may for a moment during a write."""

    def __init__(self, detail: str, found: Blob | None) -> None:
        super().__init__(detail)
        self.found = found


class Locked(BackendError):
    def __init__(self, holder: LockInfo) -> None:
        super().__init__("The state is locked.")
        self.holder = holder


class Blob(NamedTuple):
    data: bytes
    version: str = ""
    """An ETag or a generation, if the server has them."""
    age: float | None = None
    """Seconds since it was written, by the server's clock alone, if the server tells."""


def age_by_server(headers: Mapping[str, str]) -> float | None:
    """A blob's age, from the headers of the HTTP reply that brought it."""
    from email.utils import parsedate_to_datetime

    try:
        now, written = (parsedate_to_datetime(headers[name]) for name in ("date", "last-modified"))
        return (now - written).total_seconds()
    except (ValueError, KeyError, TypeError):
        return None


class Locking(Enum):
    NONE = "none"
    """The settings ask for no lock. The locking methods are never called."""
    SESSION = "session"
    """The lock ends with the process or its connection, so it needs no heartbeat."""
    RECORD = "record"
    """The lock stays until it is removed. A heartbeat in the sidecar lets another run take it over."""


class Sidecar(Protocol):
    """trueup's own objects beside one state, where the peers won't take them for a workspace.

    Names are at most 60 lowercase letters, digits and dashes. Nothing is ever listed.
    """

    appends: bool = False
    """Whether `append` is there. Without it, each batch of the journal is an object of its own."""
    copied_from: str | None = None
    """The folder that the objects belong to, if this sidecar was copied along with it."""

    @abstractmethod
    def get(self, name: str) -> Blob | None: ...

    @abstractmethod
    def put(self, name: str, data: bytes) -> None:
        """Store it whole or not at all, and durably."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """It is no error if there is no such object."""

    def holds(self, name: str) -> bool:
        """Whether an object that `get` was denied exists, where that can be told without reading it."""
        return False

    def adopt(self) -> None:
        """Make a sidecar that was copied or moved here this state's own."""
        return

    def append(self, name: str, data: bytes) -> None:
        """Add durably to the end of an object that `put` made. This call is never repeated."""
        raise BackendError("This backend can't append to an object.")


class StateFile(Protocol):
    """One workspace's state and its lock, exactly where and how the peers keep them."""

    location: str
    """For messages, and the `Path` of a lock record. It holds no credentials."""
    locking: Locking
    sidecar: Sidecar | None
    """None turns the journal, the heartbeat and the history off, and runs that write say so."""
    sidecar_is_nearby: bool = False
    """Whether the sidecar is on this machine, though the state is not."""
    caveat: str = ""
    """Any other protection that is off here, in a sentence or two. Runs that write give it as a warning."""
    may_be_removed: bool = False
    """Whether deleting the state is a usual way to start over, which then earns a warning and no error."""
    writes_elsewhere: bool = False
    """Whether `write` leaves what `read` gives alone, so that even an unchanged state must be written."""

    def identity(self) -> str:
        """The same for two state files of one state, however their settings spell it. It is never shown."""
        return self.location

    @abstractmethod
    def read(self) -> Blob | None:
        """None if there is no state. One that is there but empty is a blob of no bytes."""

    @abstractmethod
    def write(self, data: bytes, expected: str | None) -> str:
        """Store the state whole or not at all, and return its new version.

        Where the server can check it, raise `Conflict` unless the version is still `expected`, or
        there is still no state if that is None. Send the lock along if the server wants it.
        """

    def back_up(self, data: bytes) -> None:
        """Keep the state that a run is about to replace, if the peers do so on this backend."""
        return

    def backups(self) -> dict[str, bytes]:
        """The earlier states that the peers, or `back_up`, keep on this backend, by their names."""
        return {}

    def check_runs_locally(self) -> None:
        """Raise a `TrueupError` if the service is set to plan and apply this workspace itself."""
        return

    @abstractmethod
    def lock(self, info: LockInfo) -> None:
        """Try once to take the lock, or raise `Locked`.

        If the lock already has `info.id`, an earlier try got through: take what is missing, and return.
        """

    @abstractmethod
    def holder(self) -> LockInfo | None:
        """Who has the lock now, this process included. Fields that the backend doesn't keep are blank."""

    @abstractmethod
    def unlock(self, info: LockInfo) -> None:
        """Remove the lock only if it has `info.id`, atomically where possible, and otherwise do nothing.

        `info` was given to `lock`, or came from `holder` or `Locked` if the lock is another process's.
        """


class Backend(Protocol):
    has_workspaces: bool = True
    """False if the default workspace is the only one that there can be."""

    @abstractmethod
    def workspaces(self) -> list[str]:
        """Those that exist, in any order, with the default one if the backend always has it."""

    @abstractmethod
    def state_file(self, workspace: str) -> StateFile:
        """It need not exist yet: it comes to exist with its first lock or write."""

    @abstractmethod
    def delete_workspace(self, workspace: str) -> None:
        """Remove its state. Its sidecar has been emptied already."""

    def prepare(self) -> None:
        """Make what states are kept in, for `init`. Connecting and reading make nothing."""
        return

    def close(self) -> None:
        """Let go of connections."""
        return


class BackendModule(Protocol):
    SCHEMA: Block
    """The settings of both peers. `required` is checked after `-backend-config` has been laid over."""
    TERRAFORM_ONLY: frozenset[str]
    OPENTOFU_ONLY: frozenset[str]
    """Names in `SCHEMA` that one peer lacks, `outer.inner` if nested. Its hash of the block omits them.

    A module may also have `OPENTOFU_LISTS`: the nested blocks that OpenTofu saves as a list of at most one.
    """

    def connect(self, settings: Mapping[str, Any], workdir: Workdir) -> Backend:
        """`settings` is plain data without the nulls. Bad ones raise a `TrueupError`.

        Import the vendor's library here, not before: a missing one is reported as the extra to install.
        """
