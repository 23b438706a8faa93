import os

import httpx
import pytest

from tests.stacks.roots import APP, NETWORK, reading, writing
from tests.support.schemas import conforms
from tests.support.vault import vault_variables

UP = "data.terraform_remote_state.up.outputs"


def test_impact_crosses_roots_by_the_outputs_that_are_read(tree):
    app = APP + writing(f"{UP}.name", "name") + 'output "o" { value = local_file.conf.id }'
    tree.add(
        network=NETWORK, app=app, dns=reading("app") + writing(f"jsonencode({UP})"), other=reading("else")
    )
    found = conforms("impact", tree.json("-chdir=network impact -json random_id.network"))["dependents"]
    assert [(each["root"], each["address"], each["via"], each["distance"]) for each in found] == [
        (None, "output.id", "random_id.network", 1),
        ("app", "local_file.conf", "output.id", 2),
        ("app", "output.o", "local_file.conf", 3),
        ("dns", "local_file.conf", "output.o of app", 4),
    ]
    assert "\n\nIn the root app:\n\n  local_file.name" in tree("-chdir=network impact output.name").out
    tree.add(other=reading("else") + "oops {")
    assert "The root other may have dependents" in tree("-chdir=network impact output.id").err


BUCKET = """
provider "aws" {{
  s3_use_path_style           = true
  skip_credentials_validation = true
  skip_requesting_account_id  = true
}}
resource "aws_s3_bucket" "it" {{ bucket = "{}" }}
"""


def test_what_another_root_manages_is_not_unmanaged(tree, moto):
    import boto3

    tree.env |= moto | {"TF_CLI_CONFIG_FILE": os.environ["TF_CLI_CONFIG_FILE"]}
    tree.add(a=BUCKET.format("bucket-a"), b=BUCKET.format("bucket-b"))
    tree("stack apply -auto-approve")
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
    boto3.client("s3", endpoint_url=moto["AWS_ENDPOINT_URL"], **keys).create_bucket(Bucket="by-hand")
    for command in "stack drift", "-chdir=a drift":
        out = tree(f"{command} -unmanaged-type=aws_s3_bucket", code=2).out
        assert out.count("advice") == 1
        assert "by-hand" in out and "bucket-" not in out


POLICY = """
provider "vault" {{ skip_child_token = true }}
resource "vault_policy" "it" {{
  name   = "{}"
  policy = "# Nothing."
}}
"""


@pytest.mark.real_parts
def test_an_unmanaged_object_that_two_roots_see_is_told_of_once_and_deleted_once(tree, tmp_path_factory):
    with vault_variables(tmp_path_factory.mktemp("vault")) as vault:
        tree.env |= vault | {"TF_CLI_CONFIG_FILE": os.environ["TF_CLI_CONFIG_FILE"]}
        tree.add(a=POLICY.format("a"), b=POLICY.format("b"))
        tree("stack apply -auto-approve")
        stray = f"{vault['VAULT_ADDR']}/v1/sys/policies/acl/stray"
        with httpx.Client(headers={"X-Vault-Token": vault["VAULT_TOKEN"]}, trust_env=False) as client:
            client.put(stray, json={"policy": "# By hand."}).raise_for_status()
            watch = "stack drift watch -once -unmanaged-type=vault_policy"
            out = tree(watch, code=2).out
            assert "[a] appeared  vault_policy.stray" in out and "[b] No drift." in out

            revert = "stack drift revert -auto-approve -unmanaged-type=vault_policy"
            assert "only if a selector names it" in tree(revert, code=1).out
            assert client.get(stray).is_success
            assert tree(f"{revert} vault_policy.stray").out.count("1 reverted.") == 1
            assert client.get(stray).status_code == 404
        assert tree(watch).out.count("cleared") == 1
