"""Building and rebuilding values that have a schema's shape."""

from collections.abc import Callable, Mapping
from functools import cache

from trueup import schema
from trueup.schema import Nested, Nesting
from trueup.secrets.learning import learn_declared
from trueup.values.sets import set_of
from trueup.values.types import DYNAMIC, Kind
from trueup.values.value import SENSITIVE, Value, inside_flags, list_of, map_of, null, object_of, tuple_of


def object_from(shape: schema.Block, data: Mapping[str, Value]) -> Value:
    """An object of the schema's type, from all of its attributes in name order."""
    if shape.type.has_dynamic:
        return object_of(data)
    return Value(shape.type, data, inside_flags(data.values()))


@cache
def empty_value(shape: schema.Block) -> Value:
    """What a body with nothing in it decodes to."""
    attributes = {name: null(attribute.type) for name, attribute in shape.attributes.items()}
    return object_of(attributes | {name: empty_blocks(nested) for name, nested in shape.blocks.items()})


def empty_blocks(nested: Nested) -> Value:
    match nested.nesting:
        case Nesting.SINGLE:
            return null(nested.block.type)
        case Nesting.GROUP:
            return empty_value(nested.block)
        case Nesting.SET:
            return set_of(nested.block.type, ())
        case Nesting.LIST:
            return tuple_of(()) if nested.block_type is DYNAMIC else list_of(nested.block.type, ())
        case Nesting.MAP:
            return object_of({}) if nested.block_type is DYNAMIC else map_of(nested.block.type, {})


def is_left_to_provider(nested: Nested, written: Value) -> bool:
    """Whether these are computed blocks, of which the configuration has none."""
    return nested.computed and (written.is_null or written == empty_blocks(nested))


def each_object(nested: Nested, value: Value, change: Callable[[str | int | None, Value], Value]) -> Value:
    """Rebuild nested objects one by one. `change` is given each one's key or index, if it has one."""
    if not value.is_present:
        return value
    if nested.nesting in (Nesting.SINGLE, Nesting.GROUP):
        return change(None, value)
    if not value.data:
        return value
    if value.type.is_keyed:
        keyed = {key: change(key, item) for key, item in value.data.items()}
        types = {item.type for item in keyed.values()}
        rebuilt = (
            map_of(types.pop(), keyed)
            if value.type.kind is Kind.MAP and len(types) == 1
            else object_of(keyed)
        )
        return rebuilt.marked(value.marks)
    items = [change(index, item) for index, item in enumerate(value.data)]
    types = {item.type for item in items}
    if value.type.kind is Kind.TUPLE or len(types) > 1:
        return tuple_of(items).marked(value.marks)
    return (set_of if value.type.kind is Kind.SET else list_of)(types.pop(), items).marked(value.marks)


def objects_in(nested: Nested, value: Value) -> list[Value]:
    """The nested objects that are known and not null."""
    if not value.is_present:
        return []
    if nested.nesting in (Nesting.SINGLE, Nesting.GROUP):
        return [value]
    return [item for item in (value.data.values() if value.type.is_keyed else value.data) if item.is_present]


def mark_sensitive(shape: schema.Block, value: Value) -> Value:
    """Add the marks that the schema calls for, and tell the run of those secrets."""
    if not shape.has_sensitive or not value.is_present:
        return value
    for name, attribute in shape.attributes.items():
        if attribute.sensitive:
            learn_declared(value.data[name], name)
    return _rebuild(
        shape, value, lambda a, item: item.marked(SENSITIVE) if a.sensitive else item, mark_sensitive
    )


def without_write_only(shape: schema.Block, value: Value) -> Value:
    if not shape.has_write_only or not value.is_present:
        return value
    return _rebuild(shape, value, lambda a, item: null(a.type) if a.write_only else item, without_write_only)


def configurable(shape: schema.Block, value: Value) -> Value:
    """The object without what only the provider may set."""
    if not value.is_present:
        return value
    return _rebuild(
        shape, value, lambda a, item: item if a.optional or a.required else null(a.type), configurable
    )


def normalize_blocks(shape: schema.Block, value: Value) -> Value:
    """The old SDK reports blocks as null where a configuration could only have none."""
    if not shape.blocks or not value.is_present:
        return value
    changed = {}
    for name, nested in shape.blocks.items():
        item = value.data[name]
        if item.is_null and nested.nesting is not Nesting.SINGLE:
            changed[name] = empty_blocks(nested)
        elif nested.block.blocks and item.data:
            changed[name] = _descend(nested, item, normalize_blocks)
    return object_from(shape, value.data | changed) if changed else value


def _rebuild(
    shape: schema.Block,
    value: Value,
    change: Callable[[schema.Attribute, Value], Value],
    recurse: Callable[[schema.Block, Value], Value],
) -> Value:
    data = dict(value.data)
    for name, nested in shape.children.items():
        data[name] = _descend(nested, data[name], recurse)
    for name, attribute in shape.attributes.items():
        data[name] = change(attribute, data[name])
    return object_from(shape, data).marked(value.marks)


def _descend(nested: Nested, value: Value, recurse: Callable[[schema.Block, Value], Value]) -> Value:
    return each_object(nested, value, lambda _, item: recurse(nested.block, item))
