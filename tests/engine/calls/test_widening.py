"""Refreshes that find their own width, in whole plans on a fake clock."""

import asyncio
import random
from types import SimpleNamespace

import pytest

from tests.engine.calls.weather import Bucket, Retrying, Weather, now, things
from trueup.base.diagnostics import TrueupError, error
from trueup.engine.calls.width import WIDEST
from trueup.providers.protocol import Remote
from trueup.stacks.jobs import Request, Step
from trueup.stacks.order import Order
from trueup.stacks.stack import Stack
from trueup.values.value import null

ROUND_TRIP = 0.2
MANY = things(600)
NARROW_SECONDS = 600 / 10 * ROUND_TRIP


class Distant(Weather):
    """`serve` stands for the API, and is given each read's name."""

    def __init__(self, workdir, text=MANY):
        super().__init__(workdir)
        self.text, self.serve = text, self.answer
        self.go(text, parallelism=None)
        self.most_creating = self.most_running

    async def answer(self, name):
        await asyncio.sleep(ROUND_TRIP)

    async def request(self, name):
        await self.serve(name)

    def plan_with(self, serve=None, **options):
        self.serve = serve or self.answer
        return self.go(self.text, applying=False, **{"parallelism": None, **options})


@pytest.fixture
def cloud(workdir):
    return Distant(workdir)


def test_refreshes_widen_to_the_ceiling_and_writes_do_not(cloud):
    assert not cloud.plan_with().has_changes
    assert cloud.most_running == WIDEST and cloud.seconds < NARROW_SECONDS / 6
    assert len(cloud.times("read")) == 600 and cloud.most_creating == 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({"parallelism": 10}, 10),
        ({"parallelism": 25}, 25),
        ({"settings": 'limit {\n  provider = "fake"\n  concurrency = 30\n}\n'}, 30),
        ({"roots": 4}, 39),
    ],
)
def test_ceilings(cloud, options, most):
    cloud.plan_with(**options)
    assert cloud.most_running == most


@pytest.mark.slow
def test_configurations_share_the_ceiling(workdir):
    west = things(600, "west").replace("count =", "provider = fake.west\n  count =")
    cloud = Distant(workdir, f'provider "fake" {{\n  alias = "west"\n}}\n{MANY}{west}')
    cloud.plan_with()
    assert cloud.most_running == WIDEST


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_uneven_replies_still_widen(cloud, seed):
    chance = random.Random(seed)
    cloud.plan_with(lambda name: asyncio.sleep(ROUND_TRIP * chance.lognormvariate(0, 0.4)))
    assert cloud.seconds < NARROW_SECONDS / 3


@pytest.mark.slow
@pytest.mark.parametrize("first_seconds", [0, 0.4])
@pytest.mark.parametrize("workers", [10, 30])
def test_a_server_that_queues_is_kept_busy_and_not_swamped(cloud, workers, first_seconds):
    free = asyncio.Semaphore(workers)

    async def serve(name):
        await asyncio.sleep(first_seconds if now() < 0.1 else 0)  # as for signing in
        async with free:
            await asyncio.sleep(ROUND_TRIP)

    cloud.plan_with(serve)
    assert cloud.seconds <= first_seconds + 600 / workers * ROUND_TRIP + (0.01 if workers == 10 else 1)
    assert cloud.most_running <= workers * (4 if first_seconds else 3)


def test_a_plugin_that_hides_refusals_is_noticed_before_its_replies_come(cloud):
    busy = 0

    async def serve(name):
        nonlocal busy
        while busy >= 10:
            await asyncio.sleep(1.5)
        busy += 1
        await asyncio.sleep(ROUND_TRIP)
        busy -= 1

    cloud.plan_with(serve)
    assert cloud.most_running < 30


@pytest.mark.slow
def test_it_narrows_when_replies_slow(cloud):
    late = []

    async def serve(name):
        late.extend([cloud.running] * (now() > 4))
        await asyncio.sleep(ROUND_TRIP * (max(cloud.running / 10, 1) if now() > 0.7 else 1))

    cloud.plan_with(serve)
    assert cloud.most_running == WIDEST and max(late) <= 20


def connections(cloud, most, refusal, lingering=0.0):
    """An API that refuses a read at once if it has too many, and counts one for a while after its end."""
    ends = []

    async def serve(name):
        if sum(end > now() for end in ends[-200:]) >= most:
            cloud.refused += 1
            raise error(refusal)
        ends.append(now() + ROUND_TRIP + (lingering if cloud.running > 10 else 0) - 1e-6)
        await asyncio.sleep(ROUND_TRIP)

    cloud.refused = 0
    return serve


@pytest.mark.slow
@pytest.mark.parametrize("refusal", ["pq: sorry, too many clients already", "429 Too Many Requests"])
@pytest.mark.parametrize("most", [10, 15, 50])
def test_what_fails_wide_is_read_again_narrow(cloud, most, refusal):
    assert not cloud.plan_with(connections(cloud, most, refusal)).has_changes
    assert cloud.refused and cloud.seconds <= NARROW_SECONDS + 2 * ROUND_TRIP
    assert not cloud.notices


@pytest.mark.slow
def test_a_server_is_given_time_to_notice_closed_connections(cloud):
    assert not cloud.plan_with(connections(cloud, 15, "too many clients", lingering=0.5)).has_changes


def test_a_quota_that_a_wide_run_used_up_is_waited_out(cloud):
    async def serve(name):
        if len(cloud.calls) > 500 and now() < 50:
            raise error("429 Too Many Requests")
        await asyncio.sleep(ROUND_TRIP)

    assert not cloud.plan_with(serve).has_changes


def test_an_object_is_gone_only_if_a_narrow_read_says_so(cloud):
    nothing = Remote(null())
    cloud.reads = {"many-300": iter([nothing]), "many-400": iter([nothing, nothing])}
    changes = cloud.plan_with().changes
    assert [str(change.address) for change in changes if not change.is_noop] == ["fake_thing.many[400]"]


def failures_as_gone(cloud, serve):
    """Make the provider one of those that take any failure for an object that is gone."""
    read = cloud.read

    async def careless(*arguments):
        try:
            return await read(*arguments)
        except TrueupError:
            return Remote(null())

    cloud.read = careless
    return serve


def test_an_object_is_not_gone_while_the_server_still_counts_closed_connections(cloud):
    crowded_until = 0.0

    async def serve(name):
        nonlocal crowded_until
        if cloud.running > 10:
            crowded_until = now() + ROUND_TRIP + 0.5
        if name == "many-590" and now() < crowded_until:
            raise error("too many clients")
        await asyncio.sleep(ROUND_TRIP)

    assert not cloud.plan_with(failures_as_gone(cloud, serve)).has_changes
    assert len(cloud.times("read", "many-590")) == 2


def test_an_object_is_not_gone_because_another_root_was_wide(workdir):
    async def serve(name):
        if now() < 2:
            raise error("too many clients")

    cloud = Distant(workdir, things(3))
    assert not cloud.plan_with(failures_as_gone(cloud, serve), roots=2).has_changes


def test_a_local_file_that_is_gone_is_believed_at_once(workdir, monkeypatch):
    monkeypatch.setattr("trueup.engine.calls.gate.makes_local_files", lambda source: True)
    cloud = Distant(workdir, things(3))
    cloud.reads = {"many-1": iter([Remote(null())] * 9)}
    assert cloud.plan_with(roots=2).has_changes and len(cloud.times("read", "many-1")) == 1


@pytest.mark.parametrize(
    ("gone", "slowest"), [(range(300, 600), 1), (range(0, 600, 7), 1), (range(50, 600, 100), 0.35)]
)
def test_objects_that_are_really_gone_cost_little_time(cloud, gone, slowest):
    cloud.reads = {f"many-{number}": iter([Remote(null())] * 9) for number in gone}
    assert sum(not change.is_noop for change in cloud.plan_with().changes) == len(gone)
    assert cloud.seconds <= slowest * NARROW_SECONDS + 2 * ROUND_TRIP


def test_an_interrupt_does_not_leave_a_doubted_object_as_gone(cloud):
    async def serve(name):
        if name == "many-200":
            asyncio.get_running_loop().call_later(1, cloud.interrupt)
        await asyncio.sleep(ROUND_TRIP)

    cloud.reads = {"many-200": iter([Remote(null())])}
    with pytest.raises(TrueupError, match="cancelled"):
        cloud.plan_with(serve)
    assert len(cloud.times("read", "many-200")) == 1


def test_an_apply_writes_only_once_the_server_has_settled_from_its_wide_plan(cloud):
    cloud.go(MANY + things(1, "new"), parallelism=None)
    assert min(cloud.times("apply")) >= max(cloud.times("read")) + ROUND_TRIP + 1 - 1e-6


@pytest.mark.slow
def test_a_real_failure_is_reported_once(cloud):
    cloud.reads = {"many-300": iter(["Access denied"] * 9)}
    with pytest.raises(TrueupError, match="Access denied") as raised:
        cloud.plan_with()
    assert len(raised.value.diagnostics) == 1 and len(cloud.times("read", "many-300")) == 3


@pytest.mark.parametrize(("roots", "reads"), [(1, 1), (2, 3)])
def test_a_narrow_failure_is_doubted_only_beside_other_roots(workdir, roots, reads):
    cloud = Distant(workdir, things(3))
    cloud.reads = {"many-1": iter(["Access denied"] * 9)}
    with pytest.raises(TrueupError, match="Access denied"):
        cloud.plan_with(roots=roots)
    assert len(cloud.times("read", "many-1")) == reads


def test_an_interrupt_stops_a_wide_run(cloud):
    async def serve(name):
        if now() > 0.7:
            cloud.interrupt()
        await asyncio.sleep(ROUND_TRIP)

    with pytest.raises(TrueupError, match="cancelled"):
        cloud.plan_with(serve)
    assert max(cloud.times("read")) < 0.9


def test_a_throttled_provider_stays_narrow(workdir):
    cloud = Retrying(workdir)
    cloud.go(things(60))
    cloud.bucket = Bucket(10)
    cloud.go(things(60), applying=False, parallelism=None)
    assert cloud.most_running == 10


@pytest.mark.parametrize(
    ("step", "units", "expected"),
    [
        (Step.PLAN, 9, (4, True)),
        (Step.DRIFT, 2, (2, True)),
        (Step.APPLY, 2, (2, False)),
        (Step.APPLY, 1, (1, True)),
    ],
)
def test_a_stack_shares_the_width_and_stays_narrow_beside_writes(step, units, expected):
    names = [f"root{number}" for number in range(units)]
    stack = Stack(Request(), SimpleNamespace(capacity=4), None, None, dict.fromkeys(names))
    stack.order = Order(dict.fromkeys(names, ()))
    asked = stack._job(step, "root0").request.for_roots
    assert (asked.roots_at_once, asked.may_widen) == expected and asked.parallelism is None
