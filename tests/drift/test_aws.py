"""Answers that rest on how the AWS provider really plans, on moto."""

import os
from http.client import HTTPConnection
from urllib.parse import urlsplit

import boto3

from tests.state.servers.web import Relay, served

PROVIDER = """provider "aws" {
  s3_use_path_style           = true
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  default_tags {
    tags = { Team = "core" }
  }
}
"""
CODE = """resource "aws_dynamodb_table" "a" {
  name         = "table"
  hash_key     = "id"
  billing_mode = "PAY_PER_REQUEST"
  attribute {
    name = "id"
    type = "S"
  }
}

resource "aws_cloudwatch_event_rule" "new" {
  name                = "new"
  schedule_expression = "rate(5 minutes)"
}

resource "aws_cloudwatch_event_rule" "old" {
  name                = "old"
  schedule_expression = "rate(5 minutes)"
  is_enabled          = true
}

resource "aws_cloudwatch_log_group" "a" {
  name = "a"
}
"""


def test_unset_blocks_twin_attributes_and_default_tags(folder, moto):
    def client(name):
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        return boto3.client(name, moto["AWS_REGION"], endpoint_url=moto["AWS_ENDPOINT_URL"], **keys)

    folder.env |= moto | {"TF_CLI_CONFIG_FILE": os.environ["TF_CLI_CONFIG_FILE"]}
    folder.write(PROVIDER, "provider.tf")
    folder.write(CODE)
    folder("init")
    folder("apply -auto-approve")
    backups = {"PointInTimeRecoveryEnabled": True}
    client("dynamodb").update_continuous_backups(TableName="table", PointInTimeRecoverySpecification=backups)
    client("logs").untag_log_group(logGroupName="a", tags=["Team"])
    for name in ("new", "old"):
        client("events").disable_rule(Name=name)

    adopted = folder.json(
        "drift adopt -auto-approve -json aws_cloudwatch_event_rule.new aws_cloudwatch_event_rule.old"
    )
    assert [each["path"] for each in adopted["findings"]] == ["state", "is_enabled"]
    reverted = folder.json("drift revert -auto-approve -json")
    assert {each["path"]: each["advice"] for each in reverted["findings"]}['tags_all["Team"]'] == "revert"
    folder("drift")
    folder("plan -detailed-exitcode")


PARTS = """resource "aws_secretsmanager_secret" "a" {
  name = "a"
}

resource "aws_secretsmanager_tag" "a" {
  secret_id = aws_secretsmanager_secret.a.id
  key       = "Owner"
  value     = "pay"
}

resource "aws_cloudwatch_metric_alarm" "a" {
  alarm_name          = "a"
  namespace           = "App"
  metric_name         = "Load"
  statistic           = "Sum"
  period              = 60
  evaluation_periods  = 1
  comparison_operator = "GreaterThanThreshold"
}
"""


def test_a_search_keeps_to_s3s_limit_and_leaves_out_what_aws_made(folder, moto):
    def client(name):
        return boto3.Session("test", "test").client(name, "us-east-1", endpoint_url=moto["AWS_ENDPOINT_URL"])

    with served(Relay(lambda: HTTPConnection(urlsplit(moto["AWS_ENDPOINT_URL"]).netloc))) as relay:
        # moto takes any number.
        refusal = 400, b"<Error><Code>InvalidArgument</Code></Error>"
        relay.before = lambda request: int(request.query.get("max-buckets", 0)) > 10_000 and refusal
        folder.env |= moto | {"TF_CLI_CONFIG_FILE": os.environ["TF_CLI_CONFIG_FILE"]}
        folder.env["AWS_ENDPOINT_URL_S3"] = relay.url
        folder.write(PROVIDER + PARTS)
        folder("init")
        folder("apply -auto-approve")
        client("s3").create_bucket(Bucket="stray")
        client("cloudwatch").put_metric_alarm(
            AlarmName="TargetTracking-web-AlarmHigh-1",
            Namespace="App",
            MetricName="Load",
            Statistic="Sum",
            Period=60,
            EvaluationPeriods=1,
            ComparisonOperator="GreaterThanThreshold",
        )
        found = folder.json(
            "drift -unmanaged-type=aws_s3_bucket -unmanaged-type=*_metric_alarm -json", code=2
        )["findings"]
    assert [each["address"] for each in found] == ["aws_s3_bucket.stray"]
