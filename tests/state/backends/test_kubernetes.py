"""The kubernetes backend, on a real API server."""

import gzip
import itertools
import json
import os
import random
import subprocess
from base64 import b64decode
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from tests.state import contract
from tests.state.contract.folders import FolderContract
from tests.state.contract.peers import RESOURCES, backend_block, run_peer
from tests.state.samples import at, create, names_in, state_of, thing
from tests.support.kubernetes import TOKEN, kubernetes_server
from tests.support.servers import free_port
from trueup.base.diagnostics import TrueupError
from trueup.state.backend import LockInfo
from trueup.state.backends.kubernetes import access
from trueup.state.backends.kubernetes.api import Collection
from trueup.state.backends.kubernetes.staged import find_staged
from trueup.state.format.file import encode_state

pytestmark = pytest.mark.real_parts

_numbers = itertools.count()
EXEC_API = "client.authentication.k8s.io/v1beta1"


@pytest.fixture(scope="module")
def kubeconfig(tmp_path_factory):
    with kubernetes_server(tmp_path_factory.mktemp("cluster")) as variables:
        yield Path(variables["KUBECONFIG"])


@pytest.fixture
def kubectl(kubeconfig):
    return lambda line: subprocess.check_output(
        ["kubectl", f"--kubeconfig={kubeconfig}", *line.split()], text=True
    )


@pytest.fixture
def server(kubeconfig):
    return json.loads(kubeconfig.read_text())["clusters"][0]["cluster"]["server"]


@pytest.fixture
def suffix():
    return f"shop{next(_numbers)}"


@pytest.fixture
def configured(bare, suffix):
    def place(settings=(), **variables):
        return contract.Place(bare(**variables), "kubernetes", {"secret_suffix": suffix, **dict(settings)})

    return place


@pytest.fixture
def place(configured, kubeconfig):
    return configured(KUBE_CONFIG_PATH=str(kubeconfig))


class TestKubernetes(
    contract.BasicContract,
    contract.WorkspaceContract,
    contract.FaultContract,
    contract.LeaseContract,
    contract.PeerContract,
    FolderContract,
):
    pass


def test_a_state_is_spread_over_secrets_only_once_terraform_has_done_that(place, kubectl, suffix):
    workdir, large = place.workdir, state_of("a")
    large.objects[at("large")] = thing(random.Random(0).randbytes(1_100_000).hex())
    place.seed("a")
    with pytest.raises(TrueupError, match="a Secret holds 1,048,576"), place.run().session() as session:
        session.save(large)
    assert names_in(place.run().store.read()) == ["a"]
    (workdir.root / "main.tf").write_text(f"terraform {{\n{backend_block(place)}\n}}\n")
    for words in ["init"], ["state", "push", "errored.tfstate"]:
        assert run_peer("terraform", workdir, *words).returncode == 0
    with place.run().session() as session:
        assert names_in(session.state) == ["a", "large"]
        large.objects[at("b")] = thing(random.Random(1).randbytes(1_100_000).hex())
        saved = session.save(large)
    assert place.run().store.version(saved.serial).objects == large.objects
    assert len(run_peer("terraform", workdir, "state", "list").stdout.split()) == 3
    place.seed("c")
    assert run_peer("terraform", workdir, "state", "list").stdout == "terraform_data.c\n"
    assert (
        kubectl(f"get secrets -o name -l tfstateSecretSuffix={suffix}")
        == f"secret/tfstate-default-{suffix}\n"
    )


class Killed(BaseException):
    pass


def test_a_kill_at_any_step_of_a_write_over_several_secrets_leaves_a_whole_state(
    place, kubectl, suffix, monkeypatch
):
    def state_text(name, size):
        state = replace(state_of(name), lineage="one", serial=1)
        state.objects[at("large")] = thing(random.Random(name).randbytes(size).hex())
        return encode_state(state)

    old, new = state_text("old", 2_100_000), state_text("new", 1_100_000)
    (place.workdir.root / "main.tf").write_text(f"terraform {{\n{backend_block(place)}\n}}\n")
    (place.workdir.root / "old.tfstate").write_bytes(old)
    assert run_peer("terraform", place.workdir, "init").returncode == 0
    assert run_peer("terraform", place.workdir, "state", "push", "old.tfstate").returncode == 0
    state_file = place.storage().backend.state_file("default")
    old, send, fates = state_file.read().data, Collection._send, []
    secrets = [state_file._secrets.get(state_file._name), *state_file._parts()]
    assert len(secrets) == 3

    for allowed in itertools.count():
        changes = itertools.count()

        def dying(self, method, *words, allowed=allowed, changes=changes, **options):
            if method != "GET" and next(changes) >= allowed:
                raise Killed
            return send(self, method, *words, **options)

        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(Collection, "_send", dying)
            state_file.write(new, state_file.read().version)
            break
        fates.append({old: "old", new: "new"}.get(found := state_file.read().data))
        state_file.lock(info := LockInfo(id="next"))
        state_file.unlock(info)
        assert state_file.read().data == found and find_staged(state_file.sidecar) is None
        # Terraform takes every Secret that has these labels, and nothing may follow the gzip stream.
        listed = json.loads(kubectl(f"get secrets -o json -l tfstateSecretSuffix={suffix}"))["items"]
        assert gzip.decompress(b"".join(b64decode(item["data"]["tfstate"]) for item in listed)) == found
        for secret in secrets:
            name = secret["metadata"]["name"]
            state_file._store(state_file._secrets.get(name), name, b64decode(secret["data"]["tfstate"]))
    assert set(fates) == {"old", "new"} and fates == sorted(fates, reverse=True)
    assert "terraform_data.new" in run_peer("terraform", place.workdir, "state", "list").stdout


def test_version_1_of_a_staged_state_opens_and_a_later_one_is_refused(place):
    sidecar = place.storage().backend.state_file("default").sidecar
    sample = (Path(__file__).parents[2] / "formats/staged-state-1.bin").read_bytes()
    sidecar.put("staged-state", sample)
    assert find_staged(sidecar).follows(b"head") and gzip.decompress(find_staged(sidecar).packed) == b"sample"
    sidecar.put("staged-state", sample.replace(b"staged 1", b"staged 2"))
    with pytest.raises(TrueupError, match="newer trueup"):
        find_staged(sidecar)


def test_a_credential_plugin_gets_the_runs_environment(configured, folder, kubeconfig, server, suffix):
    reply = json.dumps({"apiVersion": EXEC_API, "kind": "ExecCredential", "status": {"token": TOKEN}})
    authority = (kubeconfig.parent / "ca.pem").read_text()
    place = configured(KUBE_CLUSTER_CA_CERT_DATA=authority, KUBE_HOST=server, REPLY=reply)
    folder.env = dict(place.workdir.env)
    folder.write(f"""
        terraform {{
          backend "kubernetes" {{
            secret_suffix = "{suffix}"
            exec {{
              api_version = "{EXEC_API}"
              command     = "printenv"
              args        = ["REPLY"]
            }}
          }}
        }}
        {RESOURCES}""")
    for tool in "terraform", "tofu":
        folder.write(f'# This file is maintained automatically by "{tool} init".\n', ".terraform.lock.hcl")
        folder("init -reconfigure")
        folder("apply -auto-approve")
    plugin = {"api_version": EXEC_API, "command": "printenv", "args": ["OTHER"], "env": {"OTHER": reply}}
    direct = configured({"host": server, "cluster_ca_certificate": authority, "exec": plugin})
    assert names_in(direct.run().store.read()) == ["theirs"]


def test_the_first_kubeconfig_decides_and_no_key_is_left_on_disk(
    configured, kubeconfig, tmp_path, monkeypatch
):
    other = json.loads(kubeconfig.read_text().replace('"test"', '"other"'))
    other["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{free_port()}"
    (tmp_path / "other").write_text(json.dumps(other))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    pem = (kubeconfig.parent / "server.pem").read_text()
    both = {
        "config_paths": ["absent", str(kubeconfig), "~/other"],
        "client_certificate": pem,
        "client_key": pem,
    }
    configured(both).seed("a")
    assert os.listdir(scratch) == []
    with pytest.raises(TrueupError, match="refused"):
        configured(both | {"config_context": "other"}).run().store.read()


def test_a_pod_with_the_documented_role(
    configured, kubeconfig, kubectl, server, suffix, tmp_path, monkeypatch
):
    kubectl(f"create namespace {suffix}")
    kubectl(f"-n {suffix} create serviceaccount ci")
    kubectl(f"-n {suffix} create role ci --verb=get,list,create,update,delete --resource=secrets,leases")
    kubectl(f"-n {suffix} create rolebinding ci --role=ci --serviceaccount={suffix}:ci")
    (tmp_path / "token").write_text(kubectl(f"-n {suffix} create token ci").strip())
    (tmp_path / "ca.crt").write_text((kubeconfig.parent / "ca.pem").read_text())
    monkeypatch.setattr(access, "_ACCOUNT", str(tmp_path))
    pod = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": server.rpartition(":")[2]}
    run = configured({"in_cluster_config": True, "namespace": suffix, "labels": {"team": "a"}}, **pod).run()
    run.apply(lambda recorder: create(recorder, "a"))
    assert run.said == "" and run.store.history.versions()
    assert kubectl(f"-n {suffix} get secrets,leases -o name -l team!=a") == ""
    with pytest.raises(TrueupError, match="forbidden"):
        configured({"in_cluster_config": True}, **pod).run().store.read()


def test_a_wrong_token_or_certificate_is_not_taken_for_no_state(configured, server):
    assert configured({"host": server, "token": TOKEN, "insecure": True}).run().store.read().lineage == ""
    for settings, message in [
        ({"token": "revoked", "insecure": True}, "Renew the credentials"),
        ({"token": TOKEN}, "CERTIFICATE_VERIFY_FAILED"),
        ({"exec": {"api_version": EXEC_API, "command": "false"}}, "credential plugin failed"),
        ({"cluster_ca_certificate": "none"}, "can't be used"),
    ]:
        with pytest.raises(TrueupError, match=message):
            configured({"host": server} | settings).run().store.read()


@pytest.mark.parametrize(
    ("settings", "config", "message"),
    [
        ({}, "", "names no cluster"),
        ({"secret_suffix": "Shop"}, "", "lowercase"),
        ({"in_cluster_config": True}, "", "not a pod"),
        ({"config_context": "prod"}, "", 'the context "prod"'),
        ({}, "token: [s3cret", "is not a kubeconfig"),
        (
            {"host": "127.0.0.1:1", "config_context_auth_info": "a"},
            "users: [{name: a, user: {as: b}}]",
            'does not support "as"',
        ),
    ],
)
def test_bad_settings(configured, tmp_path, settings, config, message):
    (tmp_path / "config").write_text(config)
    with pytest.raises(TrueupError, match=message):
        configured({"config_path": "config"} | settings).storage()
