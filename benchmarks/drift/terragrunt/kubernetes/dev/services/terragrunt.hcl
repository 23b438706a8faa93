include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../../modules//kubernetes-services"
}

dependency "foundation" {
  config_path = "../foundation"
}

inputs = {
  foundation = dependency.foundation.outputs.shared
  apps = {
    api = { tag = "2.5.0", replicas = 1 }
  }
}
