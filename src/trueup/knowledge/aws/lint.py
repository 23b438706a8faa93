"""What lint knows about AWS's resource types. `trueup.knowledge.lint` explains each table."""

from trueup.knowledge.model import Need

NAMED_BY = {
    "aws_db_instance": "identifier",
    "aws_elasticache_cluster": "cluster_id",
    "aws_key_pair": "key_name",
    "aws_lambda_function": "function_name",
    "aws_rds_cluster": "cluster_identifier",
    "aws_s3_bucket": "bucket",
}

CALLED = {
    "aws_cloudwatch_event_rule": ("rule",),
    "aws_cloudwatch_log_group": ("log_group", "awslogs_group"),
    "aws_db_option_group": ("option_group",),
    "aws_db_parameter_group": ("parameter_group",),
    "aws_elasticache_parameter_group": ("parameter_group",),
    "aws_elasticache_subnet_group": ("subnet_group",),
    "aws_iam_group": ("group",),
    "aws_key_pair": ("key",),
}

ARNS = {
    "aws_cloudwatch_event_rule": ("events", "rule/"),
    "aws_cloudwatch_log_group": ("logs", "log-group:"),
    "aws_dynamodb_table": ("dynamodb", "table/"),
    "aws_ecr_repository": ("ecr", "repository/"),
    "aws_ecs_cluster": ("ecs", "cluster/"),
    "aws_eks_cluster": ("eks", "cluster/"),
    "aws_iam_group": ("iam", "group/"),
    "aws_iam_instance_profile": ("iam", "instance-profile/"),
    "aws_iam_policy": ("iam", "policy/"),
    "aws_iam_role": ("iam", "role/"),
    "aws_iam_user": ("iam", "user/"),
    "aws_kinesis_stream": ("kinesis", "stream/"),
    "aws_lambda_function": ("lambda", "function:"),
    "aws_s3_bucket": ("s3", ""),
    "aws_sfn_state_machine": ("states", "stateMachine:"),
    "aws_sns_topic": ("sns", ""),
    "aws_sqs_queue": ("sqs", ""),
}


_POLICIES = ("aws_iam_role_policy", "aws_iam_role_policy_attachment", "aws_iam_policy_attachment")
_NO_RIGHTS = "it may start before its role has the permissions, and outlive them in a destroy"

NEEDS = (
    Need("aws_lambda_function", "role", "aws_iam_role", _POLICIES, _NO_RIGHTS),
    Need("aws_eks_cluster", "role_arn", "aws_iam_role", _POLICIES, _NO_RIGHTS),
    Need("aws_eks_node_group", "node_role_arn", "aws_iam_role", _POLICIES, _NO_RIGHTS),
    Need("aws_ecs_service", "iam_role", "aws_iam_role", _POLICIES, _NO_RIGHTS),
    Need("aws_batch_compute_environment", "service_role", "aws_iam_role", _POLICIES, _NO_RIGHTS),
    Need(
        "aws_nat_gateway",
        "subnet_id",
        "aws_vpc",
        ("aws_internet_gateway", "aws_internet_gateway_attachment"),
        "it fails if it is created before the VPC has an internet gateway",
        through=("aws_subnet",),
        unless=("connectivity_type", "private"),
    ),
    Need(
        "aws_ecs_service",
        "target_group_arn",
        "aws_lb_target_group",
        ("aws_lb_listener", "aws_lb_listener_rule"),
        "ECS refuses a target group that no load balancer uses yet",
        one_will_do=True,
    ),
    Need(
        "aws_s3_bucket_notification",
        "lambda_function_arn",
        "aws_lambda_function",
        ("aws_lambda_permission",),
        "S3 refuses a function that it may not invoke yet",
        one_will_do=True,
    ),
    Need(
        "aws_s3_bucket_acl",
        "bucket",
        "aws_s3_bucket",
        ("aws_s3_bucket_ownership_controls",),
        "S3 refuses an ACL until the bucket's ownership controls allow ACLs",
    ),
    Need(
        "aws_s3_bucket_replication_configuration",
        "bucket",
        "aws_s3_bucket",
        ("aws_s3_bucket_versioning",),
        "S3 refuses replication until versioning is on",
    ),
    Need(
        "aws_api_gateway_deployment",
        "rest_api_id",
        "aws_api_gateway_rest_api",
        ("aws_api_gateway_integration",),
        "the API may be deployed before its methods have integrations",
    ),
)

JOINED_BY = frozenset(
    ["role", "roles", "vpc_id", "target_group_arn", "function_name", "bucket", "rest_api_id"]
)
