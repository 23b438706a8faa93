terraform {
  backend "s3" {
    bucket                      = "state"
    key                         = "vault/prod/foundation.tfstate"
    region                      = "us-east-1"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    use_lockfile                = true
  }
}

provider "vault" {}

module "foundation" {
  source = "../../../modules/vault-foundation"

  environment   = "prod"
  lease_seconds = 86400
}

output "shared" {
  value = module.foundation.shared
}
