"""A backend's sidecar as the journal and the history use it: with retries, and fenced by the lease."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import msgspec

from trueup.base.diagnostics import error
from trueup.state.access.clock import Clock
from trueup.state.backend import BackendError, Denied, Sidecar

T = TypeVar("T")

FORMAT_VERSION = 1

# What is kept in a sidecar besides the journal, the history and the heartbeats. A sidecar is never listed,
# so a record that is not named here would outlive its workspace.
RECORDS = UNSETTLED, PROVIDER_VERSIONS, DRIFT_RECORD, VARIABLES, BASELINE = (
    "unsettled",
    "providers",
    "drift",
    "variables",
    "baseline",
)


class _Versioned(msgspec.Struct):
    version: int


def decode_own(data: bytes, kind: type[T], name: str) -> T:
    """Read one of trueup's own JSON documents, which a newer trueup may have written."""
    try:
        version = msgspec.json.decode(data, type=_Versioned).version
        if version == FORMAT_VERSION:
            return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, ValueError, RecursionError) as problem:
        raise BackendError(f"{name} is damaged: {problem}.") from None
    raise error("Unsupported format", f"{name} has format version {version}. Upgrade trueup to read it.")


class GuardedSidecar:
    def __init__(self, sidecar: Sidecar, clock: Clock) -> None:
        self._sidecar = sidecar
        self._clock = clock
        self.appends = sidecar.appends
        self.fence: Callable[[], None] = lambda: None
        """Called before each change, and raises if this run may no longer make any."""
        self.witness: str | None = None
        """An object that this run has written, and so is known to exist."""
        self.refusal: str | None = None
        """What the server said, if it has refused to give an object that may exist."""
        self._denials: dict[str, str] = {}

    @property
    def copied_from(self) -> str | None:
        return self._sidecar.copied_from

    def get(self, name: str) -> bytes | None:
        """None too if it may not be read, as S3 says of a missing object to those who may not list."""
        self._denials.pop(name, None)
        try:
            return self._get(name)
        except Denied as problem:
            self._denials[name] = problem.detail
            if not self._reads_its_witness():
                self.refusal = self.refusal or problem.detail
                return None
        # Reading is allowed now. So the object is missing, or the refusal has passed, as a new policy's does.
        with suppress(Denied):
            data = self._get(name)
            del self._denials[name]
            return data
        return None

    def withheld(self, name: str) -> str | None:
        """Why the last `get` of this object gave None, if that was although it exists."""
        with suppress(Denied):
            if name in self._denials and self._clock.retry(lambda: self._sidecar.holds(name)):
                return self._denials[name]
        return None

    def adopt(self) -> None:
        self._clock.retry(self._sidecar.adopt)

    def put(self, name: str, data: bytes) -> None:
        self._change(lambda: self._sidecar.put(name, data))

    def append(self, name: str, data: bytes) -> None:
        self.fence()
        self._sidecar.append(name, data)

    def delete(self, name: str) -> None:
        self._change(lambda: self._sidecar.delete(name))

    def delete_all(self, names: Sequence[str]) -> None:
        if names:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(8) as pool:
                list(pool.map(self.delete, names))

    def _get(self, name: str) -> bytes | None:
        found = self._clock.retry(lambda: self._sidecar.get(name))
        return None if found is None else found.data

    def _reads_its_witness(self) -> bool:
        with suppress(Denied):
            return self.witness is not None and self._get(self.witness) is not None
        return False

    def _change(self, request: Callable[[], None]) -> None:
        if self.witness and self.refusal:
            # This run may write but not read, so it could replace a dead run's journal without knowing.
            raise Denied(self.refusal)

        def fenced() -> None:
            self.fence()
            request()

        self._clock.retry(fenced)
