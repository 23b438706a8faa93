"""Every form of a plan names the changes made by hand that it undoes, and no edit to the code."""

import json

import pytest

from tests.drift.boxes import BOXES, applied
from tests.drift.world import SETTINGS
from trueup import Project

UNDONE = ["sky_box.a.size", 'sky_box.a.tags["Owner"]', "sky_box.b"]


@pytest.mark.parametrize("refreshed", [False, True])
def test_every_form_of_a_plan_names_them(folder, refreshed):
    world = applied(folder)
    world.change("a.size", 5)
    world.change("a.tags.Owner", "me")
    world.change("b")
    if refreshed:
        folder("apply -refresh-only -auto-approve")
    world.write(BOXES.replace("size   = 1", 'size   = 1\n  note   = "edited"'))
    listed = 'run "trueup drift".\n' + "".join(f"  {name}\n" for name in UNDONE)
    assert listed in folder("plan -out=saved").out
    assert listed in folder("show saved").out
    assert listed in folder("apply", code=1, stdin="no\n").out
    assert (
        "by hand.**\n\n" + "".join(f"- `{name}`\n" for name in UNDONE) in folder("show -markdown saved").out
    )
    messages = map(json.loads, folder("plan -json").out.splitlines())
    (log,) = (message["@message"] for message in messages if message["type"] == "log")
    assert log.endswith(f"by hand: {', '.join(UNDONE)}")
    (folder.path / "trueup.hcl").write_text(SETTINGS.format("tests.drift.sky"))
    assert list(Project(folder.path, env=world.env).plan().undoes) == UNDONE
