"""The parts of a nearer edit: a new variable, its use, and the value that one environment gives it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from trueup.base.diagnostics import Source
from trueup.editing.nearer.own_values import Setting
from trueup.editing.nearer.sites import Site
from trueup.editing.origins.edits import CodeEdit, InFile, NewItem, Place
from trueup.editing.origins.goals import Goal, patched
from trueup.editing.origins.writing import inline_code, value_code
from trueup.editing.rewrite import Rewrite
from trueup.hcl.syntax.tree import Expr, NativeBody
from trueup.hcl.writing.format import format_source
from trueup.hcl.writing.write import quote
from trueup.run.root import Root
from trueup.values.value import NULL, Value


@dataclass(frozen=True)
class Moved(Goal):
    """The goal of an edit to shared code, which is to be met nearer by instead."""

    edit: CodeEdit | None = None

    @classmethod
    def of(cls, edit: CodeEdit) -> Moved:
        # Its one step stands for the edit's spot, so that two edits clash here if they would have there.
        return cls((str(hash(edit.spot)),), edit=edit)


@dataclass(frozen=True)
class Shared:
    """An expression that other environments read too."""

    site: Site
    takes_keys: bool = False
    """Whether it stays as it is, with more keys merged over it."""

    def own_value(self, root: Root, goals: Sequence[Goal]) -> Value:
        edits = [goal.edit for goal in goals if isinstance(goal, Moved) and goal.edit]
        if not self.takes_keys:
            return self.site.value_after(root, edits)
        return patched(NULL, [goal.under(p.key) if isinstance(p, NewItem) else goal for p, goal in edits])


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
        rewrite.append_block(self.file, format_source(Source("", code)))


@dataclass(frozen=True)
class Use(InFile):
    """A new variable, in place of an expression or merged over it."""

    expr: Expr = field(compare=False)
    name: str
    is_merged: bool

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        if self.is_merged:
            self.editor(rewrite).surround(self.expr, "merge(", f", var.{self.name})")
        else:
            self.editor(rewrite).replace(self.expr, f"var.{self.name}")


@dataclass(frozen=True)
class HandOn(InFile):
    """A new variable, as an argument that is not written yet."""

    body: NativeBody = field(compare=False)
    argument: str
    name: str

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        self.editor(rewrite).set_attribute(self.body, self.argument, f"var.{self.name}")


@dataclass(frozen=True)
class AtCall(InFile):
    """This environment's value, as an argument of a module call."""

    body: NativeBody = field(compare=False)
    argument: str
    shared: Shared

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        value = self.shared.own_value(rewrite.root, goals)
        self.editor(rewrite).set_attribute(self.body, self.argument, value_code(value))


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


@dataclass(frozen=True)
class ByWorkspace(InFile):
    """This workspace's value and the old one, as the branches of a condition."""

    target: Expr | tuple[NativeBody, str] = field(compare=False)
    """An expression to replace, or an argument to add."""
    old: Value = field(compare=False)
    shared: Shared

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        own = inline_code(self.shared.own_value(rewrite.root, goals))
        code = f"terraform.workspace == {quote(rewrite.root.workspace)} ? {own} : {inline_code(self.old)}"
        if isinstance(self.target, Expr):
            self.editor(rewrite).replace(self.target, code)
        else:
            self.editor(rewrite).set_attribute(*self.target, code)
