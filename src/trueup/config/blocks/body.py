"""Reading a block's arguments and nested blocks against the set that its kind declares."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from trueup.base.diagnostics import Problems, Span, TrueupError, error, suggestion
from trueup.config.blocks.merge import without
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.tree import Attribute, Block, Body, Expr
from trueup.values.convert import ConversionError, convert
from trueup.values.types import BOOL, STRING, Type, list_type
from trueup.values.value import Value


@dataclass(frozen=True)
class Shape:
    """What one kind of block may hold."""

    optional: Collection[str] = ()
    required: Collection[str] = ()
    blocks: Mapping[str, int] = field(default_factory=dict)
    """Each type of nested block, with its number of labels."""

    @property
    def arguments(self) -> tuple[str, ...]:
        return *self.required, *self.optional

    def read(self, body: Body) -> Parts:
        """Everything in a body, refusing whatever isn't declared."""
        problems = Problems()
        attributes, blocks = body.content(self.blocks)
        for attribute in attributes.values():
            if attribute.name not in self.arguments:
                problems.add(self._unsupported_argument(attribute))
        for block in blocks:
            if block.type not in self.blocks:
                problems.add(self._unsupported_block(block))
        parts = Parts(attributes, list(blocks))
        self._check(parts, body, problems)
        return parts

    def split(self, body: Body) -> tuple[Parts, Body]:
        """What is declared, and a body with the rest, for someone else to read."""
        attributes, blocks = body.content(self.blocks)
        names = self.arguments
        parts = Parts(
            {name: attributes[name] for name in names if name in attributes},
            [block for block in blocks if block.type in self.blocks],
        )
        self._check(parts, body, Problems())
        return parts, without(body, names, self.blocks) if parts.attributes or parts.blocks else body

    def _check(self, parts: Parts, body: Body, problems: Problems) -> None:
        for name in self.required:
            if name not in parts:
                problems.add(missing_argument(name, body))
        for block in parts.blocks:
            wanted = self.blocks.get(block.type)
            if wanted is not None and wanted != len(block.labels):
                problems.add(_wrong_labels(block, wanted))
        problems.raise_if_any()

    def _unsupported_argument(self, attribute: Attribute) -> TrueupError:
        name = attribute.name
        if attribute.span.source.name.endswith(".json"):
            detail = f'No argument or block is named "{name}" here.{self._nearest(name)}'
            return error("Extraneous JSON object property", detail, attribute.name_span)
        is_block = name in self.blocks
        hint = f' Write it as a block, with no "=": {name} {{ ... }}' if is_block else self._nearest(name)
        detail = f'An argument named "{name}" is not expected here.{hint}'
        return error("Unsupported argument", detail, attribute.name_span)

    def _unsupported_block(self, block: Block) -> TrueupError:
        name = block.type
        is_argument = name in self.arguments
        hint = f' Write it as an argument, with "=": {name} = ...' if is_argument else self._nearest(name)
        detail = f'Blocks of type "{name}" are not expected here.{hint}'
        return error("Unsupported block type", detail, block.header)

    def _nearest(self, name: str) -> str:
        return suggestion(name, [*self.arguments, *self.blocks])


@dataclass(frozen=True)
class Parts:
    """A body's contents, checked against a `Shape`. The typed getters take only constants."""

    attributes: Mapping[str, Attribute]
    blocks: list[Block]

    def __contains__(self, name: str) -> bool:
        return name in self.attributes

    def __getitem__(self, name: str) -> Attribute:
        return self.attributes[name]

    def expr(self, name: str) -> Expr | None:
        return self[name].expr if name in self else None

    def text(self, name: str, default: str = "") -> str:
        return str(constant(self[name], STRING).data) if name in self else default

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(constant(self[name], BOOL).data) if name in self else default

    def texts(self, name: str) -> tuple[str, ...]:
        if name not in self:
            return ()
        items = constant(self[name], list_type(STRING)).data
        if not all(item.is_present for item in items):
            raise _unsuitable(self[name], "its elements must not be null")
        return tuple(item.data for item in items)

    def all(self, block_type: str) -> list[Block]:
        return [block for block in self.blocks if block.type == block_type]

    def one(self, block_type: str) -> Block | None:
        """The block of a type that may appear at most once."""
        found = self.all(block_type)
        if len(found) > 1:
            detail = f'Only one "{block_type}" block is allowed here. The first is at {found[0].header}.'
            raise error(
                f"Duplicate {'escaping' if block_type == '_' else block_type} block", detail, found[1].header
            )
        return found[0] if found else None


def constant(attribute: Attribute, type: Type) -> Value:
    """An argument's value, which must be known, not null, and convertible to the type."""
    value = evaluate(attribute.expr, None)
    try:
        value = convert(value, type)
    except ConversionError as problem:
        raise _unsuitable(attribute, str(problem)) from None
    if not value.is_present:
        raise _unsuitable(attribute, "it must not be null" if value.is_null else "it is not known yet")
    return value


def only_arguments(body: Body) -> Mapping[str, Attribute]:
    """The arguments, whatever their names, of a body that may not hold blocks."""
    attributes, blocks = body.content({})
    if blocks:
        name = blocks[0].type
        detail = f'Blocks are not allowed here. To set an argument, write "=" after its name: {name} = ...'
        raise error(f'Unexpected "{name}" block', detail, blocks[0].header)
    return attributes


def missing_argument(name: str, body: Body) -> TrueupError:
    source, start, end = body.span
    # The peers point at the opening brace of a native block, and at the closing one of a JSON object.
    brace = max(end - 1, start) if source.name.endswith(".json") else start
    detail = f'The argument "{name}" is required, but no definition was found.'
    return error("Missing required argument", detail, Span(source, brace, min(brace + 1, end)))


def _unsuitable(attribute: Attribute, reason: str) -> TrueupError:
    detail = f'Unsuitable value for "{attribute.name}": {reason}.'
    return error("Unsuitable value type", detail, attribute.expr.span)


def _wrong_labels(block: Block, wanted: int) -> TrueupError:
    names = {0: [], 1: ["name"]}.get(wanted, ["type", "name"])
    form = " ".join([block.type, *(f'"{name.upper()}"' for name in names), "{ ... }"])
    detail = f"Write this block as: {form}"
    if len(block.labels) > wanted:
        return error(f"Extraneous label for {block.type}", detail, block.label_spans[wanted])
    return error(f"Missing {names[len(block.labels)]} for {block.type}", detail, block.header)
