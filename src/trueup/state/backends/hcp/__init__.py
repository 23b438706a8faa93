"""The `cloud` block and the `remote` backend, which share the API of HCP Terraform."""
