"""What the protocol promises of a provider's replies. Each check yields a line for every breach.

The lines name attributes and never values, which may be sensitive.
"""

from collections.abc import Iterable, Iterator

from trueup.base.addresses import ProviderConfig
from trueup.base.diagnostics import error
from trueup.engine.shapes import is_left_to_provider, objects_in
from trueup.schema import Block, Nested, Nesting
from trueup.values.equality import equals, same
from trueup.values.paths import Path, child, children, path_text
from trueup.values.types import Kind
from trueup.values.value import NULL, Value, object_of, unknown


def enforce(summary: str, provider: ProviderConfig, breaches: Iterable[str]) -> None:
    if lines := "".join(f"\n  - {line}" for line in breaches):
        detail = (
            f"{provider.source.short} broke the plugin protocol:{lines}\n\nReport this "
            "to the provider's authors."
        )
        raise error(summary, detail)


def plan_breaches(
    shape: Block, prior: Value, config: Value, planned: Value, path: Path = ()
) -> Iterator[str]:
    """A planned value is the configured one or the prior one, unless it is computed and left unset."""
    if config.is_null != planned.is_null:
        yield _at(
            path,
            "planned as absent though configured" if planned.is_null else "planned though not configured",
        )
    if not config.is_present or planned.is_null:
        return
    if not planned.is_known:
        yield _at(path, "planned as unknown though configured")
        return
    for name, value in planned.data.items():
        written, before, here = config.data[name], child(prior, name) or NULL, (*path, name)
        attribute = shape.attributes.get(name)
        if attribute and attribute.write_only:
            if not value.is_null:
                yield _at(here, "is write-only, but was given a value")
        elif (
            value == written
            or (attribute and _is_free(attribute.computed, before, written, value))
            or (name in shape.blocks and is_left_to_provider(shape.blocks[name], written))
        ):
            continue
        elif name in shape.children and written.is_present and value.is_present:
            yield from _nested_breaches(shape.children[name], before, written, value, here)
        elif any(departures(written, value)) or any(departures(value, written)):
            yield _at(here, "planned value matches neither the configuration nor the prior value")


def _is_free(computed: bool, prior: Value, config: Value, planned: Value) -> bool:
    if config.is_null:
        return computed
    return not prior.is_null and same(planned, prior)


def _nested_breaches(
    nested: Nested, prior: Value, config: Value, planned: Value, path: Path
) -> Iterator[str]:
    if nested.nesting in (Nesting.SINGLE, Nesting.GROUP):
        yield from plan_breaches(nested.block, prior, config, planned, path)
    elif nested.nesting is not Nesting.SET:  # a set's elements can't be paired
        if len(config.data) != len(planned.data):
            yield _at(path, f"{len(planned.data)} were planned, but {len(config.data)} are configured")
            return
        for step, item in children(planned):
            yield from plan_breaches(
                nested.block, child(prior, step) or NULL, child(config, step) or NULL, item, (*path, step)
            )


def departures(planned: Value, actual: Value, path: Path = ()) -> Iterator[str]:
    """What was known in a plan stays the same. Only unknown values may turn into something else."""
    if planned == actual or (planned.is_null and actual.is_null):
        return
    if not planned.is_known:
        return
    if not actual.is_known:
        yield _at(path, "was known, but is now unknown")
    elif planned.is_null or actual.is_null:
        yield _at(path, "was null, but is now set" if planned.is_null else "was set, but is now null")
    elif planned.type.kind is Kind.SET and actual.type.kind is Kind.SET:
        yield from _set_departures(planned, actual, path)
    elif planned.type.is_primitive or actual.type.is_primitive:
        if equals(planned, actual).data is not True:
            yield _at(path, "has a different value")
    elif planned.type.is_keyed != actual.type.is_keyed or len(planned.data) != len(actual.data):
        yield _at(path, f"had {len(planned.data)} elements, but now has {len(actual.data)}")
    else:
        for step, item in children(planned):
            found = child(actual, step)
            yield from (
                departures(item, found, (*path, step)) if found else [_at((*path, step), "has vanished")]
            )


def _set_departures(planned: Value, actual: Value, path: Path) -> Iterator[str]:
    """Elements may merge as their unknown parts become known, so a set can shrink but not grow."""
    certain = set(planned.data) & set(actual.data)
    vague = [item for item in planned.data if item not in certain or not item.is_wholly_known]

    def fits(expected: Value, found: Value) -> bool:
        return not any(departures(expected, found))

    lost = any(
        not any(fits(item, each) for each in actual.data) for item in planned.data if item not in certain
    )
    new = any(not any(fits(each, item) for each in vague) for item in actual.data if item not in certain)
    if lost or new or len(actual.data) > len(planned.data):
        yield _at(path, "its elements are not the planned ones")


def without_stand_ins(planned: Value) -> Value:
    """A planned object, with each argument unknown that holds a stand-in for any number of blocks."""
    opened = {
        name: unknown(value.type)
        for name, value in planned.data.items()
        if not value.is_wholly_known and value.is_known and value.type.kind in (Kind.LIST, Kind.SET)
        if any(map(_is_stand_in, value.data))
    }
    return object_of(planned.data | opened) if opened else planned


def _is_stand_in(item: Value) -> bool:
    """What a `dynamic` block with an unknown `for_each` makes. A provider gives the rest empty values."""
    if item.type.kind is not Kind.OBJECT or item.is_wholly_known or not item.is_known:
        return False
    return not any(part.is_present and part.data for part in item.data.values())


def write_only_breaches(shape: Block, value: Value, path: Path = ()) -> Iterator[str]:
    if not shape.has_write_only or not value.is_present:
        return
    for name, attribute in shape.attributes.items():
        if attribute.write_only and not value.data[name].is_null:
            yield _at((*path, name), "is write-only, but was given a value")
    for name, nested in shape.children.items():
        for item in objects_in(nested, value.data[name]):
            yield from write_only_breaches(nested.block, item, (*path, name))


def _at(path: Path, problem: str) -> str:
    # A map's keys and a set's elements can be sensitive too, so the path stops at the first.
    names = next(
        (
            path[:index]
            for index, step in enumerate(path)
            if isinstance(step, Value) and type(step.data) is not int
        ),
        path,
    )
    return f"{path_text(names) or 'the object'}: {problem}"
