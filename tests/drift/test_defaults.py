"""What the cloud puts in an attribute by itself is told from what someone set there."""

import json

import pytest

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
