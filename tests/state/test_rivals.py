"""Two runs that no lock keeps apart: neither takes the other's journal for a dead run's."""

import asyncio

import pytest

from tests.state.backends.test_s3 import LOCK_FILE, aws, configured, relayed, service  # noqa: F401
from tests.state.contract import Place
from tests.state.samples import create, names_in, state_of
from trueup.base.diagnostics import TrueupError
from trueup.state.locks.liveness import LEASE_SECONDS


@pytest.fixture
def careless(relayed, service):  # noqa: F811
    """An S3 server that ignores the conditions of a write."""

    def drop_conditions(request):
        del request.headers["If-Match"], request.headers["If-None-Match"]

    service.before = drop_conditions
    return relayed(LOCK_FILE)


@pytest.fixture
def places(request, workdir):
    return {
        "local": lambda: Place(workdir, "local", {}),
        "s3": lambda: request.getfixturevalue("configured")(LOCK_FILE),
        "s3 without a lock": lambda: request.getfixturevalue("configured")({}),
    }


@pytest.mark.real_parts
@pytest.mark.parametrize("elsewhere", [False, True], ids=["here", "elsewhere"])
@pytest.mark.parametrize(
    ("backend", "first_locks", "second_locks"),
    [
        ("local", False, True),
        ("local", True, False),
        ("local", False, False),
        ("s3", False, True),
        ("s3", True, False),
        ("s3 without a lock", True, True),
    ],
)
def test_a_second_apply_leaves_a_live_journal_alone(places, backend, first_locks, second_locks, elsewhere):
    place = places[backend]()
    first, second = place.run(), place.run()
    second.clock.on_sleep = first.clock.tick

    async def steps(recorder):
        await create(recorder, "a")
        if elsewhere:
            first.move_away()
        with pytest.raises(TrueupError, match="is being changed by the apply"):
            await asyncio.to_thread(
                second.apply, lambda recorder: create(recorder, "a", "2"), lock=second_locks
            )
        assert "Recovered" not in second.said
        await create(recorder, "b")

    first.apply(steps, lock=first_locks)
    assert place.run().store.read().objects == state_of("a", "b").objects
    assert not list(place.workdir.root.glob("**/trueup-lock-*"))


@pytest.mark.parametrize("elsewhere", [False, True], ids=["here", "elsewhere"])
def test_the_journal_of_a_dead_run_that_had_no_lock_is_replayed(places, elsewhere):
    place = places["local"]()
    dead = place.run()

    async def fatal(recorder):
        await create(recorder, "a")
        dead.die()

    with dead.mortal():
        dead.apply(fatal, lock=False)
    survivor = place.run(None if elsewhere else dead.host)
    assert names_in(survivor.apply(lambda recorder: create(recorder, "b"))) == ["a", "b"]
    assert (survivor.clock.time >= LEASE_SECONDS) == elsewhere


def test_a_backend_without_a_lock_waits_for_the_other_run_if_told_to(places):
    place = places["s3 without a lock"]()
    place.run().apply_and_die(lambda recorder: create(recorder, "a"))
    assert names_in(place.run().apply(lambda recorder: create(recorder, "b"), timeout=600)) == ["a", "b"]


def test_a_journal_that_was_begun_after_a_run_without_a_lock_read_the_state_is_kept(places):
    place = places["local"]()
    with place.run().session(lock=False) as late:
        place.run().apply_and_die(lambda recorder: create(recorder, "a"))
        with pytest.raises(TrueupError, match="changed by something else"):
            late.save(state_of("b"))
    assert names_in(place.run().store.read()) == ["a"]


def test_a_server_that_ignores_conditions_still_keeps_a_second_run_out(careless):
    first, second = careless.run(), careless.run()
    with first.session() as session:
        with pytest.raises(TrueupError, match="Error acquiring the state lock"), second.session():
            pass
        session.save(state_of("a"))


def test_a_lock_that_such_a_server_grants_twice_gives_no_right_to_the_journal(careless, service):  # noqa: F811
    first, second, drop_conditions = careless.run(), careless.run(), service.before

    async def steps(recorder):
        await create(recorder, "a")
        # As if the second run had looked for the lock just before the first took it.
        service.before = lambda request: (404,) if request.method == "HEAD" else drop_conditions(request)
        with pytest.raises(TrueupError, match="is being changed by the apply"), second.session("plan"):
            pass
        await create(recorder, "b")

    with pytest.raises(TrueupError, match="no longer holds the lock"):
        first.apply(steps)
    with careless.run().session("plan") as session:
        assert names_in(session.state) == ["a", "b"]


def test_such_a_server_does_not_let_a_stale_write_through(careless):
    careless.seed("a")
    with careless.run().session(lock=False) as session:
        careless.seed("theirs")
        with pytest.raises(TrueupError, match="changed by something else"):
            session.save(state_of("ours"))
    assert names_in(careless.run().store.read()) == ["theirs"]
