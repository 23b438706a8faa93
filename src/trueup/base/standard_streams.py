"""Standard output and error that never fail, so that a lost reader or terminal can't end an apply half way.

That goes for whatever prints in this process, such as a Python provider that has just made an object.
"""

import io
import os
import select
import sys
from typing import Any

failures: list[OSError] = []
"""Why output has been lost, if it has."""


class _Outlet(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            # Another program may have left a descriptor that it shares with us non-blocking.
            while (written := super().write(data)) is None:
                select.select([], [self], [])
            return written
        except OSError as failure:
            if not failures:
                failures.append(failure)
            return len(data)


def open_standard_streams() -> None:
    """Make all three speak UTF-8, and stand in for any that is closed."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8", errors="surrogateescape")
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115
    for name in "stdout", "stderr":
        stream = getattr(sys, name)
        outlet = _Outlet(stream.fileno(), "w", closefd=False) if stream else _Outlet(os.devnull, "w")
        setattr(
            sys, name, io.TextIOWrapper(io.BufferedWriter(outlet), "utf-8", "replace", line_buffering=True)
        )
