"""States that the backend can't have, kept in the root's folder so that nothing is lost."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import count

from trueup.base.diagnostics import TrueupError, error
from trueup.base.workdir import Workdir
from trueup.state.access.disk import replace_file, using
from trueup.state.backend import BackendError, Conflict
from trueup.state.encryption.cipher import Cipher, is_encrypted
from trueup.state.format.heading import read_heading
from trueup.state.history import resealed

ERRORED_NAME = "errored.tfstate"
DAMAGED_NAME = "damaged.tfstate"

_is_kept = re.compile(r"(errored|damaged)\.tfstate(\.\d+)?").fullmatch


def keep_errored(workdir: Workdir, data: bytes, problem: BackendError, unsaved: Sequence[str]) -> TrueupError:
    """Keep a state that could not be stored, and return the error that says what to do with it.

    `unsaved` describes the objects that only this state has. They are printed, since the disk may be full, or
    be thrown away with a CI runner.
    """
    try:
        _keep(workdir, ERRORED_NAME, data)
    except BackendError as second:
        fate = f"Nor could it be kept here: {second.detail} The next run replays whatever the journal holds."
    else:
        first = "Compare it with the stored state" if isinstance(problem, Conflict) else "Put this right"
        fate = (
            f"This run's state is in {ERRORED_NAME}. Another apply may lose track of objects. "
            f"{first}, and then run:\n  trueup state push {ERRORED_NAME}"
        )
    if unsaved:
        fate += "\n\nThe stored state lacks these objects:" + "".join(f"\n  {line}" for line in unsaved)
    return error("Failed to persist state to backend", f"{problem.detail}\n\n{fate}")


def keep_damaged(workdir: Workdir, data: bytes) -> None:
    """What is left of a damaged state may know of objects that its history doesn't."""
    _keep(workdir, DAMAGED_NAME, data)


def reseal_kept(workdir: Workdir, cipher: Cipher) -> None:
    """Bring what earlier failures left here under the key that is in use now."""
    for path in workdir.root.glob("*.tfstate*"):
        if _is_kept(path.name):
            with using(path):
                data = path.read_bytes()
            if (fresh := resealed(cipher, data)) and fresh != data:
                replace_file(path, fresh)


def left_in_clear(workdir: Workdir) -> list[str]:
    """Other states in the root's folder, such as the peers' backups or a migrated state's history."""
    root, found = workdir.root, set()
    for path in (*root.glob("*.tfstate*"), *root.glob(".trueup/*/history-*")):
        with suppress(OSError):
            data = path.read_bytes()
            if read_heading(data).lineage and not is_encrypted(data):
                found.add(str((path if path.parent == root else path.parent).relative_to(root)))
    return sorted(found)


def _keep(workdir: Workdir, name: str, data: bytes) -> None:
    path = workdir.root / name
    # An earlier failure's file may be the only record of its objects.
    with suppress(OSError):
        spares = (path.with_name(f"{name}.{number}") for number in count(1))
        path.rename(next(spare for spare in spares if not spare.exists()))
    replace_file(path, data)
