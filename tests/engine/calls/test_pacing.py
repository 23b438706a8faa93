"""The pace under throttling, and the limits in `trueup.hcl`, on a fake clock."""

import pytest

from tests.engine.calls.weather import Bucket, Retrying, Weather, now, things
from tests.engine.cloud import thing
from trueup.base.diagnostics import TrueupError, error

FORTY = things(40)


def plan_at(cloud, bucket, text=FORTY, reports=True):
    cloud.bucket, cloud.reports = bucket, reports
    assert not cloud.go(text, applying=False).has_changes
    return cloud.seconds, bucket and bucket.refused


@pytest.fixture
def retrying(workdir):
    cloud = Retrying(workdir)
    cloud.go(FORTY)
    return cloud


@pytest.mark.parametrize("rate", [3, 10])
def test_a_paced_plan_is_no_slower_and_is_refused_half_as_often(retrying, rate):
    blind_seconds, blind_refusals = plan_at(retrying, Bucket(rate), reports=False)
    seconds, refusals = plan_at(retrying, Bucket(rate))
    assert seconds <= blind_seconds and refusals <= blind_refusals / 2
    assert retrying.notices == ["Provider fake is throttled by the cloud. Slowing down."]


def test_nothing_waits_until_something_is_refused(workdir):
    cloud = Weather(workdir)
    cloud.go(FORTY)
    assert cloud.seconds == pytest.approx(4 * 0.05) and cloud.most_running == 10 and not cloud.notices


def test_the_pace_recovers_and_parallelism_stays_the_ceiling(workdir):
    cloud = Retrying(workdir)
    cloud.go(things(300))
    seconds, _ = plan_at(cloud, Bucket(3, until=10), things(300))
    assert seconds < 40, "at the throttled rate it would take 300 s"
    assert cloud.most_running == 10


class Refusing(Weather):
    """A provider that reports nothing, and fails a call that is throttled."""

    bucket = None

    async def request(self, name):
        if self.bucket and not self.bucket.serves():
            raise error("429 Too Many Requests")
        await super().request(name)


def test_errors_alone_slow_down_calls_that_were_already_queued(workdir):
    cloud = Refusing(workdir)
    text = "".join(thing(f"t{n}") for n in range(100))
    cloud.go(text)
    cloud.bucket = Bucket(5)
    assert not cloud.go(text, applying=False).has_changes
    assert cloud.bucket.refused < 50
    assert 'Provider fake is throttled by its API ("Too Many Requests"). Slowing down.' in cloud.notices


def test_another_configuration_keeps_its_own_pace(workdir):
    cloud = Weather(workdir)
    other = things(20, "other").replace("count =", "provider = fake.west\n  count =")
    text = f'provider "fake" {{\n  alias = "west"\n}}\n{FORTY}{other}'
    cloud.go(text)
    cloud.reads["many-0"] = iter(["Throttling"])
    cloud.go(text, applying=False)
    assert max(time for _, name, time in cloud.calls if name.startswith("other")) < 0.5 < cloud.seconds
    assert {address.alias: pace.refusals for address, pace in cloud.pacing.paces.items() if pace.rate} == {
        None: 1
    }


def test_the_rate_is_free_after_a_calm_even_if_no_request_is_reported(workdir):
    cloud = Weather(workdir)
    cloud.watch = lambda traffic: True
    cloud.go(things(200))
    cloud.reads["many-0"] = iter(["Throttling"])
    cloud.go(things(200), applying=False)
    assert 30 < cloud.seconds < 33


def test_an_interrupt_empties_the_queue_at_once(retrying):
    def requests(name):
        if now() > 5:
            retrying.interrupt()
        return 1

    retrying.requests, retrying.bucket = requests, Bucket(3)
    with pytest.raises(TrueupError, match="cancelled"):
        retrying.go(FORTY)
    assert len(retrying.times("read")) < 40 and max(retrying.times("read")) < 6


@pytest.mark.parametrize(
    ("limit", "parallelism", "most"),
    [
        ('provider = "fake"', 10, 3),
        ('provider = "hashicorp/fake"', 10, 3),
        ('type = "fake_thing"', 10, 3),
        ('type = "fake_*"', 10, 3),
        ('provider = "fake"', 2, 2),
        ('provider = "fake.west"', 10, 10),
        ('type = "fake_other"', 10, 10),
    ],
)
def test_limits(workdir, limit, parallelism, most):
    cloud = Weather(workdir)
    settings = f"limit {{\n  {limit}\n  concurrency = 3\n}}\n"
    for text in things(12), things(12), "":  # creates, reads, and then deletes
        cloud.go(text, settings, parallelism=parallelism)
        assert cloud.most_running == most
    assert not cloud.objects


def test_a_limited_alias_leaves_the_other_slots_to_the_rest(workdir):
    cloud = Weather(workdir)
    slow = things(10, "slow").replace("count =", "provider = fake.west\n  count =")
    text = f'provider "fake" {{\n  alias = "west"\n}}\n{slow}{things(18)}'
    cloud.go(text, 'limit {\n  provider = "fake.west"\n  concurrency = 1\n}\n')
    assert max(time for _, name, time in cloud.calls if name.startswith("many")) < 0.11
    assert cloud.seconds >= 10 * 0.05
