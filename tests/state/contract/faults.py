"""Kills and failing requests: nothing is lost, and no two writers overlap."""

import asyncio
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.state.contract.place import WRITES
from tests.state.samples import at, create, names_in, state_of, thing
from trueup.base.diagnostics import TrueupError
from trueup.state.access.clock import Clock
from trueup.state.backend import BackendError, Denied, Unavailable
from trueup.state.format.file import decode_state, encode_state
from trueup.state.locks.lease import LockOptions
from trueup.state.recovery import discard_unsettled, recovering


class _HurriedClock(Clock):
    def sleep(self, seconds):
        super().sleep(seconds / 4)


class FaultContract:
    def test_a_kill_at_each_write_forgets_nothing(self, place, monkeypatch):
        monkeypatch.setattr("trueup.state.session.session.CHECKPOINT_SECONDS", 0)
        place.seed("first")
        for point in itertools.count():
            run, writes, begun, recorded = place.run(keep=1), itertools.count(), [], []

            def kill(request, *arguments, run=run, writes=writes, point=point):
                if request in WRITES and next(writes) == point:
                    run.die()

            async def steps(recorder, point=point, begun=begun, recorded=recorded):
                slow, quick = at(f"slow{point}"), at(f"quick{point}")
                for address in (slow, quick):
                    await recorder.begin(address, "create")
                    begun.append(address)
                for address in (quick, slow):
                    await recorder.commit({address: thing("x")}, address)
                    recorded.append(address)

            run.before = kill
            with run.mortal():
                run.apply(steps)
            survivor = place.run(run.host, keep=1)
            with survivor.session("plan") as session:
                assert {at("first"), *recorded} <= session.state.objects.keys()
                assert all(a in session.state.objects or str(a) in survivor.said for a in begun)
                assert not any(str(address) in survivor.said for address in recorded)
            if next(writes) <= point:
                break
        assert point > 10

    def test_a_killed_apply_is_replayed_once_and_its_open_create_named_until_it_is_dismissed(self, place):
        async def steps(recorder):
            await create(recorder, "done")
            await recorder.begin(at("open"), "create")

        run = place.run()
        run.apply_and_die(steps)
        assert names_in(place.run().store.read()) == ["done"]
        for recovers in (True, False):
            survivor = place.run(run.host)
            with survivor.session("plan") as session:
                assert names_in(session.state) == ["done"]
            assert ("Recovered the work" in survivor.said) == recovers
            assert "to = terraform_data.open" in survivor.said
        assert names_in(decode_state(survivor.state_file.read().data, "")) == ["done"]
        place.run().apply(lambda recorder: create(recorder, "open"))
        discarding = place.run()
        assert discarding.store.has_unsettled()
        discard_unsettled(discarding.store, print, LockOptions())
        last = place.run()
        last.store.read(last.warnings.append)
        assert last.said == ""

    def test_a_peers_write_after_a_kill_is_kept_and_the_journal_merged_around_it(self, place):
        first = place.seed("a")

        async def steps(recorder):
            await create(recorder, "free")
            await create(recorder, "taken", "ours")

        run = place.run()
        run.apply_and_die(steps)
        place.overwrite(encode_state(state_of("a", "taken", lineage=first.lineage, serial=first.serial + 1)))
        survivor = place.run(run.host)
        assert names_in(survivor.apply(lambda recorder: create(recorder, "z"))) == ["a", "free", "taken", "z"]
        assert "state recover" in survivor.said
        with recovering(survivor.store, survivor.warnings.append, LockOptions()) as recovery:
            assert (recovery.has_work, [item.shown_id for item in recovery.remaining]) == (False, ['"ours"'])
        assert survivor.store.read().objects == state_of("a", "free", "taken", "z").objects

    @pytest.mark.parametrize("moment", ["before", "after"])
    def test_each_request_may_fail_once_whether_or_not_it_took_effect(self, place, moment):
        place.seed("a")
        run, failed = place.run(), set()

        def fail_once(*request):
            if request[0] not in ("append", "back_up") and request[:2] not in failed:
                failed.add(request[:2])
                raise Unavailable("503")

        setattr(run, moment, fail_once)
        run.apply(lambda recorder: create(recorder, "b"))
        after = place.run()
        assert (names_in(after.store.read()), after.store.read().serial) == (["a", "b"], 2)
        assert (run.said, after.store.lock_status()) == ("", None)
        beats = {sent[1] for sent in run.requests if sent[0] == "put" and sent[1].startswith("heartbeat")}
        assert not any(after.state_file.sidecar.get(name) for name in beats)

    @pytest.mark.parametrize(
        "failure",
        [BackendError("No space left on device."), Denied("Expired."), Unavailable("Timed out.")],
        ids=repr,
    )
    def test_once_nothing_can_be_written_no_call_starts_and_the_state_is_kept_here(self, place, failure):
        place.seed("a")
        run = place.run()

        def fail(request, *arguments):
            if request in WRITES - {"unlock"}:
                raise failure

        async def steps(recorder):
            await create(recorder, "a2")
            await recorder.begin(at("b"), "create")
            run.before = fail
            with pytest.raises(TrueupError, match=failure.detail):
                await recorder.commit({at("b"): thing("b")}, at("b"))
            await recorder.begin(at("c"), "create")
            pytest.fail("a call started without a journal")

        with pytest.raises(TrueupError, match=r"(?s)No further change.*state push errored\.tfstate"):
            run.apply(steps)
        errored = decode_state((run.workdir.root / "errored.tfstate").read_bytes(), "")
        with place.run(run.host).session("state push") as session:
            session.push(errored)
        after = place.run()
        assert names_in(after.store.read(after.warnings.append)) == ["a", "a2", "b"]
        assert after.said == ""

    def test_a_failed_last_write_is_made_good_from_the_journal(self, place):
        run = place.run()

        def fail(request, *arguments):
            if request == "write":
                raise Unavailable("500")

        run.before = fail
        with pytest.raises(TrueupError, match=r"errored\.tfstate"):
            run.apply(lambda recorder: create(recorder, "a"))
        with place.run().session() as session:
            assert names_in(session.state) == ["a"]

    def test_with_only_the_peers_permissions_a_run_works_and_says_what_is_off(self, place):
        run = place.run()

        def deny(request, *arguments):
            if request in ("get", "put", "append", "delete"):
                raise Denied("Access denied.")

        run.before = deny
        run.apply(lambda recorder: create(recorder, "a"))
        assert names_in(run.store.read()) == ["a"]
        with run.session("plan"):
            assert run.said.count("The journal, the history") == 2

    def test_a_torn_last_batch_leaves_its_create_in_doubt(self, place):
        async def steps(recorder):
            await create(recorder, "whole")
            await create(recorder, "torn")

        run = place.run()
        run.apply_and_die(steps)
        last = [request[1] for request in run.requests if request[0] in ("put", "append")][-1]
        survivor = place.run(run.host)
        survivor.state_file.sidecar.put(last, survivor.state_file.sidecar.get(last).data[:-20])
        with survivor.session("plan") as session:
            assert names_in(session.state) == ["whole"]
        assert "to = terraform_data.torn" in survivor.said

    def test_records_that_wait_together_share_a_write(self, place):
        run = place.run()
        run.apply(lambda recorder: asyncio.gather(*(create(recorder, f"n{number}") for number in range(200))))
        assert len(run.store.read().objects) == 200
        assert sum(request[0] in WRITES for request in run.requests) < 20

    def test_twenty_contenders_take_turns(self, place):
        runs, inside = [place.run(keep=0, clock=_HurriedClock()) for _ in range(20)], []

        def contend(run):
            with run.session(timeout=600) as session:
                inside.append(run)
                state = session.state.copy()
                state.objects[at(f"n{run.host}")] = thing("x")
                session.save(state)
                assert inside == [run]
                inside.remove(run)

        with ThreadPoolExecutor(20) as pool:
            list(pool.map(contend, runs))
        final = place.run().store.read()
        assert (len(final.objects), final.serial) == (20, 20)


class ListingContract:
    """For backends whose objects can be listed by a role that may not read them."""

    @pytest.mark.parametrize("withheld", ["journal", "journal-"], ids=["all of it", "a batch"])
    def test_a_journal_that_is_listed_but_withheld_stops_a_run(self, place, withheld):
        def confined(host=None):
            def deny(request, *arguments):
                if request == "get" and arguments[0].startswith(withheld):
                    raise Denied("Access denied.")

            run = place.run(host)
            run.before = deny
            return run

        place.seed("old")
        with confined().session("plan") as session:
            assert names_in(session.state) == ["old"]
        killed = place.run()
        killed.apply_and_die(lambda recorder: create(recorder, "a"))
        with pytest.raises(TrueupError, match="journal can't be read"), confined(killed.host).session():
            pass
