"""Turns the pieces of a template into a tree: escapes, indentation and the nesting of directives."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from trueup.base.diagnostics import Span, error
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.cursor import Cursor
from trueup.hcl.syntax.tree import Expr
from trueup.values.value import string

_ESCAPE = re.compile(r"\$\$\{|%%\{|\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.?)")
_ESCAPED = {"$${": "${", "%%{": "%{", r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\"": '"', "\\\\": "\\"}
# Unicode's white space. Python's own idea of it also has four control characters.
SPACE = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


@dataclass(slots=True)
class Piece:
    """A line of fixed text, an interpolation, a directive, or the template's end."""

    kind: str
    span: Span
    text: str = ""
    expr: Expr | None = None
    key_name: str | None = None
    value_name: str = ""


def assemble(pieces: list[Piece], end: Piece, span: Span, indented: bool) -> Expr:
    """The expression that a template's pieces make. `indented` is for a heredoc that opens with `<<-`."""
    if indented:
        _dedent(pieces)
    if all(piece.kind == "text" for piece in pieces):
        return tree.Literal(span, string("".join([piece.text for piece in pieces])))
    if len(pieces) == 1 and pieces[0].kind == "value" and pieces[0].expr:
        return tree.Interpolation(span, pieces[0].expr)
    parts, _ = _nest(iter([*_join_text(pieces), end]), ("end",))
    return tree.Template(span, parts)


def decode_text(parser: Cursor, quoted: bool) -> str:
    """The text of the token at the cursor, with its escapes replaced."""

    def unescape(found: re.Match[str]) -> str:
        escape = found[0]
        if escape in _ESCAPED:
            return _ESCAPED[escape]
        if len(escape) > 2 and (code := int(escape[2:], 16)) <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF:
            return chr(code)
        raise error(
            "Invalid escape sequence",
            r"A backslash may start only \n, \r, \t, \", \\, or a character's code as \uNNNN or \UNNNNNNNN. "
            "For a backslash itself, write two.",
            parser.place(parser.start + found.start(), parser.start + found.end()),
        )

    text = parser.text[parser.start : parser.end]
    return _ESCAPE.sub(unescape, text) if quoted else text.replace("$${", "${").replace("%%{", "%{")


def _dedent(pieces: list[Piece]) -> None:
    """Remove the indentation that all lines share. Blank lines neither count nor change."""
    firsts = [
        piece
        for at, piece in enumerate(pieces)
        if (at == 0 or pieces[at - 1].text.endswith("\n"))
        and (piece.text.strip(SPACE) or not piece.text.endswith("\n"))
    ]
    shared = min((len(piece.text) - len(piece.text.lstrip(SPACE)) for piece in firsts), default=0)
    for piece in firsts:
        piece.text = piece.text[shared:]


def _join_text(pieces: list[Piece]) -> Iterator[Piece]:
    for is_text, group in groupby(pieces, lambda piece: piece.kind == "text"):
        if is_text:
            run = list(group)
            span, text = run[0].span.to(run[-1].span), "".join([piece.text for piece in run])
            yield Piece("value", span, expr=tree.Literal(span, string(text)))
        else:
            yield from group


def _nest(pieces: Iterator[Piece], until: tuple[str, ...]) -> tuple[tuple[Expr, ...], Piece]:
    """The parts up to a piece of one of the given kinds, and that piece."""
    parts: list[Expr] = []
    while (piece := next(pieces)).kind not in until:
        if piece.kind == "end":
            raise error("Unexpected end of template", f"Expected %{{ {until[-1]} }} before this.", piece.span)
        if piece.expr is None:
            advice = "Nothing is open here." if until == ("end",) else f"Expected %{{ {until[-1]} }} first."
            raise error(f"Unexpected {piece.kind} directive", advice, piece.span)
        if piece.kind == "if":
            if_true, last = _branch(pieces, piece, ("else", "endif"))
            if_false = tree.Template(last.span, ())
            if last.kind == "else":
                if_false, last = _branch(pieces, last, ("endif",))
            parts.append(tree.Conditional(piece.span.to(last.span), piece.expr, if_true, if_false))
        elif piece.kind == "for":
            each, last = _branch(pieces, piece, ("endfor",))
            span = piece.span.to(last.span)
            loop = tree.For(span, piece.key_name, piece.value_name, piece.expr, None, each, None, False)
            parts.append(tree.TemplateJoin(span, loop))
        else:
            parts.append(piece.expr)
    return tuple(parts), piece


def _branch(pieces: Iterator[Piece], opening: Piece, until: tuple[str, ...]) -> tuple[tree.Template, Piece]:
    parts, closing = _nest(pieces, until)
    return tree.Template(Span(opening.span.source, opening.span.end, closing.span.start), parts), closing
