terraform {
  backend "s3" {
    bucket                      = "state"
    key                         = "aws/dev/services.tfstate"
    region                      = "us-east-1"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    use_lockfile                = true
  }
}

provider "aws" {
  region                      = "us-east-1"
  s3_use_path_style           = true
  skip_credentials_validation = true
  skip_requesting_account_id  = true

  default_tags {
    tags = { Environment = "dev" }
  }
}

data "terraform_remote_state" "foundation" {
  backend = "s3"
  config = {
    bucket                      = "state"
    key                         = "aws/dev/foundation.tfstate"
    region                      = "us-east-1"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
  }
}

module "services" {
  source = "../../../modules/aws-services"

  environment = "dev"
  foundation  = data.terraform_remote_state.foundation.outputs.shared
  workers     = 2
  services = {
    api = { memory = 128, log_days = 7 }
  }
}
