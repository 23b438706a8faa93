"""`yamlencode` and `yamldecode`. libyaml reads and writes the syntax, and the peers' rules give the types."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from typing import Any

import yaml

from trueup.functions.declare import ANY_VALUE, Family, Refusal
from trueup.functions.encoding import decode_base64
from trueup.functions.limits import check_element_count
from trueup.functions.times import Moment
from trueup.hcl.evaluation.scope import FunctionError
from trueup.hcl.syntax.lexer import BOM
from trueup.values.convert import convert
from trueup.values.numbers import number, parse_number
from trueup.values.types import DYNAMIC, MAX_DEPTH, STRING
from trueup.values.value import FALSE, NULL, TRUE, Value, integer, object_of, string, tuple_of, unknown

family = Family()

_TAG = "tag:yaml.org,2002:"
_SCALAR_TAGS = {_TAG + name: name for name in ("str", "binary", "bool", "int", "float", "null", "timestamp")}
_WORDS = {
    spelling: value
    for words, value in (
        (("y", "yes", "true", "on"), TRUE),
        (("n", "no", "false", "off"), FALSE),
        (("", "~", "null"), NULL),
    )
    for word in words
    for spelling in (word, word.title(), word.upper())
}
_SHORT_ESCAPES = dict(zip('\0\a\b\t\n\v\f\r\x1b"\\\x85\xa0\u2028\u2029', '0abtnvfre"\\N_LP', strict=True))
_INFINITY = re.compile(r"[-+]?\.(?:inf|Inf|INF)")
_DECIMAL = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_RADIX = re.compile(r"0o[0-7]{1,1000}|0x[0-9a-fA-F]{1,1000}")
_TIMESTAMP = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:([Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,]\d+)?(Z|([+-])(\d\d):(\d\d))?)?",
    re.ASCII,
)


@family.function(STRING, nullable=True, value=ANY_VALUE._replace(allow_marked=False))
def yamlencode(value: Value) -> Value:
    if not value.is_wholly_known:
        return unknown(STRING)
    stand_ins: dict[str, str] = {}
    events = [
        yaml.StreamStartEvent(),
        yaml.DocumentStartEvent(),
        *_events(value, stand_ins),
        yaml.DocumentEndEvent(),
        yaml.StreamEndEvent(),
    ]
    text: str = yaml.emit(events, Dumper=yaml.CSafeDumper, allow_unicode=True)
    for stand_in, escaped in stand_ins.items():
        text = text.replace(stand_in, escaped)
    # The peers mark the document's end after a bare word or number, and nowhere else.
    text = re.sub(r"(?<=[\n\u2028\u2029])\.\.\.\n\Z", "", text)
    is_bare = value.is_null or (value.type.is_primitive and value.type is not STRING)
    return string(text + "...\n" if is_bare else text)


def _scalar_event(text: str, style: str | None) -> yaml.Event:
    return yaml.ScalarEvent(None, None, (True, True), text, style=style)


def _escape(character: str) -> str:
    code = ord(character)
    return "\\" + (
        _SHORT_ESCAPES.get(character)
        or (f"x{code:02X}" if code <= 0xFF else f"u{code:04X}" if code <= 0xFFFF else f"U{code:08X}")
    )


def _events(value: Value, stand_ins: dict[str, str]) -> Iterator[yaml.Event]:
    if value.is_null:
        yield _scalar_event("null", None)
    elif value.type is STRING and value.data.startswith(BOM):
        # The peers escape every character of such a string, which libyaml can't be asked to do.
        stand_in = os.urandom(16).hex()
        stand_ins[stand_in] = "".join(map(_escape, value.data))
        yield _scalar_event(stand_in, '"')
    elif value.type is STRING:
        yield _scalar_event(value.data, "|" if "\n" in value.data else '"')
    elif value.type.is_primitive:
        yield _scalar_event(convert(value, STRING).data, None)
    elif value.type.is_keyed:
        yield yaml.MappingStartEvent(None, None, True)
        for key, item in value.data.items():
            yield from _events(string(key), stand_ins)
            yield from _events(item, stand_ins)
        yield yaml.MappingEndEvent()
    else:
        yield yaml.SequenceStartEvent(None, None, True)
        for item in value.data:
            yield from _events(item, stand_ins)
        yield yaml.SequenceEndEvent()


@family.function(DYNAMIC, nullable=True, src=STRING)
def yamldecode(text: Value) -> Value:
    try:
        return _Reader(yaml.parse(text.data, Loader=yaml.CSafeLoader)).document()
    except yaml.MarkedYAMLError as problem:
        raise _invalid(str(problem.problem), problem.problem_mark) from None
    except yaml.YAMLError:
        raise FunctionError("YAML does not allow control characters", 0) from None


def _invalid(reason: str, mark: Any) -> Refusal:
    return Refusal(
        "the string is not valid YAML", 0, f"on line {mark.line + 1}, column {mark.column + 1}: {reason}"
    )


class _Reader:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Value, int, int]] = {}
        """Each anchor's value, with its size and height once aliases are followed."""
        self._size = 0
        self._deepest = 0

    def document(self) -> Value:
        next(self._events)
        if isinstance(next(self._events), yaml.StreamEndEvent):
            raise FunctionError("the string holds no YAML document", 0)
        value = self._node(next(self._events), 0)
        next(self._events)
        if not isinstance(extra := next(self._events), yaml.StreamEndEvent):
            raise _invalid("only one document is allowed", extra.start_mark)
        return value

    def _grow(self, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        check_element_count(self._size)
        if depth > MAX_DEPTH:
            raise FunctionError(f"YAML is nested more than {MAX_DEPTH} levels deep", 0)

    def _node(self, event: Any, depth: int) -> Value:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _invalid(f"no finished anchor is named {event.anchor}", event.start_mark)
            value, size, height = self._anchors[event.anchor]
            self._grow(size, depth + height)
            return value
        self._anchors.pop(event.anchor, None)
        size_before, deepest_before, self._deepest = self._size, self._deepest, 0
        self._grow(1, depth)
        value = _scalar(event) if isinstance(event, yaml.ScalarEvent) else self._collection(event, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before, self._deepest - depth
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _collection(self, start: Any, depth: int) -> Value:
        is_mapping = isinstance(start, yaml.MappingStartEvent)
        if start.tag not in (None, _TAG + ("map" if is_mapping else "seq")):
            raise _invalid(f"unsupported tag {start.tag}", start.start_mark)
        items: list[Value] = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            is_merge = is_mapping and len(items) % 2 == 0 and getattr(event, "tag", None) == _TAG + "merge"
            is_merge = is_merge and isinstance(event, yaml.ScalarEvent)
            items.append(string("<<") if is_merge else self._node(event, depth))
        return _mapping(items, start.start_mark) if is_mapping else tuple_of(items)


def _mapping(items: list[Value], mark: Any) -> Value:
    members: dict[str, Value] = {}
    for key, item in zip(items[::2], items[1::2], strict=True):
        if key.data == "<<":
            # The later of two mappings wins, as in OpenTofu, though YAML's own text says the earlier.
            for merged in item.data if item.type.is_sequence else [item]:
                if not merged.type.is_keyed:
                    raise _invalid("only mappings can be merged into this mapping", mark)
                members.update(merged.data)
        elif key.type.is_primitive:
            members[convert(key, STRING).data] = item
        else:
            raise _invalid("a key of this mapping is not a string, number or bool", mark)
    return object_of(members)


def _scalar(event: Any) -> Value:
    if event.tag is not None and event.tag not in _SCALAR_TAGS:
        raise _invalid(f"unsupported tag {event.tag}", event.start_mark)
    try:
        tag = _SCALAR_TAGS.get(event.tag)
        if event.style in ("'", '"') and tag != "binary":
            # A tag on quoted text must fit it, but has an effect only if it says null.
            is_null = tag and event.value and _resolve(event.value, tag).is_null and tag == "null"
            return NULL if is_null else string(event.value)
        value = _resolve(event.value, tag)
        # The peers read a block as they would a bare word, and then make a string of it.
        return convert(value, STRING) if event.style and not tag else value
    except ValueError as problem:
        raise _invalid(str(problem), event.start_mark) from None


def _resolve(text: str, tag: str | None) -> Value:
    if tag == "binary":
        decode_base64(text)
    if tag in ("str", "binary"):
        return string(text)
    if text in _WORDS:
        return _WORDS[text]
    if _INFINITY.fullmatch(text):
        return number(-math.inf if text.startswith("-") else math.inf)
    if tag in (None, "timestamp") and (moment := _timestamp(text)):
        return string(str(moment))
    digits = text.replace("_", "") if tag in ("int", "float") else text
    if _DECIMAL.fullmatch(digits):
        return number(parse_number(digits))
    if _RADIX.fullmatch(digits) or (tag == "int" and re.fullmatch("0b[01]{1,64}", digits)):
        return integer(int(digits, 0))
    if tag == "null":
        return NULL
    if tag or text in (".nan", ".NaN", ".NAN"):
        raise ValueError(f"this is not a valid {tag or 'number'}")
    return string(text)


def _timestamp(text: str) -> Moment | None:
    match = _TIMESTAMP.fullmatch(text)
    if not match or (match[4] in ("T", "t")) != bool(match[8]):
        return None
    year, month, day, _, hour, minute, second, _, sign, hours, minutes = match.groups("0")
    offset = (int(hours) * 60 + int(minutes)) * (-1 if sign == "-" else 1)
    try:
        return Moment.of(*map(int, (year, month, day, hour, minute, second)), offset=offset)
    except ValueError:
        return None
