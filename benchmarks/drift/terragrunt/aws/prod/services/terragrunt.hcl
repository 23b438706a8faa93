include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../../modules//aws-services"
}

dependency "foundation" {
  config_path = "../foundation"
}

inputs = {
  foundation = dependency.foundation.outputs.shared
  workers    = 4
  services = {
    api     = { memory = 512 }
    billing = { memory = 256, log_days = 365 }
    worker  = { memory = 256 }
  }
}
