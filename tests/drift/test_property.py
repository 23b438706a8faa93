"""Random configurations pass values through the traced constructs. One is changed by hand, and adopted.

Either the plan is then empty and only the edited lines differ, or it was refused and no byte changed.
"""

import difflib
import itertools
import os
import random
import re

import pytest

from tests.drift.world import World
from trueup.base.diagnostics import Source
from trueup.hcl.writing.format import format_source

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("DRIFT_SEEDS", "60")))
TEXTS = ["new", "", "007", 'a "b"', "${x}", "%{ if }", "$${", "one\ntwo\r\n", "\\", "é\u202e", "# no", "\x00"]


class Module:
    def __init__(self, call=None):
        self.call = call
        """The lines of its `module` block, unless it is the root."""
        self.lines = []


class Generator:
    """Each wrapper takes the code of a value, and gives other code for the same value."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.root, self.child, self.tfvars, self.facts = Module(), Module([]), [], []
        self.names = (f"n{number}" for number in itertools.count())
        self.is_hard = False
        """Whether anything was generated that may be refused."""

    def value(self, module, literal, decoy, depth):
        """Code in the module that gives `literal`. A `decoy` has the same type, and must never be edited."""
        if not depth:
            return literal
        way, name = self.random.choice(["local", "variable", "output", *["wrap"] * 4]), next(self.names)
        if way == "variable" and module is self.child and self.random.random() < 0.7:
            module.lines.append(f'variable "{name}" {{}}')
            module.call.append(f"{name} = {self.value(self.root, literal, decoy, depth - 1)}")
        elif way == "variable":
            is_given = module is self.root and self.random.random() < 0.6
            module.lines.append(self.variable(name, decoy if is_given else literal))
            self.tfvars += [f"{name} = {literal} # given"] * is_given
        elif way == "output" and module is self.root:
            self.facts.append(f'output "{name}" {{\nvalue = {literal}\n}}')
            return f"module.facts.{name}"
        elif way == "local":
            module.lines.append(f"locals {{\n{name} = {self.value(module, literal, decoy, depth - 1)}\n}}")
            return f"local.{name}"
        else:
            return self.wrap(module, literal, decoy, depth - 1)
        return f"var.{name}"

    def variable(self, name, default):
        return f'variable "{name}" {{\ndefault = {default}\n}}'

    def wrap(self, module, literal, decoy, depth):
        def held(form, template):
            return template.replace(
                "@", self.value(module, form.replace("@", literal), form.replace("@", decoy), depth)
            )

        def plain(template):
            return template.replace("@", self.value(module, literal, decoy, depth))

        pair, both = f"{{\nk = @\nother = {decoy}\n}}", f"[{decoy}, @]"
        choices = [
            lambda: held(pair, "(@).k"),
            lambda: held(pair, '(@)["k"]'),
            lambda: held(pair, f'lookup(@, "k", {decoy})'),
            lambda: held(pair, f"merge({{ k = {decoy} }}, @).k"),
            lambda: held(pair, "{ for k, v in @ : k => v }.k"),
            lambda: held(both, "element(@, 3)"),
            lambda: held(both, "[for v in @ : v][1]"),
            lambda: plain(f"(1 > 2 ? {decoy} : @)"),
            lambda: plain(f"try({{}}.missing, @, {decoy})"),
            lambda: plain(f"coalesce(null, @, {decoy})"),
            lambda: plain('"${@}"') if "\n" not in literal else plain("(@)"),
        ]
        if self.random.random() < 0.04:
            self.is_hard = True
            return plain("jsondecode(jsonencode(@))")
        return self.random.choice(choices)()

    def resource(self, module):
        """Add the box whose value is to change."""
        rng = self.random
        self.target = rng.choice(["size", "note", "tags", "ports", "groups", "json", "rule"])
        literal, decoy = {
            "size": ("1", "999"),
            "note": ('"old"', '"decoy"'),
            "tags": ('{\nA = "old"\nB = "old" # kept\n}', '{ A = "decoy", B = "decoy" }'),
            "ports": ("[1, 2, 3]", "[999, 999, 999]"),
            "groups": ('["z", "old"]', '["decoy", "decoy"]'),
            "json": ('{ Action = ["old"] }', '{ Action = ["decoy"] }'),
            "rule": ("[1, 2]", "[999, 999]"),
        }[self.target]
        head, is_repeated = ['name = "a"'], rng.random() < 0.3
        if is_repeated:
            entries = (f"{{\na = {{ v = {each} }}\nb = {{ v = {decoy} }}\n}}" for each in (literal, decoy))
            head = [f"for_each = {self.value(module, *entries, rng.randint(0, 3))}", "name = each.key"]
        code = "each.value.v" if is_repeated else self.value(module, literal, decoy, rng.randint(0, 5))
        setting = {
            "json": f"note = jsonencode({code})",
            "groups": f"groups = toset({code})",
            "rule": f'dynamic "rule" {{\nfor_each = {code}\ncontent {{\nport = rule.value\n}}\n}}',
        }.get(self.target, f"{self.target} = {code}")
        module.lines.append('resource "sky_box" "a" {\n' + "\n".join([*head, setting]) + "\n}")
        if not is_repeated and rng.random() < 0.25:
            self.is_hard = True
            module.lines.append(f'resource "sky_box" "twin" {{\nname = "twin"\n{setting}\n}}')

    def files(self):
        self.resource(self.random.choice([self.root, self.child]))
        self.root.lines.append(
            'module "child" {\nsource = "./child"\n\n' + "\n".join(self.child.call) + "\n}"
        )
        self.root.lines.append('module "facts" {\nsource = "./facts"\n}')
        parts = {"main.tf": self.root.lines, "child/main.tf": self.child.lines, "facts/main.tf": self.facts}
        ending = self.random.choice(["\n", "\n", "\r\n"])
        return {
            name: format_source(Source(name, "\n\n".join(["# A comment.", *lines]) + "\n")).replace(
                "\n", ending
            )
            for name, lines in (parts | {"terraform.tfvars": self.tfvars}).items()
        }

    def change(self):
        text = self.random.choice(TEXTS)
        # An empty text is like none, which `coalesce` passes over.
        self.is_hard |= self.target == "note" and not text
        return self.random.choice(
            {
                "size": [("a.size", 2), ("a.size", -7), ("a.size", 0)],
                "note": [("a.note", text)],
                "tags": [("a.tags.A", text), (["a", "tags", text or "C"], "new"), ("a.tags.A",)],
                "ports": [("a.ports.1", 7), ("a.ports.+", 7), ("a.ports.0",)],
                "groups": [("a.groups.+", text), ("a.groups", ["z"]), ("a.groups", ["z", text])],
                "json": [("a.note", '{"Action":["old","new"]}'), ("a.note", '{"Action":["new"]}')],
                "rule": [("a.rule.+", {"port": 7}), ("a.rule", [{"port": 2}])],
            }[self.target]
        )


def tokens(text):
    """Without the spaces that alignment moves."""
    return re.findall(r'"(?:[^"\\\n]|\\.)*"|#.*|\w+|\r?\n|[^ ]', text)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_adopt_is_exact_or_changes_nothing(seed, tmp_path):
    generator, world = Generator(seed), World(tmp_path)
    before = generator.files()
    world.start(before)
    world.change(*generator.change())
    state, live = (world.path / "terraform.tfstate").read_bytes(), world.live("a")
    amendment = world.adopt()
    after = world.files()
    assert world.live("a") == live
    assert len(amendment.findings) + len(amendment.refusals) == 1
    if amendment.refusals:
        assert generator.is_hard, amendment.refusals[0].reason
        assert after == before and (world.path / "terraform.tfstate").read_bytes() == state
        return
    assert world.pending() == {}
    (name,) = [name for name in after if after[name] != before[name]]
    old, new = before[name], after[name]
    assert format_source(Source(name, new)) == new and ("\r" in old) == ("\r\n" in new)
    assert "\r" not in old or "\n" not in new.replace("\r\n", "")
    # Nothing went from the text but the value, or one key with its value.
    rest = tokens(old), tokens(new)
    changes = difflib.SequenceMatcher(None, *rest, autojunk=False).get_opcodes()
    lost = [token for tag, a, b, _, _ in changes if tag != "equal" for token in rest[0][a:b] if token.strip()]
    is_override = generator.is_hard and name == "main.tf" and "child" in str(amendment.findings[0].address)
    assert is_override or set(lost) <= {"1", "2", '"old"', "A", "=", ","}, amendment.diff
    assert is_override or len(lost) <= 4, amendment.diff
    # One stretch of lines changed, or two where a `merge` opens and closes.
    lines = [[tuple(tokens(line)) for line in text.split("\n")] for text in (old, new)]
    stretches = [tag for tag, *_ in difflib.SequenceMatcher(None, *lines, autojunk=False).get_opcodes()]
    assert len(stretches) - stretches.count("equal") <= 2, amendment.diff
