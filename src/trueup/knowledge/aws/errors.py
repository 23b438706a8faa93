"""How AWS refuses to create an object while something that it names is too new to be seen."""

NOT_YET_VISIBLE = (
    ("aws_lambda_*", r"cannot be assumed by Lambda|The provided execution role does not have permissions"),
    ("aws_ecs_service", r"(?i)unable to assume (?:the )?role"),
    ("aws_kinesis_firehose_delivery_stream", r"Firehose is unable to assume role"),
    ("aws_sfn_state_machine", r"is authorized to assume the provided role"),
    ("aws_codebuild_project", r"not authorized to perform: sts:AssumeRole"),
    ("aws_instance", r"Invalid IAM Instance Profile"),
    ("aws_autoscaling_group", r"Invalid IAM Instance Profile"),
    ("aws_iam_role", r"Invalid principal in policy"),
    ("aws_s3_bucket_policy", r"Invalid principal in policy"),
    ("aws_kms_key", r"one or more invalid principals"),
)
