"""Reading a block into a frozen struct, whose fields declare the block's keys.

A field without a default is required. One that holds a struct is a nested block, and one that holds
a tuple of them is a block that may repeat. Any other is an argument, read according to its type.
`__post_init__` may raise ValueError to refuse a combination.
"""

from __future__ import annotations

import re
from datetime import timedelta
from os.path import normpath
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

from msgspec import Struct
from msgspec.structs import fields

from trueup.base.diagnostics import Problems, Span, error, suggestion
from trueup.base.durations import parse_seconds
from trueup.config.blocks.body import Parts, Shape, constant
from trueup.config.blocks.meta import duplicate
from trueup.hcl.syntax.tree import Block, Body
from trueup.values.types import NUMBER

R = TypeVar("R")


class Key(Struct, frozen=True):
    """Put in a field's `Annotated` type to say what its name and type don't."""

    name: str | None = None
    minimum: int = 0
    is_label: bool = False
    is_given: bool = False
    """The caller supplies it, and the file can't."""


class DeclaredField(NamedTuple):
    name: str
    written: str
    kind: Any
    """The type, without `| None`, or the type of a tuple's elements."""
    repeats: bool
    required: bool
    key: Key

    @property
    def is_block(self) -> bool:
        return isinstance(self.kind, type) and issubclass(self.kind, Struct)


def read_record(record: type[R], body: Body, folder: Path, **given: Any) -> R:
    """Paths are taken from `folder`. `given` sets the fields that don't come from the body."""
    declared = [
        found for found in declared_fields(record) if not found.key.is_label and not found.key.is_given
    ]
    arguments = [found for found in declared if not found.is_block]
    parts = Shape(
        [found.written for found in arguments if not found.required],
        [found.written for found in arguments if found.required],
        {found.written: len(_labels(found.kind)) for found in declared if found.is_block},
    ).read(body)
    problems = Problems()
    for found in declared:
        with problems.collect():
            if found.written in parts:
                given[found.name] = _read_argument(found, parts, folder)
            elif blocks := parts.all(found.written):
                given[found.name] = _read_blocks(found, parts, blocks, folder)
    problems.raise_if_any()
    try:
        return record(**given)
    except ValueError as problem:
        brace = Span(body.span.source, body.span.start, body.span.start + 1)
        raise error("Invalid settings", str(problem), brace) from None


def declared_fields(record: Any) -> list[DeclaredField]:
    """The keys, labels and nested blocks that a struct declares."""
    hints = get_type_hints(record, include_extras=True)
    found = []
    for field in fields(record):
        kind, key = hints[field.name], Key()
        if get_origin(kind) is Annotated:
            kind, key = get_args(kind)
        if type(None) in get_args(kind):
            kind = get_args(kind)[0]
        if repeats := get_origin(kind) is tuple:
            kind = get_args(kind)[0]
        found.append(DeclaredField(field.name, key.name or field.name, kind, repeats, field.required, key))
    return found


def _labels(record: Any) -> list[str]:
    return [found.name for found in declared_fields(record) if found.key.is_label]


def _read_blocks(field: DeclaredField, parts: Parts, blocks: list[Block], folder: Path) -> Any:
    if not field.repeats:
        parts.one(field.written)
    seen: dict[tuple[str, ...], Block] = {}
    records = []
    for block in blocks:
        first = seen.setdefault(block.labels, block)
        if block.labels and first is not block:
            raise duplicate(
                f"Duplicate {block.type} block", f'"{block.labels[-1]}"', first.header, block.header
            )
        labels = dict(zip(_labels(field.kind), block.labels, strict=True))
        records.append(read_record(field.kind, block.body, folder, **labels))
    return tuple(records) if field.repeats else records[0]


def _read_argument(field: DeclaredField, parts: Parts, folder: Path) -> Any:
    name = field.written
    try:
        if field.repeats:
            return tuple(_from_text(field.kind, text, folder) for text in parts.texts(name))
        if field.kind is bool:
            return parts.flag(name)
        if field.kind is not int:
            return _from_text(field.kind, parts.text(name), folder)
        number = constant(parts[name], NUMBER).data
        if type(number) is not int or number < field.key.minimum:
            raise ValueError(f"Give a whole number, {field.key.minimum} or more.")
        return number
    except ValueError as problem:
        raise error(f'Invalid value for "{name}"', str(problem), parts[name].expr.span) from None


def _from_text(kind: Any, text: str, folder: Path) -> Any:
    if not text or "\0" in text:
        raise ValueError("The text can't be empty or hold a NUL character.")
    if kind is Path:
        return Path(normpath(folder / text))
    if kind is timedelta:
        try:
            return timedelta(seconds=parse_seconds(text))
        except ValueError as wanted:
            raise ValueError(f"Give {wanted}.") from None
    if get_origin(kind) is re.Pattern:
        try:
            return re.compile(text)
        except (re.error, RecursionError, OverflowError) as problem:
            raise ValueError(f"This is not a regular expression: {problem}.") from None
    if get_origin(kind) is Literal and text not in get_args(kind):
        raise ValueError(f"Choose one of {', '.join(get_args(kind))}.{suggestion(text, get_args(kind))}")
    return text
