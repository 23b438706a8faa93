"""The expression that an edit would change, and the value that the edit would give it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from trueup.base.diagnostics import Source, Span, TrueupError
from trueup.config.files import parse_file
from trueup.editing.origins.edits import CodeEdit
from trueup.editing.origins.gathering import rewrite_with
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.drafts import parse_draft
from trueup.hcl.syntax.references import children
from trueup.run.root import Root
from trueup.values.value import NULL, Value


@dataclass(frozen=True)
class Site:
    """An argument, or a part of one. It is found again in edited text by its positions."""

    file: str
    blocks: tuple[int, ...]
    argument: str
    parts: tuple[int, ...] = ()
    enclosing: tuple[tree.Block, ...] = field(default=(), compare=False)
    exprs: tuple[tree.Expr, ...] = field(default=(), compare=False)
    """From the argument's whole expression to the part. Empty if the argument is not written."""

    @property
    def expr(self) -> tree.Expr | None:
        return self.exprs[-1] if self.exprs else None

    @property
    def whole(self) -> Site:
        return Site(self.file, self.blocks, self.argument, (), self.enclosing, self.exprs[:1])

    @property
    def with_its_list(self) -> Site:
        """The whole list, if this is an element of one that is constant, since a position makes no name."""
        if not self.parts or not isinstance(self.exprs[-2], tree.TupleExpr) or not constant(self.exprs[-2]):
            return self
        return replace(self, parts=self.parts[:-1], exprs=self.exprs[:-1])

    @property
    def keys(self) -> list[str]:
        """Those of the objects that lead from the argument to the part."""
        keys = (
            constant(outer.items[position // 2][0])
            for outer, position in zip(self.exprs, self.parts, strict=False)
            if isinstance(outer, tree.ObjectExpr)
        )
        return [str(key.data) for key in keys if key]

    def value_after(self, root: Root, edits: Iterable[CodeEdit]) -> Value:
        """What stands here once edits inside it are made. Raises ValueError if that is no constant."""
        changes = rewrite_with(root, edits).changes()
        if not changes:
            raise ValueError("it would change nothing")
        text, is_json = changes[0].after, self.file.endswith(".json")
        body = parse_file(Source(self.file, text)) if is_json else parse_draft(self.file, text)
        for position in self.blocks:
            body = body.content({}).blocks[position].body
        if (attribute := body.content({}).attributes.get(self.argument)) is None:
            return NULL
        expr = attribute.expr
        for position in self.parts:
            expr = children(expr)[position]
        if (value := constant(expr)) is None:
            raise ValueError("the value for this environment alone is not a constant")
        return value


def constant(expr: tree.Expr) -> Value | None:
    """The value of an expression that has no names or calls in it."""
    try:
        return evaluate(expr, None)
    except TrueupError:
        return None


def site_at(body: tree.Body, span: Span, argument: str | None = None) -> Site | None:
    """The smallest expression of a file that holds a span, or else that argument of the block at the span."""
    positions: list[int] = []
    enclosing: list[tree.Block] = []
    while inner := next(_holding(span, (block.span for block in body.content({}).blocks)), None):
        positions.append(inner[0])
        enclosing.append(body.content({}).blocks[inner[0]])
        body = enclosing[-1].body
    attributes = body.content({}).attributes
    if argument is not None:
        exprs = [attributes[argument].expr] if argument in attributes else []
        return Site(span.source.name, tuple(positions), argument, (), tuple(enclosing), tuple(exprs))
    for position, _ in _holding(span, (attribute.expr.span for attribute in attributes.values())):
        attribute = list(attributes.values())[position]
        parts, exprs = list[int](), [attribute.expr]
        while inner := next(_holding(span, (part.span for part in children(exprs[-1]))), None):
            if isinstance(exprs[-1], tree.Template) and isinstance(
                children(exprs[-1])[inner[0]], tree.Literal
            ):
                break  # No variable can stand for a piece of its text.
            parts.append(inner[0])
            exprs.append(children(exprs[-1])[inner[0]])
        return Site(
            span.source.name, tuple(positions), attribute.name, tuple(parts), tuple(enclosing), tuple(exprs)
        )
    return None


def _holding(span: Span, outer: Iterable[Span]) -> Iterator[tuple[int, Span]]:
    return (found for found in enumerate(outer) if found[1].start <= span.start and span.end <= found[1].end)
