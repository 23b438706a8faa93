"""Which changes that were made by hand an ordinary plan is about to undo."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from trueup.base.addresses import Instance
from trueup.engine.changes import Action, Change, Plan
from trueup.engine.compare import alike_at
from trueup.knowledge.table import knowledge_of
from trueup.run.baseline.departures import hand_changes
from trueup.secrets.marking import traced
from trueup.values.paths import Path, overlaps, path_text
from trueup.values.value import Value


def undone_by(plan: Plan, baselines: Mapping[Instance, Value]) -> list[str]:
    """Each as an address with the attribute, or without one for an object that is made anew."""
    originals = {change.address: change.before for change in plan.drift if change.deposed is None}
    originals |= baselines
    return [
        f"{change.address}{_path_shown(path)}"
        for change in plan.changes
        if change.address in originals and change.deposed is None
        if change.action is not Action.NOOP and not change.after.is_null
        for path in _undone(plan, change, originals[change.address])
    ]


def _path_shown(path: Path) -> str:
    """A secret may have been pasted as a key."""
    return path_text(tuple(step if isinstance(step, str) else traced(step) for step in path))


def _undone(plan: Plan, change: Change, original: Value) -> Iterator[Path]:
    knowledge, type = knowledge_of(change.provider.source), change.address.resource.type
    if change.before.is_null:
        if type not in knowledge.expiring:
            yield ()
        return
    shape, echoes = plan.schema(change.provider, change.address).block, knowledge.echoes_in(type)
    paths = [
        path
        for path in hand_changes(shape, knowledge, type, original, change.before)
        if not alike_at(shape, change.after, change.before, path)
    ]
    for path in paths:
        source = echoes.get(str(path[0]))
        if not (source and overlaps((source, *path[1:]), paths)):
            yield path
