locals {
  environment = read_terragrunt_config(find_in_parent_folders("env.hcl")).locals.environment
}

generate "backend" {
  path      = "backend.tf"
  if_exists = "overwrite_terragrunt"
  contents  = <<-END
    terraform {
      backend "s3" {
        bucket                      = "state"
        key                         = "terragrunt/vault/${path_relative_to_include()}.tfstate"
        region                      = "us-east-1"
        use_path_style              = true
        skip_credentials_validation = true
        skip_requesting_account_id  = true
        use_lockfile                = true
      }
    }
  END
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
