"""`replace_triggered_by`: whether another resource's change calls for a replacement."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from trueup.base.addresses import AbsResource, Key
from trueup.base.diagnostics import Diagnostic, error, suggestion, warning
from trueup.engine.changes import Action, Change
from trueup.engine.evaluation.subject import Subject
from trueup.engine.evaluation.walk import Walk
from trueup.engine.graph.nodes import ResourceNode
from trueup.hcl.evaluation.access import traverse
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.static import as_native
from trueup.hcl.syntax.tree import Expr, Index, Reference, Step, Traversal
from trueup.values.equality import same
from trueup.values.paths import reach, step_key
from trueup.values.types import Kind
from trueup.values.value import Value


class Named(NamedTuple):
    """What an expression such as `aws_instance.web[count.index].id` points at."""

    node: ResourceNode
    key: Value | None
    steps: list[Step]


def named_by(expr: Expr, subject: Subject) -> Named:
    expr = as_native(expr)
    steps: list[Step] = []
    while isinstance(expr, Traversal | Index):
        steps[:0] = (
            expr.steps
            if isinstance(expr, Traversal)
            else [Step(evaluate(expr.key, subject.scope), expr.span)]
        )
        expr = expr.source
    found = subject.frame.module.find(expr) if isinstance(expr, Reference) else None
    if found is None or not isinstance(expr, Reference) or not isinstance(found.node, ResourceNode):
        raise error("Invalid reference", "This must name a block in the same module.", expr.span)
    steps[:0] = expr.steps[found.steps :]
    if steps and isinstance(key := steps[0].key, Value):
        return Named(found.node, key, steps[1:])
    return Named(found.node, None, steps)


def is_triggered(walk: Walk, subject: Subject, changes: Mapping[AbsResource, Mapping[Key, Change]]) -> bool:
    triggered = False
    for expr in subject.node.block.replace_triggered_by:
        node, key, steps = named_by(expr, subject)
        planned = changes.get(AbsResource(subject.address.module, node.block.address), {})
        if (
            key is not None
            and key.data not in planned
            and key.data not in subject.frame.expansions[node].items
        ):
            raise error(
                "Invalid replace_triggered_by expression", f"{node.name} has no such instance.", expr.span
            )
        candidates = planned.values() if key is None else filter(None, [planned.get(key.data)])
        changed = [
            change for change in candidates if change.action is Action.UPDATE or change.action.replaces
        ]
        if steps:
            triggered |= bool(changed) and _differs(changed[0], steps)
            walk.report(_doubts(node, steps, expr))
        else:
            triggered |= bool(changed)
    return triggered


def _differs(change: Change, steps: list[Step]) -> bool:
    """The attribute must exist, but a part of it may be missing on either side."""
    path = tuple(step.key for step in steps[1:])
    before, after = (
        reach(traverse(side.deeply_unmarked(), steps[:1]), path) for side in (change.before, change.after)
    )
    return before is not after if before is None or after is None else not same(before, after)


def _doubts(node: ResourceNode, steps: list[Step], expr: Expr) -> Iterator[Diagnostic]:
    name, known = str(step_key(steps[0].key)), node.schema.block.type.attributes
    if name not in known:
        detail = (
            f'{node.name} has no attribute "{name}", so the plan will fail once it '
            f"changes.{suggestion(name, known)}"
        )
        yield warning("Unsupported attribute", detail, expr.span)
    elif known[name].kind is Kind.MAP and len(steps) > 1 and isinstance(steps[1].key, str):
        detail = f'{name} is a map, so this triggers nothing. Write {name}["{steps[1].key}"].'
        yield warning("Ineffective replace_triggered_by element", detail, expr.span)
