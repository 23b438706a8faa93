"""The syntax tree, for native and JSON files alike. Every node has the exact span of its text."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import Struct

from trueup.base.diagnostics import Span
from trueup.values.value import Value


# Expressions are structs, since as dataclasses they would add ten milliseconds to every command.
class _Compilable(Struct, eq=False, kw_only=True):
    compiled: Any = None
    """The evaluator's own cache."""


class Expr(_Compilable):
    span: Span


class Literal(Expr):
    """A number, a keyword, a quoted string with nothing to interpolate, or a template's fixed text."""

    value: Value


class Step(NamedTuple):
    """`.name`, with the name as a `str`, or `[key]` with a literal key."""

    key: str | Value
    span: Span


class Reference(Expr):
    """A name and the fixed steps after it, such as `aws_instance.web[0].id`."""

    root: str
    steps: tuple[Step, ...]


class Traversal(Expr):
    """Fixed steps after something that is not a name, such as `f(x).id`."""

    source: Expr
    steps: tuple[Step, ...]


class Index(Expr):
    """`source[key]`, with a key that has to be evaluated."""

    source: Expr
    key: Expr
    brackets: Span


class SplatItem(Expr):
    """Stands for each element in turn, at the far left of a splat's `each`."""


class Splat(Expr):
    source: Expr
    each: Expr
    item: SplatItem


class Call(Expr):
    name: str
    """With its namespace, if any: `provider::aws::arn_parse`."""
    name_span: Span
    arguments: tuple[Expr, ...]
    expand_last: bool


class Unary(Expr):
    operator: str
    operand: Expr


class Binary(Expr):
    operator: str
    left: Expr
    right: Expr


class Conditional(Expr):
    condition: Expr
    if_true: Expr
    if_false: Expr


class Parentheses(Expr):
    inner: Expr


class TupleExpr(Expr):
    items: tuple[Expr, ...]


class ObjectExpr(Expr):
    items: tuple[tuple[Expr, Expr], ...]
    """Keys and values. A bare name as a key is a string `Literal`."""


class For(Expr):
    key_name: str | None
    value_name: str
    collection: Expr
    key: Expr | None
    """None when the result is a tuple."""
    value: Expr
    condition: Expr | None
    grouped: bool


class Template(Expr):
    """A string built from parts: a quoted template, a heredoc, or a branch of a directive."""

    parts: tuple[Expr, ...]


class Interpolation(Expr):
    """A template that is only `${inner}`, and so keeps the inner value's type."""

    inner: Expr


class TemplateJoin(Expr):
    """A `%{ for }` directive: the strings that `items` makes, run together."""

    items: For


class JsonString(Expr):
    """A string in a JSON file. Its place decides whether it is a template, an expression or plain text."""

    text: str
    template: Expr | None = None
    """The text as a template, once something has needed that."""


@dataclass(slots=True, eq=False)
class Attribute:
    name: str
    expr: Expr
    name_span: Span
    span: Span


@dataclass(slots=True, eq=False)
class Block:
    type: str
    labels: tuple[str, ...]
    body: Body
    header: Span
    """The type and the labels."""
    label_spans: tuple[Span, ...]
    span: Span


class Content(NamedTuple):
    attributes: Mapping[str, Attribute]
    blocks: Sequence[Block]


class Body(ABC):
    """What a file holds, or what stands between a block's braces."""

    span: Span
    """With the braces, if it has any."""

    @abstractmethod
    def content(self, block_types: Mapping[str, int]) -> Content:
        """All of the attributes and blocks, expected or not, in the order written.

        JSON can't tell a block from an attribute, so the caller names the block types that it knows,
        each with its number of labels. The native syntax doesn't need them.
        """


class NativeBody(Body):
    def __init__(self, attributes: dict[str, Attribute], blocks: list[Block], span: Span) -> None:
        self.attributes = attributes
        self.blocks = blocks
        self.span = span

    def content(self, block_types: Mapping[str, int]) -> Content:
        return Content(self.attributes, self.blocks)
