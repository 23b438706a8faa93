"""Converting a value to a type, with one converter built and kept for each pair of types."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TypeAlias

from trueup.values.numbers import number_text, parse_number
from trueup.values.paths import Path, path_text
from trueup.values.quoting import quoted
from trueup.values.refinements import length_bounds, refined
from trueup.values.sets import set_of
from trueup.values.types import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    Kind,
    Type,
    collection_type,
    conforms,
    object_type,
    part_types,
    tuple_type,
    without_optional,
)
from trueup.values.unify import element_target, mismatch, unify
from trueup.values.value import (
    ANY_MARKS,
    FALSE,
    MARKS,
    TRUE,
    UNKNOWN,
    Refinement,
    Value,
    inside_flags,
    integer,
    list_of,
    map_of,
    object_of,
    string,
    tuple_of,
    unknown,
)

_Converter: TypeAlias = Callable[[Value], Value]
_MARKS_INSIDE = ANY_MARKS & ~MARKS


class ConversionError(Exception):
    """A value doesn't fit a type. The message never holds the value."""

    def __init__(self, message: str, path: Path = ()) -> None:
        super().__init__(message)
        self.message = message
        self.path = path

    def __str__(self) -> str:
        return f"{path_text(self.path).removeprefix('.')}: {self.message}" if self.path else self.message


def convert(value: Value, type: Type) -> Value:
    if value.type is type or type is DYNAMIC:
        return value
    if value.flags & _MARKS_INSIDE and value.type is without_optional(type):
        return value
    return _converter(value.type, type)(value)


def _convert_part(value: Value, type: Type) -> Value:
    if value.type is type or type is DYNAMIC:
        return value
    return _converter(value.type, type)(value)


def _unmarked_if_null(part: Value) -> Value:
    """The peers drop a null's marks as they rebuild an object or a set, or a list from a collection.

    So a module may use `var.db.password != null` in `for_each` when it is given a sensitive null.
    """
    return part.unmarked() if part.data is None else part


@cache
def _converter(source: Type, target: Type) -> _Converter:
    if conforms(source, target):
        return lambda value: _rebuilder(source, target)(value) if value.flags & _MARKS_INSIDE else value
    reason = mismatch(source, target)
    return _refusal(reason, target) if reason else _rebuilder(source, target)


@cache
def _rebuilder(source: Type, target: Type) -> _Converter:
    absent_type = _fill_dynamic(source, without_optional(target))
    convert_present = _present_converter(source, target)

    def run(value: Value) -> Value:
        if value.data is None:
            return Value(absent_type, None, value.flags)
        if not value.flags:
            return convert_present(value)
        if value.flags & UNKNOWN:
            return _convert_unknown(value, absent_type).marked(value.flags & MARKS)
        try:
            return convert_present(value).marked(value.flags & MARKS)
        except ConversionError as problem:
            if value.is_sensitive:
                problem.path = ()  # A sensitive map's keys are secrets too.
            raise

    return run


def _refusal(reason: str, target: Type) -> _Converter:
    def refuse(value: Value) -> Value:
        hides_keys = value.is_sensitive and value.type.is_keyed and target.kind is Kind.MAP
        raise ConversionError(f"{target} required" if hides_keys else reason)

    return refuse


def _present_converter(source: Type, target: Type) -> _Converter:
    if target is STRING:
        return _number_to_string if source is NUMBER else _bool_to_string
    if target.is_primitive or source is DYNAMIC:  # A dynamic value is never present.
        return _string_to_bool if target is BOOL else _string_to_number
    if target.kind is Kind.OBJECT:
        return _object_converter(target)
    if target.kind is Kind.TUPLE:
        return lambda value: tuple_of(_convert_items(value.data, target.elements))
    element = element_target(source, target) or target.element
    return lambda value: _to_collection(value, target.kind, element)


def _number_to_string(value: Value) -> Value:
    return Value(STRING, number_text(value.data))


def _bool_to_string(value: Value) -> Value:
    return Value(STRING, "true" if value.data else "false")


def _string_to_number(value: Value) -> Value:
    try:
        return Value(NUMBER, parse_number(value.data))
    except ValueError as problem:
        raise ConversionError(str(problem)) from None


def _string_to_bool(value: Value) -> Value:
    if value.data in ("true", "1"):
        return TRUE
    if value.data in ("false", "0"):
        return FALSE
    miscased = value.data.lower() in ("true", "false") and not value.flags
    raise ConversionError("a bool is required" + ("; write it in lowercase" if miscased else ""))


def _object_converter(target: Type) -> _Converter:
    plain, attributes = without_optional(target), target.attributes
    nulls = {name: Value(part, None) for name, part in plain.attributes.items()}
    required = attributes.keys() - target.optional

    def to_object(value: Value) -> Value:
        if not required <= value.data.keys():
            name = quoted(min(required - value.data.keys()))
            raise ConversionError(f"map has no element for required attribute {name}")
        data = nulls.copy()
        for name, item in value.data.items():
            if name in attributes:
                try:
                    data[name] = _convert_part(item, attributes[name])
                except ConversionError as problem:
                    problem.path = (name, *problem.path)
                    raise
        if value.flags & _MARKS_INSIDE:
            data = {name: _unmarked_if_null(item) for name, item in data.items()}
        if target.has_dynamic:
            return object_of(data)
        return Value(plain, data, value.flags and inside_flags(data.values()))

    return to_object


def _convert_items(items: Iterable[Value], types: Iterable[Type], keys: Sequence[str] = ()) -> list[Value]:
    converted: list[Value] = []
    try:
        for item, type in zip(items, types, strict=True):
            converted.append(_convert_part(item, type))
    except ConversionError as problem:
        at = len(converted)
        problem.path = (string(keys[at]) if keys else integer(at), *problem.path)
        raise
    return converted


def _to_collection(value: Value, kind: Kind, element: Type) -> Value:
    plain = without_optional(element)
    if (
        kind is Kind.LIST
        and value.type.kind is Kind.SET
        and len(value.data) > 1
        and not value.is_wholly_known
    ):
        return unknown(collection_type(kind, plain))
    keys = list(value.data) if kind is Kind.MAP else []
    items = _convert_items(value.data.values() if keys else value.data, [element] * len(value.data), keys)
    if value.flags & _MARKS_INSIDE and (kind is Kind.SET or value.type.kind is Kind.LIST):
        items = list(map(_unmarked_if_null, items))
    if plain.has_dynamic and items:
        # The peers look for a common type once more only here, and `try(tomap(x), y)` depends on it.
        if kind is Kind.MAP:
            unifies = plain.is_collection or plain.kind is Kind.OBJECT
        else:
            unifies = kind is Kind.LIST and value.type.kind is Kind.TUPLE
        plain, items = one_type(items, kind, unifies)
    if kind is Kind.MAP:
        return map_of(plain, dict(zip(keys, items, strict=True)))
    return list_of(plain, items) if kind is Kind.LIST else set_of(plain, items)


def one_type(items: list[Value], kind: Kind, unifies: bool = False) -> tuple[Type, list[Value]]:
    """The type of elements that filled a constraint's open places. Those with no type yet take it on."""
    types = dict.fromkeys(item.type for item in items)
    if len(types) == 1:
        return items[0].type, items
    if unifies and (common := unify(types)):
        items = _convert_items(items, [common] * len(items))
        types = dict.fromkeys(item.type for item in items)
    found, *others = [type for type in types if type is not DYNAMIC]
    if others:
        raise ConversionError(f"all {kind.value} elements must have the same type")
    return found, _convert_items(items, [found] * len(items))


def _convert_unknown(value: Value, target: Type) -> Value:
    if not target.is_collection:
        return unknown(target, Refinement(not_null=value.data.not_null))
    least, most = length_bounds(value)
    if target.kind is Kind.SET:
        least = min(least, 1)
    return refined(target, Refinement(not_null=value.data.not_null, min_length=least, max_length=most))


def _fill_dynamic(source: Type | None, target: Type) -> Type:
    """The type of a converted null or unknown: the target, with its open places taken from the source."""
    if source is None or source is DYNAMIC or not target.has_dynamic:
        return target
    if target is DYNAMIC:
        return source
    if target.is_collection:
        return collection_type(target.kind, _fill_dynamic(unify(part_types(source)), target.element))
    if target.kind is Kind.TUPLE:
        fits = len(source.elements) == len(target.elements)
        return tuple_type(map(_fill_dynamic, source.elements, target.elements)) if fits else target
    return object_type(
        {
            name: _fill_dynamic(source.element if source.is_collection else source.attributes.get(name), part)
            for name, part in target.attributes.items()
        }
    )
