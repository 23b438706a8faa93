variable "name" { type = string }
variable "host" { type = string }
variable "port" { type = number }
variable "memory" { type = number }
variable "log_days" { type = number }
variable "package" { type = object({ path = string, hash = string }) }
variable "foundation" { type = any }

resource "aws_iam_role" "this" {
  name = var.name
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "table" {
  name = "table"
  role = aws_iam_role.this.id
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = ["dynamodb:GetItem", "dynamodb:PutItem"], Resource = aws_dynamodb_table.this.arn }]
  })
}

resource "aws_iam_role_policy_attachment" "logs" {
  role       = aws_iam_role.this.name
  policy_arn = var.foundation.logs_policy
}

resource "aws_lambda_function" "this" {
  function_name    = var.name
  role             = aws_iam_role.this.arn
  runtime          = "python3.12"
  handler          = "handler.handle"
  filename         = var.package.path
  source_code_hash = var.package.hash
  memory_size      = var.memory
  timeout          = 10

  environment {
    variables = { LOG_LEVEL = "info", TABLE = aws_dynamodb_table.this.name }
  }
}

resource "aws_dynamodb_table" "this" {
  name           = var.name
  hash_key       = "id"
  read_capacity  = 5
  write_capacity = 5

  attribute {
    name = "id"
    type = "S"
  }

  point_in_time_recovery {
    enabled = true
  }
}

resource "aws_ecr_repository" "this" {
  name                 = var.name
  image_tag_mutability = "IMMUTABLE"
}

resource "aws_cloudwatch_log_group" "this" {
  name              = "/services/${var.name}"
  retention_in_days = var.log_days
}

resource "aws_cloudwatch_metric_alarm" "errors" {
  alarm_name          = "${var.name}-errors"
  namespace           = "AWS/Lambda"
  metric_name         = "Errors"
  statistic           = "Sum"
  period              = 60
  evaluation_periods  = 3
  threshold           = 5
  comparison_operator = "GreaterThanThreshold"
  alarm_actions       = [var.foundation.alerts_topic]
}

resource "aws_cloudwatch_event_rule" "nightly" {
  name                = "${var.name}-nightly"
  schedule_expression = "cron(0 3 * * ? *)"
  state               = "ENABLED"
}

resource "aws_sns_topic_subscription" "alerts" {
  topic_arn = var.foundation.alerts_topic
  protocol  = "lambda"
  endpoint  = aws_lambda_function.this.arn
}

resource "aws_ssm_parameter" "checkout" {
  name           = "/${var.name}/checkout"
  type           = "String"
  insecure_value = "on"
}

resource "aws_secretsmanager_secret" "token" {
  name = "${var.name}-token"
}

resource "aws_secretsmanager_secret_version" "token" {
  secret_id     = aws_secretsmanager_secret.token.id
  secret_string = "first-token-of-${var.name}"
}

resource "aws_vpc_security_group_ingress_rule" "database" {
  security_group_id = var.foundation.database_group
  ip_protocol       = "tcp"
  from_port         = var.port
  to_port           = var.port
  cidr_ipv4         = "10.0.0.0/8"
}

resource "aws_route53_record" "this" {
  zone_id = var.foundation.zone_id
  name    = var.host
  type    = "CNAME"
  ttl     = 300
  records = ["edge.example.com"]
}
