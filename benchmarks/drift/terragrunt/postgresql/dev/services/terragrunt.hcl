include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../../modules//postgresql-services"
}

dependency "foundation" {
  config_path = "../foundation"
}

inputs = {
  foundation = dependency.foundation.outputs.shared
  extensions = ["pg_trgm"]
}
