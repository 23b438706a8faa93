"""What backends and key providers share: their settings, retries, HTTP and the disk."""
