"""Nearer edits where the shared code has no literal to change: references, templates and shared settings."""

import pytest

from tests.drift.test_environments import CALL, adopted, in_workspace, keyed, two_roots, two_workspaces
from tests.drift.world import box, reasons

pytestmark = pytest.mark.slow

HOSTILE = 'a "${b}" %{c} \\'
XY = 'toset(["x", "y"])'
GROUPS = keyed("group", 'toset(["g1", "g2", "g3"])')
OTHERS = keyed("other", 'toset(["o1", "o2"])') + box("single")
G1 = 'sky_box.group["g1"].id'


def with_call(path, module, argument):
    call = CALL.replace("\n}", f"\n  {argument}\n}}")
    return two_roots(path, module, **{"dev/main.tf": call, "prod/main.tf": call})


def refusal(estate, dev):
    before = estate.files()
    (reason,) = reasons(dev.adopt()).values()
    assert estate.changed(before) == {}
    return reason


@pytest.mark.parametrize(
    ("line", "change", "written", "given"),
    [
        (f"note = {G1}", "box-g2", "note = sky_box.group[var.a_note_key].id", 'a_note_key = "g2"'),
        (
            f"note = {G1}",
            "box-o2",
            f"var.a_note_other != null ? sky_box.other[var.a_note_other].id : {G1}",
            'a_note_other = "o2"',
        ),
        (f"note = {G1}", "box-single", f"var.a_note_is_single ? sky_box.single.id : {G1}", "single = true"),
        (
            f"groups = [{G1}]",
            ["box-g1", "box-g2"],
            "in var.a_groups : sky_box.group[key].id]",
            '["g1", "g2"]',
        ),
        (f"groups = [{G1}]", ["box-g3"], "[for key in var.a_groups :", 'a_groups = ["g3"]'),
        (f"groups = [{G1}]", [], "[for key in var.a_groups :", "a_groups = []"),
        (
            f"groups = [{G1}]",
            ["box-g1", "box-o1"],
            f"concat([{G1}], [for key in var.a_groups_extra_other : sky_box.other[key].id])",
            '= ["o1"]',
        ),
        (
            f"groups = [{G1}]",
            ["box-g1", "box-single"],
            "var.a_groups_include_single ? [sky_box.single.id] : [])",
            "single = true",
        ),
    ],
)
def test_a_variable_says_which_managed_object_is_meant(tmp_path, line, change, written, given):
    estate, dev, prod = two_roots(tmp_path, GROUPS + OTHERS + box("a", line))
    dev.change(f"a.{line.split()[0]}", change)
    changed = adopted(estate, dev, prod)
    assert written in changed["app/main.tf"] and given in changed["dev/main.tf"]
    assert not any("box-" in text for text in changed.values())


@pytest.mark.parametrize(
    ("line", "first", "second"),
    [
        (f"note = {G1}", "box-g2", "box-g3"),
        (f"note = {G1}", "box-o1", "box-o2"),
        (f"note = {G1}", "foreign", HOSTILE),
        ('note = "${each.key}/${each.key}"', "*", "all"),
        (f"groups = [{G1}]", [], ["box-g1", "box-g2"]),
    ],
)
def test_the_next_change_needs_no_edit_to_the_module(tmp_path, line, first, second):
    estate, dev, prod = two_roots(tmp_path, GROUPS + OTHERS + keyed("a", XY, line))
    dev.change(f"x.{line.split()[0]}", first)
    adopted(estate, dev, prod)
    for name in "xy":
        dev.change(f"{name}.{line.split()[0]}", second)
        changed = adopted(estate, dev, prod)
        assert list(changed) == ["dev/main.tf"] and "box-" not in changed["dev/main.tf"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_reference_stays_for_the_others_where_one_points_outside(tmp_path, newline):
    policy = "note = jsonencode({\n    Resource = sky_box.single.id\n  })"
    estate, dev, prod = two_roots(tmp_path, (box("single") + box("a", policy)).replace("\n", newline))
    dev.change("a.note", '{"Resource":"${*}"}')
    changed = adopted(estate, dev, prod)
    line = f"Resource = var.a_note_resource != null ? var.a_note_resource : sky_box.single.id{newline}"
    assert line in changed["app/main.tf"] and 'a_note_resource = "$${*}"' in changed["dev/main.tf"]


def test_line_endings_are_kept(tmp_path):
    twin = keyed("b", "var.names", "note = <<-E\n    ${each.key}\n  E", f"groups = [{G1}]")
    module = 'variable "names" { type = set(string) }\n' + GROUPS + keyed("a", "var.names")
    module += twin.replace("= each.key", '= "b${each.key}"')
    call = CALL.replace("\n}", '\n  names  = ["x", "y"]\n}').replace("\n", "\r\n")
    estate, dev, prod = two_roots(
        tmp_path, module.replace("\n", "\r\n"), **{"dev/main.tf": call, "prod/main.tf": call}
    )
    for change in ("x",), ("bx.note", "a\nb\n"), ("by.groups", ["box-g2"]):
        dev.change(*change)
    changed = adopted(estate, dev, prod)
    assert len(changed) == 2 and not any("\n" in text.replace("\r\n", "") for text in changed.values())


def test_a_workspace_with_no_file_of_its_own_points_elsewhere(tmp_path):
    single = box("single").replace('name = "single"', 'name = "${terraform.workspace}-single"')
    files = {"main.tf": single + in_workspace("note = sky_box.single.id")}
    estate, dev, prod = two_workspaces(tmp_path, files, ())
    dev.change("dev.note", "foreign")
    assert '== "dev" ? "foreign" : sky_box.single.id' in adopted(estate, dev, prod)["main.tf"]


def test_a_key_that_names_the_instance_is_overlaid(tmp_path):
    outer = f'module "db" {{\n  source   = "../db"\n  for_each = {XY}\n  name     = each.key\n}}\n'
    inner = 'variable "name" {}\nlocals {\n  tags = { app = var.name }\n}\n' + box("a", "tags = local.tags")
    estate, dev, prod = two_roots(tmp_path, outer, **{"db/main.tf": inner.replace('= "a"', "= var.name")})
    dev.change("x.tags.app", "maintenance")
    assert "merge(local.tags, var.a_extra_tags)" in adopted(estate, dev, prod)["db/main.tf"]


def test_a_reference_to_what_drifted_too_is_not_overridden(tmp_path):
    module = box("b", 'tags = { name = "old" }') + box("a", "note = sky_box.b.tags.name")
    estate, dev, prod = two_roots(tmp_path, module)
    dev.change("b.tags.name", "new")
    dev.change("a.note", "new")
    assert "note = sky_box.b.tags.name\n" in adopted(estate, dev, prod)["app/main.tf"]


def test_the_call_refers_to_an_object_of_its_own_root(tmp_path):
    module = 'variable "note" {}\n' + box("a", "note = var.note", 'groups = ["g"]')
    call = CALL.replace("\n}", '\n  note   = "n"\n}')
    estate, dev, prod = two_roots(
        tmp_path, module, **{"dev/main.tf": call + box("own"), "prod/main.tf": call}
    )
    dev.change("a.note", "box-own")
    dev.change("a.groups.+", "box-own")
    root = adopted(estate, dev, prod)["dev/main.tf"]
    assert "= sky_box.own.id\n" in root and 'a_groups = ["g", sky_box.own.id]' in root


def test_the_id_of_an_object_that_the_module_cannot_reach_is_not_pinned(tmp_path):
    module = box("single") + box("a", "note = sky_box.single.id")
    estate, dev, _ = two_roots(tmp_path, module, **{"dev/own.tf": box("own")})
    dev.change("a.note", "box-own")
    assert "comes from module.app.sky_box.single" in refusal(estate, dev)


@pytest.mark.parametrize("body", ["path ${each.key}", "path"])
def test_a_document_of_one_instance_stays_a_heredoc(tmp_path, body):
    heredoc = f"<<-E\n    {body}\n    read\n  E\n"
    estate, dev, prod = two_roots(tmp_path, keyed("a", XY, f"note = {heredoc}".rstrip()))
    dev.change("x.note", "all {\n  ${write}\n}\n")
    changed = adopted(estate, dev, prod)
    assert f"note = try(var.a_note_overrides[each.key], {heredoc}  )\n" in changed["app/main.tf"]
    given = "= {\n    x = <<-EOT\n      all {\n        $${write}\n      }\n    EOT\n  }\n}\n"
    assert changed["dev/main.tf"].endswith(given)


@pytest.mark.parametrize(("newline", "text"), [("\r\n", "a\nb\n"), ("\n", "a\nEOT\nb\n"), ("\n", " a\n b\n")])
def test_a_text_that_a_heredoc_would_change_is_quoted(tmp_path, newline, text):
    calls = {"dev/main.tf": CALL.replace("\n", newline)}
    estate, dev, prod = two_roots(tmp_path, box("a", 'note = "n"'), **calls)
    dev.change("a.note", text)
    assert "<<" not in adopted(estate, dev, prod)["dev/main.tf"]


def test_a_template_of_names_is_overridden_through_locals(tmp_path):
    module = "locals {\n  owner = sky_box.single.id\n}\n" + box("single")
    estate, dev, prod = two_roots(tmp_path, module + keyed("a", XY, 'note = "${local.owner}/${each.key}"'))
    dev.change("x.note", "*")
    assert 'overrides[each.key], "${local.owner}/${each.key}")' in adopted(estate, dev, prod)["app/main.tf"]


def test_a_reference_is_overridden_though_its_object_has_other_drift(tmp_path):
    module = box("b", 'tags = { name = "b", size = "1" }') + box("a", "note = sky_box.b.tags.name")
    estate, dev, prod = two_roots(tmp_path, module)
    dev.change("b.tags.size", "2")
    dev.change("a.note", "foreign")
    assert "? var.a_note : sky_box.b.tags.name" in adopted(estate, dev, prod)["app/main.tf"]


def test_a_template_keeps_its_setting_where_a_name_in_it_changes(tmp_path):
    module = 'variable "tag" {}\n' + keyed("a", XY, 'note = "${each.key}:${var.tag}"')
    estate, dev, prod = with_call(tmp_path, module, 'tag = "1.0"')
    dev.change("x.note", "debug:1.0")
    written = '"${try(var.a_note_overrides[each.key], each.key)}:${var.tag}"'
    assert written in adopted(estate, dev, prod)["app/main.tf"]


def test_a_setting_is_not_cut_off_from_a_block_that_is_alone(tmp_path):
    module = 'variable "tag" {}\n' + "".join(box(name, 'note = "shop:${var.tag}"') for name in "ab")
    estate, dev, _ = with_call(tmp_path, module, 'tag = "1.0"')
    dev.change("a.note", "shop:hotfix")
    assert "also sets module.app.sky_box.b.note" in refusal(estate, dev)
    dev.change("a.note", "other")
    assert "template" in refusal(estate, dev)


def test_one_instance_differs_from_the_setting_for_all(tmp_path):
    module = 'variable "lease" {}\n' + keyed("a", XY, "size = var.lease")
    estate, dev, prod = with_call(tmp_path, module, "lease = 5")
    dev.change("x.size", 9)
    changed = adopted(estate, dev, prod)
    assert "size = try(var.a_lease_overrides[each.key], var.lease)" in changed["app/main.tf"]
    assert "a_lease_overrides = { x = 9 }" in changed["dev/main.tf"]


def test_an_override_does_not_go_round_a_validation(tmp_path):
    rule = 'validation {\n    condition     = var.lease < 8\n    error_message = "Too long."\n  }'
    module = f'variable "lease" {{\n  {rule}\n}}\n' + keyed("a", XY, "size = var.lease")
    estate, dev, _ = with_call(tmp_path, module, "lease = 5")
    dev.change("x.size", 9)
    assert refusal(estate, dev)


@pytest.mark.parametrize(
    ("type", "names", "written"),
    [
        ("set(string)", '["x", "y", "z"]', "setsubtract(var.names, var.omitted_a_boxes)"),
        ("map(number)", "{ x = 1, y = 2, z = 3 }", "key => value if !contains(var.omitted_a_boxes, key) }"),
    ],
)
def test_a_deleted_instance_is_left_out_of_keys_that_others_keep(tmp_path, type, names, written):
    twin = keyed("b", "var.names").replace("= each.key", '= "b${each.key}"')
    module = f'variable "names" {{ type = {type} }}\n' + keyed("a", "var.names") + twin
    estate, dev, prod = with_call(tmp_path, module, f"names = {names}")
    dev.change("x")
    assert written in adopted(estate, dev, prod)["app/main.tf"]
    dev.change("y")
    changed = adopted(estate, dev, prod)
    assert list(changed) == ["dev/main.tf"] and 'omitted_a_boxes = ["x", "y"]' in changed["dev/main.tf"]


def test_an_element_is_left_out_of_a_list_that_others_keep(tmp_path):
    module = 'variable "ports" {}\n' + "".join(box(name, "ports = var.ports") for name in "ab")
    estate, dev, prod = with_call(tmp_path, module, "ports = [1, 2]")
    dev.change("a.ports", [2])
    changed = adopted(estate, dev, prod)
    assert "[for item in var.ports : item if !contains(var.omitted_a_ports, item)]" in changed["app/main.tf"]
    assert "omitted_a_ports = [1]" in changed["dev/main.tf"]


@pytest.mark.parametrize(
    ("line", "live"), [('on = each.key != "y"', False), ("note = sky_box.single.id", None)]
)
def test_one_instance_is_switched_off_or_unset(tmp_path, line, live):
    estate, dev, prod = two_roots(tmp_path, box("single") + keyed("a", XY, line))
    name, _, code = line.partition(" = ")
    dev.change(f"x.{name}", live)
    assert f"try(var.a_{name}_overrides[each.key], {code})" in adopted(estate, dev, prod)["app/main.tf"]


@pytest.mark.parametrize(
    ("line", "change", "given"),
    [
        (f"note = {G1}", "box-spare", "a_note_is_spare = true"),
        (f"groups = [{G1}]", ["box-g1", "box-spare"], "a_groups_include_spare = true"),
    ],
)
def test_an_object_that_only_some_environments_have_is_chosen_by_a_switch(tmp_path, line, change, given):
    spare = 'variable "spares" {\n  default = 0\n}\n' + box("spare", "count = var.spares")
    call = CALL.replace("\n}", "\n  spares = 1\n}")
    estate, dev, prod = two_roots(tmp_path, GROUPS + spare + box("a", line), **{"dev/main.tf": call})
    dev.change(f"a.{line.split()[0]}", change)
    assert given in adopted(estate, dev, prod)["dev/main.tf"]
