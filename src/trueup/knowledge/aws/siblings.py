"""Which AWS resources fill which attributes of others, and how to import what a person put there."""

import json
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import Any

from trueup.knowledge.model import Adoption, Filled, Plain, Sibling, Successor
from trueup.knowledge.parts import DataCall, Member, Part

_PROTOCOLS = {"-1": "all", "1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6"}
_RULE_SOURCES = ("cidr_blocks", "ipv6_cidr_blocks", "prefix_list_ids", "security_groups", "self")
_ROUTE_DESTINATIONS = ("cidr_block", "ipv6_cidr_block", "destination_prefix_list_id")


def _values(*names: str) -> Callable[[Plain], Iterator[Hashable]]:
    """Claims whatever these attributes hold, be it one value or a collection."""

    def claims(sibling: Plain) -> Iterator[Hashable]:
        for name in names:
            found = sibling.get(name)
            yield from found if isinstance(found, list) else [found] if found else []

    return claims


def _whole(type: str, link: str) -> Filled:
    """Filled by one sibling, which is imported by the parent's ID."""
    return Filled((Sibling(type, link),), adopt=lambda parent, _: Adoption(type, parent["id"]))


def _has_default_topic_policy(topic: Plain) -> bool:
    """A topic always has a policy. Deleting one writes a statement that admits only its own account."""
    match json.loads(topic.get("policy") or "{}").get("Statement"):
        case [{"Sid": "__default_statement_ID", "Effect": "Allow", "Condition": condition}]:
            keys = "AWS:SourceOwner", "AWS:SourceAccount"
            return any(condition == {"StringEquals": {key: topic.get("owner")}} for key in keys)
    return False


def _has_initial_encryption(bucket: Plain) -> bool:
    """S3 encrypts every new bucket with keys of its own."""
    return all(
        default["sse_algorithm"] == "AES256"
        for configuration in bucket["server_side_encryption_configuration"] or ()
        for rule in configuration["rule"]
        for default in rule["apply_server_side_encryption_by_default"]
    )


def _empty_at_first(filled: Filled) -> Filled:
    return replace(filled, starts_empty=True)


def _owned(*siblings: tuple[str, str]) -> Filled:
    """Filled whole by any of these, which can't be imported from what the parent shows."""
    return Filled(tuple(Sibling(type, link) for type, link in siblings))


def _members(type: str, link: str, member: str, id: str | None = None, *others: Sibling) -> Filled:
    """A collection of strings, each put there by one sibling. `id` is its import ID."""

    def adopt(parent: Plain, element: str) -> Adoption:
        assert id
        return Adoption(type, id.format(parent["id"], element), element.rpartition("/")[2])

    siblings = Sibling(type, link, _values(member)), *others
    return Filled(siblings, lambda _, element: element, adopt if id else None)


def _named(field: str, type: str, link: str, member: str, id: str | None = None, *others: Sibling) -> Filled:
    """Like `_members`, for a collection of objects that one field tells apart."""
    plain = _members(type, link, member, id, *others)
    adopt = plain.adopt
    return Filled(
        plain.siblings,
        lambda _, element: element[field],
        adopt and (lambda parent, element: adopt(parent, element[field])),
    )


def _traffic(protocol: str, first: int | None, last: int | None) -> tuple[str, int, int]:
    name = _PROTOCOLS.get(protocol, protocol.lower())
    return (name, first or 0, last or 0) if name in ("tcp", "udp", "icmp", "icmpv6") else (name, 0, 0)


def _group_rules(direction: str) -> Filled:
    def rules(rule: Plain, protocol: str, group: str, *sources: str) -> list[tuple[str, int, int, str]]:
        traffic = _traffic(rule[protocol], rule["from_port"], rule["to_port"])
        peers = list(map(str, _values(*sources)(rule)))
        if rule.get("self"):
            peers.append(group)
        # A group in another account is written with that account's ID and a slash before it.
        return [(*traffic, peer.rpartition("/")[2] if "/sg-" in peer else peer) for peer in peers]

    def inline(group: Plain, rule: Plain) -> tuple[str, int, int, str]:
        return rules(rule, "protocol", group["id"], *_RULE_SOURCES[:4])[0]

    def classic(rule: Plain) -> list[tuple[str, int, int, str]]:
        sources = *_RULE_SOURCES[:3], "source_security_group_id"
        found = rules(rule, "protocol", rule["security_group_id"], *sources)
        return found if rule["type"] == direction else []

    def single(rule: Plain) -> list[tuple[str, int, int, str]]:
        sources = "cidr_ipv4", "cidr_ipv6", "prefix_list_id", "referenced_security_group_id"
        return rules(rule, "ip_protocol", rule["security_group_id"], *sources)

    def adopt(group: Plain, rule: Plain) -> Adoption:
        # The newer rule types are imported by an ID that the group doesn't show.
        protocol, first, last, source = inline(group, rule)
        source = "self" if source == group["id"] else source
        id = f"{group['id']}_{direction}_{protocol}_{first}_{last}_{source}"
        return Adoption("aws_security_group_rule", id, f"{direction}_{first if first > 0 else protocol}")

    siblings = (
        Sibling("aws_security_group_rule", "security_group_id", classic),
        Sibling(f"aws_vpc_security_group_{direction}_rule", "security_group_id", single),
    )
    rule_ids = Part(
        direction,
        siblings[1].type,
        DataCall(
            "aws_vpc_security_group_rules",
            lambda group: {"filter": [{"name": "group-id", "values": [group["id"]]}]},
        ),
        lambda _, reply: [Member(id) for id in reply["ids"] or ()],
        {},
    )
    successor = Successor(
        rule_ids, ("aws_vpc_security_group_ingress_rule", "aws_vpc_security_group_egress_rule")
    )
    return Filled(siblings, inline, adopt, _RULE_SOURCES, starts_empty=True, successor=successor)


def _acl_rules(direction: str) -> Filled:
    is_egress = direction == "egress"

    def claims(rule: Plain) -> list[int]:
        return [rule["rule_number"]] if bool(rule["egress"]) == is_egress else []

    def adopt(acl: Plain, rule: Plain) -> Adoption:
        id = f"{acl['id']}:{rule['rule_no']}:{rule['protocol']}:{str(is_egress).lower()}"
        return Adoption("aws_network_acl_rule", id, f"{direction}_{rule['rule_no']}")

    sibling = Sibling("aws_network_acl_rule", "network_acl_id", claims)
    return Filled((sibling,), lambda _, rule: rule["rule_no"], adopt, starts_empty=True)


def _destination(_: Plain, route: Plain) -> Any:
    return next(_values(*_ROUTE_DESTINATIONS)(route), None)


def _adopt_route(table: Plain, route: Plain) -> Adoption:
    destination = _destination(table, route)
    return Adoption("aws_route", f"{table['id']}_{destination}", destination)


_ROUTED = _values("destination_cidr_block", "destination_ipv6_cidr_block", "destination_prefix_list_id")
_ROUTE_TABLE = {
    "route": Filled(
        (Sibling("aws_route", "route_table_id", _ROUTED),), _destination, _adopt_route, starts_empty=True
    ),
    "propagating_vgws": _members("aws_vpn_gateway_route_propagation", "route_table_id", "vpn_gateway_id"),
}
_SECURITY_GROUP = {direction: _group_rules(direction) for direction in ("ingress", "egress")}
_NETWORK_ACL = {
    **{direction: _acl_rules(direction) for direction in ("ingress", "egress")},
    "subnet_ids": _members("aws_network_acl_association", "network_acl_id", "subnet_id"),
}
_ADDRESS_USER = _owned(
    ("aws_eip_association", "allocation_id"),
    ("aws_nat_gateway", "allocation_id"),
    ("aws_nat_gateway", "secondary_allocation_ids"),
    ("aws_nat_gateway_eip_association", "allocation_id"),
)
_IPV6_BLOCK = _owned(("aws_vpc_ipv6_cidr_block_association", "vpc_id"))
_PEERING = _owned(
    ("aws_vpc_peering_connection_options", "vpc_peering_connection_id"),
    ("aws_vpc_peering_connection_accepter", "vpc_peering_connection_id"),
)
_BALANCED = _owned(
    ("aws_autoscaling_attachment", "autoscaling_group_name"),
    ("aws_autoscaling_traffic_source_attachment", "autoscaling_group_name"),
)
_TAGS = Filled(
    tuple(
        Sibling(type, link, _values("key"))
        for type, link in (
            ("aws_ec2_tag", "resource_id"),
            ("aws_ecs_tag", "resource_arn"),
            ("aws_dynamodb_tag", "resource_arn"),
            ("aws_organizations_tag", "resource_id"),
            ("aws_secretsmanager_tag", "secret_id"),
            ("aws_transfer_tag", "resource_arn"),
        )
    ),
    lambda _, key: key,
)
_BUCKET_RULES = {
    "cors_rule": "cors_configuration",
    "lifecycle_rule": "lifecycle_configuration",
    "policy": "policy",
    "replication_configuration": "replication_configuration",
}
_BUCKET_PARTS = {
    "acceleration_status": "accelerate_configuration",
    "logging": "logging",
    "object_lock_configuration": "object_lock_configuration",
    "versioning": "versioning",
    "website": "website_configuration",
}

FILLED: dict[str, dict[str, Filled]] = {
    "*": {"tags": _TAGS, "tags_all": _TAGS},
    "aws_autoscaling_group": {
        "load_balancers": _BALANCED,
        "target_group_arns": _BALANCED,
        "traffic_source": _BALANCED,
        "tag": Filled(
            (
                Sibling(
                    "aws_autoscaling_group_tag",
                    "autoscaling_group_name",
                    lambda sibling: [tag["key"] for tag in sibling["tag"]],
                ),
            ),
            lambda _, tag: tag["key"],
        ),
    },
    "aws_default_network_acl": _NETWORK_ACL,
    "aws_default_route_table": _ROUTE_TABLE,
    "aws_default_security_group": _SECURITY_GROUP,
    "aws_dynamodb_table": {
        "replica": _owned(("aws_dynamodb_table_replica", "global_table_arn")),
        "global_secondary_index": _named(
            "name", "aws_dynamodb_global_secondary_index", "table_name", "index_name"
        ),
    },
    "aws_ec2_managed_prefix_list": {
        "entry": _empty_at_first(
            _named("cidr", "aws_ec2_managed_prefix_list_entry", "prefix_list_id", "cidr", "{},{}")
        )
    },
    "aws_eip": {"instance": _ADDRESS_USER, "network_interface": _ADDRESS_USER},
    "aws_elasticache_user_group": {
        "user_ids": _members("aws_elasticache_user_group_association", "user_group_id", "user_id", "{},{}")
    },
    "aws_elb": {"instances": _members("aws_elb_attachment", "elb", "instance")},
    "aws_iam_role": {
        "inline_policy": _empty_at_first(_named("name", "aws_iam_role_policy", "role", "name", "{}:{}")),
        "managed_policy_arns": _empty_at_first(
            _members(
                "aws_iam_role_policy_attachment",
                "role",
                "policy_arn",
                "{}/{}",
                Sibling("aws_iam_policy_attachment", "roles", _values("policy_arn")),
                Sibling("aws_iam_role_policy_attachments_exclusive", "role_name", _values("policy_arns")),
            )
        ),
    },
    "aws_instance": {
        "associate_public_ip_address": _owned(
            ("aws_eip", "instance"), ("aws_eip_association", "instance_id")
        ),
        "ebs_block_device": _named("volume_id", "aws_volume_attachment", "instance_id", "volume_id"),
        "vpc_security_group_ids": _members(
            "aws_network_interface_sg_attachment", "network_interface_id", "security_group_id"
        ),
    },
    "aws_internet_gateway": {"vpc_id": _owned(("aws_internet_gateway_attachment", "internet_gateway_id"))},
    "aws_kms_key": {"policy": _whole("aws_kms_key_policy", "key_id")},
    "aws_nat_gateway": dict.fromkeys(
        ("secondary_allocation_ids", "secondary_private_ip_addresses", "secondary_private_ip_address_count"),
        _owned(("aws_nat_gateway_eip_association", "nat_gateway_id")),
    ),
    "aws_network_acl": _NETWORK_ACL,
    "aws_network_interface": {
        "security_groups": _members(
            "aws_network_interface_sg_attachment", "network_interface_id", "security_group_id", "{}_{}"
        )
    },
    "aws_rds_cluster": {
        "cluster_members": _members("aws_rds_cluster_instance", "cluster_identifier", "identifier", "{1}"),
        "iam_roles": _empty_at_first(
            _members("aws_rds_cluster_role_association", "db_cluster_identifier", "role_arn", "{},{}")
        ),
    },
    "aws_route53_zone": {"vpc": _named("vpc_id", "aws_route53_zone_association", "zone_id", "vpc_id")},
    "aws_route_table": _ROUTE_TABLE,
    "aws_s3_bucket": {
        **{name: _whole(f"aws_s3_bucket_{part}", "bucket") for name, part in _BUCKET_PARTS.items()},
        **{
            name: _empty_at_first(_whole(f"aws_s3_bucket_{part}", "bucket"))
            for name, part in _BUCKET_RULES.items()
        },
        "request_payer": replace(
            _whole("aws_s3_bucket_request_payment_configuration", "bucket"),
            is_initial=lambda bucket: bucket["request_payer"] == "BucketOwner",
        ),
        "server_side_encryption_configuration": replace(
            _whole("aws_s3_bucket_server_side_encryption_configuration", "bucket"),
            is_initial=_has_initial_encryption,
        ),
        "acl": _owned(("aws_s3_bucket_acl", "bucket")),
        "grant": _owned(("aws_s3_bucket_acl", "bucket")),
        "object_lock_enabled": _owned(("aws_s3_bucket_object_lock_configuration", "bucket")),
    },
    "aws_secretsmanager_secret": {
        "policy": _empty_at_first(_whole("aws_secretsmanager_secret_policy", "secret_arn"))
    },
    "aws_security_group": _SECURITY_GROUP,
    "aws_sns_topic": {
        "policy": replace(_whole("aws_sns_topic_policy", "arn"), is_default=_has_default_topic_policy)
    },
    "aws_sqs_queue": {
        name: _empty_at_first(_whole(f"aws_sqs_queue_{name}", "queue_url"))
        for name in ("policy", "redrive_policy", "redrive_allow_policy")
    },
    "aws_vpc": dict.fromkeys(
        ("ipv6_cidr_block", "ipv6_cidr_block_network_border_group", "assign_generated_ipv6_cidr_block"),
        _IPV6_BLOCK,
    ),
    "aws_vpc_endpoint": {
        "policy": _whole("aws_vpc_endpoint_policy", "vpc_endpoint_id"),
        "private_dns_enabled": _owned(("aws_vpc_endpoint_private_dns", "vpc_endpoint_id")),
        "subnet_configuration": _owned(("aws_vpc_endpoint_subnet_association", "vpc_endpoint_id")),
        **{
            f"{part}_ids": _members(
                f"aws_vpc_endpoint_{part}_association", "vpc_endpoint_id", f"{part}_id", "{}/{}"
            )
            for part in ("route_table", "security_group", "subnet")
        },
    },
    "aws_vpc_endpoint_service": {
        "allowed_principals": _members(
            "aws_vpc_endpoint_service_allowed_principal", "vpc_endpoint_service_id", "principal_arn"
        )
    },
    "aws_vpc_peering_connection": {"accepter": _PEERING, "requester": _PEERING},
    "aws_vpn_gateway": {"vpc_id": _owned(("aws_vpn_gateway_attachment", "vpn_gateway_id"))},
    "aws_wafv2_web_acl": {
        "rule": _owned(
            ("aws_wafv2_web_acl_rule", "web_acl_arn"),
            ("aws_wafv2_web_acl_rule_group_association", "web_acl_arn"),
        )
    },
}
