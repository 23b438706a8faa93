"""What the cloud puts in an attribute by itself is told from what someone set there."""

import json
from dataclasses import replace

import pytest

from tests.drift.world import World, box
from trueup.drift.detect.detect import detect
from trueup.drift.detect.noise import is_noise
from trueup.knowledge.aws.drift import AWS

OWN = {"StringEquals": {"AWS:SourceOwner": "111"}}


@pytest.mark.parametrize(
    ("conditions", "is_default"),
    [([OWN], True), ([OWN, {}], False), ([{}], False), ([{"StringEquals": {"AWS:SourceOwner": "2"}}], False)],
)
def test_only_the_policy_that_admits_its_own_account_is_a_topics_default(conditions, is_default):
    statements = [
        {"Sid": "__default_statement_ID", "Effect": "Allow", "Condition": one} for one in conditions
    ]
    topic = {"owner": "111", "policy": json.dumps({"Statement": statements})}
    assert AWS.filled_in("aws_sns_topic")["policy"].is_default(topic) is is_default


@pytest.mark.parametrize(
    ("is_written", "before", "is_default"), [(False, None, True), (False, 2, False), (True, None, False)]
)
def test_a_first_value_in_a_block_that_the_plugin_supplies_is_a_default(
    tmp_path, is_written, before, is_default
):
    world = World(tmp_path)
    world.start(box("a", f'disk {{\nkind = "data"\nsize = {before or "null"}\n}}'))
    if not is_written:
        world.write(box("a"))
    world.change("a.disk.0.size", 1)
    (seen,) = world.run(detect).observations.values()
    # A plugin made with Terraform's older SDK plans to keep such a block as it is.
    seen = replace(seen, from_live=seen.live)
    (path,) = seen.hand_changes()
    assert is_noise(seen, path, [path]) is is_default
