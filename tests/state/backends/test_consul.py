"""The consul backend, on a real agent."""

import itertools
import random
import subprocess

import httpx
import pytest

from tests.state import contract
from tests.state.contract.basics import MINE
from tests.state.contract.folders import FolderContract
from tests.state.contract.peers import backend_block, run_peer
from tests.state.samples import at, create, names_in, state_of, thing
from tests.support.consul import TOKEN, consul_agent
from trueup.base.diagnostics import TrueupError
from trueup.state.locks.lease import LockOptions
from trueup.state.recovery import recovering

pytestmark = pytest.mark.real_parts

_numbers = itertools.count()


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("consul")
    with consul_agent(folder) as (plain, secure):
        yield plain, secure, folder


@pytest.fixture
def api(agent):
    with httpx.Client(base_url=f"http://{agent[0]}/v1", params={"token": TOKEN}, trust_env=False) as client:
        yield client


@pytest.fixture
def path():
    return f"states/{next(_numbers)}/shop"


@pytest.fixture
def configured(bare, agent, path):
    def place(settings=(), **variables):
        workdir = bare(**{"CONSUL_HTTP_ADDR": agent[0], "CONSUL_HTTP_TOKEN": TOKEN} | variables)
        return contract.Place(workdir, "consul", {"path": path, **dict(settings)})

    return place


@pytest.fixture
def place(configured):
    return configured()


class TestConsul(
    contract.BasicContract,
    contract.WorkspaceContract,
    contract.FaultContract,
    contract.LeaseContract,
    contract.PeerContract,
    FolderContract,
):
    pass


def keys(api, path):
    return [
        key.removeprefix(path) for key in api.get(f"/kv/{path}", params={"keys": "", "token": TOKEN}).json()
    ]


def initialized(place, peer, code=""):
    (place.workdir.root / "main.tf").write_text(f"terraform {{\n{backend_block(place)}\n}}\n{code}")
    assert run_peer(peer, place.workdir, "init").returncode == 0


def large_state():
    state = state_of("a")
    state.objects[at("large")] = thing(random.Random(0).randbytes(700_000).hex())
    return state


@pytest.mark.parametrize(("peer", "gzip"), [("terraform", False), ("tofu", True)])
def test_a_state_in_chunks_goes_to_a_peer_and_back(configured, api, path, peer, gzip):
    place = configured({"gzip": gzip})
    with place.run().session() as session:
        saved = session.save(large_state())
    assert place.run().store.version(saved.serial).objects == saved.objects
    initialized(place, peer)
    assert run_peer(peer, place.workdir, "state", "rm", "terraform_data.a").returncode == 0
    with place.run().session() as session:
        assert names_in(session.state) == ["large"]
        assert sum("/tfstate." in key for key in keys(api, path)) > 1
        session.save(state_of("b"))
    assert not any("/tfstate." in key or "lock" in key for key in keys(api, path))


def test_a_lost_chunk_is_damage_that_the_history_mends(place, api, path):
    with place.run().session() as session:
        saved = session.save(large_state())
    api.delete(f"/kv/{path}{next(key for key in keys(api, path) if '/tfstate.' in key)}")
    run = place.run()
    with pytest.raises(TrueupError, match="state recover"), run.session():
        pass
    with recovering(run.store, run.warnings.append, LockOptions()) as recovery:
        recovery.carry_out()
    assert run.store.read().objects == saved.objects


def test_each_can_force_the_others_lock_by_the_id_that_it_shows(place):
    initialized(place, "tofu", 'resource "terraform_data" "one" {}')
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workdir, store = place.workdir, place.run().store
    with subprocess.Popen(
        ["tofu", "apply", "-no-color"], cwd=workdir.root, env=workdir.env, **pipes
    ) as theirs:
        assert any("Only 'yes'" in line for line in theirs.stdout)
        theirs.kill()
    holder, _ = store.lock_status()
    assert holder.operation == "OperationTypeApply"
    store.force_unlock(holder.handle)
    place.run().state_file.lock(MINE)
    shown = run_peer("tofu", workdir, "plan", "-no-color").stderr.partition("ID:")[2].split()[0]
    assert run_peer("tofu", workdir, "force-unlock", "-force", shown).returncode == 0
    assert store.lock_status() is None


def test_each_heartbeat_renews_the_session_and_its_end_stops_the_run(place, api, monkeypatch):
    run, renewed = place.run(), []
    agent = place.storage().backend._agent
    renew = agent.renew_session
    monkeypatch.setattr(agent, "renew_session", lambda session: renewed.append(session) or renew(session))
    with run.session() as session:
        held = place.run().state_file.holder().handle
        [info] = api.get(f"/session/info/{held}").json()
        assert (info["TTL"], info.get("NodeChecks") or []) == ("60s", [])
        renewed.clear()
        run.clock.tick()
        assert renewed == [held]
        api.put(f"/session/destroy/{held}")
        with pytest.raises(TrueupError, match="no longer holds the lock"):
            session.save(state_of("a"))


def test_the_policy_that_the_peers_need_is_enough_and_a_refusal_is_not_taken_for_no_state(
    configured, api, path, tmp_path
):
    rules = f'key_prefix "{path}" {{ policy = "write" }}\nsession_prefix "" {{ policy = "write" }}'
    policy = api.put("/acl/policy", json={"Name": f"p{next(_numbers)}", "Rules": rules}).json()
    token = api.put("/acl/token", json={"Policies": [{"ID": policy["ID"]}]}).json()["SecretID"]
    (tmp_path / "token").write_text(f"{token}\n")
    run = configured(CONSUL_HTTP_TOKEN="", CONSUL_HTTP_TOKEN_FILE="token").run()
    run.apply(lambda recorder: create(recorder, "a"))
    assert run.said == "" and run.store.history.versions()
    with pytest.raises(TrueupError, match="policy must allow"):
        configured({"access_token": token, "path": "elsewhere"}).run().store.read()
    with pytest.raises(TrueupError, match="Renew the credentials"):
        configured({"access_token": "revoked"}).run().store.read()


def test_tls_with_a_client_certificate(configured, agent):
    _, address, folder = agent
    settings = {"address": f"https://{address}"}
    settings |= {"cert_file": str(folder / "client.pem"), "key_file": str(folder / "client.pem")}
    trusted = settings | {"ca_file": str(folder / "ca.pem")}
    configured(trusted, CONSUL_TLS_SERVER_NAME="server.dc1.consul").seed("a")
    assert names_in(configured(settings, CONSUL_HTTP_SSL_VERIFY="false").run().store.read()) == ["a"]
    for untrusted in configured(trusted), configured(settings, CONSUL_TLS_SERVER_NAME="server.dc1.consul"):
        with pytest.raises(TrueupError, match="CERTIFICATE_VERIFY_FAILED"):
            untrusted.run().store.read()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"path": "/shop"}, "is a key"),
        ({"path": "a/../b"}, "is a key"),
        ({"address": "unix:///consul.sock"}, "Unix socket"),
        ({"scheme": "https", "cert_file": "x"}, "go together"),
        ({"access_token": "line\nbreak"}, "Check the address and token"),
        ({"datacenter": "elsewhere"}, "No path to datacenter"),
    ],
)
def test_bad_settings(configured, settings, message):
    with pytest.raises(TrueupError, match=message):
        configured(settings).run().store.read()
