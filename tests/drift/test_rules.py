import pytest

from trueup.base.addresses import Instance
from trueup.config.settings.file import DriftRule
from trueup.drift.findings import Finding, Kind
from trueup.drift.rules import rule_for
from trueup.values.value import string


def tag(key, address='module.app["x"].sky_box.web[0]'):
    return Finding(Instance.parse(address), Kind.CHANGED, ("tags", string(key)))


@pytest.mark.parametrize(
    ("match", "key", "matches"),
    [
        ("*", "Owner", True),
        ("module.app", "Owner", True),
        ("sky_box.web", "Owner", True),
        ("sky_box.we", "Owner", False),
        ("sky_box.web[1]", "Owner", False),
        ('sky_box.*.tags["Owner"]', "Owner", True),
        ('*.tags["Owner"]', "Owners", False),
        ('*.tags["kubernetes.io/*"]', "kubernetes.io/role", True),
        ("*.size", "Owner", False),
        # Whoever can tag an object must not get to choose the rule.
        ("*.size", "x.size.y", False),
        ("*.size", "x.size[", False),
        ("*.size*", "x.size", True),
    ],
)
def test_what_a_rule_matches(match, key, matches):
    assert bool(rule_for([DriftRule(match, "ignore")], tag(key))) is matches


def test_the_first_rule_wins():
    rules = [DriftRule("*.size", "revert"), DriftRule("*.tags", "alert"), DriftRule("*", "ignore")]
    assert rule_for(rules, tag("Owner")) is rules[1]
