"""The variables that lead the openbao key provider to its server."""

import base64
import json
from http.client import HTTPConnection

import pytest

from tests.state.servers.web import AUTHORITY, Relay, served, server_context
from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.state.encryption.key_providers.openbao import configure


@pytest.mark.real_parts
def test_an_agent_is_reached_under_the_name_and_the_authority_that_are_given(vault, tmp_path):
    vault.post("transit/keys/relayed").raise_for_status()
    relay = Relay(lambda: HTTPConnection(vault.base_url.netloc.decode()))
    with served(relay, server_context("bao.test")):
        variables = {
            "VAULT_ADDR": f"{relay.url}/unused",
            "VAULT_AGENT_ADDR": relay.url,
            "VAULT_NAMESPACE": "overridden",
            "BAO_NAMESPACE": "",
            "BAO_TOKEN": "root",
            "BAO_TLS_SERVER_NAME": "bao.test",
            "BAO_CACERT_BYTES": AUTHORITY.cert_pem.bytes().decode(),
        }
        transit = configure({"key_name": "relayed"}, Workdir(tmp_path, variables, tmp_path))
        secret, record = transit.new_key(None)
        assert transit.old_secret(record, None) == secret
    assert {request.headers["X-Vault-Namespace"] for request in relay.requests} == {None}


@pytest.mark.parametrize("variables", [{"BAO_CACERT": "missing.pem"}, {"BAO_CACERT_BYTES": "né"}])
def test_an_authority_that_cannot_be_used_is_refused(tmp_path, variables):
    with pytest.raises(TrueupError, match="can't be used"):
        configure({"key_name": "k"}, Workdir(tmp_path, variables, tmp_path))


@pytest.mark.real_parts
def test_associated_data_unwraps_an_old_key_and_is_refused_where_the_server_would_drop_it(vault, tmp_path):
    vault.post("transit/keys/bound").raise_for_status()
    made = vault.post("transit/encrypt/bound", json={"plaintext": "a2V5", "associated_data": "b2xk"})
    wrapped = base64.b64encode(made.json()["data"]["ciphertext"].encode()).decode()
    variables = {"BAO_ADDR": f"http://{vault.base_url.netloc.decode()}", "BAO_TOKEN": "root"}
    settings = {"key_name": "bound", "associated_data": "bmV3"}
    transit = configure(settings, Workdir(tmp_path, variables, tmp_path))
    record = json.dumps({"ciphertext": wrapped, "associated_data": "b2xk"}).encode()
    assert transit.old_secret(record, None) == b"key"
    with pytest.raises(TrueupError, match="can't unwrap the key that it made"):
        transit.new_key(None)
