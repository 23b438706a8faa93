"""Lays one environment's value over a shared expression that has no literal of its own to change.

The expression stays, for every instance and environment that gives no value. But where the value is given,
whatever fed the expression no longer reaches the object, and the next change to it would be lost there. So
an override is offered in only three cases:

- The expression names something, such as another object or the instance itself, and the live object was
  pointed elsewhere. No setting is cut off.
- One setting feeds all the instances of a block, and one of them is to differ.
- An instance or a list's element is gone, and must stay in its collection since other blocks read that too.
  The variable then lists what to leave out, so that later additions still arrive.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from trueup.base.addresses import Key
from trueup.editing.nearer.literals import Literal, Shape, literal_at, with_fallback
from trueup.editing.nearer.places import Shared, Slot
from trueup.editing.nearer.sites import Site
from trueup.editing.nearer.wording import Wording, moved_text
from trueup.editing.origins import edits
from trueup.editing.origins.choices import names_a_place
from trueup.editing.origins.edits import CodeEdit
from trueup.editing.origins.fixed_text import is_fixed
from trueup.editing.origins.goals import Gap, Goal, Verb, key_of
from trueup.editing.origins.trace import Tracer
from trueup.editing.origins.trail import EditCandidate, WalkPosition
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.references import references
from trueup.values.paths import part_at
from trueup.values.types import STRING, Kind
from trueup.values.value import NULL, Value, string, tuple_of

SiteOf = Callable[[WalkPosition], Site | None]
"""The site of a position, if that is in a module's code which other environments read."""


def over_name(tracer: Tracer, candidate: EditCandidate, site_of: SiteOf) -> Literal | None:
    """For a walk that ends in a name, or in a template of nothing but fixed text and names."""
    passed = candidate.passed
    settings = [n for n, at in enumerate(passed) if not _mixes_only_names(tracer, at)]
    if not (candidate.is_name or candidate.ends_in_template):
        return None
    for at in passed[settings[-1] + 1 :] if settings else passed:
        if at.goal.verb is Verb.DROP or not (site := site_of(at)):
            continue
        if not at.goal.path and (at.goal.value.is_null or at.goal.value.type.is_primitive):
            return _over_whole(site, at)
        if at.goal.is_map_key and at.goal.sets_key_here:
            return literal_at(site, [CodeEdit(edits.Overlay(at.expr.span, at.expr), at.goal)], False)
    return None


def over_setting(
    candidate: EditCandidate, site_of: SiteOf, has_siblings: Callable[[Site], bool]
) -> Literal | None:
    """For an edit to a value that all the instances of a block take."""
    if not candidate.edits or any(map(_is_validated, candidate.passed)):
        return None
    for at in candidate.passed:
        is_plain = not at.goal.path and at.goal.value.is_present and at.goal.value.type.is_primitive
        if not is_plain or not isinstance(at.expr, tree.Reference) or not (site := site_of(at)):
            continue
        if at.expr.root in ("var", "local") and has_siblings(site) and not names_a_place(at.expr):
            return replace(_over_whole(site, at), label=(str(at.expr.steps[-1].key),))
    return None


def without_instance(tracer: Tracer, at: WalkPosition, site: Site, key: Key) -> Literal | None:
    """For a `for_each` that is to pass over some of its keys."""
    return _without(tracer, at, site, string(key)) if isinstance(key, str) else None


def without_element(tracer: Tracer, at: WalkPosition, site: Site) -> Literal | None:
    """For a list or a set that is to lose a plain element here, and keep it where it is read too."""
    listed = tracer.evaluator.value(at.expr, at.context)
    position = key_of(at.goal.path[0], listed) if listed.type.is_sequence and not listed.deep_marks else None
    element = NULL if position is None else part_at(listed, (position,))
    return _without(tracer, at, site, element) if element.is_present and element.type.is_primitive else None


def _without(tracer: Tracer, at: WalkPosition, site: Site, omitted: Value) -> Literal:
    expr = site.expr
    assert expr
    text, type = moved_text(expr.span), tracer.evaluator.value(expr, at.context).type
    if type.kind is Kind.SET:
        wording = Wording(f"setsubtract({text}, ", ")")
    elif type.is_sequence:
        wording = Wording(f"[for item in {text} : item if !contains(", ", item)]")
    else:
        wording = Wording(f"{{ for key, value in {text} : key => value if !contains(", ", key) }")
    edit = CodeEdit(edits.Replacement(expr.span, expr, tuple_of([])), Goal((Gap(),), omitted))
    slot, shape = Slot(expr.span, expr, wording=wording), Shape(f"set({omitted.type})", "[]")
    return Literal(Shared(site), slot, shape, (edit,), prefix=("omitted",), about="What to leave out of {}")


def _over_whole(site: Site, at: WalkPosition) -> Literal:
    edit = CodeEdit(edits.Replacement(at.expr.span, at.expr, NULL), Goal((), at.goal.value))
    kind = str(at.goal.value.type if at.goal.value.is_present else STRING)
    literal = Literal(Shared(site), Slot(at.expr.span, at.expr), Shape(kind, ""), (edit,))
    return with_fallback(literal)


def _mixes_only_names(tracer: Tracer, at: WalkPosition) -> bool:
    """False for a template that has a setting in it, such as a version."""

    def is_name(part: tree.Expr) -> bool:
        return names_a_place(part) or next(tracer.follow(at.to(part, Goal(())))).is_name

    return not isinstance(at.expr, tree.Template) or all(is_fixed(p) or is_name(p) for p in at.expr.parts)


def _is_validated(at: WalkPosition) -> bool:
    """An override would go round a variable's validation."""
    frame = at.context.frame
    variables = (
        frame.module.variables.get(str(reference.steps[0].key))
        for reference in references(at.expr)
        if frame and reference.root == "var" and reference.steps
    )
    return any(node and node.variable.validations for node in variables)
