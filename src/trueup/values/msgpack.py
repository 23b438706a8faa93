"""Values as msgpack, the form in which they travel to and from plugins."""

from __future__ import annotations

import codecs
from typing import Any, NamedTuple

import msgpack

from trueup.base.utf8 import stray_text
from trueup.values import json
from trueup.values.codec import Decoder, Encoder
from trueup.values.numbers import Number, is_infinite, number_text, whole
from trueup.values.refinements import refined, safe_prefix
from trueup.values.types import NUMBER, STRING, Type
from trueup.values.value import ANY_MARKS, UNREFINED, Refinement, Value

_UNKNOWN = msgpack.ExtType(0, b"\0")
_REFINED_CODE = 12
_IS_NULL, _PREFIX, _LOWER, _UPPER, _MIN_LENGTH, _MAX_LENGTH = range(1, 7)
_MAX_PREFIX_BYTES = 255

# A plugin that reads a binary file sends it as a string. Each byte that isn't UTF-8 becomes one U+FFFD.
_AS_GO_DOES = "trueup.replace_each_byte"
codecs.register_error(_AS_GO_DOES, lambda problem: ("\ufffd", problem.start + 1))
"""Plugins refuse refinements of more than a kilobyte."""
_MAX_REFINEMENT_BYTES = 1024

_packer = msgpack.Packer()
"""Shared, since making one takes longer than packing a small object. It holds the GIL for a whole call."""


class Packed(NamedTuple):
    value: Value
    type: Type
    plain: Any
    data: bytes


def encode(value: Value, type: Type) -> bytes:
    """Marks are ignored. Raises ValueError if the value doesn't convert to the type."""
    return pack(value, type).data


def pack(value: Value, type: Type) -> Packed:
    """Like `encode`, for a value that may well come back unchanged."""
    try:
        plain = _encoder.typed(value, type)
        return Packed(value, type, plain, _packer.pack(plain))
    except UnicodeEncodeError:
        raise stray_text() from None


def decode(data: bytes, type: Type, sent: Packed | None = None) -> Value:
    """A reply that repeats what was `sent` gives that very value, which is then quick to compare too."""
    try:
        plain = msgpack.unpackb(data, ext_hook=_read_unknown, unicode_errors=_AS_GO_DOES)
        if sent and sent.plain == plain and sent.value.type is type and not sent.value.flags & ANY_MARKS:
            return sent.value
        return _decoder(plain, type)
    except (msgpack.UnpackException, TypeError) as problem:
        raise ValueError(f"invalid msgpack: {problem}") from None


def _write_number(n: Number) -> int | float | str:
    if (exact := whole(n)) is not None:
        return exact if -(2**63) <= exact < 2**63 else number_text(n)
    return float(n) if float(n) == n else number_text(n)


def _write_unknown(value: Value) -> Any:
    known: Refinement = value.data
    if known == UNREFINED:
        return _UNKNOWN
    facts: dict[int, Any] = {_IS_NULL: False} if known.not_null else {}
    if prefix := _short_prefix(known.prefix):
        facts[_PREFIX] = prefix
    for key, bound in ((_LOWER, known.lower), (_UPPER, known.upper)):
        if bound and not is_infinite(bound[0]):
            facts[key] = [_write_number(bound[0]), bound[1]]
    if known.min_length:
        facts[_MIN_LENGTH] = known.min_length
    if known.max_length is not None:
        facts[_MAX_LENGTH] = known.max_length
    payload = msgpack.packb(facts)
    return (
        msgpack.ExtType(_REFINED_CODE, payload)
        if facts and len(payload) <= _MAX_REFINEMENT_BYTES
        else _UNKNOWN
    )


def _short_prefix(prefix: str) -> str:
    raw = prefix.encode()
    if len(raw) <= _MAX_PREFIX_BYTES:
        return prefix
    return safe_prefix(raw[:_MAX_PREFIX_BYTES].decode(errors="ignore"))


def _read_unknown(code: int, payload: bytes) -> Refinement | None:
    if code != _REFINED_CODE or len(payload) <= 1:
        return UNREFINED
    facts = msgpack.unpackb(payload, strict_map_key=False)
    if not isinstance(facts, dict):
        raise ValueError("the refinements of an unknown value must be a map")
    if facts.get(_IS_NULL) is True:
        return None
    return Refinement(
        not_null=_IS_NULL in facts,
        prefix=_decoder(facts.get(_PREFIX), STRING).data or "",
        lower=_read_bound(facts.get(_LOWER)),
        upper=_read_bound(facts.get(_UPPER)),
        min_length=int(facts.get(_MIN_LENGTH, 0)),
        max_length=int(facts[_MAX_LENGTH]) if _MAX_LENGTH in facts else None,
    )


def _read_bound(data: Any) -> tuple[Number, bool] | None:
    match data:
        case None:
            return None
        case [int() | float() | str() as limit, bool(inclusive)]:
            return _decoder(limit, NUMBER).data, inclusive
    raise ValueError("a number's bound must be a number and a bool")


def _read_with_type(data: Any) -> Value:
    match data:
        case [bytes() | str() as type, inner]:
            return _decoder(inner, json.decode_type(type))
    raise ValueError("a value of any type must be a pair of its type and itself")


_encoder = Encoder(_write_number, _write_unknown, lambda type, data: [json.encode_type(type), data])
_decoder = Decoder(_read_with_type, refined)
