"""The command that a report advises is one that works."""

import shlex

import pytest

from tests.drift.boxes import applied
from tests.drift.world import World, box
from trueup.drift.advising import check_drift

SHARED = "locals { size = 1 }\n" + box("a", "size = local.size + 0") + box("b", "size = 1")


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def advised(world):
    return {finding.selector: finding for finding in world.run(check_drift).drift}


def test_each_advised_command_is_carried_out(folder):
    world = applied(folder, SHARED)
    world.change("a.size", 2)
    world.change("b.size", 2)
    report = folder("drift", code=2).out
    assert "adopt would be refused" in report
    commands = [shlex.split(line)[2:] for line in report.splitlines() if line.startswith("    advice")]
    assert commands == [["drift", "revert", "sky_box.a.size"], ["drift", "adopt", "sky_box.b.size"]]
    for _, answer, selector in commands:
        folder(f"drift {answer} -auto-approve {selector}", code=0)
    folder("drift", code=0)


def test_findings_that_share_a_literal_are_judged_apart(world):
    world.start(box("a", "size = 1") + box("b", "size = sky_box.a.size") + box("c", "size = 1"))
    for name in "abc":
        world.change(f"{name}.size", 2)
    assert [finding.advice for finding in advised(world).values()] == ["revert", "revert", "adopt"]


def test_a_replacement_is_not_advised_in_place_of_an_edit(world):
    world.start(box("a", 'zone = upper("x")'))
    world.change("a.zone", "y")
    finding = advised(world)["sky_box.a.zone"]
    assert finding.advice is None and "adopt" in finding.obstacles and "destroy" in finding.by_hand


def test_a_deleted_object_is_reverted_with_the_deleted_one_that_it_needs(world):
    world.start(box("a") + box("b", "note = sky_box.a.id") + box("c"))
    world.change("a")
    world.change("b")
    assert [finding.together for finding in advised(world).values()] == [(), ("sky_box.a",)]


def test_nothing_is_advised_where_every_object_reads_as_gone(world):
    world.start(box("a") + box("b"))
    world.change("a")
    world.change("b")
    finding = advised(world)["sky_box.a"]
    assert finding.advice is None and "finds none" in finding.obstacles["revert"] and finding.by_hand
