data "aws_iam_policy_document" "write_logs" {
  statement {
    actions   = ["logs:CreateLogStream", "logs:PutLogEvents"]
    resources = ["*"]
  }
}

resource "aws_iam_policy" "write_logs" {
  name   = "${var.environment}-write-logs"
  policy = data.aws_iam_policy_document.write_logs.json
}

resource "aws_iam_policy" "break_glass" {
  name   = "${var.environment}-break-glass"
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "*", Resource = "*" }] })
}

resource "aws_iam_user" "robot" {
  for_each = toset(["ci", "backup"])
  name     = "${var.environment}-${each.key}"
}

resource "aws_iam_access_key" "backup" {
  user = aws_iam_user.robot["backup"].name
}

resource "aws_iam_group" "team" {
  for_each = toset(["deployers", "admins"])
  name     = "${var.environment}-${each.key}"
}

resource "aws_iam_user_group_membership" "ci" {
  user   = aws_iam_user.robot["ci"].name
  groups = [aws_iam_group.team["deployers"].name]
}

resource "aws_iam_role" "deploy" {
  name = "${var.environment}-deploy"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = aws_iam_user.robot["ci"].arn } }]
  })
}
