"""Finds the names and functions that an expression uses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from trueup.base.diagnostics import TrueupError
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.json_strings import string_template
from trueup.hcl.syntax.tree import Call, Expr, Reference

_TAKES_A_TYPE = ("convert", "core::convert")
"""Their second argument is a type, whose keywords only look like references."""


def _template(node: tree.JsonString) -> Sequence[Expr]:
    try:
        return (string_template(node),)
    except TrueupError:
        return ()  # It may be meant as plain text. If not, evaluating it reports the error.


_CHILDREN: dict[type[Expr], Callable[[Any], Sequence[Expr]]] = {
    tree.Traversal: lambda node: (node.source,),
    tree.Index: lambda node: (node.source, node.key),
    tree.Splat: lambda node: (node.source, node.each),
    tree.Call: lambda node: node.arguments,
    tree.Unary: lambda node: (node.operand,),
    tree.Binary: lambda node: (node.left, node.right),
    tree.Conditional: lambda node: (node.condition, node.if_true, node.if_false),
    tree.Parentheses: lambda node: (node.inner,),
    tree.TupleExpr: lambda node: node.items,
    tree.ObjectExpr: lambda node: [part for item in node.items for part in item],
    tree.For: lambda node: [part for part in (node.collection, node.key, node.value, node.condition) if part],
    tree.Template: lambda node: node.parts,
    tree.Interpolation: lambda node: (node.inner,),
    tree.TemplateJoin: lambda node: (node.items,),
    tree.JsonString: _template,
}


def children(expr: Expr) -> Sequence[Expr]:
    """The expressions directly inside one, in the order written."""
    find = _CHILDREN.get(type(expr))
    return find(expr) if find else ()


def subexpressions(expr: Expr) -> Iterable[Expr]:
    """An expression and all that are inside it, each before its own parts."""
    pending = [expr]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(children(node)))


def expressions_in(body: tree.Body) -> Iterable[Expr]:
    """Those of a body's arguments, and of all the blocks within it."""
    attributes, blocks = body.content({})
    yield from (attribute.expr for attribute in attributes.values())
    yield from (expr for block in blocks for expr in expressions_in(block.body))


def references(*exprs: Expr | None) -> Sequence[Reference]:
    """The references in the order written, without those to the variables of the expressions' own loops."""
    written = []
    pending: list[tuple[Expr, tuple[str | None, ...]]] = [(expr, ()) for expr in reversed(exprs) if expr]
    while pending:
        node, bound = pending.pop()
        if isinstance(node, Reference):
            if node.root not in bound:
                written.append(node)
        elif isinstance(node, tree.For):
            inside = (*bound, node.key_name, node.value_name)
            pending.extend([(part, inside) for part in reversed(children(node)[1:])])
            pending.append((node.collection, bound))
        elif isinstance(node, Call) and node.name in _TAKES_A_TYPE:
            pending.extend([(part, bound) for part in node.arguments[:1]])
        else:
            pending.extend([(part, bound) for part in reversed(children(node))])
    return written
