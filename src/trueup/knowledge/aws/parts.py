"""What belongs to an AWS object and is left out of its own read, and the calls that show it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from string import Formatter
from typing import Any

from trueup.knowledge.model import Plain
from trueup.knowledge.parts import DataCall, ImportCall, ListCall, Member, Part, Scopes

_NO_POLICY = "couldn't find resource"
_BLOCKS = ("block_public_acls", "block_public_policy", "ignore_public_acls", "restrict_public_buckets")


def ids(pattern: str, plural: str = "") -> Callable[[Plain], Iterable[str]]:
    """Claims a pattern filled with a resource's attributes. `{}` is each item of the attribute `plural`."""

    def claimed(resource: Plain) -> list[str]:
        items = resource[plural] if plural else [""]
        return [Formatter().vformat(pattern, [item], resource) for item in items]

    return claimed


def _last_name(arn: str) -> str:
    return arn.rpartition("/")[2]


def _arguments(**names: str) -> Callable[[Plain], Plain]:
    """Each argument takes the parent's attribute of the given name."""
    return lambda parent: {argument: parent[attribute] for argument, attribute in names.items()}


def _filter(name: str, attribute: str) -> Callable[[Plain], Plain]:
    return lambda parent: {"filter": [{"name": name, "values": [parent[attribute]]}]}


def _single(
    name: str, type: str, attribute: str, link: str, is_set: Callable[[Plain], object] = bool, **more: Any
) -> Part:
    """A setting that is imported by one of the parent's attributes, which its resource holds in `link`."""
    return Part(
        name,
        type,
        ImportCall(type, lambda parent: parent[attribute]),
        lambda parent, setting: [Member(parent[attribute])] if is_set(setting) else [],
        {type: ids(f"{{{link}}}"), **more.pop("also", {})},
        **more,
    )


def _resource_policy(type: str) -> Part:
    """A provider that was told not to ask for its account refuses to import by an ARN."""
    lookup = ImportCall(type, lambda parent: parent["arn"], held_in=("id", "resource_arn"))
    part = _single("resource_policy", type, "arn", "resource_arn", lambda reply: reply["policy"] != "{}")
    return replace(part, lookup=lookup)


def _listed(
    name: str, type: str, id: str, label: str, arguments: Callable[[Plain], Plain], **more: Any
) -> Part:
    """What a list call gives. `id` and `label` are patterns over the names of the identity."""
    return Part(
        name,
        type,
        ListCall(type, arguments),
        lambda _, identity: [Member(id.format_map(identity), _last_name(label.format_map(identity)))],
        {type: ids(id), **more.pop("also", {})},
        **more,
    )


def _named(
    name: str, type: str, lookup: DataCall, plural: str, id: str, claim: str, *other_types: str
) -> Part:
    """What a data source gives as a list of names. In `id`, `{0}` is one and the rest are the parent's."""
    return Part(
        name,
        type,
        lookup,
        lambda parent, reply: [Member(id.format(item, **parent), item) for item in reply[plural] or ()],
        dict.fromkeys((type, *other_types), ids(claim)),
    )


def _policies(kind: str) -> tuple[Part, ...]:
    """Of a user or a group. The `exclusive` types are the only ones that read the policies of just one."""
    attached, inline = f"aws_iam_{kind}_policy_attachment", f"aws_iam_{kind}_policy"
    all_attached, all_inline = f"{attached}s_exclusive", f"aws_iam_{kind}_policies_exclusive"
    return (
        Part(
            "attached_policies",
            attached,
            ImportCall(all_attached, lambda parent: parent["name"]),
            lambda parent, reply: [
                Member(f"{parent['name']}/{arn}", _last_name(arn)) for arn in reply["policy_arns"] or ()
            ],
            {
                attached: ids(f"{{{kind}}}/{{policy_arn}}"),
                "aws_iam_policy_attachment": ids("{}/{policy_arn}", f"{kind}s"),
                all_attached: ids(f"{{{kind}_name}}/*"),
            },
        ),
        Part(
            "inline_policy",
            inline,
            ImportCall(all_inline, lambda parent: parent["name"]),
            lambda parent, reply: [
                Member(f"{parent['name']}:{name}", name) for name in reply["policy_names"] or ()
            ],
            {inline: ids(f"{{{kind}}}:{{name}}"), all_inline: ids(f"{{{kind}_name}}:*")},
        ),
    )


_GROUP_USERS = Part(
    "users",
    "aws_iam_user_group_membership",
    DataCall("aws_iam_group", _arguments(group_name="name")),
    lambda _, group: [
        Member(f"{user['user_name']}/{group['group_name']}", user["user_name"])
        for user in group["users"] or ()
    ],
    {
        "aws_iam_user_group_membership": ids("{user}/{}", "groups"),
        "aws_iam_group_membership": ids("{}/{group}", "users"),
    },
)
GROUPS_WITH_POLICIES = ListCall("aws_iam_group_policy_attachment")
"""No call lists groups, or the groups of a user. This one names those that have a policy attached."""
_USER_GROUPS = replace(
    _GROUP_USERS,
    name="groups",
    scopes=Scopes(GROUPS_WITH_POLICIES, lambda attachment: [{"group": attachment["group"]}]),
    lookup=DataCall("aws_iam_group", _arguments(group_name="group")),
    members=lambda user, group: [
        Member(f"{user['name']}/{user['group']}", user["group"])
        for member in group["users"] or ()
        if member["user_name"] == user["name"]
    ],
)
_ACCESS_KEYS = Part(
    "access_keys",
    "aws_iam_access_key",
    DataCall("aws_iam_access_keys", _arguments(user="name")),
    lambda _, reply: [
        Member(key["access_key_id"], key["access_key_id"][-4:]) for key in reply["access_keys"] or ()
    ],
    {"aws_iam_access_key": ids("{id}")},
)


def _function(name: str, qualifier: str | None = None) -> str:
    """`name` or `name:qualifier`, however a resource refers to the function."""
    return ":".join(filter(None, (name.rpartition(":function:")[2], qualifier)))


def _permission_id(permission: Plain) -> str:
    return f"{_function(permission['function_name'], permission['qualifier'])}/{permission['statement_id']}"


def _function_setting(name: str, type: str) -> Part:
    also = {type: lambda setting: [_function(setting["function_name"], setting["qualifier"])]}
    return _single(name, type, "function_name", "function_name", also=also)


_PERMISSIONS = Part(
    "permissions",
    "aws_lambda_permission",
    ListCall("aws_lambda_permission", _arguments(function_name="function_name"), when_empty=_NO_POLICY),
    lambda _, permission: [Member(_permission_id(permission), permission["statement_id"])],
    {
        "aws_lambda_permission": lambda permission: [_permission_id(permission)],
        # The provider itself adds the statements that make an open URL work.
        "aws_lambda_function_url": lambda url: [
            f"{_function(url['function_name'], url['qualifier'])}/{statement}"
            for statement in ("FunctionURLAllowPublicAccess", "FunctionURLAllowInvokeAction")
            if url["authorization_type"] == "NONE"
        ],
    },
)
_ALIAS_PERMISSIONS = replace(
    _PERMISSIONS,
    members=lambda alias, permission: (
        _PERMISSIONS.members(alias, permission) if permission["qualifier"] else []
    ),
    lookup=ListCall(
        "aws_lambda_permission",
        lambda alias: {"function_name": _function(alias["function_name"]), "qualifier": alias["name"]},
        when_empty=_NO_POLICY,
    ),
)
_EVENT_SOURCES = Part(
    "event_sources",
    "aws_lambda_event_source_mapping",
    ListCall("aws_lambda_event_source_mapping", with_attributes=True),
    lambda function, mapping: (
        [Member(mapping["uuid"], (mapping["event_source_arn"] or "").rpartition(":")[2])]
        if f"{mapping['function_arn']}:".startswith(f"{function['arn']}:")
        else []
    ),
    {"aws_lambda_event_source_mapping": ids("{uuid}")},
)


def _dns_name(name: str) -> str:
    """Route 53 ends a name with a dot, and writes such characters as `*` in octal."""
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), name).lower().removesuffix(".")


def _record_id(zone: str, name: str, record: Plain) -> str:
    return "_".join(filter(None, (zone, _dns_name(name), record["type"], record["set_identifier"])))


def _records(zone: Plain, reply: Plain) -> Iterator[Member]:
    for record in reply["resource_record_sets"] or ():
        name = _dns_name(record["name"])
        comes_with_zone = name == _dns_name(zone["name"]) and record["type"] in ("NS", "SOA")
        if not comes_with_zone and not record["traffic_policy_instance_id"]:
            yield Member(_record_id(zone["zone_id"], name, record), f"{name} {record['type']}")


_RECORDS = Part(
    "records",
    "aws_route53_record",
    DataCall("aws_route53_records", _arguments(zone_id="zone_id")),
    _records,
    {
        "aws_route53_record": lambda record: [
            _record_id(_last_name(record["zone_id"]), record["fqdn"] or record["name"], record)
        ],
        "aws_route53_records_exclusive": ids("{zone_id}_*"),
    },
)
_SUBSCRIPTIONS = Part(
    "subscriptions",
    "aws_sns_topic_subscription",
    ListCall("aws_sns_topic_subscription", _arguments(topic_arn="arn")),
    # One that is not yet confirmed has a word in place of its ARN.
    lambda _, identity: [Member(identity["arn"], identity["arn"][-8:])] if ":" in identity["arn"] else [],
    {"aws_sns_topic_subscription": ids("{arn}")},
)


def _target_id(target: Plain) -> str:
    return f"{_last_name(target['event_bus_name'] or 'default')}/{target['rule']}/{target['target_id']}"


_EVENT_TARGETS = Part(
    "targets",
    "aws_cloudwatch_event_target",
    ListCall("aws_cloudwatch_event_target", _arguments(event_bus_name="event_bus_name", rule="name")),
    lambda _, target: [Member(_target_id(target), target["target_id"])],
    {"aws_cloudwatch_event_target": lambda target: [_target_id(target)]},
)
_REGISTERED_TARGETS = _listed(
    "targets",
    "aws_lb_target_group_attachment",
    "{target_group_arn},{target_id}",
    "{target_id}",
    _arguments(target_group_arn="arn"),
    also={
        "aws_alb_target_group_attachment": ids("{target_group_arn},{target_id}"),
        "aws_autoscaling_attachment": ids("{lb_target_group_arn},*"),
        "aws_autoscaling_group": ids("{},*", "target_group_arns"),
        "aws_autoscaling_traffic_source_attachment": lambda attachment: [
            f"{source['identifier']},*" for source in attachment["traffic_source"]
        ],
        "aws_ecs_service": lambda service: [
            f"{balancer['target_group_arn']},*" for balancer in service["load_balancer"]
        ],
    },
    # Addresses are registered by ECS and by Kubernetes, as tasks and pods come and go.
    applies=lambda group: group["target_type"] != "ip",
    by_identity=True,
)
_ASSOCIATIONS = Part(
    "associations",
    "aws_route_table_association",
    ListCall("aws_route_table_association", _arguments(route_table_id="id"), with_attributes=True),
    lambda table, association: [
        Member(f"{associated}/{table['id']}", associated)
        for associated in (association.get("subnet_id"), association.get("gateway_id"))
        if associated
    ],
    {
        "aws_route_table_association": lambda association: [
            f"{association['subnet_id'] or association['gateway_id']}/{association['route_table_id']}"
        ]
    },
)
_DEFAULT_GROUP_RULES = Part(
    "default_security_group_ingress",
    "aws_vpc_security_group_ingress_rule",
    ListCall("aws_vpc_security_group_ingress_rule", _filter("group-id", "default_security_group_id")),
    lambda vpc, rule: [Member(rule["id"], rule["id"], aliases=(vpc["default_security_group_id"],))],
    {
        "aws_default_security_group": ids("{id}"),
        "aws_security_group_rule": lambda rule: [rule["security_group_rule_id"] or rule["security_group_id"]],
        "aws_vpc_security_group_ingress_rule": ids("{id}"),
    },
    applies=lambda vpc: vpc["default_security_group_id"],
    is_automatic=lambda rule: (
        rule["ip_protocol"] == "-1"
        and (rule["referenced_security_group_id"] or "").endswith(rule["security_group_id"])
    ),
)
_KEY_ALIASES = Part(
    "aliases",
    "aws_kms_alias",
    ListCall("aws_kms_alias", with_attributes=True),
    lambda key, alias: (
        [Member(alias["name"], _last_name(alias["name"]))]
        if alias.get("target_key_id") == key["key_id"]
        else []
    ),
    {"aws_kms_alias": ids("{name}")},
)
_SCALING_POLICY = "{service_namespace}/{resource_id}/{scalable_dimension}/{name}"
_SCALING_POLICIES = Part(
    "scaling_policies",
    "aws_appautoscaling_policy",
    ListCall("aws_appautoscaling_policy", _arguments(service_namespace="service_namespace")),
    lambda target, policy: (
        [Member(_SCALING_POLICY.format_map(policy), policy["name"])]
        if all(policy[name] == target[name] for name in ("resource_id", "scalable_dimension"))
        else []
    ),
    {"aws_appautoscaling_policy": ids(_SCALING_POLICY)},
)
_SERVICES = Part(
    "services",
    "aws_ecs_service",
    ListCall("aws_ecs_service", _arguments(cluster="name")),
    lambda cluster, service: [Member(f"{cluster['name']}/{service['name']}", service["name"])],
    {"aws_ecs_service": lambda service: [f"{_last_name(service['cluster'])}/{service['name']}"]},
)


def _stopped(type: str, status: str, id: str, link: str, running: str) -> Part:
    """A machine that was stopped. Adopting it writes a block that keeps it so."""
    return Part(
        "power",
        type,
        None,
        lambda machine, _: [Member(machine[id])] if machine.get(status) == "stopped" else [],
        {type: ids(f"{{{link}}}")},
        restore={"state": running},
    )


def _on_request(name: str, type: str, keys: str, arguments: Callable[[Plain], Plain], **more: Any) -> Part:
    """Imported by its identity, of which `keys` are the names that tell it from the others."""
    names = [f"{{{key}}}" for key in keys.split()]
    return _listed(
        name, type, ",".join(names), names[-1], arguments, by_identity=True, on_request=True, **more
    )


_METHOD = "rest_api_id resource_id http_method"
_OF_PATH = _arguments(rest_api_id="rest_api_id", resource_id="id")
_OF_METHOD = _arguments(rest_api_id="rest_api_id", resource_id="resource_id", http_method="http_method")
_OF_FILE_SYSTEM = _arguments(file_system_id="id")
_OF_MAIL = _arguments(organization_id="organization_id")

PARTS: dict[str, tuple[Part, ...]] = {
    "aws_api_gateway_integration": (
        _on_request(
            "responses", "aws_api_gateway_integration_response", f"{_METHOD} status_code", _OF_METHOD
        ),
    ),
    "aws_api_gateway_method": (
        _on_request("responses", "aws_api_gateway_method_response", f"{_METHOD} status_code", _OF_METHOD),
    ),
    "aws_api_gateway_resource": (
        _on_request("methods", "aws_api_gateway_method", _METHOD, _OF_PATH),
        _on_request("integrations", "aws_api_gateway_integration", _METHOD, _OF_PATH),
    ),
    "aws_api_gateway_rest_api": (
        _listed(
            "resources",
            "aws_api_gateway_resource",
            "{rest_api_id}/{id}",
            "{id}",
            _arguments(rest_api_id="id"),
            applies=lambda api: not api["body"],
            also={"aws_api_gateway_rest_api": ids("{id}/{root_resource_id}")},
            is_automatic=lambda resource: resource["path"] == "/",
        ),
    ),
    "aws_apigatewayv2_api": (
        _listed(
            "routes",
            "aws_apigatewayv2_route",
            "{api_id}/{id}",
            "{id}",
            _arguments(api_id="id"),
            applies=lambda api: not (api["body"] or api["target"]),
        ),
    ),
    "aws_appautoscaling_target": (_SCALING_POLICIES,),
    "aws_cloudwatch_event_bus": (
        _single(
            "policy",
            "aws_cloudwatch_event_bus_policy",
            "name",
            "event_bus_name",
            also={"aws_cloudwatch_event_permission": ids("{event_bus_name}")},
        ),
    ),
    "aws_cloudwatch_event_rule": (_EVENT_TARGETS,),
    "aws_cloudwatch_log_group": (
        _listed(
            "metric_filters",
            "aws_cloudwatch_log_metric_filter",
            "{log_group_name}:{name}",
            "{name}",
            _arguments(log_group_name="name"),
        ),
        _listed(
            "subscription_filters",
            "aws_cloudwatch_log_subscription_filter",
            "{log_group_name}|{name}",
            "{name}",
            _arguments(log_group_name="name"),
        ),
    ),
    "aws_cognito_user_pool": (
        _named(
            "clients",
            "aws_cognito_user_pool_client",
            DataCall("aws_cognito_user_pool_clients", _arguments(user_pool_id="id")),
            "client_ids",
            "{id}/{0}",
            "{user_pool_id}/{id}",
            "aws_cognito_managed_user_pool_client",
        ),
    ),
    "aws_config_config_rule": (
        _on_request(
            "remediation",
            "aws_config_remediation_configuration",
            "config_rule_name",
            lambda rule: {"config_rule_names": [rule["name"]]},
        ),
    ),
    "aws_db_instance": (
        _stopped("aws_rds_instance_state", "status", "identifier", "identifier", "available"),
    ),
    "aws_dynamodb_table": (_resource_policy("aws_dynamodb_resource_policy"),),
    "aws_ecr_repository": (
        _single("policy", "aws_ecr_repository_policy", "name", "repository"),
        _single("lifecycle_rules", "aws_ecr_lifecycle_policy", "name", "repository"),
    ),
    "aws_ecs_cluster": (_SERVICES,),
    "aws_efs_file_system": (
        _single("policy", "aws_efs_file_system_policy", "id", "file_system_id"),
        _named(
            "access_points",
            "aws_efs_access_point",
            DataCall("aws_efs_access_points", _OF_FILE_SYSTEM),
            "ids",
            "{0}",
            "{id}",
        ),
    ),
    "aws_eks_cluster": (
        _named(
            "node_groups",
            "aws_eks_node_group",
            DataCall("aws_eks_node_groups", _arguments(cluster_name="name")),
            "names",
            "{name}:{0}",
            "{cluster_name}:{node_group_name}",
        ),
    ),
    "aws_iam_group": (*_policies("group"), _GROUP_USERS),
    "aws_iam_user": (
        *_policies("user"),
        _USER_GROUPS,
        _ACCESS_KEYS,
        _single("console_password", "aws_iam_user_login_profile", "name", "user"),
    ),
    "aws_instance": (_stopped("aws_ec2_instance_state", "instance_state", "id", "instance_id", "running"),),
    "aws_kinesis_stream": (_resource_policy("aws_kinesis_resource_policy"),),
    "aws_kms_key": (_KEY_ALIASES,),
    "aws_lambda_alias": (_ALIAS_PERMISSIONS,),
    "aws_lambda_function": (
        _PERMISSIONS,
        _EVENT_SOURCES,
        _function_setting("url", "aws_lambda_function_url"),
        _function_setting("invoke_config", "aws_lambda_function_event_invoke_config"),
    ),
    "aws_lb": (
        _listed(
            "listeners",
            "aws_lb_listener",
            "{arn}",
            "{arn}",
            _arguments(load_balancer_arn="arn"),
            also={"aws_alb_listener": ids("{arn}")},
        ),
    ),
    "aws_lb_listener": (
        _listed(
            "rules",
            "aws_lb_listener_rule",
            "{arn}",
            "{arn}",
            _arguments(listener_arn="arn"),
            also={"aws_alb_listener_rule": ids("{arn}")},
            applies=lambda listener: listener["protocol"] in ("HTTP", "HTTPS"),
            is_automatic=lambda rule: not rule["condition"],
        ),
    ),
    "aws_lb_target_group": (_REGISTERED_TARGETS,),
    "aws_msk_cluster": (
        _on_request(
            "topics",
            "aws_msk_topic",
            "cluster_arn name",
            _arguments(cluster_arn="arn"),
            is_automatic=lambda topic: topic["name"].startswith("__"),
        ),
    ),
    "aws_route53_zone": (
        _RECORDS,
        _on_request(
            "vpc_authorizations",
            "aws_route53_vpc_association_authorization",
            "zone_id vpc_id",
            _arguments(zone_id="zone_id"),
            applies=lambda zone: zone["vpc"],
        ),
    ),
    "aws_route_table": (_ASSOCIATIONS,),
    "aws_s3_bucket": (
        _single(
            "notifications",
            "aws_s3_bucket_notification",
            "bucket",
            "bucket",
            lambda setting: any(
                setting[name] for name in ("eventbridge", "lambda_function", "queue", "topic")
            ),
        ),
        # A new bucket comes with both of these. Deleting either would leave it more open than it was made.
        _single(
            "public_access_block",
            "aws_s3_bucket_public_access_block",
            "bucket",
            "bucket",
            lambda setting: not all(setting[name] for name in _BLOCKS),
            restore=dict.fromkeys(_BLOCKS, True),
        ),
        _single(
            "ownership_controls",
            "aws_s3_bucket_ownership_controls",
            "bucket",
            "bucket",
            lambda setting: any(
                rule["object_ownership"] != "BucketOwnerEnforced" for rule in setting["rule"]
            ),
            restore={"rule": [{"object_ownership": "BucketOwnerEnforced"}]},
        ),
    ),
    "aws_s3files_file_system": (
        _on_request("access_points", "aws_s3files_access_point", "id", _OF_FILE_SYSTEM),
        _on_request("mount_targets", "aws_s3files_mount_target", "id", _OF_FILE_SYSTEM),
        _on_request("policy", "aws_s3files_file_system_policy", "file_system_id", _OF_FILE_SYSTEM),
    ),
    "aws_secretsmanager_secret": (
        _single(
            "rotation",
            "aws_secretsmanager_secret_rotation",
            "arn",
            "id",
            lambda rotation: rotation["rotation_enabled"],
        ),
    ),
    "aws_sns_topic": (_SUBSCRIPTIONS,),
    "aws_vpc": (
        _DEFAULT_GROUP_RULES,
        _listed(
            "internet_gateway",
            "aws_internet_gateway",
            "{id}",
            "{id}",
            _filter("attachment.vpc-id", "id"),
            # Only `aws_default_vpc` has this attribute, and that VPC comes with a gateway.
            applies=lambda vpc: "existing_default_vpc" not in vpc,
        ),
    ),
    "aws_workmail_organization": (
        _on_request("domains", "aws_workmail_domain", "organization_id domain_name", _OF_MAIL),
        _on_request("groups", "aws_workmail_group", "organization_id group_id", _OF_MAIL),
        _on_request("users", "aws_workmail_user", "organization_id user_id", _OF_MAIL),
    ),
}
