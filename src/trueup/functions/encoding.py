"""Functions that encode and decode base64, gzip, URLs, character sets and JSON."""

from __future__ import annotations

import re
from base64 import b64decode, b64encode
from json import JSONDecodeError, JSONDecoder
from typing import Any, NoReturn

from trueup.functions.declare import ANY_VALUE, Family, Refusal, accept
from trueup.functions.limits import check_text_size
from trueup.hcl.evaluation.scope import FunctionError
from trueup.hcl.syntax.limits import MAX_TEXT
from trueup.values import json
from trueup.values.numbers import parse_number
from trueup.values.types import BOOL, DYNAMIC, NUMBER, STRING
from trueup.values.value import Refinement, Value, object_of, string, tuple_of, unknown

family = Family()

_BASE64 = re.compile(r"[A-Za-z0-9+/]*+={0,2}")
_JSON_SPACE = " \t\r\n"
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_JSON_TYPES = {
    '"': STRING,
    **dict.fromkeys("tf", BOOL),
    **dict.fromkeys("-.0123456789", NUMBER),
    **dict.fromkeys("{[n", DYNAMIC),
}


def decode_base64(text: str) -> bytes:
    joined = text.replace("\r", "").replace("\n", "")
    if len(joined) % 4 or not _BASE64.fullmatch(joined):
        raise FunctionError("the string is not valid base64", 0)
    return b64decode(joined)


def decode_utf8(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise FunctionError("the decoded bytes are not valid UTF-8, so they cannot be a string") from None


@family.plain(STRING, str=STRING)
def base64encode(text: str) -> str:
    return b64encode(text.encode()).decode()


@family.plain(STRING, str=STRING)
def base64decode(text: str) -> str:
    return decode_utf8(decode_base64(text))


@family.plain(STRING, str=STRING)
def base64gzip(text: str) -> str:
    from trueup.functions.deflate import gzip

    return b64encode(gzip(text.encode())).decode()


@family.plain(STRING, str=STRING)
def base64gunzip(text: str) -> str:
    import gzip
    import io
    import zlib

    packed = decode_base64(text)
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(MAX_TEXT + 1) if packed else None
    except (OSError, EOFError, zlib.error):
        data = None
    if data is None:
        raise FunctionError("the decoded bytes are not valid gzip data", 0)
    check_text_size(len(data))
    return data.decode(errors="replace")


@family.plain(STRING, str=STRING)
def urlencode(text: str) -> str:
    from urllib.parse import quote_plus

    return quote_plus(text)


@family.plain(STRING, str=STRING)
def urldecode(text: str) -> str:
    from urllib.parse import unquote_plus

    if re.search("%(?![0-9a-fA-F]{2})", text):
        raise FunctionError("each % must be followed by two hexadecimal digits", 0)
    return unquote_plus(text)


@family.plain(STRING, string=STRING, encoding=STRING)
def textencodebase64(text: str, charset: str) -> str:
    from trueup.functions.charsets import encode_text

    return b64encode(encode_text(text, charset)).decode()


@family.plain(STRING, source=STRING, encoding=STRING)
def textdecodebase64(text: str, charset: str) -> str:
    from trueup.functions.charsets import decode_text

    return decode_text(decode_base64(text), charset)


@family.function(STRING, val=ANY_VALUE._replace(allow_marked=False))
def jsonencode(value: Value) -> Value:
    if not value.is_wholly_known:
        if not (value.is_known or value.data.not_null):
            return unknown(STRING)
        opening = (
            '"'
            if value.type is STRING
            else "{"
            if value.type.is_keyed
            else "["
            if value.type.is_sequence
            else ""
        )
        return unknown(STRING, Refinement(prefix=opening))
    try:
        return string(json.dumps(json.to_plain(value)).decode())
    except ValueError as problem:
        raise FunctionError(str(problem), 0) from None


@family.function(DYNAMIC, nullable=True, str=accept(STRING, allow_unknown=True))
def jsondecode(text: Value) -> Value:
    if not text.is_known:
        opening = text.data.prefix.strip()[:1] or "n"
        if opening not in _JSON_TYPES:
            raise Refusal("a JSON document cannot begin with this character", 0, opening)
        return unknown(_JSON_TYPES[opening])
    try:
        json.check_depth(text.data.encode())
        document = text.data.strip(_JSON_SPACE)
        data, end = _read_json(document)
        # The peers overlook whatever follows a stray closing bracket.
        if document[end:].lstrip(_JSON_SPACE)[:1] not in "]}":
            raise JSONDecodeError("Extra data", document, end)
        return _json_value(data)
    except JSONDecodeError as problem:
        raise Refusal("the string is not valid JSON", 0, problem) from None
    except ValueError as problem:
        raise FunctionError(str(problem), 0) from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError("JSON has no NaN or Infinity")


# Unlike the reader of state, this one lets lone surrogates and repeated keys through, as the peers do.
_read_json = JSONDecoder(
    parse_float=parse_number, parse_int=parse_number, parse_constant=_refuse_constant, object_pairs_hook=tuple
).raw_decode


def _json_value(data: Any) -> Value:
    if type(data) is str:
        return string(_LONE_SURROGATE.sub("\ufffd", data))
    if type(data) is list:
        return tuple_of(map(_json_value, data))
    if type(data) is not tuple:
        return json.from_plain(data)
    members: dict[str, Value] = {}
    for key, item in data:
        name, value = _json_value(key).data, _json_value(item)
        if members.get(name, value).type is not value.type:
            raise Refusal("a key is repeated with a value of another type", 0, name)
        members[name] = value
    return object_of(members)
