"""The values that stand in for parts of an object's code, so that it differs only where drift is undone."""

from __future__ import annotations

from collections.abc import Sequence

from trueup.drift.detect.siblings import Siblings
from trueup.drift.settle import is_covered
from trueup.drift.survey import Observation, Survey
from trueup.engine.shapes import configurable
from trueup.knowledge.reverting import DIVISIBLE, OVERRIDES, RESETS
from trueup.values.json import from_plain, to_plain
from trueup.values.likeness import is_zero
from trueup.values.paths import Path, Pin, find, overlaps, put_or_drop
from trueup.values.sets import set_of
from trueup.values.types import BOOL, STRING, Kind
from trueup.values.value import TRUE, Value, list_of


def pin_choices(seen: Observation, paths: Sequence[Path]) -> list[list[Pin]]:
    """The ways to undo the drift at these paths, from the one that says most to the one that says least.

    The last is what a plain apply would do, but for the changes that are held back.
    """
    settable = [path for path in paths if not seen.telltale_at(path)]
    held = [*_held(seen, paths), *_held_around(seen, settable)]
    unset, blocks = _unset(seen, settable), _whole_blocks(seen, settable)
    # A provider stores 0 and "" for what is unset, and may not take them back.
    telling = [(path, value) for path, value in unset if value and not is_zero(value)]
    choices: list[list[Pin]] = []
    for pins in [*held, *unset, *blocks], [*held, *unset], [*held, *telling], held:
        if pins not in choices:
            choices.append(pins)
    return choices


def override_pins(seen: Observation) -> list[Pin]:
    """Turns on the switch that overrides other writers, unless the code has set it either way."""
    override = OVERRIDES.get(seen.address.resource.type)
    if not override or seen.live.is_null or override.block not in seen.schema.block.blocks:
        return []
    written = seen.code_at((override.block,))
    if not written.is_wholly_known:
        return []
    settings = (to_plain(written.deeply_unmarked()) or [{}])[0]
    if settings.get(override.switch) is not None:
        return []
    type = seen.live.data[override.block].type
    blank = dict.fromkeys(seen.schema.block.children[override.block].block.attributes)
    return [((override.block,), from_plain([blank | settings | {override.switch: True}], type))]


def reset_pins(seen: Observation, paths: Sequence[Path]) -> list[Pin]:
    """Makes a rewrite start afresh. Helm keeps a release's values if an upgrade gives it none."""
    switches = RESETS.get(seen.address.resource.type)
    if not switches or not any(map(seen.telltale_at, paths)):
        return []
    reset, keep = switches
    return [((reset,), TRUE)] if is_zero(seen.code_at((keep,))) else []


def sibling_pins(survey: Survey, seen: Observation, paths: Sequence[Path]) -> list[Pin]:
    """Keeps in a set what separate resources put there, which a plain apply of the parent would take out."""
    pins: list[Pin] = []
    for name, filled in seen.knowledge.filled_in(seen.address.resource.type).items():
        live, code = find(seen.live, (name,)), seen.code_at((name,))
        if (name,) not in paths or not (filled.identify and live and live.data):
            continue
        if live.type.kind is not Kind.SET or live.type.element is not STRING:
            continue
        parent = to_plain(seen.live.deeply_unmarked())
        siblings = Siblings([survey.stored, survey.refreshed, *survey.elsewhere])
        claims = siblings.claims(filled, parent, seen.knowledge) or set()
        if kept := [element for element in live.data if filled.identify(parent, element.data) in claims]:
            own = seen.from_live.data[name] if code.is_present else seen.state.data[name]
            pins.append(((name,), set_of(STRING, [*(own.data or ()), *kept]).marked(live.marks)))
    return pins


def remainder_pins(seen: Observation, paths: Sequence[Path]) -> list[Pin]:
    """For an object that has lost some items: only those, since creating the others again would fail."""
    pins: list[Pin] = []
    for name in DIVISIBLE[seen.address.resource.type] if seen.is_partial else ():
        whole, left = seen.state.data[name], seen.live.data[name]
        lost = [item for item in whole.data or () if item not in left.data and overlaps((name,), paths)]
        pins.append(((name,), list_of(whole.type.element, lost).marked(whole.marks) if lost else None))
    return pins


def _held(seen: Observation, paths: Sequence[Path]) -> list[Pin]:
    """Keeps the other drift, and the code that is not yet applied. None takes a map's key out."""
    planned, kept = (seen.from_state, seen.state) if _is_created(seen) else (seen.from_live, seen.live)
    held = [path for path in seen.pending(planned, kept) if not is_covered(seen, path, paths)]
    # An echo can't be set, so it is held through what it echoes, unless that is held anyway.
    pins = [(seen.echoed(path) or path, _setting(seen, kept, path)) for path in held if seen.echoed(path)]
    pins = [(path, value) for path, value in pins if not overlaps(path, held)]
    return pins + [(path, _setting(seen, kept, path)) for path in held if not seen.echoed(path)]


def _held_around(seen: Observation, paths: Sequence[Path]) -> list[Pin]:
    """Keeps a list as it is but for the drift within it, where the code has added or removed an element."""
    lists: dict[Path, Value] = {}
    for path in () if _is_created(seen) else paths:
        if (outer := seen.edited_around(path)) and (
            kept := lists.get(outer) or _setting(seen, seen.live, outer)
        ):
            lists[outer] = put_or_drop(kept, path[len(outer) :], _setting(seen, seen.state, path))
    return list(lists.items())


def _unset(seen: Observation, paths: Sequence[Path]) -> list[Pin]:
    """Where the code leaves a setting to the provider, only saying the old value brings it back."""
    unset = [path for path in paths if not _is_created(seen) and seen.agrees(seen.from_live, seen.live, path)]
    return [(path, _setting(seen, seen.state, path)) for path in unset]


def _whole_blocks(seen: Observation, paths: Sequence[Path]) -> list[Pin]:
    """A block that the code leaves to the provider has to be said whole, to bring back any part of it."""
    blocks: dict[Path, Value] = {}
    for path in () if _is_created(seen) else paths:
        name = path[:1]
        if len(path) > 2 and path[0] in seen.schema.block.blocks and is_zero(seen.code_at(name)):
            old = _setting(seen, seen.state, path)
            old = None if old and old.type is not BOOL and is_zero(old) else old
            if block := blocks.get(name) or _setting(seen, seen.live, name):
                blocks[name] = put_or_drop(block, path[1:], old)
    return list(blocks.items())


def _is_created(seen: Observation) -> bool:
    return seen.live.is_null or seen.reads_as_gone


def _setting(seen: Observation, value: Value, path: Path) -> Value | None:
    """The part at a path, as code would set it."""
    return find(value if seen.echoed(path) else configurable(seen.schema.block, value), path)
