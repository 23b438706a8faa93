from datetime import UTC, datetime

import pytest

from trueup.base.addresses import Instance, ProviderConfig
from trueup.engine.changes import Action, Change, Plan, PlanOptions
from trueup.stacks.approval import plan_departures
from trueup.state.format.model import State
from trueup.values.types import STRING
from trueup.values.value import NULL, object_of, string, unknown

PROVIDER = ProviderConfig.parse('provider["registry.terraform.io/hashicorp/aws"]')
ACTIONS = {"+": Action.CREATE, "~": Action.UPDATE, "-": Action.DELETE, "-+": Action.DELETE_THEN_CREATE}


def plan(text):
    """Such as `~ 1,a,b 1,?,b`: an action, then the id, size and tag before and after. `?` is unknown."""

    def value(side):
        parts = (unknown(STRING) if part == "?" else string(part) for part in side.split(","))
        return NULL if side == "_" else object_of(dict(zip(("id", "size", "tag"), parts, strict=True)))

    made = Plan(PlanOptions(), datetime.now(UTC), {}, State(), State(), {})
    if text:
        action, before, after = text.split()
        made.changes = [
            Change(Instance.parse("aws_db.a"), PROVIDER, ACTIONS[action], value(before), value(after))
        ]
    return made


@pytest.mark.parametrize(
    ("approved", "found", "resumed", "departure"),
    [
        ("+ _ ?,?,b", "+ _ ?,a,b", False, None),
        ("+ _ ?,a,b", "", False, None),
        ("-+ 1,a,b ?,?,c", "~ 1,a,b 1,a,c", False, None),
        ("-+ 1,a,b ?,c,b", "+ _ ?,c,b", True, None),
        ("-+ 1,a,b ?,c,b", "+ _ ?,c,b", False, "would be created, and was to be replaced"),
        ("-+ 1,a,b ?,?,b", "-+ 2,a,b ?,?,b", True, "is another object"),
        ("", "- 1,a,b _", False, "would be destroyed, and was to be left alone"),
        ("~ 1,a,b 1,?,b", "-+ 1,a,b ?,c,b", False, "would be replaced, and was to be updated"),
        ("+ _ ?,a,b", "+ _ ?,c,b", False, "would have another size"),
        ("+ _ ?,a,b", "+ _ ?,?,b", False, "would have another size"),
        ("- 1,a,b _", "- 2,a,b _", False, "is another object"),
        ("~ 1,a,b 1,c,b", "~ 1,a,hand 1,c,b", False, "has had its tag changed"),
    ],
)
def test_what_departs(approved, found, resumed, departure):
    lines = list(plan_departures(plan(approved), plan(found), resumed))
    assert len(lines) == bool(departure) and all(departure in line for line in lines)
