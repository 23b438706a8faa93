"""Functions on maps and objects."""

from __future__ import annotations

from trueup.functions.declare import ANY_VALUE, Family, Refusal, accept
from trueup.hcl.evaluation.scope import FunctionError
from trueup.values.convert import ConversionError, convert
from trueup.values.quoting import quoted
from trueup.values.types import DYNAMIC, STRING, Kind, Type, list_type, map_type, object_type, tuple_type
from trueup.values.value import Value, list_of, map_of, object_of, own_marks, tuple_of, unknown

family = Family()

_STRINGS = list_type(STRING)
_STRING_LISTS = map_type(_STRINGS)
_MARKED = accept(DYNAMIC, allow_marked=True)


def _require_keyed(value: Value, position: int) -> None:
    if not value.type.is_keyed:
        raise FunctionError(f"a map or object is required, not {value.type}", position)


@family.function(DYNAMIC, inputMap=_MARKED._replace(allow_unknown=True))
def keys(mapping: Value) -> Value:
    _require_keyed(mapping, 0)
    if mapping.type.kind is Kind.OBJECT:
        names = tuple_of([Value(STRING, name) for name in mapping.type.attributes])
    elif mapping.is_known:
        names = list_of(STRING, [Value(STRING, name) for name in mapping.data])
    else:
        names = unknown(_STRINGS)
    return names.marked(mapping.marks)


def _values_type(mapping: Value) -> Type:
    _require_keyed(mapping, 0)
    source = mapping.type
    return list_type(source.element) if source.is_collection else tuple_type(source.attributes.values())


@family.function(_values_type, mapping=_MARKED)
def values(mapping: Value) -> Value:
    return Value(_values_type(mapping), tuple(mapping.data.values()), mapping.flags)


@family.function(
    DYNAMIC,
    nullable=True,
    inputMap=_MARKED._replace(allow_unknown=True),
    key=accept(STRING, allow_unknown=True, allow_marked=True),
    default=ANY_VALUE,
)
def lookup(mapping: Value, key: Value, *defaults: Value) -> Value:
    _require_keyed(mapping, 0)
    if len(defaults) > 1:
        raise FunctionError("lookup takes two or three arguments", 3)
    default = _fitted_default(mapping.type, defaults[0]) if defaults else None
    if mapping.is_known and key.is_known:
        found: Value | None = mapping.data.get(key.data, default)
    elif mapping.type.kind is Kind.MAP:
        found = unknown(mapping.type.element)
    elif key.is_known:
        part = mapping.type.attributes.get(key.data, default and default.type)
        found = unknown(part) if part else None
    else:
        found = unknown()
    if found is None:
        raise Refusal("no default is given, and there is no such key", 1, quoted(key.data))
    return found.marked(mapping.marks | key.marks)


def _fitted_default(source: Type, default: Value) -> Value:
    try:
        return convert(default, source.element) if source.kind is Kind.MAP else default
    except ConversionError:
        raise FunctionError("the default value must have the same type as the map elements", 2) from None


def _merged_type(*mappings: Value) -> Type:
    attributes: dict[str, Type] = {}
    for position, mapping in enumerate(mappings):
        if mapping.type is DYNAMIC:
            return DYNAMIC
        _require_keyed(mapping, position)
        if mapping.is_present:
            attributes.update({key: item.type for key, item in mapping.data.items()})
        elif not mapping.is_null:
            attributes.update(mapping.type.attributes)
    if len({mapping.type for mapping in mappings}) == 1:
        return mappings[0].type
    has_open_keys = any(mapping.type.kind is Kind.MAP and not mapping.is_known for mapping in mappings)
    return DYNAMIC if has_open_keys else object_type(attributes)


@family.function(_merged_type, maps=ANY_VALUE._replace(allow_unknown=False))
def merge(*mappings: Value) -> Value:
    merged: dict[str, Value] = {}
    lenient = False
    for position, mapping in enumerate(mappings):
        # After a bare null the peers stop checking types, so anything that adds no keys is let through.
        lenient |= mapping.type is DYNAMIC
        if not (lenient and mapping.data in (None, ())):
            _require_keyed(mapping, position)
            merged.update(mapping.data or {})
    marks = own_marks(mapping for mapping in mappings if not mapping.is_null)
    if len({mapping.type for mapping in mappings}) == 1 and mappings[0].type.kind is Kind.MAP:
        return map_of(mappings[0].type.element, merged).marked(marks)
    return object_of(merged).marked(marks)


@family.function(_STRING_LISTS, values=_STRING_LISTS)
def transpose(mapping: Value) -> Value:
    if not mapping.is_wholly_known:
        return unknown(_STRING_LISTS)
    owners: dict[str, list[Value]] = {}
    for key, items in mapping.data.items():
        if items.is_null or any(item.is_null for item in items.data):
            raise FunctionError("the lists and their strings must not be null", 0)
        for item in items.data:
            owners.setdefault(item.data, []).append(Value(STRING, key))
    return map_of(_STRINGS, {name: list_of(STRING, found) for name, found in owners.items()})


def _key_names(names: Value, count: int) -> list[str]:
    if len(names.data) != count:
        raise FunctionError(f"number of keys ({len(names.data)}) does not match number of values ({count})")
    if any(name.is_null for name in names.data):
        raise FunctionError("a key must not be null", 0)
    return [name.data for name in names.data]


def _zipped_type(names: Value, items: Value) -> Type:
    if items.type.kind is Kind.LIST:
        return map_type(items.type.element)
    if items.type.kind is not Kind.TUPLE:
        raise FunctionError("values argument must be a list or tuple value", 1)
    if not names.is_wholly_known:
        return DYNAMIC
    parts = items.type.elements
    return object_type(dict(zip(_key_names(names, len(parts)), parts, strict=True)))


@family.function(_zipped_type, keys=accept(_STRINGS, allow_marked=True), values=_MARKED)
def zipmap(names: Value, items: Value) -> Value:
    result = _zipped_type(names, items)
    if not names.is_wholly_known:
        return unknown(result).marked(names.marks | items.marks)
    pairs = dict(zip(_key_names(names, len(items.data)), items.data, strict=True))
    zipped = map_of(result.element, pairs) if result.is_collection else object_of(pairs)
    return zipped.marked(names.deep_marks | items.marks)
