"""Prints a difference in the notation of the peers' plans."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from trueup.engine.changes import Action
from trueup.hcl.writing.write import is_identifier
from trueup.render.diff.align import align
from trueup.render.diff.compare import compare_untyped
from trueup.render.diff.embedded import embedded_json
from trueup.render.diff.pair import Pair
from trueup.render.diff.tree import (
    Body,
    Diff,
    Elements,
    Entries,
    Retyped,
    Scalar,
    Sensitive,
    Shape,
    Unknown,
    WriteOnly,
)
from trueup.render.style import Ink, Style, counted, harmless
from trueup.values.numbers import number_text
from trueup.values.quoting import quoted
from trueup.values.types import BOOL, STRING
from trueup.values.value import NULL, Value

INDENT = "    "
# These tell a reader which object this is, so they are shown even when they don't change.
_IDENTIFYING = frozenset({"id", "name", "tags"})
# A JSON string that would be indented further than this is printed as a string.
_MAX_DEPTH = 64
_SIGNS = {
    Action.NOOP: "",
    Action.CREATE: "+",
    Action.DELETE: "-",
    Action.UPDATE: "~",
    Action.READ: "<=",
    Action.FORGET: ".",
    Action.DELETE_THEN_CREATE: "-/+",
    Action.CREATE_THEN_DELETE: "+/-",
    Action.FORGET_THEN_CREATE: "./+",
}
_INKS = {"+": Ink.GREEN, "-": Ink.RED, "~": Ink.YELLOW, "<=": Ink.CYAN, ".": Ink.RED}


class Signs(Enum):
    """Where a line's `+`, `-` or `~` goes."""

    INLINE = auto()
    MARGIN = auto()
    """In the first column, where a highlighter of diffs looks for it."""
    NONE = auto()


class View(NamedTuple):
    """How one part is printed."""

    depth: int = 0
    whole: bool = False
    """With what didn't change."""
    bare: bool = False
    """Without `-> null` after what is removed, since the context says so already."""

    def inner(self, bare: bool | None = None, whole: bool = False) -> View:
        return View(self.depth + 1, self.whole or whole, self.bare if bare is None else bare)


def sign(action: Action, style: Style) -> str:
    """An action's symbol, at the right of three columns."""
    text = _SIGNS[action]
    painted = "/".join(style.paint(part, _INKS[part]) for part in text.split("/") if part)
    return " " * (3 - len(text)) + painted


@lru_cache(maxsize=4096)
def name_text(name: str) -> str:
    return name if is_identifier(name) else quoted(name)


def name_width(names: Mapping[str, str]) -> int:
    # The peers measure in bytes and pad in characters.
    return max((len(name.encode()) for name in names.values()), default=0)


class Layout:
    def __init__(self, style: Style, signs: Signs = Signs.INLINE) -> None:
        self.style = style
        self.signs = signs
        self._leads: dict[tuple[int, Action], str] = {}
        self._arrow = f" {style.paint('->', Ink.YELLOW)} "

    def lead(self, depth: int, action: Action = Action.NOOP) -> str:
        """All that comes before a line's text."""
        found = self._leads.get((depth, action))
        if found is None:
            found = INDENT * depth
            if self.signs is Signs.INLINE:
                found += sign(action, self.style) + " "
            elif self.signs is Signs.MARGIN:
                found = _SIGNS[action].replace("~", "!").ljust(len(INDENT)) + found
            self._leads[depth, action] = found
        return found

    def text(self, diff: Diff, view: View) -> str:
        """From the end of the line that names the part, to the part's last character."""
        match diff:
            case Scalar():
                return self._scalar(diff, view)
            case Unknown():
                before = f"{self.text(diff.before, view._replace(bare=True))} -> " if diff.before else ""
                return f"{before}(known after apply){self._forces(diff)}"
            case Body():
                return self._body(diff, view)
            case Entries():
                return self._enclose("{}", self._entries(diff, view), diff, view)
            case Elements():
                return self._enclose("[]", self._elements(diff, view), diff, view)
            case Sensitive(is_block=True):
                lead = self.lead(view.depth)
                return (
                    f"{{{self._forces(diff)}\n"
                    f"{lead}  # At least one attribute in this block is (or was) sensitive,\n"
                    f"{lead}  # so its contents will not be displayed.\n{lead}}}"
                )
            case Sensitive():
                return f"(sensitive value){self._ending(diff, view)}"
            case WriteOnly():
                return f"(write-only attribute){self._ending(diff, view)}"
            case Retyped():
                bare = view._replace(bare=True)
                return self.text(diff.before, bare) + self._arrow + self.text(diff.after, bare)

    def _line(self, label: str, diff: Diff, view: View, end: str = "") -> str:
        line = f"{self.lead(view.depth, diff.action)}{label}{self.text(diff, view)}{end}\n"
        return self._warning(diff, view) + line if type(diff) is Sensitive else line

    def _warning(self, diff: Sensitive, view: View) -> str:
        if diff.was == diff.stays or diff.value_action in (Action.CREATE, Action.DELETE):
            return ""
        subject = "block" if diff.is_block else "attribute value"
        first, second = (
            ("will no longer be marked as sensitive", "after applying this change.")
            if diff.was
            else (
                "will be marked as sensitive and will not",
                "display in UI output after applying this change.",
            )
        )
        if diff.value_action is Action.NOOP and not diff.is_block:
            second += " The value is unchanged."
        lead = INDENT * view.depth + "  # "
        return f"{lead}{self.style.paint('Warning', Ink.YELLOW)}: this {subject} {first}\n{lead}{second}\n"

    def _hidden(self, count: int, noun: str, view: View) -> str:
        if not count:
            return ""
        note = self.style.paint(f"# ({counted(count, f'unchanged {noun}')} hidden)", Ink.GRAY)
        return f"{self.lead(view.depth)}{note}\n"

    def _forces(self, diff: Diff) -> str:
        return " " + self.style.paint("# forces replacement", Ink.RED) if diff.forces_replacement else ""

    def _to_null(self, diff: Diff, view: View) -> str:
        return (
            " " + self.style.paint("-> null", Ink.GRAY)
            if diff.action is Action.DELETE and not view.bare
            else ""
        )

    def _ending(self, diff: Diff, view: View) -> str:
        return self._to_null(diff, view) + self._forces(diff)

    def _enclose(self, brackets: str, lines: Iterator[str], diff: Entries | Elements, view: View) -> str:
        if not diff.parts:
            return brackets + self._ending(diff, view)
        closing = f"{self.lead(view.depth)}{brackets[1]}{self._to_null(diff, view)}"
        return f"{brackets[0]}{self._forces(diff)}\n{''.join(lines)}{closing}"

    def _body(self, diff: Body, view: View) -> str:
        if not diff.attributes and not diff.blocks:
            return "{}" + self._forces(diff)
        inner = view.inner()
        lines = list(self._attributes(diff.attributes, inner))
        hidden = 0
        for name, blocks in diff.blocks.items():
            shown = [
                (label, block) for label, block in blocks if view.whole or block.action is not Action.NOOP
            ]
            hidden += len(blocks) - len(shown)
            if shown and diff.attributes:
                lines.append("\n")
            for label, block in shown:
                header = f"{name} " if label is None else f"{name} {quoted(label)} "
                lines.append(self._line(header, block, inner))
        if hidden:
            lines.append("\n" + self._hidden(hidden, "block", inner))
        return f"{{{self._forces(diff)}\n{''.join(lines)}{self.lead(view.depth)}}}"

    def _attributes(self, parts: Mapping[str, Diff], view: View) -> Iterator[str]:
        names = {key: name_text(key) for key in parts}
        width, hidden = name_width(names), 0
        for key, part in parts.items():
            if key in _IDENTIFYING:
                yield self._line(f"{key:{width}} = ", part, View(view.depth, True, view.bare))
            elif view.whole or part.action is not Action.NOOP:
                yield self._line(f"{names[key]:{width}} = ", part, view)
            else:
                hidden += 1
        yield self._hidden(hidden, "attribute", view)

    def _entries(self, diff: Entries, view: View) -> Iterator[str]:
        if diff.shape in (Shape.OBJECT, Shape.NESTED_OBJECT):
            yield from self._attributes(diff.parts, view.inner(bare=diff.shape is Shape.OBJECT))
            return
        nested = diff.shape is Shape.NESTED_MAP
        inner = view.inner(bare=nested or diff.action is Action.DELETE)
        names = {key: quoted(key) for key in diff.parts}
        width = 0 if nested else name_width(names)
        shown = {
            key: part for key, part in diff.parts.items() if view.whole or part.action is not Action.NOOP
        }
        for key, part in shown.items():
            is_object = isinstance(part, Entries) and part.shape in (Shape.OBJECT, Shape.NESTED_OBJECT)
            yield self._line(f"{names[key].ljust(width)} = ", part, inner, "," if is_object else "")
        yield self._hidden(len(diff.parts) - len(shown), "element", inner)

    def _elements(self, diff: Elements, view: View) -> Iterator[str]:
        inner, context = view.inner(bare=True), view.inner(whole=True)
        in_order = diff.shape is Shape.LIST
        changed = [part.action is not Action.NOOP for part in diff.parts]
        hidden = 0
        for index, part in enumerate(diff.parts):
            if not (
                view.whole or changed[index] or (in_order and any(changed[max(index - 1, 0) : index + 2]))
            ):
                hidden += 1
                continue
            if in_order:
                yield self._hidden(hidden, "element", inner)
                hidden = 0
            yield self._line("", part, inner if changed[index] else context, ",")
        yield self._hidden(hidden, "element", inner)

    def _scalar(self, diff: Scalar, view: View) -> str:
        before, after = diff.before, diff.after
        if _may_be_long(before) or _may_be_long(after):
            old, new = (embedded_json(side, _MAX_DEPTH - view.depth) for side in (before, after))
            if diff.action is Action.UPDATE and (old is None) != (new is None):
                removed, added = (
                    Scalar(Action.DELETE, False, before, NULL),
                    Scalar(Action.CREATE, False, NULL, after),
                )
                return self.text(Retyped(diff.action, False, removed, added), view)
            if old or new:
                return self._json(diff, Pair(old or NULL, new or NULL), view)
            if _has_lines(before) or _has_lines(after):
                return self._heredoc(diff, view)
        if diff.action is Action.UPDATE:
            return self._literal(before) + self._arrow + self._literal(after) + self._forces(diff)
        shown = after if diff.action is Action.CREATE else before
        return self._literal(shown) + (self._forces(diff) if shown.is_null else self._ending(diff, view))

    def _literal(self, value: Value) -> str:
        if value.is_null:
            return self.style.paint("null", Ink.GRAY)
        if value.type is STRING:
            return quoted(value.data)
        if value.type is BOOL:
            return "true" if value.data else "false"
        return value.data if isinstance(value.data, str) else number_text(value.data)

    def _json(self, diff: Scalar, documents: Pair, view: View) -> str:
        inside = compare_untyped(documents)
        cosmetic = diff.action is Action.UPDATE and inside.action is Action.NOOP
        text = self.text(inside, view.inner(bare=True, whole=cosmetic))
        opening, closing = "", self._forces(diff)
        if cosmetic:
            opening, closing = f" # whitespace changes{' force replacement' * diff.forces_replacement}", ""
        if "\n" not in text:
            return f"jsonencode({text}){opening}{closing}"
        action = inside.action if diff.action is Action.UPDATE else Action.NOOP
        return (
            f"jsonencode({opening}\n{self.lead(view.depth + 1, action)}{text}{closing}\n"
            f"{self.lead(view.depth)}){self._to_null(diff, view)}"
        )

    def _heredoc(self, diff: Scalar, view: View) -> str:
        before, after = self._text_lines(diff.before), self._text_lines(diff.after)
        if diff.action is Action.UPDATE:
            signed = list(_edits(before, after))
        else:
            signed = [(Action.NOOP, line) for line in (before if diff.action is Action.DELETE else after)]
        lines = "".join([f"{self.lead(view.depth + 1, action)}{line}\n" for action, line in signed])
        return f"<<-EOT{self._forces(diff)}\n{lines}{self.lead(view.depth)}EOT{self._to_null(diff, view)}"

    def _text_lines(self, value: Value) -> list[str]:
        if _has_lines(value):
            return harmless(value.data.strip()).split("\n")
        return [self._literal(value) if value.is_null else harmless(value.data)]


def _has_lines(value: Value) -> bool:
    return type(value.data) is str and "\n" in value.data


def _may_be_long(value: Value) -> bool:
    return type(value.data) is str and ("\n" in value.data or value.data.startswith(("{", "[")))


def _edits(before: list[str], after: list[str]) -> Iterator[tuple[Action, str]]:
    for old, new in align(before, after):
        if old is not None and new is not None and before[old] == after[new]:
            yield Action.NOOP, before[old]
            continue
        if old is not None:
            yield Action.DELETE, before[old]
        if new is not None:
            yield Action.CREATE, after[new]
