"""A revert runs no provisioner, and uses no provider, with other variables than an object was made with."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.drift.world import World, box, reasons
from trueup.engine.changes import PlanMode, PlanOptions

SEED = 'provisioner "local-exec" {{ command = "echo {} >>seeded" }}'
ENV = 'variable "env" { default = "dev" }\nvariable "size" { default = 1 }\n'
PROVIDER = ENV + 'locals { place = "${var.env}-1" }\nprovider "sky" { region = local.place }\n'
SAMPLE = Path(__file__).parents[1] / "formats/variables-1.json"


@pytest.fixture
def world(tmp_path):
    """One in which the first apply has `-var env=prod`."""
    world = World(tmp_path)
    world.env["PATH"] = os.environ["PATH"]
    world.var("env=prod")
    return world


def record(world):
    (path,) = (world.path / ".trueup").rglob("variables")
    return path


@pytest.mark.slow
@pytest.mark.parametrize(
    "files",
    [
        ENV + box("a", SEED.format("${var.env}")),
        'variable "env" {\n  default = "dev"\n  sensitive = true\n}\n' + box("a", SEED.format("${var.env}")),
        ENV + box("a", "for_each = { only = var.env }", SEED.format("${each.value}")),
        ENV
        + 'data "sky_echo" "e" { text = var.env }\n'
        + box("a", SEED.format("${lower(data.sky_echo.e.loud)}")),
        {
            "main.tf": ENV + 'module "m" {\n  source = "./m"\n  name = var.env\n}\n',
            "m/main.tf": 'variable "name" {}\n' + box("a", SEED.format("${var.name}")),
        },
    ],
    ids=["directly", "sensitive", "each", "data source", "module"],
)
def test_provisioners_run_again_only_with_the_values_that_they_had(world, files):
    world.start(files)
    world.change("a")
    world.flags = []
    (reason,) = reasons(world.revert()).values()
    assert "var.env" in reason and "other values" in reason
    world.var("env=prod")
    assert not world.revert().refusals
    assert (world.path / "seeded").read_text() == "prod\nprod\n"
    assert b"prod" not in record(world).read_bytes()


def test_the_record_outlives_a_refresh_that_drops_the_object(world):
    async def refresh(session):
        await session.apply(await session.plan(PlanOptions(PlanMode.REFRESH_ONLY)))

    world.start(PROVIDER + box("a", SEED.format("${var.env}")))
    world.change("a")
    world.run(refresh)
    assert not world.revert().refusals
    assert (world.path / "seeded").read_text() == "prod\nprod\n"


def test_a_later_apply_does_not_change_what_an_object_was_made_with(world):
    world.start(ENV + box("a", 'zone = "east"', SEED.format("${var.env}")))
    world.flags = []
    world.apply()
    world.change("a.zone", "west")
    assert "other values" in reasons(world.revert())["sky_box.a.zone"]


def test_only_the_variables_that_reach_a_provisioner_that_would_run_count(world):
    world.var("size=2")
    world.start(
        ENV
        + box("a", "size = var.size", SEED.format("${self.size}"))
        + box("b", "size = 1", SEED.format("${var.env}"))
    )
    world.change("a")
    world.change("b.size", 7)
    world.flags = []
    assert not world.revert().refusals
    assert sorted((world.path / "seeded").read_text().split()) == ["2", "2", "prod"]


def test_a_provider_is_used_only_with_the_values_that_it_had(world):
    world.start(PROVIDER + box("a", "size = 1") + box("b"))
    world.change("a.size", 7)
    world.change("b")
    world.flags = []
    refused = reasons(world.revert())
    assert refused.keys() == {"sky_box.a.size", "sky_box.b"} and "var.env" in refused["sky_box.b"]
    assert world.live("a")["size"] == 7
    world.var("env=prod")
    world.var("size=5")
    assert not world.revert().refusals and world.findings() == {}


def test_what_another_tool_applied_is_reverted_where_the_objects_are_found(world):
    world.start(PROVIDER + box("a", "size = 1") + box("b") + box("c"))
    record(world).unlink()
    world.change("a.size", 7)
    world.change("b")
    assert not world.revert().refusals and world.findings() == {}


def test_what_another_tool_applied_is_not_reverted_among_namesakes(world):
    world.start(PROVIDER + box("a", "size = 1"))
    record(world).unlink()
    world.change("a.size", 7)
    world.change("a.id", "another")
    assert "no record" in reasons(world.revert())["sky_box.a.size"]


def test_objects_that_all_read_as_gone_are_created_only_by_name(world):
    world.start(ENV + box("a") + box("b"))
    world.change("a")
    world.change("b")
    assert "finds none of its objects" in reasons(world.revert())["sky_box.b"]
    assert not list((world.path / ".sky").glob("*.json"))
    assert not world.revert("sky_box.a", named=True).refusals and world.live("a")


def test_the_record_says_nothing_of_an_object_that_has_been_replaced(world):
    world.start(PROVIDER + box("a"))
    state = world.path / "terraform.tfstate"
    state.write_text(state.read_text().replace("box-a", "box-other"))
    world.change("a")
    assert "no record" in reasons(world.revert())["sky_box.a"]


def test_a_record_in_format_1_opens(world):
    world.start(PROVIDER + box("a", SEED.format("${var.env}")))
    state = world.path / "terraform.tfstate"
    state.write_text(json.dumps(json.loads(state.read_text()) | {"lineage": "sample"}))
    shutil.copy(SAMPLE, record(world))
    world.change("a")
    assert not world.revert().refusals
