"""Which changes to AWS objects count as risky."""

import json
from fnmatch import fnmatchcase

import pytest

from trueup.knowledge.aws.hazards import HAZARDS


def policy(**statement):
    return json.dumps({"Statement": [{"Effect": "Allow", "Action": "s3:GetObject", **statement}]})


@pytest.mark.parametrize(
    ("name", "safer", "riskier", "reason"),
    [
        ("aws_security_group.ingress", [], [{"cidr_blocks": ["0.0.0.0/0"]}], "opens a port to the internet"),
        ("aws_security_group.ingress", [], [{"cidr_blocks": ["10.0.0.0/8"]}], "lets more traffic in"),
        ("aws_s3_bucket_policy.policy", None, policy(Principal="*"), "allows anyone"),
        ("aws_iam_policy.policy", None, policy(Action="s3:*"), "allows actions by wildcard"),
        ("aws_iam_policy.policy", policy(Effect="Deny"), None, "denies less"),
        ("aws_db_instance.publicly_accessible", False, True, "makes it reachable from the internet"),
        ("aws_db_instance.backup_retention_period", 7, 1, "keeps backups for less time"),
        ("aws_db_instance.storage_encrypted", True, False, "turns a protection off"),
        ("aws_codebuild_project.artifacts.encryption_disabled", False, True, "turns a protection off"),
    ],
)
def test_a_change_is_risky_in_one_direction(name, safer, riskier, reason):
    def reason_for(state, live):
        found = (each for each in HAZARDS if fnmatchcase(name, each.pattern) and each.applies(state, live))
        return next((each.reason for each in found), "")

    assert (reason_for(safer, riskier), reason_for(riskier, safer)) == (reason, "")
