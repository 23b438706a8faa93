resource "aws_security_group" "bastion" {
  name   = "${var.environment}-bastion"
  vpc_id = module.vpc.vpc_id

  ingress {
    protocol    = "tcp"
    from_port   = 22
    to_port     = 22
    cidr_blocks = var.office_ranges
  }
}

resource "aws_security_group" "edge" {
  name   = "${var.environment}-edge"
  vpc_id = module.vpc.vpc_id

  dynamic "ingress" {
    for_each = [80, 443]
    content {
      protocol    = "tcp"
      from_port   = ingress.value
      to_port     = ingress.value
      cidr_blocks = ["0.0.0.0/0"]
    }
  }

  egress {
    protocol    = "tcp"
    from_port   = 8080
    to_port     = 8080
    cidr_blocks = [var.cidr]
  }
}

# The services layer adds a rule to this group for each service.
resource "aws_security_group" "database" {
  name   = "${var.environment}-database"
  vpc_id = module.vpc.vpc_id
}

resource "aws_security_group_rule" "database_from_office" {
  security_group_id = aws_security_group.database.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 5432
  to_port           = 5432
  cidr_blocks       = var.office_ranges
}
