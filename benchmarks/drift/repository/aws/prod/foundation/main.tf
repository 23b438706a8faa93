terraform {
  backend "s3" {
    bucket                      = "state"
    key                         = "aws/prod/foundation.tfstate"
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
    tags = { Environment = "prod" }
  }
}

module "foundation" {
  source = "../../../modules/aws-foundation"

  environment   = "prod"
  cidr          = "10.2.0.0/16"
  office_ranges = ["192.0.2.0/25", "192.0.2.128/25"]
  machines      = { bastion = "t3.micro", runner = "t3.small", reports = "t3.small" }
  buckets       = ["assets", "backups", "uploads"]
}

output "shared" {
  value = module.foundation.shared
}
