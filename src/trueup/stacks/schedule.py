"""Giving each unit its turn: after those before it, and beside all the others."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from enum import StrEnum

from trueup.stacks.jobs import Outcome
from trueup.stacks.order import Order


class Status(StrEnum):
    DONE = "done"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Result:
    status: Status
    outcome: Outcome = field(default_factory=Outcome)
    cause: str | None = None
    """The failed unit that this one was skipped for. None if the run was interrupted."""
    awaited: tuple[str, ...] = ()
    """The units that have to be applied before this one, which was skipped, can be planned."""

    @classmethod
    def of(cls, outcome: Outcome) -> Result:
        return cls(Status.FAILED if outcome.errors else Status.DONE, outcome)

    @property
    def reason(self) -> str | None:
        if self.awaited:
            return f"it is planned once {', '.join(self.awaited)} has been applied"
        if self.status is Status.SKIPPED:
            return f"{self.cause} failed" if self.cause else "the run was interrupted"
        return self.outcome.errors[0].summary if self.status is Status.FAILED else None


async def take_turns(
    order: Order,
    turn: Callable[[str], Awaitable[Result | None]],
    capacity: int | None,
    stop: asyncio.Event,
    settled: dict[str, Result] | None = None,
) -> dict[str, Result]:
    """A turn that gives None has added to `order`, and is taken again. `settled` units take none."""
    slots: AbstractAsyncContextManager[None] = asyncio.Semaphore(capacity) if capacity else nullcontext()

    async def run(name: str) -> Result:
        result = (settled or {}).get(name)
        while result is None:
            for other in list(order.after[name]):
                earlier = await tasks[other]
                if earlier.status is not Status.DONE:
                    cause = other if earlier.status is Status.FAILED else earlier.cause
                    return Result(Status.SKIPPED, cause=cause, awaited=earlier.awaited)
            async with slots:
                result = Result(Status.SKIPPED) if stop.is_set() else await turn(name)
        return result

    tasks = {name: asyncio.ensure_future(run(name)) for name in order.names()}
    # Even after a bug, the applies in flight are waited for.
    await asyncio.gather(*tasks.values(), return_exceptions=True)
    return {name: tasks[name].result() for name in order.names()}
