variable "environment" { type = string }
variable "foundation" { type = any }
variable "services" { type = map(object({ memory = number, log_days = optional(number, 30) })) }
variable "workers" { type = number }

data "archive_file" "handler" {
  type                    = "zip"
  output_path             = "build/handler.zip"
  source_content_filename = "handler.py"
  source_content          = "def handle(event, context):\n    return event\n"
}

module "service" {
  source   = "../aws-service"
  for_each = var.services

  name       = "${var.environment}-${each.key}"
  host       = "${each.key}.${var.environment}.example.com"
  port       = 6000 + index(keys(var.services), each.key)
  memory     = each.value.memory
  log_days   = each.value.log_days
  package    = { path = data.archive_file.handler.output_path, hash = data.archive_file.handler.output_base64sha256 }
  foundation = var.foundation
}

resource "aws_launch_template" "workers" {
  name          = "${var.environment}-workers"
  image_id      = "ami-12c6146b"
  instance_type = "t3.small"
}

resource "aws_autoscaling_group" "workers" {
  name                      = "${var.environment}-workers"
  min_size                  = 0
  max_size                  = var.workers
  desired_capacity          = 1
  vpc_zone_identifier       = var.foundation.subnet_ids
  wait_for_capacity_timeout = "0"

  launch_template {
    id      = aws_launch_template.workers.id
    version = "$Latest"
  }
}

resource "aws_lb_target_group" "web" {
  name     = "${var.environment}-web"
  port     = 8080
  protocol = "HTTP"
  vpc_id   = var.foundation.vpc_id

  health_check {
    path     = "/healthz"
    interval = 30
    timeout  = 5
  }
}
