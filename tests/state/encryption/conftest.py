"""A Vault for the tests of encryption."""

import pytest

from tests.support.vault import vault_server


@pytest.fixture(scope="session")
def vault(tmp_path_factory):
    with vault_server(tmp_path_factory.mktemp("vault")) as client:
        yield client


@pytest.fixture
def vault_variables(vault):
    return {"VAULT_ADDR": f"http://{vault.base_url.netloc.decode()}", "VAULT_TOKEN": "root"}
