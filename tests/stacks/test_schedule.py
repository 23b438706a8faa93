import asyncio
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trueup.base.diagnostics import TrueupError
from trueup.stacks.order import Order
from trueup.stacks.schedule import Result, Status, take_turns

NAMES = st.sampled_from("abcdefgh")
EDGES = st.sets(st.tuples(NAMES, NAMES))


def order_of(edges):
    return Order({name: sorted(b for a, b in edges if a == name) for name in "abcdefgh"})


@given(EDGES, st.sets(NAMES, max_size=2), st.integers(1, 4), st.randoms(use_true_random=False))
def test_a_turn_follows_those_before_it_and_a_failure_skips_only_dependents(edges, failing, capacity, random):
    order = order_of({(a, b) for a, b in edges if a > b})
    ended, busy = set(), set()

    async def turn(name):
        assert ended >= order.upstream([name]) - {name} and name not in ended
        busy.add(name)
        assert len(busy) <= capacity
        for _ in range(random.randrange(4)):
            await asyncio.sleep(0)
        busy.remove(name)
        ended.add(name)
        return Result(Status.FAILED if name in failing else Status.DONE)

    results = asyncio.run(take_turns(order, turn, capacity, asyncio.Event()))
    for name, result in results.items():
        causes = failing & order.upstream([name]) - {name}
        assert result.status == ("skipped" if causes else "failed" if name in failing else "done")
        assert result.cause in (causes or {None}) and (name in ended) != bool(causes)


@given(EDGES)
def test_a_cycle_is_named_root_by_root(edges):
    order = order_of(edges)
    if not any(name in order.upstream(earlier) for name, earlier in order.after.items()):
        order.refuse_cycles()
        assert all(order.names().index(b) < order.names().index(a) for a, b in edges)
        return
    with pytest.raises(TrueupError) as caught:
        order.refuse_cycles()
    for each in caught.value.diagnostics:
        ring = re.fullmatch("Cycle between roots: (.*)", each.summary)[1].split(" -> ")
        assert ring[0] == ring[-1] and edges.issuperset(pairwise(ring))
