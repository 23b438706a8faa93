"""A revert undoes the selected drift and nothing else."""

import json

import pytest

from tests.drift import sky
from tests.drift.boxes import applied
from tests.drift.world import World, box, reasons
from trueup.base.addresses import Instance
from trueup.base.diagnostics import TrueupError
from trueup.drift.detect.detect import detect
from trueup.drift.findings import Finding, Importable, Kind
from trueup.drift.revert.revert import apply_revert, plan_revert
from trueup.knowledge.model import Knowledge
from trueup.providers import sdk
from trueup.run.session import Session


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def test_other_drift_and_unapplied_code_on_the_same_object_stay(world):
    world.start(box("a", "size = 1", 'note = "x"', 'tags = { A = "1", B = "1" }') + box("b"))
    world.write(box("a", "size = 1", 'note = "y"', 'tags = { A = "1", B = "1", C = "1" }') + box("c"))
    world.change("a.size", 2)
    world.change("a.tags", {"A": "2", "B": "2", "D": "2"})
    before = world.findings()
    reverted = 'sky_box.a.tags["A"]', 'sky_box.a.tags["D"]'
    assert not world.revert(*reverted).refusals
    live = world.live("a")
    assert (live["size"], live["note"], live["tags"]) == (2, "x", {"A": "1", "B": "2"})
    assert world.findings() == {each: kind for each, kind in before.items() if each not in reverted}


def test_everything(world):
    code = (
        box("a", "rule { port = 1 }", "disk { size = 1 }", 'secret = "one"')
        + box("b", 'zone = "x"')
        + box("c")
    )
    world.start(code)
    before = {name: world.live(name) for name in "abc"}
    world.change("a.rule.+", {"port": 22})
    world.change("a.disk.0.kind", "ssd")
    world.change("a.tier", "gold")
    world.change("a.secret", "two")
    world.change("a.on", True)
    world.change("b.zone", "y")
    world.change("c")
    assert not world.revert().refusals
    assert {name: world.live(name) for name in "abc"} == before
    assert world.findings() == world.pending() == {}
    assert world.files() == {"main.tf": code}


def test_a_conflict_goes_to_what_the_code_says(world):
    world.start(box("a", "size = 1"))
    world.write(box("a", "size = 3"))
    world.change("a.size", 2)
    world.revert()
    assert world.live("a")["size"] == 3 and world.findings() == {}


def test_a_deleted_object_comes_back_without_unapplied_code(world):
    world.start(box("a", "size = 1"))
    world.write(box("a", "size = 3"))
    world.change("a")
    world.revert()
    assert world.live("a")["size"] == 1
    assert world.findings() == {"sky_box.a.size": "unapplied"}


def test_what_it_depends_on_is_left_alone(world):
    world.start(box("a", "size = 1") + box("b", "size = sky_box.a.size"))
    world.change("a.size", 2)
    world.change("b.size", 3)
    world.revert("sky_box.b")
    assert (world.live("a")["size"], world.live("b")["size"]) == (2, 1)
    assert world.findings() == {"sky_box.a.size": "changed"}


def test_a_replacement_is_refused_where_it_is_forbidden(world):
    world.start(box("a", 'zone = "x"', "lifecycle { prevent_destroy = true }") + box("b", 'zone = "x"'))
    world.change("a.zone", "y")
    world.change("b.zone", "y")
    world.calls()
    assert "prevent_destroy" in reasons(world.revert("sky_box.a"))["sky_box.a.zone"]
    assert (
        "never done automatically" in reasons(world.revert("sky_box.b", destructive=False))["sky_box.b.zone"]
    )
    assert {call.split()[0] for call in world.calls()} == {"read"}


@pytest.mark.parametrize(
    ("lifecycle", "reason"),
    [("destroy = false", "destroy = false"), ("prevent_destroy = local.guarded", "prevent_destroy")],
)
def test_a_replacement_is_refused_where_the_object_may_not_go(world, lifecycle, reason):
    world.start(box("a", 'zone = "x"', f"lifecycle {{ {lifecycle} }}") + "locals { guarded = true }\n")
    world.change("a.zone", "y")
    world.calls()
    assert reason in reasons(world.revert("sky_box.a"))["sky_box.a.zone"]
    assert {call.split()[0] for call in world.calls()} == {"read"}


def test_a_replacement_keeps_the_order_that_a_dependent_asks_for(world):
    dependent = box("b", "note = sky_box.a.name", "lifecycle { create_before_destroy = true }")
    world.start(box("a", 'zone = "x"') + dependent)
    world.change("a.zone", "y")
    world.calls()
    world.revert("sky_box.a")
    # The create comes first. The new box has the old one's name, so a delete would then take it away.
    assert [call for call in world.calls() if not call.startswith("read")] == ["create a"]
    assert world.live("a")["zone"] == "x"


def test_other_drift_that_would_force_a_replacement_does_not(world):
    world.start(box("a", 'zone = "x"', "size = 1"))
    world.change("a.zone", "y")
    world.change("a.size", 2)
    world.revert("sky_box.a.size")
    assert "delete a" not in world.calls()
    assert world.findings() == {"sky_box.a.zone": "changed"}


def test_what_fails_is_still_drift(world):
    world.start(box("a", "size = 1") + box("b", "size = 1"))
    world.change("a.note", "frozen")
    world.change("a.size", 2)
    world.change("b.size", 2)
    with pytest.raises(TrueupError, match="Frozen"):
        world.revert()
    assert world.findings() == {"sky_box.a.note": "changed", "sky_box.a.size": "changed"}


def test_a_change_that_the_provider_only_claims_is_not_reported_as_done(world, monkeypatch):
    world.start(box("a", "size = 1"))
    world.change("a.size", 2)
    monkeypatch.setattr("tests.drift.sky.Box.save", lambda box, verb: None)
    monkeypatch.setattr("trueup.drift.revert.confirming._SECONDS_TO_SETTLE", 0)
    revert = world.revert()
    assert not revert.findings and "still there" in reasons(revert)["sky_box.a.size"]
    assert world.findings() == {"sky_box.a.size": "changed"}


@pytest.mark.parametrize("reads_as_blank", [False, True])
def test_an_unmanaged_object_is_deleted_and_read_again(world, monkeypatch, reads_as_blank):
    async def read_or_blank(self):
        try:
            await read(self)
        except sdk.NotFound:
            self.note = "blank"

    world.start(box("a"))
    if reads_as_blank:  # As Vault's provider reads a deleted policy.
        read = sky.Box.read
        knowledge = Knowledge(gone_if={"sky_box": lambda attributes: attributes["note"] == "blank"})
        monkeypatch.setattr(sky.Box, "read", read_or_blank)
        monkeypatch.setattr("trueup.drift.revert.confirming.knowledge_of", lambda source: knowledge)
    stray = world.path / ".sky/stray.json"
    stray.write_text(json.dumps(world.live("a") | {"name": "stray", "id": "box-stray"}))

    async def work(session):
        survey = await detect(session)
        (seen,) = survey.observations.values()
        address = Instance((), seen.address.resource._replace(name="stray"))
        finding = Finding(address, Kind.UNMANAGED, importable=Importable(address, seen.provider, "stray"))
        revert = await plan_revert(session, survey, [finding])
        await apply_revert(session, revert)
        return revert

    assert not world.run(work).refusals and not stray.exists()
    assert world.calls()[-2:] == ["delete stray", "read stray"]


def test_an_object_that_cannot_be_read_back_leaves_the_others_done(world, monkeypatch):
    world.start(box("a", "size = 1") + box("b", "size = 1"))
    world.change("a.size", 2)
    world.change("b.size", 2)

    async def apply_and_deny(session, plan):
        await apply(session, plan)
        world.change("a.denied", True)

    apply = Session.apply
    monkeypatch.setattr(Session, "apply", apply_and_deny)
    monkeypatch.setattr("trueup.drift.revert.confirming._SECONDS_TO_SETTLE", 0)
    revert = world.revert()
    assert [finding.selector for finding in revert.findings] == ["sky_box.b.size"]
    assert "reading it back failed" in reasons(revert)["sky_box.a.size"]


def test_a_revert_that_fails_in_part_says_what_it_did(folder):
    world = applied(folder)
    world.change("a.note", "frozen")
    world.change("b.size", 7)
    answer = json.loads(folder("drift revert -auto-approve -json", code=1).out)
    assert [finding["key"] for finding in answer["findings"]] == ["sky_box.b.size"]
    assert [refusal["finding"]["key"] for refusal in answer["refusals"]] == ["sky_box.a.note"]


def test_a_part_that_another_system_may_own_is_deleted_only_if_it_is_named(world, monkeypatch):
    monkeypatch.setattr("trueup.drift.revert.revert.DELETED_ONLY_IF_NAMED", {"sky_box"})
    world.start(box("a"))
    service = world.path / ".sky/service.json"
    service.write_text(json.dumps(world.live("a") | {"name": "service"}))

    def revert_part(named):
        async def work(session):
            survey, parent = await detect(session), Instance.parse("sky_box.a")
            part = Importable(
                Instance.parse("sky_box.service"), survey.observations[parent].provider, "service"
            )
            finding = Finding(parent, Kind.CHANGED, ("services",), importable=part)
            revert = await plan_revert(session, survey, [finding], named=named)
            await apply_revert(session, revert)
            return reasons(revert)

        return world.run(work)

    assert "name it" in revert_part(named=False)["sky_box.a.services"] and service.exists()
    assert revert_part(named=True) == {} and not service.exists()
