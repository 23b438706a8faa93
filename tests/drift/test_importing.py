"""Where the block for an unmanaged object goes, and in which environments it is planned."""

import json

import pytest

from tests.drift.estate import Estate
from tests.drift.world import box
from trueup.base.addresses import Instance
from trueup.drift.adopt.answers import apply_amendment, plan_adopt
from trueup.drift.adopt.placing import homes
from trueup.drift.adopt.sparing import SharingTerms
from trueup.drift.detect.detect import detect
from trueup.drift.findings import Finding, Importable, Kind


def adopt_strays(site, allow_shared=False, **notes):
    """Make a box for each name, like the one that the site has, and adopt them together."""

    async def work(session):
        survey, findings = await detect(session), []
        (seen,) = survey.observations.values()
        for name, note in notes.items():
            made = site.live(seen.live.data["name"].data) | {"name": name, "id": f"box-{name}", "note": note}
            (site.path / ".sky" / f"{name}.json").write_text(json.dumps(made))
            address = Instance((), seen.address.resource._replace(name=name))
            importable = Importable(address, seen.provider, name)
            findings.append(Finding(address, Kind.UNMANAGED, importable=importable))
        amendment = await plan_adopt(session, survey, findings, SharingTerms(allow_shared))
        if amendment.findings:
            apply_amendment(session, survey, amendment)
        return amendment

    return site.run(work)


def test_objects_that_name_each_other_go_beside_their_kind_and_make_no_cycle(tmp_path):
    estate = Estate(tmp_path, {"boxes.tf": box("a"), "main.tf": "locals {}\n"})
    site = estate.start()
    assert not adopt_strays(site, one="box-two", two="box-one", three='box-a/"${x}').refusals
    code = estate.files()["boxes.tf"]
    assert "note = sky_box.two.id" in code and 'note = "box-one"' in code
    assert r'note = "${sky_box.a.id}/\"$${x}"' in code
    assert "resource" not in estate.files()["imports.tf"] and site.pending() == {}


def shared(variable):
    return f'variable "{variable}" {{}}\n' + box("a").replace('= "a"', f"= var.{variable}")


@pytest.mark.parametrize(
    ("variable", "workspaces", "condition"),
    [
        ("size", True, 'terraform.workspace == "dev"'),
        ("env", False, 'var.env == "dev"'),
        ("size", False, None),
    ],
)
def test_an_import_is_planned_in_this_environment_alone(tmp_path, variable, workspaces, condition):
    values = {f"{name}.tfvars": f'{variable} = "{name}"\n' for name in ("dev", "prod")}
    estate = Estate(tmp_path, {"main.tf": shared(variable), **values})
    prod = estate.start(".", "prod", ["prod.tfvars"]) if workspaces else None
    dev = estate.start(".", "dev" if workspaces else None, ["dev.tfvars"])
    before = estate.files()
    amendment = adopt_strays(dev, one="box-two", two="x")
    if condition is None:
        assert all("with prod.tfvars" in reason for _, reason in amendment.refusals)
        assert len(amendment.refusals) == 2 and estate.changed(before) == {}
        assert adopt_strays(dev, allow_shared=True, one="x").shared
        return
    code = estate.files()
    assert f"count = {condition} ? 1 : 0" in code["main.tf"] and "sky_box.two[0].id" in code["main.tf"]
    assert f"for_each = {condition} ? [1] : []" in code["imports.tf"]
    assert dev.pending() == {} and len(amendment.spared) == 1
    assert prod is None or prod.pending() == {}


def test_a_block_that_leaves_its_module_is_named_for_the_call_and_takes_no_name_in_use(tmp_path):
    site = Estate(
        tmp_path, {"main.tf": box("logs_prod") + 'module "logs" { source = "./m" }\n', "m/x.tf": ""}
    ).start()
    survey = site.run(detect)
    (seen,) = survey.observations.values()

    def name(key):
        address = Instance((("logs", key),), seen.address.resource._replace(name="this_2"))
        (home,) = homes(survey.plan.config.module, Importable(address, seen.provider, "x"), None, bool)
        return home.address.resource.name

    assert (name("dev"), name("prod")) == ("logs_dev", "logs_prod_imported")


def adopt_beside(site, name):
    """Make a box in the root whose note is the ID of one that a module has, and adopt it."""

    async def work(session):
        survey = await detect(session)
        seen = next(iter(survey.observations.values()))
        made = site.live(name) | {"name": "stray", "id": "box-stray", "note": f"box-{name}"}
        (site.path / ".sky" / "stray.json").write_text(json.dumps(made))
        address = Instance((), seen.address.resource._replace(name="stray"))
        stray = Finding(address, Kind.UNMANAGED, importable=Importable(address, seen.provider, "stray"))
        apply_amendment(session, survey, await plan_adopt(session, survey, [stray]))

    site.run(work)


NAMED = 'resource "sky_box" "web" {{\n  {}\n  name = {}\n}}\n'
PART = 'module "part" {\n  source = "../part"\n  for_each = toset(var.keys)\n  keys = [each.key]\n}\n'


@pytest.mark.parametrize(
    ("module", "output", "reference"),
    [
        (NAMED.format("", "var.keys[0]"), "sky_box.web.id", "web_box_id"),
        (NAMED.format("count = 1", "var.keys[0]"), "sky_box.web[*].id", "web_box_ids[0]"),
        (
            NAMED.format("for_each = toset(var.keys)", "each.key"),
            "{ for key, item in sky_box.web : key => item.id }",
            'web_box_ids["x"]',
        ),
        (PART, "{ for key, item in module.part : key => item.web_box_id }", 'part_web_box_ids["x"]'),
    ],
)
def test_an_id_comes_out_of_a_shared_module_by_an_output_that_suits_any_keys(
    tmp_path, module, output, reference
):
    keys, call = 'variable "keys" {}\n', 'module "app" {{\n  source = "../app"\n  keys = ["{}"]\n}}\n'
    files = {"dev/main.tf": call.format("x"), "prod/main.tf": call.format("y"), "app/main.tf": keys + module}
    estate = Estate(tmp_path, files | {"part/main.tf": keys + NAMED.format("", "var.keys[0]")})
    dev, prod = estate.start("dev"), estate.start("prod")
    adopt_beside(dev, "x")
    assert f"value = {output}\n" in estate.files()["app/outputs.tf"]
    assert f"note = module.app.{reference}\n" in estate.files()["dev/imports.tf"]
    assert (dev.pending(), prod.pending()) == ({}, {})


def test_no_output_is_added_where_another_environment_would_show_it(tmp_path):
    call = 'module "app" {\n  source = "../app"\n}\n'
    shown = 'output "all" {\n  value = module.app\n}\n'
    estate = Estate(tmp_path, {"dev/main.tf": call, "prod/main.tf": call + shown, "app/main.tf": box("x")})
    dev, prod = estate.start("dev"), estate.start("prod")
    adopt_beside(dev, "x")
    assert 'note = "box-x"' in estate.files()["dev/imports.tf"] and prod.pending() == {}


@pytest.mark.parametrize(
    ("offered", "name"), [("this_ssh", "ssh"), ("this_web", "this_web"), ("this_2", "this_2")]
)
def test_a_part_is_not_named_for_a_parent_called_this(tmp_path, offered, name):
    survey = Estate(tmp_path, {"main.tf": box("this") + box("web")}).start().run(detect)
    seen = next(iter(survey.observations.values()))
    part = Importable(Instance((), seen.address.resource._replace(name=offered)), seen.provider, "x")
    assert [home.address.resource.name for home in homes(survey.plan.config.module, part, seen, bool)] == [
        name
    ]
