"""The user's code, and the edits that a history makes to it.

Each instance has a label, such as `r3[0]`. The cloud's object stores it, and no `moved` block changes it.
"""

import json
import re
from dataclasses import dataclass, field

SOURCE = "example.com/acme/cloud"
ADDRESS = re.compile(r'cloud_vm\.(r\d+)(?:_\d+)?(?:\[\\?"?(\w+)\\?"?\])?')

_SHAPES = [None, None, None, 0, 1, 2, 3, ["a"], ["a", "b"], ["b", "c"]]
_MOST_BLOCKS = 5


def label_of(address):
    """A block with no `count` has the label of instance 0, since adding `count` moves it there."""
    block, key = ADDRESS.search(address).groups()
    return f"{block}[{key or 0}]"


@dataclass(eq=False)
class Block:
    number: int
    shape: int | list[str] | None
    """Its `count`, its `for_each`, or neither."""
    create_before_destroy: bool
    uses: list["Block"] = field(default_factory=list)
    waits_for: list["Block"] = field(default_factory=list)
    image: int = 1
    size: int = 1
    moves: int = 0

    def __str__(self):
        return self._address(self.moves)

    def instances(self):
        """From label to address."""
        if self.shape is None:
            return {label_of(str(self)): str(self)}
        keys = range(self.shape) if isinstance(self.shape, int) else self.shape
        addresses = [f"{self}[{json.dumps(key)}]" for key in keys]
        return {label_of(address): address for address in addresses}

    def text(self):
        lines, key = [], "0"
        if isinstance(self.shape, int):
            lines, key = [f"count = {self.shape}"], "${count.index}"
        elif self.shape:
            lines, key = [f"for_each = toset({json.dumps(self.shape)})"], "${each.key}"
        lines += [f'label = "r{self.number}[{key}]"', f"image = {self.image}", f"size = {self.size}"]
        if self.uses:
            lines.append(f"uses = jsonencode([{', '.join(block._ids() for block in self.uses)}])")
        if self.waits_for:
            lines.append(f"depends_on = [{', '.join(map(str, self.waits_for))}]")
        if self.create_before_destroy:
            lines.append("lifecycle { create_before_destroy = true }")
        body = "".join(f"  {line}\n" for line in lines)
        moves = "".join(
            f"moved {{\n  from = {self._address(move)}\n  to = {self._address(move + 1)}\n}}\n"
            for move in range(self.moves)
        )
        return f'resource "cloud_vm" "{str(self).partition(".")[2]}" {{\n{body}}}\n{moves}'

    def _address(self, moves):
        return f"cloud_vm.r{self.number}" + (f"_{moves}" if moves else "")

    def _ids(self):
        return f"{self}.id" if self.shape is None else f"[for vm in {self} : vm.id]"


class Configuration:
    def __init__(self):
        self.blocks = []
        self._added = 0

    def instances(self):
        return {label: address for block in self.blocks for label, address in block.instances().items()}

    def text(self, backend, revision):
        """The revision is an output, so that even a peer's refresh writes the state."""
        return (
            f'terraform {{\n  required_providers {{\n    cloud = {{ source = "{SOURCE}" }}\n  }}\n'
            f'{backend}\n}}\noutput "revision" {{ value = {revision} }}\n'
        ) + "".join(block.text() for block in self.blocks)

    def edit(self, random):
        """Make one edit, and give its kind and a description."""
        kinds = ["add"] * 3 * (len(self.blocks) < _MOST_BLOCKS)
        if len(self.blocks) > 1:
            kinds += ["remove", "update", "replace", "replace", "replace", "reshape", "reshape"]
            kinds += ["depend", "create_before_destroy", "move"]
        kind = random.choice(kinds)
        block = self._add(random) if kind == "add" else random.choice(self.blocks)
        match kind:
            case "remove":
                self.blocks.remove(block)
                for other in self.blocks:
                    other.uses = [used for used in other.uses if used is not block]
                    other.waits_for = [awaited for awaited in other.waits_for if awaited is not block]
            case "update":
                block.size += 1
            case "replace":
                block.image += 1
            case "reshape":
                block.shape = random.choice([shape for shape in _SHAPES if shape != block.shape])
            case "depend":
                self._choose_dependencies(block, random)
            case "create_before_destroy":
                block.create_before_destroy = not block.create_before_destroy
            case "move":
                block.moves += 1
        facts = [] if block.shape is None else [f"of {block.shape}"]
        facts += [f"after {other}" for other in block.uses + block.waits_for]
        facts += ["create_before_destroy"] if block.create_before_destroy else []
        return kind, f"{kind} {block}" + (f" ({', '.join(facts)})" if facts else "")

    def _add(self, random):
        self._added += 1
        block = Block(self._added, random.choice(_SHAPES), random.random() < 0.35)
        self._choose_dependencies(block, random)
        self.blocks.append(block)
        return block

    def _choose_dependencies(self, block, random):
        """Only older blocks qualify, so there is never a cycle."""
        older = [other for other in self.blocks if other.number < block.number]
        block.uses = [other for other in older if random.random() < 0.35]
        block.waits_for = [other for other in older if random.random() < 0.15]
