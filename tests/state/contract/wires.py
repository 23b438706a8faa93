"""Faults on the wire, for a backend whose `service` fixture is one of the tests' own servers, or a relay."""

from http.client import HTTPConnection

import pytest

from tests.state.samples import ToyCipher, create, names_in, state_of
from tests.state.servers.web import HANG_UP
from trueup.base.diagnostics import TrueupError


def seconds_to_send(state_file, size, monkeypatch):
    """The time-out of the socket while a state of this size goes through it."""
    send, limits = HTTPConnection.send, []

    def watched(connection, data):
        if len(data) >= size:
            limits.append(connection.sock.gettimeout())
        send(connection, data)

    monkeypatch.setattr(HTTPConnection, "send", watched)
    state_file.write(b" " * size, None)
    return min(limits)


class WireContract:
    @pytest.mark.parametrize(("moment", "status"), [("before", 429), ("after", 503), ("after", HANG_UP)])
    def test_each_change_may_be_refused_or_its_reply_lost(self, place, service, moment, status):
        place.seed("a")
        run, failed = place.run(), service.fail_each_once(moment, (status,))
        run.apply(lambda recorder: create(recorder, "b"))
        after = place.run().store
        assert len(failed) >= 3
        assert (names_in(after.read()), after.read().serial, after.lock_status()) == (["a", "b"], 2, None)

    def test_credentials_that_expire_during_an_apply_lose_nothing(self, place, service):
        run = place.run()

        async def steps(recorder):
            await create(recorder, "a")
            service.before = lambda request: (401,)

        with pytest.raises(TrueupError, match=r"(?s)credentials.*errored\.tfstate"):
            run.apply(steps)
        service.before = lambda request: None
        with place.run(run.host).session() as session:
            assert names_in(session.state) == ["a"]

    @pytest.mark.parametrize("status", [400, 401, 403, 500])
    def test_a_state_that_cannot_be_read_is_not_taken_for_none(self, place, service, status):
        run = place.run()
        service.before = lambda request: (status,)
        with pytest.raises(TrueupError, match=str(status)):
            run.store.read()

    def test_a_state_that_changed_behind_a_runs_back_is_kept(self, place):
        place.seed("a")
        with place.run().session(lock=False) as session:
            place.seed("theirs")
            with pytest.raises(TrueupError, match="changed by something else"):
                session.save(state_of("ours"))
        assert names_in(place.run().store.read()) == ["theirs"]

    def test_encrypting_an_unchanged_state_takes_a_new_serial(self, place):
        saved = place.seed("a")
        with place.run(cipher=ToyCipher("one", None)).session() as session:
            session.save(session.state)
        assert place.run(cipher=ToyCipher("one")).store.read().serial == saved.serial + 1
