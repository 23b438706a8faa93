include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../../modules//aws-foundation"
}

inputs = {
  cidr          = "10.2.0.0/16"
  office_ranges = ["192.0.2.0/25", "192.0.2.128/25"]
  machines      = { bastion = "t3.micro", runner = "t3.small", reports = "t3.small" }
  buckets       = ["assets", "backups", "uploads"]
}
