"""Walks an expression backwards, to the places where a change would meet a goal. The best comes first."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

from trueup.config.inputs import Input
from trueup.diagnostics import Source, TrueupError
from trueup.drift.origins import calls, loops, names
from trueup.drift.origins.edits import Change, NewElement, NewItem, OldElement, OldItem, Overlay, Replacement
from trueup.drift.origins.goals import Document, Gap, Goal, Member, key_of
from trueup.drift.origins.likeness import is_empty, parts, position_of, text_of
from trueup.drift.origins.trail import Context, Cursor, Lead, filling, then_nearer
from trueup.hcl import tree
from trueup.hcl.edit import item_value
from trueup.hcl.evaluate import evaluate
from trueup.hcl.json_strings import string_template
from trueup.hcl.layout import read_words
from trueup.hcl.references import subexpressions
from trueup.hcl.scope import Scope
from trueup.hcl.tree import Expr
from trueup.values.value import ANYTHING, FALSE, TRUE, Value, string

_MAX_DEPTH = 120
_RESHAPED = "The live value has another shape than this expression gives."


class Tracer:
    """It remembers what it evaluates, so that many walks through one large map stay cheap."""

    def __init__(self, inputs: Mapping[str, Input]) -> None:
        self.inputs = inputs
        self.loops: dict[tuple[Expr, Scope | None], dict[str | int, loops.Turn]] = {}
        self._values: dict[tuple[Expr, Scope | None], Value | None] = {}
        self._items: dict[tuple[Expr, Scope | None], dict[str | None, tuple[Expr, Expr]]] = {}

    def attempt(self, expr: Expr, context: Context) -> Value | None:
        """None if it fails, as an argument of `try` may."""
        key = expr, context.scope
        if key not in self._values:
            try:
                self._values[key] = evaluate(expr, context.scope)
            except TrueupError:
                self._values[key] = None
        return self._values[key]

    def value(self, expr: Expr, context: Context) -> Value:
        return self.attempt(expr, context) or ANYTHING

    def follow(self, at: Cursor) -> Iterator[Lead]:
        """Gives at least one lead."""
        at = replace(at, depth=at.depth + 1)
        if at.depth > _MAX_DEPTH:
            return iter([at.dead_end("...", "The value passes through too many expressions.")])
        return self._follow(at)

    def follow_or_overlay(self, at: Cursor) -> Iterator[Lead]:
        """For a whole argument or item: where its map is shared, a key can be laid over it here."""
        is_plain = isinstance(at.expr, tree.Reference | tree.Traversal | tree.Index | tree.Conditional)
        if not (is_plain and at.goal.is_map_key and at.goal.sets_key_here):
            return self.follow(at)
        return then_nearer(self.follow(at), [at.lead("a new merge", Overlay(at.expr.span, at.expr))])

    def _follow(self, at: Cursor) -> Iterator[Lead]:
        match expr := at.expr:
            case tree.Parentheses() | tree.Interpolation():
                yield from self.follow(at.to(expr.inner))
            case tree.JsonString() if at.context.scope and ("${" in expr.text or "%{" in expr.text):
                yield from self.follow(at.to(string_template(expr)))
            case tree.Literal() | tree.JsonString() | tree.Unary(operator="-", operand=tree.Literal()):
                yield self._literal(at)
            case tree.ObjectExpr() | tree.TupleExpr() if not at.goal.path:
                yield self._whole(at)
            case tree.ObjectExpr():
                yield from self._object(at, expr)
            case tree.TupleExpr():
                yield from self._tuple(at, expr)
            case tree.Reference():
                yield from names.follow_reference(self, at, expr)
            case tree.Traversal():
                yield from self.follow(at.to(expr.source, at.goal.under(*names.fixed_steps(expr.steps))))
            case tree.Index():
                yield from self.select(at, expr.source, self.value(expr.key, at.context))
            case tree.Conditional():
                yield from self._conditional(at, expr)
            case tree.Template():
                yield from self._template(at, expr)
            case tree.For():
                yield from loops.follow_for(self, at, expr)
            case tree.Call():
                yield from calls.follow_call(self, at, expr)
            case tree.Unary() | tree.Binary():
                yield at.dead_end(expr.operator, f"The value is computed by the operator {expr.operator}.")
            case _:
                yield at.dead_end("a loop", "The value is computed by a splat or a template's loop.")

    def select(self, at: Cursor, source: Expr, key: Value) -> Iterator[Lead]:
        """Follow `source[key]`."""
        text = text_of(key)
        if text is None or key.marks:
            return iter([at.dead_end("[...]", "The key that selects the value is unknown or sensitive.")])
        return self.follow(at.to(source, at.goal.under(key.data if type(key.data) is int else text)))

    def _literal(self, at: Cursor) -> Lead:
        old = self.value(at.expr, at.context)
        if old.is_null:
            return filling(at.goal, at.lead("null", Replacement(at.expr.span, at.expr, at.goal.current)))
        if at.goal.path[:1] not in ((), (Document(),)):
            return at.dead_end("a literal", _RESHAPED)
        return at.lead("a literal", Replacement(at.expr.span, at.expr, old))

    def _whole(self, at: Cursor) -> Lead:
        if any(isinstance(part, tree.Reference | tree.Call) for part in subexpressions(at.expr)):
            return at.dead_end("a collection", _RESHAPED)
        if any(word.kind == "comment" for word in read_words(Source("", f"{at.expr.span.text}\n"))):
            return at.dead_end("a collection", "Writing this collection anew would lose its comments.")
        return at.lead("a literal", Replacement(at.expr.span, at.expr, self.value(at.expr, at.context)))

    def item(self, node: tree.ObjectExpr, context: Context, key: str) -> tuple[Expr, Expr] | None:
        """The key and the value that an object has written for a key."""
        cached = node, context.scope
        if cached not in self._items:
            self._items[cached] = {text_of(self.value(item[0], context)): item for item in node.items}
        return self._items[cached].get(key)

    def _object(self, at: Cursor, node: tree.ObjectExpr) -> Iterator[Lead]:
        if not isinstance(at.goal.path[0], str | int):
            yield at.dead_end("an object", _RESHAPED)
            return
        key, inner = str(at.goal.path[0]), at.goal.inward()
        item = self.item(node, at.context, key)
        if item and not at.goal.drops_here:
            yield from self.follow_or_overlay(at.to(item[1], inner))
        elif item and (item_value(node, key) or isinstance(item[0], tree.JsonString)):
            yield at.lead("the key", OldItem(node.span, node, key), Goal(()), item[0].span)
        elif at.goal.drops_here:
            yield at.dead_end("an object", "The key that has to go is not written out here.")
        else:
            place = NewItem(node.span, node, key, inner.current)
            yield filling(inner, at.lead("an object", place, inner))

    def _tuple(self, at: Cursor, node: tree.TupleExpr) -> Iterator[Lead]:
        step = at.goal.path[0]
        if isinstance(step, Gap) and (step.before or 0) <= len(node.items):
            yield at.lead("a list", NewElement(node.span, node, step.before, at.goal.value), Goal(()))
            return
        written = self.value(node, at.context)
        if isinstance(step, str) and not step.isdecimal() and written.is_present:
            position: str | int | None = position_of(string(step), written.data)  # A key of `for_each`.
        else:
            position = key_of(step, written)
        if not isinstance(position, int) or position >= len(node.items):
            reason = "No element here can be told to be the one that changed."
            yield at.dead_end("a list", reason if isinstance(step, Member) else _RESHAPED)
        elif at.goal.drops_here:
            # A set holds once what is written twice.
            items = parts(written) if not isinstance(step, int) else {}
            copies = [int(n) for n, item in items.items() if item == items[position]] or [position]
            changes = tuple(Change(OldElement(node.span, node, each)) for each in copies)
            yield Lead(at.noting("the element", node.items[position].span).trail, changes)
        else:
            yield from self.follow(at.to(node.items[position], at.goal.inward()))

    def _conditional(self, at: Cursor, node: tree.Conditional) -> Iterator[Lead]:
        taken = text_of(self.value(node.condition, at.context))
        if taken is None:
            return iter([at.dead_end("a condition", "Which branch gives the value is not known yet.")])
        at = at.noting(f"a condition that is {taken}")
        branch, other = (node.if_true, node.if_false) if taken == "true" else (node.if_false, node.if_true)
        is_switch = isinstance(branch, tree.TupleExpr) and len(branch.items) == 1 and _is_nothing(other)
        if is_switch and at.goal.drops_here:
            # Emptying the one branch of `x ? [1] : []` would leave a switch that does nothing.
            return loops.falsify(self, at.to(node.condition), FALSE if taken == "true" else TRUE)
        leads = self.follow(at.to(branch))
        if other.span.text not in {part.span.text for part in subexpressions(node.condition)}:
            return leads
        # In `x != null ? x : y`, giving x a value takes the other branch, as with `coalesce`.
        given = self.follow(at.to(other, at.goal.within(self.value(node, at.context))))
        return chain(given, leads) if _is_nothing(branch) else then_nearer(leads, given)

    def _template(self, at: Cursor, node: tree.Template) -> Iterator[Lead]:
        """One variable part must account for the whole change, and no other be able to."""
        texts = [text_of(self.value(part, at.context)) for part in node.parts]
        wanted = None if at.goal.path else text_of(at.goal.value)
        fitting = []
        for position, part in enumerate(node.parts if wanted is not None and None not in texts else ()):
            before, after = "".join(map(str, texts[:position])), "".join(map(str, texts[position + 1 :]))
            assert wanted is not None
            is_fixed = isinstance(part, tree.Literal | tree.TemplateJoin) or _is_directive(part)
            if not is_fixed and wanted.startswith(before) and wanted[len(before) :].endswith(after):
                fitting.append((part, wanted[len(before) : len(wanted) - len(after)]))
        if len(fitting) == 1:
            ((part, text),) = fitting
            return self.follow(at.noting("a template").to(part, Goal((), string(text))))
        if fitting:
            reason = "More than one part of this template could account for the live value."
        else:
            reason = "No one variable part of this template can account for the live value."
        return iter([at.dead_end("a template", reason)])


def _is_nothing(expr: Expr) -> bool:
    if isinstance(expr, tree.Literal):
        return is_empty(expr.value)
    return isinstance(expr, tree.TupleExpr | tree.ObjectExpr) and not expr.items


def _is_directive(part: Expr) -> bool:
    return part.span.text.startswith("%{")
