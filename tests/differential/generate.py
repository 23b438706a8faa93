"""Makes a history from a seed."""

import copy
import json
from dataclasses import dataclass, field
from itertools import count
from random import Random

from tests.differential.configuration import (
    MODULE_OUTPUTS,
    MODULES,
    Block,
    Line,
    Module,
    Reference,
    addresses,
)

_ATTRIBUTES = {
    "box": ["id", "id", "id", "revision", "name", "note", "size", "secret"],
    "lookup": ["id", "name"],
    "call": MODULE_OUTPUTS,
    "local": [""],
}
_IGNORED = ["[size]", "[tags]", '[tags["a"]]', "[image]", "[note, rule]", "[disk[0].size]", "[secret]", "all"]
_BY_HAND = [
    r's/"size": [0-9]*, "note"/"size": 77, "note"/',
    r's/"image": [^,]*, "size"/"image": "hand", "size"/',
    r's/"tags": null/"tags": {"a": "hand"}/; s/"tags": {/"tags": {"hand": "x", /',
    r's/"rule": \[\]/"rule": [{"port": 22, "peer": null}]/; s/"port": 80/"port": 81/',
    r's/"disk": .*/"disk": [{"size": 9, "kind": "fast"}]}/',
]
_BUILT_BY_HAND = {"image": None, "size": 1, "note": None, "secret": None, "revision": 1, "tags": None}


@dataclass
class Round:
    modules: dict[str, Module]
    commands: list[str] = field(default_factory=list)
    """Shell commands that change the cloud by hand, or tell it what to refuse."""
    flags: list[str] = field(default_factory=list)


def history(seed):
    return _Author(seed).history()


class _Author:
    def __init__(self, seed):
        self.random = Random(seed)
        self.numbers = count(1)
        self.modules = {name: Module() for name in MODULES}
        self.commands = []

    def history(self):
        for name in reversed(MODULES):
            for _ in range(self.random.randint(3, 6) if name == "root" else self.random.randint(1, 3)):
                self.add_block(name, at_end=True)
            for output in MODULE_OUTPUTS:
                self.add_output(name, output)
        if self.chance(0.15):
            self.refuse()
        rounds = [self.close_round([])]
        edits = [self.change_line] * 5 + [self.add_block, self.remove_block, self.change_repetition] * 2
        edits += [self.rename, self.move_into_module, self.reorder, self.import_box, self.change_output]
        for _ in range(self.random.randint(2, 3)):
            for edit in self.random.choices(edits, k=self.random.randint(1, 6)):
                edit(self.random.choice(["root", *MODULES]))
            for event in (self.change_by_hand, self.refuse):
                while self.chance(0.3):
                    event()
            rounds.append(self.close_round(self.flags(rounds[-1].modules)))
        return rounds

    def close_round(self, flags):
        closed = Round(copy.deepcopy(self.modules), self.commands, flags)
        self.commands = []
        for module in self.modules.values():
            module.statements = [text for text in module.statements if self.chance(0.6)]
        return closed

    def chance(self, share):
        return self.random.random() < share

    def pick(self, name, *kinds):
        blocks = self.modules[name].of_kind(*kinds)
        return self.random.choice(blocks) if blocks else None

    def flags(self, before):
        known = [*addresses(self.modules), *addresses(before)] or [("sim_box.none", True)]

        def naming(flag, choices=known):
            return [f"{flag}={self.random.choice(choices)[0]}" for _ in range(self.random.randint(1, 2))]

        instances = [pair for pair in known if pair[1]] or [("sim_box.none", True)]
        choices = [[]] * 6 + [naming("-target"), naming("-target"), naming("-replace", instances)]
        choices += [["-refresh=false"], ["-refresh-only"], ["-destroy"], naming("-exclude")]
        choices += [["-destroy", *naming("-target")]]
        return self.random.choice(choices)

    def text(self, name, template, share=0.6):
        """A line with a string in it, which is a reference, an argument of the module, or a literal."""
        target = self.pick(name, *_ATTRIBUTES)
        if target and self.chance(share):
            form = self.random.choice(["all", "all", "one", "length"])
            attribute = self.random.choice(_ATTRIBUTES[target.kind])
            return Line(template, Reference(target.label, form, attribute))
        literal = f'"v{self.random.randint(1, 3)}"'
        choices = [literal, literal, f"sensitive({literal})", *(["var.given"] * 2 if name != "root" else [])]
        return Line(template.replace("@", self.random.choice(choices)))

    def naming_block(self, name, template, kinds, in_lifecycle=False):
        target = self.pick(name, *kinds)
        return Line(template, Reference(target.label if target else "", "block"), in_lifecycle)

    def possible_lines(self, name, kind):
        """Each line that a block could have, with how likely a new block is to have it."""
        text, number = self.text, self.random.randint(1, 3)
        depends_on = self.naming_block(name, "depends_on = [@]", ["box", "call", "lookup"])
        if kind == "local":
            return {"value": (1, text(name, "@", 0.9))}
        if kind == "call":
            return {"given": (0.8, text(name, "given = @")), "depends_on": (0.25, depends_on)}
        if kind == "lookup":
            return {"note": (0.6, text(name, "note = @")), "depends_on": (0.3, depends_on)}
        ports = json.dumps(self.random.sample([80, 443, 8080], self.random.randint(0, 3)))
        rules = f'dynamic "rule" {{\n    for_each = {ports}\n    content {{\n      port = rule.value\n'
        trigger = f"replace_triggered_by = [@{self.random.choice(['', '', '.id', '.size'])}]"
        trigger = self.naming_block(name, trigger, ["box"], in_lifecycle=True)
        condition = 'postcondition {\n      condition = self.size < 9\n      error_message = "Large."\n    }'
        return {
            "image": (0.6, text(name, "image = @")),
            "note": (0.5, text(name, "note = @")),
            "size": (0.4, Line(f"size = {number}")),
            "secret": (0.15, text(name, "secret = @", 0.2)),
            "tags": (0.25, text(name, f'tags = {{ a = @, k{number} = "x" }}', 0.3)),
            "rules": (0.2, text(name, rules + "      peer = @\n    }\n  }", 0.4)),
            "rule": (0.15, text(name, f"rule {{\n    port = {number}\n    peer = @\n  }}", 0.4)),
            "disk": (0.2, Line(f"disk {{ size = {number} }}")),
            "disk2": (0.1, text(name, "disk {\n    size = 5\n    kind = @\n  }", 0.3)),
            "depends_on": (0.2, depends_on),
            "first": (0.25, Line("create_before_destroy = true", in_lifecycle=True)),
            "ignore": (0.15, Line(f"ignore_changes = {self.random.choice(_IGNORED)}", in_lifecycle=True)),
            "trigger": (0.12, trigger),
            "condition": (0.1, Line(condition, in_lifecycle=True)),
            "protect": (0.01, Line("prevent_destroy = true", in_lifecycle=True)),
        }

    def repetition(self):
        keys = sorted(self.random.sample("abc", self.random.choice([0, 1, 2, 2, 2])))
        return self.random.choice([None, None, None, self.random.choice([0, 1, 2, 2, 3]), keys])

    def add_block(self, name, at_end=False):
        sources = MODULES[MODULES.index(name) + 1 :]
        kind = self.random.choice(["box"] * 6 + ["lookup", "local"] + ["call"] * len(sources))
        label = f"{kind[0]}{next(self.numbers)}x"
        block = Block(kind, label, label, None if kind == "local" else self.repetition())
        block.source = self.random.choice(sources) if kind == "call" else ""
        if (model := self.pick(name, "box")) and self.chance(0.3):
            block.repeat_like = model.label
        lines = self.possible_lines(name, kind)
        block.lines = {key: line for key, (share, line) in lines.items() if self.chance(share)}
        blocks = self.modules[name].blocks
        blocks.insert(len(blocks) if at_end else self.random.randint(0, len(blocks)), block)

    def add_output(self, name, output):
        template = "value = @"
        if name == "root":
            template = self.random.choice(
                ["value = @\n  sensitive = true", "value = nonsensitive(sensitive(@))"]
            )
        lines = {"value": self.text(name, template, 0.9)}
        self.modules[name].blocks.append(Block("output", f"o{output}", output, lines=lines))

    def change_output(self, name):
        output = self.random.choice([*MODULE_OUTPUTS, *(["extra"] if name == "root" else [])])
        module = self.modules[name]
        module.blocks = [block for block in module.blocks if block.label != f"o{output}"]
        if name != "root" or self.chance(0.7):
            self.add_output(name, output)

    def change_line(self, name):
        if block := self.pick(name, *_ATTRIBUTES):
            lines = self.possible_lines(name, block.kind)
            (key,) = self.random.choices(list(lines), [share for share, _ in lines.values()])
            if key in block.lines and self.chance(0.3):
                del block.lines[key]
            else:
                block.lines[key] = lines[key][1]

    def remove_block(self, name):
        if block := self.pick(name, *_ATTRIBUTES):
            self.modules[name].blocks.remove(block)
            if block.kind in ("box", "call") and self.chance(0.2):
                text = f"removed {{\n  from = {block.address}\n  lifecycle {{ destroy = false }}\n}}\n"
                self.modules[name].statements.append(text)

    def change_repetition(self, name):
        if block := self.pick(name, "box", "call", "lookup"):
            old, block.repeat = block.indexes, self.repetition()
            gone, new = set(old) - set(block.indexes), set(block.indexes) - set(old)
            if gone and new and block.kind != "lookup" and self.chance(0.5):
                self.write_move(name, block.address + min(gone), block.address + min(new))

    def rename(self, name):
        if block := self.pick(name, "box", "call"):
            old, block.name = block.address, f"{block.label}{next(self.numbers)}"
            if self.chance(0.8):
                self.write_move(name, old, block.address)

    def move_into_module(self, name):
        box, call = self.pick(name, "box"), self.pick(name, "call")
        if box and call and call.indexes:
            self.modules[name].blocks.remove(box)
            self.modules[call.source].blocks.append(box)
            self.write_move(name, box.address, f"{call.address}{call.indexes[0]}.{box.address}")

    def write_move(self, name, source, destination):
        self.modules[name].statements.append(f"moved {{\n  from = {source}\n  to = {destination}\n}}\n")

    def reorder(self, name):
        """Put a block last, and have it use one that may have used it."""
        if block := self.pick(name, "box"):
            self.modules[name].blocks.remove(block)
            block.lines["note"] = self.text(name, "note = @", 1)
            self.modules[name].blocks.append(block)

    def import_box(self, _):
        label = f"b{next(self.numbers)}x"
        settings = json.dumps({"name": label, **_BUILT_BY_HAND, "rule": [], "disk": []})
        self.commands.append(f"echo '{settings}' > cloud/objects/{label}.hand")
        lines = self.possible_lines("root", "box")
        lines = {key: line for key, (share, line) in lines.items() if self.chance(share / 2)}
        self.modules["root"].blocks.append(Block("box", label, label, lines=lines))
        self.modules["root"].statements.append(
            f'import {{\n  to = sim_box.{label}\n  id = "{label}.hand"\n}}\n'
        )

    def some_objects(self):
        """A pattern for the names and IDs of a block's objects, or of some of them."""
        block = self.pick(self.random.choice(["root", *MODULES]), "box")
        some = self.random.choice(["", "", block.indexes[0].strip('["]')]) if block and block.indexes else ""
        return f"*{block.label if block else 'none'}{'-' + some if some else ''}*"

    def change_by_hand(self):
        action = self.random.choice(["rm", "rm", *(f"sed -i '{script}'" for script in _BY_HAND)])
        self.commands.append(f"find cloud/objects -name '{self.some_objects()}' -exec {action} {{}} +")

    def refuse(self):
        calls = self.random.choice([["create"], ["finish"], ["delete"], ["update"], ["create", "update"]])
        objects = self.some_objects()
        self.commands += [f"echo '{call} {objects}' >> cloud/refuse" for call in calls]
