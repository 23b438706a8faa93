"""A connection to PostgreSQL that fails only with a `BackendError`."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from trueup.state.backend import BackendError, Conflict, Denied, Unavailable

if TYPE_CHECKING:
    import psycopg

_DENIED = {"42501", "25006"}
# Two runs that make the same table at once, a deadlock, too many connections, and a server that restarts.
_PASSING = ("23505", "42P06", "42P07", "42710", "40", "08", "53300", "57P")
_FINAL_AT_CONNECT = (
    "authentication failed",
    "does not exist",
    "does not support SSL",
    "certificate",
    "password",
    "pg_hba",
    "parameter",
)


class NoSuchTable(BackendError):
    pass


def quoted(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


class Connection:
    """It is opened on first use and again after a failure, unless it has been pinned."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self._parameters = parameters
        self._connection: psycopg.Connection[Any] | None = None
        self._pinned = False
        self._lock = threading.Lock()

    def pin(self) -> None:
        """It holds locks from now on, which another connection would not have."""
        self._pinned = True

    def ask(self, query: str, *arguments: object) -> list[tuple[Any, ...]]:
        import psycopg

        with self._lock:
            try:
                cursor = self._open().execute(query.encode(), arguments or None)
                return cursor.fetchall() if cursor.description else []
            except psycopg.Error as problem:
                if self._pinned and self._connection and self._connection.closed:
                    raise Conflict(
                        "This run no longer holds the lock on the state: the connection to PostgreSQL that "
                        "held it has ended. Another run may be using the state."
                    ) from None
                raise _translated(problem) from None

    def close(self) -> None:
        if self._connection:
            if self._pinned:
                # The server would release them a moment after the close, when the next run may have begun.
                with suppress(BackendError):
                    self.ask("SELECT pg_advisory_unlock_all()")
            self._connection.close()

    def _open(self) -> psycopg.Connection[Any]:
        import psycopg

        if self._connection is None or (self._connection.closed and not self._pinned):
            self._connection = psycopg.connect(
                autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor, **self._parameters
            )
        return self._connection


def _translated(problem: psycopg.Error) -> BackendError:
    from psycopg import OperationalError

    # The rest of a server's message may quote the row, and so the state.
    text = " ".join((problem.diag.message_primary or str(problem)).split())
    detail, code = f"PostgreSQL: {text.rstrip('.')}.", problem.sqlstate or ""
    if code == "42P01":
        return NoSuchTable(detail)
    if code in _DENIED:
        return Denied(detail)
    lost = not code and isinstance(problem, OperationalError)
    # A failure to connect comes without a code.
    final = text.startswith("connection failed") and any(words in text for words in _FINAL_AT_CONNECT)
    return Unavailable(detail) if code.startswith(_PASSING) or (lost and not final) else BackendError(detail)
