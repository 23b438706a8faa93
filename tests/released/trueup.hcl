# Users' settings files have these blocks and keys. Add to them, and never take one away.
protect {
  types      = ["aws_db_instance"]
  workspaces = ["prod"]
}
policy {
  paths      = ["policy"]
  namespaces = ["main"]
  command    = ["checker", "{plan}"]
}
drift {
  rule {
    match  = "a.*"
    action = "ignore"
  }
  rule {
    match  = "b.*"
    action = "revert"
  }
  rule {
    match  = "c.*"
    action = "adopt"
  }
  rule {
    match  = "d.*"
    action = "alert"
  }
}
stack {
  after      = ["../network"]
  workspaces = ["prod"]
  var_files  = ["{workspace}.tfvars"]
  skip       = false
}
history {
  keep = 5
}
provider "shop" {
  python = "shop.provider"
  source = "example.com/acme/shop"
}
limit {
  provider    = "aws.dns"
  concurrency = 2
}
limit {
  type        = "aws_route53_*"
  concurrency = 1
}
retry {
  type    = "aws_eks_*"
  match   = "not ready"
  timeout = "5m"
}
environment "prod" {
  root           = "."
  workspace      = "prod"
  var_files      = ["prod.tfvars"]
  backend_config = ["prod.tfbackend", "key=prod"]
}
