"""Where a run's time went: its phases, each step of each instance, and the chain that decided the end."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from trueup.base.addresses import Instance


class Timed(NamedTuple):
    address: Instance
    step: str
    needs: Sequence[str]
    """The blocks that its block depends on."""
    ready: float
    """When it had nothing left to wait for but a limit, the pace or a slot."""
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def queued(self) -> float:
        return self.start - self.ready


class Phase(NamedTuple):
    name: str
    start: float
    seconds: float
    steps: list[Timed]


class Timings:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._start = clock()
        self._steps: list[Timed] = []
        self.phases: list[Phase] = []

    @property
    def seconds(self) -> float:
        return self._clock() - self._start

    def add(
        self, address: Instance, step: str, needs: Sequence[str], ready: float, start: float, end: float
    ) -> None:
        self._steps.append(Timed(address, step, needs, ready, start, end))

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        start, self._steps = self._clock(), []
        try:
            yield
        finally:
            self.phases.append(Phase(name, start, self._clock() - start, self._steps))


def critical_path(steps: Sequence[Timed]) -> list[Timed]:
    """The step that ended last, after the last one that it had to wait for, and so on back."""
    path: list[Timed] = []
    for step in sorted(steps, key=lambda step: step.end)[::-1]:
        if not path or (step.end <= path[-1].ready and _waits_for(path[-1], step)):
            path.append(step)
    return path[::-1]


def _waits_for(later: Timed, earlier: Timed) -> bool:
    if later.step == "refresh":
        return str(earlier.address.block) in later.needs
    # A block is planned once all of it is refreshed.
    if later.address == earlier.address or (
        earlier.step == "refresh" and later.address.block == earlier.address.block
    ):
        return True
    deletes = "delete" in (later.step, earlier.step)
    return str(earlier.address.block) in later.needs or (
        deletes and str(later.address.block) in earlier.needs
    )
