"""Storing, locking, history and workspaces, when nothing goes wrong."""

import pytest

from tests.state.samples import ToyCipher, create, names_in, state_of
from trueup.base.addresses import ProviderSource
from trueup.base.diagnostics import TrueupError
from trueup.state.backend import Locked, LockInfo
from trueup.state.locks.lease import LockOptions
from trueup.state.provider_versions import read_provider_versions, record_provider_versions
from trueup.state.recovery import recovering

MINE = LockInfo("11111111-1111-4111-8111-111111111111", "plan", "", "a@b", "1.15.5", "2030-01-01T00:00:00Z")
YOURS = MINE._replace(id="22222222-2222-4222-8222-222222222222")


class BasicContract:
    def test_there_is_no_state_until_one_is_saved(self, place):
        with place.run().session("plan") as session:
            assert session.state.lineage == ""
        assert place.run().store.read().lineage == ""
        saved = place.seed("a", "b")
        assert place.run().store.read() == saved
        assert (saved.serial, names_in(saved)) == (1, ["a", "b"])

    def test_the_serial_rises_only_with_the_content(self, place):
        first = place.seed("a")
        run = place.run()
        with run.session() as session:
            assert session.save(state_of("a")).serial == first.serial
            assert "write" not in {request[0] for request in run.requests}
            second = session.save(state_of("b"))
        assert (second.lineage, second.serial) == (first.lineage, first.serial + 1)

    def test_a_lock_keeps_out_all_but_its_own_retry(self, place):
        mine, yours = place.run().state_file, place.run().state_file
        assert yours.holder() is None
        mine.lock(MINE)
        mine.lock(MINE)
        with pytest.raises(Locked):
            yours.lock(YOURS)
        yours.unlock(YOURS)
        assert mine.holder().id == MINE.id
        assert yours.holder() is not None
        mine.unlock(MINE)
        mine.unlock(MINE)
        yours.lock(YOURS)
        yours.unlock(YOURS)
        assert mine.holder() is None

    def test_a_second_run_is_refused_but_may_read(self, place):
        place.seed("a")
        holder, other = place.run(), place.run()
        other.clock.on_sleep = holder.clock.tick

        async def steps(recorder):
            await create(recorder, "b")
            with (
                pytest.raises(TrueupError, match=r"(?s)Error acquiring the state lock.*-lock-timeout"),
                other.session(),
            ):
                pass
            assert names_in(other.store.read()) == ["a", "b"]
            assert other.store.lock_status() is not None

        holder.apply(steps)
        assert other.store.lock_status() is None

    def test_a_run_waits_for_the_lock_as_long_as_it_is_told(self, place):
        first, waiter = place.run().session(), place.run()
        first.__enter__().save(state_of("a"))
        waiter.clock.on_sleep = lambda seconds: first.__exit__(None, None, None)
        with waiter.session(timeout=30) as session:
            assert names_in(session.state) == ["a"]

    def test_the_sidecar_keeps_any_bytes(self, place):
        sidecar, data = place.run().state_file.sidecar, bytes(range(256))
        assert sidecar.get("journal-0") is None
        sidecar.put("journal-0", b"old")
        sidecar.put("journal-0", data)
        assert place.run().state_file.sidecar.get("journal-0").data == data
        sidecar.delete("journal-0")
        sidecar.delete("journal-0")
        assert sidecar.get("journal-0") is None

    def test_an_apply_writes_the_state_once_and_leaves_only_history(self, place):
        run = place.run()

        async def steps(recorder):
            for name in "abc":
                await create(recorder, name)

        run.apply(steps)
        assert [request[0] for request in run.requests].count("write") == 1
        names = {request[1] for request in run.requests if request[0] == "put"}
        assert {name for name in names if run.state_file.sidecar.get(name)} == {"history", "history-1"}

    def test_the_history_keeps_the_newest_versions(self, place):
        run = place.run(keep=2)
        for name in "abc":
            with run.session(f"state {name}") as session:
                session.save(state_of(name))
        versions = run.store.history.versions()
        assert [(version.serial, version.author.command) for version in versions] == [
            (2, "state b"),
            (3, "state c"),
        ]
        assert names_in(run.store.version(2)) == ["b"]
        assert run.state_file.sidecar.get("history-1") is None

    def test_a_damaged_state_stops_a_run_and_is_recovered(self, place):
        saved = place.seed("a")
        place.overwrite(
            b'{"version": 4, "serial": 2, "lineage": "%s", "resources": 7}' % saved.lineage.encode()
        )
        run = place.run()
        with pytest.raises(TrueupError, match="state recover"), run.session():
            pass
        with recovering(run.store, run.warnings.append, LockOptions()) as recovery:
            recovery.carry_out()
        recovered = run.store.read()
        assert (recovered.lineage, recovered.objects) == (saved.lineage, saved.objects)
        assert recovered.serial > saved.serial

    def test_turning_encryption_on_leaves_nothing_in_clear(self, place):
        place.seed("secret")
        run = place.run(cipher=ToyCipher("one", None))
        run.apply(lambda recorder: create(recorder, "secret2"))
        sent = [part for request in run.requests for part in request if isinstance(part, bytes)]
        kept = [
            run.state_file.sidecar.get(f"history-{version.number}").data
            for version in run.store.history.versions()
        ]
        assert b"secret" not in b"".join([*sent, *kept, run.state_file.read().data])
        assert names_in(place.run(cipher=ToyCipher("one")).store.version(1)) == ["secret"]


class WorkspaceContract:
    def test_workspaces_are_made_listed_and_deleted(self, place):
        storage, locking, warnings = place.storage(), LockOptions(), []
        place.seed("a")
        before = storage.workspaces()
        storage.create_workspace("blue", locking, warnings.append)
        with storage.store("blue").session("apply", warnings.append) as session:
            session.save(state_of("b"))
            assert set(storage.workspaces()) == {*before, "blue"}
        assert names_in(place.run().store.read()) == ["a"]
        with pytest.raises(TrueupError, match="already exists"):
            storage.create_workspace("blue", locking, warnings.append)
        with pytest.raises(TrueupError, match=r"(?s)not empty.*terraform_data\.b"):
            storage.delete_workspace("blue", locking, warnings.append)
        storage.delete_workspace("blue", locking, warnings.append, force=True)
        assert storage.workspaces() == before

    def test_a_workspace_that_is_made_again_has_no_past(self, place):
        storage, locking, warnings = place.storage(), LockOptions(), []
        storage.create_workspace("blue", locking, warnings.append, state_of("b", lineage="x", serial=3))
        with storage.store("blue").session("apply", lambda warning: None) as session:
            record_provider_versions(
                session.bundle.sidecar, {ProviderSource.parse("a/b"): "1.0.0"}, whole=True
            )
        storage.delete_workspace("blue", locking, lambda warning: None, force=True)
        storage.create_workspace("blue", locking, warnings.append)
        with storage.store("blue").session("apply", lambda warning: None) as session:
            assert read_provider_versions(session.bundle.sidecar) == {}
        assert storage.store("blue").read(warnings.append).objects == {}
        assert [
            warning for warning in warnings if warning.detail != storage.store("blue").state_file.caveat
        ] == []
