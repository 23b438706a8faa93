"""The azurerm backend, on Azurite."""

import itertools
import json
import os
from datetime import UTC, datetime, timedelta

import pytest
from azure.core.exceptions import AzureError
from azure.storage.blob import ContainerClient, generate_container_sas

from tests.state import contract
from tests.state.contract.basics import MINE, YOURS
from tests.state.contract.folders import FolderContract
from tests.state.contract.strict import StrictPlace
from tests.state.contract.wires import WireContract, seconds_to_send
from tests.state.samples import names_in, state_of
from tests.state.servers.azure import ACCOUNT, AUDIENCE, BLOB_HOST, KEY, TENANT, azure_cloud, relayed
from trueup.base.diagnostics import TrueupError
from trueup.state.backend import Conflict, Locked
from trueup.state.backends.azurerm.backend import connect
from trueup.state.backends.azurerm.identity import client_options
from trueup.state.locks.lease import LockOptions
from trueup.state.locks.liveness import Liveness

pytestmark = pytest.mark.real_parts

APPLICATION = {"tenant_id": TENANT, "client_id": "app"}
LOOKUP = {"subscription_id": "sub", "resource_group_name": "group"}

_numbers = itertools.count()


@pytest.fixture(scope="session")
def cloud(tmp_path_factory):
    with azure_cloud(tmp_path_factory.mktemp("azure")) as variables:
        yield variables


@pytest.fixture
def container(cloud, bare):
    url, key = f"https://{BLOB_HOST}", {"account_name": ACCOUNT, "account_key": KEY}
    with ContainerClient(url, f"test{next(_numbers)}", key, **client_options(url, bare(**cloud))) as client:
        client.create_container()
        yield client


@pytest.fixture
def configured(bare, cloud, container):
    def place(settings, **variables):
        usual = {
            "storage_account_name": ACCOUNT,
            "container_name": container.container_name,
            "key": "main.tfstate",
        }
        return StrictPlace(bare(**cloud | variables), "azurerm", usual | {"use_cli": False} | settings)

    return place


@pytest.fixture
def place(configured):
    return configured({"access_key": KEY})


class TestAzure(
    contract.BasicContract,
    contract.WorkspaceContract,
    contract.FaultContract,
    contract.LeaseContract,
    contract.PeerContract,
    FolderContract,
):
    pass


class TestWires(WireContract):
    @pytest.fixture
    def service(self, cloud):
        with relayed(cloud) as relay:
            yield relay

    @pytest.fixture
    def place(self, configured, service):
        return configured({"access_key": KEY}, **service.env)

    @pytest.mark.parametrize("headers", [{}, {"x-ms-error-code": "ResourceNotFound"}])
    def test_only_a_missing_blob_is_no_state(self, place, service, headers):
        service.before = lambda request: (404, b"", headers)
        with pytest.raises(TrueupError, match=r"404|ResourceNotFound"):
            place.run().store.read()

    def test_the_api_version_is_one_that_every_region_has(self, place, service):
        place.seed("a")
        assert {request.headers["x-ms-version"] for request in service.requests} == {"2023-11-03"}


@pytest.mark.parametrize("variable", ["ARM_CUSTOMER_PROVIDED_KEY", "ARM_ENCRYPTION_SCOPE"])
def test_a_key_that_would_not_be_used_is_refused(bare, variable):
    settings = {"storage_account_name": ACCOUNT, "container_name": "c", "key": "k", "access_key": KEY}
    with pytest.raises(TrueupError, match=variable):
        connect(settings, bare(**{variable: "a2V5"}))


def test_a_large_state_has_time_to_cross_a_slow_link(place, monkeypatch):
    assert seconds_to_send(place.run().state_file, 5_000_000, monkeypatch) >= 100


def test_an_object_of_ours_is_deleted_though_a_backup_has_a_snapshot_of_it(place, container):
    sidecar = place.run().state_file.sidecar
    sidecar.put("journal", b"x")
    container.get_blob_client("main.tfstate.trueup/default/journal").create_snapshot()
    sidecar.delete("journal")
    assert sidecar.get("journal") is None


def test_workspaces_have_the_peers_names_and_the_sidecar_is_apart(place, container):
    place.storage().create_workspace("blue", LockOptions(), [].append)
    assert list(container.list_blob_names()) == [
        "main.tfstate.trueup/blue/history",
        "main.tfstate.trueup/blue/history-1",
        "main.tfstateenv:blue",
    ]


def test_a_write_keeps_the_metadata_and_takes_a_snapshot_if_asked(configured, container):
    place = configured({"access_key": KEY}, ARM_SNAPSHOT="true")
    place.seed("a")
    blob = container.get_blob_client("main.tfstate")
    blob.set_blob_metadata({"team": "core"})
    with place.run().session():
        assert place.run().store.lock_status()[1] is Liveness.ALIVE
    place.seed("b")
    assert blob.get_blob_properties().metadata == {"team": "core"}
    assert sum(bool(found.snapshot) for found in container.list_blobs(include=["snapshots"])) == 1


def test_a_lease_without_a_record_can_be_forced(place, container):
    place.seed("a")
    container.get_blob_client("main.tfstate").acquire_lease()
    run = place.run()
    with pytest.raises(TrueupError, match="force-unlock unrecorded"), run.session():
        pass
    run.store.force_unlock("unrecorded")
    assert run.store.lock_status() is None


def test_a_record_of_ours_under_anothers_lease_is_not_our_lock(place, container):
    state_file, blob = place.run().state_file, container.get_blob_client("main.tfstate")
    state_file.lock(MINE)
    blob.acquire_lease(lease_id=MINE.id).change(YOURS.id)
    with pytest.raises(Locked) as refusal:
        state_file.lock(MINE)
    assert refusal.value.holder.id != MINE.id
    with pytest.raises(Conflict):
        state_file.write(b"{}", state_file.read().version)
    state_file.unlock(MINE)
    assert blob.get_blob_properties().lease.status == "locked"


def test_a_sas_token_works_until_it_expires_and_is_never_shown(configured, container):
    def place(hours):
        expiry = datetime.now(UTC) + timedelta(hours=hours)
        token = generate_container_sas(
            ACCOUNT, container.container_name, KEY, permission="racwdl", expiry=expiry
        )
        return configured({}, ARM_SAS_TOKEN=f"?{token}")

    place(1).seed("a")
    with pytest.raises(TrueupError, match="authenticate") as refused:
        place(-1).seed("b")
    assert "sig=" not in str(refused.value)


@pytest.mark.parametrize(
    ("settings", "variables"),
    [
        ({"client_secret": "right", **LOOKUP}, {}),
        ({"client_secret": "right", "use_azuread_auth": True, "lookup_blob_endpoint": True, **LOOKUP}, {}),
        ({"use_oidc": True, "oidc_token_file_path": "token"}, {"ARM_USE_AZUREAD": "true"}),
        ({"use_aks_workload_identity": True, **LOOKUP}, {"AZURE_FEDERATED_TOKEN_FILE": "token"}),
        ({"use_oidc": True, **LOOKUP}, {"ACTIONS_ID_TOKEN_REQUEST_TOKEN": "job"}),
        (
            {"use_oidc": True, "ado_pipeline_service_connection_id": "c", **LOOKUP},
            {"SYSTEM_ACCESSTOKEN": "job"},
        ),
    ],
)
def test_ways_to_sign_in(place, configured, cloud, tmp_path, settings, variables):
    place.seed("a")
    (tmp_path / "token").write_text("federated\n")
    issuer = {"oidc_request_url": f"https://{cloud['ARM_METADATA_HOST']}/issuer?job=1"}
    assert names_in(configured(APPLICATION | issuer | settings, **variables).run().store.read()) == ["a"]


def test_a_server_that_no_authority_vouches_for_is_refused(cloud, bare, container):
    proxied = bare(HTTPS_PROXY=cloud["HTTPS_PROXY"])
    with (
        ContainerClient.from_container_url(
            container.url, retry_total=0, **client_options(container.url, proxied)
        ) as client,
        pytest.raises(AzureError, match="CERTIFICATE_VERIFY_FAILED"),
    ):
        client.exists()


def test_an_audience_in_the_request_url_is_kept(configured, cloud):
    url = f"https://{cloud['ARM_METADATA_HOST']}/issuer?audience={AUDIENCE}China"
    settings = {"use_oidc": True, "oidc_request_url": url, "oidc_request_token": "job"}
    with pytest.raises(TrueupError, match="AADSTS"):
        configured(APPLICATION | LOOKUP | settings).run()


@pytest.mark.parametrize(
    ("settings", "flag"),
    [
        ({}, "--subscription sub"),
        ({"tenant_id": "t"}, "--tenant t"),
        ({"use_oidc": True}, "--subscription sub"),
        ({"use_oidc": True, "tenant_id": "t", "client_id": "c"}, "--tenant t"),
    ],
)
def test_the_cli_is_asked_for_a_token_of_the_right_tenant(configured, tmp_path, monkeypatch, settings, flag):
    token = json.dumps({"accessToken": "x", "expires_on": 1 << 32})
    (tmp_path / "az").write_text(f"#!/bin/sh\necho \"$@\" > {tmp_path}/asked\necho '{token}'\n")
    (tmp_path / "az").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert configured({"use_cli": True, **LOOKUP, **settings}).seed("a").serial == 1
    assert (tmp_path / "asked").read_text().endswith(f" {flag}\n")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"access_key": KEY, "container_name": "missing"}, "ContainerNotFound"),
        ({"access_key": KEY, "container_name": "a--b"}, "single dashes"),
        ({"access_key": KEY, "storage_account_name": "a.b/c"}, "lowercase letters"),
        ({"access_key": "d3Jvbmc="}, "Renew the Azure credentials"),
        ({"access_key": "not base64!"}, "invalid shared key"),
        ({}, "use_oidc, use_msi or use_cli"),
        ({"client_secret": "right"}, "tenant_id"),
        ({**APPLICATION, "client_secret": "right"}, "resource_group_name"),
        ({**APPLICATION, **LOOKUP, "client_secret": "right", "resource_group_name": "x"}, "No such resource"),
        ({**APPLICATION, **LOOKUP, "client_secret": "wrong"}, "AADSTS7000215"),
        ({**APPLICATION, "client_certificate": "bm90IG9uZQ=="}, "No valid credential"),
        ({**APPLICATION, "client_secret_file_path": "missing"}, "No such file"),
    ],
)
def test_bad_settings_are_refused(configured, settings, message):
    with pytest.raises(TrueupError, match=message):
        configured(settings).run().store.read()


def test_anothers_lock_is_no_change_to_the_state(place):
    place.seed("a")
    with place.run().session(lock=False) as session:
        with place.run().session("plan"):
            pass
        session.save(state_of("a", "b"))
    assert names_in(place.run().store.read()) == ["a", "b"]
