"""The facts that `trueup.hcl` adds, and the rules that hold for any provider."""

import pytest

from tests.drift.world import REQUIRED, SETTINGS, World, box
from trueup.drift.detect.detect import detect


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def add_facts(world, text):
    with (world.path / "trueup.hcl").open("a") as settings:
        settings.write(f"drift {{\n{text}\n}}\n")


def test_noise_is_overlooked_unless_the_code_sets_it(world):
    world.start(box("a", 'tags = { "mesh/set" = "1" }'))
    add_facts(world, r'noise = ["sky_box.tags[\"mesh/*\"]", "sky_box.not"]')
    for key in "mesh/set", "mesh/added", "Owner":
        world.change(f"a.tags.{key}", "2")
    world.change("a.note", "not a prefix")
    assert list(world.findings()) == [
        "sky_box.a.note",
        'sky_box.a.tags["Owner"]',
        'sky_box.a.tags["mesh/set"]',
    ]


def test_a_risk_counts_only_for_what_is_new(world):
    world.start(box("had", "ports = [22]") + box("opened", "ports = [80]"))
    add_facts(
        world, 'risk {\nmatch = "sky_box.ports"\ngains = "^22$"\nlevel = "high"\nreason = "opens SSH"\n}'
    )
    world.change("had.ports.+", 80)
    world.change("opened.ports.+", 22)
    assert [(finding.selector, finding.reason, finding.advice) for finding in world.run(detect).findings] == [
        ("sky_box.opened.ports", "opens SSH", "revert"),
        ("sky_box.had.ports", "", "adopt"),
    ]


def test_elements_with_other_identities_are_not_compared_field_by_field(world):
    disk = 'disk {\nkind = "data"\nsize = 1\n}'
    world.start(box("grown", disk) + box("swapped", disk))
    add_facts(world, 'identity {\nprovider = "sky"\nlist = "disk"\nkeys = ["kind"]\n}')
    world.change("grown.disk.0.size", 2)
    world.change("swapped.disk.0", {"kind": "logs", "size": 2})
    assert list(world.findings()) == ["sky_box.grown.disk[0].size", "sky_box.swapped.disk"]


def test_what_a_part_accounts_for_is_no_drift_of_its_parent(world):
    world.start(box("team") + box("ana", 'note = "box-team"'))
    add_facts(
        world,
        'part {\nparent = "sky_box"\nattribute = "groups"\ntype = "sky_box"\n'
        'link = "note"\nmember = "name"\n}',
    )
    world.change("team.groups", ["ana"])
    assert world.findings() == {}
    world.change("team.groups.+", "stranger")
    assert world.findings() == {"sky_box.team.groups": "changed"}


METER = """
import json
from trueup.providers import sdk

class Sky(sdk.Provider):
    pass

@Sky.register("sky_meter")
class Meter(sdk.Resource[Sky]):
    unit: str | None = sdk.argument(computed=True)
    health: str = sdk.computed(stable=True)

    async def create(self):
        self.unit, self.health = None, "good"

    async def read(self):
        vars(self).update(json.loads((self.provider.workdir.root / "live.json").read_text()))

    def plan(self, prior, config):
        self.health = "good"

    async def update(self, prior):
        pass

    async def delete(self):
        pass
"""


def test_a_late_default_is_no_drift_but_a_computed_value_that_a_plan_undoes_is(folder, tmp_path):
    folder.write(REQUIRED + 'resource "sky_meter" "a" {}')
    (tmp_path / "meter.py").write_text(METER)
    (tmp_path / "trueup.hcl").write_text(SETTINGS.format("meter"))
    (tmp_path / "live.json").write_text('{"unit": "litres"}')
    folder("init")
    folder("apply -auto-approve")
    folder("drift", code=0)
    (tmp_path / "live.json").write_text('{"health": "bad"}')
    assert "sky_meter.a.health\n    changed" in folder("drift", code=2).out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("written", "actual", "is_drift"),
    [("0600", 0o640, True), ("0755", 0o644, True), ("0666", 0o600, False), (None, 0o644, False)],
)
def test_a_mode_is_drift_unless_a_umask_explains_it(folder, tmp_path, written, actual, is_drift):
    mode = f'file_permission = "{written}"' if written else ""
    folder.write(f'resource "local_file" "a" {{\nfilename = "a"\ncontent = "text"\n{mode}\n}}')
    folder("init")
    folder("apply -auto-approve")
    (tmp_path / "a").chmod(actual)
    folder("drift", code=2 if is_drift else 0)
    if is_drift:
        (tmp_path / "a").write_text("edited")
        folder("drift revert -auto-approve")
        folder("drift", code=0)
