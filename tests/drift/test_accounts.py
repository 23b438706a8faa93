"""Objects that have one name in two accounts or regions, on moto."""

import json
import os

import boto3
import pytest

PROVIDERS = """provider "aws" {
  skip_credentials_validation = true
  skip_requesting_account_id  = true
}
provider "aws" {
  alias                       = "prod"
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  assume_role { role_arn = "arn:aws:iam::222222222222:role/ops" }
}
"""
STATEMENT = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}
TRUST = json.dumps({"Version": "2012-10-17", "Statement": [STATEMENT]})
POLICY = json.dumps(
    {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}
)


def role(label, name, provider="aws"):
    return f"""resource "aws_iam_role" "{label}" {{
  provider           = {provider}
  name               = "{name}"
  assume_role_policy = {json.dumps(TRUST)}
}}
"""


@pytest.fixture
def client(folder, moto):
    folder.env |= moto | {"TF_CLI_CONFIG_FILE": os.environ["TF_CLI_CONFIG_FILE"]}
    folder.write(PROVIDERS, "providers.tf")

    def client(service, prod=False, region=moto["AWS_REGION"]):
        keys = ["test", "test"]
        if prod:
            assumed = client("sts").assume_role(
                RoleArn="arn:aws:iam::222222222222:role/ops", RoleSessionName="ops"
            )
            keys = [
                assumed["Credentials"][name] for name in ("AccessKeyId", "SecretAccessKey", "SessionToken")
            ]
        return boto3.Session(*keys, region_name=region).client(service, endpoint_url=moto["AWS_ENDPOINT_URL"])

    return client


def test_a_managed_namesake_in_another_account_hides_nothing(folder, client):
    policy = f"""resource "aws_iam_role_policy" "admin" {{
  role   = aws_iam_role.staging.name
  name   = "admin"
  policy = {json.dumps(POLICY)}
}}
"""
    folder.write(
        role("staging", "deploy") + role("prod", "deploy", "aws.prod") + role("audit", "audit") + policy
    )
    folder("init")
    folder("apply -auto-approve")
    staging, prod = client("iam"), client("iam", prod=True)
    prod.put_role_policy(RoleName="deploy", PolicyName="admin", PolicyDocument=POLICY)
    for iam, name in (prod, "audit"), (prod, "extra"), (staging, "extra"):
        iam.create_role(RoleName=name, AssumeRolePolicyDocument=TRUST)

    selectors = "aws_iam_role.prod aws_iam_role.audit_2 aws_iam_role.extra aws_iam_role.extra_2"
    assert (
        len(
            folder.json(f"drift revert -unmanaged-type=aws_iam_role -auto-approve -json {selectors}")[
                "findings"
            ]
        )
        == 4
    )
    names = [{role["RoleName"] for role in iam.list_roles()["Roles"]} for iam in (staging, prod)]
    assert names == [{"deploy", "audit"}, {"deploy"}]
    assert [iam.list_role_policies(RoleName="deploy")["PolicyNames"] for iam in (staging, prod)] == [
        ["admin"],
        [],
    ]


def test_what_was_added_in_a_region_of_the_blocks_own_is_removed_there(folder, client):
    folder.write("""resource "aws_security_group" "far" {
  region = "eu-west-3"
  name   = "far"
}
""")
    folder("init")
    folder("apply -auto-approve")
    ec2 = client("ec2", region="eu-west-3")
    ec2.authorize_security_group_ingress(
        GroupName="far", IpProtocol="tcp", FromPort=22, ToPort=22, CidrIp="0.0.0.0/0"
    )
    folder("drift revert -auto-approve")
    assert ec2.describe_security_groups(GroupNames=["far"])["SecurityGroups"][0]["IpPermissions"] == []


def test_with_no_record_a_revert_needs_the_objects_to_be_where_the_state_has_them(folder, client):
    folder.write(
        PROVIDERS.replace('"arn:aws:iam::222222222222:role/ops"', '"arn:aws:iam::${var.account}:role/ops"'),
        "providers.tf",
    )
    folder.write('variable "account" { default = "123456789012" }\n' + role("app", "app", "aws.prod"))
    folder("init")
    folder("apply -auto-approve -var account=222222222222")
    (record,) = (folder.path / ".trueup").rglob("variables")
    record.unlink()
    staging, prod = client("iam"), client("iam", prod=True)
    staging.create_role(RoleName="app", AssumeRolePolicyDocument=TRUST, Description="of staging")
    prod.update_role(RoleName="app", MaxSessionDuration=7200)

    assert "another account" in folder("drift revert -auto-approve", 1).out
    assert staging.get_role(RoleName="app")["Role"]["Description"] == "of staging"
    folder("drift revert -auto-approve -var account=222222222222")
    assert prod.get_role(RoleName="app")["Role"]["MaxSessionDuration"] == 3600
