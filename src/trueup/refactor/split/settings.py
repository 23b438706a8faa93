"""The `terraform` blocks and the `trueup.hcl` of each root, and the data source that joins the two."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from trueup.base.diagnostics import Source, error
from trueup.base.workdir import Workdir
from trueup.config.files import Files
from trueup.config.loading.requirements import provider_requirements
from trueup.engine.graph.nodes import ResourceNode
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.parser import parse_body
from trueup.hcl.syntax.references import subexpressions
from trueup.hcl.syntax.tree import Block, NativeBody
from trueup.hcl.writing.edit import Edit, Editor, apply_edits
from trueup.hcl.writing.format import format_source
from trueup.hcl.writing.write import quote, value_source
from trueup.refactor.split.items import Inventory, Item, attributes_in, native, owner
from trueup.refactor.split.location import is_credential
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.state.backends.choice import BackendChoice
from trueup.values import json
from trueup.values.types import STRING

_PATH_SETTINGS = ("paths", "after", "var_files")


class SettingsBlock:
    """Edits one `terraform` block."""

    def __init__(self, block: Block) -> None:
        self._span = block.span
        source = Source(block.span.source.name, block.span.text)
        self._body = native(parse_body(source).blocks[0])
        self._editor = Editor(source)

    def edit(self) -> Edit:
        return Edit(self._span, self._editor.text())

    def require_only(self, names: Collection[str]) -> None:
        for block in self._blocks("required_providers"):
            unneeded = [name for name in native(block).attributes if name not in names]
            if len(unneeded) == len(native(block).attributes):
                self._editor.remove_block(self._body, block)
                continue
            for name in unneeded:
                self._editor.remove_attribute(native(block), name)
        for block in self._blocks("provider_meta"):
            if block.labels[0] not in names:
                self._editor.remove_block(self._body, block)

    def point_at(self, old: BackendChoice, new: BackendChoice) -> None:
        """What `-backend-config` gave is written out, since the same flags would lead to the old state."""
        for body in map(native, self._blocks("backend")):
            for name in body.attributes:
                if name not in new.settings or is_credential(name, None):
                    self._editor.remove_attribute(body, name)
            for name, value in new.settings.items():
                if name not in body.attributes or value != old.settings.get(name):
                    self._editor.set_attribute(body, name, _source(value))

    def decrypt(self, data_source: str) -> None:
        """Both states have the same keys, which a `terraform_remote_state` has to be told of."""
        for body in map(native, self._blocks("encryption")):
            for state in _blocks(body, "state"):
                if method := native(state).attributes.get("method"):
                    code = (
                        f"remote_state_data_source {quote(data_source)} {{\n"
                        f"  method = {method.expr.span.text}\n}}"
                    )
                    if sources := _blocks(body, "remote_state_data_sources"):
                        self._editor.append_block(native(sources[0]), code)
                    else:
                        inner = code.replace("\n", "\n  ")
                        self._editor.append_block(body, f"remote_state_data_sources {{\n  {inner}\n}}")

    def _blocks(self, type: str) -> list[Block]:
        return _blocks(self._body, type)


def providers_used(inventory: Inventory, items: Collection[Item]) -> set[str]:
    """Their local names."""
    module = inventory.module
    sources = {
        node.provider.node.address.source
        for node in inventory.graph.nodes
        if isinstance(node, ResourceNode) and owner(node) in items
    }
    for name, called in inventory.config.children.items():
        sources.update(provider_requirements(called) if Item("module", name) in items else ())
    names = {name for name, required in module.required_providers.items() if required.source in sources}
    for entry, item in inventory.items.items():
        if item in items:
            names.update(re.findall(r"provider::([\w-]+)::", entry.span.text))
            names.update(item.name.split(".")[:1] if item.kind == "provider" else ())
    return names


def refuse_overridden_backend(inventory: Inventory) -> None:
    blocks = [
        block
        for file in inventory.files
        for settings in file.blocks_of_type("terraform")
        for block in settings.body.content({"backend": 1}).blocks
        if block.type in ("backend", "cloud")
    ]
    if len(blocks) > 1:
        detail = "An override file replaces the backend, so there are two states to point at. Keep one block."
        raise error("Can't split with an overridden backend", detail, blocks[1].header)


def data_source_block(
    name: str, backend: str, config: Mapping[str, Any], workspace: str, nulls: Collection[str]
) -> str:
    lines = [f'data "terraform_remote_state" {quote(name)} {{', f"backend = {quote(backend)}"]
    if workspace != DEFAULT_WORKSPACE:
        lines.append("workspace = terraform.workspace")
    lines += ["", f"config = {_source(config)}"]
    if nulls:
        lines += ["", "# A state leaves out the outputs that are null."]
        lines.append(f"defaults = {_source(dict.fromkeys(nulls))}")
    return format_source(Source(name, "\n".join([*lines, "}\n"])))


def rebased_settings(file: Path, folder: Path) -> str:
    """The text of a `trueup.hcl` for another folder."""
    source = Files(Workdir(file.parent, {}, file.parent)).peek(file.name)

    def edits() -> Iterator[Edit]:
        for attribute in (each for block in parse_body(source).blocks for each in attributes_in(block)):
            for expr in subexpressions(attribute.expr):
                if isinstance(expr, tree.Literal) and expr.value.type is STRING and expr.span.text[0] == '"':
                    path = file.parent / expr.value.data
                    is_path = attribute.name in _PATH_SETTINGS or (
                        attribute.name == "command" and os.path.exists(path)
                    )
                    if is_path and not os.path.isabs(expr.value.data):
                        yield Edit(expr.span, quote(os.path.relpath(path, folder)))

    return apply_edits(source, edits())


def _blocks(body: NativeBody, type: str) -> list[Block]:
    return [block for block in body.blocks if block.type == type]


def _source(data: object) -> str:
    return value_source(json.from_plain(data))
