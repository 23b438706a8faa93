"""Random repositories, in which dev and prod share the code that `test_property` generates, and data files.

One value is changed by hand in dev, and adopted. Prod's plan must stay empty, and so must dev's, unless it
was refused and no byte changed. In both, each variable must still reach whatever it reached before.
"""

import json
import os
import re

import pytest

from tests.drift.estate import Estate
from tests.drift.test_property import Generator
from trueup.base.diagnostics import Source
from trueup.engine.changes import PlanOptions
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.parser import parse_expression
from trueup.hcl.writing.format import format_source
from trueup.values.json import to_plain

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("DRIFT_SEEDS", "16")))
NAMES = ("dev", "prod")
STATED = "".join(
    f'environment "{name}" {{\nworkspace = "{name}"\nvar_files = ["vars/{name}.tfvars"]\n}}\n'
    for name in NAMES
)


def constant(code):
    return evaluate(parse_expression(Source("", f"({code})")), None)


class SharedGenerator(Generator):
    def __init__(self, seed):
        super().__init__(seed)
        self.layout = self.random.choice(["roots", "workspaces", "stated"])
        self.data, self.decoys = {}, {}

    def value(self, module, literal, decoy, depth):
        if not depth and self.random.random() < 0.4:
            return self.leaf(module, literal, decoy)
        code = super().value(module, literal, decoy, depth)
        if module is self.root and re.fullmatch(r"var\.n\d+", code):
            self.decoys[code.removeprefix("var.")] = decoy
        return code

    def leaf(self, module, literal, decoy):
        """Code that gives dev the literal, from a table of the environments or from a file."""
        name, plain = next(self.names), to_plain(constant(literal))
        table = {"dev": plain, "prod": to_plain(constant(decoy))}
        path = f'"${{path.module}}/{name}.txt"'
        code, content = self.random.choice(
            [
                (f"{{\ndev = {literal}\nprod = {decoy}\n}}[var.env]", None),
                (f'(var.env == "dev" ? {literal} : {decoy})', None),
                (f"jsondecode(file({path}))[var.env]", json.dumps(table, indent=2)),
                (
                    f"yamldecode(file({path}))[var.env]",
                    "".join(f"{k}: {json.dumps(v)}\n" for k, v in table.items()),
                ),
                (f"yamldecode(templatefile({path}, {{}}))[var.env]", json.dumps(table, indent=2)),
                (f"jsondecode(file({path})).all", json.dumps({"all": plain})),
            ]
        )
        if content:
            self.data[f"{'child/' * (module is self.child)}{name}.txt"] = content
        # Prod reads all of such a file, and no variable can stand for a part of it.
        self.is_hard |= code.endswith(".all")
        return code

    def wrap(self, module, literal, decoy, depth):
        if self.random.random() < 0.15:
            return f"concat([{decoy}], {self.value(module, f'[{literal}]', f'[{decoy}]', depth)})[1]"
        return super().wrap(module, literal, decoy, depth)

    def repository(self):
        self.child.call.append("env = var.env")
        self.child.lines.append('variable "env" {}')
        self.root.lines.append('variable "env" {}')
        code = self.files() | self.data
        given = code.pop("terraform.tfvars")
        names = re.findall(r"^(n\d+) +=", given, re.M)
        if self.layout == "roots":
            self.decoys = {name: self.decoys[name] for name in names}
            passed = "".join(f"{name} = var.{name}\n" for name in ["env", *names])
            root = "".join(f'variable "{name}" {{}}\n' for name in ["env", *names])
            root = format_source(Source("", f'{root}module "app" {{\nsource = "../app"\n\n{passed}}}\n'))
            files = {f"app/{name}": text for name, text in code.items()}
            for name in NAMES:
                files |= {f"{name}/main.tf": root, f"{name}/terraform.tfvars": f'env = "{name}"\n\n{given}'}
            return files
        # The workspaces' objects share one folder, and so need names of their own.
        named = r'(\bname += )(?:"(a|twin)"|(each\.key))'
        files = {
            name: re.sub(named, lambda m: f'{m[1]}"${{var.env}}-{m[2] or "${each.key}"}"', text)
            for name, text in code.items()
        }
        files |= {f"vars/{name}.tfvars": f'env = "{name}"\n' for name in NAMES}
        return files | {"terraform.tfvars": given, "trueup.hcl": STATED * (self.layout == "stated")}

    def start(self, estate, name):
        if self.layout == "roots":
            return estate.start(name)
        return estate.start(".", name, [f"vars/{name}.tfvars"] * (self.layout == "workspaces"))


def planned(site, **values):
    site.values = values
    plan = site.run(lambda session: session.plan(PlanOptions(refresh=False)))
    site.values = {}
    return {
        (str(c.address), name): value for c in plan.changes for name, value in (c.after.data or {}).items()
    }


def reach(site, decoys):
    """The attributes that change with each variable."""
    usual = planned(site)
    return {
        name: {
            place
            for place, value in planned(site, **{name: constant(decoy)}).items()
            if usual.get(place) != value
        }
        for name, decoy in decoys.items()
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_an_adopt_in_one_environment_spares_the_other_and_every_variable(seed, tmp_path):
    generator = SharedGenerator(seed)
    estate = Estate(tmp_path, generator.repository())
    dev, prod = (generator.start(estate, name) for name in NAMES)
    before, reached = estate.files(), [reach(site, generator.decoys) for site in (dev, prod)]
    place, *value = generator.change()
    steps = place.split(".") if isinstance(place, str) else place
    dev.change([steps[0] if generator.layout == "roots" else f"dev-{steps[0]}", *steps[1:]], *value)
    amendment = dev.adopt()
    assert prod.pending() == {}, amendment.diff
    if amendment.refusals:
        assert generator.is_hard, amendment.refusals[0].reason
        assert estate.changed(before) == {}
        return
    assert dev.pending() == {} and estate.changed(before)
    assert not any("prod" in name for name in estate.changed(before))
    assert reach(prod, generator.decoys) == reached[1], amendment.diff
    now = reach(dev, generator.decoys)
    assert all(places <= now[name] for name, places in reached[0].items()), amendment.diff
