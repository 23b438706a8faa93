"""A root and two modules as data, which stays valid code through any edit or deletion."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.differential.provider import SOURCE

MODULES = ["root", "mid", "leaf"]
"""Each may call those after it."""
MODULE_OUTPUTS = ["first", "last"]
_PREFIXES = {"box": "sim_box.", "lookup": "data.sim_lookup.", "call": "module.", "local": "local."}
_REQUIREMENTS = f'terraform {{\n  required_providers {{\n    sim = {{ source = "{SOURCE}" }}\n  }}\n}}\n'
_PROVIDER = 'provider "sim" {\n  cloud = abspath("cloud")\n}\n'


class Reference(NamedTuple):
    """It counts only while its target stands earlier in the same module, so the code never has a cycle."""

    label: str
    form: str
    """`all` or `one` for a value, `length` for a count, or `block` for the address."""
    attribute: str = "id"


class Line(NamedTuple):
    """An argument or a nested block. `@` stands for the reference."""

    text: str
    reference: Reference | None = None
    in_lifecycle: bool = False


@dataclass
class Block:
    kind: str
    """`box`, `lookup`, `call`, `local` or `output`."""
    label: str
    """It survives renames, and is part of the name of each object."""
    name: str
    repeat: int | list[str] | None = None
    """A count, or the keys of a `for_each`."""
    repeat_like: str | None = None
    """The label of a block whose instances it follows, while that is repeated in the same way."""
    source: str = ""
    lines: dict[str, Line] = field(default_factory=dict)

    @property
    def address(self):
        return _PREFIXES[self.kind] + self.name

    @property
    def indexes(self):
        """What follows the address in each instance's."""
        if self.repeat is None:
            return [""]
        keys = range(self.repeat) if isinstance(self.repeat, int) else self.repeat
        return [f"[{json.dumps(key)}]" for key in keys]


@dataclass
class Module:
    blocks: list[Block] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)
    """`moved`, `removed` and `import` blocks."""

    def of_kind(self, *kinds):
        return [block for block in self.blocks if block.kind in kinds]


def files(modules):
    """The text of the root, and of the modules that it reaches."""
    reached = {"root"}
    for name in MODULES:
        reached |= {call.source for call in modules[name].of_kind("call") if name in reached}
    return {
        "main.tf" if name == "root" else f"{name}/main.tf": _module_text(modules[name], name == "root")
        for name in MODULES
        if name in reached
    }


def addresses(modules, name="root", above=""):
    """Everything that `-target` could name, each with whether it is one instance of a resource."""
    for block in modules[name].of_kind("box", "call"):
        if block.repeat is not None:
            yield above + block.address, False
        for index in block.indexes:
            yield above + block.address + index, block.kind == "box"
            if block.kind == "call":
                yield from addresses(modules, block.source, f"{above}{block.address}{index}.")


def module_instances(modules, name="root", above=""):
    for call in modules[name].of_kind("call"):
        for index in call.indexes:
            yield (address := above + call.address + index)
            yield from module_instances(modules, call.source, f"{address}.")


def _module_text(module, is_root):
    parts = [_REQUIREMENTS, _PROVIDER if is_root else 'variable "prefix" {}\nvariable "given" {}\n']
    earlier = {}
    for block in sorted(module.blocks, key=lambda block: block.kind == "output"):
        parts.append(_block_text(block, earlier, is_root))
        earlier[block.label] = block
    return "".join([*parts, *module.statements])


def _block_text(block, earlier, is_root):
    key = (
        "" if block.repeat is None else "-${count.index}" if isinstance(block.repeat, int) else "-${each.key}"
    )
    name = ("" if is_root else "${var.prefix}") + block.label + key
    body, lifecycle = _repetition(block, earlier), []
    for line in block.lines.values():
        if text := _line_text(line, earlier):
            (lifecycle if line.in_lifecycle else body).append(text)
    if lifecycle:
        body += ["lifecycle {", *(f"  {text}" for text in lifecycle), "}"]
    match block.kind:
        case "box" | "lookup":
            header = 'resource "sim_box"' if block.kind == "box" else 'data "sim_lookup"'
            header, body = f'{header} "{block.name}"', [f'name = "{name}"', *body]
        case "call":
            source = f"./{block.source}" if is_root else f"../{block.source}"
            header, body = f'module "{block.name}"', [f'source = "{source}"', f'prefix = "{name}_"', *body]
            body += [] if "given" in block.lines else ['given = "none"']
        case "local":
            header, body = "locals", [f"{block.name} = {body[0] if body else json.dumps('none')}"]
        case "output":
            header, body = f'output "{block.name}"', body if "value" in block.lines else ['value = "none"']
    return "\n".join([f"{header} {{", *(f"  {text}" for text in body), "}\n"])


def _repetition(block, earlier):
    if block.repeat is None:
        return []
    model = earlier.get(block.repeat_like)
    follows = model and type(model.repeat) is type(block.repeat)
    if isinstance(block.repeat, int):
        return [f"count = {f'length({model.address})' if follows else block.repeat}"]
    return [f"for_each = {model.address if follows else f'toset({json.dumps(block.repeat)})'}"]


def _line_text(line, earlier):
    """None for a line that needs a block which is gone."""
    if line.reference is None:
        return line.text
    target = earlier.get(line.reference.label)
    if line.reference.form == "block":
        can_name = target and (not line.in_lifecycle or (target.indexes and not target.repeat_like))
        return line.text.replace("@", target.address) if can_name else None
    return line.text.replace("@", _value_of(target, line.reference) if target else '"none"')


def _value_of(target, reference):
    if target.kind == "local":
        return target.address
    if target.repeat is None:
        return f'format("%v", {target.address}.{reference.attribute})'
    if reference.form == "length":
        return f"tostring(length({target.address}))"
    if reference.form == "one":
        index = "[0]" if isinstance(target.repeat, int) else '["a"]'
        return f'format("%v", try({target.address}{index}.{reference.attribute}, "none"))'
    if isinstance(target.repeat, int):
        return f"jsonencode({target.address}[*].{reference.attribute})"
    return f"jsonencode([for one in {target.address} : one.{reference.attribute}])"
