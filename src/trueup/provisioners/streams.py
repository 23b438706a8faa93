"""Following a command while it runs: its output line by line, and the request to stop."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from trueup.base.diagnostics import error

_CHUNK = 1 << 16


async def relay_lines(read: Callable[[int], Awaitable[bytes]], output: Callable[[str], None]) -> None:
    """Pass on each line until the stream ends. A line that never ends is passed on in pieces."""
    pending = b""
    while chunk := await read(_CHUNK):
        *lines, pending = (pending + chunk).split(b"\n")
        if len(pending) > _CHUNK:
            lines.append(pending)
            pending = b""
        for line in lines:
            output(line.rstrip(b"\r").decode(errors="replace"))
    if pending:
        output(pending.decode(errors="replace"))


async def until_stopped(work: Coroutine[Any, Any, None], stop: asyncio.Event, provisioner: str) -> None:
    """Do the work, but cancel it, let it clean up, and raise if `stop` is set first."""
    task, stopping = asyncio.ensure_future(work), asyncio.ensure_future(stop.wait())
    try:
        if not stop.is_set():
            await asyncio.wait([task, stopping], return_when=asyncio.FIRST_COMPLETED)
    finally:
        task.cancel()
        stopping.cancel()
        await asyncio.wait([task, stopping])
    if task.cancelled():
        raise error(
            f"{provisioner} provisioner error", "The run was stopped before the provisioner finished."
        )
    task.result()
