"""The places in code that can change, and how the goals that meet at each are written there."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from trueup import schema
from trueup.base.diagnostics import Span
from trueup.editing.origins import documents, writing
from trueup.editing.origins.goals import Gap, Goal, patched
from trueup.editing.origins.json_text import respliced
from trueup.editing.origins.likeness import text_of
from trueup.engine.planning.generate import argument_source
from trueup.hcl.syntax.tree import Block, Call, Expr, NativeBody, ObjectExpr, TupleExpr
from trueup.values.value import NULL, Value, tuple_of

if TYPE_CHECKING:
    from trueup.editing.rewrite import Rewrite
    from trueup.hcl.writing.edit import Editor


class Place(ABC):
    """Places that are equal are written once, with all their goals."""

    @property
    @abstractmethod
    def file(self) -> str: ...

    @abstractmethod
    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None: ...

    def obstacle(self, rewrite: Rewrite) -> str | None:
        is_json = self.file.endswith(".json")
        return rewrite.obstacle(self.file) or (f"{self.file} is in the JSON syntax" if is_json else None)


class CodeEdit(NamedTuple):
    place: Place
    goal: Goal = Goal(())

    @property
    def spot(self) -> object:
        """Two edits with the same spot and different goals can't both be made."""
        adds = self.goal.path and isinstance(self.goal.path[-1], Gap)
        return self.place, self.goal.path, self.goal.value if adds else None


@dataclass(frozen=True)
class InFile(Place):
    span: Span

    @property
    def file(self) -> str:
        return self.span.source.name

    def editor(self, rewrite: Rewrite) -> Editor:
        return rewrite.editor(self.span.source)


@dataclass(frozen=True)
class Replacement(InFile):
    expr: Expr
    old: Value = field(compare=False)

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        value = writing.replacement_value(writing.without_unset(self.old), goals)
        self.editor(rewrite).replace(
            self.expr, writing.linked(writing.replacement_code(self.expr, value), goals)
        )


@dataclass(frozen=True)
class JsonValue(InFile):
    """A variable's whole value in a JSON variables file."""

    old: Value = field(compare=False)

    def obstacle(self, rewrite: Rewrite) -> str | None:
        return rewrite.obstacle(self.file)

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        rewrite.splice(self.span, respliced(self.span.text, writing.replacement_value(self.old, goals)))


@dataclass(frozen=True)
class FileText(InFile):
    """All of a file that the code reads with `file`."""

    def obstacle(self, rewrite: Rewrite) -> str | None:
        return rewrite.obstacle(self.file)

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        texts = {text_of(goal.value) or "" for goal in goals if not goal.path}
        if inside := [goal for goal in goals if goal.path]:
            texts.add(documents.rewritten(self.span.text, inside))
        if len(texts) > 1:
            raise ValueError(f"two edits want different things of {self.file}")
        rewrite.replace_text(self.span.source, texts.pop())


@dataclass(frozen=True)
class Redirection(InFile):
    """A reference that is to lead somewhere else."""

    expr: Expr
    code: str = field(compare=False)

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        self.editor(rewrite).replace(self.expr, self.code)


@dataclass(frozen=True)
class Argument(InFile):
    """One that is not there yet, or whose whole value is to go."""

    body: NativeBody
    name: str
    default: Value = field(default=NULL, compare=False)

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        value = writing.goal_value(self.default, goals)
        if value.is_null and self.name in self.body.attributes:
            self.editor(rewrite).remove_attribute(self.body, self.name)
        else:
            self.editor(rewrite).set_attribute(
                self.body, self.name, writing.linked(argument_source(value), goals)
            )


@dataclass(frozen=True)
class NewItem(InFile):
    node: ObjectExpr
    key: str
    default: Value = field(compare=False)

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        write = writing.value_code if "\n" in self.span.text else writing.inline_code
        code = writing.linked(write(writing.goal_value(self.default, goals)), goals)
        self.editor(rewrite).set_item(self.node, self.key, code)


@dataclass(frozen=True)
class OldItem(InFile):
    node: ObjectExpr
    key: str

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        self.editor(rewrite).remove_item(self.node, self.key)


@dataclass(frozen=True)
class NewElement(InFile):
    node: TupleExpr
    before: int | None
    value: Value

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        code = writing.linked(writing.value_code(self.value), goals)
        self.editor(rewrite).insert_element(self.node, code, self.before)


@dataclass(frozen=True)
class OldElement(InFile):
    node: TupleExpr
    position: int

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        self.editor(rewrite).remove_element(self.node, self.position)


@dataclass(frozen=True)
class Overlay(InFile):
    """Keys laid over a map with `merge`."""

    expr: Expr

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        keys = writing.inline_code(patched(NULL, goals))
        if isinstance(self.expr, Call) and self.expr.name == "merge" and not self.expr.expand_last:
            self.editor(rewrite).surround(self.expr.arguments[-1], "", f", {keys}")
        else:
            self.editor(rewrite).surround(self.expr, "merge(", f", {keys})")


@dataclass(frozen=True)
class Extension(InFile):
    """Elements joined to a list with `concat`, or to a set with `setunion`."""

    expr: Expr
    function: str

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        elements = writing.linked(writing.inline_code(tuple_of([goal.value for goal in goals])), goals)
        if isinstance(self.expr, Call) and self.expr.name == self.function and not self.expr.expand_last:
            self.editor(rewrite).surround(self.expr.arguments[-1], "", f", {elements}")
        else:
            self.editor(rewrite).surround(self.expr, f"{self.function}(", f", {elements})")


@dataclass(frozen=True)
class NewBlock(InFile):
    body: NativeBody
    header: str
    content: Value
    shape: schema.Block = field(compare=False)
    before: Block | None = None

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        value = patched(self.content, [goal for goal in goals if goal.path])
        code = writing.linked(writing.block_code(self.header, self.shape, value), goals)
        if self.before:
            self.editor(rewrite).insert_block(self.before, code)
        else:
            self.editor(rewrite).append_block(self.body, code)


@dataclass(frozen=True)
class OldBlock(InFile):
    block: Block
    body: NativeBody | None = None
    """None at the top of a file."""

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        if self.body:
            self.editor(rewrite).remove_block(self.body, self.block)
        else:
            rewrite.remove_block(self.block)


@dataclass(frozen=True)
class Appendix(Place):
    """A block for the end of a file, which may be a new one."""

    name: str
    code: str

    @property
    def file(self) -> str:
        return self.name

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        rewrite.append_block(self.name, self.code)
