"""What is known about the Vault provider."""
