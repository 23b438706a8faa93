"""From an object as the state has it, to the object as the code last accounted for it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from trueup.drift.detect.noise import is_noise
from trueup.drift.survey import Observation
from trueup.engine.compare import alike_at
from trueup.run.baseline.departures import Departure, Holds
from trueup.values.likeness import is_zero
from trueup.values.paths import Path, overlaps
from trueup.values.value import Value


async def go_back(
    seen: Observation, departures: Sequence[Departure], plan_from: Callable[[Value], Awaitable[Value]]
) -> None:
    """Undo in `seen.state` the departures that still count. `plan_from` applies the code to any value."""

    def source_of(departure: Departure) -> Path | None:
        return None if departure.is_deletion else seen.echoed(departure.path)

    newest_first = departures[::-1]
    ended: list[Path] = []
    # An attribute that only repeats another is answered with that one, so it is judged after it.
    for departure in sorted(newest_first, key=lambda departure: source_of(departure) is not None):
        if departure.is_deletion != seen.state.is_null or (departure.is_deletion and seen.live.is_present):
            continue
        source = source_of(departure)
        if source and departure.holds is Holds.UNDER_OLD_CODE and overlaps(source, ended):
            continue
        older = departure.undone(seen.schema.block, seen.state, [seen.code, seen.from_live, seen.live])
        if older is seen.state:
            continue
        if await _counts(seen, departure, older, plan_from):
            seen.state = older
            seen.departures.insert(0, departure)
        else:
            ended.append(departure.path)


async def _counts(
    seen: Observation, departure: Departure, older: Value, plan_from: Callable[[Value], Awaitable[Value]]
) -> bool:
    path, shape = departure.path, seen.schema.block
    if departure.is_deletion:
        return True
    # A default that was filled in stays in the baseline, or a later change to it would pass for one.
    then = replace(seen, state=older, live=seen.state, from_live=seen.state)
    # Only a plan tells such a default from an empty block that was added, such as a rule that allows all.
    if is_noise(then, path, [path]) and is_noise(
        replace(then, from_live=await plan_from(seen.state)), path, [path]
    ):
        return False
    is_current = departure.is_current(seen.state)
    if is_current and departure.holds is Holds.FIRMLY:
        return True
    attribute = shape.attributes.get(str(path[0]))
    if attribute and not (is_current or attribute.optional or attribute.required or seen.echoed(path)):
        return False  # Any tool's apply moves what only the provider sets, such as a revision.
    if departure.holds is Holds.IF_UNSET:
        code_has_it = not is_zero(seen.code_at(path)) and alike_at(shape, seen.code, seen.state, path)
        if code_has_it or not seen.agrees(await plan_from(seen.state), seen.state, path):
            return False
    return seen.agrees(await plan_from(older), older, path)
