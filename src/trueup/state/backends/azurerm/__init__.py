"""The `azurerm` backend."""
