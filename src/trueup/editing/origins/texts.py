"""Follows a goal into text: templates, files, and the functions that encode and decode documents."""

from __future__ import annotations

import posixpath
from base64 import b64decode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from trueup.base.diagnostics import Source, Span, TrueupError
from trueup.editing.origins import documents, writing
from trueup.editing.origins.alignment import Ambiguous, Piece, realigned
from trueup.editing.origins.differences import Comparison
from trueup.editing.origins.edits import FileText
from trueup.editing.origins.fixed_text import FixedText, Part, is_directive, is_fixed
from trueup.editing.origins.goals import Document, Goal, Verb, patched
from trueup.editing.origins.likeness import text_of
from trueup.editing.origins.repeated_text import loop_walks
from trueup.editing.origins.trail import Binding, Context, EditCandidate, WalkPosition, together
from trueup.editing.origins.walker import Walker
from trueup.hcl.evaluation.scope import FunctionError, Scope
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.parser import parse_template
from trueup.hcl.syntax.tree import Expr
from trueup.values.likeness import document
from trueup.values.paths import parts
from trueup.values.types import STRING
from trueup.values.value import FALSE, NULL, TRUE, Value, string

_UNACCOUNTED = "No edit to this template gives the live value and keeps its interpolations."


def follow_template(
    walker: Walker, at: WalkPosition, template: Expr, is_file: bool = False
) -> Iterator[EditCandidate]:
    """A change to the fixed text is made there, and one to a variable part is followed."""
    span = Span(template.span.source, 0, len(template.span.source.text)) if is_file else template.span
    rendered = _rendered(walker, at.context, template)
    if rendered is None:
        return iter([at.dead_end("a template", "A part of this template is unknown or sensitive.")])
    place = FixedText(span, template, _with_ends(rendered, span, is_file), is_file)
    pieces = [part.piece for part in place.parts]
    try:
        wanted = _wanted_text("".join(piece.text for piece in pieces), at.goal)
        if whole := _switch(walker, at, template, wanted) or _in_a_loop(walker, at, place.parts, wanted):
            return whole
        texts = realigned(pieces, wanted)
    except Ambiguous:
        reason = "More than one part of this template could account for the live value."
        return iter([at.dead_end("a template", reason)])
    except ValueError:
        texts = None
    changed = [
        (part, new) for part, new in zip(place.parts, texts or (), strict=False) if new != part.piece.text
    ]
    variable = [part.expr for part in place.parts if not part.piece.is_fixed]
    if texts and not changed and len(variable) == 1:
        return walker.follow(at.to(variable[0], Goal((), walker.evaluator.value(variable[0], at.context))))
    if not changed:
        return iter([at.dead_end("a template", _UNACCOUNTED)])
    fixed = {part.expr.span.start: new for part, new in changed if part.piece.is_fixed}
    try:
        place.code(fixed)
    except ValueError:
        return iter([at.dead_end("a template", "This template can't hold the live text as it is.")])
    if documents.is_inside_document(at.goal) and len(fixed) == len(changed):
        return iter([at.candidate("a template's text", place, span=_first_change(*changed[0]))])
    return together(
        [
            iter(
                [
                    at.candidate(
                        "a template's text",
                        place,
                        Goal((part.expr.span.start,), string(new)),
                        _first_change(part, new),
                    )
                ]
            )
            if part.piece.is_fixed
            else walker.follow(at.noting("a template").to(part.expr, Goal((), string(new))))
            for part, new in changed
        ]
    )


def _wanted_text(old: str, goal: Goal) -> str:
    if documents.is_inside_document(goal):
        return documents.rewritten(old, [goal])
    if goal.path or (text := text_of(goal.value)) is None:
        raise ValueError("the goal is not for a text")
    return text


def _rendered(
    walker: Walker, context: Context, template: Expr, flip: Expr | None = None
) -> list[Part] | None:
    """The parts of a template's result. `flip` is an `%{ if }` of which to take the other branch."""
    rendered = []
    for part in template.parts if isinstance(template, tree.Template) else (template,):
        is_choice = isinstance(part, tree.Conditional) and is_directive(part)
        value = walker.evaluator.value(
            part.condition if isinstance(part, tree.Conditional) and is_choice else part, context
        )
        if (text := text_of(value)) is None or value.marks:
            return None
        if isinstance(part, tree.Conditional) and is_choice:
            branch = part.if_true if (text == "true") != (part is flip) else part.if_false
            if (inner := _rendered(walker, context, branch, flip)) is None:
                return None
            rendered += inner
        else:
            rendered.append(Part(part, Piece(text, is_fixed(part))))
    return rendered


def _with_ends(rendered: list[Part], span: Span, is_file: bool) -> tuple[Part, ...]:
    """With an empty fixed part at an end that has none, so that text can be added there."""

    def empty(at: int) -> list[Part]:
        return [Part(tree.Literal(Span(span.source, at, at), string("")), Piece("", True))]

    if not is_file and not span.text.startswith('"'):
        return tuple(rendered)
    start, end = (span.start, span.end) if is_file else (span.start + 1, span.end - 1)
    fixed = [part.expr.span for part in rendered if part.piece.is_fixed]
    first = [] if fixed and fixed[0].start == start else empty(start)
    last = [] if fixed and fixed[-1].end == end else empty(end)
    return (*first, *rendered, *last)


def _switch(walker: Walker, at: WalkPosition, template: Expr, wanted: str) -> Iterator[EditCandidate] | None:
    """The ways to flip an `%{ if }`, if its other branch gives the text."""
    for part in template.parts if isinstance(template, tree.Template) else ():
        if isinstance(part, tree.Conditional) and is_directive(part):
            flipped = _rendered(walker, at.context, template, part)
            if flipped is not None and "".join(piece.text for _, piece in flipped) == wanted:
                is_on = text_of(walker.evaluator.value(part.condition, at.context)) == "true"
                return walker.falsify(at.noting("a template").to(part.condition), FALSE if is_on else TRUE)
    return None


def _in_a_loop(
    walker: Walker, at: WalkPosition, rendered: Sequence[Part], wanted: str
) -> Iterator[EditCandidate] | None:
    """The ways to change a `%{ for }`, if that alone gives the text. A new turn looks like fixed text."""
    texts = [part.piece.text for part in rendered]
    for position, (loop, _) in enumerate(rendered):
        if isinstance(loop, tree.TemplateJoin):
            before, after = "".join(texts[:position]), "".join(texts[position + 1 :])
            if wanted.startswith(before) and (rest := wanted[len(before) :]).endswith(after):
                own = rest[: len(rest) - len(after)]
                if walks := loop_walks(walker, at.noting("a template"), loop.items, own):
                    return together(walks)
    return None


def _first_change(part: Part, new: str) -> Span:
    """The start of the first line of a fixed part that changes."""
    span, pairs = part.expr.span, zip(part.piece.text.split("\n"), new.split("\n"), strict=False)
    same = next((at for at, (old, line) in enumerate(pairs) if old != line), 0)
    start = span.start + sum(len(line) + 1 for line in span.text.split("\n")[:-1][:same])
    return Span(span.source, start, start)


# Files.


def follow_file(walker: Walker, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
    source, goal = _read(walker, at, call), at.goal
    if source and (documents.is_inside_document(goal) or (not goal.path and text_of(goal.value) is not None)):
        start = _offset(source.text, goal)
        place = FileText(Span(source, 0, len(source.text)))
        yield at.candidate("the file", place, span=Span(source, start, start))


def _offset(text: str, goal: Goal) -> int:
    if not goal.path:
        pairs = enumerate(zip(text, text_of(goal.value) or "", strict=False))
        return next((at for at, (old, new) in pairs if old != new), 0)
    from trueup.editing.origins import yaml_text

    with suppress(ValueError):
        return yaml_text.offset_of(text, goal.path[1:])  # JSON is YAML too.
    return 0


def follow_templatefile(walker: Walker, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
    source, variables = _read(walker, at, call), walker.evaluator.value(call.arguments[-1], at.context)
    if not source or not at.context.scope or not variables.is_present or variables.marks:
        return
    names = {str(name): value for name, value in parts(variables).items()}
    bound = {name: Binding(call.arguments[-1], at.context, name) for name in names}
    template = _template(source)
    inside = at.to(template, context=Context(Scope(names, at.context.scope.functions), None, bound))
    if isinstance(template, tree.Interpolation):
        yield from walker.follow(inside)
    else:
        yield from follow_template(walker, inside, template, is_file=True)


@lru_cache(maxsize=16)
def _template(source: Source) -> Expr:
    return parse_template(source)


def _read(walker: Walker, at: WalkPosition, call: tree.Call) -> Source | None:
    """The file that a call names, by the same functions that the code reads it with."""
    path, scope = walker.evaluator.value(call.arguments[0], at.context), at.context.scope
    if not scope or text_of(path) is None or path.marks or not walker.evaluator.attempt(call, at.context):
        return None

    def given(function: str, argument: Value) -> str:
        call = scope.functions[function]
        assert callable(call)
        return str(call([argument]).data)

    name = posixpath.relpath(
        given("abspath", string(given("pathexpand", path))), given("abspath", string("."))
    )
    if name not in walker.files:
        with suppress(FunctionError, TrueupError):
            # As bytes, since a string's characters are normalised.
            walker.files[name] = Source.decode(name, b64decode(given("filebase64", path)))
    return walker.files.get(name)


# Encoding and decoding.


def follow_decode(walker: Walker, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
    goal = at.goal.within(walker.evaluator.value(call, at.context))
    if goal.converts and goal.verb is Verb.PUT and (old := goal.seen[-1]):
        goal = replace(goal, value=writing.in_type_of(old, goal.value))
    step = Document(is_yaml=call.name.endswith("yamldecode"))
    return walker.follow(at.to(call.arguments[0], goal.under(step)))


def follow_encode(walker: Walker, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
    goals = [at.goal.inward()] if documents.is_inside_document(at.goal) else []
    if not at.goal.path and call.name.endswith("yamlencode") and (text := text_of(at.goal.value)):
        old = text_of(walker.evaluator.value(call, at.context)) or ""
        with suppress(ValueError):
            before, after = (documents.decoded(side, Document(is_yaml=True)) for side in (old, text))
            goals = [goal.inward() for goal in Comparison().goals((Document(),), before, NULL, after)]
    return together(
        [walker.follow(at.to(call.arguments[0], replace(goal, converts=False))) for goal in goals]
    )


def follow_base64encode(walker: Walker, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
    if at.goal.path or (text := text_of(at.goal.value)) is None:
        return
    try:
        plain = b64decode(text, validate=True).decode()
    except ValueError:
        return
    yield from walker.follow(at.to(call.arguments[0], Goal((), string(plain))))


def follow_replace(walker: Walker, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
    """The change goes to what is filled in for a placeholder if that explains it, and else to the text."""
    values = [walker.evaluator.value(expr, at.context) for expr in (*call.arguments, call)]
    texts = [text for value in values if not value.marks and (text := text_of(value)) is not None]
    if len(call.arguments) != 3 or len(texts) != 4:
        return
    (source, sought, filler, old), is_inside = texts, documents.is_inside_document(at.goal)
    try:
        wanted = _wanted_text(old, at.goal)
    except ValueError:
        return
    if old == source:
        yield from walker.follow(at.to(call.arguments[0]))
        return
    if not sought or sought[0] == sought[-1] == "/" != sought:
        return  # What a regular expression matched can't be told from its result.
    pieces, is_filled = source.split(sought), not isinstance(call.arguments[2], tree.Literal)
    length = (len(wanted) - sum(map(len, pieces))) // (len(pieces) - 1)
    if is_filled and (new := wanted[len(pieces[0]) :][:length]).join(pieces) == wanted:
        yield from walker.follow(at.to(call.arguments[2], Goal((), string(new))))
        return
    is_reversible = filler and old.replace(filler, sought) == source and sought not in wanted
    loses_placeholder = is_filled and wanted.count(filler) < len(pieces) - 1
    # A whole document, as the server writes it, would take the place of the code's own layout.
    if is_reversible and not loses_placeholder and (is_inside or not document(string(old))):
        goal = replace(at.goal, value=_with_text_replaced(at.goal.value, filler, sought), seen=())
        yield from walker.follow(at.to(call.arguments[0], goal))


def _with_text_replaced(value: Value, old: str, new: str) -> Value:
    if value.type is STRING and value.is_present:
        return string(value.data.replace(old, new))
    goals = [Goal((key,), _with_text_replaced(item, old, new)) for key, item in parts(value).items()]
    return patched(value, goals)


def follow_trim(walker: Walker, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
    """For `chomp` and `trimspace`. What they took off the text stays on it."""
    whole, trimmed = (text_of(walker.evaluator.value(expr, at.context)) for expr in (call.arguments[0], call))
    if documents.is_inside_document(at.goal):
        yield from walker.follow(at.to(call.arguments[0]))
    elif whole and trimmed and not at.goal.path and (text := text_of(at.goal.value)) is not None:
        yield from walker.follow(at.to(call.arguments[0], Goal((), string(whole.replace(trimmed, text, 1)))))
