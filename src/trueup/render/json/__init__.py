"""The JSON formats of Terraform and OpenTofu, which other programs read."""
