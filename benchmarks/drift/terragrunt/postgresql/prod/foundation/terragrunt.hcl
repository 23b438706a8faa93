include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../../modules//postgresql-foundation"
}

inputs = {
  logins = {
    api     = { connections = 50 }
    billing = { connections = 20 }
    worker  = { connections = 20 }
    analyst = { connections = 5 }
    etl     = { connections = 5 }
    support = { connections = 5 }
    legacy  = { connections = 2 }
  }
}
