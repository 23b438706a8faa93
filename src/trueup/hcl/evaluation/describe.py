"""Says what an expression's references held, to go with an error about it."""

from __future__ import annotations

from trueup.base.diagnostics import TrueupError
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.tree import Expr, Reference
from trueup.hcl.writing.write import value_source
from trueup.values.paths import child
from trueup.values.types import DYNAMIC, Kind
from trueup.values.value import Value, unknown


def describe_references(expr: Expr, scope: Scope) -> tuple[tuple[str, str], ...]:
    """Pairs such as `("var.port", "is 22")`, in name order. A sensitive value is only said to be one."""
    found = filter(None, (_furthest(reference, scope) for reference in references(expr)))
    return tuple(sorted({name: describe(value) for name, value in found}.items()))


def _furthest(reference: Reference, scope: Scope) -> tuple[str, Value] | None:
    """The longest start of a reference that has a value, and that value."""
    try:
        value, used = scope.resolve(reference)
    except TrueupError:
        return None
    for step in reference.steps[used:]:
        part = child(value, step.key) if value.is_known else _part_of_unknown(value, step.key)
        if part is None:
            break
        value, used = part.marked(value.marks), used + 1
    keys = (step.key for step in reference.steps[:used])
    steps = (f".{key}" if isinstance(key, str) else f"[{value_source(key)}]" for key in keys)
    return reference.root + "".join(steps), value


def _part_of_unknown(value: Value, key: str | Value) -> Value | None:
    kind = value.type
    if kind.kind in (Kind.LIST, Kind.MAP):
        return unknown(kind.element)
    if isinstance(key, str) and key in kind.attributes:
        return unknown(kind.attributes[key])
    return value if kind is DYNAMIC else None


def describe(value: Value) -> str:
    if value.marks:
        return "has a sensitive value" if value.is_sensitive else "has an ephemeral value"
    kind = value.type
    if not value.is_known:
        return "will be known only after apply" if kind is DYNAMIC else f"is a {kind}, known only after apply"
    if value.is_null or kind.is_primitive:
        return f"is {value_source(value)}"
    count = len(value.data)
    if kind.kind is not Kind.OBJECT:
        return f"is {kind} with {count} element{'s' * (count > 1)}" if count else f"is empty {kind}"
    if count == 1:
        return f'is object with 1 attribute "{next(iter(value.data))}"'
    return f"is object with {count or 'no'} attributes"
