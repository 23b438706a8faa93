variable "environment" { type = string }
variable "logins" { type = map(object({ connections = number })) }

resource "postgresql_role" "group" {
  for_each = toset(["owner", "readers", "writers"])
  name     = "${var.environment}_${each.key}"
}

resource "postgresql_role" "login" {
  for_each = var.logins

  name              = "${var.environment}_${each.key}"
  login             = true
  password          = "first-password-of-${each.key}"
  connection_limit  = each.value.connections
  statement_timeout = 30000
  roles             = [postgresql_role.group["readers"].name]
}

resource "postgresql_database" "this" {
  for_each = toset(["shop", "reports"])

  name             = "${var.environment}_${each.key}"
  owner            = postgresql_role.group["owner"].name
  connection_limit = 100
}

output "shared" {
  value = {
    database = postgresql_database.this["shop"].name
    groups   = { for key, role in postgresql_role.group : key => role.name }
  }
}
