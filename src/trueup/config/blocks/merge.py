"""Bodies made from other bodies. They stay lazy, since only a schema can tell what JSON means."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from trueup.base.diagnostics import Span, error
from trueup.hcl.syntax.tree import Block, Body, Content, NativeBody


def empty_body(span: Span) -> Body:
    return NativeBody({}, [], span)


def without(body: Body, arguments: Collection[str], block_types: Mapping[str, int]) -> Body:
    rest = _Without(body, arguments, block_types)
    if isinstance(body, NativeBody):
        attributes, blocks = rest.content({})
        return NativeBody(dict(attributes), list(blocks), body.span)
    return rest


class _Without(Body):
    def __init__(self, body: Body, arguments: Collection[str], block_types: Mapping[str, int]) -> None:
        self.body = body
        self.arguments = arguments
        self.block_types = block_types
        self.span = body.span

    def content(self, block_types: Mapping[str, int]) -> Content:
        # A meta-argument stays an argument even if the provider has a block type of that name.
        known = {name: labels for name, labels in block_types.items() if name not in self.arguments}
        attributes, blocks = self.body.content({**known, **self.block_types})
        return Content(
            {name: attribute for name, attribute in attributes.items() if name not in self.arguments},
            [block for block in blocks if block.type not in self.block_types],
        )


class Joined(Body):
    """All that two bodies hold. They may not set the same argument."""

    def __init__(self, first: Body, second: Body) -> None:
        self.first = first
        self.second = second
        self.span = first.span

    def content(self, block_types: Mapping[str, int]) -> Content:
        first, second = self.first.content(block_types), self.second.content(block_types)
        for name, attribute in second.attributes.items():
            if name in first.attributes:
                detail = f'"{name}" is already set at {first.attributes[name].name_span}. Remove one of them.'
                raise error("Duplicate argument", detail, attribute.name_span)
        return Content({**first.attributes, **second.attributes}, [*first.blocks, *second.blocks])


class Overridden(Body):
    """A body whose arguments another replaces one by one, and whose blocks it replaces type by type."""

    def __init__(self, base: Body, override: Body) -> None:
        self.base = base
        self.override = override
        self.span = base.span

    def content(self, block_types: Mapping[str, int]) -> Content:
        base, override = self.base.content(block_types), self.override.content(block_types)
        blocks = self._merge_blocks(list(base.blocks), list(override.blocks))
        return Content({**base.attributes, **override.attributes}, blocks)

    def _merge_blocks(self, base: list[Block], override: list[Block]) -> list[Block]:
        replaced = set(map(_generated_type, override))
        return [block for block in base if _generated_type(block) not in replaced] + override


class OverriddenByName(Overridden):
    """Like `Overridden`, but a nested block is merged into the one with the same type and labels."""

    def _merge_blocks(self, base: list[Block], override: list[Block]) -> list[Block]:
        positions = {(block.type, block.labels): index for index, block in enumerate(base)}
        for block in override:
            index = positions.get((block.type, block.labels))
            if index is None:
                base.append(block)
            else:
                base[index] = replace(base[index], body=Overridden(base[index].body, block.body))
        return base


def _generated_type(block: Block) -> str:
    return block.labels[0] if block.type == "dynamic" and block.labels else block.type
