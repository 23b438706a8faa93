"""Lets the jobs of one stack command share what they learn of the repository's files.

To prove an edit, a job looks at every other environment. Without this, fifty jobs would each find and open
the same fifty. A worker keeps what its jobs have read until it gets a job of another command.

Only what follows from the files and the key may be kept. That leaves out states, and anything whose making
teaches a job its secrets, since each job has its own.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, TypeVar

T = TypeVar("T")

_KEPT: ContextVar[dict[Hashable, Any] | None] = ContextVar("kept", default=None)


def recalling(command: str | None) -> AbstractContextManager[None]:
    """Run a job of the command that has this ID. With None, the job shares nothing."""
    return _keeping(_kept_for(command) if command else None)


def recalling_meanwhile() -> AbstractContextManager[None]:
    """Share among the steps of some work that writes no file, whether or not it is part of a job."""
    return nullcontext() if _KEPT.get() is not None else _keeping({})


@contextmanager
def _keeping(kept: dict[Hashable, Any] | None) -> Iterator[None]:
    token = _KEPT.set(kept)
    try:
        yield
    finally:
        _KEPT.reset(token)


def recalled(key: Hashable, make: Callable[[], T]) -> T:
    """What `make` gave before for the key. With nothing to share, it is made anew."""
    if (kept := _KEPT.get()) is None:
        return make()
    if key not in kept:
        kept[key] = make()
    found: T = kept[key]
    return found


@lru_cache(maxsize=1)
def _kept_for(command: str) -> dict[Hashable, Any]:
    return {}
