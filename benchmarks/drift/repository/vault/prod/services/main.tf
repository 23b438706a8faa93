terraform {
  backend "s3" {
    bucket                      = "state"
    key                         = "vault/prod/services.tfstate"
    region                      = "us-east-1"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    use_lockfile                = true
  }
}

provider "vault" {}

data "terraform_remote_state" "foundation" {
  backend = "s3"
  config = {
    bucket                      = "state"
    key                         = "vault/prod/foundation.tfstate"
    region                      = "us-east-1"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
  }
}

module "services" {
  source = "../../../modules/vault-services"

  environment = "prod"
  foundation  = data.terraform_remote_state.foundation.outputs.shared
  services = {
    api     = { token_seconds = 900 }
    billing = { token_seconds = 600 }
    worker  = { token_seconds = 900 }
  }
}
