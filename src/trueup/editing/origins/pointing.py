"""Finds the reference that a person would write in place of another.

An object that was pointed by hand at another managed object gets a reference to that one, never its ID.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from trueup.base.addresses import Key
from trueup.editing.origins.choices import other_grades
from trueup.editing.origins.goals import Goal, Step, Verb, fixed_steps
from trueup.editing.origins.trail import Context
from trueup.engine.evaluation.frame import Frame
from trueup.engine.graph.nodes import ModuleNode, Node, ResourceNode
from trueup.hcl.syntax.tree import Reference, TupleExpr
from trueup.hcl.writing.write import is_identifier, quote
from trueup.values.paths import Keys, part_at, parts
from trueup.values.types import STRING
from trueup.values.value import NULL, Value

_HANDLE = re.compile(r"(^|_)(id|arn|name|link|url|path|bucket|accessor|email)s?$")
"""The attributes by which one object names another."""


def is_handle(node: ResourceNode, path: Sequence[Step]) -> bool:
    """Whether a part of an object is what others name it by. Another root's outputs are taken to be."""
    names = [step for step in path if isinstance(step, str)]
    return node.block.address.type == "terraform_remote_state" or bool(names and _HANDLE.search(names[-1]))


def like_element(context: Context, node: TupleExpr, wanted: Value) -> str | None:
    """A reference for a list's new element, like those to objects that the list has."""
    for item in node.items:
        if isinstance(item, Reference) and (frame := context.frame) and item.root not in context.bound:
            named = frame.module.find(item)
            is_object = named and isinstance(named.node, ResourceNode | ModuleNode)
            if is_object and (code := next(other_objects(frame, item, Goal((), wanted)), None)):
                return code
    return None


def other_objects(frame: Frame, reference: Reference, goal: Goal) -> Iterator[str]:
    """References like this one that give the wanted ID: to another element, instance, resource or module."""
    named, wanted = frame.module.find(reference), goal.value
    if not named or goal.path or goal.verb is Verb.DROP or wanted.type is not STRING or not wanted.data:
        return
    node, keys = named.node, fixed_steps(reference.steps)[named.steps :]
    if isinstance(node, ResourceNode) and not is_handle(node, keys):
        return
    value = frame.values.get(node, NULL)
    for depth in reversed(range(len(keys) - isinstance(node, ResourceNode))):
        for key, item in parts(part_at(value, keys[:depth])).items():
            if part_at(item, keys[depth + 1 :]) == wanted:
                yield _with_key(reference, named.steps + depth, key)
    own_keys = _instances(frame, node)
    skipped = int(None not in own_keys)
    rest = "".join(step.span.text for step in reference.steps[named.steps + skipped :])
    for other in frame.values if own_keys else ():
        if other is not node and _is_same_kind(node, other):
            for instance in _instances(frame, other):
                path: Keys = keys[skipped:] if instance is None else (instance, *keys[skipped:])
                if part_at(frame.values[other], path) == wanted:
                    yield other.name + ("" if instance is None else _index(instance)) + rest


def other_entries(table: Value, reference: Reference, start: int, goal: Goal) -> Iterator[str]:
    """For `local.sizes.small`, the same with the grade that is wanted. `start` steps name the table."""
    keys = fixed_steps(reference.steps)[start:]
    for depth, key in enumerate(keys):
        inner = goal.under(*keys[depth + 1 :])
        for other in other_grades(part_at(table, keys[:depth]), str(key), inner):
            yield _with_key(reference, start + depth, other)


def _instances(frame: Frame, node: Node) -> list[Key]:
    if isinstance(node, ModuleNode):
        return list(frame.children.get(node.expansion.call.name, ()))
    return (
        list(frame.expansions[node].items)
        if isinstance(node, ResourceNode) and node in frame.expansions
        else []
    )


def _is_same_kind(node: Node, other: Node) -> bool:
    if isinstance(node, ResourceNode) and isinstance(other, ResourceNode):
        return node.block.address.type == other.block.address.type
    return isinstance(node, ModuleNode) and isinstance(other, ModuleNode)


def _with_key(reference: Reference, position: int, key: str | int) -> str:
    span, step = reference.span, reference.steps[position]
    is_name = isinstance(step.key, str) and isinstance(key, str) and is_identifier(key)
    text = span.source.text
    return (
        text[span.start : step.span.start]
        + (f".{key}" if is_name else _index(key))
        + text[step.span.end : span.end]
    )


def _index(key: str | int) -> str:
    return f"[{key if isinstance(key, int) else quote(key)}]"
