"""The blocks that adopt writes for what was made by hand: their kind, their file and their references."""

import json
import os
import re
import subprocess

import boto3
import pytest

from tests.drift.test_aws_parts import PROVIDER, policy

pytestmark = pytest.mark.real_parts

SSH = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "IpRanges": [{"CidrIp": "10.1.0.0/16"}]}
GROUP = """resource "aws_security_group" "this" {
  name = "web"
}

resource "aws_vpc_security_group_egress_rule" "all" {
  security_group_id = aws_security_group.this.id
  ip_protocol       = "-1"
  cidr_ipv4         = "10.0.0.0/8"
}
"""


@pytest.fixture
def client(folder, moto):
    folder.env |= moto | {"TF_CLI_CONFIG_FILE": os.environ["TF_CLI_CONFIG_FILE"]}
    session = boto3.Session("test", "test")
    return lambda service: session.client(service, moto["AWS_REGION"], endpoint_url=moto["AWS_ENDPOINT_URL"])


def text(folder, name):
    return re.sub(" +", " ", (folder.path / name).read_text())


def test_objects_made_by_hand_come_with_their_parts_and_refer_to_each_other(folder, client):
    folder.write(PROVIDER, "provider.tf")
    folder.write('resource "aws_s3_bucket" "logs" {\n  bucket = "logs"\n}\n', "storage.tf")
    folder.write(GROUP, "network.tf")
    folder("init")
    folder("apply -auto-approve")
    s3, iam, ec2 = map(client, ("s3", "iam", "ec2"))
    s3.create_bucket(Bucket="legacy")
    reading = {"Action": "s3:GetObject", "Resource": "arn:aws:s3:::legacy/*"}
    s3.put_bucket_policy(Bucket="legacy", Policy=policy(Principal="*", **reading))
    s3.put_bucket_versioning(Bucket="legacy", VersioningConfiguration={"Status": "Enabled"})
    trust = policy(Action="sts:AssumeRole", Principal={"Service": "ec2.amazonaws.com"})
    iam.create_role(RoleName="reader", AssumeRolePolicyDocument=trust)
    managed = iam.create_policy(PolicyName="read", PolicyDocument=policy(**reading))["Policy"]["Arn"]
    iam.attach_role_policy(RoleName="reader", PolicyArn=managed)
    iam.put_role_policy(RoleName="reader", PolicyName="extra", PolicyDocument=policy(**reading))
    jump, desk = (
        ec2.create_security_group(GroupName=name, Description="By hand")["GroupId"]
        for name in ("jump", "desk")
    )
    from_desk = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "UserIdGroupPairs": [{"GroupId": desk}]}
    ec2.authorize_security_group_ingress(GroupId=jump, IpPermissions=[from_desk])

    types = ["aws_s3_bucket", "aws_iam_role", "aws_iam_policy", "aws_security_group"]
    folder(f"drift adopt -auto-approve {' '.join(f'-unmanaged-type={type}' for type in types)}")
    storage, network, rest = (text(folder, name) for name in ("storage.tf", "network.tf", "imports.tf"))
    assert re.findall(r'resource "(\w+)" "legacy"', storage) == [
        "aws_s3_bucket",
        "aws_s3_bucket_versioning",
        "aws_s3_bucket_policy",
    ]
    assert (
        storage.count("bucket = aws_s3_bucket.legacy.id") == 2
        and '"${aws_s3_bucket.legacy.arn}/*"' in storage
    )
    assert (
        "policy_arn = aws_iam_policy.read.arn" in rest and rest.count("role = aws_iam_role.reader.name") == 2
    )
    assert '/${aws_security_group.desk.id}"' in network and "ingress {" not in network
    assert 'resource "aws_vpc_security_group_ingress_rule" "jump_ingress_22"' in network
    assert "security_group_id = aws_security_group.jump.id" in network
    assert re.search(r"0 added, \d+ changed, 0 destroyed", folder("apply -auto-approve").out)
    assert json.loads(folder("drift -json").out)["findings"] == []


def test_a_rule_for_a_shared_module_stays_in_this_workspace(folder, client):
    module = GROUP.replace('"web"', '"web-${terraform.workspace}"')
    folder.write(module + 'output "id" { value = aws_security_group.this.id }\n', "web/main.tf")
    folder.write(PROVIDER, "provider.tf")
    folder.write('module "web" {\n  source = "./web"\n}\n', "network.tf")
    folder("init")
    for name in ("prod", "dev"):
        folder(f"workspace new {name}")
        folder("apply -auto-approve")
    before = text(folder, "web/main.tf")
    client("ec2").authorize_security_group_ingress(GroupName="web-dev", IpPermissions=[SSH])

    folder("drift adopt -auto-approve")
    network = text(folder, "network.tf")
    assert text(folder, "web/main.tf") == before
    assert 'resource "aws_vpc_security_group_ingress_rule" "web_ingress_22"' in network
    assert 'count = terraform.workspace == "dev" ? 1 : 0' in network and "= module.web.id" in network
    assert "1 imported, 0 added" in folder("apply -auto-approve").out
    for command in ("init", "plan -detailed-exitcode"):
        env = folder.env | {"TF_WORKSPACE": "prod"}
        done = subprocess.run(["terraform", *command.split()], cwd=folder.path, env=env, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_what_an_import_cannot_read_is_left_as_it_is(folder, client):
    folder.write(PROVIDER, "provider.tf")
    folder.write(
        'resource "aws_iam_user" "ci" {\n  name = "ci"\n}\n'
        'resource "aws_cloudwatch_log_group" "app" {\n  name = "app"\n}\n'
    )
    folder("init")
    folder("apply -auto-approve")
    client("iam").create_login_profile(UserName="ci", Password="Set-by-hand-1")
    metric = {"metricName": "Slow", "metricNamespace": "App", "metricValue": "1"}
    client("logs").put_metric_filter(
        logGroupName="app", filterName="slow", filterPattern="slow", metricTransformations=[metric]
    )
    folder("drift adopt -auto-approve")
    ignored = re.findall(r"ignore_changes = \[(.*)\]", text(folder, "main.tf"))
    assert sorted(ignored) == ["metric_transformation[0].unit", "password_length"]
    assert "2 to import, 0 to add, 0 to change, 0 to destroy" in folder("plan").out
