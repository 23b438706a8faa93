"""`count` over a list of names, where each object's identity is its place in the list."""

from __future__ import annotations

from collections.abc import Iterator

from trueup.hcl.syntax import tree
from trueup.hcl.syntax.references import subexpressions
from trueup.hcl.syntax.tree import Expr
from trueup.lint.findings import Finding, Rule
from trueup.lint.outline import Outline, Part, bare, leaves
from trueup.values.types import Kind


def counts_over_names(outline: Outline) -> Iterator[Finding]:
    for part in outline.parts.values():
        count = part.repetition.count
        if count is None or (part.resource and not part.is_managed):
            continue
        for _, branch in leaves((), outline.followed(count)):
            match outline.followed(branch):
                case tree.Call(name="length", arguments=(items,)) if _is_written(outline, items):
                    if finding := _finding(outline, part, count, items):
                        yield finding
                        break


def _is_written(outline: Outline, items: Expr) -> bool:
    """A list that comes from other objects may be unknown in a plan, and then for_each can't take it."""
    return all(each.address.startswith("local.") for each in outline.reached(outline.named_in([items])))


def _finding(outline: Outline, part: Part, count: Expr, items: Expr) -> Finding | None:
    wanted = outline.spelling(items)
    nodes = [node for argument in part.arguments for node in subexpressions(argument.expr)]
    picked = {node for node in nodes if (source := _picks_from(node)) and outline.spelling(source) == wanted}
    taken_apart = {source: node for node in nodes if (source := _takes_apart(node)) in picked}
    if sum(map(_is_count_index, nodes)) > sum(_picks_from(node) is not None for node in nodes):
        return None  # The position is put to use as a number, as in cidrsubnet, so it is meant to matter.
    listed = items.span.text if isinstance(bare(items), tree.Reference) else "LIST"
    if any(isinstance(node, tree.Traversal) and _is_name(node.steps[0]) for node in taken_apart.values()):
        each = f"{{ for item in {listed} : item.name => item }}"
    elif picked and not taken_apart and not _holds_structures(outline, items):
        each = f"toset({listed})"
    else:
        return None
    return Finding(
        Rule.COUNT_OVER_NAMES,
        count.span,
        part.address,
        f"{part.address} knows each item of {'its list' if listed == 'LIST' else listed} by position, so "
        "removing one changes or replaces all that follow it.",
        f'Use for_each = {each} and each.value, then run "trueup refactor" to keep the objects.',
    )


def _picks_from(node: Expr) -> Expr | None:
    match node:
        case tree.Index(source=source, key=key) | tree.Call(name="element", arguments=(source, key)):
            return source if _is_count_index(bare(key)) else None
    return None


def _is_count_index(node: Expr) -> bool:
    return isinstance(node, tree.Reference) and node.root == "count"


def _takes_apart(node: Expr) -> Expr | None:
    match node:
        case tree.Index(source=source) | tree.Traversal(source=source):
            return source
        case tree.Call(name="lookup", arguments=(source, *_)):
            return source
    return None


def _is_name(step: tree.Step) -> bool:
    return (step.key if isinstance(step.key, str) else step.key.data) == "name"


def _holds_structures(outline: Outline, items: Expr) -> bool:
    match outline.followed(items):
        case tree.Reference(root="var", steps=(step,)) if isinstance(step.key, str):
            variable = outline.module.variables.get(step.key)
            type = variable.constraint.type if variable and variable.constraint else None
            return bool(
                type and type.kind is Kind.LIST and (type.element.is_keyed or type.element.is_sequence)
            )
        case tree.TupleExpr(items=written):
            return any(isinstance(each, tree.ObjectExpr | tree.TupleExpr) for each in written)
    return False
