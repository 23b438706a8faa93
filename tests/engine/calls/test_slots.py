"""The limit on provider calls: never passed, never leaked, and no one waits for ever."""

import asyncio
import random

import pytest

from trueup.engine.calls import tasks
from trueup.engine.calls.tasks import Slots


@pytest.mark.parametrize("patience", [0, 3600])
@pytest.mark.parametrize("seed", range(20))
def test_cancelled_tasks_neither_pass_the_limit_nor_lose_a_slot(monkeypatch, patience, seed):
    monkeypatch.setattr(tasks, "_PATIENCE_SECONDS", patience)
    chance, holders, counts = random.Random(seed), set(), []

    async def work(slots, name):
        for _ in range(5):
            async with slots:
                holders.add(name)
                counts.append(len(holders))
                try:
                    for _ in range(chance.randint(1, 3)):
                        await asyncio.sleep(0)
                finally:
                    holders.remove(name)

    async def main():
        slots = Slots(3, asyncio.Event())
        running = [asyncio.create_task(work(slots, name)) for name in range(30)]
        for victim in chance.sample(running, 20):
            await asyncio.sleep(0)
            victim.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        assert max(counts) == 3
        counts.clear()
        await asyncio.gather(*(work(slots, name) for name in range(10)))
        assert max(counts) == 3

    asyncio.run(asyncio.wait_for(main(), 60))


@pytest.mark.parametrize(("patience", "expected"), [(0, "ababab"), (3600, "aaabbb")])
def test_a_slot_is_taken_straight_back_only_while_no_one_has_waited_long(monkeypatch, patience, expected):
    monkeypatch.setattr(tasks, "_PATIENCE_SECONDS", patience)
    order = []

    async def work(slots, name):
        for _ in range(3):
            async with slots:
                order.append(name)
                await asyncio.sleep(0)

    async def main():
        slots = Slots(1, asyncio.Event())
        await asyncio.gather(work(slots, "a"), work(slots, "b"))

    asyncio.run(main())
    assert "".join(order) == expected
