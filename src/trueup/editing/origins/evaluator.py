"""Evaluates the expressions that a backward walk meets, and remembers the results."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trueup.base.diagnostics import TrueupError
from trueup.editing.origins.goals import (
    Step,
    step_to,
)
from trueup.editing.origins.likeness import text_of
from trueup.editing.origins.trail import Binding, Context
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.tree import Expr
from trueup.values.paths import parts
from trueup.values.types import Kind
from trueup.values.value import ANYTHING, Value, integer, string


class Turn(NamedTuple):
    """One time round a loop."""

    step: Step
    context: Context


class Evaluator:
    """Evaluates each expression once in each scope, so that many walks through one large map stay cheap."""

    def __init__(self) -> None:
        self._values: dict[tuple[Expr, Scope | None], Value | None] = {}
        self._items: dict[tuple[Expr, Scope | None], dict[str | None, tuple[Expr, Expr]]] = {}
        self._turns: dict[tuple[Expr, Scope | None], dict[str | int, Turn]] = {}

    def attempt(self, expr: Expr, context: Context) -> Value | None:
        """The value, or None if evaluation fails, as an argument of `try` may."""
        key = expr, context.scope
        if key not in self._values:
            try:
                self._values[key] = evaluate(expr, context.scope)
            except TrueupError:
                self._values[key] = None
        return self._values[key]

    def value(self, expr: Expr, context: Context) -> Value:
        """The value, or an unknown one if evaluation fails."""
        return self.attempt(expr, context) or ANYTHING

    def item(self, node: tree.ObjectExpr, context: Context, key: str) -> tuple[Expr, Expr] | None:
        """The key and the value that an object has written for a key."""
        cached = node, context.scope
        if cached not in self._items:
            self._items[cached] = {text_of(self.value(item[0], context)): item for item in node.items}
        return self._items[cached].get(key)

    def turns(self, node: tree.For, context: Context) -> dict[str | int, Turn]:
        """The turns of a loop, by the key or position of what each adds to the result."""
        if (node, context.scope) in self._turns:
            return self._turns[node, context.scope]
        turns = self._turns[node, context.scope] = {}
        for step, key, item in elements(self.value(node.collection, context)):
            names, bound = {node.value_name: item}, {node.value_name: Binding(node.collection, context, step)}
            if node.key_name:
                names[node.key_name], bound[node.key_name] = key, Binding(node.collection, context, None)
            inner = context.inner(names, bound)
            if not node.condition or text_of(self.value(node.condition, inner)) == "true":
                turns[str(text_of(self.value(node.key, inner))) if node.key else len(turns)] = Turn(
                    step, inner
                )
        return turns


def elements(collection: Value) -> Iterator[tuple[Step, Value, Value]]:
    """The step to each element, and the key and value that a loop sees for it."""
    for key, item in parts(collection).items():
        loop_key = string(key) if isinstance(key, str) else integer(key)
        if collection.type.kind is Kind.SET:
            loop_key = item
        yield step_to(collection, key), loop_key, item.marked(collection.marks)
