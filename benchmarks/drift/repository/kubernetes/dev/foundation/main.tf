terraform {
  backend "s3" {
    bucket                      = "state"
    key                         = "kubernetes/dev/foundation.tfstate"
    region                      = "us-east-1"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    use_lockfile                = true
  }
}

provider "kubernetes" {}

provider "helm" {}

module "foundation" {
  source = "../../../modules/kubernetes-foundation"

  environment = "dev"
  addons      = { ingress = 1 }
}

output "shared" {
  value = module.foundation.shared
}
