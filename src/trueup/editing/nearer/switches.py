"""Switches a deleted object off for one environment, where its block has no `count` or `for_each`.

Giving the block a `count` would move the object in every other environment. OpenTofu's
`lifecycle { enabled = ... }` keeps its address, so their plans stay empty. Terraform refuses that argument,
so the caller must know that nobody runs the module with it.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from trueup.config.model import Module
from trueup.editing.nearer.literals import Literal, Shape
from trueup.editing.nearer.naming import object_words, snake_case
from trueup.editing.nearer.places import InCode, Role, Shared, Slot, Use
from trueup.editing.nearer.sites import Site
from trueup.editing.origins.edits import CodeEdit, OldBlock
from trueup.editing.rewrite import Rewrite
from trueup.hcl.syntax.tree import Block, NativeBody

_IN_ONE_WORKSPACE = re.compile(r"(terraform\.workspace) == (.*) \? false : true")


@dataclass(frozen=True)
class _EnabledSlot(Slot):
    def fill(self, rewrite: Rewrite, code: str) -> None:
        assert isinstance(self.target, NativeBody)
        editor, code = rewrite.editor(self.span.source), _IN_ONE_WORKSPACE.sub(r"\1 != \2", code)
        lifecycle = next((block.body for block in self.target.blocks if block.type == "lifecycle"), None)
        if isinstance(lifecycle, NativeBody):
            editor.set_attribute(lifecycle, "enabled", code)
        else:
            editor.append_block(self.target, f"lifecycle {{\n  enabled = {code}\n}}")


@dataclass(frozen=True)
class _Switch(Literal):
    """Its variable says what kind of object it makes: `create_database` would mislead for a firewall rule."""

    def names(self, module: Module) -> list[str]:
        words = self.block.labels if self.block.type == "module" else object_words(self.block)
        return [snake_case(["create", *words])]

    def attribute_names(self, module: Module) -> list[str]:
        return self.names(module)

    @property
    def description(self) -> str:
        words = [*([] if self.block.type == "resource" else [self.block.type]), *self.block.labels]
        return f"Whether to create {'.'.join(words)}"


def removed_block(edits: Sequence[CodeEdit]) -> Block | None:
    """The resource or module call that some edits take out of a file, if that is all and it has no count."""
    place = edits[0].place if len(edits) == 1 else None
    if not isinstance(place, OldBlock) or place.body or not isinstance(place.block.body, NativeBody):
        return None
    return None if "count" in place.block.body.attributes else place.block


def switch_for(site: Site, edits: Sequence[CodeEdit]) -> Literal:
    """What stands in for the edits that remove the block around a site."""
    # The other edits to this block hold the loaded syntax tree, which is not the site's.
    block = removed_block(edits)
    assert block and isinstance(block.body, NativeBody)
    slot = _EnabledSlot(block.span, block.body, "enabled")
    return _Switch(Shared(site, Role.SWITCHES_BLOCK), slot, Shape("bool", "true"), tuple(edits))


def switch_notes(edits: Sequence[CodeEdit]) -> list[str]:
    """What to tell a reviewer, who may know of readers outside the repository."""
    slots = (edit.place.slot for edit in edits if isinstance(edit.place, Use | InCode))
    note = (
        '"enabled" needs OpenTofu 1.11 or later. All that reads the file in this repository is run by that.'
    )
    return [note] if any(isinstance(slot, _EnabledSlot) for slot in slots) else []
