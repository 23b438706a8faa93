"""Encryption as users meet it: what reaches the disk, and taking turns with OpenTofu."""

import shutil
import subprocess
import zlib
from pathlib import Path

import boto3
import pytest

from tests.state.encryption.blocks import CLEAR, NEW, OLD, aes, passphrase, target
from tests.support.schemas import conforms

RESOURCES = """
variable "token" { default = "hunter-0" }
resource "terraform_data" "login" { input = var.token }
output "token" { value = terraform_data.login.output }
"""


def configure(folder, encryption, name="main.tf", rest=RESOURCES):
    folder.write(f"terraform {{\nencryption {{\n{encryption}}}\n}}\n{rest}", name)


def files_holding(folder, secret):
    """Plans are compressed, and are searched inside too."""

    def holds(data):
        body = data.partition(b"\n")[2]
        return secret in data or (body.startswith(b"x\x01") and secret in zlib.decompress(body))

    files = (path for path in folder.path.rglob("*") if path.is_file() and path.suffix != ".tf")
    return sorted(str(path.relative_to(folder.path)) for path in files if holds(path.read_bytes()))


def tofu(folder, *words):
    done = subprocess.run(["tofu", *words], cwd=folder.path, env=folder.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(params=["pbkdf2", "chain", "aws_kms", "openbao"])
def key_provider(request, folder):
    """The text that declares key_provider.TYPE.main, and its type."""
    if request.param == "pbkdf2":
        return 'key_provider "pbkdf2" "main" { passphrase = "a long enough passphrase" }\n', "pbkdf2"
    if request.param == "chain":
        first = passphrase("first", more='encrypted_metadata_alias = "team"\nhash_function = "sha256"')
        second = "chain = key_provider.pbkdf2.first\niterations = 200000\nkey_length = 16\nsalt_length = 8"
        return f'{first}key_provider "pbkdf2" "main" {{\n{second}\n}}\n', "pbkdf2"
    if request.param == "openbao":
        request.getfixturevalue("vault").post("transit/keys/states").raise_for_status()
        folder.env |= request.getfixturevalue("vault_variables")
        return 'key_provider "openbao" "main" { key_name = "states" }\n', "openbao"
    folder.env |= (moto := request.getfixturevalue("moto"))
    kms = boto3.Session("test", "test", region_name="us-east-1").client(
        "kms", endpoint_url=moto["AWS_ENDPOINT_URL"]
    )
    arguments = f'kms_key_id = "{kms.create_key()["KeyMetadata"]["KeyId"]}"\nkey_spec = "AES_256"'
    offline = "skip_credentials_validation = true\nskip_requesting_account_id = true"
    return f'key_provider "aws_kms" "main" {{\n{arguments}\n{offline}\n}}\n', "aws_kms"


@pytest.mark.real_parts
def test_opentofu_reads_ours_and_we_read_theirs_and_rotate_away(folder, key_provider):
    text, type = key_provider
    configure(folder, text + aes("main", f"{type}.main", "aad = [1, 2, 3]") + target("state", "main"))
    folder("apply -auto-approve -var token=hunter-1")
    assert tofu(folder, "output", "-raw", "token") == "hunter-1"
    tofu(folder, "apply", "-auto-approve", "-var", "token=hunter-2")
    assert folder("output -raw token").out == "hunter-2"
    configure(
        folder, text + aes("main", f"{type}.main", "aad = [1, 2, 3]") + NEW + target("state", "new", "main")
    )
    folder("apply -auto-approve")
    configure(folder, NEW + target("state", "new"))
    assert "hunter-1" in folder("state diff 1").out
    assert files_holding(folder, b"hunter") == []


@pytest.mark.real_parts
def test_a_key_that_the_server_refuses_changes_nothing(folder, vault_variables):
    provider = 'key_provider "openbao" "main" {\nkey_name = "states"\ntoken = "hunter2"\n}\n'
    configure(folder, provider + aes("main", "openbao.main") + target("state", "main"))
    said = folder("apply -auto-approve", code=1, **vault_variables).err
    assert "permission denied" in " ".join(said.split())
    assert "hunter2" not in said
    assert [path.name for path in folder.path.iterdir()] == ["main.tf"]


@pytest.mark.slow
def test_turning_it_on_rotating_and_turning_it_off(folder):
    folder.write(RESOURCES)
    folder("apply -auto-approve -var token=hunter-1")
    folder("apply -auto-approve")
    folder("taint terraform_data.login")
    folder("untaint terraform_data.login")
    assert len(files_holding(folder, b"hunter")) > 2
    configure(folder, OLD + target("state", "old"))
    assert "fallback" in folder("plan", code=1).err

    for keys, methods in [(OLD + CLEAR, ["old", None]), (OLD + NEW, ["new", "old"])]:
        configure(folder, keys + target("state", *methods))
        assert "0 added, 0 changed" in folder("apply -auto-approve").out
        assert files_holding(folder, b"hunter") == []

    configure(folder, NEW + target("state", "new"))
    assert "hunter-0" in folder("state diff 1").out
    assert "hunter-0" in folder("show terraform.tfstate.backup").out
    configure(folder, NEW + CLEAR + target("state", None, "new"))
    folder("apply -auto-approve")
    folder.write(RESOURCES)
    folder("plan -detailed-exitcode")


@pytest.mark.real_parts
def test_a_history_that_opentofu_left_in_clear_is_reported_until_the_next_apply(folder):
    folder.write(RESOURCES)
    folder("apply -auto-approve")
    configure(folder, OLD + CLEAR + target("state", "old", None))
    tofu(folder, "apply", "-auto-approve", "-var", "token=hunter-1")
    assert conforms("state-secrets", folder.json("state secrets -json", code=2))["clear_versions"] == [1]
    folder("apply -auto-approve")
    folder("state secrets")
    assert files_holding(folder, b"hunter") == []


@pytest.mark.slow
def test_a_plan_and_the_journal_of_a_killed_apply_hold_no_secret(folder):
    fatal = """
    resource "terraform_data" "fatal" {
      depends_on = [terraform_data.login]
      provisioner "local-exec" { command = "kill -9 $PPID" }
    }
    """
    configure(folder, OLD + target("state", "old") + target("plan", "old"), rest=RESOURCES + fatal)
    folder("plan -out=saved -var token=hunter-1")
    killed = subprocess.run(
        ["trueup", "apply", "saved"], cwd=folder.path, env=folder.env, capture_output=True
    )
    assert killed.returncode == -9
    assert list(folder.path.glob(".trueup/*/journal"))
    assert files_holding(folder, b"hunter") == []
    assert "hunter-1" in folder("state show terraform_data.login").out


def test_a_passphrase_may_be_ephemeral_and_a_remote_state_has_its_own(folder):
    configure(folder, NEW + target("state", "new"), "network/main.tf")
    folder("-chdir=network apply -auto-approve")
    reader = """
    variable "passphrase" {
      sensitive = true
      ephemeral = true
    }
    data "terraform_remote_state" "network" {
      backend = "local"
      config  = { path = "network/terraform.tfstate" }
    }
    output "theirs" { value = data.terraform_remote_state.network.outputs.token }
    """
    sources = target("default", "old") + target('remote_state_data_source "network"', "new")
    keys = OLD + passphrase("new", "${var.passphrase}") + aes("new")
    configure(folder, f"{keys}remote_state_data_sources {{\n{sources}}}\n", rest=reader)
    assert "hunter-0" in folder("plan", TF_VAR_passphrase="another long passphrase").out


@pytest.mark.real_parts
def test_an_ephemeral_secret_from_vault_reaches_no_file(folder, vault, vault_variables):
    vault.post("secret/data/source", json={"data": {"password": "hunter-1"}}).raise_for_status()
    folder.write("""
    terraform {
      required_providers {
        vault = { source = "registry.terraform.io/hashicorp/vault" }
      }
    }
    ephemeral "vault_kv_secret_v2" "source" {
      mount = "secret"
      name  = "source"
    }
    resource "vault_kv_secret_v2" "copy" {
      mount                = "secret"
      name                 = "copy"
      data_json_wo         = jsonencode(ephemeral.vault_kv_secret_v2.source.data)
      data_json_wo_version = 1
    }
    """)
    folder.env |= vault_variables
    plugins = Path(shutil.which("vault")).resolve().parents[1] / "plugins"
    folder(f"init -plugin-dir={plugins}")
    said = [
        folder(line)
        for line in ("plan -out=saved", "show -json saved", "apply saved", "plan -detailed-exitcode")
    ]
    assert vault.get("secret/data/copy").json()["data"]["data"] == {"password": "hunter-1"}
    assert "hunter" not in str(said)
    assert files_holding(folder, b"hunter-1") == []
    assert {"saved", "terraform.tfstate"} <= set(files_holding(folder, b"vault_kv_secret_v2"))
