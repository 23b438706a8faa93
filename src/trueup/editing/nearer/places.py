"""The parts of a nearer edit: a new variable, its use, and the value that one environment gives it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import ClassVar

from trueup.base.diagnostics import Source, Span
from trueup.editing.nearer.nested import Member, block_settings, dynamic_code, switched_text
from trueup.editing.nearer.own_values import Setting
from trueup.editing.nearer.sites import Site
from trueup.editing.nearer.templates import changed_setting
from trueup.editing.nearer.wording import Wording
from trueup.editing.origins import writing
from trueup.editing.origins.edits import CodeEdit, InFile, NewBlock, NewElement, NewItem, Place
from trueup.editing.origins.goals import Goal, patched
from trueup.editing.rewrite import Rewrite
from trueup.hcl.syntax.tree import Block, Call, Expr, NativeBody, ObjectExpr
from trueup.hcl.writing.format import format_source
from trueup.hcl.writing.write import quote
from trueup.run.root import Root
from trueup.values.types import STRING
from trueup.values.value import FALSE, NULL, Value, object_of, tuple_of


@dataclass(frozen=True)
class Moved(Goal):
    """The goal of an edit to shared code, which is to be met nearer by instead."""

    edit: CodeEdit | None = None
    keys: tuple[str, ...] = ()
    """Those of the instances that it is for, from the outermost module call inward."""

    @classmethod
    def of(cls, edit: CodeEdit, keys: tuple[str, ...] = ()) -> Moved:
        # Its last step stands for the edit's spot, so that two edits clash here if they would have there.
        return cls((*keys, str(hash(edit.spot))), edit=edit, keys=keys)


class Role(Enum):
    """What an environment's own value does to the shared code."""

    REPLACES = auto()
    ADDS_KEYS = auto()
    ADDS_ELEMENTS = auto()
    ADDS_BLOCKS = auto()
    SWITCHES_BLOCK = auto()
    FILLS_TEMPLATE = auto()


@dataclass(frozen=True)
class Shared:
    """An expression, or a kind of nested block, that other environments read too."""

    site: Site
    role: Role = Role.REPLACES
    members: tuple[Member, ...] = ()
    """Those that each added block has."""

    def own_value(self, root: Root, goals: Sequence[Goal], depth: int = 0) -> Value:
        """What meets the goals, in maps by the keys of their instances."""
        moved = [goal for goal in goals if isinstance(goal, Moved)]
        if len(moved[0].keys) > depth:
            keys = dict.fromkeys(goal.keys[depth] for goal in moved)
            by_key = {key: [goal for goal in moved if goal.keys[depth] == key] for key in keys}
            return object_of({key: self.own_value(root, own, depth + 1) for key, own in by_key.items()})
        edits = [goal.edit for goal in moved if goal.edit]
        if self.role is Role.REPLACES:
            return self.site.value_after(root, edits)
        if self.role is Role.SWITCHES_BLOCK:
            return FALSE
        if self.role is Role.FILLS_TEMPLATE:
            return changed_setting(root, edits).new
        if self.role is Role.ADDS_KEYS:
            return patched(NULL, [goal.under(p.key) if isinstance(p, NewItem) else goal for p, goal in edits])
        return tuple_of(list(map(added_value, edits)))


def added_value(edit: CodeEdit) -> Value:
    """A new element, or the arguments of a new block."""
    if not isinstance(place := edit.place, NewBlock):
        return place.value if isinstance(place, NewElement) else edit.goal.value
    return block_settings(place.shape, patched(place.content, [edit.goal] if edit.goal.path else []))


@dataclass(frozen=True)
class Slot:
    """Where the code for a value goes: at an expression, or into a body under a name."""

    span: Span
    target: Expr | NativeBody = field(compare=False)
    name: str = ""
    """That of the argument or the block, or of the function that adds to the expression."""
    role: Role = Role.REPLACES
    members: tuple[Member, ...] = ()
    block: Block | None = None
    """The one that is switched, or that added blocks go above."""
    wording: Wording = field(default_factory=Wording)

    def fill(self, rewrite: Rewrite, code: str) -> None:
        editor, target = rewrite.editor(self.span.source), self.target
        if isinstance(target, ObjectExpr) and self.role is Role.FILLS_TEMPLATE:
            editor.set_item(target, self.name, code)
        elif isinstance(target, Expr) and self.role is Role.REPLACES:
            editor.replace(target, code)
        elif isinstance(target, Call) and target.name == self.name and not target.expand_last:
            editor.surround(target.arguments[-1], "", f", {code}")
        elif isinstance(target, Expr):
            editor.surround(target, f"{self.name}(", f", {code})")
        elif self.role is Role.REPLACES:
            editor.set_attribute(target, self.name, code)
        elif self.block and self.role is Role.SWITCHES_BLOCK:
            editor.retype(self.block.span, switched_text(self.block, code))
        elif self.block:
            editor.insert_block(self.block, dynamic_code(self.name, code, self.members))
        else:
            editor.append_block(target, dynamic_code(self.name, code, self.members))


@dataclass(frozen=True)
class Declaration(Place):
    """A new variable's block."""

    in_file: str
    name: str
    lines: tuple[str, ...]

    @property
    def file(self) -> str:
        return self.in_file

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        code = "\n".join([f"variable {quote(self.name)} {{", *self.lines, "}"])
        code = format_source(Source("", code))
        source, body = rewrite.parsed(self.file)
        variables = [position for position, block in enumerate(body.blocks) if block.type == "variable"]
        if following := body.blocks[variables[-1] + 1 :] if variables else []:
            rewrite.editor(source).insert_block(following[0], code)
        else:
            rewrite.append_block(self.file, code)


@dataclass(frozen=True)
class OptionalAttributes(InFile):
    """New attributes in a type `map(object({ ... }))`. Each goal's path is a name and its code."""

    variable: NativeBody = field(compare=False)
    node: ObjectExpr = field(compare=False)

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        added = [(str(goal.path[0]), str(goal.path[1])) for goal in goals]
        if "\n" in self.node.span.text:
            for name, code in added:
                self.editor(rewrite).set_item(self.node, name, code)
            return
        items = [*((key.span.text, item.span.text) for key, item in self.node.items), *added]
        lines = "".join(f"{name} = {code}\n" for name, code in items)
        code = format_source(Source("", f"type = map(object({{\n{lines}}}))"))
        editor, code = self.editor(rewrite), code.removeprefix("type = ").rstrip()
        if "\n" in self.variable.span.text:
            editor.set_attribute(self.variable, "type", code)
        else:
            # Adding an argument is what opens up a block of one line.
            editor.remove_attribute(self.variable, "type")
            editor.append_attribute(self.variable, "type", code)


@dataclass(frozen=True)
class Use(Place):
    """Code that reads a new variable."""

    slot: Slot
    code: str

    @property
    def file(self) -> str:
        return self.slot.span.source.name

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        self.slot.fill(rewrite, self.code)


@dataclass(frozen=True)
class InCode(Place):
    """This environment's value, written in code wherever that has `VALUE`."""

    VALUE: ClassVar[str] = "\0"
    slot: Slot
    shared: Shared
    code: str

    @property
    def file(self) -> str:
        return self.slot.span.source.name

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        value, old = self.shared.own_value(rewrite.root, goals), self.shared.site.expr
        if self.code != self.VALUE:
            code = writing.inline_code(value)
        elif old and old.span.text.startswith("<<") and value.type is STRING:
            code = writing.replacement_code(old, value)
        else:
            code = writing.item_code(value, self.slot.span)
        self.slot.fill(rewrite, self.code.replace(self.VALUE, writing.linked(code, goals)))


@dataclass(frozen=True)
class InSetting(Place):
    """This environment's value for a variable of the root."""

    setting: Setting
    name: str
    shared: Shared

    @property
    def file(self) -> str:
        return self.setting.file

    def obstacle(self, rewrite: Rewrite) -> str | None:
        return rewrite.obstacle(self.file)

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        self.setting.write(rewrite, self.name, self.shared.own_value(rewrite.root, goals))
