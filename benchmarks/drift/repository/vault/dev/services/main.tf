terraform {
  backend "s3" {
    bucket                      = "state"
    key                         = "vault/dev/services.tfstate"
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
    key                         = "vault/dev/foundation.tfstate"
    region                      = "us-east-1"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
  }
}

module "services" {
  source = "../../../modules/vault-services"

  environment = "dev"
  foundation  = data.terraform_remote_state.foundation.outputs.shared
  services = {
    api = { token_seconds = 3600 }
  }
}
