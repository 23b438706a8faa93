terraform {
  backend "s3" {
    bucket                      = "state"
    key                         = "postgresql/prod/services.tfstate"
    region                      = "us-east-1"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    use_lockfile                = true
  }
}

provider "postgresql" {}

data "terraform_remote_state" "foundation" {
  backend = "s3"
  config = {
    bucket                      = "state"
    key                         = "postgresql/prod/foundation.tfstate"
    region                      = "us-east-1"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
  }
}

module "services" {
  source = "../../../modules/postgresql-services"

  environment = "prod"
  foundation  = data.terraform_remote_state.foundation.outputs.shared
  extensions  = ["pg_trgm", "citext"]
}
