"""The variables that lead the openbao key provider to its server."""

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
