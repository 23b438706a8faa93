"""Trials of edited code share what providers have answered, and never an answer to another question."""

from tests.drift.world import World, box
from trueup.engine.changes import Action
from trueup.engine.trial import Memory, Terms

ECHO = 'data "sky_echo" "e" { text = "hello" }\n'


def trials(world, *texts, **terms):
    async def work(session):
        memory = Memory()
        edits = [session.root.code.edited({"main.tf": text}) for text in texts]
        return [await session.what_if(code, session.state, Terms(**terms), memory) for code in edits]

    return world.run(work)


def test_a_data_source_is_read_again_only_through_another_provider_configuration(tmp_path):
    world = World(tmp_path)
    world.start(ECHO)
    world.calls()
    trials(world, ECHO, ECHO + box("new"), ECHO + 'provider "sky" { region = "far" }\n')
    assert world.calls() == ["read echo-hello"] * 2


def test_a_plan_is_not_reused_for_another_object_at_the_same_address(tmp_path):
    world = World(tmp_path)
    world.start(box("a") + box("b"))
    renamed = box("a").replace('"sky_box" "a"', '"sky_box" "c"')
    moves = [f"{renamed}moved {{\n  from = sky_box.{name}\n  to = sky_box.c\n}}\n" for name in "ab"]
    actions = [
        {str(address): change.action for address, change in trial.changes.items()}["sky_box.c"]
        for trial in trials(world, renamed, *moves)
    ]
    assert actions[:2] == [Action.CREATE, Action.NOOP] and actions[2] not in actions[:2]


def test_prevent_destroy_stops_only_a_trial_that_protects(tmp_path):
    world = World(tmp_path)
    world.start(box("a", "count = 1"))
    gone = box("a", "count = 0", "lifecycle { prevent_destroy = true }")
    assert "cannot be destroyed" in str(trials(world, gone)[0].failure)
    (trial,) = trials(world, gone, protects=False)
    assert not trial.failure and [change.action for change in trial.changes.values()] == [Action.DELETE]
