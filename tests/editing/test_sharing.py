"""What an edit made in one environment is shown to do in the others."""

from os.path import relpath

import pytest

from trueup.base.workdir import Workdir
from trueup.config.loading.inputs import VariableFlag
from trueup.editing.sharing import Sharing
from trueup.repository.neighbourhood import Neighbour
from trueup.repository.recall import recalling
from trueup.run.request import RunRequest
from trueup.run.root import Root
from trueup.state.backends.choice import BackendChoice

MODULE = "modules/app/main.tf"
CALL = 'module "app" {{\n source = "../../modules/app"\n env = "{}"\n}}\n'
APP = 'variable "env" {}\nresource "cloud_key" "k" {}\n'


def write(top, files):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)


def effects(top, files, edits, folder="envs/dev", var_files=(), env=None, **request):
    """Each reader's changes or doubt. `edits` are named from the top."""
    write(top, files)
    flags = [VariableFlag("var-file", name) for name in var_files]
    workdir = Workdir(top / folder, env or {}, top / folder)
    with Root(workdir, RunRequest(flags, may_create_workspace=True, **request)) as root:
        found = Sharing(root).effects(
            {relpath(top / name, top / folder): text for name, text in edits.items()}
        )
    return {effect.environment: effect.doubt or list(effect.changes) for effect in found}


def two_roots(module):
    return {f"envs/{env}/main.tf": CALL.format(env) for env in ("dev", "prod")} | {MODULE: APP + module}


def box(expr, rest=""):
    return f'resource "cloud_box" "b" {{\n size = {expr}\n}}\n{rest}\n'


TABLE = """locals {
  t = { dev = { n = OLD_DEV, id = cloud_key.k.id }, prod = { n = OLD_PROD, id = cloud_key.k.id } }
}"""
USES = [
    "local.t[var.env].n",
    '"${local.t[var.env].id}-${local.t[var.env].n}"',
    "jsonencode(local.t[var.env])",
    "lookup(local.t, var.env)",
    'try(local.t["none"], local.t[var.env])',
    'var.env == "dev" ? local.t.dev : local.t.prod',
    "merge(local.t.dev, local.t[var.env])",
    "{ for k, v in local.t : k => v if k == var.env }",
    '[for ip in cloud_key.k.ips : "${ip}/${local.t[var.env].n}"]',
    "cloud_key.k.rules[*].ports[local.t[var.env].n]",
    "provider::cloud::size(local.t[var.env].n)",
    "cloud_key.k.big ? local.t[var.env].n : 0",
]


@pytest.mark.parametrize("use", USES)
def test_an_unknown_value_changes_exactly_when_what_it_is_made_from_does(tmp_path, use):
    def module(dev, prod):
        return box(use, TABLE.replace("OLD_DEV", dev).replace("OLD_PROD", prod))

    files = two_roots(module("1", "2"))
    assert effects(tmp_path, files, {MODULE: APP + module("7", "2")}) == {"envs/prod": []}
    assert effects(tmp_path, files, {MODULE: APP + module("1", "7")}) == {
        "envs/prod": ["changes module.app.cloud_box.b.size"]
    }


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (box("cloud_key.k.id"), box("cloud_key.k.arn")),
        (box("upper(cloud_key.k.id)"), box("lower(cloud_key.k.id)")),
        (box("cloud_key.k.n + 1"), box("cloud_key.k.n - 1")),
        (box("{ a = 1, b = 2 }[cloud_key.k.id]"), box("{ a = 1, b = 3 }[cloud_key.k.id]")),
        (box("cloud_key.k.all[*].a"), box("cloud_key.k.all[*].b")),
        (
            box("[for a in cloud_key.k.all : [for b in cloud_key.k.all : a]]"),
            box("[for a in cloud_key.k.all : [for b in cloud_key.k.all : b]]"),
        ),
        (box("1\ncount = cloud_key.k.n"), box("1\ncount = cloud_key.k.n + 1")),
        (box("1\nfor_each = cloud_key.k.all"), box("2\nfor_each = cloud_key.k.all")),
        (box("1\ncount = 2"), box("1\ncount = 1")),
        (box("1"), ""),
        ("", box("1")),
        (box("1"), box("1\nlifecycle {\nignore_changes = [size]\n}")),
        (box("1\nrule {\nport = 1\n}"), box("1\nrule {\nport = 2\n}")),
        (
            box('1\ndynamic "rule" {\nfor_each = cloud_key.k.a\ncontent {}\n}'),
            box('1\ndynamic "rule" {\nfor_each = cloud_key.k.b\ncontent {}\n}'),
        ),
        (box('1\nprovisioner "x" {\ncommand = "a"\n}'), box('1\nprovisioner "x" {\ncommand = "b"\n}')),
        ('module "m" {\nsource = "a/b/c"\nn = 1\n}', 'module "m" {\nsource = "a/b/c"\nn = 2\n}'),
        ('provider "cloud" {\nregion = "a"\n}', 'provider "cloud" {\nregion = "b"\n}'),
        (
            "locals {\nm = { prod = 1 }\nunused = local.m[var.env]\n}",
            "locals {\nm = {}\nunused = local.m[var.env]\n}",
        ),
    ],
)
def test_whatever_a_plan_could_see_is_a_change(tmp_path, before, after):
    assert effects(tmp_path, two_roots(before), {MODULE: APP + after})["envs/prod"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (box('[cloud_key.k.id, "a"]'), box("[cloud_key.k.id, var.a]", 'variable "a" { default = "a" }')),
        (box("1"), box("1\nnote = var.note", 'variable "note" { default = null }')),
        ("", box('1\ncount = var.env == "dev" ? 1 : 0')),
        (
            box('1\ndynamic "rule" {\nfor_each = [1]\ncontent {\nn = rule.value\n}\n}'),
            box("1\nrule {\nn = 1\n}"),
        ),
    ],
)
def test_other_code_with_the_same_values_is_no_change(tmp_path, before, after):
    assert effects(tmp_path, two_roots(before), {MODULE: APP + after}) == {"envs/prod": []}


@pytest.mark.parametrize(
    ("use", "is_changed"),
    [
        ('yamldecode(file("${path.module}/sizes.yaml"))[var.env]', False),
        ('yamldecode(file("${path.module}/sizes.yaml"))["dev"]', True),
        ('templatefile("${path.module}/sizes.yaml", { id = cloud_key.k.id })', True),
        ('file("${path.module}/${cloud_key.k.id}")', True),
        ('"${path.module}/sizes.yaml"', True),
    ],
)
def test_a_data_file_counts_however_it_is_read(tmp_path, use, is_changed):
    files = two_roots(box(use)) | {"modules/app/sizes.yaml": "dev: 1\nprod: 2\n"}
    found = effects(tmp_path, files, {"modules/app/sizes.yaml": "dev: 7\nprod: 2\n"})
    assert bool(found["envs/prod"]) == is_changed


def test_a_broken_environment_blocks_only_what_it_reads(tmp_path):
    files = two_roots(box("1")) | {
        "envs/prod/bad.tf": "\nresource {",
        "other/trueup.hcl": "stack {",
        "other/a.tf": "",
    }
    assert effects(tmp_path, files, {"envs/dev/main.tf": CALL.format("test")}) == {}
    (doubt,) = effects(tmp_path, files, {MODULE: APP + box("1") + "# a comment\n"}).values()
    assert "envs/prod/bad.tf:2" in doubt


def test_a_linked_file_is_read_wherever_it_is_linked(tmp_path):
    write(tmp_path, {".git/HEAD": "", "envs/dev/main.tf": box("1"), "envs/prod/other.tf": ""})
    (tmp_path / "envs/prod/linked.tf").symlink_to("../dev/main.tf")
    assert effects(tmp_path, {}, {"envs/dev/main.tf": box("2")}) == {
        "envs/prod": ["changes cloud_box.b.size"]
    }


SIZED = 'variable "size" { default = 1 }\n' + box("var.size")
CHANGED = ["changes cloud_box.b.size"]


@pytest.mark.parametrize(
    ("files", "request_", "expected"),
    [
        ({}, {}, {}),
        ({"terraform.tfstate.d/prod/terraform.tfstate": ""}, {}, {".@prod": CHANGED}),
        ({"terraform.tfstate.d/production/x": "", "vars/prod.tfvars": "size = 5"}, {}, {".@production": []}),
        (
            {"dev.tfvars": "", "prod.tfvars": ""},
            {"var_files": ["dev.tfvars"]},
            {". with prod.tfvars": CHANGED},
        ),
        ({"prod.s3.tfbackend": ""}, {}, {". with prod.s3.tfbackend": CHANGED}),
        ({"common.tfvars": "", "example.tfvars": "", "a.auto.tfvars": ""}, {}, {}),
        ({"trueup.hcl": 'stack { workspaces = ["a", "b"] }'}, {"chosen_workspace": "a"}, {".@b": CHANGED}),
        (
            {"trueup.hcl": 'environment "a" {}\nenvironment "b" { workspace = "b" }'},
            {"chosen_environment": "a"},
            {"b": CHANGED},
        ),
        ({".git/HEAD": "", "examples/a/main.tf": 'module "m" { source = "../.." }'}, {}, {}),
        (
            {
                ".git/HEAD": "",
                "old/main.tf": 'module "m" { source = "../" }',
                "old/trueup.hcl": "stack { skip = true }",
            },
            {},
            {"old": ["changes module.m.cloud_box.b.size"]},
        ),
    ],
)
def test_the_environments_of_one_root_are_found(tmp_path, files, request_, expected):
    edit = {"main.tf": SIZED.replace("= 1", "= 2")}
    assert effects(tmp_path, {"main.tf": SIZED} | files, edit, ".", **request_) == expected


def test_a_variables_file_that_is_named_for_nobody_may_be_anybody_s(tmp_path):
    files = {".git/HEAD": "", "dev/main.tf": SIZED, "prod/main.tf": SIZED}
    for name, expected in {"common.tfvars": {"prod": CHANGED}, "dev.tfvars": {}}.items():
        found = effects(tmp_path, files | {name: "size = 3"}, {name: "size = 4"}, "dev", [f"../{name}"])
        assert found == expected


def test_what_this_run_is_told_is_not_known_of_the_others(tmp_path):
    def module(dev):
        return 'variable "env" { default = "x" }\n' + box(f"{{ dev = {dev}, x = 0 }}[var.env]")

    files = {"main.tf": module(1), "terraform.tfstate.d/prod/x": ""}
    assert effects(tmp_path, files, {"main.tf": module(2)}, ".") == {".@prod": []}
    assert effects(tmp_path, files, {"main.tf": module(2)}, ".", env={"TF_VAR_env": "dev"}) == {
        ".@prod": CHANGED
    }


def test_a_root_with_a_backend_may_be_in_any_workspace(tmp_path):
    def module(size):
        return box(f'terraform.workspace == "big" ? {size} : 0')

    files = two_roots(module(1))
    assert effects(tmp_path, files, {MODULE: APP + module(2)}) == {"envs/prod": []}
    files["envs/prod/backend.tf"] = 'terraform {\n backend "s3" {}\n}'
    assert effects(tmp_path, files, {MODULE: APP + module(2)})["envs/prod"]


def test_a_module_outside_the_repository_has_users_that_cannot_be_found(tmp_path):
    (doubt,) = effects(tmp_path, two_roots("") | {"envs/.git/HEAD": ""}, {MODULE: APP}).popitem()[1:]
    assert "outside the repository" in doubt


@pytest.mark.parametrize(
    "pattern",
    [
        "environments/{}/app.tfvars",
        "environments/{}/terraform.tfvars",
        "environments/{}/{}.tfvars",
        "environments/{}/eu/main.tfvars",
        "app/envs/{}/values.auto.tfvars",
        "{}.tfvars",
    ],
)
def test_variables_files_that_lie_apart_from_their_root_are_environments(tmp_path, pattern):
    dev, prod = (pattern.replace("{}", name) for name in ("dev", "prod"))
    files = {".git/HEAD": "", "app/main.tf": SIZED, dev: "size = 2", prod: "size = 3"}

    def found(edits):
        return effects(tmp_path, files, edits, "app", [relpath(dev, "app")])

    name = f"app with {relpath(prod, 'app')}"
    assert found({"app/main.tf": SIZED.replace("var.size", "7")}) == {name: CHANGED}
    assert found({"app/main.tf": SIZED.replace("= 1", "= 7")}) == {name: []}
    assert found({dev: "size = 7"}) == {}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".github/workflows/prod.yml", "env:\r\n  TF_VAR_big: true\r\n"),
        ("Makefile", "prod:\n\tterraform apply -var 'big=true'\n"),
        ("config/prod.tfvars", "\ufeffbig = true\n"),
    ],
)
def test_a_default_is_not_trusted_where_a_script_may_override_it(tmp_path, name, text):
    def module(size):
        return 'variable "big" { default = false }\n' + box(f"var.big ? {size} : 0")

    files = {".git/HEAD": "", "modules/app/main.tf": module(1)}
    call = (
        'variable "big" { default = false }\nmodule "app" {\nsource = "../../modules/app"\nbig = var.big\n}'
    )
    files |= {f"envs/{env}/main.tf": call for env in ("dev", "prod")}
    assert effects(tmp_path, files, {MODULE: module(2)}) == {"envs/prod": []}
    assert effects(tmp_path, files | {name: text}, {MODULE: module(2)})["envs/prod"]


@pytest.mark.parametrize(
    ("folder", "variable", "expected"),
    [
        ("app", "environment", {"app with any other -backend-config": CHANGED}),
        ("app", "colour", {}),
        ("prod/app", "environment", {}),
    ],
)
def test_flags_alone_may_make_environments_of_a_root(tmp_path, folder, variable, expected):
    code = f'terraform {{\nbackend "local" {{}}\n}}\nvariable "{variable}" {{ default = "dev" }}\n'
    files, edit = (
        {".git/HEAD": "", f"{folder}/main.tf": code + box("1")},
        {f"{folder}/main.tf": code + box("2")},
    )
    backend = BackendChoice("local", {"path": "dev.tfstate"})
    assert effects(tmp_path, files, edit, folder, chosen_backend=backend) == expected


def test_roots_in_a_hidden_folder_see_each_other(tmp_path):
    files = {f".infra/{name}": text for name, text in two_roots(box("1")).items()} | {".git/HEAD": ""}
    found = effects(tmp_path, files, {f".infra/{MODULE}": APP + box("2")}, ".infra/envs/dev")
    assert found == {".infra/envs/prod": ["changes module.app.cloud_box.b.size"]}


def test_a_submodule_has_users_that_cannot_be_found(tmp_path):
    files = {".git/HEAD": "", "modules/.git": "", "envs/dev/main.tf": CALL.format("dev"), MODULE: APP}
    assert list(effects(tmp_path, files, {MODULE: APP + box("1")})) == ["any other user of the file"]


@pytest.mark.parametrize(
    "use",
    [
        'var.env == "prod" ? NUMBER : 0',
        'file("size") == "prod" ? NUMBER : 0',
        "try(local.only_in_prod * NUMBER, 0)",
        'length([for n in range(NUMBER) : n if var.env == "prod"])',
    ],
)
def test_a_block_that_is_unchanged_in_one_environment_is_still_judged_in_the_next(tmp_path, use):
    rest = 'locals {\n only_in_prod = var.env == "prod" ? 1 : null\n}'
    files = two_roots(box(use.replace("NUMBER", "1"), rest)) | {"envs/prod/size": "prod"}
    for env in "lab", "test":
        files |= {f"envs/{env}/main.tf": CALL.format(env), f"envs/{env}/size": env}
    assert effects(tmp_path, files, {MODULE: APP + box(use.replace("NUMBER", "2"), rest)}) == {
        "envs/lab": [],
        "envs/prod": ["changes module.app.cloud_box.b.size"],
        "envs/test": [],
    }


@pytest.mark.parametrize(("size", "changes"), [(2, []), (3, ["changes module.app.cloud_box.b.size"])])
def test_a_template_s_text_may_move_into_a_variable_beside_an_unknown_one(tmp_path, size, changes):
    call, template = 'templatefile("${path.module}/t", { id = cloud_key.k.id })', "modules/app/t"
    files = two_roots(box(call)) | {template: "id: ${id}\nsize: 2\n"}
    edits = {MODULE: APP + box(call.replace(" })", f", n = {size} }})")), template: "id: ${id}\nsize: ${n}\n"}
    assert effects(tmp_path, files, edits) == {"envs/prod": changes}


def test_a_block_with_the_same_text_is_judged_anew_if_an_override_is_edited(tmp_path):
    files = two_roots(box("1")) | {"modules/app/override.tf": box("2")}
    assert effects(tmp_path, files, {"modules/app/override.tf": box("3")}) == {
        "envs/prod": ["changes module.app.cloud_box.b.size"]
    }


def test_a_block_that_reads_a_file_is_judged_anew_where_the_name_leads_elsewhere(tmp_path):
    files = two_roots(box('file("size.txt")')) | {"envs/stage/main.tf": CALL.format("stage")}
    files |= {"envs/prod/size.txt": "1", "envs/stage/size.txt": "2"}
    assert effects(tmp_path, files, {MODULE: APP + box('"1"')}) == {
        "envs/prod": [],
        "envs/stage": ["changes module.app.cloud_box.b.size"],
    }


def test_the_jobs_of_one_command_open_each_environment_once(tmp_path, monkeypatch):
    opened, real_open = [], Neighbour.open
    monkeypatch.setattr(Neighbour, "open", lambda self: opened.append(self.name) or real_open(self))
    names = [f"envs/{name}" for name in "abcd"]
    (tmp_path / ".git").mkdir()
    write(tmp_path, {f"{name}/main.tf": CALL.format(name) for name in names} | {MODULE: APP + box("1")})

    def changed_by_job(command, folder):
        with recalling(f"{tmp_path} {command}"):
            return set(effects(tmp_path, {}, {MODULE: APP + box("2")}, folder))

    for name in names:
        assert changed_by_job("first", name) == set(names) - {name}
    assert sorted(opened) == names
    write(tmp_path, {"envs/e/main.tf": CALL.format("e")})
    assert "envs/e" in changed_by_job("second", "envs/a")
