"""Reads the native syntax inside a JSON string, with spans that point into the JSON file."""

from __future__ import annotations

import re

from trueup.base.diagnostics import Source, Span
from trueup.hcl.syntax.lexer import Place
from trueup.hcl.syntax.parser import parse_expression, parse_template
from trueup.hcl.syntax.tree import Expr, JsonString, Literal
from trueup.values.value import string

_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.")


def string_expression(node: JsonString) -> Expr:
    return parse_expression(Source(node.span.source.name, node.text), _place(node))


def string_template(node: JsonString) -> Expr:
    if node.template is None:
        if "${" in node.text or "%{" in node.text:
            node.template = parse_template(Source(node.span.source.name, node.text), _place(node))
        else:
            node.template = Literal(node.span, string(node.text))
    return node.template


def _place(node: JsonString) -> Place:
    source, first, last = node.span.source, node.span.start + 1, node.span.end - 1
    if last - first == len(node.text):
        return lambda start, end: Span(source, first + start, first + end)
    offsets = [*(found.start() for found in _CHARACTER.finditer(source.text, first, last)), last]
    return lambda start, end: Span(source, offsets[start], offsets[end])
