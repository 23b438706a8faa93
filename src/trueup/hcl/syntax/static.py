"""Reads an expression for its shape, without evaluating it."""

from __future__ import annotations

from collections.abc import Sequence

from trueup.base.diagnostics import TrueupError, error
from trueup.hcl.syntax.json_strings import string_expression
from trueup.hcl.syntax.lexer import is_identifier
from trueup.hcl.syntax.tree import Expr, JsonString, Literal, ObjectExpr, Reference, Traversal, TupleExpr


def as_native(expr: Expr) -> Expr:
    """A JSON string read as a native expression, which raises if it is not one. Others are unchanged."""
    return string_expression(expr) if isinstance(expr, JsonString) else expr


def as_reference(expr: Expr) -> Reference | None:
    """A name with fixed steps. An object's bare key counts as a name, and so do true, false and null."""
    try:
        expr = as_native(expr)
    except TrueupError:
        return None
    if isinstance(expr, Literal) and is_identifier(expr.span.text):
        return Reference(expr.span, expr.span.text, ())
    if isinstance(expr, Traversal) and isinstance(expr.source, Literal):
        keyword = as_keyword(expr.source)  # As in `null.west`, a configuration of the null provider.
        return Reference(expr.span, keyword, expr.steps) if keyword else None
    return expr if isinstance(expr, Reference) else None


def as_keyword(expr: Expr) -> str | None:
    reference = as_reference(expr)
    return reference.root if reference and not reference.steps else None


def as_list(expr: Expr) -> Sequence[Expr]:
    if not isinstance(expr, TupleExpr):
        raise error("Invalid expression", "Write this list out in brackets: it can't be computed.", expr.span)
    return expr.items


def as_map(expr: Expr) -> Sequence[tuple[Expr, Expr]]:
    if not isinstance(expr, ObjectExpr):
        raise error("Invalid expression", "Write this map out in braces: it can't be computed.", expr.span)
    return expr.items
