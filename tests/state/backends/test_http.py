"""The http backend, on a server that behaves as GitLab does."""

import ssl

import pytest

from tests.state import contract
from tests.state.contract.folders import FolderContract
from tests.state.contract.strict import StrictPlace
from tests.state.contract.wires import WireContract
from tests.state.samples import create, names_in, state_of
from tests.state.servers.gitlab import PATH, GitLab
from tests.state.servers.web import AUTHORITY, served, server_context
from trueup.base.diagnostics import TrueupError
from trueup.state.locks.liveness import LEASE_SECONDS

pytestmark = pytest.mark.real_parts


@pytest.fixture
def service():
    with served(GitLab()) as gitlab:
        yield gitlab


@pytest.fixture
def place(bare, service):
    return StrictPlace(bare(), "http", service.settings())


class TestGitLab(
    contract.BasicContract,
    contract.FaultContract,
    contract.LeaseContract,
    contract.PeerContract,
    FolderContract,
    WireContract,
):
    pass


def test_the_journal_is_in_this_folder_and_a_run_says_so(place, bare, tmp_path):
    run = place.run()
    run.apply_and_die(lambda recorder: create(recorder, "a"))
    assert "only a run in this folder" in run.warnings[0].detail
    elsewhere = StrictPlace(bare(tmp_path / "other"), "http", place.choice.settings).run(host=9)
    with pytest.raises(TrueupError, match="force-unlock"), elsewhere.session(timeout=2 * LEASE_SECONDS):
        pass
    assert names_in(place.run().store.read()) == ["a"]


def test_every_setting_may_come_from_the_environment(bare, service):
    variables = {f"TF_HTTP_{name.upper()}": text for name, text in service.settings().items()}
    StrictPlace(bare(**variables), "http", {"headers": {"X-Team": "core"}}).seed("a")
    assert list(service.versions) == [1]
    assert {request.headers["X-Team"] for request in service.requests} == {"core"}


def test_a_server_that_names_no_holder_and_unlocks_for_anyone(place, service):
    def terse(request):
        if request.method == "DELETE":
            service.lock_id = None
        return (
            (423,) if (request.method, request.path) == ("POST", f"{PATH}/lock") and service.lock_id else None
        )

    service.before = terse
    place.seed("a")
    service.lock_id, run = "theirs", place.run()
    with pytest.raises(TrueupError, match="state lock"), run.session():
        pass
    assert service.lock_id == "theirs"
    run.store.force_unlock("theirs")
    assert service.lock_id is None


def test_a_run_that_was_forced_out_leaves_the_lock_alone_though_the_server_would_not(place, service):
    def lax(request):
        if request.method == "DELETE":
            service.lock_id = None

    service.before = lax
    with place.run().session():
        service.lock_id = "theirs"
    assert service.lock_id == "theirs"


def test_a_server_that_fails_when_asked_for_a_held_lock_can_be_written_to(place, service):
    service.before = lambda request: (
        (request.method, request.path) == ("POST", f"{PATH}/lock") and service.lock_id and (500,)
    )
    assert (place.seed("a").serial, service.lock_id) == (1, None)


def test_a_server_whose_locks_always_succeed_can_be_written_to(place, service):
    def lax(request):
        request.query.pop("ID", None)
        return (200,) if request.path.endswith("/lock") else None

    service.before = lax
    assert place.seed("a").serial == 1


def test_a_redirect_that_would_drop_a_write_is_refused(place, service):
    service.before = lambda request: (
        (request.method, request.path) == ("POST", PATH) and (302, b"", {"Location": PATH})
    )
    with pytest.raises(TrueupError, match=r"(?s)redirects.*errored\.tfstate"):
        place.seed("a")


def test_a_forced_push_that_the_server_would_not_serve_is_an_error(place):
    with place.run().session() as session:
        session.push(state_of("a", lineage="x", serial=9))
        with pytest.raises(TrueupError, match="highest serial"):
            session.push(state_of("b", lineage="x", serial=2), force=True)


def test_retry_max_adds_tries(bare, service):
    state_file = (
        StrictPlace(bare(), "http", service.settings() | {"retry_max": 3, "retry_wait_min": 0})
        .run()
        .state_file
    )
    service.before = lambda request: len(service.requests) <= 3 and (502,)
    assert (state_file.read(), len(service.requests)) == (None, 4)


def test_certificates_are_checked_both_ways(bare):
    tls, client = server_context(), AUTHORITY.issue_cert("client.test")
    AUTHORITY.configure_trust(tls)
    tls.verify_mode = ssl.CERT_REQUIRED
    identity = {
        "client_certificate_pem": client.cert_chain_pems[0].bytes().decode(),
        "client_private_key_pem": client.private_key_pem.bytes().decode(),
    }
    with served(GitLab(), tls) as service:
        settings = service.settings() | identity
        with pytest.raises(TrueupError, match="CERTIFICATE_VERIFY_FAILED"):
            StrictPlace(bare(), "http", settings).seed("a")
        StrictPlace(bare(), "http", settings | {"skip_cert_verification": True}).seed("a")
        trusted = settings | {"client_ca_certificate_pem": AUTHORITY.cert_pem.bytes().decode()}
        assert StrictPlace(bare(), "http", trusted).seed("b").serial == 2


def test_messages_leave_out_the_credentials_in_an_address(bare, service):
    address = f"http://ci:hunter2@{service.host}{PATH}?token=hunter2"
    with pytest.raises(TrueupError, match="401") as refused:
        StrictPlace(bare(), "http", {"address": address}).seed("a")
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize(
    ("settings", "variables", "message"),
    [
        ({"address": ""}, {}, "TF_HTTP_ADDRESS"),
        ({"lock_address": "ftp://127.0.0.1"}, {}, "must be an http"),
        ({"unlock_address": ""}, {}, "never be released"),
        ({"headers": {"Authorization": "x"}}, {}, "sets itself"),
        ({"headers": {"X-A": "one\r\nX-B: two"}}, {}, "printable ASCII"),
        ({"client_certificate_pem": "x"}, {}, "together"),
        ({"client_ca_certificate_pem": "x"}, {}, "not valid PEM"),
        ({}, {"TF_HTTP_RETRY_MAX": "many"}, "TF_HTTP_RETRY_MAX must be a whole number"),
    ],
)
def test_bad_settings_are_refused(bare, service, settings, variables, message):
    with pytest.raises(TrueupError, match=message):
        StrictPlace(bare(**variables), "http", service.settings() | settings).seed("a")
