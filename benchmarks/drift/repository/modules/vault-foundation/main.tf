variable "environment" { type = string }
variable "lease_seconds" { type = number }

resource "vault_mount" "secrets" {
  path    = "${var.environment}-secrets"
  type    = "kv"
  options = { version = "2" }
}

resource "vault_mount" "engine" {
  for_each = toset(["transit", "pki", "kv"])

  path                  = "${var.environment}-${each.key}"
  type                  = each.key
  max_lease_ttl_seconds = var.lease_seconds
}

resource "vault_auth_backend" "approle" {
  type = "approle"
  path = "${var.environment}-approle"
  tune {
    default_lease_ttl  = "1h"
    max_lease_ttl      = "24h"
    listing_visibility = "hidden"
    token_type         = "default-service"
  }
}

resource "vault_policy" "team" {
  for_each = toset(["operators", "auditors"])

  name   = "${var.environment}-${each.key}"
  policy = <<-POLICY
    path "sys/mounts" {
      capabilities = ["read"]
    }
  POLICY
}

resource "vault_identity_group" "operators" {
  name     = "${var.environment}-operators"
  policies = [vault_policy.team["operators"].name]
}

resource "vault_identity_entity" "ci" {
  name = "${var.environment}-ci"
}

resource "vault_token_auth_backend_role" "ci" {
  role_name        = "${var.environment}-ci"
  allowed_policies = [vault_policy.team["operators"].name]
}

resource "vault_password_policy" "this" {
  name   = var.environment
  policy = <<-POLICY
    length = 32
    rule "charset" {
      charset = "abcdefghijklmnopqrstuvwxyz0123456789"
    }
  POLICY
}

resource "vault_quota_rate_limit" "transit" {
  name = "${var.environment}-transit"
  path = "${vault_mount.engine["transit"].path}/"
  rate = 500
}

output "shared" {
  value = merge(
    { for key, mount in vault_mount.engine : key => mount.path },
    { secrets = vault_mount.secrets.path, approle = vault_auth_backend.approle.path },
  )
}
