"""Where a run's time went, on a fake clock, and the report of `-timings`."""

import pytest

from tests.engine.calls.weather import Weather, things
from tests.engine.cloud import thing
from trueup.engine.calls.timings import critical_path
from trueup.render.timings import timings_text

SECONDS = {"base": 2, "quick": 1, "slow": 5, "top": 1, "aside": 7}
DIAMOND = (
    thing("base")
    + thing("quick", "uses = [fake_thing.base.id]")
    + thing("slow", "uses = [fake_thing.base.id]")
    + thing("top", "uses = [fake_thing.quick.id, fake_thing.slow.id]")
    + thing("aside")
)


@pytest.fixture
def cloud(workdir):
    made = Weather(workdir)
    made.timed, made.latency = True, lambda name: SECONDS.get(name, 1)
    return made


def path(cloud):
    steps = critical_path(cloud.pacing.timings.phases[-1].steps)
    return [f"{step.step} {step.address.resource.name}" for step in steps]


def report(cloud):
    return timings_text(cloud.pacing.timings, cloud.pacing.paces)


def test_the_path_is_the_chain_that_ended_last_and_not_the_longest_step(cloud):
    cloud.go(DIAMOND)
    assert path(cloud) == ["create base", "create slow", "create top"]


def test_deletes_chain_backwards_even_when_their_blocks_are_gone(cloud):
    cloud.go(DIAMOND)
    cloud.go("")
    assert path(cloud) == ["delete top", "delete slow", "delete base"]


def test_the_path_of_a_plan_follows_refreshes_that_waited(cloud):
    cloud.go(DIAMOND)
    cloud.go(DIAMOND, applying=False)
    assert path(cloud) == [
        f"{step} {name}" for name in ("base", "slow", "top") for step in ("refresh", "plan")
    ]


def test_the_report_sums_steps_and_shows_the_queue(cloud):
    cloud.go(things(3), 'limit {\n  type = "fake_thing"\n  concurrency = 1\n}\n')
    text = report(cloud)
    assert "     3.00s  apply\n" in text
    assert "     3.00s  create fake_thing (3)\n" in text
    assert "     1.00s  create fake_thing.many[2] (after 2.00s in the queue)\n" in text


def test_the_path_accounts_for_the_time_before_a_step_was_reached(cloud):
    cloud.go(things(30))
    cloud.go(things(30), applying=False)
    rows = report(cloud).partition("critical path:\n")[2].splitlines()
    assert rows[0] == "     2.00s  start-up, evaluation and other instances"
    assert rows[1].startswith("     1.00s  refresh fake_thing.many[")


def test_the_report_counts_refusals(cloud):
    cloud.go(thing("a"))
    cloud.reads["a"] = iter(["Throttling"] * 2)
    cloud.go(thing("a"))
    assert report(cloud).endswith("Requests that were throttled:\n         2  fake\n")


def test_the_flag_reports_on_standard_error_even_after_a_failure(folder):
    folder.write(
        """
        resource "terraform_data" "a" {}
        resource "terraform_data" "b" {
          input = terraform_data.a.id
          provisioner "local-exec" { command = "exit 1" }
        }
        """
    )
    folder("init")
    done = folder("apply -auto-approve -json -timings", code=1)
    steps = done.err.partition("The apply's critical path:\n")[2].splitlines()
    # A busy machine adds lines for the waits between the steps.
    calls = [line.split()[1:3] for line in steps if "start-up, evaluation" not in line]
    assert calls == [["create", f"terraform_data.{name}"] for name in "ab"]
    assert all(line.startswith("{") for line in done.out.splitlines())
    assert "Timings" not in folder("plan").err
