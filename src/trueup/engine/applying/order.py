"""The order of an apply: a pure function from steps to what each group of them waits for.

Steps are grouped by block and phase, so two blocks are joined by one edge however many instances they have.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from enum import IntEnum
from typing import NamedTuple

from trueup.engine.graph.digraph import components, reachable


class Phase(IntEnum):
    EARLY_DELETE = 0
    PUT = 1
    LATE_DELETE = 2


class Group(NamedTuple):
    phase: Phase
    block: str


class Step(NamedTuple):
    """A create, update or read is a put. A replacement is a put and a delete."""

    phase: Phase
    block: str
    provider: str = ""
    configured_after: Collection[str] = ()
    """The blocks whose new values it needs: a put's dependencies, or those of a delete's provider."""
    depended_on: Collection[str] = ()
    """The dependencies that state records."""
    depends_on: Collection[str] = ()
    """Those that the configuration has now."""
    is_deposed: bool = False


class Strength(IntEnum):
    """Where the rules contradict each other, the weakest edges in the cycle give way."""

    ACROSS_PROVIDERS = 0
    """A provider that is configured from a resource needs its new value before deleting anything."""
    FROM_NEW_CODE = 1
    DEPENDENCY_BEFORE_LATE_DELETE = 2
    PUT_AND_DELETE = 3
    BETWEEN_DELETES = 4
    AFTER_DEPOSED = 5
    """If what a deposed object used now depends on its block, that is on the object which took its place."""
    NEEDED = 6


_WEAKEST = min(Strength)
_BETWEEN_DELETES = [
    (Phase.EARLY_DELETE, False, Strength.BETWEEN_DELETES),
    (Phase.LATE_DELETE, False, Strength.BETWEEN_DELETES),
]
_RULES = {
    Phase.PUT: [
        (Phase.EARLY_DELETE, True, Strength.PUT_AND_DELETE),
        (Phase.LATE_DELETE, False, Strength.PUT_AND_DELETE),
    ],
    Phase.EARLY_DELETE: [*_BETWEEN_DELETES, (Phase.PUT, False, Strength.PUT_AND_DELETE)],
    Phase.LATE_DELETE: [*_BETWEEN_DELETES, (Phase.PUT, True, Strength.DEPENDENCY_BEFORE_LATE_DELETE)],
}
"""By a dependent's phase: a phase of its dependency, whether that goes first, and how strongly."""


def late_blocks(late: Iterable[Step], deletes: Iterable[Step]) -> set[str]:
    """What a late delete depended on must be deleted late too."""
    needs: dict[str, set[str]] = {}
    for step in deletes:
        needs.setdefault(step.block, set()).update(step.depended_on)
    return reachable(
        (block for step in late for block in step.depended_on), lambda block: needs.get(block, ())
    )


def order(steps: Iterable[Step]) -> dict[Group, list[Group]]:
    """What each group waits for. There is never a cycle, even counting each instance's own put and delete."""
    distinct = set(steps)
    edges: dict[Group, dict[Group, Strength]] = {Group(step.phase, step.block): {} for step in distinct}
    providers = {step.block: step.provider for step in distinct}

    groups = {phase: {group.block: group for group in edges if group.phase is phase} for phase in Phase}

    # One module that depends on another joins every pair of their blocks, so this is done by sets.
    for step in distinct:
        here, puts = Group(step.phase, step.block), groups[Phase.PUT]
        edges[here].update({puts[block]: Strength.NEEDED for block in step.configured_after if block in puts})
        for phase, goes_first, strength in _RULES[step.phase]:
            if not (others := groups[phase]):
                continue
            recorded = set(step.depended_on)
            if step.is_deposed and strength is Strength.BETWEEN_DELETES:
                strength = Strength.AFTER_DEPOSED
            for block in recorded.union(step.depends_on).intersection(others) - {step.block}:
                limit = Strength.NEEDED if block in recorded else Strength.FROM_NEW_CODE
                if providers[block] != step.provider:
                    limit = Strength.ACROSS_PROVIDERS
                later, earlier = (here, others[block]) if goes_first else (others[block], here)
                edges[later][earlier] = max(min(strength, limit), edges[later].get(earlier, _WEAKEST))

    # An instance keeps its own order itself, but a cycle could still run through it.
    own = {
        group: [e for phase in range(group.phase) if (e := Group(Phase(phase), group.block)) in edges]
        for group in edges
    }
    for weakest in list(Strength)[:-1]:
        cycles = [
            set(each)
            for each in components(edges, lambda group: [*edges[group], *own[group]])
            if len(each) > 1
        ]
        if not cycles:
            break
        for cycle in cycles:
            for group in cycle:
                edges[group] = {
                    e: strength
                    for e, strength in edges[group].items()
                    if strength > weakest or e not in cycle
                }
    return {group: list(earlier) for group, earlier in edges.items()}
