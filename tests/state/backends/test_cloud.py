"""The remote backend and the cloud block, on a server written from HCP Terraform's API."""

import base64
import json

import pytest

from tests.state import contract
from tests.state.contract.basics import YOURS
from tests.state.contract.folders import FolderContract
from tests.state.contract.strict import StrictPlace
from tests.state.contract.wires import WireContract
from tests.state.samples import create, names_in, state_of
from tests.state.servers.tfe import Tfe, Workspace, problem
from tests.state.servers.web import served, server_context, trusting
from trueup.base.diagnostics import TrueupError
from trueup.state.locks.lease import LockOptions

pytestmark = pytest.mark.real_parts

RESOURCES = 'resource "terraform_data" "a" {}\noutput "workspace" { value = terraform.workspace }\n'


@pytest.fixture
def service():
    with served(Tfe(), server_context()) as tfe:
        tfe.workspaces["app"] = Workspace("app")
        yield tfe


@pytest.fixture
def access(service, tmp_path):
    (tmp_path / "cli.tfrc").write_text(f'credentials "{service.host}" {{\n  token = "token"\n}}\n')
    return {**trusting(tmp_path), "TF_CLI_CONFIG_FILE": str(tmp_path / "cli.tfrc")}


def block(service, type, workspaces):
    header = "cloud" if type == "cloud" else 'backend "remote"'
    choice = "\n".join(f"{name} = {json.dumps(value)}" for name, value in workspaces.items())
    return f'{header} {{\nhostname = "{service.host}"\norganization = "acme"\nworkspaces {{\n{choice}\n}}\n}}'


@pytest.fixture
def configured(bare, service, access):
    def place(type, workspaces, workspace="default", **settings):
        settings = {"hostname": service.host, "organization": "acme", "workspaces": workspaces} | settings
        text = block(service, type, workspaces)
        return StrictPlace(bare(**access), type, settings, workspace=workspace, block=text)

    return place


@pytest.fixture
def place(configured):
    return configured("cloud", {"name": "app"}, "app")


@pytest.fixture
def root(folder, service, access):
    def write(type, workspaces):
        folder.write(f"terraform {{\n{block(service, type, workspaces)}\n}}\n{RESOURCES}")

    folder.env |= access
    return write


class TestCloud(
    contract.BasicContract,
    contract.FaultContract,
    contract.LeaseContract,
    contract.PeerContract,
    FolderContract,
    WireContract,
):
    pass


class TestRemote(contract.PeerContract, FolderContract):
    @pytest.fixture
    def place(self, configured):
        return configured("remote", {"name": "app"})


class TestSeveralWorkspaces(contract.WorkspaceContract):
    @pytest.fixture(
        params=[
            ("remote", {"prefix": "net-"}),
            ("cloud", {"tags": ["net", "eu"]}),
            ("cloud", {"tags": {"layer": "net"}, "project": "core"}),
        ],
        ids=["prefix", "tags", "pairs"],
    )
    def place(self, configured, request):
        return configured(*request.param, workspace="first")

    def test_only_the_chosen_ones_are_listed_across_pages(self, place, service):
        service.workspaces["subnet-x"] = Workspace("subnet-x")
        for name in "abcde":
            place.storage().create_workspace(name, LockOptions(), [].append)
        assert place.storage().workspaces() == list("abcde")
        assert {workspace.mode for workspace in service.workspaces.values()} == {"local"}


@pytest.mark.parametrize("mode", ["remote", "agent"])
def test_remote_execution_is_refused_but_the_state_is_at_hand(folder, root, service, mode):
    service.workspaces["app"].mode = mode
    root("cloud", {"name": "app"})
    folder("init")
    # The program "false" would fail with another message, had it been started.
    for command in ("plan -lock=false", "apply -auto-approve", "compare -with=false"):
        assert "Remote execution is not supported" in folder(command, code=1).err
    assert service.workspaces["app"].versions == []
    folder("apply -auto-approve", TF_FORCE_LOCAL_BACKEND="1")
    assert folder.addresses() == ["terraform_data.a"]


def test_a_local_state_moves_to_the_named_workspace_with_its_outputs(folder, root, service):
    folder.write(RESOURCES)
    folder("apply -auto-approve")
    root("cloud", {"name": "new"})
    folder("init -force-copy")
    assert "0 added" in folder("apply -auto-approve").out
    outputs = json.loads(base64.b64decode(service.workspaces["new"].versions[-1]["json-state-outputs"]))
    assert outputs == {"workspace": {"value": "new", "type": "string", "sensitive": False}}


def test_with_tags_a_workspace_is_made_first(folder, root, service):
    root("cloud", {"tags": ["net"]})
    folder("init")
    assert "workspace new" in folder("plan", code=1).err
    folder("workspace new blue")
    folder("apply -auto-approve")
    assert folder("workspace list").out.split() == ["*", "blue"]


def test_a_state_that_the_token_may_not_read_is_not_taken_for_none(place, service):
    place.seed("a")
    service.before = lambda request: request.path.endswith("current-state-version") and problem(404)
    with pytest.raises(TrueupError, match="may not see"):
        place.run().store.read()


def test_a_colleagues_lock_is_forced_by_the_peers_id(place, configured):
    configured("cloud", {"name": "app"}, "app", token="colleague").run().state_file.lock(YOURS)
    store = place.run().store
    store.force_unlock("acme/app")
    assert store.lock_status() is None


def test_a_server_that_tells_no_reasons_still_locks_and_a_successor_is_left_alone(place, service):
    service.tells_reasons, workspace = False, service.workspaces["app"]
    place.run().apply(lambda recorder: create(recorder, "a"))
    with place.run().session():
        workspace.locker = "Bearer colleague"
    assert workspace.locker == "Bearer colleague"


@pytest.mark.parametrize("has_intermediates", [True, False])
def test_a_run_writes_again_before_its_last_version_is_current(place, service, has_intermediates):
    service.has_intermediates = has_intermediates
    for names in ("abc", "def"):
        with place.run().session() as session:
            for name in names:
                session.save(state_of(name))
    stored = place.run().store.read()
    assert (names_in(stored), stored.serial) == (["f"], 6)


def test_the_lock_of_a_peer_that_died_while_sending_a_state_can_be_forced(place, service):
    service.workspaces["app"].locker = "Bearer token"
    service.before = lambda request: (
        request.path.endswith("/unlock") and problem(400, "The latest state version is still pending")
    )
    store = place.run().store
    store.force_unlock("acme/app")
    assert store.lock_status() is None


def test_a_workspace_whose_resources_are_being_counted_is_not_deleted_by_force(configured, service):
    storage = configured("remote", {"prefix": "net-"}).storage()
    storage.create_workspace("blue", LockOptions(), [].append)
    busy = [problem(409, "The latest state is being processed to discover resources")]
    service.before = lambda request: request.path.endswith("safe-delete") and busy and busy.pop()
    storage.delete_workspace("blue", LockOptions(), [].append)
    assert storage.workspaces() == []
    assert "DELETE" not in {request.method for request in service.requests}


def test_only_a_forced_push_is_sent_as_forced(place, service):
    place.seed("a")
    place.seed("b")
    with place.run().session() as session:
        session.push(state_of("c", lineage="other"), force=True)
    assert [version["force"] for version in service.workspaces["app"].versions] == [False, False, True]


@pytest.mark.parametrize(
    ("type", "workspaces", "settings", "message"),
    [
        ("remote", {}, {}, "name.*prefix"),
        ("remote", {"prefix": "net-"}, {}, "Default workspace not supported"),
        ("remote", {"name": "app"}, {"organization": "other"}, 'no organization "other"'),
        ("remote", {"name": "app"}, {"token": "expired"}, "401"),
        ("cloud", {"name": "app", "tags": ["net"]}, {}, "name.*tags"),
        ("cloud", {"tags": "net"}, {}, "list of strings"),
        ("cloud", {"name": "app"}, {"organization": ""}, "TF_CLOUD_ORGANIZATION"),
    ],
)
def test_bad_settings_are_refused(configured, type, workspaces, settings, message):
    with pytest.raises(TrueupError, match=message):
        configured(type, workspaces, **settings).run().store.read()


def test_without_a_token_nothing_is_asked(place, service, tmp_path):
    (tmp_path / "cli.tfrc").write_text("")
    with pytest.raises(TrueupError, match="trueup login"):
        place.run()
    assert service.requests == []
