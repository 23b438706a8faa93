include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../..//modules/kubernetes-foundation"
}

inputs = {
  addons = { ingress = 1 }
}
