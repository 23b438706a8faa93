"""Hand changes on AWS, made with boto3."""

import io
import json
import threading
import zipfile
from functools import cache

import boto3
import jmespath
from botocore.exceptions import ClientError

from benchmarks.drift.change import Change, StepFailed, added, created, deleted, edited, in_turn

_making_a_client = threading.Lock()


@cache
def _client(service, endpoint):
    with _making_a_client:
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        return boto3.client(service, "us-east-1", endpoint_url=endpoint, **keys)


def aws(call, query="@", **parameters):
    """A step that makes one call, such as "ec2.create_tags". A parameter may be a step that finds an ID."""

    def run(variables):
        service, operation = call.split(".")
        client = _client(service, variables["AWS_ENDPOINT_URL"])
        try:
            reply = getattr(client, operation)(**_looked_up(parameters, variables))
        except ClientError as error:
            raise StepFailed(str(error)) from error
        return jmespath.search(query, reply)

    return run


def _looked_up(value, variables):
    if isinstance(value, dict):
        return {key: _looked_up(member, variables) for key, member in value.items()}
    if isinstance(value, list):
        return [_looked_up(member, variables) for member in value]
    return value(variables) if callable(value) else value


def named(call, query, name):
    return aws(f"ec2.describe_{call}", query, Filters=[{"Name": "tag:Name", "Values": [f"prod{name}"]}])


def machine(name, query="InstanceId"):
    return named(
        "instances", f"Reservations[].Instances[] | [?State.Name!='terminated'] | [0].{query}", f"-{name}"
    )


def route_table(name, query="RouteTableId"):
    return named("route_tables", f"RouteTables[0].{query}", f"-{name}")


def group(name, query="GroupId"):
    filters = [{"Name": "group-name", "Values": [name]}, {"Name": "vpc-id", "Values": [VPC_ID]}]
    return aws("ec2.describe_security_groups", f"SecurityGroups[0].{query}", Filters=filters)


def rule(action, name, port, cidr):
    """The step that authorizes or revokes a rule, and the probe for it."""
    permission = {"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "IpRanges": [{"CidrIp": cidr}]}
    verb, direction = action.split()
    rules = "IpPermissions" if direction == "ingress" else "IpPermissionsEgress"
    return (
        aws(f"ec2.{verb}_security_group_{direction}", GroupId=group(name), IpPermissions=[permission]),
        group(name, f"{rules}[?FromPort==`{port}`].IpRanges[] | [?CidrIp=='{cidr}'].CidrIp"),
    )


def policy(action, **more):
    statement = {"Effect": "Allow", "Action": action, **(more or {"Resource": "*"})}
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


def pair(service, write, read, query, identity, **values):
    """The step that writes `values` to an object, and the probe that reads `query` of it."""
    return aws(f"{service}.{write}", **identity, **values), aws(f"{service}.{read}", query, **identity)


def function(name, query, **values):
    calls = "lambda", "update_function_configuration", "get_function_configuration"
    return pair(*calls, query, {"FunctionName": f"prod-{name}"}, **values)


def record(action, host, kind, ttl, value):
    name = f"{host}.prod.example.com."
    record_set = {"Name": name, "Type": kind, "TTL": ttl, "ResourceRecords": [{"Value": value}]}
    batch = {"Changes": [{"Action": action, "ResourceRecordSet": record_set}]}
    query = f"ResourceRecordSets[?Name=='{name}'].[TTL, ResourceRecords]"
    calls = "route53", "change_resource_record_sets", "list_resource_record_sets"
    return pair(*calls, query, {"HostedZoneId": ZONE_ID}, ChangeBatch=batch)


def alarm(name, query):
    return aws("cloudwatch.describe_alarms", f"MetricAlarms[].{query}", AlarmNames=[f"prod-{name}-errors"])


def log_group(name, query):
    return aws(
        "logs.describe_log_groups", f"logGroups[].{query}", logGroupNamePrefix=f"/services/prod-{name}"
    )


def workers(query):
    return aws(
        "autoscaling.describe_auto_scaling_groups",
        f"AutoScalingGroups[0].{query}",
        AutoScalingGroupNames=["prod-workers"],
    )


def subscriptions(ending, query="Protocol"):
    return aws(
        "sns.list_subscriptions_by_topic",
        f"Subscriptions[?ends_with(Endpoint, '{ending}')].{query} | [0]",
        TopicArn=TOPIC,
    )


def hotfix():
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w") as archive:
        archive.writestr("handler.py", "def handle(event, context):\n    return None\n")
    return package.getvalue()


def service(name, resource):
    return f'module.services.module.service["{name}"].{resource}'


def bucket(name, part=""):
    return f'{BASE}.module.bucket["{name}"].aws_s3_bucket{part}.this[0]'


BASE = "module.foundation"
VPC = f"{BASE}.module.vpc"
WORKERS = "module.services.aws_autoscaling_group.workers"
CI, BACKUP = (f'{BASE}.aws_iam_user.robot["{name}"]' for name in ("ci", "backup"))
ACCOUNT = "123456789012"
TOPIC = f"arn:aws:sns:us-east-1:{ACCOUNT}:prod-alerts"
BREAK_GLASS, WRITE_LOGS = (
    f"arn:aws:iam::{ACCOUNT}:policy/prod-{name}" for name in ("break-glass", "write-logs")
)
STRANGER = {"AWS": "arn:aws:iam::999999999999:root"}
VPC_ID = named("vpcs", "Vpcs[0].VpcId", "")
ZONE_ID = aws("route53.list_hosted_zones", "HostedZones[?Name=='prod.example.com.'].Id | [0]")
KEY_ID = aws("kms.list_aliases", "Aliases[?AliasName=='alias/prod-data'].TargetKeyId | [0]")
GATEWAY_ID = named("internet_gateways", "InternetGateways[0].InternetGatewayId", "")
TARGET_GROUP = aws("elbv2.describe_target_groups", "TargetGroups[0].TargetGroupArn", Names=["prod-web"])

NETWORK = [
    Change(
        "open SSH to the world",
        added(f"{BASE}.aws_security_group.bastion", "0.0.0.0/0"),
        *rule("authorize ingress", "prod-bastion", 22, "0.0.0.0/0"),
    ),
    Change(
        "close port 80",
        edited(f"{BASE}.aws_security_group.edge", "ingress"),
        *rule("revoke ingress", "prod-edge", 80, "0.0.0.0/0"),
    ),
    Change(
        "allow egress to a vendor",
        added(f"{BASE}.aws_security_group.edge", "203.0.113.0/26"),
        *rule("authorize egress", "prod-edge", 443, "203.0.113.0/26"),
    ),
    Change(
        "let a laptop reach the database",
        added(f"{BASE}.aws_security_group.database", "198.51.100.7/32"),
        *rule("authorize ingress", "prod-database", 5432, "198.51.100.7/32"),
    ),
    Change(
        "take one of two ranges from a rule",
        edited(
            f"{BASE}.aws_security_group_rule.database_from_office",
            "cidr_blocks",
            also=[f"{BASE}.aws_security_group.database"],
        ),
        *rule("revoke ingress", "prod-database", 5432, "192.0.2.128/25"),
    ),
    Change(
        "delete a service's rule",
        deleted(
            service("worker", "aws_vpc_security_group_ingress_rule.database"),
            also=[f"{BASE}.aws_security_group.database"],
        ),
        *rule("revoke ingress", "prod-database", 6002, "10.0.0.0/8"),
    ),
    Change(
        "open the default group",
        added(f"{VPC}.aws_default_security_group.this[0]", "198.51.100.64/26"),
        *rule("authorize ingress", "default", 3389, "198.51.100.64/26"),
    ),
    Change(
        "block an address in the network ACL",
        added(f"{VPC}.aws_default_network_acl.this[0]", "203.0.113.99/32"),
        aws(
            "ec2.create_network_acl_entry",
            NetworkAclId=named("network_acls", "NetworkAcls[0].NetworkAclId", "-default"),
            RuleNumber=10,
            Protocol="-1",
            RuleAction="deny",
            Egress=False,
            CidrBlock="203.0.113.99/32",
        ),
        named("network_acls", "NetworkAcls[0].Entries[?RuleNumber==`10`].CidrBlock", "-default"),
    ),
    Change(
        "add a route",
        added(f"{VPC}.aws_route_table.private[0]", "203.0.113.128/25"),
        aws(
            "ec2.create_route",
            RouteTableId=route_table("private-us-east-1a"),
            DestinationCidrBlock="203.0.113.128/25",
            GatewayId=GATEWAY_ID,
        ),
        route_table("private-us-east-1a", "Routes[].DestinationCidrBlock"),
    ),
    Change(
        "delete the default route",
        deleted(f"{VPC}.aws_route.public_internet_gateway[0]", also=[f"{VPC}.aws_route_table.public[0]"]),
        aws("ec2.delete_route", RouteTableId=route_table("public"), DestinationCidrBlock="0.0.0.0/0"),
        route_table("public", "Routes[?DestinationCidrBlock=='0.0.0.0/0'].GatewayId"),
    ),
    Change(
        "detach a subnet from its route table",
        deleted(f"{VPC}.aws_route_table_association.private[1]"),
        aws(
            "ec2.disassociate_route_table",
            AssociationId=route_table("private-us-east-1b", "Associations[0].RouteTableAssociationId"),
        ),
        route_table("private-us-east-1b", "Associations[].SubnetId"),
    ),
    Change(
        "give a subnet public addresses",
        edited(f"{VPC}.aws_subnet.public[0]", "map_public_ip_on_launch"),
        aws(
            "ec2.modify_subnet_attribute",
            SubnetId=named("subnets", "Subnets[0].SubnetId", "-public-us-east-1a"),
            MapPublicIpOnLaunch={"Value": True},
        ),
        named("subnets", "Subnets[0].MapPublicIpOnLaunch", "-public-us-east-1a"),
    ),
    Change(
        "tag the VPC",
        edited(f"{VPC}.aws_vpc.this[0]", "tags", "tags_all"),
        aws("ec2.create_tags", Resources=[VPC_ID], Tags=[{"Key": "Incident", "Value": "open"}]),
        named("vpcs", "Vpcs[0].Tags[?Key=='Incident']", ""),
    ),
    Change(
        "create a security group",
        created("aws_security_group", "debugging"),
        aws("ec2.create_security_group", GroupName="debugging", Description="temporary", VpcId=VPC_ID),
        group("debugging", "GroupName"),
    ),
    Change(
        "fail a name over",
        edited(service("api", "aws_route53_record.this"), "records"),
        *record("UPSERT", "api", "CNAME", 300, "standby.example.com"),
    ),
    Change(
        "lower a record's TTL",
        edited(service("billing", "aws_route53_record.this"), "ttl"),
        *record("UPSERT", "billing", "CNAME", 30, "edge.example.com"),
    ),
    Change(
        "delete a record",
        deleted(service("worker", "aws_route53_record.this")),
        *record("DELETE", "worker", "CNAME", 300, "edge.example.com"),
    ),
    Change(
        "add a record",
        added(f"{BASE}.aws_route53_zone.main", "status.prod.example.com"),
        *record("CREATE", "status", "A", 60, "192.0.2.10"),
    ),
    Change(
        "change a health check's path",
        edited("module.services.aws_lb_target_group.web", "health_check"),
        aws("elbv2.modify_target_group", TargetGroupArn=TARGET_GROUP, HealthCheckPath="/"),
        aws("elbv2.describe_target_groups", "TargetGroups[0].HealthCheckPath", Names=["prod-web"]),
    ),
]

COMPUTE = [
    Change(
        "stop an instance",
        edited(f'{BASE}.aws_instance.machine["runner"]', "instance_state", "power"),
        aws("ec2.stop_instances", InstanceIds=[machine("runner")]),
        machine("runner", "State.Name"),
    ),
    Change(
        "resize an instance",
        edited(f'{BASE}.aws_instance.machine["reports"]', "instance_type"),
        in_turn(
            aws("ec2.stop_instances", InstanceIds=[machine("reports")]),
            aws(
                "ec2.modify_instance_attribute",
                InstanceId=machine("reports"),
                InstanceType={"Value": "m5.2xlarge"},
            ),
            aws("ec2.start_instances", InstanceIds=[machine("reports")]),
        ),
        machine("reports", "InstanceType"),
    ),
    Change(
        # A revert of this needs corrected_moto.py.
        "put an instance in another group",
        edited(f'{BASE}.aws_instance.machine["bastion"]', "vpc_security_group_ids"),
        aws(
            "ec2.modify_instance_attribute",
            InstanceId=machine("bastion"),
            Groups=[group("prod-bastion"), group("prod-edge")],
        ),
        machine("bastion", "SecurityGroups[?GroupName=='prod-edge'].GroupName"),
    ),
    Change(
        "grow a volume",
        edited(f"{BASE}.aws_ebs_volume.scratch", "size"),
        aws("ec2.modify_volume", VolumeId=named("volumes", "Volumes[0].VolumeId", "-scratch"), Size=100),
        named("volumes", "Volumes[0].Size", "-scratch"),
    ),
    Change(
        "scale an autoscaling group",
        edited(WORKERS, "desired_capacity"),
        aws("autoscaling.set_desired_capacity", AutoScalingGroupName="prod-workers", DesiredCapacity=3),
        workers("DesiredCapacity"),
    ),
    Change(
        "raise an autoscaling group's maximum",
        edited(WORKERS, "max_size"),
        aws("autoscaling.update_auto_scaling_group", AutoScalingGroupName="prod-workers", MaxSize=20),
        workers("MaxSize"),
    ),
    Change(
        "suspend health checks",
        edited(WORKERS, "suspended_processes"),
        aws(
            "autoscaling.suspend_processes",
            AutoScalingGroupName="prod-workers",
            ScalingProcesses=["HealthCheck"],
        ),
        workers("SuspendedProcesses[].ProcessName"),
    ),
    Change(
        "add a launch template version",
        edited("module.services.aws_launch_template.workers", "instance_type", "latest_version"),
        aws(
            "ec2.create_launch_template_version",
            LaunchTemplateName="prod-workers",
            LaunchTemplateData={"ImageId": "ami-12c6146b", "InstanceType": "c5.xlarge"},
        ),
        aws(
            "ec2.describe_launch_template_versions",
            "LaunchTemplateVersions[-1].LaunchTemplateData.InstanceType",
            LaunchTemplateName="prod-workers",
        ),
    ),
    Change(
        "give a function more memory",
        edited(service("api", "aws_lambda_function.this"), "memory_size"),
        *function("api", "MemorySize", MemorySize=2048),
    ),
    Change(
        "raise a function's timeout",
        edited(service("billing", "aws_lambda_function.this"), "timeout"),
        *function("billing", "Timeout", Timeout=120),
    ),
    Change(
        "turn on a function's debug log",
        edited(service("api", "aws_lambda_function.this"), "environment"),
        *function(
            "api", "Environment", Environment={"Variables": {"LOG_LEVEL": "debug", "TABLE": "prod-api"}}
        ),
    ),
    Change(
        # On call it would be to zero, which moto stores and doesn't show.
        "throttle a function",
        edited(service("billing", "aws_lambda_function.this"), "reserved_concurrent_executions"),
        *pair(
            "lambda",
            "put_function_concurrency",
            "get_function",
            "Concurrency.ReservedConcurrentExecutions",
            {"FunctionName": "prod-billing"},
            ReservedConcurrentExecutions=1,
        ),
    ),
    Change(
        "upload a hotfix to a function",
        edited(service("worker", "aws_lambda_function.this"), "code_sha256", "source_code_hash"),
        *pair(
            "lambda",
            "update_function_code",
            "get_function_configuration",
            "CodeSha256",
            {"FunctionName": "prod-worker"},
            ZipFile=hotfix(),
        ),
    ),
    Change(
        "let another account call a function",
        added(service("api", "aws_lambda_function.this"), "vendor-invoke"),
        aws(
            "lambda.add_permission",
            FunctionName="prod-api",
            StatementId="vendor-invoke",
            Action="lambda:InvokeFunction",
            Principal="999999999999",
        ),
        aws("lambda.get_policy", "contains(Policy, 'vendor-invoke') || null", FunctionName="prod-api"),
    ),
    Change(
        "make image tags mutable",
        edited(service("api", "aws_ecr_repository.this"), "image_tag_mutability"),
        aws("ecr.put_image_tag_mutability", repositoryName="prod-api", imageTagMutability="MUTABLE"),
        aws("ecr.describe_repositories", "repositories[0].imageTagMutability", repositoryNames=["prod-api"]),
    ),
    Change(
        "share a repository",
        added(
            service("billing", "aws_ecr_repository.this"), "aws_ecr_repository_policy", "ecr:BatchGetImage"
        ),
        *pair(
            "ecr",
            "set_repository_policy",
            "get_repository_policy",
            "policyText",
            {"repositoryName": "prod-billing"},
            policyText=policy("ecr:BatchGetImage", Principal=STRANGER),
        ),
    ),
]

ACCESS = [
    Change(
        "attach an admin policy to a role",
        added(service("api", "aws_iam_role.this"), "prod-break-glass"),
        *pair(
            "iam",
            "attach_role_policy",
            "list_attached_role_policies",
            "AttachedPolicies[?PolicyName=='prod-break-glass']",
            {"RoleName": "prod-api"},
            PolicyArn=BREAK_GLASS,
        ),
    ),
    Change(
        "detach a role's policy",
        deleted(
            service("billing", "aws_iam_role_policy_attachment.logs"),
            also=[service("billing", "aws_iam_role.this")],
        ),
        *pair(
            "iam",
            "detach_role_policy",
            "list_attached_role_policies",
            "AttachedPolicies",
            {"RoleName": "prod-billing"},
            PolicyArn=WRITE_LOGS,
        ),
    ),
    Change(
        "add an inline policy to a role",
        added(f"{BASE}.aws_iam_role.deploy", "unblock-deploy"),
        *pair(
            "iam",
            "put_role_policy",
            "get_role_policy",
            "PolicyName",
            {"RoleName": "prod-deploy", "PolicyName": "unblock-deploy"},
            PolicyDocument=policy("s3:*"),
        ),
    ),
    Change(
        "widen an inline policy",
        edited(
            service("worker", "aws_iam_role_policy.table"),
            "policy",
            also=[service("worker", "aws_iam_role.this")],
        ),
        *pair(
            "iam",
            "put_role_policy",
            "get_role_policy",
            "PolicyDocument.Statement[0].Resource",
            {"RoleName": "prod-worker", "PolicyName": "table"},
            PolicyDocument=policy("dynamodb:*"),
        ),
    ),
    Change(
        "trust another account",
        edited(f"{BASE}.aws_iam_role.deploy", "assume_role_policy"),
        *pair(
            "iam",
            "update_assume_role_policy",
            "get_role",
            "Role.AssumeRolePolicyDocument.Statement[].Principal",
            {"RoleName": "prod-deploy"},
            PolicyDocument=policy("sts:AssumeRole", Principal=STRANGER),
        ),
    ),
    Change(
        "lengthen a role's sessions",
        edited(service("billing", "aws_iam_role.this"), "max_session_duration"),
        *pair(
            "iam",
            "update_role",
            "get_role",
            "Role.MaxSessionDuration",
            {"RoleName": "prod-billing"},
            MaxSessionDuration=43200,
        ),
    ),
    Change(
        "publish a wider policy version",
        edited(f"{BASE}.aws_iam_policy.write_logs", "policy"),
        aws(
            "iam.create_policy_version",
            PolicyArn=WRITE_LOGS,
            PolicyDocument=policy("logs:*"),
            SetAsDefault=True,
        ),
        aws(
            "iam.get_policy_version",
            "PolicyVersion.Document.Statement[0].Action == 'logs:*'",
            PolicyArn=WRITE_LOGS,
            VersionId=aws("iam.get_policy", "Policy.DefaultVersionId", PolicyArn=WRITE_LOGS),
        ),
    ),
    Change(
        "attach an admin policy to a user",
        added(CI, "prod-break-glass"),
        *pair(
            "iam",
            "attach_user_policy",
            "list_attached_user_policies",
            "AttachedPolicies",
            {"UserName": "prod-ci"},
            PolicyArn=BREAK_GLASS,
        ),
    ),
    Change(
        "add an inline policy to a user",
        added(BACKUP, "restore-now"),
        *pair(
            "iam",
            "put_user_policy",
            "get_user_policy",
            "PolicyName",
            {"UserName": "prod-backup", "PolicyName": "restore-now"},
            PolicyDocument=policy("kms:*"),
        ),
    ),
    Change(
        "create an access key",
        added(CI, "aws_iam_access_key", "AKIA"),
        *pair(
            "iam",
            "create_access_key",
            "list_access_keys",
            "AccessKeyMetadata[].Status",
            {"UserName": "prod-ci"},
        ),
    ),
    Change(
        "deactivate an access key",
        edited(f"{BASE}.aws_iam_access_key.backup", "status"),
        *pair(
            "iam",
            "update_access_key",
            "list_access_keys",
            "AccessKeyMetadata[].Status",
            {"UserName": "prod-backup"},
            Status="Inactive",
            AccessKeyId=aws(
                "iam.list_access_keys", "AccessKeyMetadata[0].AccessKeyId", UserName="prod-backup"
            ),
        ),
    ),
    Change(
        "give a robot a console password",
        added(BACKUP, "login_profile"),
        *pair(
            "iam",
            "create_login_profile",
            "get_login_profile",
            "LoginProfile.UserName",
            {"UserName": "prod-backup"},
            Password="Set-by-hand-1",
        ),
    ),
    Change(
        "add a user to the admins",
        added(f'{BASE}.aws_iam_group.team["admins"]', "prod-backup"),
        *pair(
            "iam",
            "add_user_to_group",
            "get_group",
            "Users[].UserName",
            {"GroupName": "prod-admins"},
            UserName="prod-backup",
        ),
    ),
    Change(
        "take a user out of a group",
        edited(f"{BASE}.aws_iam_user_group_membership.ci", "groups"),
        *pair(
            "iam",
            "remove_user_from_group",
            "get_group",
            "Users[].UserName",
            {"GroupName": "prod-deployers"},
            UserName="prod-ci",
        ),
    ),
    Change(
        "attach an admin policy to a group",
        added(f'{BASE}.aws_iam_group.team["deployers"]', "prod-break-glass"),
        *pair(
            "iam",
            "attach_group_policy",
            "list_attached_group_policies",
            "AttachedPolicies",
            {"GroupName": "prod-deployers"},
            PolicyArn=BREAK_GLASS,
        ),
    ),
    Change(
        "create a user",
        created("aws_iam_user", "contractor"),
        *pair("iam", "create_user", "get_user", "User.UserName", {"UserName": "contractor"}),
    ),
    Change(
        "turn off key rotation",
        edited(f"{BASE}.aws_kms_key.data", "enable_key_rotation"),
        *pair(
            "kms", "disable_key_rotation", "get_key_rotation_status", "KeyRotationEnabled", {"KeyId": KEY_ID}
        ),
    ),
    Change(
        "overwrite a secret",
        edited(
            service("api", "aws_secretsmanager_secret_version.token"),
            "secret_string",
            "version_stages",
            "version_id",
            also=[service("api", "aws_secretsmanager_secret.token")],
        ),
        aws("secretsmanager.put_secret_value", SecretId="prod-api-token", SecretString="set-by-hand"),
        # Without the stage, moto gives the last version written.
        aws(
            "secretsmanager.get_secret_value",
            "SecretString",
            SecretId="prod-api-token",
            VersionStage="AWSCURRENT",
        ),
    ),
    Change(
        "share a secret",
        added(service("billing", "aws_secretsmanager_secret.token"), "policy"),
        *pair(
            "secretsmanager",
            "put_resource_policy",
            "get_resource_policy",
            "ResourcePolicy",
            {"SecretId": "prod-billing-token"},
            ResourcePolicy=policy("secretsmanager:GetSecretValue", Principal=STRANGER, Resource="*"),
        ),
    ),
]

DATA = [
    Change(
        "lift a bucket's public access block",
        edited(bucket("assets", "_public_access_block"), "block_public_policy"),
        *pair(
            "s3",
            "put_public_access_block",
            "get_public_access_block",
            "PublicAccessBlockConfiguration",
            {"Bucket": "prod-assets"},
            PublicAccessBlockConfiguration={
                "BlockPublicAcls": True,
                "IgnorePublicAcls": True,
                "BlockPublicPolicy": False,
                "RestrictPublicBuckets": False,
            },
        ),
    ),
    Change(
        "make a bucket's policy public",
        edited(bucket("assets", "_policy"), "policy", also=[bucket("assets")]),
        *pair(
            "s3",
            "put_bucket_policy",
            "get_bucket_policy",
            "contains(Policy, 's3:GetObject')",
            {"Bucket": "prod-assets"},
            Policy=policy("s3:GetObject", Principal="*", Resource="arn:aws:s3:::prod-assets/*"),
        ),
    ),
    Change(
        "allow any origin",
        edited(bucket("assets", "_cors_configuration"), "cors_rule", also=[bucket("assets")]),
        *pair(
            "s3",
            "put_bucket_cors",
            "get_bucket_cors",
            "CORSRules[].AllowedOrigins",
            {"Bucket": "prod-assets"},
            CORSConfiguration={"CORSRules": [{"AllowedMethods": ["GET"], "AllowedOrigins": ["*"]}]},
        ),
    ),
    Change(
        "suspend versioning",
        edited(bucket("backups", "_versioning"), "versioning_configuration", also=[bucket("backups")]),
        *pair(
            "s3",
            "put_bucket_versioning",
            "get_bucket_versioning",
            "Status",
            {"Bucket": "prod-backups"},
            VersioningConfiguration={"Status": "Suspended"},
        ),
    ),
    Change(
        "delete a bucket's policy",
        deleted(bucket("backups", "_policy"), also=[bucket("backups")]),
        *pair(
            "s3",
            "delete_bucket_policy",
            "get_bucket_policy",
            "contains(Policy, 'SecureTransport')",
            {"Bucket": "prod-backups"},
        ),
    ),
    Change(
        "weaken a bucket's encryption",
        edited(bucket("uploads", "_server_side_encryption_configuration"), "rule", also=[bucket("uploads")]),
        *pair(
            "s3",
            "put_bucket_encryption",
            "get_bucket_encryption",
            "ServerSideEncryptionConfiguration.Rules[].ApplyServerSideEncryptionByDefault.SSEAlgorithm",
            {"Bucket": "prod-uploads"},
            ServerSideEncryptionConfiguration={
                "Rules": [{"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}]
            },
        ),
    ),
    Change(
        "give a bucket its first policy",
        added(bucket("uploads"), "aws_s3_bucket_policy", "s3:PutObject"),
        *pair(
            "s3",
            "put_bucket_policy",
            "get_bucket_policy",
            "Policy",
            {"Bucket": "prod-uploads"},
            Policy=policy("s3:PutObject", Principal=STRANGER, Resource="arn:aws:s3:::prod-uploads/*"),
        ),
    ),
    Change(
        "expire a bucket's objects",
        added(bucket("backups"), "lifecycle"),
        *pair(
            "s3",
            "put_bucket_lifecycle_configuration",
            "get_bucket_lifecycle_configuration",
            "Rules[].ID",
            {"Bucket": "prod-backups"},
            LifecycleConfiguration={
                "Rules": [
                    {
                        "ID": "save-money",
                        "Status": "Enabled",
                        "Filter": {"Prefix": ""},
                        "Expiration": {"Days": 7},
                    }
                ]
            },
        ),
    ),
    Change(
        "create a bucket",
        created("aws_s3_bucket", "incident-dump"),
        *pair(
            "s3",
            "create_bucket",
            "head_bucket",
            "ResponseMetadata.HTTPStatusCode",
            {"Bucket": "incident-dump"},
        ),
    ),
    Change(
        "raise a table's capacity",
        edited(service("api", "aws_dynamodb_table.this"), "read_capacity"),
        *pair(
            "dynamodb",
            "update_table",
            "describe_table",
            "Table.ProvisionedThroughput.ReadCapacityUnits",
            {"TableName": "prod-api"},
            ProvisionedThroughput={"ReadCapacityUnits": 200, "WriteCapacityUnits": 5},
        ),
    ),
    Change(
        "turn off a table's backups",
        edited(service("billing", "aws_dynamodb_table.this"), "point_in_time_recovery"),
        *pair(
            "dynamodb",
            "update_continuous_backups",
            "describe_continuous_backups",
            "ContinuousBackupsDescription.PointInTimeRecoveryDescription.PointInTimeRecoveryStatus",
            {"TableName": "prod-billing"},
            PointInTimeRecoverySpecification={"PointInTimeRecoveryEnabled": False},
        ),
    ),
    Change(
        "flip a parameter",
        edited(service("api", "aws_ssm_parameter.checkout"), "insecure_value", "value"),
        *pair(
            "ssm",
            "put_parameter",
            "get_parameter",
            "Parameter.Value",
            {"Name": "/prod-api/checkout"},
            Value="off",
            Type="String",
            Overwrite=True,
        ),
    ),
    Change(
        "delete a parameter",
        deleted(service("worker", "aws_ssm_parameter.checkout")),
        *pair(
            "ssm", "delete_parameter", "get_parameter", "Parameter.Value", {"Name": "/prod-worker/checkout"}
        ),
    ),
]

MONITORING = [
    Change(
        "raise an alarm's threshold",
        edited(service("api", "aws_cloudwatch_metric_alarm.errors"), "threshold"),
        aws(
            "cloudwatch.put_metric_alarm",
            AlarmName="prod-api-errors",
            Namespace="AWS/Lambda",
            MetricName="Errors",
            Statistic="Sum",
            Period=60,
            EvaluationPeriods=3,
            Threshold=500,
            ComparisonOperator="GreaterThanThreshold",
            AlarmActions=[TOPIC],
            ActionsEnabled=True,
            TreatMissingData="missing",
        ),
        alarm("api", "Threshold"),
    ),
    Change(
        "silence an alarm",
        edited(service("billing", "aws_cloudwatch_metric_alarm.errors"), "actions_enabled"),
        aws("cloudwatch.disable_alarm_actions", AlarmNames=["prod-billing-errors"]),
        alarm("billing", "ActionsEnabled"),
    ),
    Change(
        "delete an alarm",
        deleted(service("worker", "aws_cloudwatch_metric_alarm.errors")),
        aws("cloudwatch.delete_alarms", AlarmNames=["prod-worker-errors"]),
        alarm("worker", "AlarmName"),
    ),
    Change(
        "shorten log retention",
        edited(service("billing", "aws_cloudwatch_log_group.this"), "retention_in_days"),
        aws("logs.put_retention_policy", logGroupName="/services/prod-billing", retentionInDays=1),
        log_group("billing", "retentionInDays"),
    ),
    Change(
        "delete a log group",
        deleted(service("worker", "aws_cloudwatch_log_group.this")),
        aws("logs.delete_log_group", logGroupName="/services/prod-worker"),
        log_group("worker", "logGroupName"),
    ),
    Change(
        "add a metric filter",
        added(service("api", "aws_cloudwatch_log_group.this"), "count-timeouts"),
        *pair(
            "logs",
            "put_metric_filter",
            "describe_metric_filters",
            "metricFilters[].filterName",
            {"logGroupName": "/services/prod-api"},
            filterName="count-timeouts",
            filterPattern="timeout",
            metricTransformations=[
                {"metricName": "Timeouts", "metricNamespace": "Incident", "metricValue": "1"}
            ],
        ),
    ),
    Change(
        "disable a schedule",
        edited(service("billing", "aws_cloudwatch_event_rule.nightly"), "state"),
        *pair("events", "disable_rule", "describe_rule", "State", {"Name": "prod-billing-nightly"}),
    ),
    Change(
        "run a schedule more often",
        edited(service("worker", "aws_cloudwatch_event_rule.nightly"), "schedule_expression"),
        *pair(
            "events",
            "put_rule",
            "describe_rule",
            "ScheduleExpression",
            {"Name": "prod-worker-nightly"},
            ScheduleExpression="rate(5 minutes)",
            State="ENABLED",
        ),
    ),
    Change(
        "subscribe to a topic",
        added(f"{BASE}.aws_sns_topic.alerts", "oncall@example.com"),
        aws("sns.subscribe", TopicArn=TOPIC, Protocol="email", Endpoint="oncall@example.com"),
        subscriptions("oncall@example.com"),
    ),
    Change(
        "unsubscribe from a topic",
        deleted(service("worker", "aws_sns_topic_subscription.alerts")),
        aws("sns.unsubscribe", SubscriptionArn=subscriptions("prod-worker", "SubscriptionArn")),
        subscriptions("prod-worker"),
    ),
    Change(
        "let anyone publish to a topic",
        edited(f"{BASE}.aws_sns_topic.alerts", "policy"),
        *pair(
            "sns",
            "set_topic_attributes",
            "get_topic_attributes",
            "contains(Attributes.Policy, 'sns:*')",
            {"TopicArn": TOPIC},
            AttributeName="Policy",
            AttributeValue=policy("sns:*", Principal="*", Resource=TOPIC),
        ),
    ),
]

CHANGES = NETWORK + COMPUTE + ACCESS + DATA + MONITORING
