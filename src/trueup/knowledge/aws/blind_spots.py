"""What a person can change on an AWS object that none of the provider's calls will show."""

BLIND_SPOTS = {
    "aws_api_gateway_rest_api": ("added stages and deployments",),
    "aws_apigatewayv2_api": ("added stages and integrations",),
    "aws_autoscaling_group": ("added scaling policies, schedules and hooks",),
    "aws_cloudwatch_metric_alarm": ("a state that was set by hand",),
    "aws_cognito_user_pool": ("its users and groups",),
    "aws_db_instance": ("its password", "shared snapshots"),
    "aws_dynamodb_table": ("its items",),
    "aws_ecr_repository": ("its images",),
    "aws_eks_cluster": ("added access entries and add-ons",),
    "aws_elasticache_replication_group": ("its auth token",),
    "aws_iam_instance_profile": ("other profiles that were given its role",),
    "aws_iam_user": (
        "a changed password",
        "MFA devices and SSH keys",
        "its place in an unmanaged group with no attached policy",
    ),
    "aws_instance": ("whatever was done inside it",),
    "aws_kms_key": ("added grants",),
    "aws_lambda_function": ("added aliases", "provisioned concurrency"),
    "aws_lb": ("a web ACL that was attached",),
    "aws_lb_listener": ("added certificates",),
    "aws_lb_target_group": ("targets that were registered by IP address",),
    "aws_rds_cluster": ("its password", "shared snapshots", "its being stopped"),
    "aws_s3_bucket": (
        "its objects",
        "added inventory, metrics and tiering settings",
        "the removal of a public access block that no resource manages",
    ),
    "aws_sns_topic": ("subscriptions that are not yet confirmed",),
    "aws_vpc": (
        "added flow logs and CIDR blocks",
        "its main route table and default ACL unless they are managed",
    ),
}
