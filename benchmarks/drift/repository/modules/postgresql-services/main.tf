variable "environment" { type = string }
variable "foundation" { type = any }
variable "extensions" { type = set(string) }

locals {
  database = var.foundation.database
  groups   = var.foundation.groups
}

resource "postgresql_extension" "this" {
  for_each = var.extensions
  name     = each.key
  database = local.database
}

resource "postgresql_schema" "this" {
  for_each = toset(["audit", "exports"])
  name     = each.key
  database = local.database
  owner    = local.groups.owner
}

resource "postgresql_grant" "connect" {
  database    = local.database
  role        = local.groups.readers
  object_type = "database"
  privileges  = ["CONNECT"]
}

resource "postgresql_grant" "usage" {
  database    = local.database
  role        = local.groups.readers
  schema      = "public"
  object_type = "schema"
  privileges  = ["USAGE"]
}

# The application's migrations make the tables.
resource "postgresql_grant" "read" {
  database    = local.database
  role        = local.groups.readers
  schema      = "public"
  object_type = "table"
  privileges  = ["SELECT"]
}

resource "postgresql_grant" "write" {
  database    = local.database
  role        = local.groups.writers
  schema      = "public"
  object_type = "table"
  objects     = ["orders"]
  privileges  = ["SELECT", "INSERT", "UPDATE"]
  # Two grants on one table at once fail with "tuple concurrently updated".
  depends_on = [postgresql_grant.read]
}

resource "postgresql_default_privileges" "read" {
  database    = local.database
  role        = local.groups.readers
  owner       = local.groups.owner
  schema      = "public"
  object_type = "table"
  privileges  = ["SELECT"]
}
