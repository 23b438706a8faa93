include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../../modules//vault-foundation"
}

inputs = {
  lease_seconds = 3600
}
