"""Parses the JSON syntax into the same tree as the native one."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from json import JSONDecodeError, loads
from typing import TypeVar

from trueup.base.diagnostics import Source, Span, TrueupError, error
from trueup.hcl.syntax.expression_parser import KEYWORDS, number_literal
from trueup.hcl.syntax.lexer import BOM
from trueup.hcl.syntax.limits import MAX_NESTING, check_size, too_deep
from trueup.hcl.syntax.tree import (
    Attribute,
    Block,
    Body,
    Content,
    Expr,
    JsonString,
    Literal,
    ObjectExpr,
    TupleExpr,
)

_T = TypeVar("_T")
_TOKEN = re.compile(
    r"""[ \t\r\n]*+(?:
      (?P<string>"(?:[^"\\\n]++|\\.)*+"?)
    | (?P<number>[-+.0-9][-+.0-9eE]*+)
    | (?P<word>[A-Za-z][A-Za-z_]*+)
    | (?P<eof>\Z)
    | (?P<symbol>.)
    )""",
    re.VERBOSE,
)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def parse_json_body(source: Source) -> Body:
    root = parse_json_expression(source)
    if not isinstance(root, ObjectExpr | TupleExpr):
        raise error(
            "Root value must be object", "The file must hold a JSON object, or an array of them.", root.span
        )
    return JsonBody(root)


def parse_json_expression(source: Source) -> Expr:
    check_size(source)
    if source.text.startswith(BOM):
        raise error(
            "Invalid start of value",
            f"{source.name} starts with a byte order mark, which JSON forbids. Save it as UTF-8 without one.",
            Span(source, 0, 1),
        )
    reader = _Reader(source)
    try:
        root = reader.value(0)
    except RecursionError:
        raise too_deep(reader.here) from None
    if reader.kind != "eof":
        raise error(
            "Extraneous data after value", "A JSON file holds one value. Remove the rest.", reader.here
        )
    return root


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.kind = ""
        self.here = Span(source, 0, 0)
        self._take()

    def _take(self) -> Span:
        taken = self.here
        found = _TOKEN.match(self.source.text, taken.end)
        assert found and found.lastgroup
        group = found.lastgroup
        self.kind = found[group] if group == "symbol" else group
        self.here = Span(self.source, *found.span(group))
        return taken

    def value(self, depth: int) -> Expr:
        if depth >= MAX_NESTING:
            raise too_deep(self.here)
        if self.kind == "string":
            return self._string()
        if self.kind == "{":
            return ObjectExpr(*self._series("object", "}", self._property, depth + 1))
        if self.kind == "[":
            return TupleExpr(*self._series("array", "]", self.value, depth + 1))
        text = self.here.text
        if self.kind == "number":
            if not _NUMBER.fullmatch(text):
                raise self._error("Invalid JSON number", "Correct the number, or put it in quotes.")
            return Literal(self.here, number_literal(text, self._take()))
        if text in KEYWORDS:
            return Literal(self._take(), KEYWORDS[text])
        if self.kind == "word":
            raise self._error(
                "Invalid JSON keyword", "JSON has only true, false and null. Text needs quotes."
            )
        if self.kind in ("eof", "}", "]"):
            raise self._error("Missing JSON value", "Expected a value here.")
        raise self._error("Invalid start of value", "Expected a string, number, object, array or keyword.")

    def _series(
        self, what: str, closer: str, read: Callable[[int], _T], depth: int
    ) -> tuple[Span, tuple[_T, ...]]:
        opening = self._take()
        items = []
        while self.kind != closer:
            items.append(read(depth))
            if self.kind == "eof":
                raise error(f"Unclosed {what}", f"The file ends before this {what}'s {closer}.", opening)
            if self.kind == ",":
                comma = self._take()
                if self.kind == closer:
                    raise error(
                        f"Trailing comma in {what}", "JSON allows no comma after the last item.", comma
                    )
            elif self.kind != closer:
                raise self._error("Missing attribute separator comma", f"Expected a comma or a {closer}.")
        return opening.to(self._take()), tuple(items)

    def _property(self, depth: int) -> tuple[Expr, Expr]:
        if self.kind != "string":
            raise self._error("Invalid object property name", "Expected a property's name in double quotes.")
        name = self._string()
        if self.kind != ":":
            raise self._error("Missing property value colon", "Follow the name with a colon and a value.")
        self._take()
        return name, self.value(depth)

    def _string(self) -> JsonString:
        try:
            text = loads(self.here.text)
        except JSONDecodeError:
            advice = (
                r"A string ends on the line where it starts, and backslashes and tabs are written \\ and \t."
            )
            raise self._error("Invalid JSON string", advice) from None
        return JsonString(self._take(), text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text))

    def _error(self, summary: str, detail: str) -> TrueupError:
        return error(summary, detail, self.here)


class JsonBody(Body):
    def __init__(self, node: Expr) -> None:
        self.node = node
        self.span = node.span

    def content(self, block_types: Mapping[str, int]) -> Content:
        attributes: dict[str, Attribute] = {}
        blocks: list[Block] = []
        for key, value in _properties(self.node):
            name = key.text
            if name in block_types:
                blocks.extend(_blocks(name, value, block_types[name], ()))
            elif name in attributes:
                detail = f'The argument "{name}" is already set at {attributes[name].name_span}.'
                raise error("Duplicate argument", f"{detail} Remove one of the two.", key.span)
            elif name != "//":
                attributes[name] = Attribute(name, value, key.span, key.span.to(value.span))
        return Content(attributes, blocks)


def _is_null(node: Expr) -> bool:
    return isinstance(node, Literal) and node.value.is_null


def _wrong_type(node: Expr) -> TrueupError:
    return error("Incorrect JSON value type", "Expected an object here, or an array of objects.", node.span)


def _properties(node: Expr) -> Iterator[tuple[JsonString, Expr]]:
    """The properties of an object, or of all the objects in an array."""
    if _is_null(node):
        return
    for part in node.items if isinstance(node, TupleExpr) else (node,):
        if not isinstance(part, ObjectExpr):
            raise _wrong_type(part)
        for key, value in part.items:
            assert isinstance(key, JsonString)
            yield key, value


def _blocks(type: str, node: Expr, wanted: int, labels: tuple[JsonString, ...]) -> Iterator[Block]:
    """Each label is one more level of objects, and an array at the last level holds several blocks."""
    opening = Span(node.span.source, node.span.start, node.span.start + 1)
    if len(labels) < wanted:
        properties = list(_properties(node))
        if not properties:
            advice = f"Expected an object with at least one property, named for a label of the {type} block."
            raise error("Missing block label", advice, opening)
        for label, value in properties:
            yield from _blocks(type, value, wanted, (*labels, label))
    elif isinstance(node, ObjectExpr | TupleExpr):
        texts, spans = tuple(label.text for label in labels), tuple(label.span for label in labels)
        for body in node.items if isinstance(node, TupleExpr) else (node,):
            yield Block(type, texts, JsonBody(body), opening, spans, body.span)
    elif not _is_null(node):
        raise _wrong_type(node)
