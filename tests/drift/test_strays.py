"""Rules and policies on AWS that no root accounts for, where only the state of another tool is known."""

import json
import os

import boto3

from tests.drift.test_aws import PROVIDER

NETWORK = """resource "aws_security_group" "web" {
  name = "web"
}

resource "aws_s3_bucket" "files" {
  bucket = "files"
}

resource "aws_cloudwatch_log_group" "audit" {
  name = "audit"
}
"""
APP = """data "aws_security_group" "web" {
  name = "web"
}

resource "aws_vpc_security_group_ingress_rule" "https" {
  security_group_id = data.aws_security_group.web.id
  ip_protocol       = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_ipv4         = "10.0.0.0/16"
}
"""


def test_they_are_drift_whatever_the_state_says_unless_another_root_has_them(folder, moto):
    def client(name):
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        return boto3.client(name, moto["AWS_REGION"], endpoint_url=moto["AWS_ENDPOINT_URL"], **keys)

    def findings(code):
        report = json.loads(folder("-chdir=network drift -json", code=code).out)
        return [(finding["address"], finding["path"], finding["kind"]) for finding in report["findings"]]

    folder.env |= moto | {"TF_CLI_CONFIG_FILE": os.environ["TF_CLI_CONFIG_FILE"]}
    for root, code in {"network": NETWORK, "app": APP}.items():
        (folder.path / root).mkdir()
        folder.write(PROVIDER + code, f"{root}/main.tf")
        folder(f"-chdir={root} init")
        folder(f"-chdir={root} apply -auto-approve")
    ssh = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
    client("ec2").authorize_security_group_ingress(GroupName="web", IpPermissions=[ssh])
    statement = {
        "Effect": "Allow",
        "Action": "s3:GetObject",
        "Resource": "arn:aws:s3:::files/*",
        "Principal": "*",
    }
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    client("s3").put_bucket_policy(Bucket="files", Policy=policy)
    folder("-chdir=network apply -auto-approve")
    (record,) = folder.path.glob("network/.trueup/*/baseline")
    record.unlink()

    strays = [("aws_s3_bucket.files", "policy", "changed"), ("aws_security_group.web", "ingress", "changed")]
    assert findings(2) == strays

    # One default tag is edited, and on the log group it is changed by hand too.
    folder.write(PROVIDER.replace("core", "billing") + NETWORK, "network/main.tf")
    client("logs").tag_log_group(logGroupName="audit", tags={"Team": "mine"})
    drift = [finding for finding in findings(2) if finding[2] != "unapplied"]
    assert drift == [*strays, ("aws_cloudwatch_log_group.audit", 'tags["Team"]', "conflict")]

    folder.write(PROVIDER + NETWORK, "network/main.tf")
    client("logs").tag_log_group(logGroupName="audit", tags={"Team": "core"})
    folder("-chdir=network drift ignore -auto-approve aws_security_group.web")
    folder("-chdir=network drift revert -auto-approve aws_s3_bucket.files")
    assert findings(0) == []
