"""The changes to AWS objects that widen access or weaken a protection. The first that applies counts."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from trueup.knowledge.model import Hazard, Risk
from trueup.values import json

_EVERYWHERE = ("0.0.0.0/0", "::/0")
_POWERFUL = ("AdministratorAccess", "PowerUserAccess", "FullAccess")


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _gains(test: Callable[[Any], object] = bool) -> Callable[[Any, Any], bool]:
    """Applies if the live value is, or has, something new that passes the test."""
    return lambda state, live: any(test(item) for item in _items(live) if item not in _items(state))


def _turned_off(state: Any, live: Any) -> bool:
    return bool(state) and not live


def _lowered(state: Any, live: Any) -> bool:
    return (live or 0) < (state or 0)


def _is_open(rule: Any) -> bool:
    if isinstance(rule, dict):
        return rule.get("action") != "deny" and any(map(_is_open, rule.values()))
    return any(item in _EVERYWHERE for item in _items(rule))


def _statements(value: Any, effect: str) -> list[dict[str, Any]]:
    """Those of a policy, or of a collection of inline policies."""
    found = []
    for item in _items(value):
        with suppress(ValueError, TypeError, KeyError):
            document = json.loads(item["policy"] if isinstance(item, dict) else item)
            found += [each for each in _items(document["Statement"]) if each["Effect"] == effect]
    return found


def _allows(test: Callable[[dict[str, Any]], bool]) -> Callable[[Any, Any], bool]:
    return lambda state, live: _gains(test)(_statements(state, "Allow"), _statements(live, "Allow"))


def _denies_less(state: Any, live: Any) -> bool:
    return _gains()(_statements(live, "Deny"), _statements(state, "Deny"))


def _has_wildcard(statement: dict[str, Any]) -> bool:
    actions = map(str, _items(statement.get("Action")))
    return "NotAction" in statement or any(each == "*" or each.endswith(":*") for each in actions)


def _is_for_anyone(statement: dict[str, Any]) -> bool:
    principal = statement.get("Principal")
    return "*" in _items(principal.get("AWS") if isinstance(principal, dict) else principal)


def _is_public_grant(grant: Any) -> bool:
    return any(word in str(grant) for word in ("public-read", "AllUsers", "AuthenticatedUsers"))


def _for(risk: Risk, reason: str, applies: Callable[[Any, Any], bool], *patterns: str) -> list[Hazard]:
    return [Hazard(pattern, applies, risk, reason) for pattern in patterns]


_INGRESS = (
    "*.ingress",
    "aws_vpc_security_group_ingress_rule.cidr_ipv?",
    "aws_eks_cluster.*public_access_cidrs",
)
_ATTACHED = "aws_iam_role.managed_policy_arns"

HAZARDS = (
    *_for(Risk.HIGH, "opens a port to the internet", _gains(_is_open), *_INGRESS),
    *_for(Risk.HIGH, "lets more traffic in", _gains(), *_INGRESS),
    *_for(Risk.HIGH, "changes which ports are open", _gains(), "aws_vpc_security_group_ingress_rule.*_port"),
    *_for(Risk.HIGH, "allows anyone", _allows(_is_for_anyone), "*policy"),
    *_for(Risk.HIGH, "allows actions by wildcard", _allows(_has_wildcard), "*policy"),
    *_for(Risk.HIGH, "grants broad access", _gains(lambda arn: arn.endswith(_POWERFUL)), _ATTACHED),
    *_for(
        Risk.HIGH,
        "makes a bucket public",
        _gains(_is_public_grant),
        *("aws_s3_*.acl", "aws_s3_bucket.grant", "aws_s3_bucket_acl.*"),
    ),
    *_for(
        Risk.HIGH,
        "lifts a block on public access",
        _turned_off,
        *("*_public_access_block", "*_public_access_block.*_public_*"),
    ),
    *_for(
        Risk.HIGH,
        "makes it reachable from the internet",
        _gains(),
        *("*.publicly_accessible", "*.map_public_ip_on_launch", "*.endpoint_public_access"),
    ),
    *_for(Risk.HIGH, "needs no authorization", _gains("NONE".__eq__), "*.authorization_type"),
    *_for(Risk.HIGH, "lifts a limit on permissions", _turned_off, "*.permissions_boundary"),
    *_for(Risk.ELEVATED, "allows more", _allows(bool), "*policy"),
    *_for(Risk.ELEVATED, "allows more", _gains(), _ATTACHED),
    *_for(Risk.ELEVATED, "denies less", _denies_less, "*policy"),
    *_for(Risk.ELEVATED, "lets more traffic out", _gains(), "*.egress"),
    *_for(Risk.ELEVATED, "adds a default route", _gains(_is_open), "*_route_table.route"),
    *_for(Risk.ELEVATED, "adds a security group", _gains(), "*.*security_group_ids", "*.security_groups"),
    *_for(Risk.ELEVATED, "allows metadata calls without a token", _gains("optional".__eq__), "*.http_tokens"),
    *_for(Risk.ELEVATED, "keeps backups for less time", _lowered, "*.backup_retention_period"),
    *_for(Risk.ELEVATED, "stops versioning", _gains("Suspended".__eq__), "aws_s3_bucket_versioning.*"),
    *_for(Risk.ELEVATED, "turns a protection off", _gains(), "*.encryption_disabled"),
    *_for(Risk.NORMAL, "", _turned_off, "*.encryption_disabled"),
    *_for(
        Risk.ELEVATED,
        "turns a protection off",
        _turned_off,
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
