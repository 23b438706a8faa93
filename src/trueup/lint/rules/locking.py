"""Shared state with no lock. Of the backends, only `s3` and `http` can be without one."""

from __future__ import annotations

from collections.abc import Iterator

from trueup.config.model import BackendBlock
from trueup.hcl.syntax.tree import Literal
from trueup.lint.findings import Finding, Rule
from trueup.lint.outline import arguments, bare, fixed_text
from trueup.state.setup.saved_backend import SavedBackend

# The settings that say where the state is, those that turn a lock on, and the fix.
_BACKENDS = {
    "s3": ({"bucket", "key"}, {"use_lockfile", "dynamodb_table"}, "Add use_lockfile = true."),
    "http": ({"address"}, {"lock_address"}, "Set lock_address and unlock_address."),
}


def unlocked_state(backend: BackendBlock | None, saved: SavedBackend | None) -> Iterator[Finding]:
    """`saved` is what `init` recorded, which has the `-backend-config` settings too."""
    if backend is None or backend.type not in _BACKENDS:
        return
    place, locks, fix = _BACKENDS[backend.type]
    written = {path[0]: bare(expr) for path, expr in arguments(backend.body)}
    given = (
        {name for name, value in saved.config.items() if value}
        if saved and saved.type == backend.type
        else set()
    )
    given -= written.keys()
    for name, expr in written.items():
        if not (isinstance(expr, Literal) and not expr.value.data) and fixed_text(expr) != "false":
            given.add(name)
    # Until `init` has completed a partial block, the lock may be among what is still to come.
    if place <= given and not locks & given:
        message = (
            f"The {backend.type} backend has no lock, so two runs at once can overwrite each other's state."
        )
        yield Finding(Rule.UNLOCKED_STATE, backend.block.header, f"backend.{backend.type}", message, fix)
