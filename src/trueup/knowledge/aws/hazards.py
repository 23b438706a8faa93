"""The changes to AWS objects that widen access or weaken a protection. The first that applies counts."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from trueup.knowledge.conditions import gains, hazards, items, lowered, turned_off
from trueup.knowledge.model import Risk
from trueup.values import json

_EVERYWHERE = ("0.0.0.0/0", "::/0")
_POWERFUL = ("AdministratorAccess", "PowerUserAccess", "FullAccess")


def _is_open(rule: Any) -> bool:
    if isinstance(rule, dict):
        return rule.get("action") != "deny" and any(map(_is_open, rule.values()))
    return any(item in _EVERYWHERE for item in items(rule))


def _statements(value: Any, effect: str) -> list[dict[str, Any]]:
    """Those of a policy, or of a collection of inline policies."""
    found = []
    for item in items(value):
        with suppress(ValueError, TypeError, KeyError):
            document = json.loads(item["policy"] if isinstance(item, dict) else item)
            found += [each for each in items(document["Statement"]) if each["Effect"] == effect]
    return found


def _allows(test: Callable[[dict[str, Any]], bool]) -> Callable[[Any, Any], bool]:
    return lambda state, live: gains(test)(_statements(state, "Allow"), _statements(live, "Allow"))


def _denies_less(state: Any, live: Any) -> bool:
    return gains()(_statements(live, "Deny"), _statements(state, "Deny"))


def _has_wildcard(statement: dict[str, Any]) -> bool:
    actions = map(str, items(statement.get("Action")))
    return "NotAction" in statement or any(each == "*" or each.endswith(":*") for each in actions)


def _is_for_anyone(statement: dict[str, Any]) -> bool:
    principal = statement.get("Principal")
    return "*" in items(principal.get("AWS") if isinstance(principal, dict) else principal)


def _is_public_grant(grant: Any) -> bool:
    return any(word in str(grant) for word in ("public-read", "AllUsers", "AuthenticatedUsers"))


_INGRESS = (
    "*.ingress",
    "aws_vpc_security_group_ingress_rule.cidr_ipv?",
    "aws_eks_cluster.*public_access_cidrs",
)
_ATTACHED = "aws_iam_role.managed_policy_arns"

HAZARDS = (
    *hazards(Risk.HIGH, "opens a port to the internet", gains(_is_open), *_INGRESS),
    *hazards(Risk.HIGH, "lets more traffic in", gains(), *_INGRESS),
    *hazards(
        Risk.HIGH, "changes which ports are open", gains(), "aws_vpc_security_group_ingress_rule.*_port"
    ),
    *hazards(Risk.HIGH, "allows anyone", _allows(_is_for_anyone), "*policy"),
    *hazards(Risk.HIGH, "allows actions by wildcard", _allows(_has_wildcard), "*policy"),
    *hazards(Risk.HIGH, "grants broad access", gains(lambda arn: arn.endswith(_POWERFUL)), _ATTACHED),
    *hazards(
        Risk.HIGH,
        "makes a bucket public",
        gains(_is_public_grant),
        *("aws_s3_*.acl", "aws_s3_bucket.grant", "aws_s3_bucket_acl.*"),
    ),
    *hazards(
        Risk.HIGH,
        "lifts a block on public access",
        turned_off,
        *("*_public_access_block", "*_public_access_block.*_public_*"),
    ),
    *hazards(
        Risk.HIGH,
        "makes it reachable from the internet",
        gains(),
        *("*.publicly_accessible", "*.map_public_ip_on_launch", "*.endpoint_public_access"),
    ),
    *hazards(Risk.HIGH, "needs no authorization", gains("NONE".__eq__), "*.authorization_type"),
    *hazards(Risk.HIGH, "lifts a limit on permissions", turned_off, "*.permissions_boundary"),
    *hazards(Risk.ELEVATED, "allows more", _allows(bool), "*policy"),
    *hazards(Risk.ELEVATED, "allows more", gains(), _ATTACHED),
    *hazards(Risk.ELEVATED, "denies less", _denies_less, "*policy"),
    *hazards(Risk.ELEVATED, "lets more traffic out", gains(), "*.egress"),
    *hazards(Risk.ELEVATED, "adds a default route", gains(_is_open), "*_route_table.route"),
    *hazards(Risk.ELEVATED, "adds a security group", gains(), "*.*security_group_ids", "*.security_groups"),
    *hazards(
        Risk.ELEVATED, "allows metadata calls without a token", gains("optional".__eq__), "*.http_tokens"
    ),
    *hazards(Risk.ELEVATED, "keeps backups for less time", lowered, "*.backup_retention_period"),
    *hazards(Risk.ELEVATED, "stops versioning", gains("Suspended".__eq__), "aws_s3_bucket_versioning.*"),
    *hazards(Risk.ELEVATED, "turns a protection off", gains(), "*.encryption_disabled"),
    *hazards(Risk.NORMAL, "", turned_off, "*.encryption_disabled"),
    *hazards(
        Risk.ELEVATED,
        "turns a protection off",
        turned_off,
        *(
            "*.*deletion_protection*",
            "*.disable_api_termination",
            "*.*encrypt*",
            "*.kms_*key_id",
            "*.multi_az",
        ),
        *(
            "*.enable_key_rotation",
            "*.point_in_time_recovery*",
            "*_sse_enabled",
            "aws_cloudtrail.enable_log*",
        ),
    ),
)
