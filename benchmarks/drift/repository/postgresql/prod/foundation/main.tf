terraform {
  backend "s3" {
    bucket                      = "state"
    key                         = "postgresql/prod/foundation.tfstate"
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

  environment = "prod"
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

output "shared" {
  value = module.foundation.shared
}
