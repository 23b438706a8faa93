"""What installing reports as it goes."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from trueup.base.diagnostics import Diagnostic


class Transfer(NamedTuple):
    """How far one download has come. Its last report has `finished` set, whether or not it worked."""

    name: str
    done: int
    total: int | None
    finished: bool = False


class Fetching(str):
    """A line that says a package is being fetched, for a caller that prints only what takes time."""


Report: TypeAlias = Callable[[str | Transfer | Diagnostic], None]
"""Takes a line to print, a download's progress, or a warning."""
