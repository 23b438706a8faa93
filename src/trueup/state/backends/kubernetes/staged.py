"""The copy that makes a write of several Secrets whole or nothing.

Terraform spreads a large state by cutting one gzip stream into Secrets with fixed names. Kubernetes changes
one object at a time, and the layout has no pointer to switch, so between the first change and the last the
Secrets hold neither state. The new state therefore goes to the sidecar first, in one step. A reader that
finds the Secrets torn takes that copy, and the next holder of the lock finishes the write from it.
"""

from __future__ import annotations

import hashlib
import re
from contextlib import suppress
from typing import NamedTuple

from trueup.state.backend import BackendError, Denied, Sidecar

_NAME = "staged-state"
_HEAD = re.compile(rb"staged 1 ([0-9a-f]{64})\n")
"""The format's version, and `Staged.replaces`. The state follows."""


class Staged(NamedTuple):
    replaces: str
    """The digest of what the first Secret held. That Secret is changed last."""
    packed: bytes

    def follows(self, head: bytes) -> bool:
        """Whether the first Secret is still as the write found it. If not, the copy is out of date."""
        return self.replaces == _digest(head)


def stage(sidecar: Sidecar, head: bytes, packed: bytes) -> None:
    """Where the sidecar is denied, the state must still be stored, as Terraform would store it."""
    with suppress(Denied):
        sidecar.put(_NAME, f"staged 1 {_digest(head)}\n".encode() + packed)


def find_staged(sidecar: Sidecar) -> Staged | None:
    try:
        blob = sidecar.get(_NAME)
    except Denied:
        return None
    if blob is None:
        return None
    if not (match := _HEAD.match(blob.data)):
        raise BackendError(f'trueup\'s object "{_NAME}" is damaged, or a newer trueup wrote it.')
    return Staged(match[1].decode(), blob.data[match.end() :])


def unstage(sidecar: Sidecar) -> None:
    with suppress(Denied):
        sidecar.delete(_NAME)


def _digest(head: bytes) -> str:
    return hashlib.sha256(head).hexdigest()
