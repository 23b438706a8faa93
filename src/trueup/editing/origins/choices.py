"""Follows a goal through a choice: a conditional, or a table from which a key picks an entry.

Where another branch or entry has the live value already, a person changes what chooses. Editing the one that
was chosen would make both branches alike, or make "small" mean large.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from trueup.editing.origins.goals import Gap, Goal, Member, Verb, fixed_steps, key_of, patched
from trueup.editing.origins.likeness import is_same, text_of
from trueup.editing.origins.trail import EditCandidate, WalkPosition, together, with_overrides
from trueup.editing.origins.walker import Walker
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.references import references, subexpressions
from trueup.hcl.syntax.tree import Expr
from trueup.values.likeness import is_empty
from trueup.values.paths import child, parts
from trueup.values.value import FALSE, NULL, TRUE, Value, integer, string

_NAMES_A_PLACE = re.compile(
    r"(^|[._])(env|environment|stage|workspace|region|account|cluster|name|service|app|team|prod|production)$"
)
"""A reference that says where or what this is. It is no setting, so it is never changed to pick an entry."""
_ENVIRONMENT = re.compile(r"dev(elopment)?|test|qa|uat|stag(e|ing)|(pre)?prod(uction)?|sandbox")
_IS_ENVIRONMENT = re.compile(rf"\.(is_)?({_ENVIRONMENT.pattern})$")
_ASKS_WHERE = "The condition asks which environment or instance this is."
_GRADE = re.compile(r"nano|micro|tiny|x*(small|large)|medium|big|huge|low|high|basic|standard|premium")
_CANDIDATES_OF_A_SWITCH = 50


def follow_conditional(walker: Walker, at: WalkPosition, node: tree.Conditional) -> Iterator[EditCandidate]:
    taken = text_of(walker.evaluator.value(node.condition, at.context))
    if taken is None:
        return iter([at.dead_end("a condition", "Which branch gives the value is not known yet.")])
    at = at.noting(f"a condition that is {taken}")
    branch, other = (node.if_true, node.if_false) if taken == "true" else (node.if_false, node.if_true)
    flips = walker.falsify(at.to(node.condition), FALSE if taken == "true" else TRUE)
    is_switch = isinstance(branch, tree.TupleExpr) and len(branch.items) == 1 and _is_nothing(other)
    if is_switch and at.goal.drops_here:
        # Emptying the one branch of `x ? [1] : []` would leave a switch that does nothing.
        return flips
    candidates = walker.follow(at.to(branch))
    match other:
        # In `key != null ? objects[key].id : y`, giving the key a value picks one of the objects.
        case tree.Traversal(source=tree.Index(source=table, key=key)) if _tests(node, key):
            entries, goal = (
                walker.evaluator.value(table, at.context),
                at.goal.under(*fixed_steps(other.steps)),
            )
            if keys := [name for name, entry in parts(entries).items() if _meets(entry, goal)]:
                return walker.follow(at.noting("another key").to(key, Goal((), _key_value(keys[0]))))
    if _tests(node, other):
        # In `x != null ? x : y`, giving x a value takes the other branch, as with `coalesce`.
        given = walker.follow(at.to(other, at.goal.within(walker.evaluator.value(node, at.context))))
        return chain(given, candidates) if _is_nothing(branch) else with_overrides(candidates, given, True)
    ours, theirs = (walker.evaluator.attempt(side, at.context) for side in (branch, other))
    if _tests(node, branch) or not ours or not theirs:
        return candidates
    goal = _by_member(at.goal, ours)
    if _meets(ours, goal) or not _meets(theirs, goal):
        return candidates
    if _becomes(ours, at.goal, theirs):
        return _explained(flips, "The live value is what the condition's other branch gives.")
    # Other goals may make up the rest of the difference. If they don't, the trial refuses the flip.
    return chain((flip for flip in flips if flip.edits), candidates)


def is_fallback(node: tree.Conditional) -> bool:
    """Whether a condition tests one of its branches, as `x != null ? x : y` does. That is no switch."""
    return _tests(node, node.if_true) or _tests(node, node.if_false)


def follow_condition(walker: Walker, at: WalkPosition, wanted: Value) -> Iterator[EditCandidate]:
    """Give a condition a value. Where any one switch in it will do, the last is usually the narrowest."""
    match expr := at.expr:
        case tree.Parentheses():
            yield from follow_condition(walker, at.to(expr.inner), wanted)
        case tree.Unary(operator="!"):
            yield from follow_condition(walker, at.to(expr.operand), TRUE if wanted is FALSE else FALSE)
        case tree.Binary(operator="&&" | "||"):
            sides = [
                follow_condition(walker, at.to(side), wanted)
                for side in (expr.right, expr.left)
                if text_of(walker.evaluator.value(side, at.context)) != text_of(wanted)
            ]
            if not sides:  # It is as wanted already, as when only its source is asked for.
                yield at.dead_end(expr.operator, f"The value is computed by the operator {expr.operator}.")
            is_either = expr.operator == ("&&" if wanted is FALSE else "||")
            yield from chain(*sides) if is_either else together(sides)
        case tree.Binary(right=tree.Literal(value=value)) if expr.operator == (
            "!=" if wanted is FALSE else "=="
        ):
            if _says_where(walker, at.to(expr.left)) or _ENVIRONMENT.fullmatch(text_of(value) or ""):
                yield at.dead_end(expr.operator, _ASKS_WHERE)._replace(is_name=_is_loop_key(at, expr.left))
            else:
                yield from walker.follow(at.to(expr.left, Goal((), NULL if value.is_null else value)))
        case tree.Unary() | tree.Binary():
            yield at.dead_end(expr.operator, f"The value is computed by the operator {expr.operator}.")
        case tree.Call(name="contains", arguments=[tree.Reference() as listed, sought]):
            element = walker.evaluator.value(sought, at.context)
            if _says_where(walker, at.to(sought)) and not _is_loop_key(at, sought):
                yield at.dead_end("contains()", _ASKS_WHERE)
            else:
                goal = Goal((Gap(),), element) if wanted is TRUE else Goal((Member(element),), verb=Verb.DROP)
                yield from walker.follow(at.noting("contains()").to(listed, goal))
        case tree.Reference() if _IS_ENVIRONMENT.search(expr.span.text):
            yield at.dead_end(expr.span.text, _ASKS_WHERE)
        case _:
            yield from walker.follow(at.to(expr, Goal((), wanted)))


def follow_entry(walker: Walker, at: WalkPosition, source: Expr, key: Expr) -> Iterator[EditCandidate]:
    """Follow `source[key]`."""
    value = walker.evaluator.value(key, at.context)
    text = text_of(value)
    if text is None or value.marks:
        return iter([at.dead_end("[...]", "The key that selects the value is unknown or sensitive.")])
    table = walker.evaluator.value(source, at.context)
    if isinstance(key, tree.Literal):
        others = other_grades(table, text, at.goal)
    else:
        others = [] if _says_where(walker, at.to(key)) else _other_keys(table, text, at.goal)
    if not others:
        return walker.follow(at.to(source, at.goal.under(value.data if type(value.data) is int else text)))
    at = at.noting("another key")
    picks = (walker.follow(at.to(key, Goal((), _key_value(other)))) for other in others)
    return _explained(chain.from_iterable(picks), "The live value is that of another entry of the table.")


def other_grades(table: Value, key: str, goal: Goal) -> list[str | int]:
    """The keys to write in place of one such as "small". Any other written key names its own entry."""
    others = _other_keys(table, key, goal) if _GRADE.fullmatch(key) else []
    return [other for other in others if _GRADE.fullmatch(str(other))]


def _other_keys(table: Value, key: str, goal: Goal) -> list[str | int]:
    own = child(table, key_of(key, table) or 0)
    if table.marks or not own or _meets(own, goal) or (goal.path and goal.verb is Verb.DROP):
        return []
    return [other for other, entry in parts(table).items() if _meets(entry, goal)]


def _key_value(key: str | int) -> Value:
    return integer(key) if isinstance(key, int) else string(key)


def is_environment(word: str) -> bool:
    return bool(_ENVIRONMENT.fullmatch(word))


def names_a_place(expr: Expr) -> bool:
    return isinstance(expr, tree.Reference) and bool(_NAMES_A_PLACE.search(expr.span.text))


def _says_where(walker: Walker, at: WalkPosition) -> bool:
    """Whether a key tells which environment or instance this is, so that the entry is that one's own."""
    value = walker.evaluator.value(at.expr, at.context)
    if _ENVIRONMENT.fullmatch(text_of(value) or ""):
        return True
    match key := at.expr:
        # A key that is itself looked up for this instance is a setting.
        case tree.Call(name="lookup", arguments=[table, *_]) | tree.Index(source=table):
            key = table
    for reference in references(key):
        is_loop_key = (binding := at.context.bound.get(reference.root)) and (
            binding.step is None
            or text_of(value) == str(binding.step)
            or reference.span.text.endswith(".key")
        )
        is_named = _NAMES_A_PLACE.search(reference.span.text) and not _GRADE.fullmatch(text_of(value) or "")
        if is_loop_key or is_named or reference.root == "count":
            return True
    return False


def _is_loop_key(at: WalkPosition, expr: Expr) -> bool:
    binding = at.context.bound.get(expr.root) if isinstance(expr, tree.Reference) else None
    return binding is not None and (binding.step is None or expr.span.text.endswith(".key"))


def _meets(value: Value, goal: Goal) -> bool:
    """Whether a value is as a goal wants it already."""

    def is_wanted(part: Value) -> bool:
        return part.is_wholly_known and not part.deep_marks and is_same(part, goal.value)

    for depth, step in enumerate(goal.path, 1):
        if not value.is_known or value.marks:
            return False
        if isinstance(step, Gap):
            return any(map(is_wanted, parts(value).values()))
        key = key_of(step, value)
        part = None if key is None else child(value, key)
        if part is None:
            return goal.verb is Verb.DROP and depth == len(goal.path)
        value = part
    return goal.verb is Verb.PUT and is_wanted(value)


def _by_member(goal: Goal, value: Value) -> Goal:
    """An element that is to go is named by its value, since another list has it at another position."""
    if goal.drops_here and type(goal.path[0]) is int and (element := child(value, goal.path[0])):
        return replace(goal, path=(Member(element),))
    return goal


def _becomes(value: Value, goal: Goal, other: Value) -> bool:
    try:
        return is_same(patched(value, [goal]), other)
    except ValueError:
        return False


def _explained(candidates: Iterator[EditCandidate], why: str) -> Iterator[EditCandidate]:
    for candidate in islice(candidates, _CANDIDATES_OF_A_SWITCH):
        is_done = candidate.edits or candidate.reason.startswith(why)
        yield candidate if is_done else candidate._replace(reason=f"{why} {candidate.reason}")


def _tests(node: tree.Conditional, branch: Expr) -> bool:
    is_tested = branch.span.text in {part.span.text for part in subexpressions(node.condition)}
    return is_tested and not isinstance(branch, tree.Literal)


def _is_nothing(expr: Expr) -> bool:
    if isinstance(expr, tree.Literal):
        return is_empty(expr.value)
    return isinstance(expr, tree.TupleExpr | tree.ObjectExpr) and not expr.items
