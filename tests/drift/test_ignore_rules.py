"""An object with no block is ignored by a rule that names it and no other."""

import pytest

from tests.drift.world import World, box
from trueup.base.addresses import Instance
from trueup.drift.adopt.answers import apply_amendment, plan_ignore
from trueup.drift.detect.detect import detect
from trueup.drift.findings import Finding, Importable, Kind
from trueup.drift.rules import rule_for

ID = 'odd "${id}"'


def unmanaged(survey, id):
    (seen,) = survey.observations.values()
    address = Instance((), seen.address.resource._replace(name="stray"))
    return Finding(address, Kind.UNMANAGED, importable=Importable(address, seen.provider, id))


@pytest.mark.parametrize(
    "settings", ["", 'drift {\n  rule {\n    match  = "a.b"\n    action = "alert"\n  }\n}\n']
)
def test_a_rule_is_written_for_that_object_alone(tmp_path, settings):
    world = World(tmp_path)
    world.start(box("a"))
    with (tmp_path / "trueup.hcl").open("a") as file:
        file.write(settings)

    async def ignore(session):
        survey = await detect(session)
        amendment = await plan_ignore(session, survey, [unmanaged(survey, ID), unmanaged(survey, "two")])
        return apply_amendment(session, survey, amendment)

    async def actions(session):
        survey, rules = await detect(session), session.root.settings.drift.rules
        matched = [rule_for(rules, unmanaged(survey, id)) for id in (ID, "two", "three")]
        return [rule and rule.action for rule in matched]

    assert world.run(ignore) == ["trueup.hcl"]
    assert world.run(actions) == ["ignore", "ignore", None]
