"""What the Azure provider's documentation says. None of it has been tried against the cloud."""
