"""Tells a difference that nobody made by hand: a controller's, a plugin's, or one that follows another."""

from collections.abc import Sequence

from trueup.drift.survey import Observation
from trueup.knowledge.model import matches
from trueup.schema import Attribute, Block
from trueup.values.json import to_plain
from trueup.values.likeness import is_blank, is_zero
from trueup.values.paths import Path, find, path_text
from trueup.values.value import NULL


def is_noise(seen: Observation, path: Path, changed: Sequence[Path]) -> bool:
    """Whether one of an object's `changed` paths is no hand change."""
    if _is_waived(seen, path):
        return True
    if not is_zero(seen.code_at(path)):
        return False
    return (
        path == ("id",)
        or _is_volatile(seen, path)
        or seen.follows(path, changed)
        or _is_filled_in(seen, path)
    )


def _is_waived(seen: Observation, path: Path) -> bool:
    waived = seen.knowledge.waived.get(seen.address.resource.type)
    outers = waived(to_plain(seen.state.deeply_unmarked())) if waived else ()
    return any(f"{path_text(path)}.".startswith((f".{outer}.", f".{outer}[")) for outer in outers)


def _is_volatile(seen: Observation, path: Path) -> bool:
    name = f"{seen.address.resource.type}{path_text(path)}"
    # `replicas = 0` is a setting, though it is zero.
    is_set = seen.code_at(path).is_present and seen.code_at(path).type.is_primitive
    return not is_set and (
        any(matches(name, pattern) for pattern in seen.knowledge.volatile)
        or any(
            matches(name, pattern) and applies(to_plain(seen.state.deeply_unmarked()))
            for pattern, applies in seen.knowledge.volatile_if.items()
        )
    )


def _is_filled_in(seen: Observation, path: Path) -> bool:
    """Whether the plugin had said nothing of a setting before, and is content with what it says now.

    An apply gives a value to all that is computed, unless the plugin didn't read it then or is older.
    So a null there that becomes a value is the first read of a default. So is a block with nothing set.
    """
    state, live = (find(side, path) or NULL for side in (seen.state, seen.live))
    if (
        not is_zero(state)
        or not isinstance(path[-1], str)
        or not seen.agrees(seen.from_live, seen.live, path)
    ):
        return False
    attribute = _attribute_at(seen.schema.block, path)
    if attribute is None:
        return is_blank(live)
    is_chosen = attribute.computed or _is_in_unwritten_block(seen, path)
    is_default = attribute.optional and is_chosen and attribute.type.is_primitive
    return is_default and state.is_null and not _is_hazard(seen, path)


def _is_in_unwritten_block(seen: Observation, path: Path) -> bool:
    """Whether the plugin supplies a whole block around a path. A schema can't call a block computed."""
    holders = (path[: depth + 1] for depth, step in enumerate(path[:-1]) if isinstance(step, str))
    return any(is_zero(seen.code_at(holder)) for holder in holders)


def _attribute_at(shape: Block, path: Path) -> Attribute | None:
    *holders, name = (step for step in path if isinstance(step, str))
    for holder in holders:
        if holder not in shape.children:
            return None
        shape = shape.children[holder].block
    return shape.attributes.get(name)


def _is_hazard(seen: Observation, path: Path) -> bool:
    name = f"{seen.address.resource.type}{path_text(path)}"
    live = to_plain((find(seen.live, path) or NULL).deeply_unmarked())
    return seen.knowledge.hazard_for(name, None, live) is not None
