"""The gcs backend, on a server written from the docs of the JSON API."""

import base64
import json

import pytest
import trustme

from tests.state import contract
from tests.state.contract.basics import YOURS
from tests.state.contract.folders import FolderContract
from tests.state.contract.wires import WireContract, seconds_to_send
from tests.state.samples import create, names_in
from tests.state.servers.gcs import BUCKET, CloudStorage, problem
from tests.state.servers.web import served, server_context, trusting
from trueup.base.diagnostics import TrueupError
from trueup.state.locks.liveness import LEASE_SECONDS, Liveness

pytestmark = pytest.mark.real_parts


@pytest.fixture
def service():
    with served(CloudStorage()) as storage:
        yield storage


@pytest.fixture
def configured(bare, service):
    """There is always a credential, so that no tool goes looking for the machine's."""

    def place(settings, **variables):
        usual = {"bucket": BUCKET, "prefix": "/app", "storage_custom_endpoint": f"{service.url}/storage/v1/"}
        return contract.Place(
            bare(**variables or {"GOOGLE_OAUTH_ACCESS_TOKEN": "token"}), "gcs", usual | settings
        )

    return place


@pytest.fixture
def place(configured):
    return configured({})


class TestGcs(
    contract.BasicContract,
    contract.WorkspaceContract,
    contract.FaultContract,
    contract.LeaseContract,
    contract.ListingContract,
    contract.PeerContract,
    FolderContract,
    WireContract,
):
    pass


def test_the_layout_is_the_peers_and_a_lock_is_known_by_its_generation(place, service):
    place.seed("a")
    with place.run().session():
        holder, liveness = place.run().store.lock_status()
        assert (holder.handle, liveness) == (
            str(service.objects["app/default.tflock"].generation),
            Liveness.ALIVE,
        )
    assert sorted(service.objects) == [
        "app/default.tfstate",
        "app/default.trueup/history",
        "app/default.trueup/history-1",
    ]


def test_a_comparison_does_not_let_the_other_tool_store_an_empty_state(folder, service):
    settings = f'bucket = "{BUCKET}"\n storage_custom_endpoint = "{service.url}/storage/v1/"'
    folder.write(f'terraform {{\n backend "gcs" {{\n {settings}\n access_token = "token"\n }}\n}}\n')
    folder.write('resource "terraform_data" "one" {}', "one.tf")
    folder("init")
    assert "There is no state yet" in folder("compare -with=false", code=1).err
    folder("apply -auto-approve")
    assert "false -version failed" in folder("compare -with=false", code=1).err


def test_workspaces_are_listed_across_pages(place, service):
    place.seed("a")
    for name in ("app/b", "app/c", "app/d", "app/e", "app/deeper/x", "application"):
        service.objects[f"{name}.tfstate"] = service.objects["app/default.tfstate"]
    assert place.storage().workspaces() == ["default", "b", "c", "d", "e"]


def test_a_heartbeat_is_aged_by_the_servers_clock(place, service):
    place.run().apply_and_die(lambda recorder: create(recorder, "a"))
    for name, found in service.objects.items():
        service.objects[name] = found._replace(written=found.written - 2 * LEASE_SECONDS)
    assert place.run().store.lock_status()[1] is Liveness.DEAD


@pytest.mark.parametrize(
    ("settings", "field"),
    [
        ({"encryption_key": base64.b64encode(bytes(32)).decode()}, "key"),
        ({"kms_encryption_key": "k/1"}, "kms_key"),
    ],
)
def test_the_buckets_encryption_covers_the_journal_and_the_history(configured, service, settings, field):
    place = configured(settings)
    place.seed("a")
    place.run().apply_and_die(lambda recorder: create(recorder, "b"))
    assert [name for name, found in service.objects.items() if not getattr(found, field)] == [
        "app/default.tflock"
    ]
    assert names_in(place.run().store.read()) == ["a", "b"]


def test_a_state_too_large_for_one_request_is_written_on_condition_too(place):
    state_file, data = place.run().state_file, b" " * (9 << 20)
    version = state_file.write(data, None)
    assert state_file.read()[:2] == (data, version)
    with pytest.raises(TrueupError, match="changed by something else"):
        state_file.write(data, None)


def test_a_large_state_has_time_to_cross_a_slow_link(place, monkeypatch):
    assert seconds_to_send(place.run().state_file, 5_000_000, monkeypatch) >= 100


def test_a_run_that_waits_only_reads_the_lock(place, service):
    place.run().state_file.lock(YOURS)
    with pytest.raises(TrueupError, match="force-unlock"), place.run().session(timeout=10):
        pass
    assert sum(b".tflock" in request.body for request in service.requests) == 1


def test_an_apply_keeps_to_one_change_a_second_for_each_object(place, service, monkeypatch):
    monkeypatch.setattr("trueup.state.session.session.CHECKPOINT_SECONDS", 0)
    run = place.run()
    service.now = run.clock.now

    async def steps(recorder):
        for name in "abc":
            await create(recorder, name)

    run.apply(steps)
    assert (names_in(run.store.read()), run.store.lock_status(), run.said) == (["a", "b", "c"], None, "")
    assert run.clock.time > 1
    assert not [name for name in service.objects if "journal" in name]


def test_nothing_is_asked_about_the_bucket_itself(place, service):
    place.seed("a")
    assert all(f"/{BUCKET}/o" in request.path for request in service.requests)


def test_a_bucket_that_allows_only_the_peers_objects_still_works(place, service):
    service.before = lambda request: (
        b".trueup" in request.path.encode() + request.body and problem(403, "Denied.")
    )
    run = place.run()
    assert names_in(run.apply(lambda recorder: create(recorder, "a"))) == ["a"]
    assert "protections are off" in run.said


@pytest.mark.parametrize("variable", ["GOOGLE_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS"])
def test_a_service_accounts_key_signs_in(configured, service, tmp_path, variable):
    key = {
        "type": "service_account",
        "project_id": "app",
        "client_email": "ci@app.test",
        "token_uri": f"{service.url}/token",
        "private_key": trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.bytes().decode(),
    }
    (tmp_path / "key.json").write_text(json.dumps(key))
    assert configured({}, **{variable: "key.json"}).seed("a").serial == 1


def test_a_users_credentials_are_renewed_without_scopes_through_a_passing_fault(
    configured, tmp_path, monkeypatch
):
    user = {"type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "c"}
    with served(CloudStorage(), server_context()) as service:
        monkeypatch.setattr("google.oauth2.credentials._GOOGLE_OAUTH2_TOKEN_ENDPOINT", f"{service.url}/token")
        settings = {"credentials": json.dumps(user), "storage_custom_endpoint": service.url}
        place = configured(settings, **trusting(tmp_path))
        place.seed("a")
        faults = [(400, {"error": "unexpected"}), problem(401, "Expired")]
        service.before = lambda request: faults and faults.pop()
        assert names_in(place.run().store.read()) == ["a"]
    assert (faults, [request for request in service.requests if b"scope=" in request.body]) == ([], [])


@pytest.mark.parametrize(
    ("settings", "variables", "message"),
    [
        ({"bucket": "other"}, {}, "bucket does not exist"),
        ({"access_token": "expired"}, {}, "Renew the Google credentials"),
        ({"encryption_key": "c2hvcnQ="}, {}, "32 bytes"),
        ({"encryption_key": "x", "kms_encryption_key": "y"}, {}, "not both"),
        ({}, {"GOOGLE_CREDENTIALS": "missing.json"}, "neither a key"),
        ({"access_token": "token"}, {"SSL_CERT_FILE": "missing.pem"}, "missing.pem: No such file"),
        ({}, {"GOOGLE_CREDENTIALS": "[]"}, "No valid credential"),
    ],
)
def test_bad_settings_are_refused(configured, settings, variables, message):
    with pytest.raises(TrueupError, match=message):
        configured(settings, **variables).run().store.read()


def test_a_server_that_no_authority_vouches_for_is_refused(configured):
    with served(CloudStorage(), server_context()) as service, pytest.raises(TrueupError, match="CERTIFICATE"):
        configured({"storage_custom_endpoint": service.url}).run().store.read()
