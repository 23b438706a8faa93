"""Lets one environment refer to other managed objects than the rest do.

A variable can't hold a reference, and an ID that is written out would be wrong once its object is replaced.
So the variable says *which* object is meant, by its key or as a switch, and the module keeps the reference.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from trueup.base.diagnostics import Source, TrueupError
from trueup.editing.nearer.literals import Literal, Shape, holds_values
from trueup.editing.nearer.places import Role, Shared, Slot, added_value
from trueup.editing.nearer.sites import Site
from trueup.editing.nearer.wording import Wording
from trueup.editing.origins import edits
from trueup.editing.origins.edits import CodeEdit
from trueup.editing.origins.goals import Gap, Goal, Member, Verb
from trueup.editing.origins.writing import inline_code
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.parser import parse_expression
from trueup.values.types import STRING
from trueup.values.value import NULL, TRUE, Value, integer, tuple_of

_NO_OBJECTS = ("var", "local", "each", "count", "path", "terraform", "tofu", "self")


class _Pointer(NamedTuple):
    """A reference to an object, such as `aws_subnet.private["a"].id`, taken apart at the instance's key."""

    code: str
    block: str
    key: Value = NULL
    attribute: str = ""

    @property
    def label(self) -> str:
        return self.block.rpartition(".")[2]

    @property
    def is_alone(self) -> bool:
        """Whether a switch says best that it is meant. Index 0 is mostly that of `count = x ? 1 : 0`."""
        return self.key.is_null or self.key == integer(0)

    @property
    def form(self) -> tuple[str, str]:
        return self.block, self.attribute

    @property
    def by_key(self) -> Wording:
        return Wording(f"{self.block}[", f"]{self.attribute}")

    @property
    def by_keys(self) -> Wording:
        return Wording("[for key in ", f" : {self.block}[key]{self.attribute}]")


def pointing_literal(site: Site, edit: CodeEdit) -> Literal | None:
    """The variable for an edit that writes or takes out a reference to an object. None for any other edit."""
    if not holds_values(site) or not site.expr:
        return None
    target = _target(edit)
    is_element = bool(site.parts) and isinstance(site.exprs[-2], tree.TupleExpr)
    if isinstance(edit.place, edits.Redirection) and target:
        listed = replace(site, parts=site.parts[:-1], exprs=site.exprs[:-1])
        return (is_element and _list_of_keys(listed, edit, target)) or _other_object(site, target)
    if isinstance(edit.place, edits.OldElement):
        return _list_of_keys(site, edit, None)
    if isinstance(edit.place, edits.NewElement | edits.Extension) and target:
        return _list_of_keys(site, edit, target) or _more_objects(site, target)
    return None


def _other_object(site: Site, target: _Pointer) -> Literal:
    assert site.expr
    text, old = site.expr.span.text, _pointer(site.expr)
    is_other_key = old is not None and old.form == target.form and old.key.is_present
    if target.is_alone and not is_other_key:
        wording, shape = Wording("", f" ? {target.code} : {text}"), Shape("bool", "false")
        about = f"Whether {{}} is {target.block}"
        return _literal(site, wording, shape, NULL, Goal((), TRUE), ("is", target.label), about)
    if old and is_other_key:
        wording, default, word = target.by_key, inline_code(old.key), "key"
    else:
        wording, default, word = replace(target.by_key, fallback=text), "null", target.label
    shape, about = Shape(str(target.key.type), default), f"The key of the {target.block} for {{}}"
    return _literal(site, wording, shape, NULL, Goal((), target.key), (word,), about)


def _list_of_keys(site: Site, edit: CodeEdit, target: _Pointer | None) -> Literal | None:
    """Where a list names instances of one block and nothing else, the variable is the list of their keys."""
    node, place = site.expr, edit.place
    if not isinstance(node, tree.TupleExpr) or "#" in node.span.text or "/" in node.span.text:
        return None  # A loop has no place for the comments on the elements.
    pointers = [pointer for item in node.items if (pointer := _pointer(item)) and pointer.key.is_present]
    if not pointers or len(pointers) < len(node.items):
        return None
    first = pointers[0]
    if any(other.form != first.form for other in (*pointers, target or first)):
        return None
    if isinstance(place, edits.OldElement):
        goal = Goal((Member(pointers[place.position].key),), verb=Verb.DROP)
    elif target and isinstance(place, edits.Redirection):
        goal = Goal(([item.span.start for item in node.items].index(place.span.start),), target.key)
    elif target and isinstance(place, edits.NewElement):
        goal = Goal((Gap(place.before),), target.key)
    else:
        return None
    keys = tuple_of([pointer.key for pointer in pointers])
    shape, about = (
        Shape(f"list({first.key.type})", inline_code(keys)),
        f"The keys of each {first.block} in {{}}",
    )
    return _literal(site, first.by_keys, shape, keys, goal, (), about)


def _more_objects(site: Site, target: _Pointer) -> Literal:
    if target.is_alone:
        wording, shape, goal = Wording("", f" ? [{target.code}] : []"), Shape("bool", "false"), Goal((), TRUE)
        words, about = ("include", target.label), f"Whether {{}} includes {target.block}"
    else:
        wording, shape = target.by_keys, Shape(f"list({target.key.type})", "[]")
        goal, words = Goal((Gap(),), target.key), ("extra", target.label)
        about = f"The keys of each {target.block} to add to {{}}"
    literal = _literal(site, wording, shape, tuple_of([]), goal, words, about)
    return replace(literal, slot=replace(literal.slot, name="concat", role=Role.ADDS_ELEMENTS))


def _literal(
    site: Site, wording: Wording, shape: Shape, old: Value, goal: Goal, words: Sequence[str], about: str
) -> Literal:
    """The variable's value is found as any literal's is, by an edit that takes `old` to stand at the site."""
    assert site.expr
    edit = CodeEdit(edits.Replacement(site.expr.span, site.expr, old), goal)
    slot = Slot(site.expr.span, site.expr, wording=wording)
    return Literal(Shared(site), slot, shape, (edit,), suffix=tuple(words), about=about)


def _target(edit: CodeEdit) -> _Pointer | None:
    """The object that an edit would write a reference to."""
    if isinstance(edit.place, edits.Redirection):
        code: str | None = edit.place.code
    elif isinstance(edit.place, edits.NewElement | edits.Extension) and added_value(edit).type is STRING:
        code = dict(edit.goal.references).get(added_value(edit).data)
    else:
        return None
    try:
        return _pointer(parse_expression(Source("", code))) if code else None
    except TrueupError:
        return None


def _pointer(expr: tree.Expr) -> _Pointer | None:
    if not isinstance(expr, tree.Reference) or expr.root in _NO_OBJECTS:
        return None
    named, span = 2 if expr.root == "data" else 1, expr.span
    if len(expr.steps) <= named:
        return None
    text, step = span.source.text, expr.steps[named]
    block = text[span.start : step.span.start]
    if isinstance(step.key, str):
        return _Pointer(span.text, block)
    return _Pointer(span.text, block, step.key, text[step.span.end : span.end])
