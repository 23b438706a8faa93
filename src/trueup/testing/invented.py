"""The values that a mock gives to computed attributes: those that the test wrote, or made-up ones."""

from __future__ import annotations

import hashlib
from base64 import b32encode
from collections.abc import Callable
from functools import partial

from trueup.base.diagnostics import error
from trueup.engine.shapes import each_object, object_from
from trueup.schema import Block, Nested, Nesting
from trueup.values.convert import ConversionError, convert
from trueup.values.types import Kind, Type
from trueup.values.value import (
    FALSE,
    NULL,
    Value,
    integer,
    null,
    object_of,
    string,
    tuple_of,
    unknown,
)


def left_unknown(shape: Block, value: Value) -> Value:
    """The object with each unset computed attribute unknown."""
    return _Filling(lambda item: item.is_null, lambda type, *_: unknown(type)).block(shape, value, NULL, "")


def filled(shape: Block, value: Value, given: Value, seed: str, *, unknowns: bool = False) -> Value:
    """The object with a value for each computed attribute that is unset, or else for each that is unknown.

    Made-up strings depend on the seed and their place alone, so that an apply finds what its plan did.
    """

    def make(type: Type, written: Value | None, path: str) -> Value:
        try:
            return _fitted(type, written, seed + path)
        except ConversionError as problem:
            detail = f"The value given for {path.lstrip('.')} doesn't fit its type, {type}: {problem}."
            raise error("Failed to compute attribute", detail) from None

    filling = _Filling((lambda item: not item.is_known) if unknowns else (lambda item: item.is_null), make)
    return filling.block(shape, value, given, "")


class _Filling:
    def __init__(
        self, is_open: Callable[[Value], bool], make: Callable[[Type, Value | None, str], Value]
    ) -> None:
        self._is_open = is_open
        self._make = make

    def block(self, shape: Block, value: Value, given: Value, path: str) -> Value:
        if not value.is_present:
            return value
        written = given.data if given.is_present and given.type.is_keyed else {}
        data = dict(value.data)
        for name, nested in shape.children.items():
            fill = partial(self._nested, nested, written.get(name, NULL), f"{path}.{name}")
            data[name] = each_object(nested, data[name], fill)
        for name, attribute in shape.attributes.items():
            if attribute.computed and self._is_open(data[name]):
                data[name] = self._make(attribute.type, written.get(name), f"{path}.{name}")
        return object_from(shape, data)

    def _nested(self, nested: Nested, given: Value, path: str, key: str | int | None, item: Value) -> Value:
        """One object serves all the blocks of a type, and a list serves them in order."""
        if isinstance(key, int) and given.is_present and given.type.is_sequence:
            given = given.data[key] if key < len(given.data) else NULL
        # A set's order may change as its elements become known.
        step = "" if key is None or nested.nesting is Nesting.SET else f"[{key}]"
        return self.block(nested.block, item, given, path + step)


def _fitted(type: Type, given: Value | None, seed: str) -> Value:
    """A given value as this type, with the attributes that its objects leave out made up."""
    if given is None:
        return _made_up(type, seed)
    if given.is_present and given.type.is_keyed and type.kind is Kind.OBJECT:
        given = object_of(
            {
                name: _fitted(inner, given.data.get(name), f"{seed}.{name}")
                for name, inner in type.attributes.items()
            }
        )
    elif given.is_present and given.type.is_keyed and type.kind is Kind.MAP:
        given = object_of(
            {key: _fitted(type.element, item, f"{seed}.{key}") for key, item in given.data.items()}
        )
    elif given.is_present and not given.type.is_keyed and not given.type.is_primitive and type.is_collection:
        given = tuple_of(_fitted(type.element, item, f"{seed}[{at}]") for at, item in enumerate(given.data))
    return convert(given, type)


def _made_up(type: Type, seed: str) -> Value:
    match type.kind:
        case Kind.STRING:
            return string(b32encode(hashlib.sha256(seed.encode()).digest()[:5]).decode().lower())
        case Kind.NUMBER:
            return integer(0)
        case Kind.BOOL:
            return FALSE
        case Kind.LIST | Kind.SET:
            return convert(tuple_of(()), type)
        case Kind.MAP | Kind.OBJECT:
            return _fitted(type, object_of({}), seed)
    return null(type)
