terraform {
  backend "s3" {
    bucket                      = "state"
    key                         = "kubernetes/dev/services.tfstate"
    region                      = "us-east-1"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    use_lockfile                = true
  }
}

provider "kubernetes" {}

data "terraform_remote_state" "foundation" {
  backend = "s3"
  config = {
    bucket                      = "state"
    key                         = "kubernetes/dev/foundation.tfstate"
    region                      = "us-east-1"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
  }
}

module "services" {
  source = "../../../modules/kubernetes-services"

  environment = "dev"
  foundation  = data.terraform_remote_state.foundation.outputs.shared
  apps = {
    api = { tag = "2.5.0", replicas = 1 }
  }
}
