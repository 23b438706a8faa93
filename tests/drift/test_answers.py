"""`drift revert`, `drift adopt` and `drift ignore` as a user runs them."""

import pytest

from tests.drift.world import World, box
from tests.support.schemas import conforms

CODE = box("a", "size = 1", 'secret = "first-secret"', 'note = "x"')
ANSWERS = ["revert", "adopt", "ignore"]


@pytest.fixture
def world(folder):
    world = World(folder.path)
    world.start(CODE)
    world.for_commands()
    world.change("a.size", 2)
    return world


def everything(world):
    return world.files(), world.live("a"), (world.path / "terraform.tfstate").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("answer", ANSWERS)
def test_nothing_is_done_without_a_yes(world, folder, answer):
    before = everything(world)
    assert "sky_box.a" in folder(f"drift {answer} -dry-run").out
    folder(f"drift {answer}", code=1, stdin="y\n")
    assert "-auto-approve" in folder(f"drift {answer} -json", code=1).err
    assert "sky_box.a.size" in folder(f"drift {answer} -auto-approve sky_box.a.sise", code=1).err
    assert everything(world) == before
    folder(f"drift {answer}", stdin="yes\n")
    assert f"No drift to {answer}." in folder(f"drift {answer}").out


@pytest.mark.parametrize("answer", ANSWERS)
def test_json(world, folder, answer):
    shown, done, idle = (
        conforms("drift-answer", folder.json(f"drift {answer} -json {flag}"))
        for flag in ("-dry-run", "-auto-approve", "-auto-approve")
    )
    assert done == shown | {"done": True} and not shown["done"]
    assert [(each["path"], each["live"]) for each in done["findings"]] == [("size", 2)]
    if answer == "revert":
        assert done["changes"] == [{"address": "sky_box.a", "actions": ["update"]}]
    else:
        assert done["files"] == ["main.tf"] and "+++ b/main.tf" in done["diff"]
    assert (idle["done"], idle["findings"]) == (False, [])


def test_a_refusal_exits_1_and_the_rest_is_done(world, folder):
    world.change("a.secret", "second-secret")
    document = conforms("drift-answer", folder.json("drift adopt -auto-approve -json", code=1))
    assert [each["finding"]["path"] for each in document["refusals"]] == ["secret"]
    assert "size = 2" in world.files()["main.tf"]


@pytest.mark.parametrize("answer", ANSWERS)
def test_secrets_and_control_characters_reach_no_output(world, folder, answer):
    world.change("a.secret", "second-secret")
    world.change("a.tags", {"\x1b[2J": "\x1b]0;title\x07"})
    for flag in ("", "-json"):
        printed = "".join(folder(f"drift {answer} -dry-run {flag}", code=int(answer == "adopt"))[1:])
        assert "-secret" not in printed and "\x1b" not in printed


def test_nothing_is_answered_while_an_object_cannot_be_read(world, folder):
    world.change("a.denied", True)
    for answer in ANSWERS:
        assert "Access denied" in folder(f"drift {answer} -auto-approve", code=1).err


def test_a_plan_points_to_drift_only_when_it_would_undo_some(world, folder):
    assert folder("plan").out.count('"trueup drift"') == 1
    assert "trueup drift" not in folder("plan -refresh-only").out
    world.write(CODE.replace("size = 1", "size = 2").replace('"x"', '"y"'))
    assert "trueup drift" not in folder("plan").out
