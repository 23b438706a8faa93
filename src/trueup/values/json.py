"""Values, types and plain data as JSON, with numbers kept exact."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import Any

import msgspec.json

from trueup.base.diagnostics import TrueupError, error
from trueup.base.utf8 import repaired
from trueup.values.codec import Decoder, Encoder, map_key, primitive
from trueup.values.numbers import Number, is_infinite, number_text, parse_number
from trueup.values.paths import Path
from trueup.values.types import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    Kind,
    Type,
    collection_type,
    object_type,
    tuple_type,
)
from trueup.values.value import NULL, Value, object_of, tuple_of, unknown

MAX_DEPTH = 1024
"""Room for the deepest value's type, which takes two levels for each of its own, inside a stored object."""

_NAMED_TYPES = {str(type): type for type in (DYNAMIC, STRING, NUMBER, BOOL)}
_GO_ESCAPES = [(character.encode(), b"\\u%04x" % ord(character)) for character in "<>&\u2028\u2029"]
_BRACES_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


class InvalidJson(TrueupError, ValueError):
    """A stored object is only parsed when it is used, so this may be what reaches the user."""

    def __init__(self, reason: str) -> None:
        detail = f"Stored data can't be read: {reason}. If the state was edited by hand, restore it."
        super().__init__(error("Invalid JSON", detail).diagnostics)
        self.reason = reason

    def __str__(self) -> str:
        return self.reason


def _exact_number(n: Number) -> msgspec.Raw:
    if not hasattr(n, "precision"):
        raise TypeError(f"{type(n).__name__} cannot be written as JSON")
    if is_infinite(n):
        raise ValueError("infinity cannot be written as JSON")
    return msgspec.Raw(number_text(n))


_read = msgspec.json.Decoder(float_hook=parse_number).decode
_write = msgspec.json.Encoder(enc_hook=_exact_number, decimal_format="number").encode


def loads(data: bytes | str) -> Any:
    """Plain data whose numbers are `Number`s. Raises `InvalidJson`."""
    raw = data.encode() if isinstance(data, str) else data
    check_depth(raw)
    try:
        return _read(raw)
    except msgspec.DecodeError as problem:
        raise InvalidJson(str(problem)) from None


def check_depth(raw: bytes) -> None:
    if _is_too_deep(raw):
        raise ValueError(f"JSON is nested more than {MAX_DEPTH} levels deep")


def _is_too_deep(raw: bytes) -> bool:
    if len(raw) <= MAX_DEPTH or raw.count(b"[") + raw.count(b"{") <= MAX_DEPTH:
        return False
    unescaped = raw.replace(b"\\\\", b"").replace(b'\\"', b"")
    skeleton = unescaped.translate(_BRACES_AS_BRACKETS, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = re.sub(rb'"[^"]*"?', b"", skeleton)
    for depth in range(MAX_DEPTH):
        outer = brackets.replace(b"[]", b"")  # Each round takes away the innermost level.
        if len(outer) == len(brackets):
            return depth + outer.count(b"[") > MAX_DEPTH
        brackets = outer
    return bool(brackets)


def dumps(data: Any, indent: bool = False) -> bytes:
    """Keys stay in the order given. Characters are escaped as the peers escape them."""
    try:
        raw = _write(data)
    except UnicodeEncodeError:
        raw = _write(repaired(data))
    for character, escape in _GO_ESCAPES:
        raw = raw.replace(character, escape)
    return msgspec.json.format(raw, indent=2) if indent else raw


def type_to_json(type: Type) -> Any:
    if type.is_collection:
        return [type.kind.value, type_to_json(type.element)]
    if type.kind is Kind.TUPLE:
        return ["tuple", [type_to_json(part) for part in type.elements]]
    if type.kind is Kind.OBJECT:
        attributes = {name: type_to_json(part) for name, part in type.attributes.items()}
        return ["object", attributes, sorted(type.optional)] if type.optional else ["object", attributes]
    return type.kind.value


def type_from_json(data: Any) -> Type:
    match data:
        case str() if data in _NAMED_TYPES:
            return _NAMED_TYPES[data]
        case ["list" | "set" | "map" as kind, element]:
            return collection_type(Kind(kind), type_from_json(element))
        case ["tuple", list(elements)]:
            return tuple_type(map(type_from_json, elements))
        case ["object", dict(attributes)]:
            return object_type({map_key(name): type_from_json(part) for name, part in attributes.items()})
        case ["object", dict(attributes), list(names)] if all(
            type(n) is str and n in attributes for n in names
        ):
            return object_type(type_from_json(data[:2]).attributes, frozenset(map(map_key, names)))
    raise ValueError("invalid type description")


@cache
def encode_type(type: Type) -> bytes:
    return dumps(type_to_json(type))


@lru_cache(maxsize=4096)
def decode_type(data: bytes | str) -> Type:
    return type_from_json(loads(data))


def _refuse_unknown(value: Value) -> None:
    raise ValueError("an unknown value cannot be written as JSON")


def _with_type(type: Type, data: Any) -> Any:
    return {"value": data, "type": type_to_json(type)}


def _read_with_type(data: Any) -> Value:
    if not isinstance(data, dict) or data.keys() != {"value", "type"}:
        raise ValueError('a value of any type must be an object with the keys "value" and "type"')
    return from_typed(data["value"], type_from_json(data["type"]))


def _infer(data: Any) -> Value:
    if isinstance(data, dict):
        return object_of({map_key(key): _infer(item) for key, item in data.items()})
    if isinstance(data, list | tuple):
        return tuple_of(map(_infer, data))
    return NULL if data is None else primitive(data)


to_typed = Encoder(lambda n: n, _refuse_unknown, _with_type).typed
"""A value as the plain data that `encode` writes."""
from_typed = Decoder(_read_with_type, unknown)
"""A value from the plain data that `decode` reads."""
_to_plain = Encoder(lambda n: n, lambda value: None, _with_type).bare
_from_plain = Decoder(_infer, unknown)


def encode(value: Value, type: Type) -> bytes:
    """The form that state uses, where an open type is written beside its value. Marks are ignored."""
    return dumps(to_typed(value, type))


def decode(data: bytes, type: Type) -> Value:
    return from_typed(loads(data), type)


def to_plain(value: Value) -> Any:
    """Lists, dicts and primitives, with no marks, and with None for what is unknown."""
    return _to_plain(value)


def from_plain(data: Any, type: Type = DYNAMIC) -> Value:
    """Where the type is open, lists become tuples and dicts become objects. Raises ValueError."""
    return _from_plain(data, type)


def path_to_json(path: Path) -> list[dict[str, Any]]:
    """The form of a state's `sensitive_attributes`."""
    return [
        {"type": "get_attr", "value": step}
        if isinstance(step, str)
        else {"type": "index", "value": to_typed(step, DYNAMIC)}
        for step in path
    ]


def path_from_json(data: Any) -> Path:
    """Raises ValueError."""
    if not isinstance(data, list):
        raise ValueError("a path must be a list of steps")
    return tuple(map(_step_from_json, data))


def _step_from_json(data: Any) -> str | Value:
    match data:
        case {"type": "get_attr", "value": str(name)}:
            return name
        case {"type": "index", "value": key}:
            return from_typed(key, DYNAMIC)
    raise ValueError("a path's step must be an attribute or an index")
