"""Takeover and fencing, for backends whose lock outlives its holder."""

import asyncio

import pytest

from tests.state.contract.basics import YOURS
from tests.state.samples import FakeClock, at, create, names_in, state_of, thing
from trueup.base.diagnostics import TrueupError
from trueup.state.locks.liveness import LEASE_SECONDS, Liveness


class LeaseContract:
    def test_a_holder_that_died_on_this_machine_is_replaced_at_once(self, place):
        run = place.run()
        run.apply_and_die(lambda recorder: create(recorder, "a"))
        survivor = place.run(run.host)
        assert survivor.store.lock_status()[1] is Liveness.DEAD
        with survivor.session() as session:
            assert names_in(session.state) == ["a"]
        assert survivor.clock.time == 0
        assert "Took over" in survivor.said

    @pytest.mark.parametrize("timestamp", ["1999-01-01T00:00:00Z", "2099-01-01T00:00:00Z"])
    def test_one_that_died_elsewhere_is_replaced_after_a_lease_whatever_its_clock_said(
        self, place, timestamp
    ):
        place.run(clock=FakeClock(1e9, timestamp)).apply_and_die(lambda recorder: create(recorder, "a"))
        survivor = place.run()
        with survivor.session(timeout=600) as session:
            assert names_in(session.state) == ["a"]
        assert LEASE_SECONDS <= survivor.clock.time < LEASE_SECONDS + 10

    def test_one_that_beats_is_never_replaced(self, place):
        holder, contender = place.run(clock=FakeClock(-1e6, "1999-01-01T00:00:00Z")), place.run()
        contender.clock.on_sleep = holder.clock.tick
        with holder.session() as session:
            holder.move_away()
            with pytest.raises(TrueupError, match="alive"), contender.session(timeout=LEASE_SECONDS * 1.5):
                pass
            session.save(state_of("a"))

    def test_a_peers_lock_stays_until_it_is_forced(self, place):
        place.run().state_file.lock(YOURS)
        run = place.run()
        with pytest.raises(TrueupError, match="force-unlock"), run.session(timeout=LEASE_SECONDS * 1.5):
            pass
        holder, liveness = run.store.lock_status()
        assert liveness is Liveness.NO_HEARTBEAT
        with pytest.raises(TrueupError, match="does not have the ID"):
            run.store.force_unlock("other")
        run.store.force_unlock(holder.handle or holder.id)
        assert run.store.lock_status() is None

    def test_a_holder_paused_past_its_lease_starts_nothing_and_overwrites_nothing(self, place):
        paused, successor = place.run(), place.run()

        async def steps(recorder):
            await create(recorder, "done")
            await recorder.begin(at("open"), "create")
            paused.move_away()
            await asyncio.to_thread(successor.apply, lambda recorder: create(recorder, "new"), timeout=600)
            paused.clock.time += successor.clock.time
            with pytest.raises(TrueupError, match="no longer holds the lock"):
                await recorder.commit({at("open"): thing("open")}, at("open"))
            await recorder.begin(at("next"), "create")
            pytest.fail("a call started without the lock")

        with pytest.raises(TrueupError, match=r"errored\.tfstate"):
            paused.apply(steps)
        assert names_in(place.run().store.read()) == ["done", "new"]
        assert "terraform_data.open" in successor.said

    @pytest.mark.parametrize("same_folder", [True, False], ids=["same TMPDIR", "another TMPDIR"])
    def test_a_holder_paused_on_this_machine_is_alive_however_long_it_takes(self, place, same_folder):
        paused = place.run()
        other = place.run(paused.host if same_folder else None)
        with paused.session() as session:
            with (
                pytest.raises(TrueupError, match="on this machine"),
                other.session(timeout=LEASE_SECONDS * 1.5),
            ):
                pass
            assert other.store.lock_status()[1] is Liveness.ALIVE
            session.save(state_of("a"))

    def test_a_pause_that_nobody_took_advantage_of_does_no_harm(self, place):
        run = place.run()

        async def steps(recorder):
            await create(recorder, "a")
            run.clock.time += 3600
            await create(recorder, "b")
            run.clock.tick()
            await create(recorder, "c")

        assert names_in(run.apply(steps)) == ["a", "b", "c"]

    def test_a_run_whose_lock_a_rival_removed_in_a_takeover_starts_nothing(self, place):
        loser, rival = place.run(), place.run()

        async def steps(recorder):
            rival.state_file.unlock(rival.state_file.holder())
            rival.state_file.lock(YOURS)
            await recorder.begin(at("a"), "create")
            pytest.fail("a call started without the lock")

        with pytest.raises(TrueupError, match="no longer holds the lock"):
            loser.apply(steps)

    def test_a_holder_that_is_letting_go_is_taken_neither_for_dead_nor_for_a_peer(self, place):
        holder = place.run()
        other, near, seen, first = place.run(), place.run(holder.host), [], holder.session()
        first.__enter__()
        holder.before = lambda request, *_: request == "unlock" and seen.append(near.store.lock_status()[1])

        def let_go(request, *arguments):
            if request == "get":
                other.before = lambda *request: None
                first.__exit__(None, None, None)

        other.before = let_go
        with other.session():
            assert (other.said, len(seen), Liveness.DEAD in seen) == ("", 1, False)

    def test_a_holder_that_was_forced_out_leaves_its_successors_lock_alone(self, place):
        ousted, other = place.run(), place.run()
        with ousted.session() as session:
            other.store.force_unlock(other.store.lock_status()[0].id)
            other.state_file.lock(YOURS)
            with pytest.raises(TrueupError, match="no longer holds the lock"):
                session.save(state_of("a"))
        assert other.state_file.holder().id == YOURS.id
        assert other.store.read().objects == {}
