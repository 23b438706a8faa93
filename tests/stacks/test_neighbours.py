import os

from tests.stacks.roots import APP, NETWORK, reading, writing
from tests.support.schemas import conforms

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
