# One parent of each common kind. The parts that are managed here must never be reported.
provider "aws" {
  s3_use_path_style           = true
  skip_credentials_validation = true
  skip_requesting_account_id  = true
}

locals {
  read = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "*" }]
  })
}

resource "aws_iam_policy" "read" {
  name   = "read"
  policy = local.read
}
resource "aws_iam_user" "ci" { name = "ci" }
resource "aws_iam_user_policy" "own" {
  user   = aws_iam_user.ci.name
  name   = "own"
  policy = local.read
}
resource "aws_iam_access_key" "own" { user = aws_iam_user.ci.name }
resource "aws_iam_group" "team" { name = "team" }
resource "aws_iam_group_policy_attachment" "own" {
  group      = aws_iam_group.team.name
  policy_arn = aws_iam_policy.read.arn
}
resource "aws_iam_user_group_membership" "own" {
  user   = aws_iam_user.ci.name
  groups = [aws_iam_group.team.name]
}

resource "aws_route53_zone" "shop" { name = "shop.example" }

resource "aws_iam_role" "worker" {
  name = "worker"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}
resource "aws_lambda_function" "worker" {
  function_name = "worker"
  role          = aws_iam_role.worker.arn
  runtime       = "python3.12"
  handler       = "main.run"
  filename      = "worker.zip"
}
resource "aws_lambda_permission" "own" {
  function_name = aws_lambda_function.worker.arn
  statement_id  = "own"
  action        = "lambda:InvokeFunction"
  principal     = "sns.amazonaws.com"
}

resource "aws_sns_topic" "alerts" { name = "alerts" }
resource "aws_sns_topic_subscription" "own" {
  topic_arn = aws_sns_topic.alerts.arn
  protocol  = "lambda"
  endpoint  = aws_lambda_function.worker.arn
}

resource "aws_cloudwatch_event_rule" "nightly" {
  name                = "nightly"
  schedule_expression = "rate(1 day)"
}
resource "aws_cloudwatch_event_target" "own" {
  rule = aws_cloudwatch_event_rule.nightly.name
  arn  = aws_lambda_function.worker.arn
}

resource "aws_cloudwatch_log_group" "far" {
  region = "eu-west-3"
  name   = "far"
}
resource "aws_ecr_repository" "app" { name = "app" }
resource "aws_s3_bucket" "logs" { bucket = "shop-logs" }
resource "aws_secretsmanager_secret" "token" { name = "token" }
resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
