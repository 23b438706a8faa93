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
  workers    = 2
  services = {
    api = { memory = 128, log_days = 7 }
  }
}
