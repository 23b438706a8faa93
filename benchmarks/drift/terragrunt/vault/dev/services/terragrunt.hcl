include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../../modules//vault-services"
}

dependency "foundation" {
  config_path = "../foundation"
}

inputs = {
  foundation = dependency.foundation.outputs.shared
  services = {
    api = { token_seconds = 3600 }
  }
}
