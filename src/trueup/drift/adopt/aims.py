"""What an adopt must make the code say for one changed value."""

from __future__ import annotations

from trueup.drift.adopt.described import description
from trueup.drift.adopt.picked import pinning_reason, without_picked
from trueup.drift.findings import Finding
from trueup.drift.survey import Observation
from trueup.editing.origins.differences import approaches
from trueup.editing.origins.goals import Goal
from trueup.editing.origins.likeness import fits
from trueup.engine.shapes import configurable
from trueup.values.likeness import alike, differing
from trueup.values.paths import Keys, part_at, path_keys


class NotAdoptable(Exception):
    """Its text is a sentence on why."""


def goal_lists(seen: Observation, finding: Finding) -> list[list[Goal]]:
    """Ways to make the configuration match the real object, best first. Raises `NotAdoptable`."""
    assert seen.subject
    if reason := pinning_reason(seen.knowledge, finding, seen.live):
        raise NotAdoptable(reason)
    config, keys = seen.subject.config, path_keys(finding.path or ())
    if described := description(seen.knowledge, finding, seen.live):
        for name in (place[:1] for place in described.places):
            written = part_at(config, name)
            places = differing(written, part_at(seen.state, name))
            if not written.is_wholly_known or not all(_is_unmerged(seen, (*name, *at)) for at in places):
                raise NotAdoptable(f"The code has a change to {name[0]} that is not applied yet.")
        try:
            goals = described.goals(config)
        except ValueError as problem:
            raise NotAdoptable(f"The code's values can't be read: {problem}.") from None
        if not goals:
            raise NotAdoptable("What was taken away is the server's own, and the code doesn't set it.")
        return [goals]
    telltale = seen.telltale_at(finding.path or ())
    if telltale and seen.address.resource.type not in seen.knowledge.layers:
        raise NotAdoptable(f"It {telltale.reason}. Put the new value where the code reads it, or revert.")
    state, live = (configurable(seen.schema.block, side) for side in (seen.state, seen.live))
    ways: list[list[Goal]] = []
    for goals in approaches(config, state, live, keys, seen.knowledge.identities):
        for defaults_too in (True, False):
            if (
                way := [
                    without_picked(seen.knowledge, seen.address.resource.type, goal, defaults_too)
                    for goal in goals
                ]
            ) not in ways:
                ways.append(way)
    return ways


def _is_unmerged(seen: Observation, keys: Keys) -> bool:
    """Whether the state's argument differs from the code's only by an adopt whose edit this code lacks."""
    for mirror, argument in seen.mirrors.items():
        if keys[0] == argument:
            baseline, absorbed = (part_at(side, (mirror, *keys[1:])) for side in (seen.state, seen.stored))
            return not alike(baseline, absorbed) and fits(part_at(seen.code, keys), baseline)
    return False
