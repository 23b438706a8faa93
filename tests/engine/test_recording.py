"""What an apply waits for when the journal is slow, and what it leaves there."""

import asyncio

import pytest

from tests.engine.cloud import Cloud, changed, thing
from trueup.base.addresses import Instance, ObjectAddress
from trueup.base.diagnostics import TrueupError
from trueup.engine.apply import apply
from trueup.engine.changes import PlanOptions
from trueup.engine.events import Finished, Started
from trueup.engine.plan import plan
from trueup.state.backend import BackendError
from trueup.state.format.model import State
from trueup.state.journal import group_commit
from trueup.state.journal.group_commit import JournalRecorder
from trueup.state.journal.records import Begin, Calls, Commit


class Disk:
    """A journal's log, in memory."""

    state_names_calls = False

    def __init__(self):
        self.batches = []
        self.refuses = lambda record: False

    def note(self, records):
        if any(map(self.refuses, records)):
            raise BackendError("The disk is full.")
        self.batches.append(list(records))

    def holds(self, kind, name):
        records = [record for batch in self.batches for record in batch if isinstance(record, kind)]
        addresses = [record.address if kind is Begin else record.ends for record in records]
        return f"fake_thing.{name}" in map(str, addresses)

    def open_calls(self):
        calls = Calls()
        for batch in self.batches:
            for record in batch:
                calls.follow(record)
        return list(calls.open)


@pytest.fixture
def cloud(workdir):
    return Cloud(workdir)


@pytest.fixture
def disk():
    return Disk()


@pytest.fixture(params=[0, 60], ids=["slow disk", "quick disk"])
def run(cloud, disk, request, monkeypatch):
    monkeypatch.setattr(group_commit, "_QUICK_SECONDS", request.param)

    def run(text, parallelism=10, kind=JournalRecorder):
        async def both():
            started = cloud._run(text, parallelism)
            found = await plan(started, cloud.state, {}, PlanOptions())
            recorder = kind(found.prior_state.copy(), disk, 3600, on_disk=True)
            try:
                await apply(started, found, recorder)
            finally:
                await recorder.close()
                cloud.state = recorder.state

        cloud.log = []
        asyncio.run(asyncio.wait_for(both(), 60))

    return run


def test_a_call_waits_for_its_own_record_and_for_its_dependencys_result(cloud, disk, run):
    seen = {}
    cloud.on_call = lambda verb, name: seen.update({name: (disk.holds(Begin, name), disk.holds(Commit, "a"))})
    run(thing("a") + thing("b", "size = fake_thing.a.id"))
    assert seen == {"a": (True, False), "b": (True, True)}


@pytest.mark.parametrize("in_state_only", [True, False])
def test_only_a_call_that_can_leave_something_behind_waits_for_its_record(disk, in_state_only):
    async def begin_and_end():
        address = ObjectAddress(Instance.parse("fake_thing.a"))
        recorder = JournalRecorder(State(), disk, 3600, on_disk=True)
        await recorder.begin(address, "create", in_state_only)
        assert disk.holds(Begin, "a") is not in_state_only
        await recorder.commit({}, address)
        assert (disk.holds(Begin, "a"), disk.holds(Commit, "a")) == (True, True)
        await recorder.close()

    asyncio.run(begin_and_end())


def test_one_at_a_time_is_announced_in_order_and_only_once_it_is_durable(cloud, disk, run):
    class Watching(list):
        def append(self, event):
            if isinstance(event, Started | Finished):
                super().append(disk.holds(Commit, event.address.instance.resource.name))

    cloud.events = Watching()
    run(thing("a") + thing("b") + thing("c"), parallelism=1)
    assert cloud.events == [False, True] * 3


def test_the_slot_is_free_while_a_result_is_being_written(cloud, run):
    class Slow(JournalRecorder):
        def commit(self, changes, ends=None):
            return asyncio.gather(super().commit(changes, ends), both_called.wait())

    both_called = asyncio.Event()
    cloud.on_call = lambda verb, name: cloud.log and both_called.set()
    run(thing("a") + thing("b"), parallelism=1, kind=Slow)
    assert (len(cloud.objects), cloud.busiest) == (2, 1)


def test_a_call_that_was_begun_does_not_start_once_an_earlier_result_is_lost(cloud, disk, run):
    plan_at_once = cloud.plan

    async def plan_slowly(type, prior, proposed, config, meta):
        is_final = proposed.data["name"].data == "b" and disk.holds(Commit, "first")
        while is_final and not any(isinstance(event, Finished) and event.failed for event in cloud.events):
            await asyncio.sleep(0.001)
        return await plan_at_once(type, prior, proposed, config, meta)

    cloud.plan = plan_slowly
    disk.refuses = lambda record: isinstance(record, Commit) and str(record.ends) == "fake_thing.a"
    after = "size = fake_thing.first.id"
    with pytest.raises(TrueupError, match="Failed to record"):
        run(thing("first") + thing("a", after) + thing("b", after))
    assert disk.holds(Begin, "b")
    assert cloud.log == [("create", "first"), ("create", "a")]


def test_a_create_that_its_final_plan_rules_out_is_not_left_in_doubt(cloud, disk, run):
    def spoil(reply):
        ready = reply.value.data["name"].data == "b" and disk.holds(Commit, "a")
        return reply._replace(value=changed(reply.value, zone="invented")) if ready else reply

    cloud.after_plan = spoil
    with pytest.raises(TrueupError, match="invalid plan"):
        run(thing("a") + thing("b", "size = fake_thing.a.id"))
    assert disk.holds(Begin, "b")
    assert disk.open_calls() == []


def test_an_update_that_turns_out_to_change_nothing_ends_its_call(cloud, disk, run):
    run(thing("a") + thing("b", "size = 3"))
    run(thing("a", "zone = 2") + thing("b", "size = length(substr(fake_thing.a.id, 0, 3))"))
    assert cloud.log == [("delete", "a"), ("create", "a")]
    assert disk.open_calls() == []
