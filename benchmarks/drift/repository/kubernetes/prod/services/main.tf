terraform {
  backend "s3" {
    bucket                      = "state"
    key                         = "kubernetes/prod/services.tfstate"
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
    key                         = "kubernetes/prod/foundation.tfstate"
    region                      = "us-east-1"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
  }
}

module "services" {
  source = "../../../modules/kubernetes-services"

  environment = "prod"
  foundation  = data.terraform_remote_state.foundation.outputs.shared
  apps = {
    api     = { tag = "2.4.1", replicas = 3 }
    billing = { tag = "1.9.0" }
    web     = { tag = "5.0.2" }
    worker  = { tag = "2.4.1" }
  }
}
