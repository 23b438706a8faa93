"""The `gcs` backend."""
