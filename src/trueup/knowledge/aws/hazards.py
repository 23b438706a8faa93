"""The changes to AWS objects that widen access or weaken a protection. The first that applies counts."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from trueup.knowledge.conditions import gains, hazards, items, lowered, turned_off
from trueup.knowledge.model import Risk
from trueup.values import json

_EVERYWHERE = ("0.0.0.0/0", "::/0")
_POWERFUL = ("AdministratorAccess", "PowerUserAccess", "FullAccess")


def _denies(rule: Any) -> bool:
    """Whether it is a network ACL's rule that keeps traffic out. The provider takes the word in any case."""
    return isinstance(rule, dict) and str(rule.get("action")).lower() == "deny"


def _lets_through(rule: Any) -> bool:
    return bool(rule) and not _denies(rule)


def _loses_denial(state: Any, live: Any) -> bool:
    return gains(_denies)(live, state)


def _is_open(rule: Any) -> bool:
    if isinstance(rule, dict):
        return not _denies(rule) and any(map(_is_open, rule.values()))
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


def _expires_sooner(state: Any, live: Any) -> bool:
    """Zero days means for ever."""
    return bool(live) and (not state or live < state)


def _has(name: str, test: Callable[[str], object]) -> Callable[[Any, Any], bool]:
    """Applies to an added part whose attribute passes the test."""
    return gains(lambda part: isinstance(part, dict) and test(part.get(name) or ""))


def _lets_anyone_invoke(permission: Any) -> bool:
    limits = ("source_arn", "source_account", "principal_org_id")
    return (
        isinstance(permission, dict)
        and permission.get("principal") == "*"
        and not any(map(permission.get, limits))
    )


_INGRESS = (
    "*.ingress",
    "aws_vpc_security_group_ingress_rule.cidr_ipv?",
    "aws_eks_cluster.*public_access_cidrs",
)
_ATTACHED = "aws_iam_role.managed_policy_arns"
_ATTACHMENTS = ("aws_iam_*.attached_policies", "aws_iam_*_policy_attachment")
_DEFAULT_INGRESS = "aws_vpc.default_security_group_ingress"

_OF_PARTS = (
    *hazards(Risk.HIGH, "opens a port to the internet", gains(_is_open), _DEFAULT_INGRESS),
    *hazards(Risk.HIGH, "lets more traffic in", gains(), _DEFAULT_INGRESS),
    *hazards(
        Risk.HIGH,
        "gives a new way to sign in",
        gains(),
        *("aws_iam_user.access_keys", "aws_iam_user.console_password"),
    ),
    *hazards(
        Risk.HIGH,
        "grants broad access",
        _has("policy_arn", lambda arn: arn.endswith(_POWERFUL)),
        *_ATTACHMENTS,
    ),
    *hazards(
        Risk.HIGH,
        "allows anyone",
        gains(_lets_anyone_invoke),
        "aws_lambda_*.permissions",
        "aws_lambda_permission",
    ),
    *hazards(
        Risk.HIGH,
        "needs no authorization",
        _has("authorization_type", "NONE".__eq__),
        *("aws_lambda_function.url", "aws_lambda_function_url"),
    ),
    *hazards(Risk.HIGH, "lifts a block on public access", gains(), "aws_s3_bucket.public_access_block"),
    *hazards(
        Risk.ELEVATED,
        "allows more",
        gains(),
        *(*_ATTACHMENTS, "aws_iam_user.groups", "aws_iam_group.users", "aws_lambda_*.permissions"),
    ),
    *hazards(Risk.ELEVATED, "turns ACLs on", gains(), "aws_s3_bucket.ownership_controls"),
    *hazards(
        Risk.ELEVATED,
        "sends its data somewhere new",
        gains(),
        *("aws_sns_topic.subscriptions", "aws_cloudwatch_log_group.subscription_filters"),
    ),
    *hazards(Risk.ELEVATED, "was stopped", gains(), "aws_instance.power", "aws_db_instance.power"),
)

HAZARDS = (
    *_OF_PARTS,
    *hazards(Risk.HIGH, "opens a port to the internet", gains(_is_open), *_INGRESS),
    *hazards(Risk.HIGH, "lets more traffic in", gains(_lets_through), *_INGRESS),
    *hazards(Risk.HIGH, "lets more traffic in", _loses_denial, "*_network_acl.ingress"),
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
    *hazards(Risk.ELEVATED, "lets more traffic out", gains(_lets_through), "*.egress"),
    *hazards(Risk.ELEVATED, "lets more traffic out", _loses_denial, "*_network_acl.egress"),
    *hazards(Risk.ELEVATED, "adds a default route", gains(_is_open), "*_route_table.route"),
    *hazards(Risk.ELEVATED, "adds a security group", gains(), "*.*security_group_ids", "*.security_groups"),
    *hazards(
        Risk.ELEVATED, "allows metadata calls without a token", gains("optional".__eq__), "*.http_tokens"
    ),
    *hazards(Risk.ELEVATED, "keeps logs for less time", _expires_sooner, "*.retention_in_days"),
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
