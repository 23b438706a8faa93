"""Keeping the history in step with the state, during one session."""

from __future__ import annotations

from collections.abc import Callable

from trueup.base.diagnostics import Diagnostic, warning
from trueup.state.backend import BackendError, Conflict, Denied
from trueup.state.format.model import State
from trueup.state.history import Counts, Version
from trueup.state.journal.records import Author
from trueup.state.session.bundle import StateBundle
from trueup.state.session.protection import Access, Protection


class HistoryKeeper:
    """Adds versions to the history. A history that can't be written earns a warning, and stops nothing."""

    def __init__(
        self, bundle: StateBundle, stored: State, protection: Protection, warn: Callable[[Diagnostic], None]
    ) -> None:
        self._bundle = bundle
        self._protection = protection
        self._warn = warn
        self._counted_from = stored
        """The last version that stays. A checkpoint gives way to the next write of its apply."""

    def add_change(self, data: bytes, state: State, author: Author, interim: bool, replayed: bool) -> None:
        counts = Counts.between(self._counted_from, state)
        version = Version.of(data, state, self._bundle.clock.timestamp(), author, counts, interim)
        version.replayed = replayed
        self._tend(lambda: self._bundle.history.add(data, version))
        if not interim:
            self._counted_from = state

    def confirm(self, data: bytes, state: State, author: Author | None) -> None:
        """Make sure that the stored state is the newest version, and one that stays."""
        version = Version.of(data, state, self._bundle.clock.timestamp(), author, None, False)
        self._tend(lambda: self._bundle.history.add(data, version))
        self._counted_from = state

    def reseal(self, rotating: bool) -> None:
        self._tend(lambda: self._bundle.history.reseal(rotating))

    def _tend(self, change: Callable[[], None]) -> None:
        try:
            if self._protection.access is not Access.REFUSED:
                change()
        except Denied as problem:
            self._protection.reduce(Access.REFUSED, problem.detail)
        except Conflict:
            raise
        except BackendError as problem:
            self._warn(warning("The history of the state was not updated", problem.detail))
