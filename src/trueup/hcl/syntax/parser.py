"""Parses files, expressions and templates in the native syntax."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from trueup.base.diagnostics import Source, Span, error
from trueup.hcl.syntax.cursor import place_in
from trueup.hcl.syntax.expression_parser import ExpressionParser
from trueup.hcl.syntax.lexer import Place
from trueup.hcl.syntax.limits import check_size, too_deep
from trueup.hcl.syntax.tree import Attribute, Block, Expr, Literal, NativeBody

_T = TypeVar("_T")
_BLOCK_STARTS = ("{", "name", "string", "quote")
_ITEM_ADVICE = "Expected an argument, NAME = VALUE, or a block, NAME { ... }."


def parse_body(source: Source) -> NativeBody:
    check_size(source)
    _check_line_endings(source)
    return _run(_BodyParser(source.text, place_in(source), sees_newlines=True), _BodyParser.file)


def parse_expression(source: Source, place: Place | None = None) -> Expr:
    """Give `place` when the text was taken out of another file, and spans should point there."""
    check_size(source)
    parser = _BodyParser(source.text, place or place_in(source), sees_newlines=False)
    return _run(parser, _BodyParser.lone_expression)


def parse_template(source: Source, place: Place | None = None) -> Expr:
    check_size(source)
    parser = _BodyParser(source.text, place or place_in(source), sees_newlines=True, template=True)
    return _run(parser, lambda parser: parser.template(bare=True))


def _check_line_endings(source: Source) -> None:
    """After a leading comment, such a file would read as empty, and all that it declares be destroyed."""
    if source.text.find("\n") in (-1, len(source.text) - 1) and (at := source.text.rstrip().find("\r")) >= 0:
        detail = f"The lines of {source.name} end with a carriage return alone. Save it with LF or CRLF."
        raise error("Invalid line endings", detail, Span(source, at, at + 1))


def _run(parser: _BodyParser, read: Callable[[_BodyParser], _T]) -> _T:
    parser.advance()
    try:
        return read(parser)
    except RecursionError:
        raise too_deep(parser.here) from None


class _BodyParser(ExpressionParser):
    __slots__ = ()

    def file(self) -> NativeBody:
        body = NativeBody({}, [], self.place(0, len(self.text)))
        self._items(body, "eof")
        return body

    def lone_expression(self) -> Expr:
        expr = self.expression()
        if self.kind != "eof":
            raise self.error("Extra characters after expression", "Only one expression may stand here.")
        return expr

    def _items(self, body: NativeBody, closer: str) -> None:
        while self.kind != closer and self.kind != "eof":
            if self.kind == "newline":
                self.advance()
                continue
            start, name_span = self.start, self._expect_name()
            name = self.take_name()
            if self.kind == "=":
                self._attribute(body, name, start, name_span)
                self._end_line("argument")
            elif self.kind in _BLOCK_STARTS:
                body.blocks.append(self._block(name, start))
                self._end_line("block definition")
            else:
                raise error("Argument or block definition required", _ITEM_ADVICE, name_span)

    def _expect_name(self) -> Span:
        if self.kind in ("string", "quote"):
            raise self.error("Invalid argument name", "Write the argument's name without quotes.")
        if self.kind != "name":
            raise self.error("Argument or block definition required", _ITEM_ADVICE)
        return self.here

    def _end_line(self, after: str) -> None:
        if self.kind == "," and after == "argument":
            raise self.error(
                "Unexpected comma after argument", "Newlines separate arguments. Remove the comma."
            )
        if self.kind != "newline" and self.kind != "eof":
            raise self.error(f"Missing newline after {after}", f"Start a new line after the {after}.")

    def _attribute(self, body: NativeBody, name: str, start: int, name_span: Span) -> None:
        self.advance()
        expr = self.expression()
        if first := body.attributes.get(name):
            detail = f'The argument "{name}" is already set at {first.name_span}. Remove one of the two.'
            raise error("Attribute redefined", detail, name_span)
        body.attributes[name] = Attribute(name, expr, name_span, self.since(start))

    def _block(self, type: str, start: int) -> Block:
        labels, label_spans = [], []
        while self.kind != "{":
            at = self.start
            labels.append(self._label())
            label_spans.append(self.since(at))
        header = self.since(start)
        body = NativeBody({}, [], self.here)
        self.descend()
        self.advance()
        if self.kind in ("newline", "eof", "}"):
            self._items(body, "}")
        else:
            self._only_attribute(body)
        if self.kind == "eof":
            raise error("Unclosed configuration block", "The file ends before this block's }.", body.span)
        self.depth -= 1
        body.span = body.span.to(self.here)
        self.advance()
        return Block(type, tuple(labels), body, header, tuple(label_spans), self.since(start))

    def _label(self) -> str:
        if self.kind == "name":
            return self.take_name()
        if self.kind == "string":
            return self.take_name()[1:-1]
        if self.kind != "quote":
            raise self.error(
                "Invalid block definition",
                "After a block's type and labels comes a {, on the same line and with no = before it.",
            )
        label = self.template()
        if not isinstance(label, Literal):
            raise error(
                "Invalid string literal", "A block's label is fixed text, with no ${ or %{.", label.span
            )
        return str(label.value.data)

    def _only_attribute(self, body: NativeBody) -> None:
        advice = (
            "A block on one line holds one argument at most. For anything else, start a new line after the {."
        )
        start, name_span = self.start, self._expect_name()
        name = self.take_name()
        if self.kind != "=":
            what = "Argument" if self.kind in _BLOCK_STARTS else "Argument or block"
            raise error(f"{what} definition required", advice, name_span)
        self._attribute(body, name, start, name_span)
        if self.kind not in ("}", "eof"):
            raise self.error("Invalid single-argument block definition", advice)
