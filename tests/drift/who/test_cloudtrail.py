import json
from itertools import pairwise

import pytest
from botocore.stub import Stubber

from tests.drift.who.events import event
from trueup.base.addresses import Instance
from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.clouds.aws import Aws
from trueup.drift.findings import Finding, Kind
from trueup.drift.who.cloudtrail import CloudTrail, region_of
from trueup.engine.calls.gate import Connection
from trueup.state.access.clock import Clock
from trueup.values.json import from_plain
from trueup.values.value import SENSITIVE, string

# Nothing listens there, and the stubber answers before anything is sent.
CONFIG = {
    "region": "eu-west-1",
    "access_key": "a",
    "secret_key": "b",
    "endpoints": [{"cloudtrail": "http://127.0.0.1:1"}],
}


class StillClock(Clock):
    time = 0.0

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += seconds


class Trail:
    def __init__(self, path, monkeypatch):
        self.clock, self.times = StillClock(), []
        workdir = Workdir(path, {"HOME": str(path)}, path)
        client = Aws({**CONFIG, "endpoints": CONFIG["endpoints"][0]}, workdir, "A test").client("cloudtrail")
        client.meta.events.register("before-parameter-build", lambda **_: self.times.append(self.clock.time))
        monkeypatch.setattr(Aws, "client", lambda *_, **__: client)
        self.stub = Stubber(client)
        self._log = CloudTrail(workdir, self.clock)
        self._connection = Connection(None, None, None, from_plain(CONFIG))

    def page(self, events, name="it", token=None, next=None):
        asked = {
            "LookupAttributes": [{"AttributeKey": "ResourceName", "AttributeValue": name}],
            "MaxResults": 50,
        }
        reply = {"Events": events} | ({"NextToken": next} if next else {})
        self.stub.add_response("lookup_events", reply, asked | ({"NextToken": token} if token else {}))

    def who(self, finding, **whole):
        return self._log.who(self._connection, {"id": "it"} | whole, finding)


@pytest.fixture
def trail(tmp_path, monkeypatch):
    trail = Trail(tmp_path, monkeypatch)
    with trail.stub:
        yield trail
    trail.stub.assert_no_pending_responses()


def changed(type, path, state, live):
    steps = (path,) if isinstance(path, str) else (path[0], string(path[1]))
    return Finding(
        Instance.parse(f"{type}.x"), Kind.CHANGED, steps, state=from_plain(state), live=from_plain(live)
    )


def whole(type, kind):
    return Finding(Instance.parse(f"{type}.x"), kind)


def resize(size):
    return "ec2:ModifyInstanceAttribute", {"instanceId": "it", "instanceType": {"value": size}}


def rule(call, port=22):
    ranges = {"items": [{"cidrIp": "0.0.0.0/0"}]}
    items = [{"ipProtocol": "tcp", "fromPort": port, "toPort": port, "ipRanges": ranges}]
    return f"ec2:{call}", {"groupId": "it", "ipPermissions": {"items": items}}


def bucket_tags(**tags):
    listed = [{"Key": key, "Value": value} for key, value in tags.items()]
    return "s3:PutBucketTagging", {"bucketName": "it", "Tagging": {"TagSet": {"Tag": listed}}}


def ec2_tag(call, **tag):
    return f"ec2:{call}", {"resourcesSet": {"items": [{"resourceId": "it"}]}, "tagSet": {"items": [tag]}}


SSH = {"from_port": 22, "to_port": 22, "protocol": "tcp", "cidr_blocks": ["0.0.0.0/0"], "self": False}
POLICY = {"Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}
RESIZED = changed("aws_instance", "instance_type", "t3.micro", "t3.large")
OPENED = changed("aws_security_group", "ingress", [], [SSH])
CLOSED = changed("aws_security_group", "ingress", [SSH], [])
TAGGED = changed("aws_vpc", ("tags", "Team"), None, "pay")
UNTAGGED = changed("aws_vpc", ("tags", "Team"), "pay", None)
INLINE = changed("aws_iam_role", "inline_policy", None, {"name": "hotfix", "policy": json.dumps(POLICY)})
STOP = "ec2:StopInstances", {"instancesSet": {"items": [{"instanceId": "it"}]}}

# The calls come newest first, and the answer is the position of the one that made the change.
CASES = {
    "not the latest call": (RESIZED, [STOP, resize("t3.large"), resize("t3.micro")], 1),
    "no call shows it": (RESIZED, [STOP], None),
    "an old change that was undone": (RESIZED, [resize("t3.micro"), resize("t3.large")], None),
    "a repeat of the value": (RESIZED, [resize("t3.large"), resize("t3.large")], 1),
    "a number in another field": (
        changed("aws_autoscaling_group", "desired_capacity", 2, 3),
        [
            ("autoscaling:UpdateAutoScalingGroup", {"maxSize": 3}),
            ("autoscaling:SetDesiredCapacity", {"desiredCapacity": 3}),
        ],
        1,
    ),
    "a queue's attribute": (
        changed("aws_sqs_queue", "visibility_timeout_seconds", 30, 60),
        [("sqs:SetQueueAttributes", {"attributes": {"VisibilityTimeout": "60"}})],
        0,
    ),
    "a port": (
        OPENED,
        [
            rule("AuthorizeSecurityGroupIngress", 443),
            rule("AuthorizeSecurityGroupEgress"),
            rule("AuthorizeSecurityGroupIngress"),
        ],
        2,
    ),
    "a port that was closed since": (
        OPENED,
        [rule("RevokeSecurityGroupIngress"), rule("AuthorizeSecurityGroupIngress")],
        None,
    ),
    "two who opened it": (OPENED, [rule("AuthorizeSecurityGroupIngress")] * 2, None),
    "a closed port": (CLOSED, [rule("RevokeSecurityGroupIngress"), rule("AuthorizeSecurityGroupIngress")], 0),
    "a policy laid out otherwise": (
        INLINE,
        [
            ("iam:PutRolePolicy", {"policyName": name, "policyDocument": json.dumps(POLICY, indent=2)})
            for name in ("other", "hotfix")
        ],
        1,
    ),
    "a tag": (
        TAGGED,
        [ec2_tag("CreateTags", key="Other", value="pay"), ec2_tag("CreateTags", key="Team", value="pay")],
        1,
    ),
    "a tag in a map": (TAGGED, [("logs:TagResource", {"tags": {"Team": "pay"}})], 0),
    "a removed tag": (
        UNTAGGED,
        [ec2_tag("DeleteTags", key="Team"), ec2_tag("CreateTags", key="Team", value="pay")],
        0,
    ),
    "a removed key": (UNTAGGED, [("iam:UntagRole", {"tagKeys": ["Team"]})], 0),
    "tags that are all sent again": (
        TAGGED,
        [bucket_tags(Team="pay", A="b"), bucket_tags(Team="pay"), bucket_tags(), bucket_tags(Team="pay")],
        1,
    ),
    "a deleted bucket": (
        whole("aws_s3_bucket", Kind.DELETED),
        [("s3:DeleteBucketPolicy", {"bucketName": "it"}), ("s3:DeleteBucket", {"bucketName": "it"})],
        1,
    ),
    "a deleted cluster": (
        whole("aws_rds_cluster", Kind.DELETED),
        [("rds:DeleteDBCluster", {"dBClusterIdentifier": "it"})],
        0,
    ),
    "an earlier life": (
        whole("aws_s3_bucket", Kind.DELETED),
        [("s3:CreateBucket", {"bucketName": "it"}), ("s3:DeleteBucket", {"bucketName": "it"})],
        None,
    ),
    "a stray": (
        whole("aws_instance", Kind.UNMANAGED),
        [ec2_tag("CreateTags", key="a"), ("ec2:RunInstances", {})],
        1,
    ),
}


@pytest.mark.parametrize(("finding", "calls", "answer"), CASES.values(), ids=CASES)
def test_only_evidence_names_anyone(trail, finding, calls, answer):
    trail.page([event(f"u{index}", *call, index) for index, call in enumerate(calls)])
    who = trail.who(finding)
    assert who.get("event_id") == (None if answer is None else f"u{answer}-{answer}")
    assert who["found"] or who["reason"]


def test_failed_foreign_and_garbled_calls_do_not_count(trail):
    call, request = resize("t3.large")
    garbled = event("x", call, request) | {"CloudTrailEvent": "[}"}
    trail.page(
        [event("denied", call, request, errorCode="AccessDenied"), garbled, event("y", "rds:Modify", request)]
    )
    trail.page([], "arn:aws:ec2:::it")
    reason = trail.who(RESIZED, arn="arn:aws:ec2:::it")["reason"]
    assert "eu-west-1" in reason and "90 days" in reason and "lags" in reason


def test_pages_are_read_once_and_at_two_a_second(trail):
    trail.page([event("a", *STOP)], next="one")
    trail.stub.add_client_error("lookup_events", "ThrottlingException")
    trail.page([], token="one", next="two")
    trail.page(
        [event("b", *resize("t3.large"), 90), event("c", *resize("t3.micro"), 91)], token="two", next="end"
    )
    expected = {"actor": "arn:aws:iam::123456789012:user/b", "call": "ModifyInstanceAttribute"}
    for _ in range(2):
        assert (
            trail.who(RESIZED)
            == {"found": True, "time": "2026-03-01T10:30:00Z", "event_id": "b-90"} | expected
        )
    assert len(trail.times) == 4 and all(later - earlier >= 0.5 for earlier, later in pairwise(trail.times))


def test_a_server_error_is_tried_again(trail):
    trail.stub.add_client_error("lookup_events", "InternalFailure", http_status_code=500)
    trail.page([event("a", *resize("t3.large"))])
    assert trail.who(RESIZED)["found"]


def test_a_name_that_is_too_long_to_look_up_is_left_out(trail):
    trail.page([event("a", *resize("t3.large"))])
    assert trail.who(RESIZED, name="_" * 1001)["found"]


def test_an_endless_history_is_given_up_by_name(trail):
    for number in range(20):
        trail.page([event("a", *STOP)], token=number and str(number), next=str(number + 1))
    assert "newest 1000" in trail.who(RESIZED)["reason"]


@pytest.mark.parametrize(("code", "requests"), [("AccessDeniedException", 1), ("ThrottlingException", 5)])
def test_a_refusal_is_not_asked_for_again(trail, code, requests):
    for _ in range(requests):
        trail.stub.add_client_error("lookup_events", code)
    for finding in RESIZED, TAGGED:
        with pytest.raises(TrueupError, match=code):
            trail.who(finding)


def test_a_secret_is_not_looked_for(trail):
    secret = Finding(RESIZED.address, Kind.CHANGED, ("password",), live=string("quince").marked(SENSITIVE))
    assert not trail.who(secret)["found"] and not trail.times


@pytest.mark.parametrize(
    ("type", "region", "recorded"),
    [
        ("aws_vpc", "eu-west-1", "eu-west-1"),
        ("aws_iam_role", "eu-west-1", "us-east-1"),
        ("aws_route53_zone", "eu-west-1", "us-east-1"),
        ("aws_route53_resolver_rule", "eu-west-1", "eu-west-1"),
        ("aws_iam_role", "us-gov-east-1", "us-gov-west-1"),
        ("aws_iam_role", "cn-northwest-1", "cn-north-1"),
        ("aws_route53_zone", "cn-north-1", "cn-northwest-1"),
        ("aws_budgets_budget", "eu-west-1", "us-east-1"),
    ],
)
def test_where_calls_are_recorded(type, region, recorded):
    assert region_of(type, region) == recorded
