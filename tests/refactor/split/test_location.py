"""Where the new state goes on each backend, and that no credential follows it into code."""

import json
from pathlib import Path

import pytest

from tests.state.servers.gcs import BUCKET, CloudStorage
from tests.state.servers.gitlab import PATH, GitLab
from tests.state.servers.web import served
from tests.support.postgres import postgres_server
from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.refactor.split.location import is_credential, new_backend, public
from trueup.state.backends.choice import BackendChoice, backend_module

APP = Workdir(Path("/code/app"), {}, Path("/code"))
PAIR = """
resource "terraform_data" "vpc" {}
resource "terraform_data" "web" { input = terraform_data.vpc.id }
"""
URL = "https://example.com/state/"


def derived(type, settings, *flags):
    return new_backend(public(BackendChoice(type, settings), APP), APP, Path("/code/net"), flags).settings


@pytest.mark.parametrize(
    ("type", "name", "old", "new"),
    [
        ("s3", "key", "prod/app/terraform.tfstate", "prod/net/terraform.tfstate"),
        ("s3", "key", "prod/app.tfstate", "prod/net.tfstate"),
        ("s3", "key", "prod/apple.tfstate", "prod/net/apple.tfstate"),
        ("azurerm", "key", "terraform.tfstate", "net/terraform.tfstate"),
        ("gcs", "prefix", "prod/app", "prod/net"),
        ("gcs", "prefix", "prod/", "prod/net"),
        ("gcs", "prefix", "", "net"),
        ("pg", "schema_name", "shop", "shop_net"),
        ("local", "path", "state/it.tfstate", "state/it.tfstate"),
        ("local", "path", "../states/app.tfstate", "../states/net.tfstate"),
        ("local", "workspace_dir", "/states", "/states/net"),
    ],
)
def test_the_location_is_derived(type, name, old, new):
    assert derived(type, {name: old}) == {name: new}


def test_an_address_has_to_be_given_and_its_locks_follow():
    settings = {"address": f"{URL}app", "lock_address": f"{URL}app/lock", "password": "p"}
    with pytest.raises(TrueupError, match="-backend-config=address=URL"):
        derived("http", settings)
    assert derived("http", settings, f"address={URL}net") == {
        "address": f"{URL}net",
        "lock_address": f"{URL}net/lock",
    }


@pytest.mark.parametrize(
    ("type", "flags", "expected"),
    [
        ("cloud", [], "cloud backend"),
        ("remote", [], "remote backend"),
        ("gcs", ["access_token=t"], "environment"),
    ],
)
def test_refusals(type, flags, expected):
    with pytest.raises(TrueupError, match=expected):
        derived(type, {}, *flags)


def test_exactly_these_settings_are_credentials():
    found = {
        type: " ".join(
            sorted(name for name in backend_module(type).SCHEMA.attributes if is_credential(name, "x"))
        )
        for type in ("s3", "gcs", "azurerm", "http")
    }
    assert found == {
        "s3": "access_key secret_key sse_customer_key token",
        "gcs": "access_token credentials encryption_key",
        "azurerm": "access_key client_certificate client_certificate_password client_secret "
        "oidc_request_token oidc_token sas_token",
        "http": "client_private_key_pem headers password",
    }
    assert is_credential("assume_role_with_web_identity", {"web_identity_token": "t"})
    assert is_credential("https_proxy", "http://me:pw@127.0.0.1")
    assert is_credential("conn_str", "postgres://me:pw@db/x") and is_credential("conn_str", "password = pw")
    assert not is_credential("conn_str", "postgres://me@db/x?sslmode=require")


def test_on_s3_with_a_partial_block(app, network, bucket):
    app.write(
        'terraform {\n  backend "s3" {\n    bucket = "states" # Ours.\n    access_key = "key-in-block"\n'
        "    use_lockfile = true\n    use_path_style = true\n  }\n}\n",
        "backend.tf",
    )
    app.write(PAIR)
    app("init -backend-config=key=prod/app.tfstate -backend-config=secret_key=secret-in-flag")
    app("apply -auto-approve")
    assert "never overwrites" in app.refuses("-backend-config=key=prod/app.tfstate terraform_data.vpc")
    assert "key can differ from run to run" in app.refuses("terraform_data.vpc")
    printed = app.split("-allow-shared terraform_data.vpc").out
    assert "credentials are not copied" in printed and "Never give its init" in printed
    assert bucket() == {"prod/app.tfstate", "prod/network.tfstate"}
    assert "# Ours." in network.read("backend.tf")
    written = [app.path / "remote_state.tf", *filter(Path.is_file, network.path.rglob("*"))]
    text = printed + "".join(path.read_text() for path in written)
    assert "key-in-block" not in text and "secret-in-flag" not in text
    assert network.is_settled("tofu") and app.is_settled()


def test_on_s3_in_a_workspace_at_a_chosen_key(app, network, bucket):
    app.write(
        'terraform {\nbackend "s3" {\nbucket = "states"\nkey = "app"\nuse_path_style = true\n}\n}\n' + PAIR
    )
    app("init")
    app("workspace new prod")
    app("apply -auto-approve")
    app.split("-backend-config=key=web terraform_data.web")
    assert bucket() == {"env:/prod/app", "env:/prod/web"}
    assert network.addresses() == ["terraform_data.web"]
    assert network.is_settled() and app.is_settled()


def on(type, settings):
    lines = "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
    return f'terraform {{\nbackend "{type}" {{\n{lines}}}\n}}\n{PAIR}'


def assert_is_split(app, network):
    assert (network.addresses(), app.addresses()) == (["terraform_data.vpc"], ["terraform_data.web"])
    assert network.is_settled() and app.is_settled()


@pytest.mark.real_parts
def test_on_gcs(app, network):
    app.env["GOOGLE_OAUTH_ACCESS_TOKEN"] = "token"
    with served(CloudStorage()) as service:
        endpoint = f"{service.url}/storage/v1/"
        app.applied(on("gcs", {"bucket": BUCKET, "prefix": "prod", "storage_custom_endpoint": endpoint}))
        app.split("terraform_data.vpc")
        assert_is_split(app, network)


@pytest.mark.real_parts
def test_on_postgres(app, network):
    with postgres_server() as url:
        connection = url.format(user="owner:pass-in-url", database="postgres")
        app.applied(on("pg", {"conn_str": connection}))
        assert "can't be read without conn_str" in app.refuses("terraform_data.vpc")
        app.env["PG_CONN_STR"] = connection
        app.split("terraform_data.vpc")
        assert "pass-in-url" not in network.read() + app.read("remote_state.tf")
        assert_is_split(app, network)


@pytest.mark.real_parts
def test_on_http(app, network):
    with served(GitLab()) as old, served(GitLab()) as new:
        app.applied(on("http", old.settings()))
        words = f"-backend-config=address={new.url}{PATH} terraform_data.vpc"
        assert "can't be read without password" in app.refuses(words)
        app.env["TF_HTTP_PASSWORD"] = "token"
        app.split(words)
        assert "password" not in network.read() + app.read("remote_state.tf")
        assert_is_split(app, network)
        assert old.lock_id is new.lock_id is None


@pytest.mark.real_parts
def test_a_local_workspace(app, network):
    app.write(PAIR)
    app("workspace new prod")
    app("apply -auto-approve")
    app.split("terraform_data.vpc")
    assert network("workspace show").out == "prod\n"
    assert network.is_settled("tofu") and app.is_settled("tofu")


ENCRYPTION = """
key_provider "pbkdf2" "it" {
  passphrase = "correct horse battery staple"
  iterations = 200000
}
method "aes_gcm" "it" { keys = key_provider.pbkdf2.it }
state { method = method.aes_gcm.it }
"""


@pytest.mark.real_parts
def test_an_encrypted_state_stays_so_and_can_be_read(app, network):
    app.applied(f"terraform {{\nencryption {{{ENCRYPTION}}}\n}}\n{PAIR}")
    app.split("terraform_data.vpc")
    assert "encrypted_data" in network.stored()
    assert network.is_settled("tofu") and app.is_settled("tofu")


def test_encryption_from_the_environment_needs_a_key_for_the_data_source(app, network):
    app.env["TF_ENCRYPTION"] = ENCRYPTION
    app.applied(PAIR)
    assert "remote_state_data_sources" in app.refuses("terraform_data.vpc")
