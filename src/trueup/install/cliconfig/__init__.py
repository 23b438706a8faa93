"""The user's CLI configuration, and the credentials for each host."""
