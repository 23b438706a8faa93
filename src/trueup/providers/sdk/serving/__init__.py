"""Runs a provider written in Python as a protocol 6 plugin, for Terraform and OpenTofu."""
