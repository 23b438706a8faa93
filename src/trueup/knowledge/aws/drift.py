"""What is known about the AWS provider."""

import re

from trueup.knowledge.aws.blind_spots import BLIND_SPOTS
from trueup.knowledge.aws.hazards import HAZARDS
from trueup.knowledge.aws.parts import PARTS
from trueup.knowledge.aws.policy_document import POLICY_DOCUMENT
from trueup.knowledge.aws.searches import SEARCHES
from trueup.knowledge.aws.siblings import FILLED
from trueup.knowledge.model import Knowledge, Location, Plain, Telltale

_ARN = re.compile(r"arn:[^:]*:[^:]*:([^:]*):([0-9]{12})?")
_SERVICES_RULE = re.compile(r"\w+ManagedRule|StepFunctionsGetEvents|DO-NOT-DELETE-")


def _place(attributes: Plain) -> Location:
    arn = _ARN.match(str(attributes.get("arn")))
    region, account = arn.groups() if arn else ("", "")
    parts = {"account": account, "region": region or attributes.get("region")}
    return {part: name for part, name in parts.items() if name and isinstance(name, str)}


AWS = Knowledge(
    filled=FILLED,
    hazards=HAZARDS,
    parts=PARTS,
    searches=SEARCHES,
    blind_spots=BLIND_SPOTS,
    place=_place,
    id_in_region="{id}@{region}",
    echoes={
        "*": {"tags_all": "tags"},
        "aws_autoscaling_group": {"availability_zones": "vpc_zone_identifier"},
        "aws_cloudwatch_event_rule": {"is_enabled": "state"},
        "aws_eip": {"network_interface": "instance"},
        "aws_instance": {
            "cpu_options": "instance_type",
            "credit_specification": "instance_type",
            "security_groups": "vpc_security_group_ids",
        },
        "aws_kms_key": {"rotation_period_in_days": "enable_key_rotation"},
        "aws_ssm_parameter": {"insecure_value": "value"},
    },
    telltales={
        "aws_ssm_parameter": Telltale(
            reason="was overwritten, and its write-only value can't be compared",
            counter=("version",),
            rewrite=("value_wo_version",),
            applies=lambda parameter: parameter.get("value_wo_version"),
        )
    },
    volatile=(
        "*.region",
        "aws_db_instance.availability_zone",
        "aws_default_network_acl.subnet_ids",
        "aws_instance.network_interface",
        "aws_network_interface.attachment",
        "aws_dynamodb_table.warm_throughput*",
    ),
    consequences={"aws_dynamodb_table.point_in_time_recovery*.enabled": ("*.recovery_period_in_days",)},
    renderings={"aws_iam_policy_document": POLICY_DOCUMENT},
    picked=(
        "aws_instance.ipv6_address*",
        "aws_instance.private_ip",
        "aws_network_interface.private_ip*",
        "aws_lambda_function.s3_object_version",
        "aws_launch_template.default_version",
        "aws_secretsmanager_secret_version.version_stages",
    ),
    unread={
        "aws_cloudwatch_log_metric_filter": (("metric_transformation", 0, "unit"),),
        # A new length would replace the profile, and with it the password.
        "aws_iam_user_login_profile": (("password_length",),),
        "aws_sns_topic_subscription": (("confirmation_timeout_in_minutes",), ("endpoint_auto_confirms",)),
    },
    delegated=(
        "aws_autoscaling_group.desired_capacity",
        "aws_dynamodb_table.*_capacity",
        "aws_ecs_service.desired_count",
        "aws_ecs_service.task_definition",
        "aws_eks_node_group.*.desired_size",
        "aws_secretsmanager_secret_version.version_stages",
        '*.tags*"AmazonECSManaged"*',
        '*.tags*"karpenter.sh/*',
        '*.tags*"kubernetes.io/*',
        '*.tags*"map-migrated"*',
    ),
    listed=(
        "aws_cloudfront_distribution",
        "aws_cloudwatch_event_rule",
        "aws_cloudwatch_log_group",
        "aws_cloudwatch_metric_alarm",
        "aws_dynamodb_table",
        "aws_ecr_repository",
        "aws_eip",
        "aws_eks_cluster",
        "aws_iam_policy",
        "aws_iam_role",
        "aws_iam_user",
        "aws_instance",
        "aws_kms_alias",
        "aws_kms_key",
        "aws_lambda_function",
        "aws_lb",
        "aws_lb_target_group",
        "aws_nat_gateway",
        "aws_route53_zone",
        "aws_route_table",
        "aws_s3_bucket",
        "aws_secretsmanager_secret",
        "aws_security_group",
        "aws_sns_topic",
        "aws_sqs_queue",
        "aws_ssm_parameter",
        "aws_subnet",
        "aws_vpc",
    ),
    unlisted=(
        "aws_ecr_repository_policy",
        "aws_iam_*_policy_attachment",
        "aws_iam_access_key",
        "aws_internet_gateway",
        "aws_s3_bucket_*",
        "aws_sns_topic_policy",
        "aws_sqs_queue_policy",
        "aws_vpc_endpoint_route_table_association",
        "aws_vpc_security_group_*_rule",
    ),
    # The provider hands the limit to S3, which refuses a higher one. SQS stops at 1,000 without a word.
    list_limits={"aws_s3_bucket": 10_000, "aws_s3_directory_bucket": 1_000, "aws_sqs_queue": 1_000},
    aliases={
        "aws_alb": "aws_lb",
        "aws_alb_listener": "aws_lb_listener",
        "aws_alb_target_group": "aws_lb_target_group",
        "aws_default_route_table": "aws_route_table",
        "aws_default_security_group": "aws_security_group",
        "aws_default_subnet": "aws_subnet",
        "aws_default_vpc": "aws_vpc",
        "aws_iam_service_linked_role": "aws_iam_role",
        "aws_kms_external_key": "aws_kms_key",
        "aws_kms_replica_key": "aws_kms_key",
    },
    owns={
        "aws_db_instance": ("master_user_secret.secret_arn",),
        "aws_eks_cluster": ("vpc_config.cluster_security_group_id",),
        "aws_eks_node_group": ("resources.remote_access_security_group_id",),
        "aws_lambda_function": ("logging_config.log_group",),
        "aws_rds_cluster": ("master_user_secret.secret_arn",),
        "aws_spot_instance_request": ("spot_instance_id",),
        "aws_vpc": ("default_route_table_id", "default_security_group_id", "main_route_table_id"),
    },
    automatic={
        "aws_cloudwatch_event_rule": lambda rule: bool(_SERVICES_RULE.match(rule["name"])),
        "aws_config_config_rule": lambda rule: rule["name"].startswith(("securityhub-", "OrgConfigRule-")),
        "aws_glue_catalog": lambda catalog: catalog["name"].isdigit(),
        "aws_launch_template": lambda template: "eks:nodegroup-name" in (template["tags"] or ()),
        "aws_ssm_document": lambda document: document["owner"] == "Amazon",
        "aws_cloudwatch_log_group": lambda group: group["name"].startswith(("/aws/rds/", "RDSOSMetrics")),
        "aws_cloudwatch_metric_alarm": lambda alarm: alarm["alarm_name"].startswith("TargetTracking-"),
        "aws_db_subnet_group": lambda group: group["name"] == "default",
        "aws_iam_role": lambda role: role["path"].startswith(("/aws-service-role/", "/aws-reserved/")),
        "aws_kms_alias": lambda alias: alias["name"].startswith("alias/aws/"),
        "aws_route53_resolver_rule": lambda rule: rule["id"].startswith("rslvr-autodefined-"),
        "aws_route53_resolver_rule_association": lambda link: link["id"].startswith("rslvr-autodefined-"),
        # Stand-ins for S3 answer this list with their ordinary buckets.
        "aws_s3_directory_bucket": lambda bucket: not bucket["bucket"].endswith("--x-s3"),
        "aws_security_group": lambda group: group["name"] == "default",
    },
    automatic_lists={
        "aws_route_table": {"filter": [{"name": "association.main", "values": ["true"]}]},
    },
)
