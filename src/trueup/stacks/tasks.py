"""What a Dask worker runs. It hands each job to a process of its own, in its own checkout and environment."""

from __future__ import annotations

import asyncio
import os
import pickle
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from trueup.base.diagnostics import TrueupError, error
from trueup.render.style import abridged
from trueup.repository.environments import Environment
from trueup.repository.project import Checkout
from trueup.stacks.fingerprint import Fingerprint, differing, fingerprint
from trueup.stacks.jobs import Job, Outcome
from trueup.stacks.processes import LOST, Processes
from trueup.version import VERSION

CHECKOUT_VARIABLE = "TRUEUP_CHECKOUT"

_MOST_LISTED = 5
_starting = threading.Lock()


class Run(NamedTuple):
    """One command's use of a cluster."""

    name: str
    top: Path
    sign: str
    """An entry that exists only in the folder where the command was given."""
    variables: Mapping[str, str]

    @property
    def stop(self) -> str:
        return f"{self.name}-stop"

    @property
    def lines(self) -> str:
        return f"{self.name}-lines"

    def checkout(self) -> Checkout:
        top = Path(os.environ.get(CHECKOUT_VARIABLE) or self.top).resolve()
        return Checkout(top, {**os.environ, **self.variables}, top == self.top and (top / self.sign).exists())


class Task(NamedTuple):
    run: Run
    units: tuple[Environment, ...]
    var_files: Sequence[str]
    wanted: Fingerprint
    job: Job | None = None


def check(version: str, task: bytes) -> str:
    """Why this worker can't take a task, if it can't. Another version might not even read it."""
    if version != VERSION:
        return f"has trueup {VERSION}, and not {version}"
    run, units, var_files, wanted, _ = pickle.loads(task)
    top = run.checkout().top
    if not top.is_dir():
        return f"has no folder {top}. Set {CHECKOUT_VARIABLE} there to its own copy of this one"
    others = differing(wanted, fingerprint(top, units, var_files))
    return other_code(others) if others else ""


def perform(version: str, key: str, task: bytes) -> bytes:
    from distributed import Event, Queue, get_client, get_worker

    if fault := check(version, task):
        raise refusal([(get_worker().address, fault)])
    run, _, _, _, job = pickle.loads(task)
    client = get_client()
    began, stopped, lines = Event(key, client), Event(run.stop, client), Queue(run.lines, client)

    def say(text: str) -> None:
        # An apply must not end half way because nobody is listening.
        try:
            lines.put([key, text])
        except Exception:
            return

    async def work(job: Job) -> Outcome:
        stop = asyncio.Event()

        async def watch() -> None:
            while not await asyncio.to_thread(stopped.is_set):
                await asyncio.sleep(0.5)
            stop.set()

        watching = asyncio.ensure_future(watch())
        try:
            return await _processes().run(job, say, stop, run.checkout())
        finally:
            watching.cancel()

    # Dask gives a lost worker's task to another without a word, so the first to begin leaves a mark.
    if began.is_set():
        job = replace(job, resumed=True)
        say(LOST)
    began.set()
    try:
        return pickle.dumps(Outcome.of(error("Interrupted")) if stopped.is_set() else asyncio.run(work(job)))
    finally:
        lines.close()


def other_code(names: Sequence[str]) -> str:
    return f"has different code: {', '.join(abridged(names, _MOST_LISTED))}"


def refusal(faults: Iterable[tuple[str, str]]) -> TrueupError:
    lines = "".join(f"  - {worker} {fault}\n" for worker, fault in faults)
    advice = "Give every worker the same commit and the same trueup as here, or retire it."
    return error("A worker was refused", f"{lines}\n{advice}")


def _processes() -> Processes:
    with _starting:
        return _started()


@cache
def _started() -> Processes:
    """They last as long as the worker does, and end with it."""
    return Processes(Checkout(Path.cwd(), dict(os.environ)))
