include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../../modules//postgresql-foundation"
}

inputs = {
  logins = {
    api = { connections = 5 }
  }
}
