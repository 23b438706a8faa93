variable "environment" { type = string }
variable "foundation" { type = any }
variable "services" { type = map(object({ token_seconds = number })) }

resource "vault_policy" "service" {
  for_each = var.services

  name   = "${var.environment}-${each.key}"
  policy = <<-POLICY
    path "${var.foundation.secrets}/data/${each.key}" {
      capabilities = ["read"]
    }
  POLICY
}

resource "vault_approle_auth_backend_role" "service" {
  for_each = var.services

  backend               = var.foundation.approle
  role_name             = each.key
  token_policies        = [vault_policy.service[each.key].name]
  token_ttl             = each.value.token_seconds
  secret_id_bound_cidrs = ["10.0.0.0/8"]
}

resource "vault_kv_secret_v2" "service" {
  for_each = var.services

  mount     = var.foundation.secrets
  name      = each.key
  data_json = jsonencode({ token = "first-token-of-${each.key}" })
}

resource "vault_kv_secret_v2" "signing" {
  mount                = var.foundation.secrets
  name                 = "signing"
  data_json_wo         = jsonencode({ token = "first-signing-token" })
  data_json_wo_version = 1
}

resource "vault_generic_secret" "mail" {
  path      = "${var.foundation.kv}/mail"
  data_json = jsonencode({ token = "first-mail-token" })
}

resource "vault_transit_secret_backend_key" "service" {
  for_each = var.services
  backend  = var.foundation.transit
  name     = each.key
}

resource "vault_pki_secret_backend_role" "internal" {
  backend          = var.foundation.pki
  name             = "internal"
  allowed_domains  = ["${var.environment}.example.com"]
  allow_subdomains = true
}
