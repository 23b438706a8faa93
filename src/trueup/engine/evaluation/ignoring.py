"""`ignore_changes`: the configuration, rewritten to agree with the object where changes are ignored."""

from collections.abc import Iterator
from typing import NamedTuple

from trueup.config.model import ResourceBlock
from trueup.engine.shapes import configurable
from trueup.schema import Block
from trueup.values.paths import Path, marked_paths, put, reach, step_key, with_items, within
from trueup.values.types import Kind
from trueup.values.value import Value


class _Ignored(NamedTuple):
    place: Path
    key: str | None
    """Set if only this key of the map at `place` is ignored."""
    old: Value
    new: Value


def ignore_changes(
    block: ResourceBlock, shape: Block, prior: Value, value: Value, planned: bool = False
) -> Value:
    """`value` is a configuration, or if `planned`, an old-SDK provider's plan, which may have strayed
    again."""
    if prior.is_null or value.is_null:
        return value
    if block.ignore_all:
        return prior if planned else configurable(shape, prior)
    for path, _ in block.ignore_changes:
        value = _keep(prior, value, path)
    return value


def sensitive_paths(block: ResourceBlock, prior: Value, config: Value) -> list[Path]:
    """Those of the configuration, except that an ignored part keeps the marks that it has in `prior`."""
    if prior.is_null or not (block.ignore_all or block.ignore_changes):
        return marked_paths(config)
    if block.ignore_all:
        return marked_paths(prior)
    paths = marked_paths(config)
    for part in ignored_parts(block, prior, config):
        paths = [path for path in paths if not within(path, part)]
        paths += [path for path in marked_paths(prior) if within(path, part)]
    return paths


def ignored_parts(block: ResourceBlock, prior: Value, value: Value) -> Iterator[Path]:
    """What the listed paths really cover, which may be more than they say, or nothing."""
    for path, _ in block.ignore_changes:
        if ignored := _locate(prior, value, path):
            yield ignored.place if ignored.key is None else path


def _locate(prior: Value, value: Value, path: Path) -> _Ignored | None:
    key = step_key(path[-1]) if isinstance(path[-1], Value) else None
    place = path[:-1] if isinstance(key, str) else path
    old, new = reach(prior, place), reach(value, place)
    if old is None or new is None:
        return None
    # In the peers, a last key in quotes on anything but a map ignores all of that thing.
    return _Ignored(place, key if isinstance(key, str) and new.type.kind is Kind.MAP else None, old, new)


def _keep(prior: Value, value: Value, path: Path) -> Value:
    if (ignored := _locate(prior, value, path)) is None:
        return value
    place, key, old, new = ignored
    return put(value, place, old if key is None else _keep_key(old, new, key))


def _keep_key(old: Value, new: Value, key: str) -> Value:
    """A map's key is kept absent as well as present."""
    if not new.is_known or not (old.type.is_keyed or old.is_null):
        return new
    items = {name: item for name, item in (new.data or {}).items() if name != key}
    if old.data and key in old.data:
        items[key] = old.data[key]
    return new if new.is_null and not items else with_items(new, items)
