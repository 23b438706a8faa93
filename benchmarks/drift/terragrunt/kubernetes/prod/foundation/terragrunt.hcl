include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../..//modules/kubernetes-foundation"
}

inputs = {
  addons = { ingress = 2, metrics = 1, dns = 2, logs = 1, mesh = 2 }
}
