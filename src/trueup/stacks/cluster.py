"""Workers on other machines, reached through a Dask scheduler."""

from __future__ import annotations

import asyncio
import logging
import pickle
import tempfile
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from trueup.base.diagnostics import Diagnostic, TrueupError, error, warning
from trueup.base.extras import needs_extra
from trueup.base.network import LOOPBACK
from trueup.base.workdir import Workdir
from trueup.repository.environments import Environment
from trueup.stacks import tasks
from trueup.stacks.fingerprint import differing_reads, fingerprint
from trueup.stacks.jobs import Job, Outcome, Request
from trueup.stacks.processes import lost_workers
from trueup.version import VERSION

_POLL_SECONDS = 0.2
_OUT_OF_REACH = (OSError, RuntimeError, AttributeError, KeyError)
"""What Dask raises with no connection, from a client that is closing or closed, and after a restart."""


@asynccontextmanager
async def connect(
    address: str,
    top: Workdir,
    units: Sequence[Environment],
    request: Request,
    capacity: int | None,
    warn: Callable[[Diagnostic], None],
) -> AsyncIterator[Cluster]:
    """Every worker must have this version of trueup, and the same code."""
    with needs_extra("dask", "-scheduler"):
        import distributed
    if not top.env.get("TRUEUP_DEBUG"):
        # It would print a traceback for each failure that is reported here in words.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        place = urlsplit(address if "://" in address else f"tcp://{address}")
        if place.scheme not in ("tcp", "tls") or not place.hostname or not place.port:
            raise ValueError
    except ValueError:
        raise error(
            "Invalid -scheduler", "Give the scheduler's address, such as tls://dask.internal:8786."
        ) from None
    if place.scheme == "tcp" and place.hostname not in LOOPBACK:
        detail = "Plans, variables and outputs cross it in the clear, secrets included. Use a tls:// address."
        warn(warning("The connection to the scheduler is not encrypted", detail))
    async with AsyncExitStack() as cleanup:
        try:
            client = distributed.Client(place.geturl(), asynchronous=True)
            await cleanup.enter_async_context(client)
        except (OSError, TypeError, RuntimeError) as problem:
            advice = " For TLS, set Dask's distributed.comm.tls settings." if place.scheme == "tls" else ""
            raise error("Failed to reach the scheduler", f"{str(problem).rstrip('.')}.{advice}") from None
        # A worker that sees this entry has this very folder, and so the same local states.
        sign = cleanup.enter_context(tempfile.TemporaryDirectory(dir=top.root, prefix=".trueup-stack-"))
        variables = {name: text for name, text in top.env.items() if name.startswith("TF_VAR_")}
        run = tasks.Run(f"trueup-{uuid.uuid4().hex}", top.root, Path(sign).name, variables)
        wanted = fingerprint(top.root, units, request.var_files)
        await _refuse_unfit(client, pickle.dumps(tasks.Task(run, tuple(units), request.var_files, wanted)))
        lines = await distributed.Queue(run.lines, client)
        cluster = Cluster(client, run, lines, capacity)
        cleanup.callback(lines.close)
        cleanup.callback(asyncio.ensure_future(cluster.follow()).cancel)
        yield cluster
        await cluster.tidy()


async def _refuse_unfit(client: Any, task: bytes) -> None:
    try:
        answers = await client.run(tasks.check, VERSION, task, on_error="return")
    except OSError as problem:
        raise error("Failed to reach the workers", f"{problem}.") from None
    if not answers:
        raise error("The cluster has no workers", 'Start some with "dask worker ADDRESS", and run again.')
    if faults := [(worker, answer) for worker, answer in sorted(answers.items()) if answer]:
        raise tasks.refusal(
            (worker, f"can't run trueup: {fault!r}" if isinstance(fault, Exception) else fault)
            for worker, fault in faults
        )


class Cluster:
    def __init__(self, client: Any, run: tasks.Run, lines: Any, capacity: int | None) -> None:
        self.capacity = capacity
        self._client, self._run, self._lines = client, run, lines
        self._listeners: dict[str, Callable[[str], None]] = {}
        self._events = [run.stop]
        self._reading = asyncio.Lock()

    async def run(self, job: Job, say: Callable[[str], None], stop: asyncio.Event) -> Outcome:
        from distributed.scheduler import KilledWorker, NoWorkerError

        # A task that is submitted while the client gives up on its scheduler would never end.
        if self._client.status != "running":
            detail = "The work on this root was not begun. Run again once the cluster is sound."
            return Outcome.of(error("The connection to the scheduler was lost", detail))
        key, var_files = f"trueup-{job.step}-{uuid.uuid4().hex}", job.request.var_files
        wanted = fingerprint(self._run.top, [job.unit], var_files)
        task = pickle.dumps(tasks.Task(self._run, (job.unit,), var_files, wanted, job))
        self._listeners[key] = say
        self._events.append(key)
        relaying = asyncio.ensure_future(self._relay(stop))
        try:
            outcome: Outcome = pickle.loads(
                await self._client.submit(tasks.perform, VERSION, key, task, key=key)
            )
        except KilledWorker:
            return Outcome.of(lost_workers())
        except TrueupError as problem:
            return Outcome.of(problem)
        except (OSError, CancelledError, ImportError, NoWorkerError) as problem:
            detail = (
                f"{type(problem).__name__}: {problem}\n\nA worker may still be at work on this root, and "
                "holds its lock until it is done. Run again once the cluster is sound."
            )
            return Outcome.of(error("The cluster gave no answer", detail))
        finally:
            relaying.cancel()
        await self._read_lines()
        if others := list(differing_reads(self._run.top, job.unit, outcome.file_hashes)):
            refusal = tasks.refusal([("The one that planned this root", tasks.other_code(others))])
            return replace(Outcome.of(refusal), identity=outcome.identity)
        return outcome

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await self._read_lines()

    async def tidy(self) -> None:
        """The scheduler would keep each event for as long as it runs."""
        from distributed import Event

        if self._client.status == "running":
            with suppress(OSError):
                for name in self._events:
                    await Event(name, self._client).clear()

    async def _relay(self, stop: asyncio.Event) -> None:
        from distributed import Event

        await stop.wait()
        with suppress(*_OUT_OF_REACH):
            await Event(self._run.stop, self._client).set()

    async def _read_lines(self) -> None:
        async with self._reading:
            batch = []
            with suppress(*_OUT_OF_REACH):  # Losing progress must not lose an outcome.
                batch = await self._lines.get(batch=True)
            for key, lines in batch:
                self._listeners[key](lines)
