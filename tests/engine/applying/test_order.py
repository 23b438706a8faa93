"""Laws of the apply order."""

from graphlib import TopologicalSorter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trueup.engine.applying.order import Group, Phase, Step, order
from trueup.engine.graph.digraph import components, reachable

NAMES = "abcdef"


@st.composite
def step_sets(draw, consistent):
    """If `consistent`, state and code agree on an order of blocks, and lateness has been spread."""
    steps, first_early = [], draw(st.integers(0, len(NAMES)))
    for index, name in enumerate(NAMES):
        earlier = st.sets(st.sampled_from(NAMES[:index])).map(frozenset) if index else st.just(frozenset())
        now = draw(earlier)
        before = draw(earlier if consistent else st.sets(st.sampled_from(NAMES)).map(frozenset))
        phases = (
            [Phase.PUT, Phase.LATE_DELETE if index < first_early else Phase.EARLY_DELETE]
            if consistent
            else Phase
        )
        provider = "" if consistent else draw(st.sampled_from("xy"))
        for phase in draw(st.sets(st.sampled_from(phases))):
            needs = now if phase is Phase.PUT else frozenset() if consistent else draw(earlier)
            steps.append(Step(phase, name, provider, needs, before, now))
    return steps


@pytest.mark.slow
@settings(max_examples=300)
@given(step_sets(consistent=False))
def test_no_input_gives_a_cycle_or_loses_a_needed_value(steps):
    waits = order(steps)
    own = {
        g: [*earlier, *(e for e in waits if e.block == g.block and e.phase < g.phase)]
        for g, earlier in waits.items()
    }
    assert len(list(TopologicalSorter(own).static_order())) == len(waits)
    for step in steps:
        needed = {Group(Phase.PUT, block) for block in step.configured_after} & waits.keys()
        assert needed <= set(waits[Group(step.phase, step.block)])


@pytest.mark.slow
@settings(max_examples=300)
@given(step_sets(consistent=True))
def test_consistent_input_keeps_every_rule(steps):
    waits = order(steps)
    for step in steps:
        dependent = Group(step.phase, step.block)
        for dependency in (group for group in waits if group.block in step.depended_on):
            if Phase.PUT not in (dependent.phase, dependency.phase):
                assert dependent in waits[dependency]
            elif dependent.phase is not dependency.phase:
                first, second = sorted([dependent, dependency])
                assert first in waits[second]


@given(st.dictionaries(st.integers(0, 9), st.lists(st.integers(0, 9))))
def test_components_are_the_sets_that_reach_each_other_with_dependencies_first(edges):
    def reach(node):
        return reachable([node], lambda each: edges.get(each, ()))

    seen = set()
    for group in components(edges, lambda each: edges.get(each, ())):
        assert set(group) == {other for other in reach(group[0]) if group[0] in reach(other)}
        seen |= set(group)
        assert reach(group[0]) <= seen
    assert seen >= edges.keys()
