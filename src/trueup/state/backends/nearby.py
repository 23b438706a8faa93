"""A sidecar in the root module's folder, for services that hold a state and nothing else."""

import hashlib

from trueup.base.workdir import Workdir
from trueup.state.access.disk import FolderSidecar

NEARBY_CAVEAT = (
    "This backend has no place for trueup's journal, history and heartbeat, so they are in the folder "
    ".trueup, with the secrets that the state holds. If this run is killed, only a run in this folder can "
    "recover its work and take over its lock."
)


def nearby_sidecar(workdir: Workdir, address: str) -> FolderSidecar:
    return FolderSidecar(workdir.root, f"remote-{hashlib.sha256(address.encode()).hexdigest()[:16]}")
