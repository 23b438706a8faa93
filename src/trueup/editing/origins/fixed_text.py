"""Writes new fixed text into a template, and leaves its interpolations and directives as they are."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from trueup.base.diagnostics import Source, Span, TrueupError
from trueup.editing.origins import documents
from trueup.editing.origins.alignment import Ambiguous, Piece, realigned
from trueup.editing.origins.edits import InFile
from trueup.editing.origins.goals import Goal
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.parser import parse_body, parse_template
from trueup.hcl.syntax.tree import Expr
from trueup.hcl.writing.splice import Edit, apply_edits
from trueup.hcl.writing.write import quote
from trueup.values.value import string

if TYPE_CHECKING:
    from trueup.editing.rewrite import Rewrite


class Part(NamedTuple):
    """A piece of a template's result, with the expression that gave it."""

    expr: Expr
    piece: Piece


@dataclass(frozen=True)
class FixedText(InFile):
    """The fixed text of a quoted template, a heredoc or a template file.

    A goal either leads into the document that the template makes, or names a part by its offset in the file.
    """

    template: Expr = field(compare=False)
    parts: tuple[Part, ...] = field(compare=False)
    is_file: bool = False

    def obstacle(self, rewrite: Rewrite) -> str | None:
        return rewrite.text_obstacle(self.file) if self.is_file else super().obstacle(rewrite)

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        inside = [goal for goal in goals if documents.is_inside_document(goal)]
        texts = self._for_document(inside) if inside else {}
        for goal in goals:
            if (
                isinstance(start := goal.path[0], int)
                and texts.setdefault(start, goal.value.data) != goal.value.data
            ):
                raise ValueError("two edits change the same text of a template")
        code = self.code(texts)
        if self.is_file:
            rewrite.replace_text(self.span.source, code)
        else:
            self.editor(rewrite).retype(self.span, code)

    def code(self, texts: Mapping[int, str]) -> str:
        """With new text for the parts at these offsets. Raises ValueError if it can't hold that text."""
        source, offset = Source("", self.span.text), self.span.start
        fixed = {part.expr.span.start: part.expr.span for part in self.parts if part.piece.is_fixed}
        if not texts.keys() <= fixed.keys():
            raise ValueError("two edits are for different branches of a template")
        edits = [
            Edit(Span(source, start - offset, fixed[start].end - offset), self._escaped(fixed[start], text))
            for start, text in texts.items()
        ]
        code = apply_edits(source, edits)
        # The parts at either end may be empty ones that the template doesn't have yet.
        ends = (self.parts[0].expr.span, self.parts[-1].expr.span)
        first, last = ("" if end.text else texts.get(end.start, "") for end in ends)
        wanted = first + "".join(_outline(self.template, texts)) + last
        if "".join(_outline(self._parsed(code), {})) != string(wanted).data:
            raise ValueError("the template can't hold the live text as it is")
        return code

    def _for_document(self, goals: Sequence[Goal]) -> dict[int, str]:
        pieces = [part.piece for part in self.parts]
        try:
            texts = realigned(pieces, documents.rewritten("".join(piece.text for piece in pieces), goals))
        except Ambiguous:
            texts = None
        changed = [
            (part, new) for part, new in zip(self.parts, texts or (), strict=False) if new != part.piece.text
        ]
        if texts is None or not all(part.piece.is_fixed for part, _ in changed):
            raise ValueError("the changes don't all fall in the template's fixed text")
        return {part.expr.span.start: new for part, new in changed}

    def _escaped(self, span: Span, text: str) -> str:
        file, is_quoted = span.source.text, not self.is_file and self.span.text.startswith('"')
        # A strip marker takes the white space on the one line beside it, which stays as it is.
        lead = re.match(r"[^\S\n]*\n?", span.text) if file.endswith("~}", 0, span.start) else None
        trail = re.search(r"[^\S\n]*\n?\Z", span.text) if file.startswith(("${~", "%{~"), span.end) else None
        before, after = (found[0] if found else "" for found in (lead, trail))
        if is_quoted:
            return before + quote(text)[1:-1] + after
        lines = text.replace("${", "$${").replace("%{", "%%{").split("\n")
        starts_line = (file[: span.start] + before).endswith("\n") and not lead
        has_more = file.startswith(("${", "%{"), span.end) and not trail
        for at, line in enumerate(lines):
            if (at or starts_line) and (line.strip() or (has_more and at == len(lines) - 1)):
                lines[at] = self._margin() + line
        return before + "\n".join(lines) + after

    def _margin(self) -> str:
        """The indentation that a heredoc takes off its lines."""
        if self.is_file or not self.span.text.startswith("<<-"):
            return ""
        lines = [line for line in self.span.text.split("\n")[1:-1] if line.strip()]
        return min((line[: len(line) - len(line.lstrip())] for line in lines), key=len, default="")

    def _parsed(self, code: str) -> Expr:
        try:
            if self.is_file:
                return parse_template(Source("", code))
            expr = parse_body(Source("", f"value = {code}\n")).attributes["value"].expr
        except TrueupError:
            raise ValueError("the template can't hold the live text as it is") from None
        if expr.span.text != code:
            raise ValueError("the live text would end the template")
        return expr


def is_directive(part: Expr) -> bool:
    return part.span.text.startswith("%{")


def is_fixed(part: Expr) -> bool:
    """Whether a template's part is text, and not a literal that is interpolated."""
    file = part.span.source.text
    lead = file[max(part.span.start - 80, 0) : part.span.start]
    return isinstance(part, tree.Literal) and not re.search(r"(?<!\$)\$\{~?\s*\Z", lead)


def _outline(template: Expr, texts: Mapping[int, str]) -> Iterator[str]:
    """A template's fixed text, with a mark for each thing that it evaluates."""
    if isinstance(template, tree.Literal):
        yield texts.get(template.span.start, template.value.data)
        return
    assert isinstance(template, tree.Template | tree.Interpolation)
    for part in template.parts if isinstance(template, tree.Template) else (template.inner,):
        if is_fixed(part):
            yield from _outline(part, texts)
        elif isinstance(part, tree.Conditional) and is_directive(part):
            yield f"\0{part.condition.span.text}\0"
            for branch in (part.if_true, part.if_false):
                yield from (*_outline(branch, texts), "\0")
        else:
            yield f"\0{part.span.text}\0"
