variable "environment" { type = string }
variable "foundation" { type = any }
variable "apps" { type = map(object({ tag = string, replicas = optional(number, 2) })) }

module "app" {
  source   = "../kubernetes-app"
  for_each = var.apps

  name      = each.key
  namespace = var.foundation.namespace
  host      = "${each.key}.${var.environment}.example.com"
  tag       = each.value.tag
  replicas  = each.value.replicas
}

resource "kubernetes_manifest" "this" {
  for_each = toset(["search", "flags"])
  manifest = yamldecode(templatefile("${path.module}/${each.key}.yaml", { namespace = var.foundation.namespace }))
}

resource "kubernetes_stateful_set_v1" "queue" {
  wait_for_rollout = false
  metadata {
    name      = "queue"
    namespace = var.foundation.namespace
  }
  spec {
    service_name = "queue"
    replicas     = 3
    selector {
      match_labels = { app = "queue" }
    }
    template {
      metadata {
        labels = { app = "queue" }
      }
      spec {
        container {
          name  = "main"
          image = "example.com/queue:3.1"
        }
      }
    }
  }
}
