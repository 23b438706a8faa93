terraform {
  backend "s3" {
    bucket                      = "state"
    key                         = "postgresql/dev/foundation.tfstate"
    region                      = "us-east-1"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    use_lockfile                = true
  }
}

provider "postgresql" {}

module "foundation" {
  source = "../../../modules/postgresql-foundation"

  environment = "dev"
  logins = {
    api = { connections = 5 }
  }
}

output "shared" {
  value = module.foundation.shared
}
