"""Clients of the servers that publish providers and modules."""
