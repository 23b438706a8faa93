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
    api     = { tag = "2.4.1", replicas = 3 }
    billing = { tag = "1.9.0" }
    web     = { tag = "5.0.2" }
    worker  = { tag = "2.4.1" }
  }
}
