variable "environment" { type = string }
variable "cidr" { type = string }
variable "office_ranges" { type = list(string) }
variable "machines" { type = map(string) }
variable "buckets" { type = set(string) }

module "vpc" {
  source = "git::https://github.com/terraform-aws-modules/terraform-aws-vpc.git?ref=82d1929e669efef4e2ad00611b8a68e7a56e049c"

  name            = var.environment
  cidr            = var.cidr
  azs             = ["us-east-1a", "us-east-1b"]
  public_subnets  = [cidrsubnet(var.cidr, 8, 0), cidrsubnet(var.cidr, 8, 1)]
  private_subnets = [cidrsubnet(var.cidr, 8, 10), cidrsubnet(var.cidr, 8, 11)]
}

module "bucket" {
  source   = "git::https://github.com/terraform-aws-modules/terraform-aws-s3-bucket.git?ref=dd0c434de5e74d8864e249ee020d917b076b6e32"
  for_each = var.buckets

  bucket                                = "${var.environment}-${each.key}"
  versioning                            = { enabled = true }
  attach_deny_insecure_transport_policy = each.key != "uploads"
  cors_rule                             = each.key == "assets" ? [{ allowed_methods = ["GET"], allowed_origins = ["https://example.com"] }] : []
  server_side_encryption_configuration = {
    rule = { apply_server_side_encryption_by_default = { sse_algorithm = "aws:kms", kms_master_key_id = aws_kms_key.data.arn } }
  }
}

resource "aws_kms_key" "data" {
  description         = "${var.environment} data"
  enable_key_rotation = true
}

resource "aws_kms_alias" "data" {
  name          = "alias/${var.environment}-data"
  target_key_id = aws_kms_key.data.key_id
}

resource "aws_route53_zone" "main" {
  name = "${var.environment}.example.com"
}

resource "aws_sns_topic" "alerts" {
  name         = "${var.environment}-alerts"
  display_name = "Alerts"
}

resource "aws_instance" "machine" {
  for_each = var.machines

  ami                    = "ami-12c6146b"
  instance_type          = each.value
  subnet_id              = module.vpc.private_subnets[0]
  vpc_security_group_ids = [aws_security_group.bastion.id]
  tags                   = { Name = "${var.environment}-${each.key}" }
}

resource "aws_ebs_volume" "scratch" {
  availability_zone = "us-east-1a"
  size              = 20
  tags              = { Name = "${var.environment}-scratch" }
}

output "shared" {
  value = {
    vpc_id         = module.vpc.vpc_id
    subnet_ids     = module.vpc.private_subnets
    database_group = aws_security_group.database.id
    zone_id        = aws_route53_zone.main.zone_id
    alerts_topic   = aws_sns_topic.alerts.arn
    logs_policy    = aws_iam_policy.write_logs.arn
  }
}
