"""Which files of a folder make up its module, and the top-level blocks in each."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass

from trueup.base.diagnostics import Problems, error
from trueup.config.blocks.body import Shape
from trueup.config.files import Files
from trueup.hcl.syntax.tree import Block, Body

_NAME = re.compile(
    r"(?P<stem>[^.].*)\.(?P<kind>tf|tofu)(?P<json>\.json)?|[^.].*\.tfquery\.(?:hcl|json)", re.S
)
_SHARED = {"provider": 1, "variable": 1, "locals": 0}
_QUERY_FILE = Shape(blocks=_SHARED | {"list": 2})
_FILE = Shape(
    blocks=_SHARED
    | dict.fromkeys(["terraform", "language", "moved", "removed", "import"], 0)
    | dict.fromkeys(["output", "module", "check"], 1)
    | dict.fromkeys(["resource", "data", "ephemeral", "action"], 2)
)


@dataclass(frozen=True)
class ModuleFile:
    name: str
    body: Body

    @property
    def _shape(self) -> Shape:
        return _QUERY_FILE if self.name.endswith((".tfquery.hcl", ".tfquery.json")) else _FILE

    @property
    def is_override(self) -> bool:
        stem = posixpath.basename(self.name).removesuffix(".json").rpartition(".")[0]
        return stem == "override" or stem.endswith("_override")

    def blocks_of_type(self, type: str) -> list[Block]:
        """These alone, whatever else the file holds."""
        return [block for block in self.body.content(self._shape.blocks).blocks if block.type == type]

    def blocks(self) -> list[Block]:
        shape = self._shape
        parts, rest = shape.split(self.body)
        attributes, blocks = rest.content({})
        for block in blocks:
            if block.type == "required_providers":
                raise error("Invalid required_providers block", "Put it in a terraform block.", block.header)
        return shape.read(self.body).blocks if attributes or blocks else parts.blocks


def module_file_names(files: Files, folder: str, queries: bool = False) -> list[str]:
    """Root-relative and sorted. A `.tofu` file hides the `.tf` file of the same name."""
    names = files.names(folder)
    present = set(names)
    chosen = []
    for match in filter(None, map(_NAME.fullmatch, names)):
        hidden = match["kind"] == "tf" and f"{match['stem']}.tofu{match['json'] or ''}" in present
        if not hidden and (match["kind"] or queries):
            chosen.append(posixpath.normpath(posixpath.join(folder, match[0])))
    return chosen


def parse_folder(files: Files, folder: str, queries: bool, problems: Problems) -> list[ModuleFile]:
    parsed = []
    for name in module_file_names(files, folder, queries):
        with problems.collect():
            parsed.append(ModuleFile(name, files.parse(name)))
    return parsed
