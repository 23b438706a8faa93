"""Gathering the proposals of several environments into one draft, as if each had waited for the last."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext

from trueup.base.diagnostics import TrueupError
from trueup.stacks.draft import Draft
from trueup.stacks.jobs import Errand
from trueup.stacks.schedule import Result, Status
from trueup.stacks.stack import Results, Stack


async def compose(
    stack: Stack, draft: Draft, names: Sequence[str], errand: Callable[[str], Errand]
) -> Results:
    """`errand` is asked anew for each attempt, so that it has the draft as it is by then."""
    capacity = stack.workers.capacity
    slots: AbstractAsyncContextManager[None] = asyncio.Semaphore(capacity) if capacity else nullcontext()

    async def turn(name: str, previous: asyncio.Task[Result] | None) -> Result:
        async with slots:
            # While shared files are being edited, a proposal that is made ahead would only be made again.
            if previous and draft.proposals and not draft.proposals[-1].is_private:
                await previous
            known, result = len(draft.proposals), await stack.send(name, errand(name))
        if previous:
            await previous
        if result.outcome.proposal and draft.outdates(result.outcome.proposal, known):
            result = await stack.send(name, errand(name))
        if result.status is Status.DONE and result.outcome.proposal:
            try:
                draft.add(result.outcome.proposal)
            except TrueupError as problem:
                result.outcome.diagnostics += problem.diagnostics
                return Result.of(result.outcome)
        return result

    tasks: list[asyncio.Task[Result]] = []
    for name in names:
        tasks.append(asyncio.create_task(turn(name, tasks[-1] if tasks else None)))
    return dict(zip(names, await asyncio.gather(*tasks), strict=True))
