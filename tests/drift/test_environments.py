"""Answers in code that other environments share: the nearer edit, or a refusal that names them."""

import zipfile
from functools import partial

import pytest

from tests.drift.estate import Estate
from tests.drift.world import REQUIRED, box, reasons
from trueup.drift.adopt.answers import plan_adopt, plan_ignore
from trueup.drift.adopt.sparing import SharingTerms
from trueup.drift.advising import check_drift
from trueup.drift.findings import Advice

CALL = 'module "app" {\n  source = "../app"\n}\n'
WORKSPACES = 'stack {\n  workspaces = ["dev", "prod"]\n  var_files  = ["{workspace}.tfvars"]\n}\n'
ALLOWED = SharingTerms(allow_shared=True)


def two_roots(path, module, **more):
    estate = Estate(path, {"dev/main.tf": CALL, "prod/main.tf": CALL, "app/main.tf": module} | more)
    return estate, estate.start("dev"), estate.start("prod")


def in_workspace(*lines):
    return box("a", *lines).replace('name = "a"', "name = terraform.workspace")


def two_workspaces(path, files, var_files=("{}.tfvars",)):
    own = {"dev.tfvars": "", "prod.tfvars": "", "trueup.hcl": WORKSPACES} if var_files else {}
    estate = Estate(path, own | files)
    return estate, *(estate.start(".", name, [f.format(name) for f in var_files]) for name in ("dev", "prod"))


def adopted(estate, own, other):
    """The files that an adopt changes, once both plans are seen to be empty."""
    before, amendment = estate.files(), own.adopt()
    assert reasons(amendment) == {}
    assert (own.pending(), other.pending()) == ({}, {})
    return estate.changed(before)


def variable(name, what, kind, default):
    lines = f'description = "{what}"', f"type        = {kind}", f"default     = {default}"
    return f'variable "{name}" {{\n' + "".join(f"  {line}\n" for line in lines) + "}\n"


def test_a_literal_in_a_shared_module_becomes_a_variable_that_each_root_can_set(tmp_path):
    estate, dev, prod = two_roots(tmp_path, box("a", "size = 1"))
    dev.change("a.size", 2)
    assert adopted(estate, dev, prod) == {
        "app/main.tf": box("a", "size = var.a_size"),
        "app/variables.tf": variable("a_size", "The value for size of sky_box.a.", "number", 1),
        "dev/main.tf": 'module "app" {\n  source = "../app"\n  a_size = 2\n}\n',
    }
    prod.change("a.size", 3)
    assert list(adopted(estate, prod, dev)) == ["prod/main.tf"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "change", "written", "given"),
    [
        ("size = 1", ("a.note", "${x}"), "note = var.a_note", 'a_note = "$${x}"'),
        ('note = "n"', ("a.note", None), "note = var.a_note", "a_note = null"),
        ('tags = { A = "a" }', ("a.tags.A", "b"), "{ A = var.a_tags_a }", 'a_tags_a = "b"'),
        ("tags = { A = path.module }", ("a.tags.B", "b"), "}, var.a_extra_tags)", '{ B = "b" }'),
        ('tags = { A = "a", B = "b" }', ("a.tags.B",), "tags = var.a_tags", 'a_tags = { A = "a" }'),
        ("ports = [1]", ("a.ports.0", 3), "ports = var.a_ports", "a_ports = [3]"),
        ("ports = [1, 2]", ("a.ports.+", 3), "ports = var.a_ports", "a_ports = [1, 2, 3]"),
        ('groups = toset(["x", "y"])', ("a.groups", ["x"]), "toset(var.a_groups)", 'a_groups = ["x"]'),
        ("disk {\n    size = 1\n  }", ("a.disk.0.size", 2), "size = var.a_disk_size", "a_disk_size = 2"),
        ("groups = [path.root]", ("a.groups.+", "x"), "concat([path.root], var.a_extra_groups)", '= ["x"]'),
        ("size = 1", ("a.disk.+", {"size": 2, "kind": None}), "size = disk.value.size", "[{ size = 2 }]"),
        ("note = <<-E\n    a\n  E", ("a.note", "b\n"), "note = var.a_note", "a_note = <<-E\n"),
        ("count = 1", ("a",), "count = var.a_count", "a_count = 0"),
        ('for_each = toset(["k"])', ("a",), "toset(var.a_boxes)", "a_boxes = []"),
    ],
)
def test_each_kind_of_change_is_made_for_one_root(tmp_path, line, change, written, given):
    estate, dev, prod = two_roots(tmp_path, box("a", line) + box("other"))
    dev.change(*change)
    changed = adopted(estate, dev, prod)
    assert written in changed["app/main.tf"] and given in changed["dev/main.tf"]


def test_changes_to_one_literal_and_to_several_go_together(tmp_path):
    module = 'variable "a_size" {\n  default = 0\n}\n' + box("a", "size = 1", 'tags = { A = "a" }')
    estate, dev, prod = two_roots(tmp_path, module)
    for change in ("a.size", 2), ("a.tags.B", "b"), ("a.tags.C", "c"), ("a.tags.A", "z"):
        dev.change(*change)
    changed = adopted(estate, dev, prod)
    assert list(changed) == ["app/main.tf", "dev/main.tf"]
    assert "var.a_box_size" in changed["app/main.tf"] and '{ B = "b", C = "c" }' in changed["dev/main.tf"]


def test_a_variable_is_handed_on_through_shared_modules(tmp_path):
    outer = 'module "db" {\n  source = "../db"\n}\n'
    estate, dev, prod = two_roots(tmp_path, outer, **{"db/main.tf": box("a", "size = 1")})
    dev.change("a.size", 2)
    changed = adopted(estate, dev, prod)
    assert "a_size = var.db_a_size" in changed["app/main.tf"] and "db_a_size = 2" in changed["dev/main.tf"]


def keyed(name, for_each, *lines):
    return box(name, f"for_each = {for_each}", *lines).replace(f'name = "{name}"', "name = each.key")


def test_one_instance_of_a_shared_block_gets_its_value_from_a_map(tmp_path):
    estate, dev, prod = two_roots(tmp_path, keyed("a", 'toset(["x", "y", "z"])', "size = 1"))
    for change in ("x.size", 2), ("y.size", 3), ("y.on", True):
        dev.change(*change)
    changed = adopted(estate, dev, prod)
    assert "lookup(var.a_size_overrides, each.key, 1)" in changed["app/main.tf"]
    assert "a_size_overrides = { x = 2, y = 3 }" in changed["dev/main.tf"]
    dev.change("z.size", 4)
    assert list(adopted(estate, dev, prod)) == ["dev/main.tf"]


def test_one_instance_with_an_object_of_settings_gets_an_optional_attribute(tmp_path):
    call = CALL.replace("\n}", '\n  boxes  = { x = { note = "x" }, y = { note = "y" } }\n}')
    module = 'variable "boxes" {\n  type = map(object({ note = string }))\n}\n'
    module += keyed("a", "var.boxes", "note = each.value.note", "size = 1")
    estate, dev, prod = two_roots(tmp_path, module, **{"dev/main.tf": call, "prod/main.tf": call})
    dev.change("x.size", 2)
    assert adopted(estate, dev, prod) == {
        "app/main.tf": module.replace("size = 1", "size = each.value.size").replace(
            "{ note = string }", "{\n    note = string\n    size = optional(number, 1)\n  }"
        ),
        "dev/main.tf": call.replace('"x" }', '"x", size = 2 }'),
    }


def test_new_variables_are_written_as_their_neighbours_are(tmp_path):
    call = CALL.replace("\n}", '\n  boxes  = { x = { note = "x" } }\n}')
    module = 'variable "boxes" { type = map(object({ note = string })) }\n\n# The boxes.\n'
    module += keyed("a", "var.boxes", "size = 1") + box("b", 'groups = ["g"]')
    estate, dev, prod = two_roots(tmp_path, module, **{"dev/main.tf": call, "prod/main.tf": call})
    for change in ("x.size", 2), ("x.on", True), ("b.groups.+", "h"):
        dev.change(*change)
    assert adopted(estate, dev, prod)["app/main.tf"].partition("# The boxes.")[0] == (
        'variable "boxes" {\n  type = map(object({\n    note = string\n    on   = optional(bool)\n'
        "    size = optional(number, 1)\n  }))\n}\n\n"
        'variable "b_groups" {\n  type    = list(string)\n  default = ["g"]\n}\n\n'
    )


def test_one_instance_can_lose_an_element_that_the_others_keep_by_reference(tmp_path):
    module = box("group") + keyed("a", 'toset(["x", "y"])', "groups = [sky_box.group.id]")
    estate, dev, prod = two_roots(tmp_path, module)
    dev.change("x.groups", [])
    changed = adopted(estate, dev, prod)
    assert "try(var.a_groups_overrides[each.key], [sky_box.group.id])" in changed["app/main.tf"]


def test_one_instance_of_a_shared_call_gets_its_value_from_a_map(tmp_path):
    outer = 'module "db" {\n  source   = "../db"\n  for_each = toset(["x", "y"])\n  name     = each.key\n}\n'
    inner = 'variable "name" {}\n' + keyed("a", 'toset(["${var.name}1", "${var.name}2"])', "size = 1")
    estate, dev, prod = two_roots(tmp_path, outer, **{"db/main.tf": inner})
    dev.change("x1.size", 2)
    dev.change("y2.size", 3)
    changed = adopted(estate, dev, prod)
    assert "lookup(var.db_a_size_overrides, each.key, {})" in changed["app/main.tf"]
    assert "{ x = { x1 = 2 }, y = { y2 = 3 } }" in changed["dev/main.tf"]


def test_a_value_stays_out_of_shared_code_though_the_others_lack_its_instance(tmp_path):
    outer = 'variable "names" {}\nmodule "db" {\n  source   = "../db"\n  for_each = toset(var.names)\n}\n'
    calls = {
        f"{name}/main.tf": CALL.replace("\n}", f'\n  names  = ["{name}"]\n}}') for name in ("dev", "prod")
    }
    estate, dev, prod = two_roots(tmp_path, outer, **calls, **{"db/main.tf": box("a", "size = 1")})
    dev.change("a.size", 7)
    changed = adopted(estate, dev, prod)
    assert [name for name, text in changed.items() if "7" in text] == ["dev/main.tf"]


def test_a_shared_file_is_edited_where_only_this_environment_looks(tmp_path):
    module = "locals {\n  sizes = { dev = 1, prod = 1 }\n}\n" + in_workspace(
        "size = local.sizes[terraform.workspace]"
    )
    estate, dev, prod = two_workspaces(tmp_path, {"main.tf": module})
    dev.change("dev.size", 2)
    assert adopted(estate, dev, prod) == {"main.tf": module.replace("dev = 1", "dev = 2")}


@pytest.mark.parametrize(
    ("files", "var_files", "expected"),
    [
        ({}, ["{}.tfvars"], {"dev.tfvars": "sizes = { a = 2, b = 1 }\n"}),
        (
            {"common.tfvars": "sizes = { a = 5, b = 6 }\n", "dev.tfvars": "env   = 1\r\n"},
            ["common.tfvars", "{}.tfvars"],
            {"dev.tfvars": "env   = 1\r\nsizes = { a = 2, b = 6 }\r\n"},
        ),
        (
            {f"{name}.tfvars.json": '{\n  "env": 1\n}\n' for name in ("dev", "prod")},
            ["{}.tfvars.json"],
            {"dev.tfvars.json": '{\n  "env": 1,\n  "sizes": {"a": 2, "b": 1}\n}\n'},
        ),
    ],
)
def test_a_shared_value_of_a_variable_is_overridden_in_this_environment_s_file(
    tmp_path, files, var_files, expected
):
    code = 'variable "sizes" {\n  default = { a = 1, b = 1 }\n}\n' + in_workspace("size = var.sizes.a")
    estate, dev, prod = two_workspaces(tmp_path, {"main.tf": code, "trueup.hcl": ""} | files, var_files)
    dev.change("dev.size", 2)
    assert adopted(estate, dev, prod) == expected


def test_a_literal_in_a_root_that_workspaces_share_becomes_a_variable(tmp_path):
    estate, dev, prod = two_workspaces(tmp_path, {"main.tf": in_workspace("size = 1")})
    dev.change("dev.size", 2)
    changed = adopted(estate, dev, prod)
    assert (changed["main.tf"], changed["dev.tfvars"]) == (in_workspace("size = var.a_size"), "a_size = 2\n")


def test_a_workspace_with_no_file_of_its_own_is_told_by_its_name(tmp_path):
    estate, dev, prod = two_workspaces(tmp_path, {"main.tf": in_workspace("size = 1")}, ())
    dev.change("dev.size", 2)
    assert adopted(estate, dev, prod) == {
        "main.tf": in_workspace('size = terraform.workspace == "dev" ? 2 : 1')
    }


def test_a_default_in_a_linked_file_is_overridden_in_a_new_variables_file(tmp_path):
    estate = Estate(tmp_path, {"dev/main.tf": "", "prod/main.tf": ""})
    (tmp_path / "dev/shared.tf").write_text(
        'variable "size" {\n  default = 1\n}\n' + box("a", "size = var.size")
    )
    (tmp_path / "prod/shared.tf").symlink_to("../dev/shared.tf")
    dev, prod = estate.start("dev"), estate.start("prod")
    dev.change("a.size", 2)
    assert adopted(estate, dev, prod) == {"dev/terraform.tfvars": "size = 2\n"}


@pytest.mark.parametrize(
    ("change", "plan", "effect"),
    [
        (("a",), plan_adopt, "in prod it removes module.app.sky_box.a"),
        (("a.size", 2), plan_ignore, "in prod it changes module.app.sky_box.a.lifecycle"),
    ],
)
def test_with_no_nearer_edit_a_person_must_approve_the_shared_one(tmp_path, change, plan, effect):
    estate, dev, _ = two_roots(tmp_path, box("a", "size = 1") + box("other"))
    dev.change(*change)
    before = estate.files()
    (reason,) = reasons(dev.adopt(plan=plan)).values()
    assert effect in reason and "-allow-shared" in reason and estate.changed(before) == {}
    amendment = dev.adopt(plan=partial(plan, terms=ALLOWED))
    assert f"This edit is shared: {effect}." in amendment.notes
    assert list(estate.changed(before)) == ["app/main.tf"]


def test_a_broken_environment_is_named_and_blocks_only_what_it_reads(tmp_path):
    estate, dev, _ = two_roots(tmp_path, box("a", "size = 1"), **{"dev/own.tf": box("own", "size = 1")})
    (tmp_path / "prod/main.tf").write_text(CALL + "locals {\n")
    dev.change("a.size", 2)
    dev.change("own.size", 2)
    before, refused = estate.files(), reasons(dev.adopt())
    assert "prod can't be shown to be unchanged" in refused["module.app.sky_box.a.size"]
    assert "prod/main.tf:" in refused["module.app.sky_box.a.size"]
    assert list(estate.changed(before)) == ["dev/own.tf"]


def test_an_adopt_is_advised_only_where_it_would_spare_the_others(tmp_path):
    _, dev, _ = two_roots(tmp_path, box("a", "size = 1") + box("b", "disk {\n kind = <<E\nx\nE\n }"))
    dev.change("a.size", 2)
    dev.change("b.disk", [])
    first, second = dev.run(check_drift).findings
    assert (first.advice, second.advice) == (Advice.ADOPT, Advice.REVERT)
    assert "in prod it changes module.app.sky_box.b.disk" in second.obstacles[Advice.ADOPT]


def test_an_adopt_is_advised_in_shared_code_that_only_this_environment_runs(tmp_path):
    only_dev = 'count = basename(abspath(path.root)) == "dev" ? 1 : 0'
    module = box("a", only_dev, "size = 1") + box("b", only_dev, "disk {\n kind = <<E\nx\nE\n }")
    estate, dev, prod = two_roots(tmp_path, module)
    dev.change("a.size", 2)
    dev.change("b.disk", [])
    assert [finding.advice for finding in dev.run(check_drift).findings] == [Advice.ADOPT, Advice.ADOPT]
    assert list(adopted(estate, dev, prod)) == ["app/main.tf"]


def test_an_argument_of_a_downloaded_module_keeps_that_module_s_default_elsewhere(tmp_path):
    with zipfile.ZipFile(tmp_path / "box.zip", "w") as package:
        package.writestr(
            "main.tf", REQUIRED + 'variable "size" {\n  default = 1\n}\n' + box("a", "size = var.size")
        )
    (tmp_path / "repository").mkdir()
    estate, dev, prod = two_roots(
        tmp_path / "repository", f'module "box" {{\n  source = "{tmp_path}/box.zip"\n}}\n'
    )
    dev.change("a.size", 2)
    changed = adopted(estate, dev, prod)
    assert "= var.box_size" in changed["app/main.tf"] and "default     = 1" in changed["app/variables.tf"]
