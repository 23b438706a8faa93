"""Rules of planning that need a provider of our own, or in which the peers can't be followed."""

import pytest

from tests.engine.cloud import Cloud, thing
from trueup.base.addresses import Target
from trueup.base.diagnostics import TrueupError
from trueup.engine.changes import Action, PlanMode


@pytest.fixture
def cloud(workdir):
    return Cloud(workdir)


def actions(plan):
    return {str(change.address): change.action for change in plan.changes}


@pytest.mark.parametrize("token", ['"secret"', "null"])
def test_a_provider_may_ask_to_replace_for_a_write_only_argument_set_or_not(cloud, token):
    cloud.run(thing("a"))
    cloud.after_plan = lambda reply: reply._replace(requires_replace=[("token",)])
    assert actions(cloud.plan_only(thing("a", f"token = {token}"))) == {
        "fake_thing.a": Action.DELETE_THEN_CREATE
    }


@pytest.mark.parametrize(
    "options", [{"mode": PlanMode.REFRESH_ONLY}, {"targets": (Target.parse("fake_thing.a[0]"),)}]
)
def test_an_index_to_an_instance_that_the_plan_will_not_make_is_unknown(cloud, options):
    text = thing("a", "count = 2") + 'locals { b = fake_thing.a[1].id }\noutput "b" { value = local.b }\n'
    assert not cloud.plan_only(text, **options).outputs["b"].after.is_known


def test_an_index_past_the_end_is_still_an_error_where_every_instance_exists(cloud):
    cloud.run(thing("a", "count = 1"))
    with pytest.raises(TrueupError, match="Invalid index"):
        cloud.plan_only(
            thing("a", "count = 1") + 'output "b" { value = fake_thing.a[1].id }', mode=PlanMode.REFRESH_ONLY
        )
