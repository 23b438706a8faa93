"""What a parent's own read leaves out, and the search for unmanaged objects, on moto."""

import json
import os
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit
from zipfile import ZipFile

import boto3
import pytest

from tests.state.servers.web import Relay, served

pytestmark = pytest.mark.real_parts

CODE = Path(__file__).with_name("aws_parts.tf").read_text()
PROVIDER = CODE[: CODE.index("locals")]
BLOCKS = ("BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets")


def policy(**statement):
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})


@pytest.fixture
def client(folder, moto):
    folder.env |= moto | {"TF_CLI_CONFIG_FILE": os.environ["TF_CLI_CONFIG_FILE"]}

    def client(service, region=moto["AWS_REGION"]):
        return boto3.Session("test", "test").client(service, region, endpoint_url=moto["AWS_ENDPOINT_URL"])

    return client


def add_by_hand(client):
    iam, everything = client("iam"), policy(Action="*", Resource="*")
    admin = iam.create_policy(PolicyName="AdministratorAccess", PolicyDocument=everything)["Policy"]["Arn"]
    iam.attach_user_policy(UserName="ci", PolicyArn=admin)
    iam.put_user_policy(UserName="ci", PolicyName="night", PolicyDocument=everything)
    iam.put_group_policy(GroupName="team", PolicyName="night", PolicyDocument=everything)
    iam.create_access_key(UserName="ci")
    iam.create_login_profile(UserName="ci", Password="Correct-horse-1")
    iam.create_group(GroupName="admins")
    iam.attach_group_policy(GroupName="admins", PolicyArn=admin)
    iam.add_user_to_group(GroupName="admins", UserName="ci")
    record = {"Name": "_check.shop.example", "Type": "TXT", "TTL": 60, "ResourceRecords": [{"Value": '"a"'}]}
    client("route53").change_resource_record_sets(
        HostedZoneId=client("route53").list_hosted_zones()["HostedZones"][0]["Id"],
        ChangeBatch={"Changes": [{"Action": "CREATE", "ResourceRecordSet": record}]},
    )
    client("lambda").add_permission(
        FunctionName="worker", StatementId="open", Action="lambda:InvokeFunction", Principal="*"
    )
    client("lambda").create_function_url_config(FunctionName="worker", AuthType="NONE")
    topic = client("sns").list_topics()["Topics"][0]["TopicArn"]
    client("sns").subscribe(TopicArn=topic, Protocol="sqs", Endpoint="arn:aws:sqs:us-east-1:123456789012:tap")
    client("events").put_targets(Rule="nightly", Targets=[{"Id": "tap", "Arn": topic}])
    metric = {"metricName": "Errors", "metricNamespace": "Shop", "metricValue": "1", "unit": "Count"}
    client("logs", "eu-west-3").put_metric_filter(
        logGroupName="far", filterName="errors", filterPattern="ERROR", metricTransformations=[metric]
    )
    client("ecr").set_repository_policy(
        repositoryName="app", policyText=policy(Principal="*", Action="ecr:BatchGetImage")
    )
    client("s3").put_public_access_block(
        Bucket="shop-logs", PublicAccessBlockConfiguration=dict.fromkeys(BLOCKS, False)
    )
    ec2 = client("ec2")
    (vpc,) = ec2.describe_vpcs(Filters=[{"Name": "cidr", "Values": ["10.0.0.0/16"]}])["Vpcs"]
    (group,) = ec2.describe_security_groups(Filters=[{"Name": "vpc-id", "Values": [vpc["VpcId"]]}])[
        "SecurityGroups"
    ]
    ec2.authorize_security_group_ingress(
        GroupId=group["GroupId"], IpProtocol="tcp", FromPort=22, ToPort=22, CidrIp="0.0.0.0/0"
    )


def test_parts_that_were_added_by_hand_are_found_adopted_and_reverted(folder, client):
    with ZipFile(folder.path / "worker.zip", "w") as archive:
        archive.writestr("main.py", "def run(event, context): pass")
    folder.write(CODE)
    folder("init")
    folder("apply -auto-approve")
    add_by_hand(client)

    report = folder.json("drift -json", code=2)
    assert [spot for spot in report["blind_spots"] if spot["error"]] == []
    assert {"type": "aws_s3_bucket", "what": "its objects", "error": None} in report["blind_spots"]
    risks = {f"{finding['address']}.{finding['path']}": finding["risk"] for finding in report["findings"]}
    assert len(risks) == len(report["findings"])
    assert risks == {
        "aws_cloudwatch_event_rule.nightly.targets": "normal",
        "aws_cloudwatch_log_group.far.metric_filters": "normal",
        "aws_ecr_repository.app.policy": "high",
        "aws_iam_group.team.inline_policy": "high",
        "aws_iam_user.ci.access_keys": "high",
        "aws_iam_user.ci.attached_policies": "high",
        "aws_iam_user.ci.console_password": "high",
        "aws_iam_user.ci.groups": "elevated",
        "aws_iam_user.ci.inline_policy": "high",
        "aws_lambda_function.worker.permissions": "high",
        "aws_lambda_function.worker.url": "high",
        "aws_route53_zone.shop.records": "normal",
        "aws_s3_bucket.logs.public_access_block": "high",
        "aws_sns_topic.alerts.subscriptions": "elevated",
        "aws_vpc.main.default_security_group_ingress": "high",
    }

    harmless = [selector for selector, risk in risks.items() if risk != "high"]
    assert len(folder.json(f"drift adopt -auto-approve -json {' '.join(harmless)}")["findings"]) == 5
    assert len(folder.json("drift revert -auto-approve -json")["findings"]) == 10
    block = client("s3").get_public_access_block(Bucket="shop-logs")["PublicAccessBlockConfiguration"]
    assert block == dict.fromkeys(BLOCKS, True)
    assert len(client("iam").list_access_keys(UserName="ci")["AccessKeyMetadata"]) == 1
    assert len(client("iam").list_groups_for_user(UserName="ci")["Groups"]) == 2


def test_a_denied_call_is_a_blind_spot_and_clears_no_alert(folder, client, moto):
    folder.write(PROVIDER + 'resource "aws_iam_user" "ci" { name = "ci" }')
    denial = 403, b"<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>"
    with served(Relay(lambda: HTTPConnection(urlsplit(moto["AWS_ENDPOINT_URL"]).netloc))) as relay:
        folder.env["AWS_ENDPOINT_URL_IAM"] = relay.url
        folder("init")
        folder("apply -auto-approve")
        client("iam").create_access_key(UserName="ci")
        folder("drift watch -once", 2)
        relay.before = lambda request: b"Action=ListAccessKeys" in request.body and denial
        assert "cleared" not in folder("drift watch -once").out.lower()
        text = " ".join(folder("drift -html=drift.html").out.split())
    for report in text, (folder.path / "drift.html").read_text():
        assert "could not look for added aws_iam_access_key" in report
        assert "AccessDenied" in report
        assert "MFA devices" in report


def test_a_narrowed_search_in_a_new_root_reaches_parts_through_their_parents(folder, client):
    folder.write(PROVIDER)
    folder("init")
    client("s3").create_bucket(Bucket="not-asked-for")
    client("ecs").create_cluster(clusterName="batch")
    client("iam").create_user(UserName="old")
    client("iam").put_user_policy(
        UserName="old", PolicyName="all", PolicyDocument=policy(Action="*", Resource="*")
    )
    flags = "-unmanaged-type=aws_iam_user_policy -unmanaged-type=aws_ecs_c*"
    report = folder.json(f"drift {flags} -json", code=2)
    assert sorted(finding["address"] for finding in report["findings"]) == [
        "aws_ecs_cluster.batch",
        "aws_iam_user_policy.old_all",
    ]
    assert report["listed_types"] == ["aws_ecs_cluster", "aws_iam_user_policy"]
    assert report["listed_objects"] == {"managed": 0, "unmanaged": 2}
    refusal = folder("drift -unmanaged-type=aws_s3_buckets", 1)
    assert 'Did you mean "aws_s3_bucket"' in " ".join((refusal.out + refusal.err).split())


def test_the_bucket_that_holds_the_state_is_not_unmanaged(folder, client):
    for name in "shop-state", "stray":
        client("s3").create_bucket(Bucket=name)
    settings = 'bucket = "shop-state"\nkey = "a"\nregion = "us-east-1"\nuse_path_style = true'
    backend = f'backend "s3" {{\n{settings}\n}}'
    folder.write(f"{PROVIDER}terraform {{\n{backend}\n}}\n")
    folder("init")
    report = folder.json("drift -unmanaged-type=aws_s3_*bucket -json", code=2)
    assert [finding["address"] for finding in report["findings"]] == ["aws_s3_bucket.stray"]
