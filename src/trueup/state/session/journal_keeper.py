"""Starting, extending and removing the journal, during one session. `state/journal` explains the idea."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from enum import Enum, auto

from trueup.state.backend import BackendError, Denied
from trueup.state.format.model import State
from trueup.state.journal.records import Author, Record
from trueup.state.locks.lease import Lease
from trueup.state.session.bundle import StateBundle
from trueup.state.session.protection import Access, Protection


class _Stage(Enum):
    CLOSED = auto()
    """This session has no journal."""
    PENDING = auto()
    """The journal starts with the next record, so an apply that does nothing writes nothing."""
    OPEN = auto()
    REFUSED = auto()
    """There is nowhere to keep one, and the apply goes on without."""


class JournalKeeper:
    def __init__(
        self, bundle: StateBundle, lease: Lease | None, author: Author, protection: Protection
    ) -> None:
        self._bundle = bundle
        self._lease = lease
        self._author = author
        self._protection = protection
        self._stage = _Stage.CLOSED
        self._opening: Sequence[Record] = ()

    @property
    def first_lineage(self) -> str | None:
        """The lineage that a first state must get, if a journal already stands in for it."""
        return self._bundle.journal.first_lineage if self._stage is _Stage.OPEN else None

    def expect(self, opening: Sequence[Record]) -> None:
        """An apply is about to run, and these records are to come before its own."""
        self._stage, self._opening = _Stage.PENDING, opening

    def note(self, stored: State, records: Sequence[Record]) -> None:
        if self._stage is _Stage.PENDING:
            self._start(stored, [*self._opening, *records])
        elif self._stage is _Stage.OPEN:
            self._bundle.journal.add(records)
        # Whoever takes the lock after this check will find these records.
        self._bundle.sidecar.fence()

    def restart(self, stored: State, records: Sequence[Record]) -> None:
        """Replace the journal, now that a checkpoint holds its results."""
        if self._stage is _Stage.OPEN:
            self._bundle.journal.start(stored, self._author, records)

    def retire(self) -> None:
        self._stage = _Stage.CLOSED
        # The state has all that it held, so the next run finds nothing in it and clears it away.
        with suppress(BackendError):
            self._bundle.journal.retire()

    def _start(self, stored: State, records: Sequence[Record]) -> None:
        journal = self._bundle.journal
        if self._lease:
            # Two runs can both believe that they took over a lock, if the server ignores a condition.
            self._lease.confirm()
        # To never allow a journal is a choice, and is put up with here. To stop allowing it is a fault.
        if self._bundle.state_file.sidecar is not None:
            try:
                journal.start(stored, self._author, records)
            except Denied as problem:
                self._protection.reduce(Access.REFUSED, problem.detail)
            else:
                self._stage = _Stage.OPEN
                return
        journal.move_to_spare()
        try:
            journal.start(stored, self._author, records)
            self._stage = _Stage.OPEN
        except BackendError:
            self._stage = _Stage.REFUSED
