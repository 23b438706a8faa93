"""Follows a goal into a template's `%{ for }`, to the collection that it goes through.

The live text is cut into the loop's turns at the fixed text of its body. A turn that came or went is an
element that did, and a turn that changed leads to the parts that it interpolates.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from trueup.editing.origins.evaluator import Turn
from trueup.editing.origins.fixed_text import is_directive
from trueup.editing.origins.goals import Gap, Goal, Verb, patched
from trueup.editing.origins.likeness import text_of
from trueup.editing.origins.loops import invert
from trueup.editing.origins.trail import EditCandidate, WalkPosition, together
from trueup.editing.origins.walker import Walker
from trueup.editing.origins.writing import in_type_of
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.tree import Expr
from trueup.values.paths import part_at, parts
from trueup.values.value import NULL, Value, string

_Row = tuple[str, ...]
"""The text of each part that differs from turn to turn."""

_UNCUT = "The live text can't be cut into turns of this template's loop."


def follow_loop(walker: Walker, at: WalkPosition, node: tree.TemplateJoin) -> Iterator[EditCandidate]:
    wanted = None if at.goal.path else text_of(at.goal.value)
    walks = None if wanted is None else loop_walks(walker, at, node.items, wanted)
    return together(walks) if walks else iter([at.dead_end("a loop", _UNCUT)])


def loop_walks(
    walker: Walker, at: WalkPosition, loop: tree.For, wanted: str
) -> list[Iterator[EditCandidate]] | None:
    """One for each change that the loop needs to give a text. None if no collection would give it."""
    body = _body(walker, at, loop)
    new = _rows(body[0], wanted) if body else None
    if not body or new is None:
        return None
    varying, turns = body[1], list(walker.evaluator.turns(loop, at.context).values())
    old = [
        tuple(text_of(walker.evaluator.value(part, turn.context)) or "" for part in varying) for turn in turns
    ]
    at, walks = at.noting("a loop", loop.span), []
    keys = [n for n, part in enumerate(varying) if part.span.text == loop.key_name]
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        gone, come = list(range(start, end)), new[new_start:new_end]
        pairs = list(zip(gone, come, strict=False))
        if len(gone) == len(come) and all(old[n][key] == row[key] for n, row in pairs for key in keys):
            walks += [
                walker.follow(at.to(part, Goal((), string(after)), turns[n].context))
                for n, row in pairs
                for part, before, after in zip(varying, old[n], row, strict=True)
                if before != after
            ]
            continue
        goals = [Goal((turns[n].step,), verb=Verb.DROP) for n in gone]
        for row in come:
            if not (goal := _addition(walker, at, loop, dict(zip(varying, row, strict=True)), turns[end:])):
                return None
            goals.append(goal)
        walks += [walker.follow(at.to(loop.collection, goal)) for goal in goals]
    return walks


def _body(walker: Walker, at: WalkPosition, loop: tree.For) -> tuple[list[str], list[Expr]] | None:
    """The parts that differ from turn to turn, and the texts before, between and after them."""
    texts, varying = [""], list[Expr]()
    for part in loop.value.parts if isinstance(loop.value, tree.Template) else (loop.value,):
        if any(reference.root in (loop.key_name, loop.value_name) for reference in references(part)):
            if is_directive(part) or (varying and not texts[-1]):
                return None
            varying.append(part)
            texts.append("")
        elif (text := text_of(value := walker.evaluator.value(part, at.context))) is None or value.marks:
            return None
        else:
            texts[-1] += text
    return (texts, varying) if varying and (texts[0] or texts[-1]) else None


def _rows(texts: Sequence[str], wanted: str) -> list[_Row] | None:
    rows, start = [], 0
    while start < len(wanted):
        if not wanted.startswith(texts[0], start):
            return None
        row, start = [], start + len(texts[0])
        for text in texts[1:]:
            # A part at the body's end runs to the next turn's start.
            end = wanted.find(text or texts[0], start)
            end = len(wanted) if end < 0 and not text else end
            if end < 0 or "\n" in wanted[start:end]:
                return None
            row.append(wanted[start:end])
            start = end + len(text)
        rows.append(tuple(row))
    return rows


def _addition(
    walker: Walker, at: WalkPosition, loop: tree.For, texts: dict[Expr, str], following: Sequence[Turn]
) -> Goal | None:
    """What the collection must gain for a turn with these texts, which goes before the `following`."""
    collection = walker.evaluator.value(loop.collection, at.context)
    sample: Value = next(iter(parts(collection).values()), NULL)
    key, pieces = None, []
    for part, text in texts.items():
        if part.span.text == loop.key_name:
            key = text
            continue
        inverted = invert(walker.evaluator, part, at.context, loop.value_name, string(text))
        if inverted is None or any(not isinstance(step, str) for goal in inverted for step in goal.path):
            return None
        for goal in inverted:
            like = part_at(sample, tuple(map(str, goal.path)))
            pieces.append(replace(goal, value=in_type_of(like, goal.value)))
    if not pieces:
        return None
    if collection.type.is_keyed:
        return None if key is None else Goal((key,), patched(NULL, pieces))
    step = following[0].step if following else None
    return Goal((Gap(step if isinstance(step, int) else None),), patched(NULL, pieces))
