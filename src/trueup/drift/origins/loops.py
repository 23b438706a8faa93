"""Follows a goal through a `for` expression, and works out the element that would give a new result."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from trueup.drift.origins.goals import Gap, Goal, Step, Verb, key_of, patched, step_to
from trueup.drift.origins.likeness import fits, is_empty, is_zero, parts, text_of
from trueup.drift.origins.names import fixed_steps
from trueup.drift.origins.trail import Binding, Context, Cursor, Lead
from trueup.hcl import tree
from trueup.hcl.references import references
from trueup.hcl.tree import Expr
from trueup.values.types import Kind
from trueup.values.value import FALSE, NULL, TRUE, Value, integer, string

if TYPE_CHECKING:
    from trueup.drift.origins.trace import Tracer


class Turn(NamedTuple):
    """One time round a loop."""

    step: Step
    context: Context


def elements(collection: Value) -> Iterator[tuple[Step, Value, Value]]:
    """The step to each, and the key and value that a loop sees."""
    for key, item in parts(collection).items():
        seen = (
            item
            if collection.type.kind is Kind.SET
            else string(key)
            if isinstance(key, str)
            else integer(key)
        )
        yield step_to(collection, key), seen, item.marked(collection.marks)


def follow_for(tracer: Tracer, at: Cursor, node: tree.For) -> Iterator[Lead]:
    at, goal = at.noting("a for expression"), at.goal
    key = key_of(goal.path[0], tracer.value(node, at.context)) if goal.path else None
    turn = None if key is None or node.grouped else _turns(tracer, at.context, node).get(key)
    if turn and goal.drops_here:
        yield from tracer.follow(at.to(node.collection, Goal((turn.step,), verb=Verb.DROP)))
        if node.condition:
            yield from falsify(tracer, at.to(node.condition, context=turn.context))
    elif turn:
        yield from tracer.follow(at.to(node.value, goal.inward(), turn.context))
    elif source := _source_goal(tracer, at, node):
        yield from tracer.follow(at.to(node.collection, source))
    else:
        yield Lead(at.trail, reason="No element of this loop's collection is known to give the live value.")


def falsify(tracer: Tracer, at: Cursor, wanted: Value = FALSE) -> Iterator[Lead]:
    """Turn a condition off, by any one switch in it. The last is usually the narrowest."""
    match expr := at.expr:
        case tree.Parentheses():
            yield from falsify(tracer, at.to(expr.inner), wanted)
        case tree.Unary(operator="!"):
            yield from falsify(tracer, at.to(expr.operand), TRUE if wanted is FALSE else FALSE)
        case tree.Binary() if expr.operator == ("&&" if wanted is FALSE else "||"):
            yield from falsify(tracer, at.to(expr.right), wanted)
            yield from falsify(tracer, at.to(expr.left), wanted)
        case tree.Binary(right=tree.Literal(value=value)) if value.is_null and expr.operator == (
            "!=" if wanted is FALSE else "=="
        ):
            yield from tracer.follow(at.to(expr.left, Goal(())))
        case _:
            yield from tracer.follow(at.to(expr, Goal((), wanted)))


def _turns(tracer: Tracer, context: Context, node: tree.For) -> dict[str | int, Turn]:
    """By the key or position of what each adds to the result."""
    if (node, context.scope) in tracer.loops:
        return tracer.loops[node, context.scope]
    found = tracer.loops[node, context.scope] = {}
    for step, key, item in elements(tracer.value(node.collection, context)):
        names, bound = {node.value_name: item}, {node.value_name: Binding(node.collection, context, step)}
        if node.key_name:
            names[node.key_name], bound[node.key_name] = key, Binding(node.collection, context, None)
        inner = context.inner(names, bound)
        if not node.condition or text_of(tracer.value(node.condition, inner)) == "true":
            found[str(text_of(tracer.value(node.key, inner))) if node.key else len(found)] = Turn(step, inner)
    return found


def _source_goal(tracer: Tracer, at: Cursor, node: tree.For) -> Goal | None:
    """What the collection must gain for the result to gain a key or an element."""
    goal = at.goal
    if len(goal.path) != 1 or goal.verb is Verb.DROP or node.grouped:
        return None
    keeps_keys = isinstance(node.key, tree.Reference) and node.key.root == node.key_name
    if not (keeps_keys if node.key else isinstance(goal.path[0], Gap)):
        return None
    pieces = invert(tracer, node.value, at.context, node.value_name, goal.value)
    return Goal(goal.path, patched(NULL, pieces), is_map_key=goal.is_map_key) if pieces else None


def invert(tracer: Tracer, expr: Expr, context: Context, name: str, wanted: Value) -> list[Goal] | None:
    """What a loop's name must hold for an expression to give a value, or None if that can't be told."""
    if all(reference.root != name for reference in references(expr)):
        given = tracer.attempt(expr, context)
        return [] if given and (is_zero(wanted) if given.is_null else fits(given, wanted)) else None
    match expr:
        case tree.Parentheses() | tree.Interpolation():
            return invert(tracer, expr.inner, context, name, wanted)
        case tree.Reference():
            return [Goal(fixed_steps(expr.steps), wanted)]
        case tree.TupleExpr(items=[item]) if len(parts(wanted)) == 1:
            return invert(tracer, item, context, name, wanted.data[0])
        case tree.Call(name="try" | "lookup") if is_empty(wanted) or (
            wanted.data is False and _falls_back_on_null(expr)
        ):
            return []
        case tree.Call(name="compact", arguments=[inner]):
            return invert(tracer, inner, context, name, wanted)
        case tree.Call(name="split", arguments=[tree.Literal(value=separator), inner]):
            joined = str(text_of(separator)).join(str(text_of(each)) for each in parts(wanted).values())
            return invert(tracer, inner, context, name, string(joined))
        case tree.Call(name="try"):
            return invert(tracer, expr.arguments[0], context, name, wanted)
        case tree.Call(name="lookup", arguments=[tree.Reference() as source, tree.Literal() as key, *_]):
            return [Goal((*fixed_steps(source.steps), str(text_of(key.value))), wanted)]
    return None


def _falls_back_on_null(call: tree.Call) -> bool:
    return isinstance(last := call.arguments[-1], tree.Literal) and last.value.is_null
