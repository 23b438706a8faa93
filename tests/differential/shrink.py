"""Cuts a history down to what still shows a difference, and writes it as a scenario."""

import copy
import shlex

from tests.differential.configuration import files


def shrunk(rounds, still_differs):
    """Try each cut in turn, the largest first, until none is left that keeps the difference."""
    while True:
        size = len(scenario_text(rounds, ""))
        for cut in list(_cuts(rounds)):
            smaller = copy.deepcopy(rounds)
            cut(smaller)
            if len(scenario_text(smaller, "")) < len(scenario_text(rounds, "")) and still_differs(smaller):
                rounds = smaller
        if len(scenario_text(rounds, "")) == size:
            return rounds


def scenario_text(rounds, title):
    """The history in the format of `tests/conformance`."""
    script, contents = [f"# {title}", "# needs: sim", "# one-tool", "! mkdir -p cloud/objects"], []
    for number, round in enumerate(rounds):
        flags = "".join(f" {shlex.quote(flag)}" for flag in round.flags)
        script += [f"! cp -r v{number}/. . && rm -f cloud/refuse", *(f"! {line}" for line in round.commands)]
        script += ["$ get", f"$ plan -out=saved{flags}", "$ apply saved"]
        contents += [f"-- v{number}/{name} --\n{text}" for name, text in files(round.modules).items()]
    return "\n".join(script) + "\n" + "".join(contents)


def _cuts(rounds):
    """Functions that each change a history in place. Blocks are cut from all its rounds at once."""
    for number in reversed(range(len(rounds) - 1)):
        yield lambda rounds, number=number: number < len(rounds) - 1 and rounds.pop(number)
    blocks = {block.label: block for module in _modules(rounds) for block in module.blocks}
    for label, block in sorted(blocks.items(), key=lambda pair: pair[1].kind != "call"):
        yield lambda rounds, label=label, kind=block.kind: _cut_block(rounds, label, kind)
    texts = [text for round in rounds for text in (*round.commands, *round.flags)]
    for text in dict.fromkeys([*texts, *(text for module in _modules(rounds) for text in module.statements)]):
        yield lambda rounds, text=text: _cut_text(rounds, text)
    lines = {
        (block.label, key) for module in _modules(rounds) for block in module.blocks for key in block.lines
    }
    for label, key in [*sorted(lines), *((label, None) for label in blocks)]:
        yield lambda rounds, label=label, key=key: _cut_line(rounds, label, key)


def _modules(rounds):
    return [module for round in rounds for module in round.modules.values()]


def _cut_block(rounds, label, kind):
    """A called module keeps its outputs, which its callers may name."""
    for module in [round.modules["root"] for round in rounds] if kind == "output" else _modules(rounds):
        module.blocks = [block for block in module.blocks if block.label != label]


def _cut_text(rounds, text):
    holders = [holder for round in rounds for holder in (round.commands, round.flags)]
    for holder in [*holders, *(module.statements for module in _modules(rounds))]:
        holder[:] = [other for other in holder if other != text]


def _cut_line(rounds, label, key):
    """With no key, cut the block's `count` or `for_each`."""
    for block in (block for module in _modules(rounds) for block in module.blocks if block.label == label):
        if key is None:
            block.repeat = None
        block.lines.pop(key, None)
