locals {
  environment = read_terragrunt_config(find_in_parent_folders("env.hcl")).locals.environment
}

remote_state {
  backend = "s3"
  generate = {
    path      = "backend.tf"
    if_exists = "overwrite_terragrunt"
  }
  config = {
    bucket                      = "state"
    key                         = "terragrunt/vault/${path_relative_to_include()}.tfstate"
    region                      = "us-east-1"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    use_lockfile                = true
  }
}

generate "providers" {
  path      = "providers.tf"
  if_exists = "overwrite_terragrunt"
  contents  = <<-END
    provider "vault" {}
  END
}

inputs = {
  environment = local.environment
}
