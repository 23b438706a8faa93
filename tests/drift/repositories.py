"""Random repositories, whose environments share the code that `test_property` generates, and data files."""

import json
import re

from tests.drift import policies
from tests.drift.policies import policy_text, statement
from tests.drift.test_property import TEXTS, Generator
from tests.terragrunt.conftest import ROOT
from trueup.base.diagnostics import Source
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.parser import parse_expression
from trueup.hcl.writing.format import format_source
from trueup.values.json import to_plain

PLAIN_LAYOUTS = "roots", "workspaces", "stated"
CONSTRUCTS = "value", "policy", "file", "template", "yaml", "text", "reference", "switch", "blocks", "deleted"
_PATH = '"${{path.module}}/{}"'


def constant(code):
    return evaluate(parse_expression(Source("", f"({code})")), None)


def formatted(code):
    return format_source(Source("", code))


class Repository(Generator):
    """Each construct is a method. It adds the box that is to change, and gives the changes to choose from."""

    def __init__(self, seed, layout, construct):
        super().__init__(seed)
        self.layout, self.construct = layout, construct
        self.environments = ["dev", "prod", "stage"][: self.random.choice([2, 2, 3])]
        self.data, self.changes = {}, []
        self.decoys = {}
        """Two values for each of the root's variables, since an adopt may give it one of them."""
        self.kept = []
        """Pieces of code that no edit may alter."""

    # Values.

    def value(self, module, literal, decoy, depth):
        if not depth and self.random.random() < 0.4:
            return self.leaf(module, literal, decoy)
        code = super().value(module, literal, decoy, depth)
        if module is self.root and re.fullmatch(r"var\.n\d+", code):
            self.decoys[code.removeprefix("var.")] = decoy, literal
        return code

    def traced(self, module, literal, decoy):
        return self.value(module, literal, decoy, self.random.randint(0, 3))

    def switch(self, module, literal, decoy):
        code = self.traced(module, literal, decoy)
        # The decoy is the value that is wanted, and an adopt never makes both branches alike.
        everything = "".join([code, *self.root.lines, *self.child.lines, *self.child.call])
        self.is_hard |= "1 > 2 ?" in everything
        return code

    def variable(self, name, default):
        if self.layout != "terragrunt":
            return super().variable(name, default)
        # Terragrunt passes every input as text, which only a type has parsed.
        kind = "string" if default.startswith('"') else "any"
        return f'variable "{name}" {{\ntype = {kind}\ndefault = {default}\n}}'

    def leaf(self, module, literal, decoy):
        """Code that gives dev the literal, from a table of the environments or from a file."""
        name, plain = f"{next(self.names)}.txt", to_plain(constant(literal))
        table = dict.fromkeys(self.environments, to_plain(constant(decoy))) | {"dev": plain}
        others = "".join(f"{other} = {decoy}\n" for other in self.environments[1:])
        path = _PATH.format(name)
        code, content = self.random.choice(
            [
                (f"{{\ndev = {literal}\n{others}}}[var.env]", None),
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
            self.add_file(module, name, content)
        # Prod reads all of such a file, and no variable can stand for a part of it.
        self.is_hard |= code.endswith(".all")
        return code

    def wrap(self, module, literal, decoy, depth):
        if self.random.random() < 0.15:
            return f"concat([{decoy}], {self.value(module, f'[{literal}]', f'[{decoy}]', depth)})[1]"
        return super().wrap(module, literal, decoy, depth)

    def add_file(self, module, name, content):
        self.data[f"{'child/' * (module is self.child)}{name}"] = content

    # Constructs.

    def resource(self, module):
        self.changes = getattr(self, f"_{self.construct}")(module)

    def change(self):
        change = self.random.choice(self.changes)
        # Terragrunt can't pass these in a collection, or the last in any input.
        is_unpassable = any(piece in repr(change) for piece in ("%{", "$${", "\\x00"))
        self.is_hard |= self.layout == "terragrunt" and is_unpassable
        return change

    def box(self, module, *settings, name="a"):
        module.lines.append(
            "\n".join([f'resource "sky_box" "{name}" {{', f'name = "{name}"', *settings, "}"])
        )

    def some_text(self):
        return self.random.choice([text for text in TEXTS if text])

    def _value(self, module):
        super().resource(module)
        return [super().change()]

    def _policy(self, module):
        actions = self.traced(module, '["s3:Get", "s3:List"]', '["decoy:A", "decoy:B"]')
        bucket = self.traced(module, '"old"', '"decoy"')
        logs = 'statement {\nsid = "Logs"\nactions = ["logs:Put"]\nresources = ["*"]\n}'
        assets = f'statement {{\nsid = "Assets"\nactions = {actions}\nresources = ["arn:${{{bucket}}}/*"]\n}}'
        if self.random.random() < 0.4:
            module.lines.append(f'data "aws_iam_policy_document" "base" {{\n{logs}\n}}')
            logs = "source_policy_documents = [data.aws_iam_policy_document.base.json]"
        module.lines.append(f'data "aws_iam_policy_document" "a" {{\n{logs}\n\n{assets}\n}}')
        self.box(module, "note = data.aws_iam_policy_document.a.json")
        first, both, old = statement("Logs", ["logs:Put"], ["*"]), ["s3:Get", "s3:List"], ["arn:old/*"]
        policies = [
            [first, statement("Assets", [*both, "s3:Put"], old)],
            [first, statement("Assets", both[:1], old)],
            [first, statement("Assets", both, ["arn:new/*"])],
            [first, statement("Assets", both, old, "Deny")],
            [first, statement("Assets", both, old, condition={"Bool": {"aws:SecureTransport": "true"}})],
            [first, statement("Assets", both, old), statement("Queue", ["sqs:*"], [self.some_text()])],
            [statement("Logs", ["logs:Put", "logs:Get"], ["*"]), statement("Assets", both, old)],
            [first],
        ]
        policy = self.random.choice(policies)
        # Variables that fed the statement would reach nothing, so there is no reach to keep.
        if policy == [first]:
            self.decoys.clear()
        return [("a.note", policy_text(policy))]

    def _file(self, module):
        is_shared = self.random.random() < 0.2
        self.is_hard |= is_shared
        for name in ["all"] if is_shared else self.environments:
            self.add_file(module, f"motd-{name}.txt", "first\nsecond\n")
        self.box(
            module, f"note = file({_PATH.format('motd-all.txt' if is_shared else 'motd-${var.env}.txt')})"
        )
        return [("a.note", f"first\n{self.some_text()}\nsecond\n")]

    def _template(self, module):
        self.add_file(module, "app.tftpl", "host: ${host}\nreplicas: 2\n")
        host = self.traced(module, '"old"', '"decoy"')
        self.box(module, f"note = templatefile({_PATH.format('app.tftpl')}, {{\nhost = {host}\n}})")
        self.kept.append("host: ${host}")
        return [("a.note", "host: new\nreplicas: 2\n"), ("a.note", "host: old\nreplicas: 5\n")]

    def _yaml(self, module):
        self.box(
            module, f'note = yamlencode({{\nimage = "web"\nreplicas = {self.traced(module, "1", "999")}\n}})'
        )
        texts = '"web"\n"replicas": 3', '"api"\n"replicas": 1', '"web"\n"paused": true\n"replicas": 1'
        return [("a.note", f'"image": {text}\n') for text in texts]

    def _text(self, module):
        bucket = self.traced(module, '"old"', '"decoy"')
        self.box(module, f'note = "arn:${{{bucket}}}/logs/*"')
        if self.random.random() < 0.5:
            return [("a.note", "arn:new/logs/*")]
        self.is_hard = True  # No variable can stand for a piece of fixed text.
        return [("a.note", "arn:old/audit/*")]

    def _reference(self, module):
        for name in "first", "second":
            self.box(module, name=name)
        ids = ["sky_box.first.id", "sky_box.first.id"]
        if self.random.random() < 0.3:
            self.is_hard = True  # The reference is everyone's.
            self.box(module, f"note = {ids[0]}")
        else:
            self.box(module, f'note = var.env == "dev" ? {ids[0]} : {ids[1]}')
        return [("a.note", f"box-{self.box_name('second')}")]

    def _switch(self, module):
        if self.random.random() < 0.5:
            self.kept.append("? 8 : 4")
            self.box(module, f"size = ({self.switch(module, 'false', 'true')}) ? 8 : 4")
        else:
            self.kept.append("{ small = 4, large = 8, huge = 16 }")
            key = self.traced(module, '"small"', '"huge"')
            module.lines.append(f"locals {{\nsizes = {self.kept[0]}\n}}")
            self.box(module, f"size = local.sizes[{key}]")
        return [("a.size", 8)]

    def _blocks(self, module):
        size = self.traced(module, "1", "999")
        self.box(module, f'disk {{\nkind = "app"\nsize = {size}\n}}', 'disk {\nkind = "logs"\nsize = 5\n}')
        app, logs, new = (
            {"kind": kind, "size": size} for kind, size in (("app", 1), ("logs", 5), ("new", 7))
        )
        return [("a.disk", disks) for disks in ([new, app, logs], [app, new, logs], [app, logs, new], [app])]

    def _deleted(self, module):
        if self.random.random() < 0.2:
            self.is_hard = True  # A `count` would move the object everywhere else.
            self.box(module)
        elif self.random.random() < 0.5:
            self.box(module, f"count = ({self.switch(module, 'true', 'false')}) ? 1 : 0")
        else:
            keys = self.traced(module, '["a", "b"]', '["c", "d"]')
            module.lines.append(f'resource "sky_box" "a" {{\nfor_each = toset({keys})\nname = each.key\n}}')
        self.decoys.clear()  # What reached the object has nothing left to reach.
        return [("a",)]

    # Layouts.

    def box_name(self, name):
        """What dev's cloud calls a box. The workspaces' objects share one folder."""
        return f"dev-{name}" if self.layout in ("workspaces", "stated") else name

    def repository(self):
        self.child.call.append("env = var.env")
        self.child.lines.append('variable "env" {}')
        self.root.lines.append('variable "env" {}')
        code = self.files() | self.data
        given = code.pop("terraform.tfvars")
        lay_out = {"roots": self._roots, "terragrunt": self._units}.get(self.layout, self._workspaces)
        files = lay_out(code, given)
        return files | {"trueup.hcl": policies.SETTINGS + files.get("trueup.hcl", "")}

    def _roots(self, code, given):
        names = re.findall(r"^(n\d+) +=", given, re.M)
        self.decoys = {name: decoy for name, decoy in self.decoys.items() if name in names}
        passed = "".join(f"{name} = var.{name}\n" for name in ["env", *names])
        root = "".join(f'variable "{name}" {{}}\n' for name in ["env", *names])
        root = formatted(f'{root}module "app" {{\nsource = "../app"\n\n{passed}}}\n')
        files = {f"app/{name}": text for name, text in code.items()}
        for name in self.environments:
            files |= {f"{name}/main.tf": root, f"{name}/terraform.tfvars": f'env = "{name}"\n\n{given}'}
        return files

    def _workspaces(self, code, given):
        named = r'(\bname += )(?:"(\w+)"|(each\.key))'
        files = {
            name: re.sub(named, lambda m: f'{m[1]}"${{var.env}}-{m[2] or "${each.key}"}"', text)
            for name, text in code.items()
        }
        files |= {f"vars/{name}.tfvars": f'env = "{name}"\n' for name in self.environments}
        stated = "".join(
            f'environment "{name}" {{\nworkspace = "{name}"\nvar_files = ["vars/{name}.tfvars"]\n}}\n'
            for name in self.environments
        )
        return files | {"terraform.tfvars": given, "trueup.hcl": stated * (self.layout == "stated")}

    def _units(self, code, given):
        """Each input is in the unit, its locals, an include, or a file that one or all units read."""
        inputs, own_locals, included, of_one, of_all = [], [], [], [], []
        for line in self.tfvars:
            name = line.partition(" ")[0]
            holder, reference = self.random.choice(
                [
                    (inputs, None),
                    (included, None),
                    (own_locals, f"local.{name}"),
                    (of_one, f"local.own.{name}"),
                    (of_all, f"local.common.locals.{name}"),
                ]
            )
            holder.append(f"{line}\n")
            inputs += [f"{name} = {reference}\n"] if reference else []
        merging = self.random.choice(["", "expose = true\n", 'merge_strategy = "deep"\n'])
        unit = formatted(
            f'include "root" {{\npath = find_in_parent_folders("root.hcl")\n{merging}}}\n\n'
            'terraform {\nsource = "../../../modules//app"\n}\n\n'
            'locals {\nown = read_terragrunt_config(find_in_parent_folders("env.hcl")).locals\n'
            'common = read_terragrunt_config(find_in_parent_folders("common.hcl"))\n'
            f"{''.join(own_locals)}}}\n\ninputs = {{\nenv = local.own.env\n{''.join(inputs)}}}\n"
        )
        files = {f"modules/app/{name}": text for name, text in code.items()}
        files["live/root.hcl"] = formatted(f"{ROOT}\ninputs = {{\n{''.join(included)}}}\n")
        files["live/common.hcl"] = formatted(f"locals {{\n{''.join(of_all)}}}\n")
        for name in self.environments:
            files[f"live/{name}/env.hcl"] = formatted(f'locals {{\nenv = "{name}"\n{"".join(of_one)}}}\n')
            files[f"live/{name}/app/terragrunt.hcl"] = unit
        return files

    def start(self, estate, name):
        if self.layout == "terragrunt":
            return estate.start_unit(f"live/{name}/app")
        if self.layout == "roots":
            return estate.start(name)
        return estate.start(".", name, [f"vars/{name}.tfvars"] * (self.layout == "workspaces"))
