"""The parts of an `encryption` block, with those of `TF_ENCRYPTION` laid over them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from trueup.base.counting import counted
from trueup.base.diagnostics import Span, error, suggestion
from trueup.config.blocks.merge import Overridden
from trueup.hcl.syntax.tree import Attribute, Block, Body, Content

ALIAS = "encrypted_metadata_alias"

_TOP_LEVEL = {"key_provider": 2, "method": 2, "state": 0, "plan": 0, "remote_state_data_sources": 0}
_REMOTE = {"default": 0, "remote_state_data_source": 1}


@dataclass
class Target:
    """What is to be encrypted, and how."""

    header: Span
    method: Attribute | None = None
    fallbacks: Sequence[Attribute] = ()
    enforced: list[Attribute] = field(default_factory=list)
    """The code and the environment may each insist, and neither can overrule the other."""


@dataclass
class Declarations:
    blocks: dict[str, Block] = field(default_factory=dict)
    """Key providers and methods, by addresses like `method.aes_gcm.main`."""
    aliases: dict[str, Attribute] = field(default_factory=dict)
    targets: dict[tuple[str, ...], Target] = field(default_factory=dict)
    """By block type and label: `state`, `plan`, `default`, and each `remote_state_data_source`."""

    def add(self, body: Body) -> None:
        for block in checked_content(body, (), _TOP_LEVEL).blocks:
            if block.type == "remote_state_data_sources":
                for source in checked_content(block.body, (), _REMOTE).blocks:
                    self._add_target(source, ("method",))
            elif block.labels:
                self._add_block(block)
            else:
                self._add_target(block, ("method", "enforced"))

    def _add_block(self, block: Block) -> None:
        address = ".".join((block.type, *block.labels))
        if base := self.blocks.get(address):
            self.blocks[address] = replace(base, body=Overridden(base.body, block.body))
            return
        self.blocks[address] = block
        # OpenTofu heeds only the alias of the first declaration, and both must look under the same name.
        if alias := block.body.content({}).attributes.get(ALIAS):
            self.aliases[address] = alias

    def _add_target(self, block: Block, arguments: Collection[str]) -> None:
        target = self.targets.setdefault((block.type, *block.labels), Target(block.header))
        attributes, blocks = checked_content(block.body, arguments, {"fallback": 0})
        target.method = attributes.get("method", target.method)
        target.fallbacks = list(_fallbacks(blocks)) or target.fallbacks
        if "enforced" in attributes:
            target.enforced.append(attributes["enforced"])


def checked_content(body: Body, arguments: Collection[str], block_types: Mapping[str, int]) -> Content:
    """The content of a body that may hold only these, and no block twice."""
    content, seen = body.content(block_types), set()
    for name, attribute in content.attributes.items():
        if name not in arguments:
            detail = f'No argument named "{name}" belongs here.{suggestion(name, arguments)}'
            raise error("Unsupported argument", detail, attribute.name_span)
    for block in content.blocks:
        if block.type not in block_types:
            detail = f'No block of type "{block.type}" belongs here.{suggestion(block.type, block_types)}'
            raise error("Unsupported block type", detail, block.header)
        if len(block.labels) != block_types[block.type]:
            detail = f"A {block.type} block takes {counted(block_types[block.type], 'label')}."
            raise error("Wrong number of labels", detail, block.header)
        if (block.type, block.labels) in seen:
            raise error(f"Duplicate {block.type}", "This has been declared already. Keep one.", block.header)
        seen.add((block.type, block.labels))
    return content


def _fallbacks(blocks: Sequence[Block]) -> Iterator[Attribute]:
    while blocks:
        header = blocks[0].header
        attributes, blocks = checked_content(blocks[0].body, ("method",), {"fallback": 0})
        if "method" not in attributes:
            raise error("Missing required argument", 'A fallback block needs a "method".', header)
        yield attributes["method"]
