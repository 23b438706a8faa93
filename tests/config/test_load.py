import json
import shutil

import pytest

from trueup.base.addresses import Mode, Resource, Target
from trueup.base.diagnostics import TrueupError
from trueup.config.files import Files
from trueup.config.loading import load as loading
from trueup.config.loading.inputs import Inputs
from trueup.config.loading.requirements import provider_requirements


def texts(body, block_types=None):
    attributes, blocks = body.content(block_types or {})
    return {name: found.expr.span.text for name, found in attributes.items()}, [b.type for b in blocks]


def test_which_files_count(load):
    names = ["a.tf", "a.tofu", "b.tf", ".c.tf", "d.tf~", "e.tfquery.hcl", "f.tf/g.tf", "h.tfvars"]
    module = load(dict.fromkeys(names, "") | {"b.tofu.json": "{}", "b.tf.json": "{}"}).module
    assert module.files == ["a.tofu", "b.tf", "b.tofu.json"]


def test_query_files(load):
    query = 'list "aws_vpc" "all" {\nprovider = aws\nlimit = 3\nconfig { region = "x" }\n}'
    found = load({"a.tfquery.hcl": query}, queries=True).module.resources[
        Resource(Mode.LIST, "aws_vpc", "all")
    ]
    assert (found.limit.span.text, texts(found.body)) == ("3", ({"region": '"x"'}, []))


def test_overrides(load, warned):
    base = """
    variable "v" {
      type    = string
      default = 1
    }
    resource "a_b" "c" {
      for_each = {}
      kept     = 1
      changed  = 1
      rule {}
      dynamic "rule" {}
      other {}
      lifecycle {
        ignore_changes        = [kept]
        create_before_destroy = true
      }
      connection { host = 1 }
      provisioner "file" {}
    }"""
    override = """
    variable "v" { type = any }
    resource "a_b" "c" {
      count   = 0
      changed = 2
      rule {}
      lifecycle {
        ignore_changes       = []
        prevent_destroy      = true
        replace_triggered_by = [a_b.d]
      }
      provisioner "remote-exec" {
        connection { user = 2 }
      }
    }"""
    module = load({"main.tf": base, "a_override.tf": override}).module
    (found,) = module.resources.values()
    (provisioner,) = found.provisioners
    assert texts(found.body) == ({"kept": "1", "changed": "2"}, ["other", "rule"])
    assert (found.repetition.count.span.text, found.repetition.for_each) == ("0", None)
    assert found.create_before_destroy and found.prevent_destroy
    assert [path for path, _ in found.ignore_changes] == [("kept",)]
    assert (found.replace_triggered_by, len(warned)) == ([], 1)
    assert (provisioner.type, texts(provisioner.connection)[0]) == ("remote-exec", {"host": "1", "user": "2"})
    assert module.variables["v"].default.data == "1"


def test_an_override_replaces_settings_one_by_one(load):
    def settings(version, providers, backend):
        required = f"required_providers {{\n{providers}\n}}"
        return f'terraform {{\nrequired_version = "{version}"\n{required}\n{backend}\n}}'

    config = load(
        {
            "main.tf": settings("< 1", 'a = "1"\nb = "1"', "cloud {}"),
            "override.tf": settings(">= 1", 'b = "2"', 'backend "local" {}'),
        }
    )
    assert {source.type: str(c) for source, c in provider_requirements(config).items()} == {
        "a": "1.0.0",
        "b": "2.0.0",
    }
    assert config.module.backend.type == "local"


def test_json(load):
    resource = {
        "//": "a comment",
        "provider": "a.west",
        "depends_on": ["a_b.d"],
        "lifecycle": {"ignore_changes": ['tags["x"]'], "replace_triggered_by": ["a_b.d[count.index].id"]},
        "provisioner": [{"local-exec": {"when": "destroy", "command": "${self.id}"}}],
        "rule": [{}, {}],
    }
    document = {
        "terraform": {"required_providers": {"a": {"source": "x/a", "configuration_aliases": ["a.west"]}}},
        "variable": {"v": {"type": "list(string)", "default": ["${literal}"]}},
        "resource": {"a_b": {"c": resource}},
        "module": {"m": {"source": "./m", "providers": {"null": "null.x"}}},
        "moved": [{"from": "a_b.old[0]", "to": "a_b.c"}],
        "import": [{"to": "module.m[each.key].a_b.c[1]", "id": "x", "for_each": "${var.v}"}],
    }
    module = load({"main.tf.json": json.dumps(document), "m/main.tf": ""}).module
    (found,) = module.resources.values()
    assert (str(found.provider.name), found.depends_on[0].root) == ("a.west", "a_b")
    assert texts(found.body, {"rule": 0}) == ({}, ["rule", "rule"])
    assert found.provisioners[0].on_destroy
    assert module.variables["v"].default.data[0].data == "${literal}"
    assert module.required_providers["a"].aliases == ["west"]
    assert module.moved[0].source == Target.parse("a_b.old[0]")
    assert (module.imports[0].module[0][1].root, module.imports[0].key.value.data) == ("each", 1)


def test_removed_only_destroys_when_it_says_so(load, warned):
    text = "removed { from = a_b.c }\nremoved {\nfrom = module.m\nlifecycle { destroy = true }\n}"
    assert [removed.destroy for removed in load(text).module.removed] == [False, True]
    assert [d.summary for d in warned] == ["Missing lifecycle from the removed block"]


def test_a_folder_is_parsed_once_and_sources_follow_each_calls_arguments(load):
    call = 'module "{}" {{\nsource = "./m"\nkind = {}\n}}\n'
    root = (
        'variable "k" {}\nvariable "unused" {}\n'
        + call.format("a", "var.k")
        + call.format("b", "terraform.workspace")
    )
    inner = 'variable "kind" {}\nlocals { s = "../${lower(var.kind)}" }\nmodule "n" { source = local.s }'
    config = load(
        {"main.tf": root, "m/main.tf": inner, "x/a.tf": "", "y/a.tf": ""}, [("var", "k=X")], workspace="y"
    )
    assert [found.folder for found in config.walk()] == [".", "m", "x", "m", "y"]
    assert config.children["a"].module is config.children["b"].module


def test_a_module_that_calls_itself(load):
    with pytest.raises(TrueupError, match="nested too deeply"):
        load('module "a" { source = "./" }\nmodule "b" { source = "./" }')


def test_too_many_calls(load, monkeypatch):
    monkeypatch.setattr(loading, "MAX_MODULE_CALLS", 100)
    levels = {
        f"{'m/' * n}main.tf": 'module "a" { source = "./m" }\nmodule "b" { source = "./m" }'
        for n in range(40)
    }
    with pytest.raises(TrueupError, match="Too many module calls"):
        load(levels | {f"{'m/' * 40}main.tf": ""})


def test_a_long_chain_of_locals_in_a_source(load):
    chain = "".join(f"a{n} = local.a{n + 1}\n" for n in range(20_000))
    with pytest.raises(TrueupError, match="too deeply"):
        load(f'locals {{\n{chain}}}\nmodule "m" {{ source = local.a0 }}')


def test_requirements_join_the_whole_tree(load):
    root = 'provider "aws" { version = "< 7" }\ndata "http" "a" {}\nmodule "m" { source = "./m" }\n'
    root += "import {\nto = tls_x.a\nid = 1\n}"
    inner = 'terraform {\nrequired_providers {\ncloud = { source = "hashicorp/aws", version = ">= 6" }\n}\n}'
    found = provider_requirements(load({"main.tf": root, "m/main.tf": inner}))
    assert {source.type: str(c) for source, c in found.items()} == {
        "aws": ">= 6.0.0, < 7.0.0",
        "http": "",
        "tls": "",
    }


def test_a_snapshot_loads_without_the_disk_and_holds_no_values(load, files, workdir):
    load(
        {
            "main.tf": 'module "m" { source = "./m" }',
            "m/main.tf": "locals { a = 1 }",
            "terraform.tfvars": "hunter2 = 1",
        }
    )
    saved = json.dumps(files.snapshot())
    shutil.rmtree(workdir.root)
    replayed = Files.from_snapshot(workdir, json.loads(saved))
    config = loading.load_config(replayed, Inputs(), replayed.locate, None)
    assert list(config.children["m"].module.locals) == ["a"]
    assert "hunter2" not in saved


@pytest.mark.parametrize(
    "data",
    [None, {"version": 2, "files": {}, "modules": {}}, {"version": 1, "files": {"a": 1}, "modules": {}}],
)
def test_a_damaged_snapshot(workdir, data):
    with pytest.raises(TrueupError, match="Plan again"):
        Files.from_snapshot(workdir, data)


def test_an_overlay_adds_and_replaces(workdir, write):
    write({"a.tf": "locals { old = 1 }"})
    files = Files(workdir, {"a.tf": "locals { new = 1 }", "./b.tf": "locals { added = 1 }"})
    assert list(loading.load_module(files, ".", None).locals) == ["new", "added"]


def test_generated_json_may_repeat_a_top_level_key(load):
    text = '{"resource": {"a_b": {"c": {}}}, "resource": {"a_b": {"d": {}}}}'
    assert [found.name for found in load({"main.tf.json": text}).module.resources] == ["c", "d"]
