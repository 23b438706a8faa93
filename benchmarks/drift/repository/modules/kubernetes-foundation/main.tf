variable "environment" { type = string }
variable "addons" { type = map(number) }

resource "kubernetes_namespace_v1" "this" {
  metadata {
    name   = var.environment
    labels = { "pod-security.kubernetes.io/enforce" = "baseline" }
  }
}

locals {
  namespace = kubernetes_namespace_v1.this.metadata[0].name
}

resource "kubernetes_resource_quota_v1" "this" {
  metadata {
    name      = "quota"
    namespace = local.namespace
  }
  spec {
    hard = { "services.loadbalancers" = "2" }
  }
}

resource "kubernetes_limit_range_v1" "this" {
  metadata {
    name      = "limits"
    namespace = local.namespace
  }
  spec {
    limit {
      type = "PersistentVolumeClaim"
      max  = { storage = "50Gi" }
    }
  }
}

resource "kubernetes_network_policy_v1" "deny" {
  for_each = toset(["Ingress", "Egress"])
  metadata {
    name      = "deny-${lower(each.key)}"
    namespace = local.namespace
  }
  spec {
    pod_selector {}
    policy_types = [each.key]
  }
}

resource "kubernetes_cluster_role_v1" "viewer" {
  metadata {
    name = "${var.environment}-viewer"
  }
  rule {
    api_groups = [""]
    resources  = ["pods", "services"]
    verbs      = ["get", "list"]
  }
}

resource "kubernetes_cluster_role_binding_v1" "viewer" {
  metadata {
    name = "${var.environment}-viewer"
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = kubernetes_cluster_role_v1.viewer.metadata[0].name
  }
  subject {
    api_group = "rbac.authorization.k8s.io"
    kind      = "Group"
    name      = "developers"
  }
}

resource "kubernetes_role_v1" "deployer" {
  metadata {
    name      = "deployer"
    namespace = local.namespace
  }
  rule {
    api_groups = ["apps"]
    resources  = ["deployments"]
    verbs      = ["get", "patch"]
  }
}

resource "kubernetes_role_binding_v1" "deployer" {
  metadata {
    name      = "deployer"
    namespace = local.namespace
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "Role"
    name      = kubernetes_role_v1.deployer.metadata[0].name
  }
  subject {
    api_group = "rbac.authorization.k8s.io"
    kind      = "Group"
    name      = "deployers"
  }
}

resource "kubernetes_storage_class_v1" "fast" {
  metadata {
    name = "${var.environment}-fast"
  }
  storage_provisioner    = "ebs.csi.aws.com"
  allow_volume_expansion = false
}

resource "helm_release" "addon" {
  for_each = var.addons

  name      = each.key
  namespace = local.namespace
  chart     = "${path.module}/../../charts/addon"
  wait      = false
  values    = [yamlencode({ replicas = each.value })]
}

output "shared" {
  value = { namespace = local.namespace }
}
