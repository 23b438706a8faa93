"""Inverts a `for` expression: works out the element that would give a new result."""

from __future__ import annotations

from trueup.editing.origins.evaluator import Evaluator
from trueup.editing.origins.goals import (
    Gap,
    Goal,
    Verb,
    fixed_steps,
    patched,
)
from trueup.editing.origins.likeness import fits, text_of
from trueup.editing.origins.trail import Context, WalkPosition
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.tree import Expr
from trueup.values.json import from_plain
from trueup.values.likeness import is_empty, is_zero
from trueup.values.paths import part_at, parts
from trueup.values.value import NULL, Value, string


def source_goal(evaluator: Evaluator, at: WalkPosition, node: tree.For) -> Goal | None:
    """What the collection must gain for the result to gain a key or an element."""
    goal = at.goal
    if len(goal.path) != 1 or goal.verb is Verb.DROP or node.grouped:
        return None
    keeps_keys = isinstance(node.key, tree.Reference) and node.key.root == node.key_name
    if not (keeps_keys if node.key else isinstance(goal.path[0], Gap)):
        return None
    pieces = invert(evaluator, node.value, at.context, node.value_name, goal.value)
    return Goal(goal.path, patched(NULL, pieces), is_map_key=goal.is_map_key) if pieces else None


def invert(evaluator: Evaluator, expr: Expr, context: Context, name: str, wanted: Value) -> list[Goal] | None:
    """What a loop's name must hold for an expression to give a value, or None if that can't be told."""
    if all(reference.root != name for reference in references(expr)):
        given = evaluator.attempt(expr, context)
        return [] if given and (is_zero(wanted) if given.is_null else fits(given, wanted)) else None
    match expr:
        case tree.Parentheses() | tree.Interpolation():
            return invert(evaluator, expr.inner, context, name, wanted)
        case tree.Reference():
            return [Goal(fixed_steps(expr.steps), wanted)]
        case tree.Traversal(source=tree.Index(source=table, key=key), steps=steps):
            entries = parts(evaluator.value(table, context)).items()
            keys = [at for at, entry in entries if part_at(entry, fixed_steps(steps)) == wanted]
            if len(keys) == 1:
                return invert(evaluator, key, context, name, from_plain(keys[0]))
        case tree.TupleExpr(items=[item]) if len(parts(wanted)) == 1:
            return invert(evaluator, item, context, name, wanted.data[0])
        case tree.Call(name="try" | "lookup") if is_empty(wanted) or (
            wanted.data is False and _falls_back_on_null(expr)
        ):
            return []
        case tree.Call(name="compact", arguments=[inner]):
            return invert(evaluator, inner, context, name, wanted)
        case tree.Call(name="split", arguments=[tree.Literal(value=separator), inner]):
            joined = str(text_of(separator)).join(str(text_of(part)) for part in parts(wanted).values())
            return invert(evaluator, inner, context, name, string(joined))
        case tree.Call(name="try"):
            return invert(evaluator, expr.arguments[0], context, name, wanted)
        case tree.Call(name="lookup", arguments=[tree.Reference() as source, tree.Literal() as key, *_]):
            return [Goal((*fixed_steps(source.steps), str(text_of(key.value))), wanted)]
    return None


def _falls_back_on_null(call: tree.Call) -> bool:
    return isinstance(last := call.arguments[-1], tree.Literal) and last.value.is_null
