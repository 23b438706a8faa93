"""The record of hand changes: what it keeps through refreshes, moves and answers, and what it never holds."""

import asyncio
import json
from pathlib import Path

import pytest

from tests.drift.meadow import Meadow
from tests.drift.world import box, reasons
from trueup.base.addresses import Target
from trueup.base.workdir import Workdir
from trueup.drift.survey import SurveyFailed
from trueup.engine.changes import PlanMode
from trueup.run.initialize import InitOptions, initialize
from trueup.run.request import RunRequest
from trueup.run.root import Root
from trueup.run.state_edits import move
from trueup.state.setup.init import BackendOptions

SAMPLE = Path(__file__).parents[1] / "formats/baseline-1.json"
SIZE = {"sky_box.a.size": "changed"}
REGIONAL = 'variable "region" { default = "east" }\nprovider "sky" { region = var.region }\n'
FILE = 'resource "local_file" "a" {\n  filename = "a.txt"\n  content  = "old"\n}\n'


@pytest.fixture
def world(tmp_path):
    return Meadow(tmp_path)


def refresh(world):
    world.apply(mode=PlanMode.REFRESH_ONLY)


def refreshed(world, *lines):
    """A box whose size was changed by hand from 1 to 2, which the state has since taken."""
    world.start(box("a", "size = 1", *lines))
    world.change("a.size", 2)
    refresh(world)


def watch(world, record=None):
    check = asyncio.run(world.watcher(record).check())
    assert not check.problems
    return [event.type for event in check.events]


def encryption(key, fallback=None):
    text = ""
    for name in filter(None, (key, fallback)):
        text += f'key_provider "pbkdf2" "{name}" {{ passphrase = "the {name} of two passphrases" }}\n'
        text += f'method "aes_gcm" "{name}" {{ keys = key_provider.pbkdf2.{name} }}\n'
    older = f"fallback {{ method = method.aes_gcm.{fallback} }}" if fallback else ""
    return f"{text}state {{\n  method = method.aes_gcm.{key}\n  {older}\n}}\n"


def test_there_is_a_record_only_while_there_is_drift(world):
    world.start(box("a", "size = 1"))
    world.change("a.seen", 7)
    refresh(world)
    assert not world.record.exists()
    world.change("a.size", 2)
    refresh(world)
    stored = world.recorded()
    assert world.drift() == SIZE and world.recorded() == stored
    world.apply()
    assert not world.record.exists()


def test_once_the_code_has_been_applied_with_it_a_later_edit_is_only_an_edit(world):
    refreshed(world)
    world.write(box("a", "size = 2"))
    world.apply()
    for size in (1, 3, "null"):
        world.write(box("a", f"size = {size}"))
        assert world.findings() == {"sky_box.a.size": "unapplied"}


@pytest.mark.parametrize(("size", "kind"), [(2, None), (3, "unapplied"), (1, "changed")])
def test_an_adopt_answers_only_for_code_that_has_it(world, size, kind):
    refreshed(world)
    assert not world.adopt().refusals
    world.write(box("a", f"size = {size}"))
    assert world.findings() == ({"sky_box.a.size": kind} if kind else {})


def test_a_peers_apply_of_newer_code_is_not_drift(world):
    refreshed(world)
    world.write(box("a", "size = 3"))
    with world.as_a_peer():
        world.apply()
    assert world.findings() == {}
    world.write(box("a", "size = 4"))
    assert world.findings() == {"sky_box.a.size": "unapplied"}


def test_a_default_that_is_filled_in_late_does_not_hide_a_change_to_it(world):
    world.start(box("a").replace("sky_box", "sky_tent"))
    state = world.path / "terraform.tfstate"
    state.write_text(state.read_text().replace('"green"', "null"))
    world.apply()
    assert world.drift() == {}
    world.change("a.colour", "red")
    for _ in range(2):
        assert world.drift() == {"sky_tent.a.colour": "changed"}
        world.apply()


def test_an_empty_block_that_was_added_is_not_taken_for_a_default(world):
    world.start(box("a"))
    world.change("a.disk.+", {"size": None, "kind": None})
    for _ in range(2):
        assert world.findings() == {"sky_box.a.disk": "changed"}
        refresh(world)


def test_the_record_does_not_grow_with_each_apply(world):
    world.start(box("a").replace("sky_box", "sky_tent"))
    sizes = set()
    for number in range(3):
        world.change("a.colour", f"shade {number}")
        world.apply()
        sizes.add(len(world.recorded()))
    assert len(sizes) == 1
    world.change("a.colour", "green")
    world.apply()
    assert not world.record.exists()


def test_it_is_still_found_where_a_read_depends_on_what_the_state_says(world):
    world.start(box("a", "size = 1").replace("sky_box", "sky_flock"))
    world.change("a.ports", [1, 2])
    for _ in range(3):
        assert world.drift() == {"sky_flock.a.size": "changed"}
        refresh(world)
    world.change("a.ports", [1, 1])
    assert world.drift() == {}


def test_a_watch_clears_nothing_when_the_block_is_renamed_or_removed(world):
    refreshed(world)
    assert watch(world) == ["appeared"]
    moved = "moved {\n  from = sky_box.a\n  to = sky_box.b\n}\n"
    world.write(box("a", "size = 1").replace('"a" {', '"b" {') + moved)
    assert watch(world) == ["updated"]
    refresh(world)
    world.write("")
    assert watch(world) == []


@pytest.mark.parametrize("edit", ['"blue"', "sky_box.new.id"])
def test_an_edit_to_a_value_that_the_cloud_spells_otherwise_is_only_an_edit(world, edit):
    def tent(colour):
        return box("a", f"colour = {colour}").replace("sky_box", "sky_tent", 1)

    world.start(tent('"red"'))
    world.change("a.colour", "RED")
    world.write(tent(edit) + box("new"))
    assert world.findings() == {"sky_tent.a.colour": "unapplied", "sky_box.new": "unapplied"}
    world.change("a.colour", "pink")
    assert world.drift() == {"sky_tent.a.colour": "conflict"}


def test_a_failed_apply_answers_nothing(world):
    world.start(box("a", "size = 1"))
    world.change("a.size", 2)
    world.change("a.note", "frozen")
    with pytest.raises(Exception, match="Frozen"):
        world.apply()
    assert world.drift() == SIZE | {"sky_box.a.note": "changed"}


def test_what_refers_to_a_changed_value_is_not_called_edited(world):
    world.start(box("a", "size = 1") + box("b", "size = sky_box.a.size"))
    world.change("a.size", 2)
    refresh(world)
    assert world.findings() == SIZE
    world.change("a")
    refresh(world)
    assert world.findings() == {"sky_box.a": "deleted"}


def test_a_deleted_object_is_made_again_as_it_was_after_it_has_left_the_state(world):
    refreshed(world, 'secret = "walnut-in-code"')
    world.change("a")
    refresh(world)
    assert b"walnut" not in world.recorded()
    assert not world.revert().refusals
    assert (world.live("a")["size"], world.live("a")["secret"]) == (1, "walnut-in-code")
    assert world.findings() == world.pending() == {}


def test_a_deleted_object_is_not_made_again_with_another_secret(world):
    world.var("password=for-prod")
    world.start('variable "password" { default = "for-dev" }\n' + box("a", "secret = var.password"))
    world.change("a")
    refresh(world)
    given, world.flags = world.flags, []
    assert watch(world) == ["appeared"]
    assert "another value for the secret" in reasons(world.revert())["sky_box.a"]
    world.flags = given
    assert not world.revert().refusals and world.live("a")["secret"] == "for-prod"


def test_an_object_that_is_made_again_by_hand_after_it_has_left_the_state_is_not_called_deleted(world):
    world.start(box("a", "size = 1", 'secret = "walnut-in-code"'))
    file = world.path / ".sky/a.json"
    original = file.read_text()
    world.change("a")
    refresh(world)
    assert watch(world) == ["appeared"]
    file.write_text(original)
    assert watch(world) == ["cleared"] and world.findings() == {"sky_box.a": "unapplied"}
    world.change("a.size", 2)
    assert world.drift() == SIZE
    world.calls()
    assert not world.revert().refusals and "create a" not in world.calls()
    assert world.live("a")["size"] == 1 and world.findings() == world.pending() == {}


def test_a_revert_within_a_list_holds_back_an_element_that_the_code_has_added(world):
    def with_disks(*sizes):
        return box("a", *(f"disk {{ size = {size} }}" for size in sizes))

    world.start(with_disks(1, 2))
    world.change("a.disk.1.size", 9)
    world.write(with_disks(0, 1, 2))
    assert "disk as a whole" in reasons(world.revert())["sky_box.a.disk[1].size"]
    world.write(with_disks(5, 2, 3))
    assert not world.revert().refusals
    assert [disk["size"] for disk in world.live("a")["disk"]] == [1, 2]
    assert world.findings() == {"sky_box.a.disk": "unapplied"}


@pytest.mark.parametrize(
    ("code", "detail"),
    [
        (box("a", "size = 1", "lifecycle { ignore_changes = [size] }"), "it is ignored now"),
        ("removed {\n  from = sky_box.a\n  lifecycle { destroy = false }\n}\n", "no longer manages"),
    ],
    ids=["ignored", "forgotten"],
)
def test_a_watch_says_why_it_clears_what_was_not_put_back(world, code, detail):
    refreshed(world)
    watch(world)
    world.write(code)
    world.apply()
    (event,) = asyncio.run(world.watcher().check()).events
    assert event.type == "cleared" and detail in event.detail


def test_what_was_destroyed_on_purpose_is_not_drift(world):
    world.start(box("a") + box("b"))
    world.change("a")
    refresh(world)
    world.apply(mode=PlanMode.DESTROY)
    assert world.drift() == {} and not world.record.exists()


def test_an_edited_file_is_still_found_and_can_be_put_back(world):
    world.start(FILE)
    (world.path / "a.txt").write_text("new")
    refresh(world)
    assert world.drift() == {"local_file.a.content": "changed"}
    (world.path / "a.txt").write_text("old")
    assert world.drift() == {}
    (world.path / "a.txt").write_text("newer")
    assert not world.revert().refusals
    assert (world.path / "a.txt").read_text() == "old" and world.findings() == {}


def test_it_follows_an_object_that_any_tool_moves_in_the_state(world):
    refreshed(world)

    async def work(session):
        state = session.state.copy()
        move(state, Target.parse("sky_box.a"), Target.parse("sky_box.b"), state)
        session.save(state)

    world.run(work)
    world.write(box("a", "size = 1").replace('"a" {', '"b" {'))
    assert world.drift() == {"sky_box.b.size": "changed"}


def test_a_watch_with_a_file_of_its_own_remembers_there(world):
    world.start(box("a", "size = 1"))
    world.change("a.size", 2)
    assert watch(world, world.path / "watch.json") == ["appeared"] and not world.record.exists()
    with world.as_a_peer():
        refresh(world)
    assert watch(world, world.path / "watch.json") == []
    world.change("a.size", 1)
    assert watch(world, world.path / "watch.json") == ["cleared"]


@pytest.mark.slow
def test_it_is_encrypted_with_the_state_and_takes_a_new_key_with_it(world):
    world.env["TF_ENCRYPTION"] = encryption("first")
    refreshed(world)
    assert world.recorded() and b"sky_box" not in world.recorded()
    world.env["TF_ENCRYPTION"] = encryption("second", "first")
    refresh(world)
    world.env["TF_ENCRYPTION"] = encryption("second")
    assert world.drift() == SIZE


@pytest.mark.slow
def test_the_record_of_variables_takes_a_new_key_too(world):
    world.env["TF_ENCRYPTION"] = encryption("first")
    world.start(REGIONAL + box("a", "size = 1"))
    world.env["TF_ENCRYPTION"] = encryption("second", "first")
    world.apply()
    world.env["TF_ENCRYPTION"] = encryption("second")
    world.change("a.size", 2)
    world.var("region=west")
    assert "had other values" in reasons(world.revert())["sky_box.a.size"]


def test_the_records_follow_a_migration(world):
    world.start(REGIONAL + box("a", "size = 1"))
    world.change("a.size", 2)
    refresh(world)
    assert watch(world) == ["appeared"]
    world.write({"backend.tf": 'terraform {\n  backend "local" { path = "elsewhere/new.tfstate" }\n}\n'})
    with Root(Workdir(world.path, world.env, world.path), RunRequest()) as root:
        initialize(root, InitOptions(backend=BackendOptions(force_copy=True)))
    assert (world.path / "elsewhere/new.tfstate").exists()
    assert world.drift() == SIZE and watch(world) == []
    world.var("region=west")
    assert "had other values" in reasons(world.revert())["sky_box.a.size"]


def test_a_damaged_record_fails_the_check_until_an_apply_replaces_it(world):
    refreshed(world)
    world.record.write_text('{"version": 1, "objects": 7}')
    with pytest.raises(SurveyFailed, match=r"(?s)record of hand changes.*damaged.*-refresh-only"):
        world.drift()
    refresh(world)
    assert world.drift() == {}


def test_a_newer_record_is_left_alone(world):
    refreshed(world)
    world.record.write_text('{"version": 2}')
    with pytest.raises(SurveyFailed, match="Upgrade trueup"):
        world.drift()
    world.apply()
    assert world.live("a")["size"] == 1 and world.recorded() == b'{"version": 2}'


def test_format_1_is_read_and_written(world):
    world.start(box("a", "size = 1", 'secret = "walnut-in-code"', 'tags = { A = "1" }') + box("b"))
    world.change("a.size", 2)
    world.change("a.secret", "by-hand")
    world.change("a.tags", {"B": "2"})
    world.change("b")
    refresh(world)
    written = json.loads(world.recorded())
    sample = json.loads(SAMPLE.read_text()) | {"lineage": written["lineage"]}
    assert written == sample
    changed = ["size", "secret", 'tags["A"]', 'tags["B"]']
    assert world.drift() == {f"sky_box.a.{path}": "changed" for path in changed} | {"sky_box.b": "deleted"}
    world.record.write_text(SAMPLE.read_text())
    assert world.drift() == {}, "it is the record of another state"


def test_an_object_that_was_left_unread_is_not_taken_for_put_back(world):
    refreshed(world)
    world.write(box("a", "size = 1"))
    with world.as_a_peer():
        world.apply()
    world.change("a.size", 2)
    world.apply(minimal_refresh=True)
    assert world.record.exists() and world.drift() == SIZE
    world.apply()
    assert not world.record.exists()
