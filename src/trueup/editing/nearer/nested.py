"""Writes nested blocks as `dynamic` ones, so that a variable can say which of them there are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trueup import schema
from trueup.base.diagnostics import Source
from trueup.hcl.syntax.tree import Block
from trueup.hcl.writing.format import format_source
from trueup.hcl.writing.write import quote
from trueup.schema import Nesting
from trueup.values.likeness import is_empty
from trueup.values.paths import parts
from trueup.values.types import Type
from trueup.values.value import Value, object_of, tuple_of

_FEW_ARGUMENTS = 6


class Member(NamedTuple):
    """An argument of some new blocks, or a kind of block in them."""

    name: str
    is_required: bool
    members: tuple[Member, ...] | None = None
    """Those of a block. None for an argument."""
    type: str = ""
    """That of an argument, as code."""


def block_settings(shape: schema.Block, content: Value) -> Value:
    """A block as a variable holds it, with a list for each kind of block that is in it."""
    settings = {}
    for name, item in parts(content).items():
        if (nested := shape.blocks.get(str(name))) and item.is_present:
            if nested.nesting is Nesting.MAP and not is_empty(item):
                raise ValueError("blocks with labels can't come from a list")
            is_single = nested.nesting in (Nesting.SINGLE, Nesting.GROUP)
            if blocks := [item] if is_single else list(parts(item).values()):
                settings[str(name)] = tuple_of([block_settings(nested.block, block) for block in blocks])
        elif not item.is_null:
            settings[str(name)] = item
    return object_of(settings)


def members_of(shape: schema.Block, blocks: Sequence[Value]) -> tuple[Member, ...]:
    """All that any of these `block_settings` have, the arguments first.

    A small block takes all of its arguments, so that the variable serves for the next such block too.
    """
    arguments = [
        name
        for name, one in shape.attributes.items()
        if (one.required or one.optional) and not one.deprecated
    ]
    is_small = len(arguments) <= _FEW_ARGUMENTS and all(
        "any" not in _type_code(shape.attributes[name].type) for name in arguments
    )
    members = []
    for name in dict.fromkeys([*arguments * is_small, *(str(key) for one in blocks for key in parts(one))]):
        given = [parts(block)[name] for block in blocks if name in parts(block)]
        member = Member(name, name in shape.attributes and shape.attributes[name].required)
        if nested := shape.blocks.get(name):
            inner = [block for listed in given for block in parts(listed).values()]
            member = member._replace(members=members_of(nested.block, inner))
        else:
            member = member._replace(type=_type_code(shape.attributes[name].type))
        members.append(member)
    return tuple(sorted(members, key=lambda member: member.members is not None))


def list_type(members: Sequence[Member]) -> str:
    """The type of a variable that holds a list of `block_settings`."""
    items = []
    for name, is_required, inner, type in members:
        code, default = (type, "") if inner is None else (list_type(inner), ", []")
        items.append(f"{name} = {code if is_required else f'optional({code}{default})'}")
    if len(items) < 2 and not any(member.members for member in members):
        return f"list(object({{ {items[0]} }}))" if items else "list(object({}))"
    lines = "".join(f"{item}\n" for item in items)
    return format_source(Source("", f"type = list(object({{\n{lines}}}))")).removeprefix("type = ").rstrip()


def _type_code(type: Type) -> str:
    if type.is_collection:
        return f"{type.kind.value}({_type_code(type.element)})"
    return str(type) if type.is_primitive else "any"


def dynamic_code(name: str, collection: str, members: Sequence[Member]) -> str:
    """A block for each element of a collection of `block_settings`."""
    return format_source(Source("", "\n".join(_dynamic_lines(name, collection, members))))


def _dynamic_lines(name: str, collection: str, members: Sequence[Member]) -> Iterator[str]:
    yield from (f"dynamic {quote(name)} {{", f"for_each = {collection}")
    yield "content {" if members else "content {}"
    for member in members:
        code = f"{name}.value.{member.name}"
        if member.members is None:
            yield f"{member.name} = {code}"
        else:
            yield from _dynamic_lines(member.name, code, member.members)
    yield from ("}", "}") if members else "}"


def switched_text(block: Block, condition: str) -> str:
    """What takes a block's place in its file, so that it is there only if a condition holds."""
    span, file = block.span, block.span.source.text
    margin = file[file.rfind("\n", 0, span.start) + 1 : span.start]
    newline = "\r\n" if "\r\n" in file else "\n"
    first, *rest = span.text.removeprefix(block.type).split(newline)
    lines = [
        f"dynamic {quote(block.type)} {{",
        f"{margin}  for_each = {f'({condition})' if '?' in condition else condition} ? [1] : []",
        f"{margin}  content{first}",
        *(f"  {line}" if line.strip() else line for line in rest),
        f"{margin}}}",
    ]
    return newline.join(lines)
